//! Agglomerative clustering, by Lance and Williams's updates and a list of nearest neighbours.
//!
//! A cluster goes by its first member, and knows its nearest among the later ones. That is sought
//! again whenever it is merged, and a tie goes to the first, which is what settles R's ties. The
//! search skips most of a row by a lower bound for each block of it.

use std::sync::Mutex;

use super::copies::packed_before;
use super::filled::{scratch, Filled};
use super::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::Run;
use crate::threads::lock;

const BLOCK: usize = 64;
/// No update of smaller values overflows.
const LARGEST: f64 = 1e100;

#[derive(Clone, Copy, PartialEq)]
pub enum Linkage {
    Ward,
    /// Ward's, on the squares of the dissimilarities.
    WardSquared,
    Single,
    Complete,
    Average,
    McQuitty,
    Median,
    Centroid,
}

impl Linkage {
    /// From a third cluster to the union of two. `a` and `b` are its dissimilarities to those, and
    /// `between` is their own. The sizes are theirs and then its own.
    #[inline(always)]
    fn update(self, [a, b, between]: [f64; 3], [m, n, own]: [f64; 3]) -> f64 {
        match self {
            Self::Ward | Self::WardSquared => {
                ((m + own) * a + (n + own) * b - own * between) / (m + n + own)
            }
            Self::Single => a.min(b),
            Self::Complete => a.max(b),
            Self::Average => (m * a + n * b) / (m + n),
            Self::McQuitty => (a + b) / 2.0,
            Self::Median => (a + b - between / 2.0) / 2.0,
            Self::Centroid => (m * a + n * b - m * n * between / (m + n)) / (m + n),
        }
    }
}

/// The dissimilarities from one cluster to the later ones, and a lower bound for each block of them.
struct Row<'a> {
    cells: &'a mut [f64],
    bounds: &'a mut [f64],
}

/// The least of the `values`, with the first place that has it.
fn least(values: impl Iterator<Item = f64>) -> (f64, usize) {
    let better = |best: (f64, usize), next: (f64, usize)| if next.0 < best.0 { next } else { best };
    values.zip(0..).fold((f64::INFINITY, 0), better)
}

impl Row<'_> {
    /// Returns whether all the `given` values are ones whose order and updates are certain.
    fn fill(&mut self, given: Run, linkage: Linkage) -> bool {
        let mut is_usual = true;
        given.zip(self.cells.iter_mut(), |value, cell| {
            is_usual &= value.abs() <= LARGEST && (value != 0.0 || value.is_sign_positive());
            *cell = value
                * if linkage == Linkage::WardSquared {
                    value
                } else {
                    1.0
                };
        });
        for (bound, block) in self.bounds.iter_mut().zip(self.cells.chunks(BLOCK)) {
            *bound = least(block.iter().copied()).0;
        }
        is_usual
    }

    /// The least dissimilarity to a cluster that is left, and its place. `sizes` has a number for
    /// each cell, which is 0 if that cluster is gone.
    fn nearest(&mut self, sizes: &[f64]) -> (f64, usize) {
        loop {
            let (bound, block) = least(self.bounds.iter().copied());
            if bound == f64::INFINITY {
                return (bound, 0);
            }
            let start = block * BLOCK;
            let pairs = self.cells[start..].iter().zip(&sizes[start..]).take(BLOCK);
            let left = pairs.map(|(&cell, &size)| if size > 0.0 { cell } else { f64::INFINITY });
            let (found, place) = least(left);
            if found == bound {
                return (found, start + place);
            }
            self.bounds[block] = found;
        }
    }

    #[inline(always)]
    fn set(&mut self, place: usize, value: f64) {
        if value < std::mem::replace(&mut self.cells[place], value) {
            self.bounds[place / BLOCK] = self.bounds[place / BLOCK].min(value);
        }
    }
}

struct Forest<'a> {
    linkage: Linkage,
    rows: Vec<Row<'a>>,
    sizes: Vec<f64>,
    /// The clusters that are left, in their order.
    left: Vec<usize>,
    /// Each cluster's least dissimilarity to a later one, and which that is.
    nearest: Vec<(f64, usize)>,
    /// Each cluster's dissimilarities to the two that are being merged.
    pairs: Vec<[f64; 2]>,
}

