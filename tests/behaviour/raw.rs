//! The CUDA graph within a graph, and graphs that were made elsewhere.

use std::ptr;
use std::sync::Arc;

use graph_runtime::cudarc::driver::{DevicePtr, sys};
use graph_runtime::raw::{Adoption, Node, NodeKind};
use graph_runtime::{Definition, Device, ErrorKind, Executor, Graph, Passes, Result, graph};

use crate::kernels::add;

fn on_gpu<P, O>(definition: Definition<'_, P, O>, passes: Passes) -> Result<Graph<'_, P, O>> {
    definition.executor(Executor::Graph).passes(passes).build(&Device::first_gpu()?)
}

fn count(nodes: &[Node<'_>], kind: NodeKind) -> usize {
    nodes.iter().filter(|node| node.kind() == kind).count()
}

/// A graph that sets `len` words at `address` to each of `values` in turn.
fn memsets(context: sys::CUcontext, address: u64, len: usize, values: &[u32]) -> sys::CUgraph {
    let (mut graph, mut last) = (ptr::null_mut(), None);
    // SAFETY: the pointer is to a live handle.
    unsafe { sys::cuGraphCreate(&raw mut graph, 0) }.result().unwrap();
    for &value in values {
        let (dst, width, mut node) = (address, len, ptr::null_mut());
        let params =
            sys::CUDA_MEMSET_NODE_PARAMS { dst, pitch: 0, value, elementSize: 4, width, height: 1 };
        let (after, count) = (last.as_ref().map_or(ptr::null(), ptr::from_ref), last.iter().len());
        // SAFETY: the graph is alive, and `after` points at `count` of its nodes.
        unsafe {
            sys::cuGraphAddMemsetNode(
                &raw mut node,
                graph,
                after,
                count,
                &raw const params,
                context,
            )
        }
        .result()
        .unwrap();
        last = Some(node);
    }
    graph
}

#[test]
fn the_host_has_no_cuda_graph() -> Result<()> {
    let device = Device::host();
    assert_fails!(graph!(1u32).build(&device)?.raw(), ErrorKind::Invalid { .. });
    // SAFETY: on the host the graph is not looked at.
    let adopted = unsafe { Adoption::default().adopt(&device, ptr::null_mut()) };
    assert_fails!(adopted, ErrorKind::Unavailable { .. });
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn stepwise_has_no_cuda_graph() -> Result<()> {
    let mut graph = graph!(1u32).executor(Executor::Stepwise).build(&Device::first_gpu()?)?;
    assert_fails!(graph.raw(), ErrorKind::Invalid { .. });
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_chain_is_told_from_work_side_by_side() -> Result<()> {
    let mut x = Device::first_gpu()?.zeros::<u32>(8)?;
    // With the passes on, edges are programmatic.
    for passes in [Passes::NONE, Passes::ALL] {
        let chain = graph! {
            add(8, 1, &mut x);
            add(8, 2, &mut x);
            add(8, 3, &mut x);
        };
        let mut chain = on_gpu(chain, passes)?;
        let listing = format!("{chain:?}");
        let raw = chain.raw()?;
        assert_eq!(count(&raw.nodes()?, NodeKind::Kernel), 3, "{listing}");
        assert!(raw.is_linear_chain()?, "{listing}");
        assert!(!raw.cu_graph().is_null() && !raw.cu_graph_exec().is_null());
        chain.close()?;

        let fork = graph! {
            add(8, 1, &mut x);
            add(4, 2, &mut x[..4]);
            add(4, 3, &mut x[4..]);
        };
        let mut fork = on_gpu(fork, passes)?;
        assert!(!fork.raw()?.is_linear_chain()?, "{fork:?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn nodes_are_read_and_changed_in_place() -> Result<()> {
    let definition = graph!(|trips: u32| {
        let mut x = [7u32; 300];
        for _ in 0..trips {
            add(300, 1, &mut x);
        }
        x[299]
    });
    let mut graph = on_gpu(definition, Passes::NONE)?;
    assert_eq!(graph.run(3)?, 10);
    println!("{graph:?}");

    let raw = graph.raw()?;
    let nodes = raw.nodes()?;
    assert_eq!(count(&nodes, NodeKind::Conditional), 1, "{nodes:?}");
    let fill = nodes.iter().find(|node| node.kind() == NodeKind::Memset).expect("a memset node");
    assert_fails!(fill.kernel(), ErrorKind::Invalid { .. });
    let mut memset = fill.memset()?;
    assert_eq!((memset.value, memset.elementSize, memset.width), (7, 4, 300));
    memset.value = 100;
    // SAFETY: it fills the same memory.
    unsafe { fill.set_memset(&memset) }?;
    assert_eq!(fill.memset()?.value, 100);

    let arguments = [&300u32.to_ne_bytes()[..], &1u32.to_ne_bytes(), &memset.dst.to_ne_bytes()];
    let nested = raw.nested_nodes()?;
    let kernels: Vec<_> = nested.iter().map(Node::kernel).collect();
    let is_add = |node: &&Node<'_>| node.kernel().is_ok_and(|kernel| kernel.arguments == arguments);
    let call = nested.iter().find(is_add).unwrap_or_else(|| panic!("no `add` in {kernels:?}"));
    let mut kernel = call.kernel()?;
    assert!(kernel.grid[0] * kernel.block[0] >= 300, "{kernel:?}");

    kernel.arguments[1] = vec![5];
    // SAFETY: it is refused.
    assert_fails!(unsafe { call.set_kernel(&kernel) }, ErrorKind::Invalid { .. });
    kernel.arguments[1] = 5u32.to_ne_bytes().into();
    // SAFETY: `add` takes any amount.
    unsafe { call.set_kernel(&kernel) }?;
    assert_eq!(call.kernel()?, kernel);

    assert_eq!(graph.run(4)?, 120);
    assert_eq!(graph.instantiations(), 1);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn an_adopted_graph_runs_and_holds_what_it_uses() -> Result<()> {
    let device = Device::first_gpu()?;
    let stream = device.stream().unwrap();
    let (x, token) = (stream.alloc_zeros::<u32>(16).unwrap(), Arc::new(()));
    let address = x.device_ptr(stream).0;
    let raw = memsets(stream.context().cu_ctx(), address, 16, &[1, 2]);

    let adoption = Adoption::default().buffer_mut("x", x).keep(Arc::clone(&token));
    // SAFETY: the graph is new, and writes only `x`.
    let mut graph = unsafe { adoption.adopt(&device, raw) }?;
    assert_eq!(graph.view::<u32>("x")?.to_vec()?, [0; 16]);
    graph.run()?;
    assert_eq!(graph.view::<u32>("x")?.to_vec()?, [2; 16]);

    let inside = graph.raw()?;
    assert_eq!(inside.cu_graph(), raw);
    assert!(inside.is_linear_chain()?);
    let nodes = inside.nodes()?;
    assert_eq!((nodes.len(), count(&nodes, NodeKind::Memset)), (2, 2));
    for node in nodes {
        let memset = node.memset()?;
        // SAFETY: it fills the same memory.
        unsafe {
            node.set_memset(&sys::CUDA_MEMSET_NODE_PARAMS { value: memset.value * 10, ..memset })
        }?;
    }

    let finished = graph.launch(()).wait();
    finished.result?;
    assert_eq!(finished.graph.view::<u32>("x")?.to_vec()?, [20; 16]);
    assert_eq!(Arc::strong_count(&token), 2);
    finished.graph.close()?;
    assert_eq!(Arc::strong_count(&token), 1);
    Ok(())
}
