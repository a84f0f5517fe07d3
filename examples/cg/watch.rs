//! A progress bar and Ctrl-C, for a solver that the host does not drive.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use graph_runtime::builder::Outputs;
use graph_runtime::{Arguments, ErrorKind, Graph, Monitor, Running};
use graph_workspace::cli::Interrupted;
use graph_workspace::system::TOLERANCE;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The end of a run is seen up to this late, so it is short. The bar is drawn far less often.
const POLL: Duration = Duration::from_micros(100);

/// What the program shares with its handler of Ctrl-C.
struct Interrupt {
    /// A cancel alone would be missed before the graph is built, and as a run ends.
    received: bool,
    target: Option<Monitor>,
}

static INTERRUPT: Mutex<Interrupt> = Mutex::new(Interrupt { received: false, target: None });

fn interrupt() -> MutexGuard<'static, Interrupt> {
    INTERRUPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a cancellable graph, and shows on a terminal the residual that it gives to `progress`.
pub(crate) struct Watch {
    bar: ProgressBar,
}

impl Watch {
    /// From now on Ctrl-C ends the run rather than the process.
    pub(crate) fn new() -> Result<Self> {
        ctrlc::set_handler(|| {
            let mut interrupt = interrupt();
            interrupt.received = true;
            if let Some(Err(error)) = interrupt.target.as_ref().map(Monitor::cancel) {
                eprintln!("error: {error}");
            }
        })?;
        let style = ProgressStyle::with_template("{wide_bar} {pos:>3}%  residual {msg:9}")?;
        let bar = ProgressBar::new(100).with_style(style).with_finish(ProgressFinish::AndClear);
        Ok(Self { bar })
    }

    pub(crate) fn run<Params, Output: Outputs>(
        &self,
        graph: &mut Graph<'_, Params, Output>,
        arguments: impl Arguments<Params>,
    ) -> Result<Output> {
        interrupt().target = Some(graph.monitor());
        ensure!(!interrupt().received, Interrupted);
        let result = if self.bar.is_hidden() {
            graph.run_with(arguments)
        } else {
            graph.run_while(arguments, |running| self.follow(running)).map(|(output, ())| output)
        };
        result.map_err(|error| match error.kind() {
            ErrorKind::Cancelled => Interrupted.into(),
            _ => error.into(),
        })
    }

    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is clamped")]
    fn follow(&self, running: &Running<'_>) {
        while !running.is_finished() {
            if let Some(residual) = running.monitor().progress() {
                // The residual falls by about the same factor in each iteration.
                let done = residual.log(TOLERANCE).clamp(0.0, 1.0);
                self.bar.set_position((100.0 * done) as u64);
                self.bar.set_message(format!("{residual:.2e}"));
            }
            thread::sleep(POLL);
        }
    }
}
