//! `cov()` and `cor()`, with each pair of columns added up as R does it.

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::filled::Filled;
use super::statistic::{Centred, Pair, Sums, COLUMNS_AT_ONCE};
use super::table::{Table, NOT_FINITE};
use super::team::{Finished, Pieces, Team, Unfinished};
use crate::precision::NA_REAL;
use crate::runtime::try_collect;
use crate::stats::covariance::Missing;

/// A thread takes a square of the result with about this many terms, and reads its columns again
/// from the cache.
const TILE_TERMS: usize = 1 << 21;
const LONGEST_EDGE: usize = 128;

#[derive(Clone, Copy)]
pub struct Moments {
    pub correlates: bool,
    /// Spearman's method, which must not be pairwise.
    pub ranks: bool,
    pub missing: Missing,
    pub sums: Sums,
}

/// The mean of a column, and for a correlation its standard deviation.
#[derive(Clone, Copy)]
struct Summary {
    mean: f64,
    deviation: f64,
}

#[derive(Clone, Copy)]
struct Output<'a> {
    cells: Filled<'a>,
    /// How far apart the cells of neighbouring columns lie, for the first table and for the last.
    steps: [usize; 2],
}

impl Output<'_> {
    fn set(self, first: usize, last: usize, value: f64) {
        self.cells
            .set(first * self.steps[0] + last * self.steps[1], value);
    }
}

impl Moments {
    /// Between each column of the first of one or two `tables`, and each column of the last. Returns
    /// whether a correlation is `NA` because a column is constant.
    pub fn between(self, team: &Team, tables: &mut [Table], cells: Filled) -> Finished<bool> {
        let [height, width] = [0, tables.len() - 1].map(|n| tables[n].cols());
        // Several columns of the first table meet one of the last, so the wider goes first.
        let steps = if height < width {
            tables.reverse();
            [height, 1]
        } else {
            [1, height]
        };
        let out = Output { cells, steps };
        if self.missing == Missing::Pairwise {
            return self.pairwise(team, tables, out);
        }
        self.drop_incomplete(team, tables)?;
        if self.ranks {
            (tables.iter_mut()).try_for_each(|table| table.rank(team, self.sums))?;
        }
        self.complete(team, tables, out).map(|()| false)
    }

    fn drop_incomplete(self, team: &Team, tables: &mut [Table]) -> Finished<()> {
        if all_cells(team, tables, |cell| !cell.is_nan())? {
            return Ok(());
        } else if self.missing != Missing::DropRows {
            return Err(NOT_FINITE);
        }
        let mut are_complete = try_collect(std::iter::repeat_n(true, tables[0].rows()))?;
        (tables.iter()).for_each(|table| table.mark_complete(&mut are_complete));
        (tables.iter_mut()).try_for_each(|table| table.keep_rows(&are_complete))?;
        let too_few = Unfinished::Undecided("too few rows are complete");
        (tables[0].rows() > 1).then_some(()).ok_or(too_few)
    }

    /// R takes a lone matrix's standard deviations from its variances after it has rounded those.
    fn summaries(self, team: &Team, table: &Table, is_alone: bool) -> Finished<Vec<Summary>> {
        let summary = |col| {
            let cells = table.column(col);
            let mean = (self.sums.mean)(cells, true);
            let deviation = match self.correlates {
                true => (self.sums.deviation)((cells, mean), is_alone),
                false => 1.0,
            };
            match deviation {
                0.0 => Err(Unfinished::Undecided("a standard deviation is zero")),
                _ if mean.is_finite() && deviation.is_finite() => Ok(Summary { mean, deviation }),
                _ => Err(NOT_FINITE),
            }
        };
        let pieces = Pieces::new(table.cols(), (1 << 16) / table.rows());
        let of_piece = |n| pieces.get(n).map(summary).collect::<Finished<Vec<_>>>();
        Ok(team.map(pieces.count(), of_piece)?.concat())
    }

    fn complete(self, team: &Team, tables: &[Table], out: Output) -> Finished<()> {
        let is_alone = tables.len() == 1;
        let summaries = tables.iter().map(|x| self.summaries(team, x, is_alone));
        let summaries = summaries.collect::<Finished<Vec<_>>>()?;
        let sides = [0, tables.len() - 1].map(|n| (&tables[n], &summaries[n]));
        let centred = |side: usize, col: usize| -> Centred {
            (sides[side].0.column(col), sides[side].1[col].mean)
        };
        over_tiles(team, tables, out, |rows, col, set| {
            for first in rows.clone().step_by(COLUMNS_AT_ONCE) {
                let several = from_fn(|n| centred(0, (first + n).min(rows.end - 1)));
                let found = (self.sums.covariances)(several, centred(1, col));
                for (row, covariance) in (first..rows.end).zip(found) {
                    let scale = sides[0].1[row].deviation * sides[1].1[col].deviation;
                    let value = match self.correlates {
                        true if is_alone && row == col => 1.0,
                        true => (covariance / scale).clamp(-1.0, 1.0),
                        false => covariance,
                    };
                    set(row, value);
                }
            }
        })
    }

    fn pairwise(self, team: &Team, tables: &[Table], out: Output) -> Finished<bool> {
        let is_usual = all_cells(team, tables, |cell| !cell.is_infinite())?;
        is_usual.then_some(()).ok_or(NOT_FINITE)?;
        let (x, y) = (&tables[0], &tables[tables.len() - 1]);
        let has_constant = AtomicBool::new(false);
        over_tiles(team, tables, out, |rows, col, set| {
            for row in rows {
                match (self.sums.pairwise)(x.column(row), y.column(col), self.correlates) {
                    Pair::Found(value) => set(row, value),
                    Pair::TooFewRows => set(row, NA_REAL),
                    Pair::Constant => {
                        has_constant.store(true, Relaxed);
                        set(row, NA_REAL);
                    }
                }
            }
        })?;
        Ok(has_constant.into_inner())
    }
}

fn all_cells(team: &Team, tables: &[Table], holds: impl Fn(f64) -> bool + Sync) -> Finished<bool> {
    (tables.iter()).try_fold(true, |all, table| Ok(all && table.all(team, &holds)?))
}

/// Has `work` set some rows of one column of the result at a time. A lone table's result is
/// symmetric, so only its lower triangle is asked for.
fn over_tiles(
    team: &Team,
    tables: &[Table],
    out: Output,
    work: impl Fn(Range<usize>, usize, &dyn Fn(usize, f64)) + Sync,
) -> Finished<()> {
    let (height, width) = (tables[0].cols(), tables[tables.len() - 1].cols());
    let edge = (TILE_TERMS / tables[0].rows()).isqrt();
    let edge = edge
        .clamp(1, LONGEST_EDGE)
        .next_multiple_of(COLUMNS_AT_ONCE);
    let (down, is_alone) = (height.div_ceil(edge), tables.len() == 1);
    team.each(down * width.div_ceil(edge), &|tile| {
        let (top, left) = (tile % down * edge, tile / down * edge);
        for col in left..width.min(left + edge) {
            let set = |row: usize, value: f64| {
                out.set(row, col, value);
                if is_alone {
                    out.set(col, row, value);
                }
            };
            let first = if is_alone { top.max(col) } else { top };
            work(first..height.min(top + edge), col, &set);
        }
        Ok(())
    })
}
