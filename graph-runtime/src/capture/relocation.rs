//! Compares two recordings of a block, and moves their temporaries to memory of the graph's.
//!
//! While the first recording is alive, the driver gives the second one other addresses. A word that has
//! moved by just as much as the allocation that it points into or next to is certain to be a pointer. Any
//! other difference comes from the host.
//!
//! Temporaries keep the driver's layout, which already reuses an address once it is freed, and only the
//! gaps in it are closed. So a pointer to the end of one, which is also the start of the next, stays right.
//! No gap is closed near a pointer that lies outside them all, as it may have come from either side.

use std::ops::Range;

use crate::cuda::{Action, Entry, Transcript};

/// Addresses keep their remainders by this, as libraries choose kernels by alignment and round pointers up.
const ALIGNMENT: u64 = 1024;
/// How far outside its temporary a pointer may lie. cuSOLVER passes the parts of a workspace that only
/// a larger problem has, and code from Fortran the place before its first element.
const REACH: u64 = 2 << 20;
const WORD: usize = size_of::<u64>();

/// What a message calls the first thing in which two recordings differ.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Difference(pub(super) String);

/// An allocation of the first recording, and how far it lies from that of the second.
struct Temporary {
    range: Range<u64>,
    displacement: u64,
}

/// The eight bytes at `offset` in a node's arguments, which hold `address`.
struct Pointer {
    node: usize,
    offset: usize,
    address: u64,
}

/// Neighbouring temporaries, which move together to `offset`.
struct Region {
    range: Range<u64>,
    offset: u64,
}

pub(super) struct Relocation {
    pointers: Vec<Pointer>,
    /// In ascending order.
    regions: Vec<Region>,
}

impl Relocation {
    pub(super) fn between(first: &Transcript, second: &Transcript) -> Result<Self, Difference> {
        let pairs = || first.0.iter().zip(&second.0);
        let is_alike = |a: &Entry, b: &Entry| {
            (&a.action, &a.after, a.arguments.len()) == (&b.action, &b.after, b.arguments.len())
        };
        if let Some((entry, _)) = pairs().find(|(a, b)| !is_alike(a, b)) {
            return Err(Difference(entry.describe(None)));
        }
        if first.0.len() != second.0.len() {
            return Err(Difference("the number of nodes".to_owned()));
        }
        let temporaries: Vec<_> = pairs().filter_map(|(a, b)| Temporary::of(a, b)).collect();
        if temporaries.iter().any(|temporary| temporary.displacement == 0) {
            return Err(Difference("whether a temporary is new".to_owned()));
        }
        let mut pointers = Vec::new();
        for (node, (a, b)) in pairs().enumerate().filter(|(_, (a, b))| a.arguments != b.arguments) {
            let found = pointers_of(a, b, &temporaries)?;
            pointers.extend(found.into_iter().map(|(offset, address)| Pointer {
                node,
                offset,
                address,
            }));
        }
        let spans = pointers.iter().filter_map(|pointer| pointer.stray_span(&temporaries));
        let ranges = temporaries.iter().map(|temporary| temporary.range.clone());
        Ok(Self { regions: regions(ranges.chain(spans).collect()), pointers })
    }

    /// How much memory the temporaries need, at any alignment.
    pub(super) fn bytes(&self) -> u64 {
        self.regions.last().map_or(0, |last| last.end() + ALIGNMENT)
    }

    /// Points the first recording at [`bytes`](Self::bytes) bytes from `memory` on.
    pub(super) fn apply(&self, first: &mut Transcript, memory: u64) {
        let base = memory.next_multiple_of(ALIGNMENT);
        for &Pointer { node, offset, address } in &self.pointers {
            let region =
                &self.regions[self.regions.partition_point(|region| region.range.end < address)];
            let moved = base + region.offset + (address - region.range.start);
            first.0[node].arguments[offset..][..WORD].copy_from_slice(&moved.to_ne_bytes());
        }
    }
}

impl Temporary {
    fn of(a: &Entry, b: &Entry) -> Option<Self> {
        let Action::Allocate { bytes } = a.action else { return None };
        let start = a.word(0)?;
        Some(Self { range: start..start + bytes, displacement: b.word(0)?.wrapping_sub(start) })
    }

    /// Whether a word that is `first` and then `second` is a pointer that has come from it.
    fn explains(&self, first: u64, second: u64) -> bool {
        self.distance(first) <= REACH && second.wrapping_sub(first) == self.displacement
    }

    /// Zero within it, and at its end.
    fn distance(&self, address: u64) -> u64 {
        address.abs_diff(address.clamp(self.range.start, self.range.end))
    }
}

impl Pointer {
    /// If it is outside all `temporaries`, a range that holds it and each that it may have come from.
    fn stray_span(&self, temporaries: &[Temporary]) -> Option<Range<u64>> {
        let near = temporaries.iter().filter(|temporary| temporary.distance(self.address) <= REACH);
        let cover = |span: Range<u64>, Temporary { range, .. }: &Temporary| {
            span.start.min(range.start)..span.end.max(range.end)
        };
        let is_stray = near.clone().all(|temporary| temporary.distance(self.address) > 0);
        is_stray.then(|| near.fold(self.address..self.address, cover))
    }
}

impl Region {
    fn end(&self) -> u64 {
        self.offset + (self.range.end - self.range.start)
    }
}

/// The offset and the address of each pointer to a temporary among the arguments of `a`.
fn pointers_of(
    a: &Entry,
    b: &Entry,
    temporaries: &[Temporary],
) -> Result<Vec<(usize, u64)>, Difference> {
    let (mut pointers, mut unexplained) = (Vec::new(), b.arguments.clone());
    // Aligned words first, and then those of a packed struct.
    let offsets = 0..a.arguments.len();
    for offset in offsets.clone().step_by(WORD).chain(offsets.filter(|offset| offset % WORD != 0)) {
        let (Some(first), Some(second)) = (a.word(offset), unexplained[offset..].first_chunk_mut())
        else {
            continue;
        };
        let moved = u64::from_ne_bytes(*second);
        if moved != first && temporaries.iter().any(|temporary| temporary.explains(first, moved)) {
            pointers.push((offset, first));
            *second = first.to_ne_bytes();
        }
    }
    match a.arguments.iter().zip(&unexplained).position(|(a, b)| a != b) {
        Some(offset) => Err(Difference(a.describe(Some(offset)))),
        None => Ok(pointers),
    }
}

fn regions(mut ranges: Vec<Range<u64>>) -> Vec<Region> {
    ranges.sort_by_key(|range| range.start);
    let mut regions = Vec::<Region>::new();
    for range in ranges {
        let start = range.start - range.start % ALIGNMENT;
        match regions.last_mut() {
            Some(last) if start <= last.range.end => last.range.end = last.range.end.max(range.end),
            last => {
                let offset = last.map_or(0, |last| last.end().next_multiple_of(ALIGNMENT));
                regions.push(Region { range: start..range.end, offset });
            }
        }
    }
    regions
}
