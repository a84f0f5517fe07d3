//! The raw API, on graphs that are built by hand.

use std::ptr;

use graph_runtime::Device;
use graph_runtime::cudarc::driver::sys::{self, CUresult};
use graph_runtime::raw::{Adoption, Node, NodeKind};
use test_driver::Fault;

use crate::harness::{assert_in_order, calls_of, driver, with_test_driver};

/// A kind of node that no driver has yet.
const NOVEL: u32 = 99;

/// A graph with a node for each entry, which waits for those positions by programmatic edges.
fn by_hand(nodes: &[&[usize]]) -> sys::CUgraph {
    let (mut graph, mut added) = (ptr::null_mut(), Vec::new());
    // SAFETY: each pointer is to a live value or to as many as are counted. The parameters begin with
    // their kind, and are never read as their type.
    unsafe {
        sys::cuGraphCreate(&raw mut graph, 0).result().unwrap();
        for after in nodes {
            let after: Vec<_> = after.iter().map(|&position| added[position]).collect();
            let edge =
                sys::CUgraphEdgeData { from_port: 1, to_port: 0, type_: 1, reserved: [0; 5] };
            let (mut node, edges) = (ptr::null_mut(), vec![edge; after.len()]);
            let mut params = std::mem::MaybeUninit::<sys::CUgraphNodeParams>::zeroed();
            let params = params.as_mut_ptr();
            params.cast::<u32>().write(NOVEL);
            sys::cuGraphAddNode_v2(
                &raw mut node,
                graph,
                after.as_ptr(),
                edges.as_ptr(),
                after.len(),
                params,
            )
            .result()
            .unwrap();
            added.push(node);
        }
    }
    graph
}

#[test]
fn only_a_single_path_is_a_linear_chain() {
    const SHAPES: [(&[&[usize]], bool); 7] = [
        (&[], true),
        (&[&[]], true),
        (&[&[], &[0], &[1]], true),
        (&[&[], &[0], &[0]], false),
        (&[&[], &[], &[0, 1]], false),
        (&[&[], &[0], &[]], false),
        (&[&[], &[0], &[0, 1]], false),
    ];
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        for (nodes, is_chain) in SHAPES {
            // SAFETY: the graph is new, and uses nothing.
            let mut graph = unsafe { Adoption::default().adopt(&device, by_hand(nodes)) }?;
            let raw = graph.raw()?;
            assert_eq!(raw.is_linear_chain()?, is_chain, "{nodes:?}");
            let kinds: Vec<_> = raw.nodes()?.iter().map(Node::kind).collect();
            assert_eq!(kinds, vec![NodeKind::Other(NOVEL); nodes.len()]);
        }
        Ok(())
    });
}

/// Stands for a module of the user's.
struct Kept;

impl Drop for Kept {
    fn drop(&mut self) {
        driver().calls.push("cuModuleUnload");
    }
}

#[test]
fn an_adopted_graph_is_torn_down_in_order_whatever_fails() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        for after in 0.. {
            let adoption = Adoption::default().buffer_mut("x", device.zeros::<u32>(4)?).keep(Kept);
            let raw = by_hand(&[&[]]);
            driver().fault =
                Some(Fault { after, code: CUresult::CUDA_ERROR_UNKNOWN, lasts: false });
            let ((), mut calls) = calls_of(|| {
                // SAFETY: the graph is new, and uses nothing.
                drop(unsafe { adoption.adopt(&device, raw) }.map(|graph| graph.launch(())));
            });
            assert!(calls.contains(&"cuGraphDestroy") && calls.contains(&"cuModuleUnload"));
            // The graph's nodes know nothing of the memory that only a launch uses.
            calls.retain(|&call| call != "cuMemFreeHost");
            assert_in_order(&calls);
            if driver().fault.take().is_some() {
                break;
            }
        }
        Ok(())
    });
}
