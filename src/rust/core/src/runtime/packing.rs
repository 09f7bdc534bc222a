//! Converts between host matrices and the bytes of a chunk, in one parallel pass.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;

use half::f16;

use super::host::copy_into;
use super::parallel::{self, PIECE_BYTES};
use super::{with_wide_vectors, Chunk, HostMatrix, HostResult, Run};
use crate::plan::cuts;
use crate::precision::{ldexp, Stored};
use crate::{Precision, Result};

/// Powers of two by which a host matrix is larger than its device copy: cell `(i, j)` by
/// `2^(rows[i] + cols[j])`. A side that is absent counts as zeros.
#[derive(Clone, Default)]
pub struct Scales {
    pub rows: Option<Arc<[i32]>>,
    pub cols: Option<Arc<[i32]>>,
}

impl Scales {
    pub fn transposed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
        }
    }

    fn is_none(&self) -> bool {
        self.rows.is_none() && self.cols.is_none()
    }

    fn at(&self, row: usize, col: usize) -> i32 {
        let side = |side: &Option<Arc<[i32]>>, at: usize| side.as_ref().map_or(0, |side| side[at]);
        side(&self.rows, row) + side(&self.cols, col)
    }

    /// The powers of `2^sign` for a chunk, unless some are so extreme that two could overflow.
    fn multipliers(&self, chunk: &Chunk, sign: i32) -> Option<Multipliers> {
        let power = |&exponent: &i32| (exponent.abs() <= 400).then(|| ldexp(1.0, sign * exponent));
        let side = |side: &Option<Arc<[i32]>>, range: &Range<usize>| match side {
            Some(exponents) => exponents[range.clone()].iter().map(power).collect(),
            None => Some(Vec::new()),
        };
        Some(Multipliers {
            rows: side(&self.rows, &chunk.rows)?,
            cols: side(&self.cols, &chunk.cols)?,
            origin: (chunk.rows.start, chunk.cols.start),
        })
    }
}

/// Scales as plain numbers, with which the compiler can use vector instructions. An absent side
/// is empty.
struct Multipliers {
    rows: Vec<f64>,
    cols: Vec<f64>,
    origin: (usize, usize),
}

impl Multipliers {
    /// The multipliers of the rows of a run, and that of its column.
    fn of_run(&self, row: usize, col: usize, len: usize) -> (&[f64], f64) {
        static ONES: [f64; PIECE_CELLS] = [1.0; PIECE_CELLS];
        let rows = self
            .rows
            .get(row - self.origin.0..)
            .filter(|rows| !rows.is_empty());
        (
            &rows.unwrap_or(&ONES)[..len],
            self.cols.get(col - self.origin.1).copied().unwrap_or(1.0),
        )
    }
}

/// Bytes of a chunk as numbers. Chunks are aligned for any of them.
pub fn cells<T: Stored>(bytes: &[u8]) -> &[T] {
    // SAFETY: every bit pattern is a valid number.
    let (before, cells, _) = unsafe { bytes.align_to() };
    assert!(before.is_empty());
    cells
}

/// As [`cells`], for writing.
pub fn cells_mut<T: Stored>(bytes: &mut [u8]) -> &mut [T] {
    // SAFETY: every bit pattern is a valid number, and a number has no padding.
    let (before, cells, _) = unsafe { bytes.align_to_mut() };
    assert!(before.is_empty());
    cells
}

/// Divides a chunk's cells among threads, and each thread's share into runs.
#[derive(Clone, Copy)]
struct Walk<'a> {
    chunk: &'a Chunk,
    /// Whether a run may span columns, which spares a call for each of many short ones.
    flat: bool,
}

impl<'a> Walk<'a> {
    fn new(chunk: &'a Chunk, scales: &Scales, dense_rows: Option<usize>) -> Self {
        let flat = scales.is_none() && dense_rows == Some(chunk.ld) && chunk.rows.len() == chunk.ld;
        Self { chunk, flat }
    }

    /// Calls `visit(row, col, cells)` for each run among the chunk's cells `share`.
    fn runs(self, share: Range<usize>, mut visit: impl FnMut(usize, usize, Range<usize>)) {
        let Chunk { rows, cols, ld } = self.chunk;
        let mut at = share.start;
        while at < share.end {
            let (row, col) = (at % ld, at / ld);
            let end = if self.flat {
                share.end
            } else {
                share.end.min(col * ld + rows.len())
            };
            if at < end {
                visit(
                    rows.start + row,
                    cols.start + col,
                    at - share.start..end - share.start,
                );
            }
            at = end.max((col + 1) * ld);
        }
    }
}

