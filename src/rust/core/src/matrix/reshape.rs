//! Gives a resident matrix's cells another shape, or transposes it.

use std::ops::Range;

use super::{Resident, Scope};
use crate::kernels::copy::Mode;
use crate::plan::cuts;
use crate::runtime::{Token, View};
use crate::Result;

/// The rectangles that make up these cells of a matrix with `height` rows, counted column by
/// column: the end of one column, whole columns, and the start of another.
fn rectangles(cells: &Range<usize>, height: usize) -> Vec<(Range<usize>, Range<usize>)> {
    let (mut found, mut at) = (Vec::new(), cells.start);
    while at < cells.end {
        let (row, col, left) = (at % height, at / height, cells.end - at);
        let (rows, cols) = match row == 0 && left >= height {
            true => (0..height, col..col + left / height),
            false => (row..height.min(row + left), col..col + 1),
        };
        at += rows.len() * cols.len();
        found.push((rows, cols));
    }
    found
}

/// Each of those rectangles, with its window of `line`, which holds the cells in one column.
fn windows(
    line: &View,
    cells: &Range<usize>,
    height: usize,
) -> Vec<(Range<usize>, Range<usize>, View)> {
    let window = |(rows, cols): (Range<usize>, Range<usize>)| {
        let first = rows.start + cols.start * height - cells.start;
        let view = line.window(first..first + rows.len() * cols.len(), 0..1);
        let view = view.reshaped(rows.len(), cols.len());
        (rows, cols, view)
    };
    rectangles(cells, height).into_iter().map(window).collect()
}

impl Resident {
    /// The same cells, column by column, in another shape. Several bands meet on the first
    /// device for this, as many cells at a time as one buffer holds.
    pub(crate) fn reshaped(&self, rows: usize, cols: usize, token: &Token) -> Result<Self> {
        if (rows, cols) == (self.rows, self.cols) {
            return Ok(self.clone());
        }
        if let [band] = &self.bands[..] {
            return Ok(Self {
                placement: self.placement.clone(),
                ..Self::from_view(band.view.reshaped(rows, cols))
            });
        }
        let to = Self::alloc(rows, cols, self.prec, &self.placement, token)?;
        let device = self.bands[0].device();
        for cells in cuts(0..rows * cols, device.largest_buffer() / self.prec.bytes()) {
            let line = View::alloc(device.memory(token), cells.len(), 1, self.prec)?;
            for (rows, cols, window) in windows(&line, &cells, self.rows) {
                self.read(rows, cols, &window, Mode::PLAIN, token);
            }
            for (rows, cols, window) in windows(&line, &cells, to.rows) {
                to.write(rows, cols, &window, token);
            }
        }
        Ok(to)
    }

    pub(crate) async fn transposed(&self, scope: &Scope<'_>) -> Result<Self> {
        let token = scope.token;
        if self.bands.len() == 1 && self.rows.min(self.cols) == 1 {
            return self.reshaped(self.cols, self.rows, token);
        }
        scope
            .prove_copies(&self.placement, self.prec, Mode::TRANSPOSE)
            .await?;
        let to = Self::alloc(self.cols, self.rows, self.prec, &self.placement, token)?;
        for band in &to.bands {
            self.read(
                0..self.rows,
                band.rows.clone(),
                &band.view,
                Mode::TRANSPOSE,
                token,
            );
        }
        Ok(to)
    }
}

#[cfg(test)]
mod tests {
    use super::rectangles;

    #[test]
    fn rectangles_hold_each_cell_once_and_in_order() {
        for height in 1..6 {
            for (start, end) in (0..12).flat_map(|start| (start..20).map(move |end| (start, end))) {
                let found = rectangles(&(start..end), height);
                let cells = found.iter().flat_map(|(rows, cols)| {
                    cols.clone()
                        .flat_map(move |col| rows.clone().map(move |row| row + col * height))
                });
                assert!(found.len() <= 3 && cells.eq(start..end));
            }
        }
    }
}
