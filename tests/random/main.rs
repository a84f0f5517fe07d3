//! Random programs, on every executor, against an evaluator that shares no code with them.
//!
//! `GRAPH_TEST_PROGRAMS` says how many to draw, and `GRAPH_TEST_SEED` which. A failure is shrunk,
//! and printed as the `graph!` that shows it.

#[macro_use]
mod language;

mod algebra;
mod compare;
mod evaluate;
mod gpu;
mod host;
mod limits;
mod sample;
mod stand_in;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

/// The same `count` values each time.
fn draw<S: Strategy>(strategy: &S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    let next = |_| strategy.new_tree(&mut runner).expect("nothing is filtered out").current();
    (0..count).map(next).collect()
}