const PIECE_CELLS: usize = PIECE_BYTES / size_of::<f64>();

/// The cells that one thread takes at a time, so that all have a share even of a short chunk.
fn piece_of(cells: usize) -> usize {
    (cells / (2 * parallel::DEFAULT_MAX_THREADS))
        .next_power_of_two()
        .clamp(PIECE_CELLS / 4, PIECE_CELLS)
}

impl HostMatrix {
    /// Fills `to` with a chunk of this matrix in `prec`. A value that overflows is an error.
    pub(super) fn pack(
        &self,
        chunk: &Chunk,
        scales: &Scales,
        prec: Precision,
        to: &mut [u8],
    ) -> Result<()> {
        let overflowed = match prec {
            Precision::F64 => self.pack_as::<f64>(chunk, scales, cells_mut(to)),
            Precision::F32 => self.pack_as::<f32>(chunk, scales, cells_mut(to)),
            Precision::F16 => self.pack_as::<f16>(chunk, scales, cells_mut(to)),
        };
        match overflowed? {
            false => Ok(()),
            true => Err(prec.overflow()),
        }
    }

    /// As [`HostMatrix::pack`] for singles with no scales. Returns whether each cell is 0, is not
    /// finite, or has one of these `sizes`.
    pub(crate) fn pack_singles(
        &self,
        chunk: &Chunk,
        sizes: Range<f64>,
        to: &mut [u8],
    ) -> Result<bool> {
        let walk = Walk::new(
            chunk,
            &Scales::default(),
            self.is_dense().then_some(self.rows()),
        );
        let is_outside = self.any_run(walk, cells_mut::<f32>(to), |run, _, to| {
            narrow_noting(run, to, |x, _| {
                x.is_finite() & (x != 0.0) & ((x.abs() < sizes.start) | (x.abs() >= sizes.end))
            })
        });
        is_outside.map(|found| !found)
    }

    /// Whether `visit(run, [row, col], cells)` is true of any run, after calling it with each.
    fn any_run<T: Stored>(
        &self,
        walk: Walk<'_>,
        to: &mut [T],
        visit: impl Fn(Run<'_>, [usize; 2], &mut [T]) -> bool + Sync,
    ) -> Result<bool> {
        let (found, bytes) = (AtomicBool::new(false), to.len() * size_of::<f64>());
        let piece = piece_of(to.len());
        let shares = cuts(0..to.len(), piece).zip(to.chunks_mut(piece)).collect();
        self.read(|reader| {
            parallel::for_each(shares, bytes, |(share, to): (_, &mut [T])| {
                walk.runs(share, |row, col, cells| {
                    if visit(
                        reader.run(row, col, cells.len()),
                        [row, col],
                        &mut to[cells],
                    ) {
                        found.store(true, Ordering::Relaxed);
                    }
                });
            })
        })?;
        Ok(found.into_inner())
    }

    fn pack_as<T: Stored>(&self, chunk: &Chunk, scales: &Scales, to: &mut [T]) -> Result<bool> {
        let walk = Walk::new(chunk, scales, self.is_dense().then_some(self.rows()));
        let multipliers = scales.multipliers(chunk, -1).filter(|_| !scales.is_none());
        self.any_run(walk, to, |run, [row, col], to| {
            if let Some(multipliers) = &multipliers {
                narrow_scaled(run, multipliers.of_run(row, col, to.len()), to);
            } else if !scales.is_none() {
                run.zip(to.iter_mut().zip(row..), |x, (to, row)| {
                    *to = T::narrow(kept_from_zero::<T>(x, ldexp(x, -scales.at(row, col))));
                });
            } else if let (Run::Real(from), Some(to)) = (run, T::as_doubles_mut(to)) {
                to.copy_from_slice(from);
            } else {
                return narrow_noting(run, to, |x, y| x.is_finite() & y.widen().is_infinite());
            }
            false
        })
    }
}

/// Returns whether any cell `is_noted`, as it was and as it is stored.
fn narrow_noting<T: Stored>(run: Run<'_>, to: &mut [T], is_noted: impl Fn(f64, T) -> bool) -> bool {
    with_wide_vectors(
        #[inline(always)]
        || {
            let mut found = false;
            run.zip(to.iter_mut(), |x, to| {
                *to = T::narrow(x);
                found |= is_noted(x, *to);
            });
            found
        },
    )
}

fn narrow_scaled<T: Stored>(run: Run<'_>, (by_row, by_col): (&[f64], f64), to: &mut [T]) {
    with_wide_vectors(
        #[inline(always)]
        || {
            run.zip(to.iter_mut().zip(by_row), |x, (to, by_row)| {
                *to = T::narrow(kept_from_zero::<T>(x, x * (by_row * by_col)));
            });
        },
    );
}

fn widen_scaled<T: Stored>(
    from: &[T],
    (by_row, by_col): (&[f64], f64),
    to: &mut [MaybeUninit<f64>],
) {
    with_wide_vectors(
        #[inline(always)]
        || {
            for ((to, x), by_row) in to.iter_mut().zip(from).zip(by_row) {
                to.write(x.widen() * (by_row * by_col));
            }
        },
    );
}

/// `scaled`, which came from `x`. Only zero may become zero, or its product with an infinity would
/// turn to NaN.
#[inline]
fn kept_from_zero<T: Stored>(x: f64, scaled: f64) -> f64 {
    if (scaled.abs() < T::SMALLEST) & (x != 0.0) {
        T::SMALLEST.copysign(x)
    } else {
        scaled
    }
}

impl HostResult {
    /// Writes a chunk of this matrix from its bytes in `prec`.
    pub(super) fn unpack(
        &self,
        chunk: &Chunk,
        scales: &Scales,
        prec: Precision,
        from: &[u8],
    ) -> Result<()> {
        match prec {
            Precision::F64 => self.unpack_as::<f64>(chunk, scales, cells(from)),
            Precision::F32 => self.unpack_as::<f32>(chunk, scales, cells(from)),
            Precision::F16 => self.unpack_as::<f16>(chunk, scales, cells(from)),
        }
    }

