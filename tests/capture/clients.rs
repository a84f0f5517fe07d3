//! Code that was written for cudarc and NVIDIA's libraries, in a loop.

use std::sync::Arc;

use anyhow::Result;
use graph_runtime::cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use graph_runtime::cudarc::cublas::{CudaBlas, Gemm, GemmConfig};
use graph_runtime::cudarc::cusolver::safe::DnHandle;
use graph_runtime::cudarc::cusolver::sys as cusolver;
use graph_runtime::cudarc::driver::{
    CudaSlice, CudaStream, DevicePtr, DevicePtrMut, LaunchConfig, PushKernelArg,
};
use graph_runtime::cudarc::nvrtc::compile_ptx;
use graph_runtime::{ErrorKind, graph};

use crate::cudarc::{shift, untracked};
use crate::support::assert_fails;

/// It takes its source as a begin and an end, and the end of one temporary may be the start of the next.
const ADD: &str = r#"extern "C" __global__ void add(unsigned* x, const unsigned* from, const unsigned* end, unsigned k) {
    if (from + threadIdx.x < end) x[threadIdx.x] += k * from[threadIdx.x];
}"#;

/// Overwrites `b` with the solution of `a x = b`, by cuSOLVER's LU.
fn solve(
    (stream, handle): (&Arc<CudaStream>, &DnHandle),
    a: &CudaSlice<f64>,
    b: &mut CudaSlice<f64>,
) -> Result<()> {
    let (n, handle, mut lu, mut len) = (i32::try_from(b.len())?, handle.cu(), a.try_clone()?, 0);
    let (mut pivots, mut info) =
        (stream.alloc_zeros::<i32>(b.len())?, stream.alloc_zeros::<i32>(1)?);
    let [lu, b] =
        [lu.device_ptr_mut(stream).0, b.device_ptr_mut(stream).0].map(|at| at as *mut f64);
    let [pivots, info] =
        [&mut pivots, &mut info].map(|each| each.device_ptr_mut(stream).0 as *mut i32);
    // SAFETY: each pointer is to as many elements as cuSOLVER needs, which are freed after its work.
    unsafe {
        cusolver::cusolverDnDgetrf_bufferSize(handle, n, n, lu, n, &raw mut len).result()?;
        let mut workspace = stream.alloc_zeros::<f64>(len.try_into()?)?;
        let workspace = workspace.device_ptr_mut(stream).0 as *mut f64;
        cusolver::cusolverDnDgetrf(handle, n, n, lu, n, workspace, pivots, info).result()?;
        let plain = cusolver::cublasOperation_t::CUBLAS_OP_N;
        Ok(cusolver::cusolverDnDgetrs(handle, plain, n, 1, lu, n, pivots, b, n, info).result()?)
    }
}

