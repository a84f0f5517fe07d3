//! The chain of kernels with nothing but driver calls: the least that building it can cost.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use graph_runtime::cudarc::driver::{CudaFunction, CudaSlice, CudaStream, DevicePtr, sys};
use graph_runtime::cudarc::nvrtc::compile_ptx;

pub(crate) struct Chain {
    function: CudaFunction,
    x: CudaSlice<u32>,
}

impl Chain {
    pub(crate) fn load(stream: &Arc<CudaStream>) -> Result<Self> {
        let module = stream.context().load_module(compile_ptx(include_str!("kernels.cu"))?)?;
        Ok(Self { function: module.load_function("accumulate")?, x: stream.alloc_zeros(2)? })
    }

    /// The time to make a graph of `nodes` kernels, and to instantiate it.
    pub(crate) fn time_build(&self, nodes: usize) -> Result<Duration> {
        self.x.context().bind_to_thread()?;
        let (from, _in_use) = self.x.device_ptr(self.x.stream());
        let mut addresses = [from, from + size_of::<u32>() as u64];
        let mut arguments = addresses.each_mut().map(|it| ptr::from_mut(it).cast::<c_void>());
        let params = sys::CUDA_KERNEL_NODE_PARAMS {
            func: self.function.cu_function(),
            gridDimX: 1,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: 1,
            blockDimY: 1,
            blockDimZ: 1,
            kernelParams: arguments.as_mut_ptr(),
            // SAFETY: zero is valid for each of the other fields, and means that it is not used.
            ..unsafe { std::mem::zeroed() }
        };
        let (mut graph, mut executable, mut node) =
            (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        let start = Instant::now();
        // SAFETY: each handle is used between its making and its end, and the graph is never run.
        unsafe {
            sys::cuGraphCreate(&raw mut graph, 0).result()?;
            for index in 0..nodes {
                let (ahead, count) = (node, index.min(1));
                let after = if count == 0 { ptr::null() } else { &raw const ahead };
                sys::cuGraphAddKernelNode_v2(&raw mut node, graph, after, count, &raw const params)
                    .result()?;
            }
            sys::cuGraphInstantiateWithFlags(&raw mut executable, graph, 0).result()?;
            let spent = start.elapsed();
            sys::cuGraphExecDestroy(executable).result()?;
            sys::cuGraphDestroy(graph).result()?;
            Ok(spent)
        }
    }
}
