use std::error::Error;

use graph_runtime::cudarc::driver::CudaContext;
use graph_runtime::{Device, Finished, Graph, Result, SliceMut, graph};

use super::{scale, sum};

// ANCHOR: keep
struct Scaler {
    graph: Graph<'static, (SliceMut<f32>, f32), ()>,
}

impl Scaler {
    fn new(device: &Device, n: u32) -> Result<Self> {
        let definition = graph!(move |x: &mut [f32; n], factor: f32| scale(n, factor, &mut x));
        Ok(Self { graph: definition.build(device)? })
    }
}
// ANCHOR_END: keep

#[test]
fn a_launch_owns_its_graph() -> Result<()> {
    let device = Device::host();
    // ANCHOR: launch
    let Scaler { graph } = Scaler::new(&device, 2)?;
    let x = device.upload(&[1.0f32, 2.0])?;

    let launch = graph.launch((x, 3.0));
    // The host is free here. In async code, write `launch.await`.
    let Finished { result, graph, arguments: (x, _), .. } = launch.wait();
    result?;
    assert_eq!(x.to_vec()?, [3.0, 6.0]);
    // ANCHOR_END: launch
    graph.close()
}

#[test]
#[ignore = "needs a GPU"]
fn beside_cudarc() -> Result<(), Box<dyn Error>> {
    // ANCHOR: cudarc
    let stream = CudaContext::new(0)?.new_stream()?;
    let mut x = stream.clone_htod(&[3.0f32, 5.0])?;

    let mut shrink = graph!(|x: &mut [f32; 2]| {
        let mut total = f32::INFINITY;
        while total > 1.0 {
            scale(2, 0.5, &mut x);
            sum(2, &x, &mut total);
        }
    })
    .build(&Device::cuda(stream.clone())?)?;

    shrink.run(&mut x)?;
    assert_eq!(stream.clone_dtoh(&x)?, [0.375, 0.625]);
    // ANCHOR_END: cudarc
    Ok(())
}
