//! Pads the body of a WHILE node that is too short for the driver.
//!
//! On a busy GPU, a body that ends after only one or two kernels can lose the context: the hardware
//! reports that a launch descriptor was invalidated while it was still active (Xid 13). Waiting inside
//! a kernel hardly helps, nor do kernels with programmatic dependent launch (PDL). Each further kernel
//! with a full dependency makes the fault many times rarer. The book's driver page has the measurements.

use crate::schedule::Edge;

/// The minimum chain of kernels in a body: one more than the shortest that has not been seen to fail.
pub(super) const MIN_CHAIN: usize = 4;

/// A node of a loop's body.
pub(super) struct Link<'n> {
    pub(super) after: &'n [Edge],
    /// How many kernels it launches in a row in every iteration, whatever the arguments of the run.
    pub(super) kernels: usize,
}

/// A chain of idle kernels to append to a loop's body.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Padding {
    /// The positions of the body's leaf nodes, which the chain depends on.
    pub(super) after: Vec<usize>,
    pub(super) kernels: usize,
}

impl Padding {
    /// The padding that `body` needs. Each leaf node signals the WHILE node separately, so the path
    /// to every leaf must be long enough.
    pub(super) fn of(body: &[Link<'_>]) -> Self {
        let (mut lengths, mut is_leaf) = (Vec::<usize>::new(), vec![true; body.len()]);
        for &Link { after, kernels } in body {
            let own = |pdl: bool| if pdl { 0 } else { kernels };
            let paths = after.iter().map(|edge| lengths[edge.from] + own(edge.pdl));
            lengths.push(paths.max().unwrap_or(own(false)));
            for edge in after {
                is_leaf[edge.from] = false;
            }
        }
        let after: Vec<_> = (0..body.len()).filter(|&position| is_leaf[position]).collect();
        let ends = || after.iter().map(|&position| lengths[position]);
        let kernels = if ends().all(|length| length >= MIN_CHAIN) {
            0
        } else {
            MIN_CHAIN.saturating_sub(ends().max().unwrap_or(0)).max(1)
        };
        Self { after, kernels }
    }
}

#[cfg(test)]
#[path = "../../../tests/unit/padding.rs"]
mod tests;
