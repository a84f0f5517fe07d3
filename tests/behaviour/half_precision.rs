//! `f16` and `bf16`, in buffers and by value.

use graph_runtime::{graph, kernels};
use half::{bf16, f16};

#[kernels(source = "sources/half.cu")]
unsafe extern "cuda" {
    #[threads(n)]
    #[host(scale_on_host)]
    safe fn scale_halves(n: u32, factor: f16, from: &[f16; n], to: &mut [bf16; n]);
}

fn scale_on_host(_: u32, factor: f16, from: &[f16], to: &mut [bf16]) {
    for (to, from) in to.iter_mut().zip(from) {
        *to = bf16::from_f32(from.to_f32() * factor.to_f32());
    }
}

everywhere! {
    fn buffers_can_hold_half_precision(setup) {
        let mut graph =
            setup.build(graph!(|x: &mut [f16; 5], y: &mut [bf16; 3], value: f16| {
                let ones = [bf16::ONE; 2];
                fill(&mut x[1..4], value);
                copy(&mut y[1..], &ones);
            }))?;
        let (mut x, mut y) = (setup.device.zeros::<f16>(5)?, setup.device.upload(&[bf16::MAX; 3])?);
        graph.run(&mut x, &mut y, f16::from_f32(-1.5))?;
        assert_eq!(x.to_vec()?, [0.0, -1.5, -1.5, -1.5, 0.0].map(f16::from_f32));
        assert_eq!(y.to_vec()?, [bf16::MAX, bf16::ONE, bf16::ONE]);
    }

    fn kernels_take_half_precision(setup) {
        let mut graph = setup.build(graph!(|x: &[f16; 3], y: &mut [bf16; 3], factor: f16| {
            scale_halves(3, factor, &x, &mut y);
        }))?;
        let x = setup.device.upload(&[0.5, -2.0, 30_000.0].map(f16::from_f32))?;
        let mut y = setup.device.zeros::<bf16>(3)?;
        graph.run(&x, &mut y, f16::from_f32(3.0))?;
        assert_eq!(y.to_vec()?, [1.5, -6.0, 90_000.0].map(bf16::from_f32));
    }
}
