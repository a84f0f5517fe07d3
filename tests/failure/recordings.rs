//! What the driver is given for recordings that have temporaries, or that the host must drive.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use graph_runtime::capture::{self, Recorder};
use graph_runtime::cudarc::driver::sys::{self, CUlaunchAttributeID};
use graph_runtime::cudarc::driver::{DevicePtr, LaunchConfig, PushKernelArg};
use graph_runtime::cudarc::nvrtc::Ptx;
use graph_runtime::{Device, ErrorKind, Executor, Passes, graph};

use crate::cudarc::untracked;
use crate::harness::{calls_of, driver, with_temporaries, with_test_driver};
use crate::program::add;
use crate::support::assert_fails;

const WHILE: u32 = sys::CUgraphConditionalNodeType::CU_GRAPH_COND_TYPE_WHILE as u32;

pub(crate) fn host_node(recorder: &mut Recorder<'_>) -> capture::Result {
    extern "C" fn do_nothing(_: *mut c_void) {}
    // SAFETY: the stream is alive, and the function takes nothing.
    unsafe {
        Ok(sys::cuLaunchHostFunc(recorder.stream()?, Some(do_nothing), ptr::null_mut()).result()?)
    }
}

/// `L` for each launch of a graph, and `w` for each wait, in a run whose conditions are as given.
fn trace<T>(conditions: &[u64], run: impl FnOnce() -> graph_runtime::Result<T>) -> String {
    driver().conditions = conditions.iter().copied().collect();
    let (ran, calls) = calls_of(run);
    ran.unwrap();
    let letter = |call| match call {
        "cuGraphLaunch" => Some('L'),
        "cuStreamSynchronize" => Some('w'),
        _ => None,
    };
    calls.into_iter().filter_map(letter).collect()
}

/// Gives the node that was last recorded a priority.
fn prioritize(recorder: &mut Recorder<'_>, priority: i32) -> capture::Result {
    let (mut status, mut graph) =
        (sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE, ptr::null_mut());
    let (mut last, mut edges, mut count) = (ptr::null(), ptr::null(), 0);
    // SAFETY: each pointer is to a live value, and the test driver reads only a priority.
    unsafe {
        let (stream, id) = (recorder.stream()?, ptr::null_mut());
        let (last_at, edges_at) = (&raw mut last, &raw mut edges);
        sys::cuStreamGetCaptureInfo_v3(
            stream,
            &raw mut status,
            id,
            &raw mut graph,
            last_at,
            edges_at,
            &raw mut count,
        )
        .result()?;
        let attribute = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PRIORITY;
        Ok(sys::cuGraphKernelNodeSetAttribute(*last, attribute, (&raw const priority).cast())
            .result()?)
    }
}

#[test]
fn a_kernel_on_a_temporary_is_rebuilt_in_a_loops_body_with_its_attributes() {
    // The end of the temporary, and a place far past it.
    for offset in [16, 70_000] {
        rebuild_with_pointer_at(offset);
    }
}

fn rebuild_with_pointer_at(offset: u64) {
    with_temporaries(|device| {
        let own = untracked(device);
        let ptx = Ptx::from_src(include_str!("kernels.ptx"));
        let kernel = own.context().load_module(ptx)?.load_function("add")?;
        let build = |stride: u32| {
            let (kernel, mut amount) = (&kernel, 1u32);
            let adding = graph!(move |x: &mut [u32; 4]| {
                while x[0] < 9 {
                    // SAFETY: the block uses only what it lists, and its temporary.
                    unsafe {
                        capture(&mut x, move |recorder, x| {
                            let (stream, x) =
                                (recorder.cuda_stream()?, recorder.cuda_slice_mut(x)?);
                            let (copy, shape) = (x.try_clone()?, LaunchConfig::for_num_elems(4));
                            let pointer = copy.device_ptr(&stream).0 + offset;
                            stream
                                .launch_builder(kernel)
                                .arg(&0u32)
                                .arg(&amount)
                                .arg(&pointer)
                                .launch(shape)?;
                            amount += stride;
                            prioritize(recorder, -3)?;
                            Ok(stream.memcpy_dtod(&copy, x)?)
                        });
                    }
                }
            });
            adding.executor(Executor::Graph).build(device)
        };
        build(0)?.run(&mut device.zeros::<u32>(4)?)?;
        assert_eq!(driver().conditionals, [(WHILE, 1)]);
        // Two recordings and a rebuilt node, at build and again for the run's buffer.
        assert_eq!(driver().priorities, [-3; 6]);
        assert_fails!(build(1), ErrorKind::HostStateMoves { what, .. } if what == "argument 2 of `add`");
        Ok(())
    });
}

