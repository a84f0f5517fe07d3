//! Scratch and workspaces that share storage, and fills that are dropped.

use graph_runtime::blas::{self, Layout};
use graph_runtime::sparse::{self, Matrix};
use graph_runtime::{Definition, ErrorKind, Graph, Live, Passes, Result, fragment, graph};
use graph_workspace::child::in_child;

use crate::filling;
use crate::kernels::{add, cpu, successor, sum};
use crate::setup::Setup;

const MEBIBYTE: usize = 1 << 20;
/// The elements of a buffer of 1 MiB, and of one just large enough for its fill to be delayed.
const HUGE: u32 = 1 << 18;
const LARGE: u32 = 1 << 14;

/// Builds a graph, and gives the bytes that it holds. No other test may run in this process.
fn measured<'a, P, O>(
    on: &Setup,
    definition: Definition<'a, P, O>,
) -> Result<(Graph<'a, P, O>, usize)> {
    let before = Live::now().bytes;
    let graph = on.build(definition)?;
    Ok((graph, Live::now().bytes - before))
}

/// The buffers that are named by the remarks that have `text`.
fn remarks<P, O>(graph: &Graph<'_, P, O>, text: &str) -> Vec<String> {
    let explanation = graph.explain();
    let lines = explanation.lines().filter(|line| line.contains(text));
    lines.filter_map(|line| Some(line.split('`').nth(1)?.to_owned())).collect()
}

/// `optimized` if the passes are on.
fn if_on<T: Default>(on: &Setup, optimized: T) -> T {
    if on.passes == Passes::ALL { optimized } else { T::default() }
}

fn ramp(n: u32) -> Vec<u32> {
    (0..n).collect()
}

/// Half of what it reads from `hidden` is the fill's value.
#[fragment]
fn layer(n: u32, value: u32, x: &mut [u32; n]) {
    let mut hidden = [value; n];
    successor(n / 2, &x, &mut hidden);
    successor(n, &hidden, &mut x);
}

fn plain_layer(value: u32, x: &mut [u32]) {
    let (mut hidden, half) = (vec![value; x.len()], x.len() / 2);
    cpu::successor(0, &x[..half], &mut hidden[..half]);
    cpu::successor(0, &hidden, x);
}

/// Iterates between two buffers of its own, which exchange their addresses.
#[fragment]
fn relax(n: u32, steps: u32, x: &mut [u32; n]) {
    let mut now = [0u32; n];
    let mut next = [0u32; n];
    copy(&mut now, &x);
    for _ in 0..steps {
        successor(n, &now, &mut next);
        swap(&mut now, &mut next);
    }
    copy(&mut x, &now);
}

#[fragment]
fn two_steps(x: &mut [u32; 3]) {
    // SAFETY: `successor` writes every element.
    #[unsafe(no_fill)]
    let mut first = [0; 3];
    successor(3, &x, &mut first);
    successor(3, &first, &mut x);
}