on_a_gpu! {
    fn a_kernel_and_its_temporaries_run_in_a_loop_that_the_device_ends(device) {
        let own = untracked(device);
        let add = own.context().load_module(compile_ptx(ADD)?)?.load_function("add")?;
        let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
        let build = |stride: u32| {
            let (add, mut k) = (&add, 1u32);
            let doubling = graph!(move |x: &mut [u32; 256], goal: u32| {
                while x[0] < goal {
                    // SAFETY: the block uses only what it lists, and its temporaries.
                    unsafe {
                        capture(&mut x, move |recorder, x| {
                            let (stream, x) = (recorder.cuda_stream()?, recorder.cuda_slice_mut(x)?);
                            let (half, _next) = (stream.clone_dtod(&x.slice(..128))?, x.try_clone()?);
                            let end = half.slice(128..);
                            stream.launch_builder(add).arg(x).arg(&half).arg(&end).arg(&k).launch(shape)?;
                            k += stride;
                            Ok(())
                        });
                    }
                }
            });
            doubling.build(device)
        };
        let (mut graph, mut x) = (build(0)?, device.upload(&[1u32; 256])?);
        graph.run(&mut x, 1000)?;
        assert_eq!(x.to_vec()?, [[1024; 128], [1; 128]].concat());
        assert!(graph.raw().is_ok(), "it is not one graph: {}", graph.explain());
        assert_fails!(build(1), ErrorKind::HostStateMoves { what, .. } if what == "argument 4 of `add`");
    }

    fn a_pointer_outside_its_temporary_moves_with_it(device) {
        const FAR: &str = r#"extern "C" __global__ void far(unsigned* x, const unsigned* y, int at) { *x += y[at]; }"#;
        let own = untracked(device);
        let far = own.context().load_module(compile_ptx(FAR)?)?.load_function("far")?;
        let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        for at in [1i32, -20_000] {
            let doubling = graph!(|x: &mut [u32; 1]| for _ in 0..10 {
                // SAFETY: the block uses only what it lists, and the one element of its temporary.
                unsafe {
                    capture(&mut x, |recorder, x| {
                        let (stream, x) = (recorder.cuda_stream()?, recorder.cuda_slice_mut(x)?);
                        let copy = x.try_clone()?;
                        let outside = copy.device_ptr(&stream).0.wrapping_add_signed(i64::from(-4 * at));
                        stream.launch_builder(&far).arg(x).arg(&outside).arg(&at).launch(shape)?;
                        Ok(())
                    });
                }
            });
            let mut x = device.upload(&[1u32])?;
            doubling.build(device)?.run(&mut x)?;
            assert_eq!(x.to_vec()?, [1024]);
        }
    }

    fn unrolled_copies_of_a_block_that_lists_nothing_run_in_turn(device) {
        let own = untracked(device);
        let mut x = own.clone_htod(&vec![1u32; 1 << 16])?;
        let slice = &mut x;
        let shifting = graph!(move |times: u32| for _ in 0..times {
            // SAFETY: the block uses its temporaries, and a slice that it borrows.
            unsafe {
                capture(move |recorder| {
                    recorder.use_stream(own)?;
                    Ok(shift(own, slice)?)
                });
            }
        });
        shifting.build(device)?.run(100)?;
        assert_eq!(own.clone_dtoh(&x)?.iter().position(|&x| x == 1), Some(100));
    }

    fn cudarcs_gemm_takes_the_blocks_buffers(device) {
        const N: usize = 256;
        let own = untracked(device);
        let (n, blas) = (i32::try_from(N)?, CudaBlas::new(Arc::clone(own))?);
        let config = GemmConfig {
            transa: CUBLAS_OP_N, transb: CUBLAS_OP_N, m: n, n, k: n, alpha: 1.0f32, lda: n, ldb: n, beta: 1.0, ldc: n,
        };
        let (a, mut c) = (device.upload(&vec![1.0f32; N * N])?, device.zeros::<f32>(N * N)?);
        let zeros = own.alloc_zeros::<f32>(N * N)?;
        // SAFETY: the sizes are those of `config`. The first call loads cuBLAS's kernel.
        unsafe { blas.gemm(config, &zeros, &zeros, &mut zeros.try_clone()?) }?;
        let adding = graph!(|a: &[f32; N * N], c: &mut [f32; N * N], times: u32| for _ in 0..times {
            // SAFETY: the block uses only what it lists, and a handle that outlives the graph.
            unsafe {
                capture(&a, &mut c, |recorder, a, c| {
                    recorder.use_stream(own)?;
                    let a = recorder.cuda_slice(a)?;
                    Ok(blas.gemm(config, a, a, recorder.cuda_slice_mut(c)?)?)
                });
            }
        });
        adding.build(device)?.run(&a, &mut c, 21)?;
        assert_eq!(c.to_vec()?, vec![21.0 * 256.0; N * N]);
    }

    fn cusolvers_lu_solve_runs_in_a_loop(device) {
        const N: usize = 200;
        let own = untracked(device);
        let handle = DnHandle::new(Arc::clone(own))?;
        // Column-major: twice the matrix that moves each element to the next place.
        let entry = |at: usize| if at % N == (at / N + 1) % N { 2.0 } else { 0.0 };
        let a = own.clone_htod(&(0..N * N).map(entry).collect::<Vec<f64>>())?;
        let start: Vec<_> = (0u8..).take(N).map(f64::from).collect();
        solve((own, &handle), &a, &mut own.clone_htod(&start)?)?;

        let solving = graph!(|a: &[f64; N * N], x: &mut [f64; N], times: u32| for _ in 0..times {
            // SAFETY: the block uses only what it lists, its temporaries, and a handle that outlives the graph.
            unsafe {
                capture(&a, &mut x, |recorder, a, x| {
                    recorder.use_stream(own)?;
                    Ok(solve((own, &handle), recorder.cuda_slice(a)?, recorder.cuda_slice_mut(x)?)?)
                });
            }
        });
        let (mut graph, mut x) = (solving.build(device)?, device.upload(&start)?);
        graph.run(&a, &mut x, 10)?;
        assert_eq!(x.to_vec()?, (0..N).map(|i| start[(i + 10) % N] / 1024.0).collect::<Vec<_>>());
        assert!(graph.raw().is_ok(), "it is not one graph: {}", graph.explain());
    }
}
