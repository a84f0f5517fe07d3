//! What each pass makes of a small program. `fill` stands for a kernel, and `copy` for one that
//! cannot be rewritten.

use std::panic::Location;

use crate::builder::{Builder, Description, Hints, Inputs, SliceMut, Val, Watch};
use crate::ir::{Op, Plan, Work};
use crate::opt::{Capabilities, Pass, Passes, Rewrite};
use crate::schedule::{Listing, Schedule, compile};

struct Hopper;

impl Capabilities for Hopper {
    fn allows(&self, _: &Plan, work: &Work, _: Rewrite) -> Result<(), String> {
        if work.op == Op::Copy { Err("is opaque".to_owned()) } else { Ok(()) }
    }

    fn allows_recordings_in_any_body(&self) -> bool {
        true
    }

    fn has_pdl(&self) -> bool {
        true
    }
}

pub(crate) struct Compiled {
    pub(crate) plan: Plan,
    pub(crate) schedule: Schedule,
    remarks: String,
}

pub(crate) fn compiled(passes: Passes, describe: impl FnOnce(&Builder<'static>)) -> Compiled {
    compiled_with_inputs(passes, Watch::default(), |g| {
        describe(g);
        ((), ())
    })
}

fn compiled_with_inputs<I: Inputs>(
    passes: Passes,
    watch: Watch,
    describe: impl FnOnce(&Builder<'static>) -> (I, ()),
) -> Compiled {
    // SAFETY: the description borrows nothing.
    let description = unsafe { Builder::describe(watch, Location::caller(), describe) };
    let Description { mut plan, body, .. } = description.unwrap();
    let (schedule, remarks) = compile(&mut plan, body, &Hopper, passes).unwrap();
    // Without their lines, which move whenever this file is edited.
    let remarks = remarks
        .to_string()
        .lines()
        .map(|line| line.split_once(": ").unwrap().1)
        .collect::<Vec<_>>()
        .join("\n");
    Compiled { plan, schedule, remarks }
}

fn listing(passes: &[Pass], describe: impl FnOnce(&Builder<'static>)) -> String {
    let compiled =
        compiled(passes.iter().fold(Passes::NONE, |passes, &pass| passes.with(pass)), describe);
    format!("{}\n{}", Listing(&compiled.plan, &compiled.schedule), compiled.remarks)
}

fn buffer(g: &Builder<'static>, name: &str) -> SliceMut<u32> {
    g.scratch::<u32>(name, 0, 8)
}

/// A number that no pass can know.
fn unknown(g: &Builder<'static>, x: SliceMut<u32>) -> Val<u32> {
    g.load(x, g.value(0))
}

fn counted_loop(g: &Builder<'static>, hints: Hints, len: u32) {
    let x = g.scratch::<u32>("x", 0, len);
    g.for_range(hints, g.value(0), unknown(g, x), |_, i| g.fill(x, i));
}

fn two_arms(g: &Builder<'static>) {
    let x = buffer(g, "x");
    g.if_else(g.eq(unknown(g, x), g.value(1)), || g.fill(x, 2), || g.fill(x, 3));
}

/// As in a transformer's layers, three or two products can run side by side.
#[cfg(feature = "blas")]
#[test]
fn products_need_as_many_workspaces_as_can_run_at_once() {
    use crate::blas::{self, Layout};

    let Compiled { schedule, .. } = compiled(Passes::ALL, |g| {
        let (square, [weights, x]) =
            (Layout::new(2, 2), ["weights", "x"].map(|name| g.scratch::<f32>(name, 1.0, 4)));
        let multiply = |from: SliceMut<f32>, beta: f32, to: SliceMut<f32>| {
            let call = g.call(&blas::gemm::<f32>).arg(1.0).arg(weights).arg(square);
            call.arg(from).arg(square).arg(beta).arg(to).finish();
        };
        g.for_range(Hints::new(), g.value(0), g.cast::<u32, _>(g.load(x, g.value(0))), |_, _| {
            for width in [3, 2].repeat(32) {
                let parts: Vec<_> = (0..width).map(|_| g.scratch::<f32>("part", 0.0, 4)).collect();
                for &part in &parts {
                    multiply(x, 0.0, part);
                }
                for &part in &parts {
                    multiply(part, 1.0, x);
                }
            }
        });
    });
    assert_eq!((schedule.storage.workspaces.len(), schedule.storage.scratch.len()), (3, 2 + 3));
}

#[test]
fn only_a_large_fill_waits_for_the_previous_tenant() {
    insta::assert_snapshot!(listing(&[Pass::Memory], |g| {
        let x = buffer(g, "x");
        for (name, len) in [("a", 1 << 14), ("b", 1 << 14), ("c", 9), ("d", 9)] {
            let part = g.range(g.scratch::<u32>(name, 0, len), 0, 8);
            g.swap(part, x);
            g.copy(x, part);
        }
        let overwritten = buffer(g, "e");
        g.copy(overwritten, x);
    }));
}

#[test]
fn only_conflicts_make_edges_and_none_is_implied() {
    insta::assert_snapshot!(listing(&[], |g| {
        let (x, y, z) = (buffer(g, "x"), buffer(g, "y"), buffer(g, "z"));
        g.copy(y, x);
        g.copy(z, x);
        g.fill(g.range(x, 0, 4), 1);
        g.fill(g.range(x, 4, 8), 2);
        g.copy(y, x);
    }));
}

#[test]
fn a_plain_loop_has_no_separate_setter() {
    insta::assert_snapshot!(listing(&[], |g| counted_loop(g, Hints::new(), 8)));
}

#[test]
fn jumps_become_flags() {
    insta::assert_snapshot!(listing(&[], |g| {
        let x = buffer(g, "x");
        g.repeat(Hints::new(), |labels| {
            g.fill(x, 1);
            g.if_else(g.eq(unknown(g, x), g.value(1)), || g.jump(labels.exit, ()), || ());
            g.fill(x, 2);
        });
    }));
}

#[test]
fn a_plain_branch_is_a_node() {
    insta::assert_snapshot!(listing(&[], two_arms));
}

#[test]
fn if_conversion_guards_short_arms() {
    insta::assert_snapshot!(listing(&[Pass::Guards, Pass::Flatten], two_arms));
}

#[test]
fn what_takes_no_guard_keeps_its_node() {
    insta::assert_snapshot!(listing(&[Pass::Guards, Pass::Flatten], |g| {
        let (x, y) = (buffer(g, "x"), buffer(g, "y"));
        g.if_else(g.eq(unknown(g, x), g.value(1)), || g.copy(y, x), || ());
    }));
}

#[test]
fn a_block_that_lists_no_write_keeps_its_place_among_blocks() {
    insta::assert_snapshot!(listing(&[], |g| {
        let (x, y) = (buffer(g, "x"), buffer(g, "y"));
        // SAFETY: none of them is ever recorded.
        unsafe {
            g.capture().record(|_, ()| Ok(()));
            g.capture().uses(&mut { x }).record(|_, _| Ok(()));
            g.capture().uses(&mut { y }).record(|_, _| Ok(()));
            g.capture().record(|_, ()| Ok(()));
            g.capture().record(|_, ()| Ok(()));
        }
    }));
}

#[test]
fn unrolling_guards_every_copy_but_the_first() {
    insta::assert_snapshot!(listing(&[Pass::Guards, Pass::Unroll], |g| counted_loop(
        g,
        Hints::new().unroll(2),
        8
    )));
}

#[test]
fn unrolling_is_chosen_by_what_a_skipped_iteration_costs() {
    let with_calls = |calls| {
        let describe = |g: &Builder<'static>| {
            let x = buffer(g, "x");
            let goes_on = || g.ne(unknown(g, x), g.value(1));
            g.repeat_while(Hints::new(), goes_on, |_| (0..calls).for_each(|_| g.fill(x, 1)));
        };
        compiled(Passes::ALL.without(Pass::Memory), describe).remarks
    };
    insta::assert_snapshot!([1, 4, 12, 40].map(with_calls).join("\n"));
}

#[test]
fn one_kernel_sets_all_guards_of_an_unrolled_counted_loop() {
    insta::assert_snapshot!(listing(&[Pass::Guards, Pass::Unroll, Pass::Scalars], |g| {
        counted_loop(g, Hints::new().unroll(3), 8);
    }));
}

#[test]
fn an_unrolled_loop_polls_in_each_copy_only_if_its_work_decides_its_end() {
    let polls = |describe: fn(&Builder<'static>)| {
        let watch = Watch { cancel: true, timeout: None };
        let compiled = compiled_with_inputs(Passes::ALL, watch, |g| (describe(g), ()));
        Listing(&compiled.plan, &compiled.schedule).to_string().matches("= clock").count()
    };
    let ended_by_its_work = |g: &Builder<'static>| {
        let x = buffer(g, "x");
        let goes_on = || g.ne(unknown(g, x), g.value(1));
        g.repeat_while(Hints::new().unroll(5), goes_on, |_| g.fill(x, 1));
    };
    // One more comes before the first iteration.
    assert_eq!(polls(|g| counted_loop(g, Hints::new().unroll(5), 8)), 1 + 1);
    assert_eq!(polls(ended_by_its_work), 1 + 5);
}

#[test]
fn work_that_takes_no_guard_is_unrolled_only_if_the_end_can_be_foreseen() {
    let copying = |counted: bool| {
        let describe = |g: &Builder<'static>| {
            let (x, y) = (buffer(g, "x"), buffer(g, "y"));
            g.for_range(Hints::new(), g.value(0), unknown(g, x), |labels, _| {
                g.copy(y, x);
                if !counted {
                    g.if_else(g.eq(unknown(g, y), g.value(1)), || g.jump(labels.exit, ()), || ());
                }
            });
        };
        compiled(Passes::ALL.without(Pass::EarlyLaunch).without(Pass::Memory), describe).remarks
    };
    insta::assert_snapshot!([true, false].map(copying).join("\n"));
}

