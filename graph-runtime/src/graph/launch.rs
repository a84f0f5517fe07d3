//! Runs that the caller does not wait for at once.
//!
//! A CUDA graph is enqueued and needs no thread. The other executors need the host to drive them,
//! which a thread of their own does.

use std::fmt;
use std::future::Future;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::thread;

use super::engine::Engine;
use super::{Arguments, Borrows, Graph, Monitor};
use crate::builder::Outputs;
use crate::error::{At, ErrorKind, Result, Site};

fn no_thread(error: &std::io::Error) -> ErrorKind {
    ErrorKind::unavailable("a thread for the run", error.to_string())
}

impl<Params, Output: Outputs> Graph<'_, Params, Output> {
    /// Starts a run, calls `meanwhile` while it goes on, and then waits for it.
    ///
    /// If `meanwhile` panics the run is cancelled, if it can be, and waited for.
    ///
    /// ```
    /// use graph_runtime::{Device, graph};
    ///
    /// let device = Device::auto()?;
    /// let mut set = graph!(|x: &mut [u32; 2], value: u32| fill(&mut x, value)).build(&device)?;
    /// let mut x = device.zeros::<u32>(2)?;
    ///
    /// let ((), sum) = set.run_while((&mut x, 7), |_running| (1..=100).sum::<u32>())?;
    /// assert_eq!((x.to_vec()?, sum), (vec![7, 7], 5050));
    /// # Ok::<(), graph_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`run_with`](Self::run_with). `meanwhile` is not called if the run does not start.
    #[track_caller]
    pub fn run_while<R>(
        &mut self,
        mut arguments: impl Arguments<Params>,
        meanwhile: impl FnOnce(&Running<'_>) -> R,
    ) -> Result<(Output, R)> {
        let (site, monitor) = (Location::caller(), self.monitor());
        self.prepare(&mut arguments, site)?;
        let engine = &mut *self.engine;
        let watch = |is_finished: &dyn Fn() -> bool| {
            panic::catch_unwind(AssertUnwindSafe(|| {
                meanwhile(&Running { monitor: &monitor, is_finished })
            }))
            .inspect_err(|_| monitor.cancel_if_able())
        };
        let (watched, ended) = if engine.executor.is_asynchronous() {
            // SAFETY: the run is prepared, and is waited for below, even if `meanwhile` panics.
            unsafe { engine.enqueue(site) }?;
            (watch(&|| engine.has_landed()), Ok(engine.wait(site)))
        } else {
            thread::scope(|scope| {
                // SAFETY: the run is prepared, and ends within the scope.
                let driver =
                    thread::Builder::new().spawn_scoped(scope, || unsafe { engine.execute(site) });
                driver.map(|driver| (watch(&|| driver.is_finished()), driver.join()))
            })
            .map_err(|error| no_thread(&error))
            .at(site)?
        };
        // A run on a thread may have ended long before a cancel that was meant for it.
        self.engine.program.mailbox.take_cancel();
        match (watched, ended) {
            (Ok(value), Ok(ended)) => ended.map(|()| (self.engine.output(), value)),
            (Err(payload), _) | (_, Err(payload)) => panic::resume_unwind(payload),
        }
    }
}

/// The run that [`Graph::run_while`] has started.
pub struct Running<'r> {
    monitor: &'r Monitor,
    is_finished: &'r dyn Fn() -> bool,
}

impl Running<'_> {
    /// Whether it has ended.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        (self.is_finished)()
    }

    /// Its progress, and the way to cancel it.
    #[must_use]
    pub fn monitor(&self) -> &Monitor {
        self.monitor
    }
}

