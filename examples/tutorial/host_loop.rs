//! The host runs the loop: a launch, a wait and a decision for each sweep.

mod kernels;

use graph_runtime::{Device, Result, graph};
use kernels::relax;

fn main() -> Result<()> {
    let device = Device::auto()?;
    eprintln!("device: {device}");

    let n = 64;
    let b = device.upload(&vec![1.0; n as usize])?;
    let mut x = device.zeros::<f64>(b.len())?;
    let mut next = device.zeros::<f64>(b.len())?;

    let mut sweep = graph!(|x: &[f64; n], next: &mut [f64; n]| {
        let mut change = 0.0;
        relax(n, &b, &x, &mut next, &mut change);
        change
    })
    .build(&device)?;

    let mut change = f64::INFINITY;
    let mut sweeps = 0u32;
    while change >= 1e-6 {
        change = sweep.run(&x, &mut next)?;
        std::mem::swap(&mut x, &mut next);
        sweeps += 1;
    }

    println!("{sweeps} sweeps, {:.2} in the middle", x.to_vec()?[32]);
    Ok(())
}
