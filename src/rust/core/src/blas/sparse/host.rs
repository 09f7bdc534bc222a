//! The product of a sparse and a dense matrix on the host's threads. Each cell adds its terms in
//! their order, whatever the number of threads.

use std::ops::Range;

use super::panel::try_each;
use super::Mixed;
use crate::dense::Dense;
use crate::matrix::{Scope, Sparse};
use crate::plan::cuts;
use crate::runtime::{parallel, with_wide_vectors, HostResult};
use crate::Result;

/// The most vectors of the dense factor that go through at once.
const SLAB: usize = 64;
/// The terms that one thread takes at a time.
pub const PIECE_TERMS: usize = 1 << 19;
/// The pieces between two chances to be interrupted.
pub const PIECES_PER_TURN: usize = 128;
/// A band of rows has to find its part of each column, which should have this many terms for it.
const TERMS_PER_SEARCH: usize = 64;

/// An error unless all row numbers are valid.
pub async fn check(scope: &Scope<'_>, x: &Sparse) -> Result<()> {
    for turn in cuts(0..x.entries(), PIECES_PER_TURN * PIECE_TERMS) {
        let (bytes, pieces) = (4 * turn.len(), cuts(turn, PIECE_TERMS).collect());
        x.read_indices(|all| try_each(pieces, bytes, |piece| x.check(all, &piece)))?;
        scope.finish().await;
    }
    Ok(())
}

/// Runs of columns that have about `entries` entries each.
fn column_runs(x: &Sparse, entries: usize) -> Vec<Range<usize>> {
    let (cols, mut runs, mut first) = (x.shape()[1], Vec::new(), 0);
    while first < cols {
        let end = x
            .column_of(x.column(first).start + entries)
            .clamp(first + 1, cols);
        runs.push(first..end);
        first = end;
    }
    runs
}

#[inline(always)]
fn add_multiple(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, x)| *sum += factor * x);
}

/// `sums = from * x`.
async fn gather(scope: &Scope<'_>, x: &Sparse, from: &Dense, sums: &mut Dense) -> Result<()> {
    let (width, mut rest) = (from.rows, &mut sums.cells[..]);
    for turn in column_runs(x, PIECE_TERMS / width).chunks(PIECES_PER_TURN) {
        let mut pieces = Vec::new();
        for cols in turn {
            let own;
            (own, rest) = rest.split_at_mut(cols.len() * width);
            pieces.push((cols.clone(), own));
        }
        x.read_indices(|indices| {
            x.read_values(|values| {
                parallel::for_each(pieces, 8 * width * x.entries(), |(cols, sums)| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            for (col, sums) in cols.zip(sums.chunks_mut(width)) {
                                let entries =
                                    indices[x.column(col)].iter().zip(&values[x.column(col)]);
                                if let [only] = sums {
                                    let term = |(&row, value): (&i32, &f64)| {
                                        value * from.cells[row as usize]
                                    };
                                    *only =
                                        entries.map(term).fold(0.0, |sum, term: f64| sum + term);
                                    continue;
                                }
                                for (&row, &value) in entries {
                                    add_multiple(sums, value, &from.cells[row as usize * width..]);
                                }
                            }
                        },
                    );
                })
            })
        })?;
        scope.finish().await;
    }
    Ok(())
}

/// `sums = from * x'`. Each thread has a band of the rows of `x`.
async fn scatter(scope: &Scope<'_>, x: &Sparse, from: &Dense, sums: &mut Dense) -> Result<()> {
    let (width, [rows, cols]) = (from.rows, x.shape());
    let terms = width * x.entries();
    let height = rows.div_ceil(match terms > PIECE_TERMS {
        true => (terms / cols / TERMS_PER_SEARCH).clamp(1, parallel::threads()?),
        false => 1,
    });
    for turn in column_runs(x, PIECES_PER_TURN * PIECE_TERMS / width) {
        let bands = cuts(0..rows, height).zip(sums.cells.chunks_mut(height * width));
        x.read_indices(|indices| {
            x.read_values(|values| {
                parallel::for_each(bands.collect(), terms, |(band, sums)| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            for col in turn.clone() {
                                let (own, values) =
                                    (&indices[x.column(col)], &values[x.column(col)]);
                                let first = match band.start {
                                    0 => 0,
                                    top => own.partition_point(|&row| (row as usize) < top),
                                };
                                let places =
                                    own[first..].iter().map(|&row| row as usize - band.start);
                                let entries =
                                    places.take_while(|&at| at < height).zip(&values[first..]);
                                match &from.cells[col * width..][..width] {
                                    [only] => {
                                        entries.for_each(|(at, value)| sums[at] += value * only)
                                    }
                                    terms => entries.for_each(|(at, &value)| {
                                        add_multiple(&mut sums[at * width..], value, terms);
                                    }),
                                }
                            }
                        },
                    );
                })
            })
        })?;
        scope.finish().await;
    }
    Ok(())
}

fn turned(x: Dense) -> Result<Dense> {
    let (rows, cols) = (x.cols, x.rows);
    if rows.min(cols) <= 1 {
        return Ok(Dense { rows, cols, ..x });
    }
    let mut to = Dense::zeros(rows, cols)?;
    let step = (parallel::PIECE_BYTES / 8 / rows).max(8);
    let pieces = cuts(0..cols, step).zip(to.cells.chunks_mut(step * rows));
    parallel::for_each(pieces.collect(), 8 * x.cells.len(), |(own, cells)| {
        for (i, column) in x.columns().enumerate() {
            let row = cells[i..].iter_mut().step_by(rows);
            row.zip(&column[own.clone()])
                .for_each(|(to, &cell)| *to = cell);
        }
    })?;
    Ok(to)
}

/// The product, for a sparse factor that has passed [`check`].
pub async fn multiply(scope: &Scope<'_>, job: &Mixed, to: &HostResult) -> Result<()> {
    for slab in cuts(0..job.vectors(), SLAB) {
        let given = Dense::copy_of(&job.dense_slab(slab.clone())?)?;
        let from = if job.dense_by_rows {
            given
        } else {
            turned(given)?
        };
        let mut sums = Dense::zeros(slab.len(), job.sparse_shape()[0])?;
        match job.transposed {
            _ if job.sparse.entries() == 0 => scope.finish().await,
            true => gather(scope, &job.sparse, &from, &mut sums).await?,
            false => scatter(scope, &job.sparse, &from, &mut sums).await?,
        }
        let sums = if job.is_left { turned(sums)? } else { sums };
        job.result_slab(to, slab).assign(&sums.cells)?;
    }
    Ok(())
}
