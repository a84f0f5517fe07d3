//! Finds the earlier nodes that a node conflicts with.

use std::collections::BTreeMap;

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
    /// Notes the uses of the node at `position`, and leaves in `earlier` the positions that it must
    /// follow, in order.
    pub(super) fn add(&mut self, position: usize, uses: &[Use], earlier: &mut Vec<usize>) {
        earlier.clear();
        for &Use { resource, start, end, access } in uses {
            let mut touch = |stretch: &mut Stretch| {
                earlier.extend(stretch.writer);
                match access {
                    Access::Read => stretch.readers.push(position),
                    Access::Write => {
                        earlier.append(&mut stretch.readers);
                        stretch.writer = Some(position);
                    }
                }
            };
            let (first, past) = ((resource, start), (resource, end));
            // Most uses are of exactly one stretch, which needs no boundary changed.
            let mut onwards = self.0.range_mut(first..);
            if let (Some((&from, stretch)), Some((&to, _))) = (onwards.next(), onwards.next())
                && (from, to) == (first, past)
            {
                touch(stretch);
                continue;
            }
            self.split(resource, start);
            self.split(resource, end);
            self.0.range_mut(first..past).for_each(|(_, stretch)| touch(stretch));
            // They are all alike now, and as one they cost the next use of them a single step.
            while access == Access::Write
                && let Some((&inner, _)) = self.0.range(first..past).nth(1)
            {
                self.0.remove(&inner);
            }
        }
        earlier.retain(|&other| other != position);
        earlier.sort_unstable();
        earlier.dedup();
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
