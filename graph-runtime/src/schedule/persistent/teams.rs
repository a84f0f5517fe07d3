//! Chooses between a block, a cluster and a cooperative grid.
//!
//! A barrier costs tens of nanoseconds in a block, some hundreds in a cluster and over a microsecond
//! in a grid, so the smallest team with about a thread for each iteration is the fastest.

use std::collections::BTreeSet;

use crate::ir::{Parallel, Plan, Stmt, Worker};
use crate::opt::{Capabilities, TeamKind};
use crate::schedule::grids::{MOST_THREADS, WARP};
use crate::types::Const;

/// The most iterations that a thread takes of one loop.
const MOST_WIDTH: u64 = 2;
/// The most that the inner loops of a team may read, for each of its blocks.
const MOST_BYTES_PER_BLOCK: u64 = 256 << 10;
/// More blocks than this size calls for would only lengthen the barriers.
const FEWEST_THREADS: u64 = 128;
/// Larger blocks leave each thread too few registers, so they are used only where these are too small.
const PREFERRED_THREADS: u64 = 512;

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) kind: TeamKind,
    pub(super) blocks: u32,
    pub(super) threads: u32,
    /// The most iterations of a loop whose length each run decides.
    pub(super) most_count: u64,
}

/// What some parallel loops ask of a team.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// The most iterations that have a thread each, and the most that have a warp each.
    threads: u64,
    warps: u64,
    /// The size of the buffers that loops within an iteration read, as a measure of their work.
    bytes: u64,
}

impl Demand {
    /// A length that each run decides counts as `most_count`.
    pub(super) fn of(plan: &Plan, loops: &[&Parallel], most_count: u64) -> Self {
        let (mut demand, mut swept) = (Self::default(), BTreeSet::new());
        for parallel in loops {
            let most = if parallel.worker == Worker::Warp {
                &mut demand.warps
            } else {
                &mut demand.threads
            };
            *most = parallel.count.constant().map_or(most_count, Const::word).max(*most);
            Stmt::each(&parallel.body, &mut |stmt| {
                if let Stmt::Loop { .. } | Stmt::Parallel(_) = stmt {
                    Stmt::each_instr(&stmt.bodies()[0], |instr, _| {
                        swept.extend(instr.access().map(|(element, _)| element.buffer));
                    });
                }
            });
        }
        let sized = swept
            .into_iter()
            .map(|id| &plan.buffers[id])
            .filter(|buffer| buffer.len.constant().is_some());
        demand.bytes =
            sized.fold(0, |bytes, buffer| bytes.saturating_add(buffer.max_bytes() as u64));
        demand
    }

    /// The best team up to the kind `largest`, or a clause that says why there is none.
    pub(super) fn team(
        mut self,
        capabilities: &dyn Capabilities,
        largest: TeamKind,
    ) -> Result<Size, String> {
        let (mut why, forced) = (None, capabilities.forced_team());
        // A team of one block would show nothing of the barriers between blocks.
        if forced > Some(TeamKind::Block) {
            self.threads = self.threads.max(4 * FEWEST_THREADS);
        }
        let mut kinds = [TeamKind::Block, TeamKind::Cluster, TeamKind::Grid];
        // Two inner loops for each thread of one SM take longer than the barriers of a cluster.
        if self.bytes > 0 && self.threads > MOST_THREADS.into() {
            kinds.swap(0, 1);
        }
        for kind in kinds {
            if forced.map_or(kind <= largest, |forced| kind == forced)
                && self.fit(kind, kind.most_blocks()).is_some()
            {
                match capabilities.resident_blocks(kind) {
                    Ok(blocks) => match self.fit(kind, blocks.min(kind.most_blocks())) {
                        Some(size) => return Ok(size),
                        None => {
                            why = Some(format!(
                                "the device holds only {blocks} blocks of it together"
                            ));
                        }
                    },
                    Err(reason) => why = Some(reason),
                }
            }
        }
        Err(why.unwrap_or_else(|| {
            "its parallel loops are long enough to be faster as kernels of their own".to_owned()
        }))
    }

    fn fit(self, kind: TeamKind, available: u32) -> Option<Size> {
        // A cluster's size is a power of two.
        let available = if kind == TeamKind::Cluster {
            1 << available.checked_ilog2()?
        } else {
            u64::from(available)
        };
        (kind == TeamKind::Grid || self.bytes <= available * MOST_BYTES_PER_BLOCK).then_some(())?;
        let for_warps = self.warps.saturating_mul(WARP.into());
        let (wanted, needed) =
            (for_warps.max(self.threads), for_warps.max(self.threads.div_ceil(MOST_WIDTH)));
        (needed <= available * u64::from(MOST_THREADS)).then_some(())?;

        let per_block = |total: u64| total.div_ceil(available.max(1)).next_power_of_two();
        let threads = match kind {
            // With one block the order of a reduction needs no power of two.
            TeamKind::Block if wanted <= MOST_THREADS.into() => {
                wanted.max(1).next_multiple_of(WARP.into())
            }
            TeamKind::Block => needed.next_multiple_of(WARP.into()),
            _ => per_block(wanted).clamp(FEWEST_THREADS, PREFERRED_THREADS).max(per_block(needed)),
        };
        let total = if wanted <= threads * available { wanted } else { needed };
        let blocks = total.div_ceil(threads).max(1);
        let blocks = if kind == TeamKind::Cluster { blocks.next_power_of_two() } else { blocks };
        Some(Size {
            kind,
            blocks: blocks.try_into().ok()?,
            threads: threads.try_into().ok()?,
            most_count: 0,
        })
    }
}
