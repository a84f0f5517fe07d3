//! Runs that the host does not just wait for: followed, awaited, cancelled, timed out or dropped.
#![expect(clippy::float_cmp, reason = "a count is exact as an `f64`")]

use std::fmt::Debug;
use std::panic::{self, AssertUnwindSafe};
use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use graph_runtime::{
    Definition, Device, ErrorKind, Graph, Monitor, Pass, Result, Slice, graph, kernels,
};
use graph_workspace::child::in_child;
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use crate::kernels::{add, mix};
use crate::setup::Setup;

/// No test waits longer than this, whatever is broken.
const PATIENCE: Duration = Duration::from_secs(20);
/// Iterations that take longer than [`PATIENCE`] on any device.
const MANY: u32 = 100_000_000;

/// Makes as many iterations as it is told, shows them as its progress, and gives their number.
fn counter() -> Definition<'static, (u32,), u32> {
    graph!(|trips: u32| {
        let (mut made, mut hash) = (0u32, 0u32);
        while made < trips {
            mix(&made, &mut hash);
            made += 1;
            progress(made);
        }
        made
    })
}

fn cancellable_counter(on: &Setup) -> Result<Graph<'static, (u32,), u32>> {
    on.build(counter().cancellable().timeout(PATIENCE))
}

fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(1));
    }
}

pub(crate) fn wait_for_progress(monitor: &Monitor, trips: f64) {
    wait_until("there was progress", || monitor.progress() >= Some(trips));
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn block_on<F: Future>(future: F) -> F::Output {
    let (mut future, waker) = (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let start = Instant::now();
        thread::park_timeout(PATIENCE);
        assert!(start.elapsed() < PATIENCE, "the future was never woken");
    }
}

/// Asserts that the panic in `body` comes out.
fn assert_unwinds(body: impl FnOnce()) {
    let payload = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"on purpose"));
}

/// Sends on each error that is logged.
struct LoggedErrors(Sender<String>);

impl<S: Subscriber> Layer<S> for LoggedErrors {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn Debug| {
            if field.name() == "error" {
                self.0.send(format!("{value:?}")).unwrap();
            }
        });
    }
}

everywhere! {
    fn run_while_gives_both_results(on) {
        let mut graph = on.build(counter())?;
        let watched = graph.run_while((100,), |running| {
            wait_until("the run had ended", || running.is_finished());
            running.monitor().progress()
        })?;
        assert_eq!(watched, (100, Some(100.0)));
        assert_eq!(graph.run_while((7,), |_| "at once")?, (7, "at once"));
    }

    fn progress_is_that_of_the_last_run(on) {
        let mut graph = on.build(counter())?;
        let monitor = graph.monitor();
        assert_eq!(monitor.progress(), None);
        graph.run(5)?;
        assert_eq!(monitor.progress(), Some(5.0));
        graph.run(0)?;
        assert_eq!(monitor.progress(), None);
        graph.run(5)?;
        drop(graph);
        assert_eq!(monitor.progress(), None);
    }

    fn another_thread_follows_a_run_and_cancels_it(on) {
        let mut graph = cancellable_counter(on)?;
        let monitor = graph.monitor();
        let canceller = thread::spawn(move || {
            wait_for_progress(&monitor, 100.0);
            monitor.cancel()
        });
        let error = assert_fails!(graph.run(MANY), ErrorKind::Cancelled);
        assert_points_at!(error, "launches.rs", "while made < trips");
        canceller.join().unwrap()?;
        assert_eq!(graph.run(30)?, 30);
    }

    fn a_cancel_between_runs_ends_the_next_one_only(on) {
        let mut graph = cancellable_counter(on)?;
        graph.monitor().cancel()?;
        assert_fails!(
            graph.run_while((3,), |_| panic!("the run has started")),
            ErrorKind::Cancelled
        );
        assert_eq!(graph.run(3)?, 3);
    }

    fn a_cancel_that_comes_too_late_is_forgotten(on) {
        let mut graph = cancellable_counter(on)?;
        let (made, cancelled) = graph.run_while((3,), |running| {
            wait_until("the run had ended", || running.is_finished());
            running.monitor().cancel()
        })?;
        cancelled?;
        assert_eq!((made, graph.run(4)?), (3, 4));

        let launch = graph.launch((5,));
        wait_until("the launch had ended", || launch.is_finished());
        launch.monitor().cancel()?;
        let mut finished = launch.wait();
        assert_eq!((finished.result?, finished.graph.run(6)?), (5, 6));
    }

    fn cancel_is_asked_for_at_build(on) {
        let mut graph = on.build(counter())?;
        assert_fails!(
            graph.monitor().cancel(),
            ErrorKind::Invalid { reason, .. } if reason.contains("cancellable()")
        );
        assert_eq!(graph.run(3)?, 3);
    }

    fn a_timeout_counts_from_the_start_of_each_run(on) {
        let timeout = Duration::from_millis(300);
        let mut graph = on.build(counter().timeout(timeout))?;
        let start = Instant::now();
        assert_fails!(graph.run(MANY / 4), ErrorKind::Timeout { limit, .. } if *limit == timeout);
        assert!(start.elapsed() > timeout * 9 / 10, "it ended after {:?}", start.elapsed());
        assert_eq!(graph.run(1)?, 1);
        assert_eq!(on.build(counter().timeout(Duration::MAX))?.run(50)?, 50);
    }

    fn a_timeout_ends_an_unrolled_loop_between_two_iterations(on) {
        for passes in [on.passes, on.passes.without(Pass::Guards)] {
            let counting = graph!(|x: &mut [u32; 1]| {
                for made in 1..MANY {
                    add(1, 1, &mut x);
                    progress(made);
                }
            });
            let on = on.with_passes(passes);
            let mut graph = on.build(counting.timeout(Duration::from_millis(20)))?;
            let mut x = on.device.zeros::<u32>(1)?;
            assert_fails!(graph.run(&mut x), ErrorKind::Timeout { .. });
            assert_eq!(f64::from(x.to_vec()?[0]), graph.monitor().progress().unwrap_or(0.0));
        }
    }

    fn a_launch_gives_back_the_graph_and_its_arguments(on) {
        let graph = on.build(graph!(|x: &mut [u32; 2], divisor: u32| {
            x[1] = x[0] / divisor;
            x[1]
        }))?;
        let refused = graph.launch((on.device.zeros::<u32>(3)?, 1)).wait();
        assert_fails!(refused.result, ErrorKind::Length { .. });
        let failed = refused.graph.launch((on.device.upload(&[12u32, 0])?, 0)).wait();
        assert_fails!(failed.result, ErrorKind::DivisionByZero);
        let finished = block_on(failed.graph.launch((failed.arguments.0, 4)));
        assert_eq!(finished.result?, 3);
        assert_eq!(finished.arguments.0.to_vec()?, [12, 3]);
    }

    fn dropping_a_launch_waits_for_it(on) {
        let timeout = Duration::from_millis(100);
        let graph = on.build(counter().cancellable().timeout(timeout))?;
        let start = Instant::now();
        drop(graph.launch((MANY / 4,)));
        assert!(start.elapsed() > timeout * 9 / 10, "it ended after {:?}", start.elapsed());
    }

    fn a_forgotten_launch_keeps_what_it_uses(on) {
        let graph: Graph<'_, (Slice<u32>,), ()> = on.build(graph!(|x: &[u32; 1]| {
            let mut hash = 0u32;
            for _ in 0..1000 {
                mix(&x[0], &mut hash);
            }
            progress(x[0]);
        }))?;
        let (monitor, x) = (graph.monitor(), Arc::new(on.device.upload(&[42u32])?));
        let watched = Arc::downgrade(&x);
        std::mem::forget(graph.launch((x,)));
        wait_for_progress(&monitor, 42.0);
        assert_eq!(watched.strong_count(), 1);
    }

    // In a child, as only the log of the process shows how a dropped launch has ended.
    fn a_panic_cancels_a_launch(on) {
        in_child(|| {
            let (sender, errors) = mpsc::channel();
            let subscriber = tracing_subscriber::registry().with(LoggedErrors(sender));
            tracing::subscriber::set_global_default(subscriber).unwrap();
            let graph = on.build(counter().cancellable())?;
            assert_unwinds(|| {
                let launch = graph.launch((MANY,));
                wait_for_progress(launch.monitor(), 1.0);
                panic!("on purpose");
            });
            let error = errors.try_iter().last().expect("the run has failed");
            assert!(error.contains(&ErrorKind::Cancelled.to_string()), "{error}");
            Result::<()>::Ok(())
        });
    }
}

