//! The data, with each point's coordinates side by side.

use std::sync::Mutex;

use crate::host::filled::scratch;
use crate::host::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::with_wide_vectors;
use crate::threads::lock;

/// No sum of squares overflows below this.
const LARGEST: f64 = 1e100;
/// The terms of distances that a thread adds up between two looks, and at least in a piece.
const TERMS_AT_ONCE: usize = 1 << 18;
/// What any step takes beside its terms, counted in terms.
const TERMS_PER_STEP: usize = 16;

pub(super) struct Points<'a> {
    pub count: usize,
    pub width: usize,
    /// R's own matrix.
    pub columns: &'a [f64],
    rows: Vec<f64>,
}

pub(super) fn require_moderate(values: &[f64]) -> Finished<()> {
    let is_moderate = |all, value: &f64| all & (value.abs() <= LARGEST);
    match values.iter().fold(true, is_moderate) {
        true => Ok(()),
        false => Err(Unfinished::Undecided("a value is missing or too large")),
    }
}

/// How many steps of so many `terms` are made at once.
pub(super) fn steps_at_once(terms: usize) -> usize {
    (TERMS_AT_ONCE / (terms + TERMS_PER_STEP)).max(1)
}

/// Has the team fill in `out`, which has this many cells for `each` point. `work` gets the first of
/// some points, and their cells. A point takes about so many `terms`.
pub(super) fn fill_by_points<T: Send>(
    team: &Team,
    (out, each): (&mut [T], usize),
    terms: usize,
    work: impl Fn(usize, &mut [T]) -> Finished<()> + Sync,
) -> Finished<()> {
    let size = steps_at_once(terms);
    let parts: Vec<_> = out.chunks_mut(size * each).map(Mutex::new).collect();
    team.each(parts.len(), &|n| work(n * size, &mut lock(&parts[n])))
}

impl<'a> Points<'a> {
    pub fn new(team: &Team, columns: &'a [f64], count: usize) -> Finished<Self> {
        /// Their rows stay in the cache while the columns pass.
        const AT_ONCE: usize = 32;
        let (width, mut rows) = (columns.len() / count, scratch(columns.len())?);
        fill_by_points(team, (&mut rows, width), 4 * width, |first, part| {
            for (n, some) in part.chunks_mut(AT_ONCE * width).enumerate() {
                for (j, column) in columns.chunks_exact(count).enumerate() {
                    let cells = &column[first + n * AT_ONCE..];
                    for (row, &cell) in some.chunks_exact_mut(width).zip(cells) {
                        row[j] = cell;
                    }
                }
            }
            require_moderate(part)
        })?;
        Ok(Self {
            count,
            width,
            columns,
            rows,
        })
    }

    #[inline(always)]
    pub fn get(&self, n: usize) -> &[f64] {
        &self.rows[n * self.width..][..self.width]
    }

    /// Makes a `step` of about so many `terms` for each point in turn, until one returns true.
    /// Returns whether one did. The step must be marked `#[inline(always)]`.
    #[inline(always)]
    pub fn sweep(
        &self,
        team: &Team,
        terms: usize,
        mut step: impl FnMut(usize) -> bool,
    ) -> Finished<bool> {
        let size = steps_at_once(terms);
        for first in (0..self.count).step_by(size) {
            team.look()?;
            let has_ended = with_wide_vectors(
                #[inline(always)]
                || {
                    for n in first..self.count.min(first + size) {
                        if step(n) {
                            return true;
                        }
                    }
                    false
                },
            );
            if has_ended {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The mean of each column, by the caller's way to take one.
    pub fn means(&self, team: &Team, mean: impl Fn(&[f64]) -> f64 + Sync) -> Finished<Vec<f64>> {
        let pieces = Pieces::new(self.width, steps_at_once(4 * self.count));
        let of_column = |j: usize| mean(&self.columns[j * self.count..][..self.count]);
        let of_piece = |n| Ok(pieces.get(n).map(of_column).collect::<Vec<_>>());
        Ok(team.map(pieces.count(), of_piece)?.concat())
    }
}
