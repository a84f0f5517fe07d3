//! Graphs at and past the stated limits. These run on a test's own thread, with its small stack.

use graph_runtime::builder::{Builder, Fragment, Hints, InGraph, Var};
use graph_runtime::{Definition, Device, ErrorKind, Executor, Passes, Result, SliceMut};

/// Puts one level of nesting around `inner`, which then runs once.
type Level = fn(&Builder<'_>, SliceMut<u32>, &dyn Fn());

const LEVELS: [(&str, Level); 6] = [
    ("if", |g, x, inner| g.if_else(g.ne(g.load(x, g.value(0)), g.value(0)), inner, || ())),
    ("for", |g, x, inner| {
        let once = g.min(g.load(x, g.value(0)), g.value(1));
        g.for_range(Hints::new(), g.value(0), once, |_, _| inner());
    }),
    ("loop", |g, _, inner| {
        g.repeat(Hints::new().max_trips(1), |labels| {
            inner();
            g.jump(labels.exit, ());
        });
    }),
    ("match", |g, x, inner| {
        let is = |n| move || g.eq(g.load(x, g.value(0)), g.value(n));
        g.cases().case(is(0), || g.fill(x, 9)).case(is(1), inner).otherwise(|| g.fill(x, 9));
    }),
    ("labelled block", |g, x, inner| {
        g.block(|exit| {
            g.if_else(g.eq(g.load(x, g.value(0)), g.value(0)), || g.jump(exit, ()), || ());
            inner();
        });
    }),
    ("fragment", |g, _, inner| {
        let fragment: Fragment<(), ()> = Fragment::new(|_, ()| g.block(|_| inner()));
        g.call(&fragment).finish();
    }),
];

/// `depth` levels around a count and, if `with_work`, a node. The graph gives the count.
fn nested(level: Level, depth: usize, with_work: bool) -> Definition<'static, (), u32> {
    fn descend(g: &Builder<'_>, x: SliceMut<u32>, level: Level, depth: usize, core: &dyn Fn()) {
        match depth.checked_sub(1) {
            Some(depth) => level(g, x, &|| descend(g, x, level, depth, core)),
            None => core(),
        }
    }
    Definition::new(move |g| {
        let (x, count) = (g.scratch::<u32>("x", 1, 1), g.var(g.value(0u32)));
        descend(g, x, level, depth, &|| {
            g.set(count, g.add(g.value(count), g.value(1)));
            if with_work {
                g.fill(x, 1);
            }
        });
        ((), g.value(count))
    })
}

fn nesting_runs(device: &Device, executor: Executor, depth: usize) -> Result<()> {
    for (name, level) in LEVELS {
        for (passes, with_work) in [(Passes::ALL, true), (Passes::NONE, true), (Passes::ALL, false)]
        {
            println!("{depth} of {name}, {executor:?}, {passes:?}, with work: {with_work}");
            let definition = nested(level, depth, with_work).executor(executor).passes(passes);
            assert_eq!(definition.build(device)?.run()?, 1);
        }
    }
    Ok(())
}

#[test]
fn nesting_of_64_and_128_levels_runs() -> Result<()> {
    [64, 128]
        .into_iter()
        .try_for_each(|depth| nesting_runs(&Device::host(), Executor::Graph, depth))
}

#[test]
#[ignore = "needs a GPU"]
fn nesting_of_64_levels_runs_on_a_gpu() -> Result<()> {
    let device = Device::first_gpu()?;
    nesting_runs(&device, Executor::Stepwise, 64)?;
    nesting_runs(&device, Executor::Graph, 64)
}

/// Asserts that the graph is refused for having too many of `what`, at a line of this file.
#[track_caller]
fn assert_past_limit<O>(definition: Definition<'_, (), O>, what: &str) {
    let Err(error) = definition.passes(Passes::ALL).build(&Device::host()) else {
        panic!("the graph was built, with however many {what}");
    };
    assert!(matches!(error.kind(), ErrorKind::Limit { .. }), "{error}");
    assert!(error.to_string().contains(what), "{error}");
    assert_eq!(error.location().file(), file!());
}

