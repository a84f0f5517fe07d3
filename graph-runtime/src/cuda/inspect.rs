//! Reads a graph's nodes and edges, and changes the parameters of a node.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::{iter, ptr};

use cudarc::driver::sys;

use super::call::{Outcome, call};
use super::graph::{Body, Dependency, Executable, Graph, NodeHandle};
use super::launch::node_params;
use super::module::parameters;
use crate::error::ErrorKind;
use crate::types::{NodeKind, Shape};

/// What a kernel node launches.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelParams {
    /// The kernel.
    pub function: sys::CUfunction,
    /// The blocks along x, y and z.
    pub grid: [u32; 3],
    /// The threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The dynamic shared memory of a block.
    pub shared_bytes: u32,
    /// The bytes of each argument. Those that the passes have added come last.
    pub arguments: Vec<Vec<u8>>,
}

impl Graph {
    pub(crate) fn raw(&self) -> sys::CUgraph {
        self.raw
    }

    pub(crate) fn nodes(&self) -> Outcome<Vec<NodeHandle>> {
        self.body().nodes()
    }

    /// How many kernels of its top level, up to `most`, are sure to run one after another before
    /// each of its leaves has ended. A programmatic edge ends such a chain.
    pub(crate) fn kernels_in_a_row(&self, most: usize) -> Outcome<usize> {
        let mut kernels = BTreeSet::new();
        for node in self.nodes()? {
            // SAFETY: this keeps the node alive.
            kernels.extend((unsafe { node.kind() }? == NodeKind::Kernel).then_some(node));
        }
        let full = self.body().dependencies()?.into_iter().filter(|(_, it)| !it.programmatic);
        let before: BTreeMap<_, _> = full.map(|(node, dependency)| (node, dependency.on)).collect();
        let chain = |leaf| {
            let path = iter::successors(Some(leaf), |node| before.get(node).copied());
            path.filter(|node| kernels.contains(node)).take(most).count()
        };
        Ok(self.body().leaves()?.into_iter().map(chain).min().unwrap_or(0))
    }
}

impl Body<'_> {
    /// Its top-level nodes, without those in bodies and child graphs.
    pub(super) fn nodes(self) -> Outcome<Vec<NodeHandle>> {
        let mut count = 0;
        // SAFETY: the graph is alive, and with no array the driver only counts.
        unsafe { call!(cuGraphGetNodes(self.raw, ptr::null_mut(), &raw mut count)) }?;
        let mut nodes = vec![ptr::null_mut(); count];
        if count > 0 {
            // SAFETY: the array has `count` entries.
            unsafe { call!(cuGraphGetNodes(self.raw, nodes.as_mut_ptr(), &raw mut count)) }?;
        }
        Ok(nodes.into_iter().map(NodeHandle).collect())
    }

    /// Each edge's source and target. Needs a driver of `Version::EDGE_DATA`.
    pub(crate) fn edges(self) -> Outcome<Vec<(NodeHandle, NodeHandle)>> {
        Ok(self.dependencies()?.into_iter().map(|(to, from)| (from.on, to)).collect())
    }

    /// Each edge's target, with what that waits for.
    fn dependencies(self) -> Outcome<Vec<(NodeHandle, Dependency)>> {
        let (mut count, none) = (0, ptr::null_mut());
        // SAFETY: the graph is alive, and with no arrays the driver only counts.
        unsafe {
            call!(cuGraphGetEdges_v2(self.raw, none, none, ptr::null_mut(), &raw mut count))
        }?;
        let (mut from, mut to) = (vec![ptr::null_mut(); count], vec![ptr::null_mut(); count]);
        let full = sys::CUgraphEdgeData { from_port: 0, to_port: 0, type_: 0, reserved: [0; 5] };
        let mut data = vec![full; count];
        if count > 0 {
            let (from, to, data) = (from.as_mut_ptr(), to.as_mut_ptr(), data.as_mut_ptr());
            // SAFETY: each array has room for `count` entries.
            unsafe { call!(cuGraphGetEdges_v2(self.raw, from, to, data, &raw mut count)) }?;
        }
        let waits = iter::zip(from, data)
            .map(|(on, data)| Dependency { on: NodeHandle(on), programmatic: data != full });
        Ok(to.into_iter().map(NodeHandle).zip(waits).collect())
    }

    /// Its top-level nodes that nothing depends on. Needs the same driver as [`edges`](Self::edges).
    pub(super) fn leaves(self) -> Outcome<Vec<NodeHandle>> {
        let followed: BTreeSet<_> = self.edges()?.into_iter().map(|(from, _)| from).collect();
        Ok(self.nodes()?.into_iter().filter(|node| !followed.contains(node)).collect())
    }
}

impl NodeHandle {
    pub(crate) fn raw(self) -> sys::CUgraphNode {
        self.0
    }

    /// # Safety
    ///
    /// Its graph must be alive, and in use on no other thread.
    pub(crate) unsafe fn kind(self) -> Outcome<NodeKind> {
        // Read as an integer, since a newer driver has kinds that the bindings' enum lacks.
        let mut code = 0u32;
        // SAFETY: the caller vouches for the node, and the enum is represented as a `u32`.
        unsafe { call!(cuGraphNodeGetType(self.0, (&raw mut code).cast())) }?;
        Ok(NodeKind::of(code))
    }

