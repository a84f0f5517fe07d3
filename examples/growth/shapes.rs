//! Graphs of any size, each in a shape that one part of the compiler could be slow on.

use graph_runtime::builder::{Builder, Hints};
use graph_runtime::{Definition, SliceMut, kernels};

#[kernels(source = "kernels.cu")]
unsafe extern "cuda" {
    #[launch(grid = 1, block = 1)]
    #[host(accumulate_on_host)]
    safe fn accumulate(from: &[u32; 1], to: &mut [u32; 1]);
}

fn accumulate_on_host(from: &[u32], to: &mut [u32]) {
    to[0] = to[0].wrapping_add(from[0]);
}

/// Appends `size` pieces of a graph that works on a buffer of `size + 1` elements.
pub(crate) type Shape = fn(&Builder<'_>, SliceMut<u32>, usize);

pub(crate) const ALL: [(&str, Shape); 10] = [
    ("chain", chain),
    ("independent", independent),
    ("fork-join", fork_join),
    ("wide fork-join", wide_fork_join),
    ("disjoint ranges", disjoint_ranges),
    ("scalar checks", scalar_checks),
    ("sibling ifs", sibling_ifs),
    ("else-if chain", else_if_chain),
    ("sibling loops", sibling_loops),
    ("swaps in a loop", swaps_in_a_loop),
];

pub(crate) fn define(shape: Shape, size: usize) -> Definition<'static, (), ()> {
    Definition::new(move |g| {
        shape(g, g.scratch::<u32>("x", 1, size + 1), size);
        ((), ())
    })
}

/// `x[to] += x[from]`, as a kernel.
fn add(g: &Builder<'_>, x: SliceMut<u32>, from: usize, to: usize) {
    let [from, to] = [from, to].map(|index| g.range_inclusive(x, index, index));
    g.call(&accumulate).arg(from).arg(to).finish();
}

pub(crate) fn chain(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    (0..size).for_each(|_| add(g, x, 0, 1));
}

fn independent(g: &Builder<'_>, _: SliceMut<u32>, size: usize) {
    for _ in 0..size {
        g.scratch::<u32>("own", 0, 1);
    }
}

fn fork_join(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    for _ in 0..size / 10 {
        (1..10).for_each(|to| add(g, x, 0, to));
        g.fill(x, 1);
    }
}

/// One fork and one join, with a long chain after them.
fn wide_fork_join(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    (1..=size / 2).for_each(|to| add(g, x, 0, to));
    (0..size / 2).for_each(|_| g.fill(x, 1));
}

/// Each element is worked on twice, and apart from all others.
fn disjoint_ranges(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    (0..size).for_each(|step| add(g, x, 0, 1 + step % (size / 2)));
}

/// Each division and each index can end the run.
fn scalar_checks(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    let rest = g.var(g.value(u32::MAX));
    for _ in 0..size / 2 {
        let divisor = g.load(x, g.and(g.value(rest), g.value(1)));
        g.set(rest, g.div(g.value(rest), divisor));
        add(g, x, 0, 1);
    }
}

fn sibling_ifs(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    for _ in 0..size / 2 {
        g.if_else(g.lt(g.load(x, g.value(1)), g.value(9)), || add(g, x, 0, 1), || ());
    }
}

fn else_if_chain(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    let choice = g.cast::<usize, _>(g.load(x, g.value(0)));
    let cases = (0..size).fold(g.cases(), |cases, index| {
        cases.case(|| g.eq(choice, g.value(index)), || add(g, x, 0, 1))
    });
    cases.otherwise(|| ());
}

/// Unrolling makes about fifty nodes of each.
fn sibling_loops(g: &Builder<'_>, x: SliceMut<u32>, size: usize) {
    for _ in 0..size / 50 {
        let goes_on = || g.lt(g.load(x, g.value(1)), g.value(9));
        g.repeat_while(Hints::new(), goes_on, |_| add(g, x, 0, 1));
    }
}

/// A ring of buffers, each of which can come to hold any other's contents.
fn swaps_in_a_loop(g: &Builder<'_>, _: SliceMut<u32>, size: usize) {
    let ring: Vec<_> = (0..size / 2).map(|_| g.scratch::<u32>("link", 1, 1)).collect();
    g.for_range(Hints::new(), g.value(0), g.value(3), |_, _| {
        for pair in ring.windows(2) {
            g.call(&accumulate).arg(pair[0]).arg(pair[1]).finish();
            g.swap(pair[0], pair[1]);
        }
    });
}
