//! Finds the earlier nodes that a node conflicts with.

use std::collections::{BTreeMap, BTreeSet};

use super::{Resource, Use};
use crate::plan::Access;

/// Who has touched the elements from one boundary up to the next.
#[derive(Clone, Default)]
struct Stretch {
    writer: Option<usize>,
    /// Since the writer.
    readers: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Hazards(BTreeMap<(Resource, usize), Stretch>);

impl Hazards {
    /// Notes the uses of the node at `position`, and gives the positions that it must follow.
    pub(super) fn add(&mut self, position: usize, uses: &BTreeSet<Use>) -> BTreeSet<usize> {
        let mut earlier = BTreeSet::new();
        for &Use { resource, start, end, access } in uses {
            self.split(resource, start);
            self.split(resource, end);
            let (first, end) = ((resource, start), (resource, end));
            for (_, stretch) in self.0.range_mut(first..end) {
                earlier.extend(stretch.writer);
                match access {
                    Access::Read => stretch.readers.push(position),
                    Access::Write => {
                        earlier.extend(stretch.readers.drain(..));
                        stretch.writer = Some(position);
                    }
                }
            }
            // They are all alike now, and as one they cost the next use of them a single step.
            while access == Access::Write
                && let Some((&inner, _)) = self.0.range(first..end).nth(1)
            {
                self.0.remove(&inner);
            }
        }
        earlier.remove(&position);
        earlier
    }

    fn split(&mut self, resource: Resource, at: usize) {
        if !self.0.contains_key(&(resource, at)) {
            let around = self.0.range((resource, 0)..(resource, at)).next_back();
            self.0.insert(
                (resource, at),
                around.map(|(_, stretch)| stretch.clone()).unwrap_or_default(),
            );
        }
    }
}
