//! What cancel and progress, new arguments and `swap` add to a run.

use graph_runtime::{Device, Result, graph};

use crate::kernels::{step, successor};
use crate::timing::{Report, median};

pub(crate) fn cancel_and_progress(device: &Device, report: &mut Report) -> Result<()> {
    let (n, trips) = (256, 2001u32);
    let mut x = device.zeros::<f64>(256)?;
    let counting = |watched: bool| {
        graph!(move |x: &mut [f64; n]| {
            let mut made = 0u32;
            while made < trips {
                step(n, &mut x);
                made += 1;
                #[build]
                if watched {
                    progress(made);
                }
            }
        })
    };
    let (mut watched, mut bare) =
        (counting(true).cancellable().build(device)?, counting(false).build(device)?);
    let with = median(|clock| clock.time(|| watched.run(&mut x)))?;
    let without = median(|clock| clock.time(|| bare.run(&mut x)))?;
    let correct = watched.monitor().progress() == Some(trips.into());
    report.compare("cancel and progress", correct, [("with", with), ("without", without)]);
    Ok(())
}

pub(crate) fn new_arguments(device: &Device, report: &mut Report) -> Result<()> {
    let n = 256;
    let mut buffers = [device.zeros::<f64>(256)?, device.zeros::<f64>(256)?];
    for nodes in [1, 4, 32] {
        let mut graph = graph!(|x: &mut [f64; n]| {
            #[build]
            for _ in 0..nodes {
                step(n, &mut x);
            }
        })
        .build(device)?;
        let (mut turn, mut runs) = (0, [0u32; 2]);
        buffers.iter_mut().try_for_each(|buffer| buffer.copy_from(&[0.0; 256]))?;
        let mut time = |stride| {
            median(|clock| {
                turn = (turn + stride) % 2;
                runs[turn] += nodes;
                clock.time(|| graph.run(&mut buffers[turn]))
            })
        };
        let sides = [("new", time(1)?), ("same", time(0)?)];
        let correct = [buffers[0].to_vec()?[0], buffers[1].to_vec()?[0]].map(f64::to_bits)
            == runs.map(|runs| f64::from(runs).to_bits());
        report.compare(&format!("arguments of {nodes} nodes"), correct, sides);
    }
    Ok(())
}

pub(crate) fn swap(device: &Device, report: &mut Report) -> Result<()> {
    let (n, trips) = (8 << 20, 200u32);
    let mut swapping = graph!(|x: &mut [f64; n], next: &mut [f64; n]| {
        for _ in 0..trips {
            successor(n, &x, &mut next);
            swap(&mut x, &mut next);
        }
    })
    .build(device)?;
    let mut doubled = graph!(|x: &mut [f64; n], next: &mut [f64; n]| {
        for _ in 0..trips / 2 {
            successor(n, &x, &mut next);
            successor(n, &next, &mut x);
        }
    })
    .build(device)?;

    let (mut x, mut next) = (device.zeros::<f64>(8 << 20)?, device.zeros::<f64>(8 << 20)?);
    let mut total = 0;
    let mut time = |graph: &mut graph_runtime::Graph<'_, _, ()>| {
        median(|clock| {
            total += trips;
            clock.time(|| graph.run_with((&mut x, &mut next)))
        })
    };
    let sides = [("swap", time(&mut swapping)?), ("doubled", time(&mut doubled)?)];
    let correct = x.to_vec()?.iter().all(|x| x.total_cmp(&total.into()).is_eq());
    report.compare("two buffers of 64 MiB", correct, sides);
    Ok(())
}
