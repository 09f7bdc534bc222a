//! Divides many keys into buckets that one thread can sort in its cache.
//!
//! The bounds come from a sample. Keys that equal a bound have a bucket of their own, so that ties
//! never make a large one that needs sorting.

use std::ops::Range;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use super::super::filled::scratch;
use super::super::team::{Finished, Pieces, Team};

/// One thread takes up to this many keys with no buckets.
pub(super) const FEW_KEYS: usize = 1 << 15;
const SAMPLES_PER_BOUND: usize = 16;

pub(super) struct Buckets {
    /// The last is the largest key.
    bounds: Vec<u64>,
    /// The bucket of each key.
    chosen: Vec<AtomicU16>,
    pub pieces: Pieces,
    /// For each piece, where its first key of each bucket belongs in the sorted order.
    firsts: Vec<Vec<u32>>,
    /// Where each bucket starts in that order, and then where the last ends.
    edges: Vec<u32>,
}

impl Buckets {
    /// About this `many` of them, for fewer than 2^32 keys.
    pub fn new(
        team: &Team,
        count: usize,
        many: usize,
        key: impl Fn(usize) -> u64 + Sync,
    ) -> Finished<Self> {
        // Multiples of the golden ratio fall in step with no period that the data may have.
        let spread =
            |n: u64| (u128::from(n.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * count as u128) >> 64;
        let places = 0..((many - 1) * SAMPLES_PER_BOUND) as u64;
        let mut sample: Vec<_> = places.map(|n| key(spread(n) as usize)).collect();
        sample.sort_unstable();
        let sample = sample.into_iter().skip(SAMPLES_PER_BOUND / 2);
        let mut bounds: Vec<_> = sample
            .step_by(SAMPLES_PER_BOUND)
            .chain([u64::MAX])
            .collect();
        bounds.dedup();
        let tree = as_tree(&bounds);

        let (chosen, pieces) = (
            scratch::<AtomicU16>(team, count)?,
            Pieces::new(count, 1 << 13),
        );
        let mut firsts = team.map(pieces.count(), |n| {
            let mut counts = vec![0_u32; 2 * bounds.len()];
            let mut note = |place: usize, key: u64, above: usize| {
                let bucket = 2 * above + usize::from(bounds[above] == key);
                chosen[place].store(bucket as u16, Relaxed);
                counts[bucket] += 1;
            };
            let places = pieces.get(n);
            for start in places.clone().step_by(LANES) {
                let keys = std::array::from_fn(|lane| key((start + lane).min(places.end - 1)));
                let above = bounds_below(&tree, keys);
                (start..places.end.min(start + LANES))
                    .for_each(|place| note(place, keys[place - start], above[place - start]));
            }
            Ok(counts)
        })?;
        let (mut edges, mut total) = (vec![0], 0);
        for bucket in 0..2 * bounds.len() {
            for counts in &mut firsts {
                total += std::mem::replace(&mut counts[bucket], total);
            }
            edges.push(total);
        }
        Ok(Self {
            bounds,
            chosen,
            pieces,
            firsts,
            edges,
        })
    }

    pub fn count(&self) -> usize {
        2 * self.bounds.len()
    }

    /// The places of a bucket's keys in the sorted order.
    pub fn range(&self, bucket: usize) -> Range<usize> {
        self.edges[bucket] as usize..self.edges[bucket + 1] as usize
    }

    /// The bucket that has this place in the sorted order.
    pub fn at(&self, place: usize) -> usize {
        self.edges.partition_point(|&edge| edge as usize <= place) - 1
    }

    /// The key that all in the bucket share, if it is such a one.
    pub fn tie(&self, bucket: usize) -> Option<u64> {
        (bucket % 2 == 1).then(|| self.bounds[bucket / 2])
    }

    pub fn of(&self, place: usize) -> usize {
        self.chosen[place].load(Relaxed).into()
    }

    /// Visits each key's place in a piece, with its place once the keys are grouped by bucket.
    #[inline(always)]
    pub fn group(&self, piece: usize, mut visit: impl FnMut(usize, usize)) {
        let mut next = self.firsts[piece].clone();
        for place in self.pieces.get(piece) {
            let slot = &mut next[self.of(place)];
            visit(place, *slot as usize);
            *slot += 1;
        }
    }
}

const LANES: usize = 8;

/// The bounds as a binary tree from place 1 on, where the children of `n` are `2n` and `2n + 1`.
fn as_tree(bounds: &[u64]) -> Vec<u64> {
    let size = bounds.len().next_power_of_two();
    let bound = |node: usize| {
        let level = node.max(1).ilog2();
        let place = (2 * (node.max(1) - (1 << level)) + 1) * (size >> level) / 2;
        bounds[place.saturating_sub(1).min(bounds.len() - 1)]
    };
    (0..size).map(bound).collect()
}

/// How many bounds are below each key. The search has no branch, and no key waits for its own last
/// step.
#[inline(always)]
fn bounds_below(tree: &[u64], keys: [u64; LANES]) -> [usize; LANES] {
    let mut nodes = [1; LANES];
    for _ in 0..tree.len().ilog2() {
        for (node, key) in nodes.iter_mut().zip(keys) {
            *node = 2 * *node + usize::from(tree[*node & (tree.len() - 1)] < key);
        }
    }
    nodes.map(|node| node - tree.len())
}
