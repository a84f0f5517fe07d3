//! A graph before it is built.

use std::marker::PhantomData;
use std::panic::Location;
use std::time::Duration;

use super::built::Graph;
use super::engine::Engine;
use super::options::{Executor, Options};
use crate::backend::Order;
use crate::backend::gpu::Foreign;
use crate::builder::{Builder, Description, Inputs, Values, Watch};
use crate::error::{Result, Site};
use crate::memory::Device;
use crate::opt::{Passes, TeamKind};

/// What [`graph!`](crate::graph) returns: a graph that has not yet been built for a device.
///
/// ```
/// use std::time::Duration;
///
/// use graph_runtime::{Device, ErrorKind, Pass, Passes, graph};
///
/// let mut count_to = graph!(|goal: u64| {
///     let mut count = 0u64;
///     while count < goal {
///         count += 1;
///     }
///     count
/// })
/// .timeout(Duration::from_millis(200))
/// .passes(Passes::ALL.without(Pass::EarlyLaunch))
/// .build(&Device::auto()?)?;
///
/// let error = count_to.run(u64::MAX).unwrap_err();
/// assert!(matches!(error.kind(), ErrorKind::Timeout { .. }));
/// # Ok::<(), graph_runtime::Error>(())
/// ```
#[must_use = "a definition does nothing until it is built and run"]
pub struct Definition<'a, Params, Output> {
    describe: Box<dyn FnOnce(Watch) -> Result<Description> + 'a>,
    options: Options,
    site: Site,
    signature: PhantomData<fn(Params) -> Output>,
}

impl<'a, Params, Output> Definition<'a, Params, Output> {
    /// A graph that `describe` writes with the [builder](crate::builder) when it is built.
    ///
    /// `describe` returns the tuple of the parameters that it has declared, and the results.
    #[track_caller]
    pub fn new<I, R>(describe: impl FnOnce(&Builder<'a>) -> (I, R) + 'a) -> Self
    where
        I: Inputs<Params = Params>,
        R: Values<Output = Output>,
    {
        let site = Location::caller();
        // SAFETY: `build` alone calls this, and puts the description in a graph that lives within `'a`.
        let describe = Box::new(move |watch| unsafe { Builder::describe(watch, site, describe) });
        Self { describe, options: Options::default(), site, signature: PhantomData }
    }

    /// Lets [`Monitor::cancel`](crate::Monitor::cancel) stop a run.
    ///
    /// Loops poll for a cancel between iterations, and at most every 250 µs.
    pub fn cancellable(mut self) -> Self {
        self.options.watch.cancel = true;
        self
    }

    /// Ends a run with [`Timeout`](crate::ErrorKind::Timeout) if a loop is still running after `limit`.
    ///
    /// Loops read the clock between iterations, though not all. A kernel is never interrupted.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.watch.timeout = Some(limit);
        self
    }

    /// Chooses the executor, in place of the environment variable `GRAPH_EXECUTOR`.
    pub fn executor(mut self, executor: Executor) -> Self {
        self.options.executor = Some(executor);
        self
    }

    /// Chooses the passes, in place of the environment variable `GRAPH_PASSES`.
    pub fn passes(mut self, passes: Passes) -> Self {
        self.options.passes = Some(passes);
        self
    }

    /// Counts and times each call, for [`Graph::profile`].
    ///
    /// Whatever else is chosen, a GPU then runs it [stepwise](Executor::Stepwise) and waits after each
    /// call, and no loop is unrolled. So the calls take their usual time, but a run takes longer.
    pub fn profiled(mut self) -> Self {
        self.options.profiled = true;
        self
    }

    /// On the host, runs work that does not conflict in a random order, as a GPU may.
    ///
    /// Results that change with `seed` show that a host implementation does more than its kernel's
    /// declaration says.
    pub fn shuffled(mut self, seed: u64) -> Self {
        self.options.order = Order::Random { seed };
        self
    }

    /// For this project's tests: gives each persistent kernel on a GPU this team, however short its loops.
    #[doc(hidden)]
    pub fn forced_team(mut self, team: TeamKind) -> Self {
        self.options.forced_team = Some(team);
        self
    }

    /// Compiles the graph for `device`, and allocates its scratch.
    ///
    /// # Errors
    ///
    /// Any mistake that depends on values: a length, a range, a launch shape, a kernel's source,
    /// a buffer of another device, the driver's version. Nothing is left behind.
    pub fn build(self, device: &Device) -> Result<Graph<'a, Params, Output>> {
        self.build_around(None, device)
    }

    /// With a `foreign` graph, that graph is what runs, and this definition only holds its buffers.
    pub(crate) fn build_around(
        self,
        foreign: Option<Foreign>,
        device: &Device,
    ) -> Result<Graph<'a, Params, Output>> {
        let _span = tracing::info_span!("build", file = self.site.file(), line = self.site.line())
            .entered();
        let description = (self.describe)(self.options.watch)?;
        Engine::build(description, foreign, &self.options, device, self.site)
            .map(|engine| Graph::new(engine.into()))
    }
}
