//! No borrow can be made to last longer than what it borrows, or to overlap a mutable one.

use graph_runtime::builder::{Builder, Fragment};
use graph_runtime::{Buffer, Definition, Device, Graph, Result, ViewMut};

fn lengthen_the_borrow_of_a_graph(graph: Graph<'_, (), ()>) -> Graph<'static, (), ()> {
    graph
}

fn lengthen_the_borrow_of_a_definition(it: Definition<'_, (), ()>) -> Definition<'static, (), ()> {
    it
}

fn shorten_what_a_builder_asks_for<'a>(g: &Builder<'static>, x: &'a Buffer<f32>) {
    let g: &Builder<'a> = g;
    g.borrow("x", x);
}

fn borrow_a_local_of_the_description(device: &Device) -> Definition<'_, (), ()> {
    Definition::new(|g| {
        let x = device.zeros::<f32>(8).unwrap();
        g.borrow("x", &x);
        ((), ())
    })
}

fn borrow_in_a_fragment(x: &Buffer<f32>) -> Fragment<'_, (), ()> {
    Fragment::new(move |g, ()| _ = g.borrow("x", x))
}

fn run_while_a_view_is_lent(graph: &mut Graph<'_, (), ()>) -> Result<Vec<f32>> {
    let x = graph.view("x")?;
    graph.run()?;
    x.to_vec()
}

fn run_while_the_nodes_are_lent(graph: &mut Graph<'_, (), ()>) -> Result<bool> {
    let raw = graph.raw()?;
    graph.run()?;
    raw.is_linear_chain()
}

fn write_two_parts_of_one_view(x: ViewMut<'_, f32>) -> Result<()> {
    let (mut front, mut back) = (x.slice(..2)?, x.slice(1..)?);
    front.copy_from(&[1.0; 2]).and(back.copy_from(&[2.0; 2]))
}

fn main() {}
