//! The parameters of nodes: how they are read, and how a node is made from them.

use std::ptr::with_exposed_provenance_mut as pointer;

use cudarc::driver::sys::{
    CUDA_KERNEL_NODE_PARAMS, CUDA_MEM_ALLOC_NODE_PARAMS, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS,
    CUlaunchAttributeID, CUmemorytype, CUresult,
};

use super::graph::{KERNEL, MEMCPY, MEMSET, PLAIN};
use super::{Node, Out};
use crate::ledger::{Handle, Uses};
use crate::{Driver, Outcome};

#[derive(Clone)]
pub(crate) enum Detail {
    None,
    Launch { function: Handle, blocks: u32, arguments: Vec<Vec<u8>>, priority: i32 },
    Copy { to: usize, from: usize, bytes: usize },
    Fill { to: usize, value: u8, bytes: usize },
    Allocate { address: usize, bytes: usize },
    Free { address: usize },
    Child(Vec<Self>),
}

impl Detail {
    /// Each word of it that may be an address.
    pub(super) fn words(&self) -> Vec<usize> {
        match *self {
            Self::Launch { ref arguments, .. } => {
                let words = arguments.iter().filter_map(|bytes| bytes[..].try_into().ok());
                words.map(usize::from_ne_bytes).collect()
            }
            Self::Copy { to, from, .. } => vec![to, from],
            Self::Fill { to, .. } => vec![to],
            Self::Child(ref details) => details.iter().flat_map(Self::words).collect(),
            Self::None | Self::Allocate { .. } | Self::Free { .. } => Vec::new(),
        }
    }

    /// Carries out its copies and fills.
    ///
    /// # Safety
    ///
    /// Their memory must be valid.
    pub(super) unsafe fn apply(&self) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            match *self {
                Self::Copy { to, from, bytes } => pointer::<u8>(to).copy_from(pointer(from), bytes),
                Self::Fill { to, value, bytes } => pointer::<u8>(to).write_bytes(value, bytes),
                Self::Child(ref details) => details.iter().for_each(|detail| detail.apply()),
                Self::None | Self::Launch { .. } | Self::Allocate { .. } | Self::Free { .. } => {}
            }
        }
    }
}

impl Driver {
    fn detail(&mut self, node: Handle) -> Outcome<&mut Detail> {
        self.ledger.check("node", node)?;
        Ok(&mut self.nodes.get_mut(&node).expect("each that is alive is listed").detail)
    }

    /// # Safety
    ///
    /// `after` must have `count` entries.
    unsafe fn add(
        &mut self,
        graph: Handle,
        (after, count): (*const Handle, usize),
        (kind, uses, detail): (u32, Uses, Detail),
    ) -> Outcome<Handle> {
        // SAFETY: the caller vouches for the array.
        let after = (0..count).map(|index| (unsafe { *after.add(index) }, PLAIN)).collect();
        self.add_node(graph, Node { kind, uses, after, detail })
    }
}

const OTHER_KIND: CUresult = CUresult::CUDA_ERROR_INVALID_VALUE;
const PRIORITY: CUlaunchAttributeID = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PRIORITY;

fn address(word: u64) -> usize {
    word.try_into().unwrap_or_default()
}