everywhere! {
    fn fragments_in_a_row_hold_the_scratch_of_one(on) {
        in_child(|| -> Result<()> {
            let model = graph!(|x: &mut [u32; HUGE]| {
                #[build]
                for index in 0..32 {
                    layer(HUGE, index, &mut x);
                }
            });
            let (mut graph, bytes) = measured(on, model)?;
            assert_eq!(bytes / MEBIBYTE, if on.passes == Passes::ALL { 1 } else { 32 });

            let (mut x, mut expected) = (on.device.upload(&ramp(HUGE))?, ramp(HUGE));
            graph.run(&mut x)?;
            (0..32).for_each(|index| plain_layer(index, &mut expected));
            assert!(x.to_vec()? == expected);
            Ok(())
        });
    }

    fn scratch_is_shared_within_loops_and_between_arms(on) {
        let mut graph = on.build(graph!(|x: &mut [u32; LARGE], iterations: u32| {
            layer(LARGE, 1, &mut x);
            for i in 0..iterations {
                layer(LARGE, 2, &mut x);
                if x[0] % 3 == 0 {
                    layer(LARGE, 3, &mut x);
                } else if i == 40 {
                    break;
                }
                layer(LARGE, 4, &mut x);
            }
            layer(LARGE, 5, &mut x);
        }))?;
        assert_eq!(remarks(&graph, "one of 5 buffers"), if_on(on, vec!["hidden"]));
        for iterations in [0, 1, 6, 45] {
            let (mut x, mut expected) = (on.device.upload(&ramp(LARGE))?, ramp(LARGE));
            graph.run(&mut x, iterations)?;
            plain_layer(1, &mut expected);
            for i in 0..iterations {
                plain_layer(2, &mut expected);
                if expected[0] % 3 == 0 {
                    plain_layer(3, &mut expected);
                } else if i == 40 {
                    break;
                }
                plain_layer(4, &mut expected);
            }
            plain_layer(5, &mut expected);
            assert!(x.to_vec()? == expected, "{iterations} iterations");
        }
    }

    fn a_value_that_passes_between_iterations_keeps_its_storage(on) {
        let mut graph = on.build(graph!(|x: &mut [u32; LARGE], iterations: u32| {
            let mut carried = [1u32; LARGE];
            for _ in 0..iterations {
                swap(&mut carried[1..], &mut x[1..]);
                layer(LARGE, 7, &mut x);
            }
        }))?;
        assert_eq!(remarks(&graph, "share storage"), [""; 0]);
        let (mut x, mut expected) = (on.device.upload(&ramp(LARGE))?, ramp(LARGE));
        graph.run(&mut x, 20)?;
        let mut carried = vec![1; expected.len()];
        for _ in 0..20 {
            carried[1..].swap_with_slice(&mut expected[1..]);
            plain_layer(7, &mut expected);
        }
        assert!(x.to_vec()? == expected);
    }

    fn buffers_that_exchange_addresses_share_with_later_ones(on) {
        let mut graph = on.build(graph!(|x: &mut [u32; LARGE], steps: u32| {
            relax(LARGE, steps, &mut x);
            relax(LARGE, steps + 1, &mut x);
            relax(LARGE, 3, &mut x);
        }))?;
        assert_eq!(remarks(&graph, "one of 3 buffers"), if_on(on, vec!["now", "next"]));
        for steps in [0, 5] {
            let (mut x, mut expected) = (on.device.upload(&ramp(LARGE))?, ramp(LARGE));
            graph.run(&mut x, steps)?;
            for _ in 0..2 * steps + 4 {
                cpu::successor(0, &expected.clone(), &mut expected);
            }
            assert!(x.to_vec()? == expected, "{steps} steps");
        }
    }

    fn a_constant_fill_follows_its_buffer_and_outlasts_a_failed_check(on) {
        let on = &on.with_passes(filling::PASSES);
        let mut graph = on.build(filling::after_a_check())?;
        assert_fails!(graph.run(5), ErrorKind::Range { .. });
        assert_eq!(graph.run(4)?, 7);

        let mut graph = on.build(filling::before_a_longer_tenant())?;
        assert_eq!(remarks(&graph, "share storage"), ["sevens", "later"]);
        assert_eq!([graph.run(0)?, graph.run(2 * filling::LARGE)?], [7, 7]);
    }

    fn work_that_can_run_side_by_side_shares_nothing(on) {
        let graph = on.build(graph!(|x: &mut [u32; LARGE], y: &mut [u32; LARGE]| {
            layer(LARGE, 1, &mut x);
            layer(LARGE, 2, &mut y);
        }))?;
        assert_eq!(remarks(&graph, "share storage"), [""; 0]);
    }

    fn buffers_of_other_types_and_sizes_share(on) {
        let mut graph = on.build(graph!(|bytes: &mut [u8; 3], words: &mut [u64; 2]| {
            let mut narrow = [0u8; 3];
            copy(&mut narrow, &bytes);
            words[0] = narrow[2] as u64;
            let mut wide = [0u64; 2];
            copy(&mut wide, &words);
            wide[0] + wide[1]
        }))?;
        assert_eq!(remarks(&graph, "share storage"), if_on(on, vec!["narrow", "wide"]));
        let (mut bytes, mut words) = (on.device.upload(&[1, 2, 3])?, on.device.upload(&[0, 1 << 40])?);
        assert_eq!(graph.run(&mut bytes, &mut words)?, 3 + (1 << 40));
    }

    fn a_fill_is_dropped_only_if_nothing_can_read_it(on) {
        let mut graph = on.build(graph!(|x: &[u32; 4], flag: bool, end: usize| {
            let mut total = 0u32;
            let mut copied = [1u32; 4];
            copy(&mut copied, &x);
            sum(4, &copied, &mut total);

            let mut by_halves = [2u32; 4];
            fill(&mut by_halves[2..], 5);
            copy(&mut by_halves[..2], &x[..2]);
            sum(4, &by_halves, &mut total);

            let mut in_part = [100u32; 4];
            copy(&mut in_part[..3], &x[..3]);
            sum(4, &in_part, &mut total);

            let mut at_times = [1_000u32; 4];
            if flag {
                copy(&mut at_times, &x);
            }
            sum(4, &at_times, &mut total);

            let mut up_to_a_parameter = [10_000u32; 4];
            fill(&mut up_to_a_parameter[..end], 0);
            sum(4, &up_to_a_parameter, &mut total);

            let mut past_a_jump = [100_000u32; 4];
            'skip: {
                if !flag {
                    break 'skip;
                }
                copy(&mut past_a_jump, &x);
            }
            sum(4, &past_a_jump, &mut total);

            let mut by_a_kernel = [1_000_000u32; 4];
            add(4, 1, &mut by_a_kernel);
            sum(4, &by_a_kernel, &mut total);
            total
        }))?;
        assert_eq!(remarks(&graph, "dropped"), if_on(on, vec!["copied", "by_halves"]));
        let x = on.device.upload(&[1, 2, 3, 4])?;
        assert_eq!(graph.run(&x, true, 4)?, 10 + 13 + 106 + 10 + 10 + 4_000_004);
        assert_eq!(graph.run(&x, false, 1)?, 10 + 13 + 106 + 4_000 + 30_000 + 400_000 + 4_000_004);
    }

    fn a_fill_that_an_error_would_leave_to_the_caller_stays(on) {
        let mut graph = on.build(graph!(|x: &mut [u32; 2], divisor: u32| {
            fill(&mut x, 1);
            fill(&mut x, 2);
            let quotient = 6 / divisor;
            fill(&mut x, quotient);
        }))?;
        assert_eq!(remarks(&graph, "dropped"), if_on(on, vec!["x"]));
        let mut x = on.device.zeros::<u32>(2)?;
        assert_fails!(graph.run(&mut x, 0), ErrorKind::DivisionByZero);
        assert_eq!(x.to_vec()?, [2, 2]);
    }

    fn a_product_with_a_zero_beta_needs_no_fill(on) {
        let matrix = Matrix::from_csr(&on.device, 2, &[0, 2, 2], &[0, 1], &[1.0f32, 2.0])?;
        let (square, ones) = (Layout::new(2, 2), on.device.upload(&[1.0f32; 4])?);
        let mut graph = on.build(graph!(|x: &mut [f32; 4]| {
            let mut poison = [f32::NAN; 4];
            copy(&mut x, &poison);
            let mut dense = [0.0f32; 4];
            blas::gemm(1.0, &ones, square, &x, square, 0.0, &mut dense);
            fill(&mut x[..], 1.0);
            let mut by_rows = [0.0f32; 2];
            sparse::spmv(1.0, &matrix, &x[..2], 0.0, &mut by_rows);
            let mut added = [10.0f32; 2];
            blas::gemv(1.0, &ones, square, &by_rows, 1.0, &mut added);
            let mut by_columns = [0.0f32; 2];
            sparse::spmv_transposed(1.0, &matrix, &added, 0.0, &mut by_columns);
            copy(&mut x[..2], &by_columns);
            copy(&mut x[2..], &by_rows);
        }))?;
        assert_eq!(remarks(&graph, "dropped"), if_on(on, vec!["dense", "by_rows", "by_columns"]));
        let mut x = on.device.zeros::<f32>(4)?;
        graph.run(&mut x)?;
        assert_eq!(x.to_vec()?, [13.0, 26.0, 3.0, 0.0]);
    }

    #[deny(unused_unsafe)]
    fn no_fill_skips_the_fill(on) {
        let mut graph = on.build(graph!(|x: &mut [u32; 3]| {
            two_steps(&mut x);
            // SAFETY: `successor` writes every element.
            unsafe {
                #[unsafe(no_fill)]
                let mut second: [u32; _] = [0; 3];
                successor(3, &x, &mut second);
                copy(&mut x, &second);
            }
        }))?;
        assert_eq!(remarks(&graph, "dropped"), if_on(on, vec!["first", "second"]));
        assert_eq!(remarks(&graph, "share storage"), if_on(on, vec!["first", "second"]));
        let mut x = on.device.upload(&[0, 1, 2])?;
        graph.run(&mut x)?;
        assert_eq!(x.to_vec()?, [13, 40, 67]);
    }
}

