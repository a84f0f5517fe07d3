//! The test driver notices each misuse that the other tests rely on it to notice.

use std::ptr;

use graph_runtime::cudarc::driver::sys;
use graph_runtime::{Device, Executor};

use crate::harness::{driver, with_test_driver};
use crate::program::varied;

#[test]
fn leaks_and_violations_are_reported() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let mut graph = varied(device.zeros(4)?).executor(Executor::Graph).build(&device)?;
        let mut x = device.zeros::<u32>(4)?;
        graph.run(&mut x, 1)?;
        let (raw, stream) = (graph.raw()?, device.stream().unwrap().cu_stream());
        let (cu_graph, executable, mut leaked) =
            (raw.cu_graph(), raw.cu_graph_exec(), ptr::null_mut());

        // SAFETY: the test driver takes any handle.
        unsafe {
            sys::cuGraphLaunch(executable, stream).result()?;
            drop(x);
            sys::cuStreamSynchronize(stream).result()?;
            sys::cuGraphLaunch(executable, stream).result().unwrap_err();
            sys::cuGraphDestroy(cu_graph).result()?;
            sys::cuEventCreate(&raw mut leaked, 0).result()?;
        }
        drop((graph, device));

        let report = driver().reset();
        assert_eq!(report.leaks, ["event"]);
        assert_eq!(
            report.violations,
            [
                "cuMemFree_v2 comes before the wait for work that uses it",
                "cuGraphLaunch is given a destroyed device allocation",
                "cuGraphDestroy comes before the end of its executable",
                "cuGraphDestroy is given a destroyed graph",
                "cuDevicePrimaryCtxRelease_v2 comes before the last event ends",
            ]
        );
        Ok(())
    });
}
