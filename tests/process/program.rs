//! The graph that these tests build, which owns one of everything that must be torn down.

use graph_runtime::{Definition, Device, Graph, Result, graph, kernels};

#[kernels(source = "kernels.cu")]
unsafe extern "cuda" {
    #[threads(n)]
    #[host(add_on_host)]
    safe fn add(n: u32, amount: u32, x: &mut [u32; n]);

    #[launch(grid = 1, block = 1)]
    pub(crate) unsafe fn poke(address: u64);
}

fn add_on_host(_: u32, amount: u32, x: &mut [u32]) {
    for x in x {
        *x = x.wrapping_add(amount);
    }
}

/// Counts to its argument, in a buffer that it owns and in scratch, and gives the sum of the two.
pub(crate) type Counter = Graph<'static, (u32,), u32>;

pub(crate) fn define(device: &Device, n: u32) -> Result<Definition<'static, (u32,), u32>> {
    let mut owned = device.zeros::<u32>(n as usize)?;
    Ok(graph!(move |trips: u32| {
        let mut scratch = [0u32; n];
        fill(&mut owned, 0);
        for _ in 0..trips {
            add(n, 1, &mut owned);
            add(n, 1, &mut scratch);
        }
        owned[0] + scratch[0]
    }))
}

/// A small counter that has run once.
pub(crate) fn counter(device: &Device) -> Result<Counter> {
    let mut counter = define(device, 4)?.cancellable().build(device)?;
    assert_eq!(counter.run(3)?, 6);
    Ok(counter)
}
