//! The centres: which of them are nearest to some points, and where the points put them.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::distances::{as_vector, to_lanes};
use super::points::{fill_by_points, steps_at_once, Points, Tile, TILE};
use crate::host::team::{Finished, Team};
use crate::runtime::with_wide_vectors;

/// Points with fewer coordinates are added up a column at a time.
const NARROW: usize = 4;

pub(super) struct Centres {
    width: usize,
    /// One centre after the other.
    pub rows: Vec<f64>,
    /// The number of points in each cluster.
    pub sizes: Vec<usize>,
}

impl Centres {
    pub fn new(rows: Vec<f64>, width: usize) -> Self {
        let sizes = vec![0; rows.len() / width];
        Self { width, rows, sizes }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.sizes.len()
    }

    #[inline(always)]
    pub fn get(&self, centre: usize) -> &[f64] {
        &self.rows[centre * self.width..][..self.width]
    }

    /// Gives a centre the coordinates `new(its own, those of x)`.
    #[inline(always)]
    pub fn shift(&mut self, centre: usize, x: &[f64], new: impl Fn(f64, f64) -> f64) {
        for (own, &x) in self.rows[centre * self.width..].iter_mut().zip(x) {
            *own = new(*own, x);
        }
    }

    /// The nearest centre to each of a tile's points, and so on up to the `N`th nearest. Of two that
    /// are as near, the earlier one comes first. That of an empty cluster never does.
    #[inline(always)]
    pub fn nearest<const N: usize>(&self, tile: &Tile) -> [[u64; TILE]; N] {
        let (mut least, mut found) = ([[f64::INFINITY; TILE]; N], [[0; TILE]; N]);
        for centre in 0..self.count() {
            let are_too_far = |sums: &[f64; TILE]| {
                (0..TILE).fold(true, |all, lane| all & (sums[lane] >= least[N - 1][lane]))
            };
            let sums = to_lanes(self.get(centre), tile, are_too_far);
            // A change in place would be compiled to masked stores, which some processors are slow at.
            let mut next = ([[0.0; TILE]; N], [[0; TILE]; N]);
            for place in 0..N {
                for lane in 0..TILE {
                    let held = |place: usize| (least[place][lane], found[place][lane]);
                    let (new, own) = ((sums[lane], centre as u64), held(place));
                    let mut chosen = if new.0 < own.0 { new } else { own };
                    if place > 0 {
                        let above = held(place - 1);
                        chosen = if new.0 < above.0 { above } else { chosen };
                    }
                    (next.0[place][lane], next.1[place][lane]) = chosen;
                }
            }
            as_vector(&mut next);
            (least, found) = next;
        }
        found
    }

    /// Gives each point its [`Centres::nearest`] as `choices`. Returns whether any has changed.
    pub fn assign<const N: usize>(
        &self,
        team: &Team,
        points: &Points,
        choices: &mut [[u32; N]],
    ) -> Finished<bool> {
        let has_changed = AtomicBool::new(false);
        fill_by_points(team, (choices, 1), self.rows.len(), |first, part| {
            let (mut tile, mut changes) = (points.new_tile()?, 0);
            with_wide_vectors(
                #[inline(always)]
                || {
                    for (n, some) in part.chunks_mut(TILE).enumerate() {
                        points.copy_tile(first + n * TILE, &mut tile);
                        for (place, found) in self.nearest::<N>(&tile).iter().enumerate() {
                            for (choice, &centre) in some.iter_mut().zip(found) {
                                changes |= choice[place] ^ centre as u32;
                                choice[place] = centre as u32;
                            }
                        }
                    }
                },
            );
            has_changed.fetch_or(changes != 0, Relaxed);
            Ok(())
        })?;
        Ok(has_changed.into_inner())
    }

    /// Moves each centre to the mean of the points that have it first in `choices`. That of an
    /// empty cluster is not a number.
    pub fn average<const N: usize>(
        &mut self,
        team: &Team,
        points: &Points,
        choices: &[[u32; N]],
    ) -> Finished<()> {
        let (width, sums, sizes) = (self.width, &mut self.rows[..], &mut self.sizes[..]);
        sums.fill(0.0);
        sizes.fill(0);
        let at_once = steps_at_once(width);
        for (first, some) in (0..).step_by(at_once).zip(choices.chunks(at_once)) {
            team.look()?;
            let owners = || some.iter().map(|choice| choice[0] as usize);
            if width < NARROW {
                for (j, column) in points.columns.chunks_exact(points.count).enumerate() {
                    for (own, x) in owners().zip(&column[first..]) {
                        sums[own * width + j] += x;
                        sizes[own] += usize::from(j == 0);
                    }
                }
                continue;
            }
            with_wide_vectors(
                #[inline(always)]
                || {
                    for (n, own) in (first..).zip(owners()) {
                        sizes[own] += 1;
                        for (sum, x) in sums[own * width..].iter_mut().zip(points.get(n)) {
                            *sum += x;
                        }
                    }
                },
            );
        }
        for (centre, &size) in sums.chunks_exact_mut(width).zip(&*sizes) {
            centre.iter_mut().for_each(|sum| *sum /= size as f64);
        }
        Ok(())
    }
}