impl Forest<'_> {
    fn seek(&mut self, own: usize) {
        let (value, place) = self.rows[own].nearest(&self.sizes[own + 1..]);
        self.nearest[own] = (value, own + 1 + place);
    }

    /// Merges the closest clusters. Returns those and their dissimilarity.
    fn merge(&mut self) -> ([usize; 2], f64) {
        let first = self.left[least(self.left.iter().map(|&own| self.nearest[own].0)).1];
        let (between, second) = self.nearest[first];
        self.left.retain(|&own| own != second);
        let [m, n] = [first, second].map(|own| self.sizes[own]);
        let locate = |a: usize, b: usize| (a.min(b), a.abs_diff(b) - 1);
        let others = self.left.iter().copied().filter(|&own| own != first);
        // Most of these cells are far from the cache, and a loop that only reads them waits for many at once.
        let pair = |own| {
            [locate(own, first), locate(own, second)]
                .map(|(row, place)| self.rows[row].cells[place])
        };
        self.pairs.clear();
        self.pairs.extend(others.clone().map(pair));
        for (own, &[a, b]) in others.zip(&self.pairs) {
            let value = (self.linkage).update([a, b, between], [m, n, self.sizes[own]]);
            let (row, place) = locate(own, first);
            self.rows[row].set(place, value);
            if own < first && value < self.nearest[own].0 {
                self.nearest[own] = (value, first);
            }
        }
        (self.sizes[first], self.sizes[second]) = (m + n, 0.0);
        for place in 0..self.left.partition_point(|&own| own < second) {
            let own = self.left[place];
            if [first, second].contains(&self.nearest[own].1) {
                self.seek(own);
            }
        }
        ([first, second], between)
    }
}

/// Clusters `count` objects by their dissimilarities, as a `dist` object has them. `out` gets four
/// columns of that length: the two of R's `merge`, the heights, and the order of the leaves.
pub fn agglomerate(
    team: &Team,
    (given, count): (Run, usize),
    linkage: Linkage,
    out: Filled,
) -> Finished<()> {
    let blocks = (1..count)
        .map(|length| length.div_ceil(BLOCK))
        .sum::<usize>();
    let mut memory = scratch::<f64>(team, given.len() + blocks)?;
    let mut rest = memory.as_mut_slice();
    let mut take = |length: usize| {
        let (own, later) = std::mem::take(&mut rest).split_at_mut(length);
        rest = later;
        own
    };
    let row = |length: usize| {
        let (cells, bounds) = (take(length), take(length.div_ceil(BLOCK)));
        Mutex::new(Row { cells, bounds })
    };
    let rows: Vec<_> = (0..count).rev().map(row).collect();
    team.over(Pieces::new(count, (1 << 16) / count), |mut piece| {
        let is_usual = piece.all(|own| {
            let start = packed_before(own, count);
            lock(&rows[own]).fill(given.part(start..start + count - own - 1), linkage)
        });
        is_usual.then_some(()).ok_or(Unfinished::Undecided(
            "a dissimilarity is missing, huge or a negative zero",
        ))
    })?;
    let mut forest = Forest {
        linkage,
        rows: rows.into_iter().flat_map(Mutex::into_inner).collect(),
        sizes: vec![1.0; count],
        left: (0..count).collect(),
        nearest: vec![(0.0, 0); count],
        pairs: Vec::new(),
    };
    (0..count).for_each(|own| forest.seek(own));

    // R numbers objects from -1 down and merges from 1 up, and names an object before a merge.
    let mut labels: Vec<_> = (1..=count as isize).map(|n| -n).collect();
    let mut merges = Vec::new();
    for step in 0..count - 1 {
        team.look()?;
        let ([first, second], height) = forest.merge();
        let mut pair = [labels[first], labels[second]];
        pair.sort_by_key(|&label| label.max(0));
        labels[first] = step as isize + 1;
        merges.push(pair);
        let is_squared = linkage == Linkage::WardSquared;
        out.set(step, pair[0] as f64);
        out.set(count + step, pair[1] as f64);
        out.set(
            2 * count + step,
            if is_squared { height.sqrt() } else { height },
        );
    }
    let (mut unseen, mut place) = (vec![labels[0]], 3 * count);
    while let Some(label) = unseen.pop() {
        if label > 0 {
            unseen.extend(merges[label as usize - 1].iter().rev());
        } else {
            out.set(place, -label as f64);
            place += 1;
        }
    }
    Ok(())
}
