//! Loops on a GPU that other streams keep busy. With no padding in the shortest of bodies, the driver
//! loses the context within moments. A team whose blocks are not all resident hangs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use graph_runtime::{Definition, Device, Passes, Result, SliceMut, graph};

use crate::{LEN, add, scaled, soak, touch_every_fourth};

const TRIPS: u32 = 20;

/// Each adds its second argument to the buffer's first element.
type Counter = Definition<'static, (SliceMut<u32>, u32), ()>;

fn scalars_alone() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| for _ in 0..trips {
        x[0] += 1;
    })
}

fn kernel_beside_counter() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| for _ in 0..trips {
        add(1, 1, &mut x);
    })
}

fn launched_early<const UNROLL: u32>() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| {
        #[unroll(UNROLL)]
        for _ in 0..trips {
            add(1, 1, &mut x);
        }
    })
}

/// Its recording makes the body just long enough to get no padding.
fn recorded_chain() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| {
        let start = x[0];
        while x[0] - start < trips {
            // SAFETY: the block uses only the recorder.
            unsafe {
                capture(&mut x[..1], |recorder, mut x| {
                    [0, 1, 0]
                        .into_iter()
                        .try_for_each(|amount| recorder.launch(add, (1, amount, &mut x)))
                });
            }
        }
    })
}

fn branch_not_taken() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| for _ in 0..trips {
        x[0] += 1;
        if x[1] > 0 {
            add(1, 1, &mut x);
        }
    })
}

fn entered_again_and_again() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| for _ in 0..trips {
        for _ in 0..1 {
            add(1, 1, &mut x);
        }
    })
}

/// A persistent kernel, in which each thread needs what one at the other end has written.
fn team<const ITERATIONS: usize>() -> Counter {
    graph!(|x: &mut [u32; LEN], trips: u32| {
        let mut counts = [0u32; ITERATIONS];
        let mut next = [0u32; ITERATIONS];
        let mut lowest = 0;
        for _ in 0..trips {
            #[parallel]
            for i in 0..ITERATIONS {
                next[i] = counts[ITERATIONS - 1 - i] + 1;
            }
            lowest = u32::MAX;
            #[parallel]
            for i in 0..ITERATIONS {
                counts[i] = next[ITERATIONS - 1 - i];
                lowest = lowest.min(counts[i]);
            }
        }
        x[0] += lowest;
    })
}

fn count(counter: Counter, runs: u32) -> Result<()> {
    let device = Device::first_gpu()?;
    let (mut graph, mut x) = (counter.build(&device)?, device.zeros::<u32>(LEN)?);
    (0..runs).try_for_each(|_| graph.run(&mut x, TRIPS))?;
    assert_eq!(x.to_vec()?[0], runs * TRIPS);
    Ok(())
}

fn load_memory(done: &AtomicBool) -> Result<()> {
    const WORDS: usize = 1 << 26;
    let device = Device::first_gpu()?;
    let (from, mut to) = (device.zeros::<u32>(WORDS)?, device.zeros::<u32>(WORDS)?);
    let mut graph = graph!(|| copy(&mut to, &from)).build(&device)?;
    while !done.load(Ordering::Relaxed) {
        graph.run()?;
    }
    Ok(())
}

/// With a lighter load than these scattered stores, bodies that use PDL pass unpadded.
fn load_bus(done: &AtomicBool) -> Result<()> {
    let device = Device::first_gpu()?;
    let mut pinned = device.pinned::<u32>(1 << 16)?;
    let mut graph = graph!(|| {
        #[build]
        for _ in 0..8 {
            touch_every_fourth(1 << 14, &mut pinned);
        }
    })
    .passes(Passes::NONE)
    .build(&device)?;
    while !done.load(Ordering::Relaxed) {
        graph.run()?;
    }
    Ok(())
}

/// Runs each of `shapes` with each of `passes` in a thread of its own, beside the loads.
fn run_together(shapes: &[fn() -> Counter], passes: [Passes; 2]) -> Result<()> {
    let (runs, done, start) = (scaled(4_000), &AtomicBool::new(false), Instant::now());
    thread::scope(|scope| {
        let loads = [load_memory, load_bus].map(|load| scope.spawn(move || load(done)));
        let loops: Vec<_> = passes
            .into_iter()
            .flat_map(|passes| {
                shapes
                    .iter()
                    .map(move |shape| scope.spawn(move || count(shape().passes(passes), runs)))
            })
            .collect();
        let counted: Vec<_> = loops.into_iter().map(ScopedJoinHandle::join).collect();
        done.store(true, Ordering::Relaxed);
        counted.into_iter().chain(loads.map(ScopedJoinHandle::join)).try_for_each(|it| it.unwrap())
    })?;
    let loops = passes.len() * shapes.len();
    println!("{loops} loops of {TRIPS} trips, {runs} runs each, in {:.1?}", start.elapsed());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn short_loops_keep_the_context() {
    let shapes = [
        scalars_alone,
        kernel_beside_counter,
        launched_early::<2>,
        launched_early::<10>,
        recorded_chain,
        branch_not_taken,
        entered_again_and_again,
    ];
    soak(|_| run_together(&shapes, [Passes::NONE, Passes::ALL]));
}

/// Together these teams have far more blocks than the GPU can hold.
#[test]
#[ignore = "needs a GPU"]
fn persistent_kernels_share_the_gpu() {
    let shapes = [team::<500>, team::<30_000>, team::<40_000>, team::<260_000>, team::<260_000>];
    soak(|_| run_together(&shapes, [Passes::ALL; 2]));
}
