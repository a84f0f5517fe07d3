use graph_runtime::{Definition, Device, Passes, Result, SliceMut, graph};

use super::{scale, sum};
use crate::{assert_output, read};

fn definition() -> Definition<'static, (SliceMut<f32>, SliceMut<f32>), ()> {
    // ANCHOR: graph
    graph!(|x: &mut [f32; 64], y: &mut [f32; 64]| {
        let mut total = f32::INFINITY;
        while total > 1.0 {
            scale(64, 0.5, &mut x);
            scale(64, 2.0, &mut y);
            sum(64, &x, &mut total);
            if total > 100.0 {
                scale(64, 0.1, &mut x);
            }
        }
    })
    // ANCHOR_END: graph
}

#[test]
fn explain() -> Result<()> {
    assert_output(
        "explain.txt",
        &definition().passes(Passes::ALL).build(&Device::host())?.explain(),
    );
    Ok(())
}

#[test]
fn diagram() -> Result<()> {
    let dot = definition().passes(Passes::NONE).build(&Device::host())?.to_dot();
    assert_output("plain.dot", &dot);

    // Graphviz draws the picture, and a test must pass without it. So only the calls are compared.
    let picture = read("book/src/images/plain.svg");
    for label in dot.split("[label=\"").skip(1) {
        let (call, _) = label.split_once(r"\n").unwrap();
        assert!(
            picture.contains(call),
            "no `{call}`: run `dot -Tsvg book/output/plain.dot -o book/src/images/plain.svg`"
        );
    }
    Ok(())
}
