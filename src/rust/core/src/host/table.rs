//! A matrix of observations as doubles, which are R's own cells where those will do.

use std::borrow::Cow;

use super::copies::LEAST_CELLS;
use super::filled::{scratch, Filled};
use super::margins::{over_margin, Margin};
use super::order::{MissingAt, Ties};
use super::statistic::{doubles, Statistic, Sums};
use super::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::{reserve, Run};

pub(super) const NOT_FINITE: Unfinished = Unfinished::Undecided("a value is missing or infinite");

pub struct Table<'a> {
    cells: Cow<'a, [f64]>,
    shape: [usize; 2],
}

impl<'a> Table<'a> {
    pub fn new(given: Run<'a>, shape: [usize; 2]) -> Finished<Self> {
        let cells = doubles(given, false)?;
        Ok(Self { cells, shape })
    }

    pub(super) fn rows(&self) -> usize {
        self.shape[0]
    }

    pub(super) fn cols(&self) -> usize {
        self.shape[1]
    }

    pub(super) fn column(&self, col: usize) -> &[f64] {
        &self.cells[col * self.rows()..][..self.rows()]
    }

    pub(super) fn all(&self, team: &Team, holds: impl Fn(f64) -> bool + Sync) -> Finished<bool> {
        let pieces = Pieces::new(self.cells.len(), 8 * LEAST_CELLS);
        let in_piece = |n| Ok(self.cells[pieces.get(n)].iter().all(|&cell| holds(cell)));
        Ok(!team.map(pieces.count(), in_piece)?.contains(&false))
    }

    /// Clears the flag of each row that has a missing value.
    pub(super) fn mark_complete(&self, are_complete: &mut [bool]) {
        for column in self.cells.chunks_exact(self.rows()) {
            for (is_complete, cell) in are_complete.iter_mut().zip(column) {
                *is_complete &= !cell.is_nan();
            }
        }
    }

    pub(super) fn keep_rows(&mut self, are_kept: &[bool]) -> Finished<()> {
        let rows = are_kept.iter().filter(|&&is_kept| is_kept).count();
        let mut kept = Vec::new();
        reserve(&mut kept, rows * self.cols())?;
        let flagged = self.cells.iter().zip(are_kept.iter().cycle());
        kept.extend(flagged.filter_map(|(&cell, &is_kept)| is_kept.then_some(cell)));
        (self.cells, self.shape[0]) = (kept.into(), rows);
        Ok(())
    }

    /// Replaces each cell by its rank in its column. None may be missing.
    pub(super) fn rank(&mut self, team: &Team, sums: Sums) -> Finished<()> {
        let mut ranks = scratch(team, self.cells.len())?;
        let (cells, out) = (Run::Real(&self.cells), Filled::reals(&mut ranks));
        let rank = Statistic::Rank(Ties::Average, MissingAt::Last);
        over_margin(team, rank, sums, (cells, self.shape), Margin::Columns, out)?;
        self.cells = ranks.into();
        Ok(())
    }
}
