//! Graphs beside other threads, and beside captures that are not theirs.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use graph_runtime::cudarc::driver::sys::{self, CUstreamCaptureMode};
use graph_runtime::cudarc::driver::{CudaContext, CudaStream, DriverError};
use graph_runtime::sparse::{self, Matrix};
use graph_runtime::{Device, ErrorKind, Graph, Live, blas, graph};

use crate::kernels::add;
use crate::support::{assert_fails, builds_and_runs, call_nested, multiplies, set_word};

fn stream_of(device: &Device) -> &Arc<CudaStream> {
    device.stream().expect("the device is a GPU")
}

/// A graph that has run, and that owns one of each thing that a graph can own.
fn owner(device: &Device) -> Result<Graph<'static, (), f32>> {
    let slice = stream_of(device).clone_htod(&[1.0f32, 2.0])?;
    let mut boxed = Box::new(stream_of(device).alloc_zeros::<f32>(2)?);
    let shared = std::sync::Arc::new(stream_of(device).alloc_zeros::<f32>(2)?);
    let mut buffer = device.upload(&[0.0f32])?;
    let matrix = Matrix::from_csr(device, 2, &[0, 2], &[0, 1], &[3.0, 4.0])?;
    let mut graph = graph!(move || {
        copy(&mut boxed, &shared);
        sparse::spmv(1.0, &matrix, &slice, 0.0, &mut buffer);
        blas::dot(&buffer, &buffer)
    })
    .build(device)?;
    ensure!(graph.run()?.to_bits() == 121f32.to_bits(), "the libraries have given a wrong result");
    Ok(graph)
}

/// Runs `during` in a global-mode capture of the user's, which must stay valid and empty.
fn within_a_capture(stream: &CudaStream, during: impl FnOnce()) -> Result<()> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    during();
    let (mut captured, mut nodes) = (ptr::null_mut(), 0);
    // SAFETY: the stream is alive, the graph is ours, and the pointers are to live values.
    unsafe {
        let ended = sys::cuStreamEndCapture(stream.cu_stream(), &raw mut captured);
        ensure!(ended.result().is_ok(), "the user's capture was harmed: {ended:?}");
        sys::cuGraphGetNodes(captured, ptr::null_mut(), &raw mut nodes).result()?;
        sys::cuGraphDestroy(captured).result()?;
    }
    ensure!(nodes == 0, "{nodes} nodes have ended up in the user's capture");
    Ok(stream.context().check_err()?)
}

/// Runs `test` while another thread calls `disturb` again and again. Gives that thread's failures.
fn beside(
    device: &Device,
    disturb: fn(&Arc<CudaContext>) -> Result<(), DriverError>,
    test: impl FnOnce() -> Result<()>,
) -> Result<Vec<DriverError>> {
    let (context, done) =
        (Arc::clone(stream_of(device).context()), Arc::new(AtomicBool::new(false)));
    let is_done = Arc::clone(&done);
    // Not scoped, so that a panic in `test` ends the process rather than waiting for it.
    let other = std::thread::spawn(move || {
        let mut failures = Vec::new();
        while !is_done.load(Ordering::Relaxed) {
            failures.extend(disturb(&context).err());
            std::thread::sleep(Duration::from_micros(200));
        }
        failures
    });
    let outcome = test();
    done.store(true, Ordering::Relaxed);
    outcome.map(|()| other.join().expect("the other thread does not panic"))
}

fn use_streams(context: &Arc<CudaContext>) -> Result<(), DriverError> {
    context.new_stream()?.synchronize()?;
    let stream = context.default_stream();
    stream.clone_dtoh(&stream.alloc_zeros::<u32>(16)?).map(drop)
}

on_a_gpu! {
    fn with_no_capture_another_thread_may_do_anything(device) {
        let disturb = |context: &_| use_streams(context).and_then(|()| context.synchronize());
        let failures = beside(device, disturb, || {
            let mut x = device.zeros::<u32>(1)?;
            for _ in 0..50 {
                graph!(|| for _ in 0..3 {
                    add(1, 1, &mut x)
                })
                .build(device)?
                .run()?;
            }
            ensure!(x.to_vec()? == [150], "the runs have given a wrong result");
            Ok(())
        })?;
        assert_eq!(failures, [], "the other thread's calls have failed");
    }

    fn captures_and_another_threads_streams_leave_each_other_alone(device) {
        let failures = beside(device, use_streams, || {
            Ok((0..50)
                .try_for_each(|_| builds_and_runs(device).and_then(|()| multiplies(device)))?)
        })?;
        assert_eq!(failures, [], "the other thread's calls have failed");
    }

    fn captures_beside_a_thread_that_synchronizes_work_or_say_why_not(device) {
        // Loading is slow, and would make every first capture meet a synchronize.
        builds_and_runs(device)?;
        multiplies(device)?;
        let mut successes = 0;
        let failures = beside(
            device,
            |context| context.synchronize(),
            || {
                for test in [builds_and_runs, multiplies].repeat(25) {
                    match test(device) {
                        Ok(()) => successes += 1,
                        Err(error) => ensure!(
                            matches!(error.kind(), ErrorKind::CaptureInvalidated { .. }),
                            error
                        ),
                    }
                }
                Ok(())
            },
        )?;
        println!("{successes} of 50 builds worked, and {} synchronizes failed", failures.len());
        assert!(successes > 0);
    }

    fn a_graph_can_be_dropped_within_a_block(device) {
        let (mut doomed, mut attempts) = (Some(owner(device)?), 0);
        let word = call_nested(device, |stream, word| {
            attempts += 1;
            drop(doomed.take());
            // SAFETY: the stream is alive, and the word is the block's.
            unsafe { set_word(stream, word) }
        })?;
        assert_eq!((word, attempts), (7, 1), "the drop has invalidated the capture");
    }

    fn a_graph_can_be_dropped_within_the_users_capture(device) {
        let doomed = owner(device)?;
        within_a_capture(stream_of(device), || drop(doomed))?;
    }

    fn running_on_a_capturing_stream_is_an_error(device) {
        let mut graph = owner(device)?;
        within_a_capture(stream_of(device), || {
            assert_fails!(graph.run(), ErrorKind::StreamIsCapturing);
            assert_fails!(graph!(|| 1u32).build(device), ErrorKind::StreamIsCapturing);
        })?;
        graph.run()?;
    }

    fn workspaces_are_counted_and_freed(device) {
        let before = Live::now();
        let graph = owner(device)?;
        assert!(Live::now().bytes >= before.bytes + (1 << 20), "{:?}", Live::now());
        graph.close()?;
        assert_eq!(Live::now().bytes, before.bytes);
    }

    fn the_report_finds_all_that_these_tests_use(_device) {
        let report = graph_runtime::report();
        println!("{report}");
        let findings = [report.driver, report.gpu, report.nvrtc, report.cublas, report.cusparse];
        assert!(findings.iter().all(|finding| finding.found.is_ok() && !finding.allows.is_empty()));
    }
}

/// With the last device goes the context's state, and the libraries' handles with it.
#[test]
#[ignore = "needs a GPU"]
fn the_last_graph_can_be_dropped_within_the_users_capture() {
    graph_workspace::child::in_child(|| {
        let stream = CudaContext::new(0)?.new_stream()?;
        let doomed = owner(&Device::cuda(Arc::clone(&stream))?)?;
        within_a_capture(&stream, || drop(doomed))
    });
}
