//! Sums of a matrix's rows or columns, and arithmetic with a value for each of those.

use super::copies::LEAST_CELLS;
use super::filled::Filled;
use super::margins::Margin;
use super::statistic::Sums;
use super::team::{Finished, Pieces, Team};
use crate::runtime::{reserve, Run};

/// Rows or columns of doubles that are added up side by side.
#[derive(Clone, Copy)]
pub struct Lines<'a> {
    /// From the first cell of the first line on.
    pub cells: &'a [f64],
    pub length: usize,
    /// The distance from a cell to the next of its line, and to the same of the next line.
    pub along: usize,
    pub across: usize,
    pub skips_missing: bool,
    pub are_means: bool,
}

/// The most lines that [`Sums::lines`] takes.
pub const LINES_AT_ONCE: usize = 256;

impl<'a> Lines<'a> {
    /// For the sums of all values.
    pub fn new(cells: &'a [f64], [rows, cols]: [usize; 2], margin: Margin) -> Self {
        let (length, along, across) = match margin {
            Margin::Rows => (cols, rows, 1),
            Margin::Columns => (rows, 1, rows),
        };
        Self {
            cells,
            length,
            along,
            across,
            skips_missing: false,
            are_means: false,
        }
    }

    /// Gives `out` the sum or the mean of each line.
    pub fn add_up(self, team: &Team, sums: Sums, out: Filled) -> Finished<()> {
        // Fewer rows would use only a part of what is fetched from memory.
        let least = (LEAST_CELLS / self.length).max(if self.along > 1 { 64 } else { 1 });
        team.over(Pieces::new(out.len(), least), |piece| {
            for first in piece.clone().step_by(LINES_AT_ONCE) {
                let found = &mut [0.0; LINES_AT_ONCE][..LINES_AT_ONCE.min(piece.end - first)];
                let cells = &self.cells[first * self.across..];
                (sums.lines)(Self { cells, ..self }, found);
                Run::Real(found).zip(first.., |value, place| out.set(place, value));
            }
            Ok(())
        })
    }
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

/// Combines each cell with the one of the `values` for its row or its column.
pub fn sweep(
    team: &Team,
    (cells, [rows, _]): (Run, [usize; 2]),
    (margin, values): (Margin, Run),
    operator: Operator,
    out: Filled,
) -> Finished<()> {
    team.over(Pieces::new(cells.len(), LEAST_CELLS), |piece| {
        let (mut row, mut col) = (piece.start % rows, piece.start / rows);
        cells.part(piece.clone()).zip(piece, |cell, place| {
            let value = values.at(if margin == Margin::Rows { row } else { col });
            let result = match operator {
                Operator::Add => cell + value,
                Operator::Subtract => cell - value,
                Operator::Multiply => cell * value,
                Operator::Divide => cell / value,
            };
            out.set(place, result);
            (row, col) = if row + 1 < rows {
                (row + 1, col)
            } else {
                (0, col + 1)
            };
        });
        Ok(())
    })
}

/// What to take from each column, or to divide it by.
#[derive(Clone, Copy)]
pub enum Standard<'a> {
    None,
    Given(Run<'a>),
    /// The columns' means or their root mean squares, which are also written here.
    Computed(Filled<'a>),
}

impl Standard<'_> {
    fn of(self, col: usize, compute: impl FnOnce() -> f64) -> Option<f64> {
        match self {
            Self::None => None,
            Self::Given(values) => Some(values.at(col)),
            Self::Computed(out) => Some(compute()).inspect(|&value| out.set(col, value)),
        }
    }
}

/// Centres each column and then scales it. Missing values count for neither.
pub fn standardise(
    team: &Team,
    sums: Sums,
    (cells, [rows, cols]): (Run, [usize; 2]),
    [centres, scales]: [Standard; 2],
    out: Filled,
) -> Finished<()> {
    team.over(Pieces::new(cols, LEAST_CELLS / rows), |columns| {
        let mut terms = Vec::new();
        reserve(&mut terms, rows)?;
        for col in columns {
            let column = cells.part(col * rows..(col + 1) * rows);
            let centre = centres.of(col, || {
                (sums.mean)(known(&mut terms, column, |cell| cell), false)
            });
            let centred = |cell: f64| centre.map_or(cell, |centre| cell - centre);
            let scale = scales.of(col, || {
                let squares = known(&mut terms, column, |cell| centred(cell) * centred(cell));
                ((sums.total)(squares) / (squares.len().max(2) - 1) as f64).sqrt()
            });
            column.zip(col * rows.., |cell, place| {
                out.set(
                    place,
                    scale.map_or(centred(cell), |scale| centred(cell) / scale),
                );
            });
        }
        Ok(())
    })
}

/// The `term` of each cell for which that is not missing. `terms` has room for all.
fn known<'a>(terms: &'a mut Vec<f64>, column: Run, term: impl Fn(f64) -> f64) -> &'a [f64] {
    terms.clear();
    column.zip(std::iter::repeat(()), |cell, ()| {
        terms.extend(Some(term(cell)).filter(|term| !term.is_nan()));
    });
    terms
}