impl<Params, Output: Outputs> Graph<'static, Params, Output> {
    /// Starts a run that owns the graph and its arguments, and gives them back when it has ended.
    ///
    /// An error in starting comes out at the end like any other.
    ///
    /// ```
    /// use graph_runtime::{Device, Finished, graph};
    ///
    /// let device = Device::auto()?;
    /// let set = graph!(|x: &mut [u32; 2], value: u32| fill(&mut x, value)).build(&device)?;
    ///
    /// let launch = set.launch((device.zeros::<u32>(2)?, 7));
    /// let Finished { result, arguments: (x, _), .. } = launch.wait();
    /// result?;
    /// assert_eq!(x.to_vec()?, [7, 7]);
    /// # Ok::<(), graph_runtime::Error>(())
    /// ```
    #[track_caller]
    pub fn launch<A: Arguments<Params> + 'static>(
        mut self,
        mut arguments: A,
    ) -> Launch<Params, Output, A> {
        let (site, monitor) = (Location::caller(), self.monitor());
        let prepared = self.prepare(&mut arguments, site);
        let mut engine = self.engine;
        let state = match prepared {
            Err(error) => State::Ended(engine, Ok(Err(error))),
            // SAFETY: the run is prepared. The launch owns the arguments, whose memory does not move
            // with them, and waits before it drops or gives them; forgotten, it leaks them.
            Ok(()) if engine.executor.is_asynchronous() => match unsafe { engine.enqueue(site) } {
                Ok(()) => State::Enqueued(engine),
                Err(error) => State::Ended(engine, Ok(Err(error))),
            },
            Ok(()) => {
                // SAFETY: as above.
                State::hand_over(engine, site, |engine, site| unsafe { engine.execute(site) })
            }
        };
        Launch { pending: Some((state, arguments)), monitor, site, signature: PhantomData }
    }
}

/// A run in flight that owns what it uses. Await it, or call [`wait`](Self::wait).
///
/// To drop it waits for the run. During a panic it is cancelled first, if it can be.
#[must_use = "dropping a launch waits for it, and loses its result"]
pub struct Launch<Params, Output, A> {
    pending: Option<(State, A)>,
    monitor: Monitor,
    site: Site,
    signature: PhantomData<Graph<'static, Params, Output>>,
}

/// What a [`Launch`] ends in.
#[non_exhaustive]
pub struct Finished<Params, Output, A> {
    /// What the run gave.
    pub result: Result<Output>,
    /// The graph, which can run again.
    pub graph: Graph<'static, Params, Output>,
    /// The arguments.
    pub arguments: A,
}

/// How a run ended: `Err` if a host twin panicked.
type Ending = thread::Result<Result<()>>;

enum State {
    Enqueued(Box<Engine>),
    /// A thread has the engine, and leaves it here when it is done.
    Away(thread::JoinHandle<()>, Arc<Handover>),
    Ended(Box<Engine>, Ending),
}

#[derive(Default)]
struct Handover(Mutex<Desk>);

#[derive(Default)]
struct Desk {
    engine: Option<Box<Engine>>,
    ending: Option<Ending>,
    waker: Option<Waker>,
}

impl Handover {
    fn desk(&self) -> std::sync::MutexGuard<'_, Desk> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, site: Site, job: Job) {
        let Some(mut engine) = self.desk().engine.take() else { return };
        let ending = panic::catch_unwind(AssertUnwindSafe(|| job(&mut engine, site)));
        let done = Desk { engine: Some(engine), ending: Some(ending), waker: None };
        let waker = std::mem::replace(&mut *self.desk(), done).waker;
        waker.into_iter().for_each(Waker::wake);
    }

    fn collect(&self) -> (Box<Engine>, Ending) {
        let Desk { engine, ending, .. } = std::mem::take(&mut *self.desk());
        engine.zip(ending).expect("a run cannot wait for its own launch")
    }
}

type Job = fn(&mut Engine, Site) -> Result<()>;

impl State {
    /// Has a new thread do `job`, or this one if there can be none.
    fn hand_over(engine: Box<Engine>, site: Site, job: Job) -> Self {
        let handover = Arc::new(Handover(Desk { engine: Some(engine), ..Desk::default() }.into()));
        let theirs = Arc::clone(&handover);
        match thread::Builder::new()
            .name("graph launch".to_owned())
            .spawn(move || theirs.work(site, job))
        {
            Ok(thread) => Self::Away(thread, handover),
            Err(error) => {
                tracing::warn!(%error, "no thread could be started, so this one waits for the run");
                handover.work(site, job);
                let (engine, ending) = handover.collect();
                Self::Ended(engine, ending)
            }
        }
    }

