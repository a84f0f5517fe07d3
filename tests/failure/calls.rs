//! Which calls a build, a run and a teardown make.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use graph_runtime::cudarc::driver::sys::CUgraphConditionalNodeType as Conditional;
use graph_runtime::cudarc::driver::sys::CUresult;
use graph_runtime::{Definition, Device, ErrorKind, Executor, Passes, Result, SliceMut, graph};
use test_driver::Fault;

use crate::filling;
use crate::harness::{assert_in_order, calls_of, driver, with_test_driver};
use crate::program::{add, varied};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

/// Counts what the crates and cudarc allocate. The test driver has an allocator of its own.
struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: all is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(start, layout) };
    }
}

/// Leaves out the calls that only read or set the thread's own state.
fn substantial(mut calls: Vec<&str>) -> Vec<&str> {
    let trivial = ["cuCtxGetCurrent", "cuStreamIsCapturing", "cuThreadExchangeStreamCaptureMode"];
    calls.retain(|call| !trivial.contains(call));
    calls
}

#[test]
fn a_run_is_one_launch_and_one_wait_and_allocates_nothing() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let (mut x, mut y) = (device.zeros::<u32>(4)?, device.zeros::<u32>(4)?);
        let mut graph = varied(device.zeros(4)?).executor(Executor::Graph).build(&device)?;
        graph.run(&mut x, 1)?;

        let mut run = |x: &mut _, n| {
            let (allocations, calls) = calls_of(|| {
                let before = ALLOCATIONS.get();
                graph.run(x, n).map(|_| ALLOCATIONS.get() - before)
            });
            assert_eq!(allocations.unwrap(), 0);
            substantial(calls)
        };
        assert_eq!(run(&mut x, 1), ["cuGraphLaunch", "cuStreamSynchronize"]);
        let mut updated = run(&mut y, 2);
        updated.dedup();
        assert_eq!(
            updated,
            ["cuGraphExecKernelNodeSetParams_v2", "cuGraphLaunch", "cuStreamSynchronize"]
        );
        Ok(())
    });
}

#[test]
fn loops_and_branches_become_conditional_nodes() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        varied(device.zeros(4)?).executor(Executor::Graph).passes(Passes::NONE).build(&device)?;
        let built = driver().conditionals.clone();
        for (kind, bodies) in [
            (Conditional::CU_GRAPH_COND_TYPE_WHILE, 1),
            (Conditional::CU_GRAPH_COND_TYPE_IF, 2),
            (Conditional::CU_GRAPH_COND_TYPE_SWITCH, 3),
        ] {
            assert!(built.contains(&(kind as u32, bodies)), "no {kind:?} in {built:?}");
        }
        Ok(())
    });
}

/// The nodes that the driver is given for `definition`, beyond those of its schedule.
fn padding_of(definition: Definition<'_, (SliceMut<u32>,), ()>) -> Result<usize> {
    let device = Device::first_gpu()?;
    let definition = definition.executor(Executor::Graph).passes(Passes::NONE);
    let (graph, calls) = calls_of(|| definition.build(&device));
    let added = calls.iter().filter(|&&call| call == "cuGraphAddNode_v2").count();
    let mut graph = graph?;
    let raw = graph.raw()?;
    Ok(added - raw.nodes()?.len() - raw.nested_nodes()?.len())
}

#[test]
fn only_a_short_loop_body_is_padded() {
    with_test_driver(|| {
        let padding = |kernels: u32| {
            padding_of(graph!(move |x: &mut [u32; 4]| while x[0] < 9 {
                #[build]
                for _ in 0..kernels {
                    add(4, 1, &mut x);
                }
            }))
        };
        // The test of the condition is one more kernel.
        assert_eq!([padding(1)?, padding(2)?, padding(3)?], [2, 1, 0]);
        Ok(())
    });
}

