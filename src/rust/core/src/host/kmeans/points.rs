//! The data, with each point's coordinates side by side.

use std::sync::Mutex;

use crate::host::filled::scratch;
use crate::host::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::try_collect;
use crate::threads::lock;

/// No sum of squares overflows below this.
const LARGEST: f64 = 1e100;
/// The terms of distances that a thread adds up between two looks, and at least in a piece.
const TERMS_AT_ONCE: usize = 1 << 18;
/// What any step takes beside its terms, counted in terms.
const TERMS_PER_STEP: usize = 16;

pub(super) const TILE: usize = 16;
/// Each coordinate of some consecutive points.
pub(super) type Tile = [[f64; TILE]];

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
    let size = steps_at_once(terms).next_multiple_of(TILE);
    let parts: Vec<_> = out.chunks_mut(size * each).map(Mutex::new).collect();
    team.each(parts.len(), &|n| work(n * size, &mut lock(&parts[n])))
}

impl<'a> Points<'a> {
    pub fn new(team: &Team, columns: &'a [f64], count: usize) -> Finished<Self> {
        /// Their rows stay in the cache while the columns pass.
        const AT_ONCE: usize = 32;
        let (width, mut rows) = (columns.len() / count, scratch(team, columns.len())?);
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

    pub fn new_tile(&self) -> Finished<Vec<[f64; TILE]>> {
        Ok(try_collect(std::iter::repeat_n([0.0; TILE], self.width))?)
    }

    /// Fills a `tile` with the points from `first` on. Lanes beyond the last stay as they are.
    #[inline(always)]
    pub fn copy_tile(&self, first: usize, tile: &mut Tile) {
        let left = self.count - first;
        for (j, lanes) in tile.iter_mut().enumerate() {
            let cells = &self.columns[j * self.count + first..][..left];
            match cells.first_chunk() {
                Some(all) => *lanes = *all,
                None => lanes[..left].copy_from_slice(cells),
            }
        }
    }

    /// For each point, `N` clusters that do not exist.
    pub fn no_choices<const N: usize>(&self) -> Finished<Vec<[u32; N]>> {
        Ok(try_collect(std::iter::repeat_n([u32::MAX; N], self.count))?)
    }

    /// The mean of each column, by the caller's way to take one.
    pub fn means(&self, team: &Team, mean: impl Fn(&[f64]) -> f64 + Sync) -> Finished<Vec<f64>> {
        let pieces = Pieces::new(self.width, steps_at_once(4 * self.count));
        let of_column = |j: usize| mean(&self.columns[j * self.count..][..self.count]);
        let of_piece = |n| Ok(pieces.get(n).map(of_column).collect::<Vec<_>>());
        Ok(team.map(pieces.count(), of_piece)?.concat())
    }
}