    fn has_ended(&self) -> bool {
        match self {
            Self::Enqueued(engine) => engine.has_landed(),
            Self::Away(_, handover) => handover.desk().ending.is_some(),
            Self::Ended(..) => true,
        }
    }

    /// Gives `arguments` back after the wait. If a twin waits for its own launch, this panics while
    /// the run goes on, and so leaks them.
    fn wait_with<A>(self, arguments: A, site: Site) -> (Ending, Box<Engine>, A) {
        let arguments = ManuallyDrop::new(arguments);
        let (engine, ending) = self.wait(site);
        (ending, engine, ManuallyDrop::into_inner(arguments))
    }

    fn wait(self, site: Site) -> (Box<Engine>, Ending) {
        match self {
            Self::Enqueued(mut engine) => {
                let ended = engine.wait(site);
                (engine, Ok(ended))
            }
            // A waker may poll from within that thread, which has then left all on the desk.
            Self::Away(thread, handover) if thread.thread().id() == thread::current().id() => {
                handover.collect()
            }
            Self::Away(thread, handover) => {
                let joined = thread.join();
                let (engine, ending) = handover.collect();
                (engine, joined.and(ending))
            }
            Self::Ended(engine, ending) => (engine, ending),
        }
    }
}

impl<Params, Output: Outputs, A> Launch<Params, Output, A> {
    /// Whether the run has ended.
    #[must_use]
    pub fn is_finished(&self) -> bool {
        self.pending.as_ref().is_none_or(|(state, _)| state.has_ended())
    }

    /// Its progress, and the way to cancel it.
    #[must_use]
    pub fn monitor(&self) -> &Monitor {
        &self.monitor
    }

    /// Blocks until the run has ended.
    ///
    /// # Panics
    ///
    /// If a `#[host]` twin did or is the caller, or the launch has been awaited to its end already.
    pub fn wait(mut self) -> Finished<Params, Output, A> {
        self.finish()
    }

    fn finish(&mut self) -> Finished<Params, Output, A> {
        let (state, arguments) = self.pending.take().expect("a launch ends only once");
        let (ending, engine, arguments) = state.wait_with(arguments, self.site);
        // As in `run_while`.
        engine.program.mailbox.take_cancel();
        let result = ending
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
            .map(|()| engine.output());
        let graph = Graph { engine, _borrows: Borrows(PhantomData), signature: PhantomData };
        Finished { result, graph, arguments }
    }
}

/// Nothing points into a launch: buffers' memory does not move with them.
impl<Params, Output, A> Unpin for Launch<Params, Output, A> {}

impl<Params, Output: Outputs, A> Future for Launch<Params, Output, A> {
    type Output = Finished<Params, Output, A>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let launch = self.get_mut();
        launch.pending = launch.pending.take().map(|(state, arguments)| match state {
            State::Enqueued(engine) if !engine.has_landed() => {
                (State::hand_over(engine, launch.site, Engine::wait), arguments)
            }
            state => (state, arguments),
        });
        if let Some((State::Away(_, handover), _)) = &launch.pending
            && let mut desk = handover.desk()
            && desk.ending.is_none()
        {
            desk.waker = Some(context.waker().clone());
            return Poll::Pending;
        }
        Poll::Ready(launch.finish())
    }
}

impl<Params, Output, A> Drop for Launch<Params, Output, A> {
    fn drop(&mut self) {
        let Some((state, arguments)) = self.pending.take() else { return };
        if thread::panicking() {
            self.monitor.cancel_if_able();
        }
        match state.wait_with(arguments, self.site).0 {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::warn!(%error, "a launch that was dropped had failed"),
            Err(_) => tracing::warn!("a launch that was dropped had panicked"),
        }
    }
}

impl<Params, Output, A> fmt::Debug for Launch<Params, Output, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").field("at", &self.site).finish_non_exhaustive()
    }
}
