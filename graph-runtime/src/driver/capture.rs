//! Stream capture, always on streams of our own and into a graph of its own.
//!
//! Any thread can invalidate a capture. Were its graph a conditional's body, the driver would crash
//! when the parent is destroyed; a graph of its own is simply thrown away.

use std::cell::RefCell;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUresult, CUstream_flags, CUstreamCaptureMode};

use super::release::{beside_captures, release, report};
use super::{Context, Event, Failure, Graph, Launch, NodeSpec, Outcome, call};
use crate::error::ErrorKind;

const ATTEMPTS: u32 = 8;
/// Doubled for each later attempt, so that all of them span a few milliseconds.
const FIRST_PAUSE: Duration = Duration::from_micros(50);

/// Captures what `work` enqueues into a graph that a conditional's body can hold.
///
/// Gives `None` if it enqueues nothing. `work` is called again if the capture is invalidated.
pub(crate) fn capture(
    context: &Context,
    mut work: impl FnMut(Lane<'_>) -> Result<(), ErrorKind>,
) -> Result<Option<Graph>, ErrorKind> {
    let _span = tracing::debug_span!("capture").entered();
    let mut attempts = 1;
    loop {
        let mut capture = Capture::begin(context)?;
        let worked = work(Lane { raw: capture.origin.raw, capture: &capture });
        let ended = capture.end();
        let parked = capture.take_parked_error();

        match (worked.and(parked.map_err(ErrorKind::from)), ended) {
            // Each call fails once the capture is invalid, so the work's error is only a symptom.
            (
                worked,
                Err(Failure { code: CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, .. }),
            ) => {
                let symptom = worked.err().map(Box::new);
                if attempts == ATTEMPTS {
                    return Err(ErrorKind::CaptureInvalidated { attempts, symptom });
                }
                tracing::warn!(attempts, ?symptom, "a capture was invalidated, and is tried again");
            }
            (Err(kind), _) => return Err(kind),
            (_, Err(Failure { code: CUresult::CUDA_ERROR_STREAM_CAPTURE_UNJOINED, .. })) => {
                return Err(ErrorKind::CaptureUnjoined);
            }
            (Ok(()), ended) => {
                let graph = ended?;
                return Ok((graph.admit_to_body()? > 0).then_some(graph));
            }
        }
        std::thread::sleep(FIRST_PAUSE * (1 << (attempts - 1)));
        attempts += 1;
    }
}

impl Graph {
    /// Stands in for work that has nothing to do.
    pub(crate) fn idle(context: &Context) -> Outcome<Self> {
        let graph = Self::new(context)?;
        // SAFETY: the node follows no other, and is not a kernel.
        unsafe { graph.body().add(&[], NodeSpec::Empty) }?;
        Ok(graph)
    }
}

/// A stream that no other code knows of, and that the default stream does not wait for.
pub(super) struct PrivateStream {
    pub(super) raw: sys::CUstream,
    context: Arc<CudaContext>,
}

impl PrivateStream {
    pub(super) fn new(context: &Arc<CudaContext>) -> Outcome<Self> {
        let (mut raw, flags) = (ptr::null_mut(), CUstream_flags::CU_STREAM_NON_BLOCKING as u32);
        // SAFETY: the pointer is to a live handle.
        beside_captures(|| unsafe { call!(cuStreamCreate(&raw mut raw, flags)) })?;
        Ok(Self { raw, context: Arc::clone(context) })
    }
}

impl Drop for PrivateStream {
    fn drop(&mut self) {
        // SAFETY: this owns the stream, and the driver defers its end until its work is done.
        release(&self.context, || unsafe { call!(cuStreamDestroy_v2(self.raw)) });
    }
}

struct Capture<'c> {
    context: &'c Context,
    origin: PrivateStream,
    /// Kept until the capture ends, since a stream stays part of it even once joined.
    forks: RefCell<Vec<PrivateStream>>,
    /// Orders one of the streams after another.
    event: Event,
    is_open: bool,
}

impl<'c> Capture<'c> {
    /// Thread-local mode holds this thread to the rules of capture, and leaves all others alone.
    fn begin(context: &'c Context) -> Outcome<Self> {
        context.bind()?;
        let (origin, event) = (PrivateStream::new(&context.cudarc)?, Event::new(context)?);
        let mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamBeginCapture_v2(origin.raw, mode)) }?;
        Ok(Self { context, origin, forks: RefCell::default(), event, is_open: true })
    }

    /// The capture is over after this, even if it fails.
    fn end(&mut self) -> Outcome<Graph> {
        self.is_open = false;
        let mut raw = ptr::null_mut();
        // SAFETY: the stream is alive, and the pointer is to a live handle.
        unsafe { call!(cuStreamEndCapture(self.origin.raw, &raw mut raw)) }?;
        // SAFETY: the driver has handed the graph over.
        Ok(unsafe { Graph::adopt(self.context, raw) })
    }

    /// cudarc parks what fails as a slice is used or dropped, where the next build would find it.
    fn take_parked_error(&self) -> Outcome {
        self.context.cudarc.check_err().map_err(Failure::during("a call of cudarc's"))
    }
}

/// Ends a capture whose work has panicked.
impl Drop for Capture<'_> {
    fn drop(&mut self) {
        if self.is_open {
            report(self.end().map(drop));
            report(self.take_parked_error());
        }
    }
}

/// One of the streams of an open capture. What is enqueued on it is recorded, and does not run.
#[derive(Clone, Copy)]
pub(crate) struct Lane<'c> {
    raw: sys::CUstream,
    capture: &'c Capture<'c>,
}

impl Lane<'_> {
    pub(crate) fn raw(self) -> sys::CUstream {
        self.raw
    }

    /// A lane that starts where this one is now. This one must [`follow`](Self::follow) it in the end.
    pub(crate) fn fork(self) -> Outcome<Self> {
        let stream = PrivateStream::new(&self.capture.context.cudarc)?;
        let fork = Self { raw: stream.raw, ..self };
        self.capture.forks.borrow_mut().push(stream);
        fork.follow(self).map(|()| fork)
    }

    /// Makes later work wait for all that `other` has been given so far.
    pub(crate) fn follow(self, other: Self) -> Outcome {
        let event = self.capture.event.raw;
        // SAFETY: the capture keeps both streams and the event alive.
        unsafe {
            call!(cuEventRecord(event, other.raw))?;
            call!(cuStreamWaitEvent(self.raw, event, 0))
        }
    }

    /// # Safety
    ///
    /// The arguments must be what the kernel needs whenever the captured graph runs.
    pub(crate) unsafe fn launch(self, launch: Launch<'_>) -> Outcome {
        // SAFETY: the caller vouches for the arguments, and the stream is alive.
        unsafe { launch.enqueue_on(self.raw) }
    }
}