export! {
    fn cuGraphKernelNodeGetParams_v2(driver, node: Handle, params: &mut CUDA_KERNEL_NODE_PARAMS) {
        let Detail::Launch { function, blocks, arguments, .. } = driver.detail(node)? else {
            return Err(OTHER_KIND);
        };
        let pointers: Vec<_> = arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        (params.func, params.gridDimX) = (pointer(function.0), *blocks);
        params.kernelParams = pointers.leak().as_mut_ptr();
    }

    fn cuGraphKernelNodeGetAttribute(driver, node: Handle, attribute: CUlaunchAttributeID, value: Out<i32>) {
        match (driver.detail(node)?, attribute) {
            (Detail::Launch { priority, .. }, PRIORITY) => _ = value.write(*priority),
            // Only a kernel would use the handle.
            (Detail::Launch { .. }, CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) => {}
            _ => return Err(OTHER_KIND),
        }
    }

    fn cuGraphKernelNodeSetAttribute(driver, node: Handle, attribute: CUlaunchAttributeID, value: &i32) {
        if let (Detail::Launch { priority, .. }, PRIORITY) = (driver.detail(node)?, attribute) {
            *priority = *value;
            driver.priorities.push(*value);
        } else if attribute == CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE {
            driver.cooperative_nodes += 1;
        }
    }

    fn cuGraphMemcpyNodeGetParams(driver, node: Handle, params: *mut CUDA_MEMCPY3D) {
        let Detail::Copy { to, from, bytes } = *driver.detail(node)? else { return Err(OTHER_KIND) };
        // SAFETY: the caller has zeroed it, which is valid for all but the two kinds.
        let params = unsafe {
            (&raw mut (*params).srcMemoryType).write(CUmemorytype::CU_MEMORYTYPE_DEVICE);
            (&raw mut (*params).dstMemoryType).write(CUmemorytype::CU_MEMORYTYPE_DEVICE);
            &mut *params
        };
        (params.srcDevice, params.dstDevice) = (from as u64, to as u64);
        (params.WidthInBytes, params.Height, params.Depth) = (bytes, 1, 1);
    }

    fn cuGraphMemsetNodeGetParams(driver, node: Handle, params: Out<CUDA_MEMSET_NODE_PARAMS>) {
        let Detail::Fill { to, value, bytes } = *driver.detail(node)? else { return Err(OTHER_KIND) };
        let (dst, value) = (to as u64, value.into());
        params.write(CUDA_MEMSET_NODE_PARAMS { dst, pitch: 0, value, elementSize: 1, width: bytes, height: 1 });
    }

    fn cuGraphMemAllocNodeGetParams(driver, node: Handle, params: *mut CUDA_MEM_ALLOC_NODE_PARAMS) {
        let Detail::Allocate { address, bytes } = *driver.detail(node)? else { return Err(OTHER_KIND) };
        // SAFETY: the caller gives room for them.
        unsafe { ((*params).dptr, (*params).bytesize) = (address as u64, bytes) };
    }

    fn cuGraphMemFreeNodeGetParams(driver, node: Handle, out: Out<usize>) {
        let Detail::Free { address } = *driver.detail(node)? else { return Err(OTHER_KIND) };
        out.write(address);
    }

    fn cuGraphAddKernelNode_v2(
        driver, node: Out<Handle>, graph: Handle, after: *const Handle, count: usize,
        params: &CUDA_KERNEL_NODE_PARAMS
    ) {
        // SAFETY: the caller gives each argument, and `count` dependencies.
        unsafe {
            let (uses, detail) = driver.launch_of_node(params)?;
            node.write(driver.add(graph, (after, count), (KERNEL, uses, detail))?);
        }
    }

    fn cuGraphAddMemcpyNode(
        driver, node: Out<Handle>, graph: Handle, after: *const Handle, count: usize,
        params: &CUDA_MEMCPY3D, _context: Handle
    ) {
        let (to, from, bytes) = (address(params.dstDevice), address(params.srcDevice), params.WidthInBytes);
        let copy = (MEMCPY, driver.memory_of(&[to, from], bytes)?, Detail::Copy { to, from, bytes });
        // SAFETY: the caller gives `count` dependencies.
        node.write(unsafe { driver.add(graph, (after, count), copy) }?);
    }

    fn cuGraphAddMemsetNode(
        driver, node: Out<Handle>, graph: Handle, after: *const Handle, count: usize,
        params: &CUDA_MEMSET_NODE_PARAMS, _context: Handle
    ) {
        let (to, value, bytes) = (address(params.dst), params.value.to_le_bytes()[0], params.width);
        let fill = (MEMSET, driver.memory_of(&[to], bytes)?, Detail::Fill { to, value, bytes });
        // SAFETY: the caller gives `count` dependencies.
        node.write(unsafe { driver.add(graph, (after, count), fill) }?);
    }
}
