//! `blas::` and `sparse::`. The operands are small integers, so each order of summation is exact.
#![expect(clippy::float_cmp, reason = "the results are exact")]

use std::fmt::Debug;

use graph_runtime::blas::{self, Layout};
use graph_runtime::sparse::{self, Entry, Matrix};
use graph_runtime::{Device, ErrorKind, Float, Pass, Result, fragment, graph};

use crate::setup::Setup;

trait Real: Float + From<i16> + From<f32> + PartialEq + Debug {}

impl Real for f32 {}
impl Real for f64 {}

fn integers(len: usize, seed: usize) -> Vec<i16> {
    (0..len).map(|i| i16::try_from((i * i * 7 + i * seed + seed) % 11).unwrap() - 5).collect()
}

fn reals<T: Real>(integers: &[i16]) -> Vec<T> {
    integers.iter().map(|&value| value.into()).collect()
}

/// A matrix that a call sees with this many rows and columns, and how to find its elements.
fn operand(
    rows: usize,
    columns: usize,
    transposed: bool,
) -> (Layout, impl Fn(usize, usize) -> usize) {
    let layout = if transposed {
        Layout::new(columns, rows).transposed()
    } else {
        Layout::new(rows, columns)
    };
    (
        layout,
        move |row, column| if transposed { column * rows + row } else { row * columns + column },
    )
}

fn check_gemm<T: Real>(
    setup: &Setup,
    [rows, inner, columns]: [usize; 3],
    flips: [bool; 2],
) -> Result<()> {
    let ((left, in_a), (right, in_b)) =
        (operand(rows, inner, flips[0]), operand(inner, columns, flips[1]));
    let (a, b, c) =
        (integers(rows * inner, 1), integers(inner * columns, 2), integers(rows * columns, 3));
    let product = |at: usize| {
        (0..inner).map(|k| a[in_a(at / columns, k)] * b[in_b(k, at % columns)]).sum::<i16>()
    };
    let expected: Vec<_> = (0..c.len()).map(|at| 2 * product(at) - 3 * c[at]).collect();

    let upload = |integers| setup.device.upload(&reals::<T>(integers));
    let (a, b, mut c) = (upload(&a)?, upload(&b)?, upload(&c)?);
    let multiply = graph!(|alpha: T, beta: T| blas::gemm(alpha, &a, left, &b, right, beta, &mut c));
    setup.build(multiply)?.run(T::from(2i16), T::from(-3i16))?;
    assert_eq!(c.to_vec()?, reals::<T>(&expected), "gemm of {left:?} and {right:?}");
    Ok(())
}

fn check_gemv<T: Real>(setup: &Setup, [rows, columns]: [usize; 2], transposed: bool) -> Result<()> {
    let (layout, in_a) = operand(rows, columns, transposed);
    let (a, x, y) = (integers(rows * columns, 1), integers(columns, 2), integers(rows, 3));
    let product = |row| (0..columns).map(|k| a[in_a(row, k)] * x[k]).sum::<i16>();
    let expected: Vec<_> = (0..rows).map(|row| 2 * product(row) - 3 * y[row]).collect();

    let upload = |integers| setup.device.upload(&reals::<T>(integers));
    let (a, x, mut y) = (upload(&a)?, upload(&x)?, upload(&y)?);
    let multiply = graph!(|alpha: T, beta: T| blas::gemv(alpha, &a, layout, &x, beta, &mut y));
    setup.build(multiply)?.run(T::from(2i16), T::from(-3i16))?;
    assert_eq!(y.to_vec()?, reals::<T>(&expected), "gemv of {layout:?}");
    Ok(())
}

