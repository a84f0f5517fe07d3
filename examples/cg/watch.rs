//! A progress bar and Ctrl-C, for a solver that the host does not drive.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use graph_runtime::builder::Outputs;
use graph_runtime::{Arguments, ErrorKind, Graph, Monitor, Running};
use graph_workspace::cli::Interrupted;
use graph_workspace::system::TOLERANCE;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The end of a run is seen up to this late, so it is short. The bar is drawn far less often.
const POLL: Duration = Duration::from_micros(100);

/// A run that is about to end may miss a cancel, and `--repeat` would then start the next.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Shows the residual that a graph gives to `progress`, if there is a terminal to show it on.
pub(crate) struct Watch {
    bar: ProgressBar,
}

impl Watch {
    /// From now on Ctrl-C cancels the graph that `monitor` belongs to.
    pub(crate) fn new(monitor: Monitor) -> Result<Self> {
        ctrlc::set_handler(move || {
            INTERRUPTED.store(true, Ordering::Relaxed);
            if let Err(error) = monitor.cancel() {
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
        let result = if self.bar.is_hidden() {
            graph.run_with(arguments)
        } else {
            graph.run_while(arguments, |running| self.follow(running)).map(|(output, ())| output)
        };
        match result {
            Ok(output) if !INTERRUPTED.load(Ordering::Relaxed) => Ok(output),
            Err(error) if !matches!(error.kind(), ErrorKind::Cancelled) => Err(error.into()),
            _ => Err(Interrupted.into()),
        }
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
