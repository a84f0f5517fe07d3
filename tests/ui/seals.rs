//! What the runtime trusts cannot be implemented, forged or shared by other code.

use std::sync::Arc;
use std::thread;

use graph_runtime::builder::{Builder, InGraph, Sliceable};
use graph_runtime::capture::{Span, Writable};
use graph_runtime::cudarc::driver::DeviceRepr;
use graph_runtime::raw::RawGraph;
use graph_runtime::{Buffer, DeviceBuffer, Graph, Result, Slice, SliceMut};

#[derive(Clone, Copy)]
#[repr(C)]
struct Wide([u64; 4]);

// SAFETY: it is `repr(C)`, and holds only scalars.
unsafe impl DeviceRepr for Wide {}

mod read_a_buffer_as_another_type {
    impl super::Sliceable<super::Wide> for super::Slice<u8> {}
}

mod write_a_span_that_is_read {
    impl super::Writable<super::Wide> for super::Span<'_, super::Wide> {}
}

mod a_buffer_of_ones_own {
    struct Field(super::Buffer<f32>);

    impl super::DeviceBuffer for Field {
        type Element = f32;
    }
}

fn write_a_shared_buffer(
    graph: &mut Graph<'_, (SliceMut<f32>,), ()>,
    x: Buffer<f32>,
) -> Result<()> {
    graph.run(Arc::new(x))
}

fn call_outside_a_graph() -> InGraph {
    InGraph(())
}

fn describe_from_two_threads(g: &Builder<'_>) {
    thread::scope(|scope| _ = scope.spawn(|| g.declare::<u8>()));
}

fn read_the_nodes_from_two_threads(raw: &RawGraph<'_>) {
    thread::scope(|scope| _ = scope.spawn(|| raw.is_linear_chain()));
}

fn main() {}