    /// Needs a driver of `Version::PARAMETER_INFO`.
    ///
    /// # Safety
    ///
    /// As for [`kind`](Self::kind), and it must be a kernel node whose module is loaded.
    pub(crate) unsafe fn kernel(self) -> Result<KernelParams, ErrorKind> {
        // SAFETY: zero is valid for each field.
        let mut params: sys::CUDA_KERNEL_NODE_PARAMS = unsafe { std::mem::zeroed() };
        // SAFETY: the caller vouches for the node and so for its function.
        let layout = unsafe {
            call!(cuGraphKernelNodeGetParams_v2(self.0, &raw mut params))?;
            parameters(params.func)?
        };
        if params.kernelParams.is_null() && !layout.is_empty() {
            let reason =
                "this kernel's arguments are packed into `extra`: read them by `cu_node()`";
            return Err(ErrorKind::invalid(reason));
        }
        // SAFETY: the node owns a pointer for each parameter, to as many bytes as that has.
        let arguments = layout.into_iter().enumerate().map(|(position, bytes)| unsafe {
            std::slice::from_raw_parts(params.kernelParams.add(position).read().cast(), bytes.len())
                .to_vec()
        });
        Ok(KernelParams {
            function: params.func,
            grid: [params.gridDimX, params.gridDimY, params.gridDimZ],
            block: [params.blockDimX, params.blockDimY, params.blockDimZ],
            shared_bytes: params.sharedMemBytes,
            arguments: arguments.collect(),
        })
    }

    /// # Safety
    ///
    /// As for [`kind`](Self::kind), and it must be a memset node.
    pub(crate) unsafe fn memset(self) -> Outcome<sys::CUDA_MEMSET_NODE_PARAMS> {
        // SAFETY: zero is valid for each field, and the caller vouches for the node.
        unsafe {
            let mut params = std::mem::zeroed();
            call!(cuGraphMemsetNodeGetParams(self.0, &raw mut params)).map(|()| params)
        }
    }

    /// # Safety
    ///
    /// As for [`kind`](Self::kind), and it must be a memcpy node.
    pub(super) unsafe fn memcpy(self) -> Outcome<sys::CUDA_MEMCPY3D> {
        let mut copy = MaybeUninit::<sys::CUDA_MEMCPY3D>::zeroed();
        // SAFETY: the caller vouches for the node. On success the driver has set every field.
        unsafe {
            call!(cuGraphMemcpyNodeGetParams(self.0, copy.as_mut_ptr()))?;
            Ok(copy.assume_init())
        }
    }

    /// The addresses that it allocates.
    ///
    /// # Safety
    ///
    /// As for [`kind`](Self::kind), and it must be an allocation node.
    pub(super) unsafe fn allocation(self) -> Outcome<Range<u64>> {
        let mut params = MaybeUninit::<sys::CUDA_MEM_ALLOC_NODE_PARAMS>::zeroed();
        let params = params.as_mut_ptr();
        // SAFETY: the caller vouches for the node, and only integers are read.
        unsafe {
            call!(cuGraphMemAllocNodeGetParams(self.0, params))?;
            Ok((*params).dptr..(*params).dptr + (*params).bytesize as u64)
        }
    }

    /// The address that it frees.
    ///
    /// # Safety
    ///
    /// As for [`kind`](Self::kind), and it must be a free node.
    pub(super) unsafe fn freed(self) -> Outcome<u64> {
        let mut address = 0;
        // SAFETY: the caller vouches for the node, and the pointer is to a live integer.
        unsafe { call!(cuGraphMemFreeNodeGetParams(self.0, &raw mut address)) }.map(|()| address)
    }
}

impl Executable {
    pub(crate) fn raw(&self) -> sys::CUgraphExec {
        self.raw
    }

    /// Changes the node in the executable, and then in the graph, where its parameters are read from.
    ///
    /// # Safety
    ///
    /// `node` must be a kernel node of the live graph that this was instantiated from, and the
    /// function must be loaded.
    pub(crate) unsafe fn replace_kernel(
        &self,
        node: NodeHandle,
        kernel: &KernelParams,
    ) -> Result<(), ErrorKind> {
        // SAFETY: the caller vouches for the function.
        let wanted: Vec<_> =
            unsafe { parameters(kernel.function) }?.iter().map(ExactSizeIterator::len).collect();
        let given: Vec<_> = kernel.arguments.iter().map(Vec::len).collect();
        if given != wanted {
            return Err(ErrorKind::invalid(format!(
                "the kernel takes arguments of {wanted:?} bytes, but was given {given:?}"
            )));
        }
        let mut arguments: Vec<*mut c_void> =
            kernel.arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let KernelParams { function, grid, block, shared_bytes, .. } = *kernel;
        let shape = Shape { grid, block, shared_bytes };
        let params = node_params!(CUDA_KERNEL_NODE_PARAMS, function, shape, arguments.as_mut_ptr());
        // SAFETY: the caller vouches for the node, and the driver only copies the arguments.
        Ok(self.execution.enter(|| unsafe {
            call!(cuGraphExecKernelNodeSetParams_v2(self.raw, node.0, &raw const params))?;
            call!(cuGraphKernelNodeSetParams_v2(node.0, &raw const params))
        })?)
    }

    /// As [`replace_kernel`](Self::replace_kernel).
    ///
    /// # Safety
    ///
    /// `node` must be a memset node of the live graph that this was instantiated from.
    pub(crate) unsafe fn replace_memset(
        &self,
        node: NodeHandle,
        params: &sys::CUDA_MEMSET_NODE_PARAMS,
    ) -> Outcome {
        // SAFETY: the caller vouches for the node, and the context is alive.
        self.execution.enter(|| unsafe {
            call!(cuGraphExecMemsetNodeSetParams(self.raw, node.0, params, self.execution.raw))?;
            call!(cuGraphMemsetNodeSetParams(node.0, params))
        })
    }
}
