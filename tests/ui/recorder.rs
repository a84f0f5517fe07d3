//! What a capture block's recorder and the libraries do not allow.

mod support;

use graph_runtime::capture::{Recorder, SpanMut};
use graph_runtime::{Device, blas, graph, sparse};

use crate::support::{add, gather, halve};

fn a_recorder_escapes() {
    let mut kept = None;
    let _ = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&mut x, |recorder, x| {
            recorder.fill(x, 0.0)?;
            kept = Some(recorder);
            Ok(())
        });
    });
}

fn a_span_escapes() {
    let mut kept = Vec::new();
    let _ = graph!(|x: &[f32; 8], y: &mut [f32; 8]| unsafe {
        capture(&x, &mut y, |recorder, x, y| {
            kept.push(x);
            recorder.copy(y, x)
        });
    });
}

fn a_fork_is_left_open() {
    let _ = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&mut x, |recorder, x| {
            let mut open = None;
            recorder.fork(|_| Ok(()), |side| Ok(open = Some(side)))?;
            open.unwrap().fill(x, 0.0)
        });
    });
}

fn both_sides_of_a_fork_write_one_span() {
    let _ = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&mut x, |recorder, mut x| {
            recorder.fork(|side| side.fill(&mut x, 0.0), |side| side.fill(&mut x, 1.0))
        });
    });
}

fn a_span_is_passed_twice() {
    let _ = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&mut x, |recorder, mut x| recorder.launch(add, (8, &x, &mut x)));
    });
}

fn a_write_to_what_is_listed_to_be_read() {
    let _ = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&x, |recorder, x| recorder.fill(x, 0.0f32));
    });
}

fn a_recorder_waits() {
    let _ = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&mut x, |recorder, x| {
            recorder.wait()?;
            recorder.fill(x, 0.0)
        });
    });
}

fn what_the_closure_borrows_is_dropped(device: &Device) {
    let values = Box::new([1.0f32]);
    let graph = graph!(|x: &mut [f32; 8]| unsafe {
        capture(&mut x, |recorder, x| recorder.fill(x, values[0]));
    })
    .build(device);
    drop(values);
    drop(graph);
}

fn too_few_arguments(recorder: &mut Recorder, x: SpanMut<f32>) {
    let _ = recorder.launch(halve, (x,));
}

fn a_span_of_another_type(recorder: &mut Recorder, x: SpanMut<f64>) {
    let _ = recorder.launch(halve, (8, x));
}

fn an_unsafe_kernel_is_launched(recorder: &mut Recorder, x: SpanMut<f32>) {
    let _ = recorder.launch(gather, (8, x));
}

fn a_coefficient_of_another_type() {
    let _ = graph!(|x: &mut [f32; 8], steps: u32| blas::scal::<f32>(steps, &mut x));
}

fn a_dense_matrix_is_taken_for_a_sparse_one(a: &graph_runtime::Buffer<f32>) {
    let _ = graph!(|x: &[f32; 8], y: &mut [f32; 8]| sparse::spmv(1.0f32, &a, &x, 0.0, &mut y));
}

fn main() {}