    fn unpack_as<T: Stored>(&self, chunk: &Chunk, scales: &Scales, from: &[T]) -> Result<()> {
        let walk = Walk::new(chunk, scales, self.is_dense().then_some(self.rows()));
        let multipliers = scales.multipliers(chunk, 1).filter(|_| !scales.is_none());
        let piece = piece_of(from.len());
        let shares = cuts(0..from.len(), piece).zip(from.chunks(piece)).collect();
        self.write(&chunk.rows, &chunk.cols, |writer| {
            parallel::for_each(
                shares,
                from.len() * size_of::<f64>(),
                |(share, from): (_, &[T])| {
                    walk.runs(share, |row, col, cells| {
                        let from = &from[cells];
                        // SAFETY: the shares do not overlap, so no other thread has these cells.
                        let to = unsafe { writer.run(row, col, from.len()) };
                        if let Some(multipliers) = &multipliers {
                            let (by_row, by_col) = multipliers.of_run(row, col, from.len());
                            widen_scaled(from, (by_row, by_col), to);
                        } else if !scales.is_none() {
                            for ((to, x), row) in to.iter_mut().zip(from).zip(row..) {
                                to.write(ldexp(x.widen(), scales.at(row, col)));
                            }
                        } else if let Some(doubles) = T::as_doubles(from) {
                            copy_into(to, doubles);
                        } else {
                            for (to, x) in to.iter_mut().zip(from) {
                                to.write(x.widen());
                            }
                        }
                    });
                },
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scaled_window_survives_the_round_trip_through_gaps() {
        let values: Vec<f64> = (0..35).map(|i| f64::from(i) * 1e200).collect();
        let window = HostMatrix::owned(values.clone(), 7, 5).window(2..5, 1..4);
        let chunk = Chunk {
            rows: 0..3,
            cols: 0..3,
            ld: 4,
        };
        let scales = Scales {
            rows: Some([660, 661, 662].into()),
            cols: None,
        };
        let mut packed = [0.0_f32; 11];
        assert_eq!(
            window.pack_as(&chunk, &Scales::default(), &mut packed),
            Ok(true)
        );
        assert_eq!(window.pack_as(&chunk, &scales, &mut packed), Ok(false));
        let back = HostResult::owned(3, 3).unwrap();
        back.unpack_as(&chunk, &scales, &packed).unwrap();
        let back = back.into_vec().unwrap();
        for (at, x) in back.iter().enumerate() {
            assert!((x / values[2 + at % 3 + 7 * (1 + at / 3)] - 1.0).abs() < 1e-7);
        }
    }

    #[test]
    fn only_zero_shrinks_to_zero() {
        assert_eq!(
            kept_from_zero::<f32>(-1e-300, 0.0),
            -f64::from(f32::MIN_POSITIVE)
        );
        assert_eq!(kept_from_zero::<f32>(0.0, 0.0), 0.0);
    }
}