/// Seven products, as in a transformer's layer: three side by side, one, two side by side, and one.
#[fragment]
fn seven_products(side: usize, weights: &[f32], x: &mut [f32]) {
    #[build]
    let square = Layout::new(side, side);
    let mut query = [0.0f32; side * side];
    let mut key = [0.0f32; side * side];
    let mut value = [0.0f32; side * side];
    blas::gemm(1.0, &weights, square, &x, square, 0.0, &mut query);
    blas::gemm(2.0, &weights, square, &x, square, 0.0, &mut key);
    blas::gemm(3.0, &weights, square, &x, square, 0.0, &mut value);
    blas::axpy(1.0, &query, &mut value);
    blas::axpy(-1.0, &key, &mut value);
    blas::gemm(0.5, &weights, square, &value, square, 0.0, &mut x);
    let mut gate = [0.0f32; side * side];
    let mut up = [0.0f32; side * side];
    blas::gemm(1.0, &weights, square, &x, square, 0.0, &mut gate);
    blas::gemm(2.0, &weights, square, &x, square, 0.0, &mut up);
    blas::axpy(-1.0, &gate, &mut up);
    blas::gemm(1.0, &weights, square, &up, square, 0.0, &mut x);
}

on_a_gpu! {
    fn a_model_holds_the_workspaces_of_its_widest_step(on) {
        const SIDE: usize = 1024;
        in_child(|| -> Result<()> {
            // Each product moves the rows up by one, so a layer moves them by four.
            let is_one = |at: usize| (at / SIDE + 1) % SIDE == at % SIDE;
            let weights: Vec<_> = (0..SIDE * SIDE).map(|at| f32::from(u8::from(is_one(at)))).collect();
            let weights = on.device.upload(&weights)?;
            let model = graph!(|x: &mut [f32; SIDE * SIDE]| {
                #[build]
                for _ in 0..32 {
                    seven_products(SIDE, &weights, &mut x);
                }
            });
            let (mut graph, bytes) = measured(on, model)?;
            println!("{} MiB", bytes / MEBIBYTE);
            let scratch = if on.passes == Passes::ALL { 3 } else { 32 * 5 };
            assert!(bytes / MEBIBYTE <= 3 * 32 + 4 * scratch + 2, "{bytes} bytes");

            let mut expected: Vec<_> = (0..1021u16).cycle().take(SIDE * SIDE).map(f32::from).collect();
            let mut x = on.device.upload(&expected)?;
            graph.run(&mut x)?;
            expected.rotate_left(32 * 4 * SIDE);
            assert!(x.to_vec()? == expected);
            Ok(())
        });
    }
}
