//! How many programs are drawn, and from which seed.

use std::fmt::Debug;
use std::str::FromStr;

use proptest::test_runner::{Config, RngSeed};

pub(crate) const PROGRAMS: &str = "GRAPH_TEST_PROGRAMS";
pub(crate) const SEED: &str = "GRAPH_TEST_SEED";

/// The value of an environment variable, if it is set.
pub(crate) fn setting<T: FromStr<Err: Debug>>(variable: &str) -> Option<T> {
    let text = std::env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|error| panic!("{variable} is `{text}`: {error:?}")))
}

/// Draws the same `programs` each time, unless the environment asks for others.
pub(crate) fn config(programs: u32) -> Config {
    Config {
        cases: setting(PROGRAMS).unwrap_or(programs),
        rng_seed: RngSeed::Fixed(setting(SEED).unwrap_or(0)),
        failure_persistence: None,
        max_shrink_iters: 20_000,
        max_shrink_time: 30_000,
        ..Config::default()
    }
}
