//! A user's program, which CI builds outside the checkout.

use graph_runtime::{Device, Result, graph, kernels};

#[kernels(source = "halve.cu")]
unsafe extern "cuda" {
    #[threads(n)]
    #[host(halve_on_host)]
    safe fn halve(n: u32, x: &mut [f32; n]);
}

fn halve_on_host(n: u32, x: &mut [f32]) {
    x[..n as usize].iter_mut().for_each(|x| *x /= 2.0);
}

fn main() -> Result<()> {
    let device = Device::auto()?;
    println!("device: {device}");
    println!("bindings: {}", graph_runtime::cudarc::driver::sys::CUDA_VERSION);

    let n = 2;
    let mut shrink = graph!(|x: &mut [f32; n]| {
        let mut trips = 0u32;
        while x[0] > 1.0 {
            halve(n, &mut x);
            trips += 1;
        }
        trips
    })
    .build(&device)?;

    let mut x = device.upload(&[8.0, 24.0])?;
    assert_eq!(shrink.run(&mut x)?, 3);
    assert_eq!(x.to_vec()?, [1.0, 3.0]);
    Ok(())
}

/// Compiles only if the program's cudarc and the runtime's are one crate.
#[cfg(feature = "cudarc")]
pub fn halve_slice(x: &mut cudarc::driver::CudaSlice<f32>, n: u32) -> Result<()> {
    let device = Device::cuda(x.stream().clone())?;
    graph!(halve(n, &mut x)).build(&device)?.run()
}
