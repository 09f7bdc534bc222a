//! The centres, and squared distances to them.
//!
//! R adds a distance's terms in the order of the coordinates. Vector instructions keep that order
//! if each lane has a centre of its own, so the centres are also held in *blocks* of `W`.

use super::points::{fill_by_points, Points};
use crate::host::filled::scratch;
use crate::host::team::{Finished, Team};
use crate::runtime::{try_collect, with_wide_vectors};

/// After each stretch of this many coordinates, a block may be found to be too far away.
const STRETCH: usize = 16;

pub(super) struct Centres<const W: usize> {
    width: usize,
    rows: Vec<f64>,
    /// For each block, each coordinate of its centres. A lane with no centre is infinitely far.
    blocks: Vec<[f64; W]>,
    /// The number of points in each cluster.
    pub sizes: Vec<usize>,
}

/// The distances from `x` to two centres, rounded as in R.
#[inline(always)]
pub(super) fn exact_distances(x: &[f64], [a, b]: [&[f64]; 2]) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for ((x, a), b) in x.iter().zip(a).zip(b) {
        sums = [sums[0] + (x - a) * (x - a), sums[1] + (x - b) * (x - b)];
    }
    sums
}

/// A distance whose terms are added in a quicker order than R's.
#[inline(always)]
pub(super) fn rough_distance(a: &[f64], b: &[f64]) -> f64 {
    let (a, b, mut sums) = (a.chunks_exact(4), b.chunks_exact(4), [0.0; 4]);
    let mut rest = 0.0;
    for (a, b) in a.remainder().iter().zip(b.remainder()) {
        rest += (a - b) * (a - b);
    }
    for (a, b) in a.zip(b) {
        for lane in 0..4 {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3]) + rest
}

impl<const W: usize> Centres<W> {
    /// `rows` has one centre after the other.
    pub fn new(rows: Vec<f64>, width: usize) -> Finished<Self> {
        let count = rows.len() / width;
        let far = std::iter::repeat_n([f64::INFINITY; W], count.div_ceil(W) * width);
        let mut centres = Self {
            width,
            rows,
            blocks: try_collect(far)?,
            sizes: vec![0; count],
        };
        (0..count).for_each(|centre| centres.copy_to_block(centre));
        Ok(centres)
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    #[inline(always)]
    pub fn block_count(&self) -> usize {
        self.count().div_ceil(W)
    }

    /// The terms of one point's distances to all the centres.
    pub fn terms(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub fn get(&self, centre: usize) -> &[f64] {
        &self.rows[centre * self.width..][..self.width]
    }

    pub fn rows(&self) -> &[f64] {
        &self.rows
    }

    #[inline(always)]
    fn copy_to_block(&mut self, centre: usize) {
        let block = &mut self.blocks[centre / W * self.width..][..self.width];
        for (lanes, &value) in block.iter_mut().zip(&self.rows[centre * self.width..]) {
            lanes[centre % W] = value;
        }
    }

    /// Gives a centre the coordinates `new(its own, those of x)`.
    #[inline(always)]
    pub fn shift(&mut self, centre: usize, x: &[f64], new: impl Fn(f64, f64) -> f64) {
        for (own, &x) in self.rows[centre * self.width..].iter_mut().zip(x) {
            *own = new(*own, x);
        }
        self.copy_to_block(centre);
    }

    /// The distances from `x` to a block's centres, rounded as in R. There are none if a part of
    /// each sum shows that they `are_too_far`.
    #[inline(always)]
    pub fn distances(
        &self,
        block: usize,
        x: &[f64],
        are_too_far: impl Fn(&[f64; W]) -> bool,
    ) -> Option<[f64; W]> {
        let (block, mut sums) = (&self.blocks[block * self.width..][..self.width], [0.0; W]);
        for (x, stretch) in x.chunks(STRETCH).zip(block.chunks(STRETCH)) {
            for (x, lanes) in x.iter().zip(stretch) {
                for lane in 0..W {
                    sums[lane] += (x - lanes[lane]) * (x - lanes[lane]);
                }
            }
            if are_too_far(&sums) {
                return None;
            }
        }
        Some(sums)
    }

    /// The `N` centres that are nearest to `x`, in order. Of two that are as near, the earlier one
    /// comes first.
    #[inline(always)]
    pub fn nearest<const N: usize>(&self, x: &[f64]) -> [u32; N] {
        // Distances have the order of their bits, with that to an empty cluster last, and integers
        // are chosen without a branch.
        let (mut least, mut found) = ([f64::INFINITY.to_bits(); N], [0; N]);
        for block in 0..self.block_count() {
            let limit = f64::from_bits(least[N - 1]);
            let are_too_far = |sums: &[f64; W]| {
                block > 0 && !sums.iter().fold(false, |any, &d| any | (d < limit))
            };
            let Some(distances) = self.distances(block, x, are_too_far) else {
                continue;
            };
            for (lane, distance) in distances.into_iter().enumerate() {
                let (bits, centre) = (distance.to_bits(), (block * W + lane) as u32);
                for place in (0..N).rev() {
                    let is_nearer = bits < least[place];
                    if place + 1 < N {
                        least[place + 1] = [least[place + 1], least[place]][usize::from(is_nearer)];
                        found[place + 1] = [found[place + 1], found[place]][usize::from(is_nearer)];
                    }
                    least[place] = least[place].min(bits);
                    found[place] = if is_nearer { centre } else { found[place] };
                }
            }
        }
        found
    }

    /// [`Centres::nearest`] for each point.
    pub fn assign<const N: usize>(&self, team: &Team, points: &Points) -> Finished<Vec<[u32; N]>> {
        let mut all = try_collect(std::iter::repeat_n([0; N], points.count))?;
        fill_by_points(team, (&mut all, 1), self.terms(), |first, part| {
            with_wide_vectors(
                #[inline(always)]
                || {
                    for (n, nearest) in part.iter_mut().enumerate() {
                        *nearest = self.nearest(points.get(first + n));
                    }
                },
            );
            Ok(())
        })?;
        Ok(all)
    }

    /// Moves each centre to the mean of the points that have it first in `clusters`. That of an
    /// empty cluster is not a number.
    pub fn average<const N: usize>(
        &mut self,
        team: &Team,
        points: &Points,
        clusters: &[[u32; N]],
    ) -> Finished<()> {
        self.rows = scratch(self.rows.len())?;
        self.sizes.fill(0);
        points.sweep(
            team,
            self.width,
            #[inline(always)]
            |n| {
                let own = clusters[n][0] as usize;
                self.sizes[own] += 1;
                for (sum, x) in self.rows[own * self.width..].iter_mut().zip(points.get(n)) {
                    *sum += x;
                }
                false
            },
        )?;
        for centre in 0..self.count() {
            let size = self.sizes[centre] as f64;
            self.shift(centre, points.get(0), |sum, _| sum / size);
        }
        Ok(())
    }
}