fn check_vectors<T: Real>(setup: &Setup) -> Result<()> {
    let mut graph = setup.build(graph!(|x: &[T; 2], y: &mut [T; 2], alpha: T| {
        blas::axpy(alpha, &x, &mut y);
        blas::scal(&x[0], &mut y);
        (blas::dot(&x, &y), blas::nrm2(&y[1..]))
    }))?;
    let (x, mut y) =
        (setup.device.upload(&reals::<T>(&[2, 3]))?, setup.device.upload(&reals::<T>(&[1, -23]))?);
    assert_eq!(graph.run(&x, &mut y, T::from(5i16))?, ((-4i16).into(), 16i16.into()));
    assert_eq!(y.to_vec()?, reals::<T>(&[22, -16]));
    Ok(())
}

/// The rows are `1 0 2 0`, `0 0 0 0` and `0 3 4 5`.
fn matrix<T: Real>(device: &Device) -> Result<Matrix<T>> {
    Matrix::from_csr(device, 4, &[0, 2, 2, 5], &[0, 2, 1, 2, 3], &reals(&[1, 2, 3, 4, 5]))
}

/// Sets `x` to `a' a x`, by way of `y`.
#[fragment]
fn there_and_back<T: Float>(a: &[Entry<T>], one: T, zero: T, x: &mut [T], y: &mut [T]) {
    sparse::spmv(one, a, x, one, y);
    sparse::spmv_transposed(one, a, y, zero, x);
}

fn check_spmv<T: Real>(setup: &Setup) -> Result<()> {
    let (a, zero, one) = (matrix::<T>(&setup.device)?, T::from(0i16), T::from(1i16));
    // The parts are not aligned as a whole buffer is.
    let mut graph = setup.build(graph!(move |both: &mut [T; 8]| {
        there_and_back(&a, one, zero, &mut both[1..5], &mut both[5..]);
    }))?;
    let mut both = setup.device.upload(&reals::<T>(&[9, 1, 2, 3, 4, 10, 20, 30]))?;
    graph.run(&mut both)?;
    assert_eq!(both.to_vec()?, reals::<T>(&[9, 17, 204, 306, 340, 17, 20, 68]));
    Ok(())
}