#[test]
fn a_much_used_parameter_comes_in_through_one_node() {
    let describe = |g: &Builder<'static>| {
        let x = g.input_mut::<u32>("x", 8);
        (0..3).for_each(|value| g.fill(x, value));
        g.copy(buffer(g, "y"), x);
        ((x,), ())
    };
    let compiled =
        compiled_with_inputs(Passes::NONE.with(Pass::Arguments), Watch::default(), describe);
    insta::assert_snapshot!(Listing(&compiled.plan, &compiled.schedule));
}

#[test]
fn pdl_joins_kernels_only() {
    insta::assert_snapshot!(listing(&[Pass::EarlyLaunch], |g| {
        let (x, y) = (buffer(g, "x"), buffer(g, "y"));
        g.fill(x, unknown(g, x));
        g.copy(y, x);
    }));
}

#[test]
fn scalar_loops_stay_in_one_kernel_with_constants_folded_and_dead_values_gone() {
    insta::assert_snapshot!(listing(&[Pass::Scalars], |g| {
        let x = buffer(g, "x");
        let (step, total, unused) = (g.var(g.value(2u32)), g.declare::<u32>(), g.declare::<u32>());
        g.for_range(Hints::new(), g.value(0), unknown(g, x), |_, i| {
            g.set(total, g.add(g.value(total), g.mul(g.value(step), g.value(3))));
            g.set(unused, g.add(g.value(unused), i));
        });
        g.fill(x, g.value(total));
    }));
}

#[test]
fn swap_in_a_loop_exchanges_addresses_and_lays_out_opaque_work_per_storage() {
    insta::assert_snapshot!(listing(&[], |g| {
        let (x, y) = (buffer(g, "x"), buffer(g, "y"));
        g.repeat(Hints::new().max_trips(3), |_: crate::builder::Loop<()>| {
            g.swap(x, y);
            g.copy(y, x);
        });
    }));
}

/// The second loop reads its own elements, the third those of other threads.
#[test]
fn a_persistent_kernel_has_barriers_only_between_threads() {
    insta::assert_snapshot!(listing(&[Pass::Persistent, Pass::Scalars], |g| {
        let [x, y] = ["x", "y"].map(|name| g.scratch::<u32>(name, 0, 4096));
        let (first, end, last) = (g.value(0_u64), g.value(4096_u64), g.value(4095_u64));
        g.for_range(Hints::new(), g.value(0), unknown(g, x), |_, step| {
            g.parallel(first, end, |_, i| g.store(x, i, g.add(g.load(x, i), step)));
            g.parallel(first, end, |_, i| g.store(y, i, g.load(x, i)));
            g.parallel(first, end, |_, i| g.store(x, i, g.load(y, g.sub(last, i))));
        });
    }));
}