fn on_a_buffer(
    describe: impl Fn(&Builder<'_>, SliceMut<u32>) + 'static,
) -> Definition<'static, (), ()> {
    Definition::new(move |g| {
        describe(g, g.scratch::<u32>("x", 1, 1));
        ((), ())
    })
}

#[test]
fn the_deepest_nesting_that_is_allowed_fits_the_stack() -> Result<()> {
    for (_, level) in LEVELS {
        assert_past_limit(nested(level, 400, true), "nested");
        assert_past_limit(nested(level, usize::MAX, true), "nested");
        let build = |depth| nested(level, depth, true).build(&Device::host());
        let found = (128..400).rev().find_map(|depth| build(depth).ok());
        let mut deepest = found.expect("128 levels are allowed");
        assert_eq!(deepest.run()?, 1);
        assert!(!format!("{deepest:?}").is_empty());
    }
    Ok(())
}

#[test]
fn a_fragment_that_calls_itself_is_refused() {
    fn endless(_: InGraph) -> Fragment<'static, (), ()> {
        Fragment::new(|g, ()| {
            g.block(|_| {
                g.call(&endless).finish();
                g.call(&endless).finish();
            });
        })
    }
    assert_past_limit(on_a_buffer(|g, _| g.call(&endless).finish()), "nested");
}

#[test]
fn fragments_that_double_at_each_level_are_refused() {
    fn doubling(g: &Builder<'_>, depth: u32) {
        for _ in (0..2).filter(|_| depth > 0) {
            g.block(|_| doubling(g, depth - 1));
        }
    }
    assert_past_limit(on_a_buffer(|g, _| doubling(g, 60)), "operations");
}

#[test]
fn too_many_nodes_are_refused() {
    assert_past_limit(on_a_buffer(|g, x| (0..100_001).for_each(|_| g.fill(x, 0))), "calls");
}

#[test]
fn too_many_scalar_operations_are_refused() {
    let assignments = |g: &Builder<'_>, _| {
        let (flag, value): (Var<bool>, _) = (g.declare(), g.value(true));
        (0..2_000_001).for_each(|_| g.set(flag, value));
    };
    assert_past_limit(on_a_buffer(assignments), "operations");
}

fn unrolled(g: &Builder<'_>, x: SliceMut<u32>, trips: &[u32]) {
    let Some((&outer, inner)) = trips.split_first() else { return g.fill(x, 1) };
    let end = g.load(x, g.value(0));
    g.for_range(Hints::new().unroll(outer), g.value(0), end, |_, _| unrolled(g, x, inner));
}

#[test]
fn too_much_unrolling_is_refused() {
    assert_past_limit(on_a_buffer(|g, x| unrolled(g, x, &[257])), "`#[unroll]`");
    assert_past_limit(on_a_buffer(|g, x| unrolled(g, x, &[256; 8])), "unrolled");
    assert_past_limit(on_a_buffer(|g, x| unrolled(g, x, &[2; 64])), "unrolled");
}

#[test]
fn a_ring_of_many_buffers_still_turns() -> Result<()> {
    let mut turn = Definition::new(|g| {
        let ring: Vec<_> = (0..500).map(|place| g.scratch::<u32>("link", place, 1)).collect();
        g.for_range(Hints::new(), g.value(0), g.value(3), |_, _| {
            ring.windows(2).for_each(|pair| g.swap(pair[0], pair[1]));
        });
        let at = |place: usize| g.load(ring[place], g.value(0));
        ((), (at(0), at(31), at(499)))
    })
    .build(&Device::host())?;
    assert_eq!(turn.run()?, (3, 34, 2));
    assert!(turn.explain().contains("too many buffers are swapped"), "{}", turn.explain());
    Ok(())
}
