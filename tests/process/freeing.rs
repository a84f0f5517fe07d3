//! Ordinary teardown really frees, and nothing is loaded twice.

use std::error::Error;

use graph_runtime::{Device, Live, Passes, Result};
use graph_workspace::child::{Child, in_child};

use crate::program::{counter, define};

on_each_device! {
    fn all_that_was_live_is_gone(open) {
        in_child(|| -> Result<()> {
            let device = open()?;
            let (dropped, closed) = (counter(&device)?, counter(&device)?);
            let (both, each) = (Live::now(), usize::from(device.stream().is_some()));
            assert_eq!((both.graphs, both.executables), (2 * each, 2 * each));
            assert!(both.bytes > 0);

            drop(dropped);
            let one = Live::now();
            assert_eq!((one.graphs, one.executables, one.bytes), (each, each, both.bytes / 2));

            drop(device);
            closed.close()?;
            assert_eq!(Live::now(), Live::default());
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs a GPU"]
fn the_driver_gets_its_memory_back() {
    const ELEMENTS: u32 = 128 << 20;
    const OWNED_AND_SCRATCH: usize = 2 * size_of::<u32>() * ELEMENTS as usize;
    const SLACK: usize = 16 << 20;

    Child::default().exclusive().run(|| -> Result<(), Box<dyn Error>> {
        let device = Device::first_gpu()?;
        let free = || device.stream().unwrap().context().mem_get_info().map(|(free, _)| free);
        // The first graph has the driver set up what it then keeps.
        counter(&device)?.close()?;

        let before = free()?;
        let mut graph = define(&device, ELEMENTS)?.build(&device)?;
        assert_eq!(graph.run(2)?, 4);
        let during = free()?;
        drop(graph);
        let after = free()?;

        println!("free bytes: {before} before, {during} with the graph, {after} after");
        assert!(during + OWNED_AND_SCRATCH <= before + SLACK);
        assert!(after + SLACK >= before);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_module_is_loaded_once_per_context() {
    for passes in [Passes::ALL, Passes::NONE] {
        in_child(|| -> Result<()> {
            let build = |device| define(device, 4)?.passes(passes).build(device);
            let (device, same_context) = (Device::first_gpu()?, Device::first_gpu()?);
            let first = build(&device)?;
            // All but the one with the graph's own scalar code.
            let shared = Live::now().modules - 1;
            assert!(shared > 0);

            let others = (build(&device)?, build(&same_context)?);
            assert_eq!(Live::now().modules, shared + 3);
            drop((first, others));
            assert_eq!(Live::now().modules, shared);
            drop((device, same_context));
            assert_eq!(Live::now().modules, 0);
            Ok(())
        });
    }
}
