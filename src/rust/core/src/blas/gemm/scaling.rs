//! Powers of two that bring each row or column of a factor into a lower precision's range.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Arc;

use crate::plan::cuts;
use crate::precision::exponent;
use crate::runtime::{parallel, with_wide_vectors, HostMatrix, Run};
use crate::{Precision, Result};

/// Sums of products of singles with these sizes neither overflow nor underflow, so scales would
/// change no bit of them.
pub const MODERATE: Range<f64> = 1.0 / (1_u64 << 38) as f64..(1_u64 << 38) as f64;

const PIECE_ROWS: usize = 4096;
const PIECE_CELLS: usize = 1 << 17;
/// Pieces under one hold of the lease, which an interrupt has to wait for.
const PIECES_PER_HOLD: usize = 128;

/// The exponent that a line's largest entry is given. It is as high as the format allows, while
/// 2^31 products of two such entries still add up in single precision.
fn headroom(prec: Precision) -> i32 {
    if prec == Precision::F16 {
        14
    } else {
        40
    }
}

/// The bits of a finite number's magnitude, which are ordered as magnitudes are, or else 0.
#[inline(always)]
fn size(x: f64) -> i64 {
    let bits = x.abs().to_bits() as i64;
    if bits < f64::INFINITY.to_bits() as i64 {
        bits
    } else {
        0
    }
}

fn largest_of(run: Run<'_>, len: usize) -> i64 {
    with_wide_vectors(
        #[inline(always)]
        || {
            let mut most = 0;
            run.zip(0..len, |x, _| most = size(x).max(most));
            most
        },
    )
}

fn raise(run: Run<'_>, sizes: &mut [i64]) {
    with_wide_vectors(
        #[inline(always)]
        || run.zip(sizes.iter_mut(), |x, most| *most = size(x).max(*most)),
    );
}

/// The largest finite magnitude in each column of `matrix`, or in each row.
pub fn largest(matrix: &HostMatrix, by_column: bool) -> Result<Vec<f64>> {
    let lines = if by_column {
        matrix.cols()
    } else {
        matrix.rows()
    };
    crate::runtime::require_host_memory(16 * lines)?;
    let found: Vec<_> = (0..lines).map(|_| AtomicU64::new(0)).collect();
    let width = PIECE_CELLS / matrix.rows().clamp(1, PIECE_ROWS);
    let column_pieces =
        |cols| cuts(0..matrix.rows(), PIECE_ROWS).map(move |rows| (rows, Range::clone(&cols)));
    let pieces: Vec<_> = cuts(0..matrix.cols(), width)
        .flat_map(column_pieces)
        .collect();
    for held in pieces.chunks(PIECES_PER_HOLD) {
        matrix.read(|reader| {
            parallel::for_each(
                held.to_vec(),
                (held.len() - 1) * PIECE_CELLS * 8,
                |(rows, cols)| {
                    let publish = |line: usize, most: i64| {
                        found[line].fetch_max(most as u64, Ordering::Relaxed)
                    };
                    let mut by_row = vec![0; rows.len()];
                    for col in cols {
                        let run = reader.run(rows.start, col, rows.len());
                        if by_column {
                            publish(col, largest_of(run, rows.len()));
                        } else {
                            raise(run, &mut by_row);
                        }
                    }
                    for (row, most) in rows.zip(by_row).filter(|_| !by_column) {
                        publish(row, most);
                    }
                },
            )
        })?;
    }
    Ok(found
        .into_iter()
        .map(|bits| f64::from_bits(bits.into_inner()))
        .collect())
}

/// The power of two by which to divide each column of `matrix`, or each row.
pub fn exponents(matrix: &HostMatrix, by_column: bool, prec: Precision) -> Result<Arc<[i32]>> {
    let shift = |most: f64| {
        if most == 0.0 {
            0
        } else {
            exponent(most) - headroom(prec)
        }
    };
    Ok(largest(matrix, by_column)?.into_iter().map(shift).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn non_finite_cells_do_not_set_the_scale() {
        let matrix = HostMatrix::owned(vec![1.0, f64::NAN, -8.0, f64::INFINITY, 0.0, 0.5], 2, 3);
        assert_eq!(largest(&matrix, true).unwrap(), [1.0, 8.0, 0.5]);
        assert_eq!(largest(&matrix, false).unwrap(), [8.0, 0.5]);
    }
}