// Another test's driver call may wait for a run, and hold up the thread that is to cancel it.
everywhere! {
    alone;

    fn a_loop_with_no_kernel_can_be_cancelled(on) {
        let spin = graph!(|| {
            let mut x = 1u64;
            progress(1);
            for _ in 0..1u64 << 33 {
                x = x * 3 + 1;
            }
            x
        });
        let mut graph = on.build(spin.cancellable().timeout(PATIENCE))?;
        let cancel = graph.run_while((), |running| {
            wait_for_progress(running.monitor(), 1.0);
            running.monitor().cancel().unwrap();
        });
        assert_fails!(cancel, ErrorKind::Cancelled);
    }

    fn a_launch_is_pending_until_its_run_ends(on) {
        let mut launch = cancellable_counter(on)?.launch((MANY,));
        wait_for_progress(launch.monitor(), 10.0);
        assert!(!launch.is_finished());
        assert!(pin!(&mut launch).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        let monitor = launch.monitor().clone();
        let canceller = thread::spawn(move || {
            thread::sleep(Duration::from_millis(20));
            monitor.cancel()
        });
        let mut finished = block_on(launch);
        assert_fails!(finished.result, ErrorKind::Cancelled);
        assert_eq!(finished.graph.run(3)?, 3);
        canceller.join().unwrap()?;
    }

    fn a_panic_meanwhile_cancels_the_run_and_the_graph_runs_again(on) {
        let mut graph = on.build(counter().cancellable())?;
        assert_unwinds(|| graph.run_while((MANY,), |_| panic!("on purpose")).map(drop).unwrap());
        assert!(graph.monitor().progress() < Some(MANY.into()), "the run was not cancelled");
        assert_eq!(graph.run(3)?, 3);
    }
}

#[kernels(source = "kernels.cu")]
unsafe extern "cuda" {
    #[launch(grid = 1, block = 1)]
    #[host(panic_at_zero)]
    #[link_name = "note"]
    safe fn fragile(mark: u32, hash: &mut u32);
}

fn panic_at_zero(mark: u32, hash: &mut u32) {
    assert!(mark != 0, "on purpose");
    *hash = mark;
}

#[test]
fn the_panic_of_a_host_implementation_reaches_whoever_waits() -> Result<()> {
    let definition = graph!(|mark: u32| {
        let mut hash = 0u32;
        fragile(mark, &mut hash);
        hash
    });
    let mut graph = definition.build(&Device::host())?;
    assert_unwinds(|| drop(graph.run(0)));
    assert_unwinds(|| drop(graph.run_while((0,), |_| ())));
    assert_eq!(graph.run(5)?, 5);
    assert_unwinds(|| drop(graph.launch((0,)).wait()));
    Ok(())
}