#[test]
fn a_host_node_outside_loops_is_in_the_one_graph() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let mut graph = graph!(|| {
            // SAFETY: the block uses no memory.
            unsafe { capture(|recorder| host_node(recorder)) };
        })
        .build(&device)?;
        assert_eq!(trace(&[], || graph.run()), "Lw");
        assert!(!graph.explain().contains("host"), "{}", graph.explain());
        Ok(())
    });
}

#[test]
fn the_host_decides_only_the_loops_and_branches_around_a_host_node() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let definition = graph!(|x: &mut [u32; 4]| {
            while x[0] < 9 {
                while x[1] < 9 {
                    add(4, 1, &mut x);
                }
                if x[2] == 0 {
                    // SAFETY: the block uses no memory.
                    unsafe { capture(&mut x, |recorder, _| host_node(recorder)) };
                }
            }
            add(4, 2, &mut x);
        });
        let mut graph = definition.executor(Executor::Graph).passes(Passes::NONE).build(&device)?;
        let (mut x, mut y) = (device.zeros::<u32>(4)?, device.zeros::<u32>(4)?);
        assert_eq!(trace(&[0], || graph.run(&mut x)), "LwLw");
        // Two iterations, of which the first takes the branch.
        assert_eq!(trace(&[1, 1, 1, 0, 0], || graph.run(&mut y)), "LwLwLLwLwLwLw");

        assert_eq!((&driver().conditionals[..], graph.instantiations()), (&[(WHILE, 1)][..], 1));
        let explained = graph.explain();
        for subject in ["loop", "branch"] {
            let remark = format!("{subject}: decided by the host, as `capture` on line");
            assert_eq!(explained.matches(&remark).count(), 1, "{explained}");
        }
        assert!(explained.contains("has a node of the kind `Host`"), "{explained}");
        assert_fails!(graph.raw(), ErrorKind::Invalid { .. });
        Ok(())
    });
}

#[test]
fn a_recording_that_a_run_changes_moves_the_loop_to_the_host_and_back() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let definition = graph!(|x: &mut [u32]| for _ in 0..x[0] {
            // SAFETY: the block uses only what it lists.
            unsafe {
                capture(&mut x, |recorder, x| {
                    if x.len() == 2 { host_node(recorder) } else { recorder.fill(x, 1) }
                });
            }
        });
        let mut graph = definition.executor(Executor::Graph).build(&device)?;
        for len in [1, 2, 1] {
            graph.run(&mut device.zeros::<u32>(len)?)?;
            assert_eq!(graph.explain().contains("decided by the host"), len == 2);
            assert_eq!(graph.raw().is_err(), len == 2);
        }
        Ok(())
    });
}

#[test]
fn a_recording_that_cannot_be_cloned_or_rebuilt_is_launched_between_two_graphs() {
    with_temporaries(|device| {
        let own = Arc::clone(untracked(device));
        let definition = graph!(|x: &mut [u32; 4], n: u32| {
            let half = n / x[3];
            // SAFETY: the block uses only its temporary.
            unsafe {
                capture(|recorder| {
                    recorder.use_stream(&own)?;
                    let _temporary = own.alloc_zeros::<u32>(1)?;
                    host_node(recorder)
                });
            }
            for _ in 0..half {
                add(4, 1, &mut x);
            }
        });
        let mut graph = definition.executor(Executor::Graph).build(device)?;
        let mut x = device.zeros::<u32>(4)?;
        // The division may fail, so the rest is in a branch: the division, the block, and the loop.
        assert_eq!(trace(&[1], || graph.run(&mut x, 4)), "LwLLLw");
        assert!(graph.explain().contains("started by the host between two graphs"));
        Ok(())
    });
}

#[test]
fn the_host_driven_executor_needs_no_conditional_nodes() {
    with_test_driver(|| {
        driver().version = 12_030;
        let device = Device::first_gpu()?;
        let definition = graph!(|x: &mut [u32; 4]| while x[0] < 9 {
            add(4, 1, &mut x);
        });
        let mut graph =
            definition.executor(Executor::HostDriven).passes(Passes::NONE).build(&device)?;
        let mut x = device.zeros::<u32>(4)?;
        assert_eq!(trace(&[1, 1, 0], || graph.run(&mut x)), "LwLwLww");
        assert!(graph.explain().contains("as the executor is host-driven"));
        Ok(())
    });
}
