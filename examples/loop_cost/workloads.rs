//! Loops of one tiny kernel. Each checks its own result.

use std::time::Duration;

use anyhow::Context;
use graph_runtime::builder::{Callable, Safe, Uniform};
use graph_runtime::cudarc::nvrtc::compile_ptx;
use graph_runtime::{Buffer, Device, Executor, Module, Passes, Result, SliceMut, graph};

use crate::kernels::{arm, step, step_by, unbound_step};
use crate::timing::{Timing, median, timed};

/// Adds one to each of `n` elements, `trips` times.
pub(crate) fn steps(device: &Device, passes: Passes, n: i32, trips: u32) -> Result<Timing> {
    steps_of(step, device, passes, n, trips)
}

fn steps_of(
    step: impl Callable<Params = (Uniform<i32>, (SliceMut<f64>, ())), Output = (), Safety = Safe>,
    device: &Device,
    passes: Passes,
    n: i32,
    trips: u32,
) -> Result<Timing> {
    let definition = graph!(move |x: &mut [f64; n], trips: u32| {
        let mut made = 0u32;
        while made < trips {
            step(n, &mut x);
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.passes(passes).build(device))?;

    count_up(device, n, trips, trips.into(), build, |x| graph.run(x, trips))
}

/// As [`steps`], with the host deciding on each iteration.
pub(crate) fn host_driven_steps(device: &Device, n: i32, trips: u32) -> Result<Timing> {
    let definition = graph!(|x: &mut [f64; n], trips: u32| {
        let mut made = 0u32;
        #[unroll(1)]
        while made < trips {
            step(n, &mut x);
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.executor(Executor::HostDriven).build(device))?;
    count_up(device, n, trips, trips.into(), build, |x| graph.run(x, trips))
}

/// As [`steps`], with the kernel as cudarc has loaded it. No pass can rewrite that, nor a recording.
pub(crate) fn steps_of_a_function(device: &Device, n: i32, trips: u32) -> anyhow::Result<Timing> {
    let context = device.stream().context("there is no GPU")?.context();
    let loaded = context.load_module(compile_ptx(include_str!("kernels.cu"))?)?;
    // SAFETY: it is the code that `step` is declared for.
    let step = unsafe { Module::from_function(loaded.load_function("step")?).bind(unbound_step) };
    Ok(steps_of(step, device, Passes::ALL, n, trips)?)
}

/// As [`steps`], with the kernel in a capture block.
pub(crate) fn recorded_steps(device: &Device, n: i32, trips: u32) -> Result<Timing> {
    let definition = graph!(|x: &mut [f64; n], trips: u32| {
        let mut made = 0u32;
        while made < trips {
            // SAFETY: the block uses only the recorder.
            unsafe { capture(&mut x, move |recorder, x| recorder.launch(step, (n, x))) };
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.build(device))?;
    count_up(device, n, trips, trips.into(), build, |x| graph.run(x, trips))
}

/// As [`steps`], with a graph that learns `n` at each run.
pub(crate) fn steps_of_any_size(
    device: &Device,
    passes: Passes,
    n: i32,
    trips: u32,
) -> Result<Timing> {
    let definition = graph!(|x: &mut [f64], trips: u32| {
        let mut made = 0u32;
        while made < trips {
            step(x.len() as i32, &mut x);
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.passes(passes).build(device))?;
    count_up(device, n, trips, trips.into(), build, |x| graph.run(x, trips))
}

/// As [`steps`], with a parallel loop in place of the kernel.
pub(crate) fn parallel_steps(
    device: &Device,
    passes: Passes,
    n: i32,
    trips: u32,
) -> Result<Timing> {
    let definition = graph!(|x: &mut [f64; n], trips: u32| {
        let mut made = 0u32;
        while made < trips {
            #[parallel]
            for i in 0..n {
                x[i] += 1.0;
            }
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.passes(passes).build(device))?;
    count_up(device, n, trips, trips.into(), build, |x| graph.run(x, trips))
}

/// As [`steps`], but each iteration adds its own number, which the kernel takes by value.
pub(crate) fn counted_steps(device: &Device, n: i32, trips: u32) -> Result<Timing> {
    let definition = graph!(|x: &mut [f64; n], trips: u32| {
        let mut made = 0u32;
        while made < trips {
            step_by(n, made, &mut x);
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.build(device))?;

    count_up(device, n, trips, (0..trips).map(f64::from).sum(), build, |x| graph.run(x, trips))
}

/// As [`steps`], but each iteration sends its number, which the host reads meanwhile.
pub(crate) fn sent_steps(device: &Device, n: i32, trips: u32) -> Result<Timing> {
    let (sender, receiver) = device.channel::<u32>(256)?;
    let definition = graph!(|x: &mut [f64; n], trips: u32| {
        let mut made = 0u32;
        while made < trips {
            step(n, &mut x);
            if !sender.send(made) {
                break;
            }
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.build(device))?;

    let mut all_arrived = true;
    let timing = count_up(device, n, trips, trips.into(), build, |x| {
        let (made, values) =
            graph.run_while((x, trips), |_| receiver.iter().collect::<Vec<_>>())?;
        all_arrived &= values.into_iter().eq(0..trips);
        Ok(made)
    })?;
    Ok(Timing { correct: timing.correct && all_arrived, ..timing })
}

/// Times `steps`, which must make `trips` iterations and add `gain` to each of `n` elements.
fn count_up(
    device: &Device,
    n: i32,
    trips: u32,
    gain: f64,
    build: Duration,
    mut steps: impl FnMut(&mut Buffer<f64>) -> Result<u32>,
) -> Result<Timing> {
    let mut x = device.zeros::<f64>(n.unsigned_abs() as usize)?;
    let (mut made, mut total) = (0, 0.0);
    let run = median(|clock| {
        made = clock.time(|| steps(&mut x))?;
        total += gain;
        Ok(())
    })?;
    let correct = made == trips && x.to_vec()?.iter().all(|x| x.total_cmp(&total).is_eq());
    Ok(Timing { build, run, trips: made, correct })
}

/// Picks one of two kernels by the iteration's number.
pub(crate) fn branchy(device: &Device, passes: Passes, trips: i32) -> Result<Timing> {
    let definition = graph!(|sums: &mut [i32; 2], trips: i32| {
        let mut made = 0;
        while made < trips {
            // SAFETY: each index is 0 or 1.
            unsafe { if made % 3 == 0 { arm(0, &mut sums) } else { arm(1, &mut sums) } }
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.passes(passes).build(device))?;

    alternate(device, trips, build, |sums| graph.run(sums, trips))
}

/// As [`branchy`], with parallel loops in place of the kernels.
pub(crate) fn parallel_branchy(device: &Device, passes: Passes, trips: i32) -> Result<Timing> {
    let definition = graph!(|sums: &mut [i32; 2], trips: i32| {
        let mut made = 0;
        while made < trips {
            if made % 3 == 0 {
                #[parallel]
                for i in 0..1 {
                    sums[i] += 1;
                }
            } else {
                #[parallel]
                for i in 1..2 {
                    sums[i] += 1;
                }
            }
            made += 1;
        }
        made
    });
    let (mut graph, build) = timed(|| definition.passes(passes).build(device))?;
    alternate(device, trips, build, |sums| graph.run(sums, trips))
}

/// Times `branches`, which must count a third of `trips` in the first sum and the rest in the second.
fn alternate(
    device: &Device,
    trips: i32,
    build: Duration,
    mut branches: impl FnMut(&mut Buffer<i32>) -> Result<i32>,
) -> Result<Timing> {
    let mut sums = device.zeros::<i32>(2)?;
    let mut made = 0;
    let run = median(|clock| {
        sums.copy_from(&[0, 0])?;
        made = clock.time(|| branches(&mut sums))?;
        Ok(())
    })?;
    let thirds = (trips + 2) / 3;
    Ok(Timing {
        build,
        run,
        trips: made.unsigned_abs(),
        correct: sums.to_vec()? == [thirds, trips - thirds],
    })
}