everywhere! {
    alone;

    fn gemm_is_row_major_and_takes_transposes(setup) {
        for flips in [[false, false], [false, true], [true, false], [true, true]] {
            check_gemm::<f32>(setup, [2, 3, 5], flips)?;
            check_gemm::<f64>(setup, [37, 150, 18], flips)?;
        }
    }

    fn gemv_is_row_major_and_takes_a_transpose(setup) {
        for transposed in [false, true] {
            check_gemv::<f32>(setup, [2, 3], transposed)?;
            check_gemv::<f64>(setup, [37, 50], transposed)?;
            check_gemv::<f64>(setup, [37, 150], transposed)?;
            check_gemv::<f32>(setup, [3, 600], transposed)?;
        }
    }

    fn vectors_of_both_precisions(setup) {
        check_vectors::<f32>(setup)?;
        check_vectors::<f64>(setup)?;
    }

    fn spmv_of_both_precisions(setup) {
        check_spmv::<f32>(setup)?;
        check_spmv::<f64>(setup)?;
    }

    /// The elements pass through every magnitude, and so lie on both sides of each threshold.
    fn a_norm_neither_overflows_nor_underflows(setup) {
        let mut double = setup.build(graph!(|x: &[f64]| blas::nrm2(&x)))?;
        let mut single = setup.build(graph!(|x: &[f32]| blas::nrm2(&x)))?;
        let doublings = |least: f64| std::iter::successors(Some(least), |unit| Some(unit * 2.0));
        for unit in doublings(f64::from_bits(1)).take_while(|unit| (13.0 * unit).is_finite()) {
            let x = setup.device.upload(&[3.0, 0.0, -4.0, 12.0].map(|x| x * unit))?;
            assert_eq!(double.run(&x)?, 13.0 * unit);
        }
        let doublings = |least: f32| std::iter::successors(Some(least), |unit| Some(unit * 2.0));
        for unit in doublings(f32::from_bits(1)).take_while(|unit| (13.0 * unit).is_finite()) {
            let x = setup.device.upload(&[3.0, 0.0, -4.0, 12.0].map(|x| x * unit))?;
            assert_eq!(single.run(&x)?, 13.0 * unit);
        }
        let mut norm = |x: &[f64]| double.run(&setup.device.upload(x)?);
        assert_eq!([norm(&[1e-300, 1e300, 1.0])?, norm(&[1.0, f64::NEG_INFINITY])?], [1e300, f64::INFINITY]);
        for other in [1e-300, 1.0, 1e300] {
            assert!(norm(&[other, f64::NAN])?.is_nan(), "beside {other:e}");
        }
    }

    /// In turn: a diagonal, one entry per row, a thread per row, a warp per row, and cuSPARSE.
    fn spmv_takes_rows_of_any_lengths(setup) {
        const COLUMNS: usize = 1100;
        let shapes: [fn(u32) -> std::ops::Range<u32>; 5] = [
            |row| row..row + 1,
            |row| 50 - row..51 - row,
            |row| row..row + row % 5,
            |row| row..4 * row,
            |row| 0..if row == 7 { 1100 } else { row % 2 },
        ];
        for (shape, columns_of) in shapes.into_iter().enumerate() {
            let (mut offsets, mut indices) = (vec![0], Vec::new());
            for row in 0..40 {
                indices.extend(columns_of(row));
                offsets.push(u32::try_from(indices.len()).unwrap());
            }
            let (values, mut both) = (integers(indices.len(), 1), integers(COLUMNS + 40, 2));
            let a = Matrix::from_csr(&setup.device, COLUMNS, &offsets, &indices, &reals::<f64>(&values))?;
            let mut graph = setup.build(graph!(|both: &mut [f64], beta: f64| {
                sparse::spmv(2.0, &a, &both[..COLUMNS], beta, &mut both[COLUMNS..]);
            }))?;
            let mut buffer = setup.device.upload(&reals::<f64>(&both))?;
            graph.run(&mut buffer, -3.0)?;
            for (row, ends) in offsets.windows(2).enumerate() {
                let terms = (ends[0] as usize..ends[1] as usize).map(|at| values[at] * both[indices[at] as usize]);
                both[COLUMNS + row] = 2 * terms.sum::<i16>() - 3 * both[COLUMNS + row];
            }
            assert_eq!(buffer.to_vec()?, reals::<f64>(&both), "shape {shape}");
        }
    }

    fn neighbouring_calls_fuse(setup) {
        let halving = Matrix::from_csr(&setup.device, 2, &[0, 1, 2], &[0, 1], &[0.5, 0.5])?;
        let mut graph = setup.build(graph!(|p: &[f64; 2], r: &mut [f64; 2]| {
            let mut z = [0.0; 2];
            blas::axpy(2.0, &p, &mut r);
            sparse::spmv(1.0, &halving, &r, 0.0, &mut z);
            (blas::dot(&r, &z), blas::nrm2(&r))
        }))?;
        let (p, mut r) = (setup.device.upload(&[1.0, 3.0])?, setup.device.upload(&[1.0, -2.0])?);
        assert_eq!(graph.run(&p, &mut r)?, (12.5, 5.0));
        let explained = graph.explain();
        assert!(!explained.contains("not fused"), "{explained}");
        assert_eq!(explained.contains("`z`: kept in registers"), setup.passes.contains(Pass::Fusion), "{explained}");
        assert!(explained.lines().all(|line| line.contains("behaviour")), "{explained}");
    }

    fn every_routine_works_in_a_loop_with_device_scalars(setup) {
        let (dense, square) = (setup.device.upload(&[0.0, 1.0, 1.0, 0.0])?, Layout::new(2, 2));
        let doubling = Matrix::from_csr(&setup.device, 2, &[0, 1, 2], &[0, 1], &[2.0, 2.0])?;
        let mut graph = setup.build(graph!(|x: &mut [f64; 2], limit: f64| {
            let mut y = [0.0; 2];
            let (mut weight, mut total) = (1.0, 0.0);
            #[max_trips(20)]
            while blas::nrm2(&x) < limit {
                blas::gemv(&weight, &dense, square, &x, 0.0, &mut y);
                sparse::spmv(weight, &doubling, &y, -1.0, &mut x);
                if weight > 1.0 {
                    blas::gemm(1.0, &dense, square, &x, Layout::new(2, 1), &weight, &mut y);
                    blas::axpy(-weight, &y, &mut x);
                }
                blas::scal(&weight, &mut x);
                total += blas::dot(&x, &y);
                weight += 1.0;
            }
            total
        }))?;
        for limit in [0.0, 3.0, 1e3] {
            let (mut x, mut weight, mut total) = ([1.0f64, 2.0], 1.0, 0.0);
            while x[0].hypot(x[1]) < limit {
                let mut y = [weight * x[1], weight * x[0]];
                x = [0, 1].map(|i| weight * 2.0 * y[i] - x[i]);
                if weight > 1.0 {
                    y = [0, 1].map(|i| x[1 - i] + weight * y[i]);
                    x = [0, 1].map(|i| x[i] - weight * y[i]);
                }
                x = x.map(|x| weight * x);
                (total, weight) = (total + x[0] * y[0] + x[1] * y[1], weight + 1.0);
            }
            let mut buffer = setup.device.upload(&[1.0, 2.0])?;
            assert_eq!(graph.run(&mut buffer, limit)?, total, "up to {limit}");
            assert_eq!(buffer.to_vec()?, x, "up to {limit}");
        }
    }

    fn calls_follow_swapped_buffers(setup) {
        let step = setup.device.upload(&[1.0f32, 1.0, 1.0, 0.0])?;
        let mut fibonacci = setup.build(graph!(|x: &mut [f32; 2], trips: u32| {
            let mut next = [0.0; 2];
            for _ in 0..trips {
                blas::gemv(1.0, &step, Layout::new(2, 2), &x, 0.0, &mut next);
                swap(&mut x, &mut next);
            }
        }))?;
        for (trips, expected) in
            [(0, [1.0, 0.0]), (1, [1.0, 1.0]), (2, [2.0, 1.0]), (11, [144.0, 89.0])]
        {
            let mut x = setup.device.upload(&[1.0f32, 0.0])?;
            fibonacci.run(&mut x, trips)?;
            assert_eq!(x.to_vec()?, expected, "after {trips} trips");
        }
    }

    fn ranges_can_be_parameters(setup) {
        let mut graph = setup.build(graph!(|x: &mut [f64; 6], len: usize| {
            blas::axpy(10.0, &x[..len], &mut x[3..3 + len]);
            blas::dot(&x[..len], &x[3..3 + len])
        }))?;
        for (len, expected) in [(1, 14.0), (3, 172.0), (0, 0.0), (2, 64.0)] {
            let mut x = setup.device.upload(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?;
            assert_eq!(graph.run(&mut x, len)?, expected, "over {len} elements");
        }
    }

    /// Reductions this long keep partial sums in memory.
    fn calls_side_by_side_do_not_disturb_each_other(setup) {
        let len = if setup.device.stream().is_some() { 1 << 20 } else { 1 << 8 };
        let mut graph = setup.build(graph!(|| {
            let ones = [1.0f64; len];
            let twos = [2.0; len];
            let threes = [3.0; len];
            let mut wrong = 0u32;
            for _ in 0..50 {
                let (a, b, c) =
                    (blas::dot(&ones, &ones), blas::dot(&twos, &twos), blas::dot(&ones, &threes));
                wrong += (a != len as f64 || b != 4.0 * a || c != 3.0 * a) as u32;
            }
            wrong
        }))?;
        assert_eq!(graph.run()?, 0, "so many of 50 trips had a wrong sum");
    }

    fn a_beta_of_zero_clears_nans(setup) {
        let (ones, a) = (setup.device.upload(&[1.0f32; 4])?, matrix::<f32>(&setup.device)?);
        let mut graph = setup.build(graph!(|y: &mut [f32; 10], zero: f32| {
            fill(&mut y, f32::NAN);
            blas::gemm(1.0, &ones, Layout::new(2, 2), &ones, Layout::new(2, 2), zero, &mut y[..4]);
            blas::gemv(1.0, &ones, Layout::new(2, 2), &ones[..2], zero, &mut y[4..6]);
            blas::gemv(1.0, &ones[..0], Layout::new(1, 0), &ones[..0], zero, &mut y[6..7]);
            sparse::spmv(1.0, &a, &ones, zero, &mut y[7..]);
        }))?;
        let mut y = setup.device.zeros::<f32>(10)?;
        graph.run(&mut y, 0.0)?;
        let expected = [2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 0.0, 3.0, 0.0, 12.0];
        assert_eq!(y.to_vec()?, expected, "4 of gemm, 2 of gemv, 1 of an empty gemv, 3 of spmv");
    }

    fn sizes_can_be_zero(setup) {
        for sides in [[0, 3, 2], [2, 0, 3], [2, 3, 0]] {
            check_gemm::<f32>(setup, sides, [false, true])?;
        }
        check_gemv::<f64>(setup, [0, 3], false)?;
        check_gemv::<f64>(setup, [300, 0], true)?;

        let blank = Matrix::<f64>::from_csr(&setup.device, 0, &[0, 0, 0], &[], &[])?;
        let mut graph = setup.build(graph!(|none: &mut [f64; 0], y: &mut [f64; 2]| {
            let mut total = 1.0;
            for _ in 0..2 {
                blas::scal(2.0, &mut none);
                blas::axpy(2.0, &y[..0], &mut none);
                sparse::spmv(1.0, &blank, &none, 3.0, &mut y);
                total += blas::dot(&none, &none) + blas::nrm2(&none);
            }
            total
        }))?;
        let mut y = setup.device.upload(&[1.0, 2.0])?;
        assert_eq!(graph.run(&mut setup.device.zeros::<f64>(0)?, &mut y)?, 1.0);
        assert_eq!(y.to_vec()?, [9.0, 18.0]);
    }
}

#[test]
fn dimensions_are_checked_at_the_callers_line() -> Result<()> {
    let (host, wide) = (Device::host(), Layout::new(2, 3));
    let short = graph!(|x: &[f32; 3], y: &[f32; 2]| blas::dot(&x, &y)).build(&host);
    let error =
        assert_fails!(short, ErrorKind::Length { name, expected: 3, found: 2, .. } if name == "y");
    assert_points_at!(error, "libraries.rs", "blas::dot");

    let small = graph!(|a: &[f32; 5], x: &[f32; 3], y: &mut [f32; 2]| blas::gemv(
        1.0, &a, wide, &x, 0.0, &mut y
    ));
    assert_fails!(small.build(&host), ErrorKind::Length { name, expected: 6, .. } if name == "a");

    let unfit =
        graph!(|a: &[f32; 6], c: &mut [f32; 6]| blas::gemm(1.0, &a, wide, &a, wide, 0.0, &mut c));
    assert_fails!(unfit.build(&host), ErrorKind::Invalid { reason, .. } if reason.contains("inner dimensions"));

    let endless = Layout::new(0, 1 << 31);
    let vast = graph!(|a: &[f32; 0], c: &mut [f32; 0]| {
        blas::gemm(1.0, &a, endless, &a, endless.transposed(), 0.0, &mut c);
    });
    assert_fails!(vast.build(&host), ErrorKind::Invalid { reason, .. } if reason.contains("2147483648"));

    let a = matrix::<f32>(&host)?;
    let turned = graph!(|x: &[f32; 3], y: &mut [f32; 4]| sparse::spmv(1.0, &a, &x, 0.0, &mut y));
    assert_fails!(turned.build(&host), ErrorKind::Length { name, expected: 4, .. } if name == "x");
    let part = graph!(|x: &[f32; 4], y: &mut [f32; 3]| sparse::spmv(1.0, &a[1..], &x, 0.0, &mut y));
    assert_fails!(part.build(&host), ErrorKind::Length { name, expected: 5, .. } if name == "a");
    let loose = graph!(|a: &[Entry<f32>; 5], x: &[f32; 4], y: &mut [f32; 3]| sparse::spmv(
        1.0, &a, &x, 0.0, &mut y
    ));
    assert_fails!(loose.build(&host), ErrorKind::Invalid { reason, .. } if reason.contains("sparse::Matrix"));
    Ok(())
}

#[test]
fn what_a_call_writes_overlaps_no_other_argument() -> Result<()> {
    let (host, square) = (Device::host(), Layout::new(2, 2));
    let a = matrix::<f32>(&host)?;
    let mut graph = graph!(|x: &mut [f32; 8], way: u8, at: usize| match way {
        0 => blas::axpy(1.0, &x[at..][..2], &mut x[..2]),
        1 => blas::scal(&x[at], &mut x[..2]),
        2 => blas::gemv(1.0, &x[4..], square, &x[at..][..2], 0.0, &mut x[..2]),
        _ => sparse::spmv(1.0, &a, &x[at..][..4], 0.0, &mut x[..3]),
    })
    .build(&host)?;
    let mut x = host.zeros::<f32>(8)?;
    for (way, call) in (0..).zip(["axpy", "scal", "gemv", "spmv"]) {
        graph.run(&mut x, way, 3)?;
        let error = assert_fails!(graph.run(&mut x, way, 1), ErrorKind::Aliased { callee, .. } if callee == call);
        assert_points_at!(error, "libraries.rs", call);
    }
    Ok(())
}

#[test]
fn a_parallel_loop_cannot_make_a_call() {
    let nested = graph!(|x: &[f32; 2], y: &mut [f32; 2]| {
        #[parallel]
        for _ in 0..2 {
            blas::axpy(1.0, &x, &mut y);
        }
    });
    assert_fails!(nested.build(&Device::host()), ErrorKind::Invalid { reason, .. } if reason.contains("`axpy`"));
}

#[test]
fn a_malformed_matrix_is_refused() {
    let refusal = |columns, offsets: &[u32], indices: &[u32]| {
        let matrix = Matrix::from_csr(&Device::host(), columns, offsets, indices, &[1.0f32; 2]);
        assert_fails!(matrix, ErrorKind::Invalid { .. }).kind().to_string()
    };
    let refusals = [
        refusal(2, &[0, 2], &[0]),
        refusal(2, &[], &[0, 1]),
        refusal(2, &[1, 2], &[0, 1]),
        refusal(2, &[0, 1], &[0, 1]),
        refusal(2, &[0, 3, 2], &[0, 1]),
        refusal(2, &[0, 2, 1, 2], &[0, 1]),
        refusal(2, &[0, 2], &[1, 1]),
        refusal(2, &[0, 1, 2], &[0, 2]),
        refusal(1 << 31, &[0, 2], &[0, 1]),
    ];
    insta::assert_snapshot!(refusals.join("\n"), @r"
    the matrix has 2 values, but 1 indices
    the offsets must begin with 0 and end with 2, the number of values
    the offsets must begin with 0 and end with 2, the number of values
    the offsets must begin with 0 and end with 2, the number of values
    row 0 has the offsets 0..3, which are not within 0..2
    row 1 has the offsets 2..1, which are not within 0..2
    the indices of row 0 must rise, with none repeated
    row 1 has the index 2, but there are 2 columns
    a library counts up to 2147483647, and this needs 2147483648
    ");
}