#[test]
fn a_branch_adds_nothing_to_the_length_of_a_loop_body() {
    with_test_driver(|| {
        let branching = graph!(|x: &mut [u32; 4]| while x[0] < 9 {
            if x[1] > 0 {
                add(4, 1, &mut x);
            }
        });
        // Only the tests of the two conditions are sure to run.
        assert_eq!(padding_of(branching)?, 2);
        Ok(())
    });
}

#[test]
fn a_fill_that_a_run_can_change_is_updated_in_place() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        for (definition, arguments) in [
            (filling::after_a_check(), [5, 4]),
            (filling::before_a_longer_tenant(), [0, 2 * filling::LARGE]),
        ] {
            let mut graph =
                definition.passes(filling::PASSES).executor(Executor::Graph).build(&device)?;
            graph.run(arguments[0])?;
            let (ran, calls) = calls_of(|| graph.run(arguments[1]));
            ran?;
            assert!(!calls.contains(&"cuGraphInstantiateWithFlags"), "{calls:?}");
        }
        Ok(())
    });
}

#[test]
fn a_second_build_loads_only_its_own_scalar_code() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let _first = varied(device.zeros(4)?).build(&device)?;
        let (same_context, owned) = (Device::first_gpu()?, device.zeros(4)?);
        let (second, calls) = calls_of(|| varied(owned).build(&same_context));
        second?;
        assert_eq!(calls.iter().filter(|&&call| call == "cuModuleLoadDataEx").count(), 1);
        Ok(())
    });
}

#[test]
fn a_launch_that_is_dropped_is_waited_for_first() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let graph = varied(device.zeros(4)?).executor(Executor::Graph).build(&device)?;
        let launch = graph.launch((device.zeros::<u32>(4)?, 1));
        assert!(!launch.is_finished());
        let ((), calls) = calls_of(|| drop(launch));
        assert_in_order(&calls);
        assert_eq!(substantial(calls)[0], "cuEventSynchronize");
        Ok(())
    });
}

#[test]
fn a_graph_outlives_the_device_that_it_was_built_for() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let mut x = device.zeros::<u32>(4)?;
        let mut graph = varied(device.zeros(4)?).build(&device)?;
        drop(device);
        graph.run(&mut x, 1)?;
        drop(x);
        Ok(graph.close()?)
    });
}

#[test]
fn a_driver_that_has_shut_down_first_is_no_failure() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let graph = varied(device.zeros(4)?).build(&device)?;
        driver().fault =
            Some(Fault { after: 0, code: CUresult::CUDA_ERROR_DEINITIALIZED, lasts: true });
        Ok(graph.close()?)
    });
}

#[test]
fn running_out_of_memory_names_the_buffer() {
    with_test_driver(|| {
        let device = Device::first_gpu()?;
        let hoard = |len: usize| {
            graph!(move || {
                let hoard = [0u64; len];
                hoard[0]
            })
            .build(&device)
        };
        let error = hoard(1 << 30).unwrap_err();
        let ErrorKind::OutOfMemory { name, bytes, free: Some(free), .. } = error.kind() else {
            panic!("another error: {error}");
        };
        assert!((&**name, *bytes) == ("hoard", 8 << 30) && (1..64 << 20).contains(free), "{error}");
        hoard(1 << 10)?.run()?;
        Ok(())
    });
}

#[test]
fn a_channel_belongs_to_its_device() {
    with_test_driver(|| {
        let (gpu, host) = (Device::first_gpu()?, Device::host());
        for (of_channel, of_graph) in [(&gpu, &host), (&host, &gpu)] {
            let (sender, receiver) = of_channel.channel::<u32>(1)?;
            let error = graph!(move || sender.send(1)).build(of_graph).unwrap_err();
            assert!(
                matches!(error.kind(), ErrorKind::WrongDevice { name, .. } if name == "sender"),
                "{error}"
            );
            assert_eq!(receiver.recv(), None);
        }
        Ok(())
    });
}
