//! A statistic of each row or each column of a matrix.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::filled::Filled;
use super::order::count_missing;
use super::statistic::{Statistic, Sums};
use super::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::{try_collect, Run};

/// Rows are copied this many at a time, so that each line of the cache is read once.
const ROWS_AT_ONCE: usize = 16;
/// All threads work on each row or column that is longer than this.
const LONG: usize = 1 << 17;
const LEAST_CELLS: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
pub enum Margin {
    Rows,
    Columns,
}

/// The results follow each other in `out`. Returns whether [`Statistic::of`] did so for any.
pub fn over_margin(
    team: &Team,
    statistic: Statistic,
    sums: Sums,
    (cells, [rows, cols]): (Run, [usize; 2]),
    margin: Margin,
    out: Filled,
) -> Finished<bool> {
    if statistic.drops_missing() && count_missing(team, &[cells])? > 0 {
        return Err(Unfinished::Undecided("missing values would be dropped"));
    }
    let (count, length) = if margin == Margin::Rows {
        (rows, cols)
    } else {
        (cols, rows)
    };
    let (each, is_double) = (statistic.length(length), AtomicBool::new(false));
    let consecutive = |team: &Team, lines: Run, places: Range<usize>| {
        for (n, place) in places.enumerate() {
            let (line, to) = (
                n * length..(n + 1) * length,
                place * each..(place + 1) * each,
            );
            team.look()?;
            if statistic.of(team, sums, lines.part(line), out.part(to))? && !is_double.load(Relaxed)
            {
                is_double.store(true, Relaxed);
            }
        }
        Ok(())
    };
    let some = |team: &Team, places: Range<usize>, at_once: usize| {
        if margin == Margin::Columns {
            return consecutive(
                team,
                cells.part(places.start * rows..places.end * rows),
                places,
            );
        }
        for start in places.clone().step_by(at_once) {
            let these = start..places.end.min(start + at_once);
            match cells {
                Run::Real(cells) => {
                    consecutive(team, Run::Real(&rows_of(cells, rows, &these)?), these)?;
                }
                Run::Integer(cells) => {
                    consecutive(team, Run::Integer(&rows_of(cells, rows, &these)?), these)?;
                }
            }
        }
        Ok(())
    };
    // The threads' copies together stay well below the matrix's size.
    let at_once = (count / 64).clamp(1, ROWS_AT_ONCE);
    match length > LONG {
        true => some(team, 0..count, at_once)?,
        false => team.over(
            Pieces::new(count, at_once.max(LEAST_CELLS / length)),
            |places| some(&Team::alone(), places, at_once),
        )?,
    }
    Ok(is_double.into_inner())
}

/// `These` rows of a matrix with this `height`, one after the other.
fn rows_of<T: Copy + Default>(
    cells: &[T],
    height: usize,
    these: &Range<usize>,
) -> Finished<Vec<T>> {
    let width = cells.len() / height;
    let mut lines = try_collect(std::iter::repeat_n(T::default(), these.len() * width))?;
    for (col, column) in cells.chunks_exact(height).enumerate() {
        for (n, &cell) in column[these.clone()].iter().enumerate() {
            lines[n * width + col] = cell;
        }
    }
    Ok(lines)
}
