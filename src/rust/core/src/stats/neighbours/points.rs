//! The rows of a matrix as points, each with its coordinates side by side.

use std::sync::Mutex;

use super::{Fault, Measure};
use crate::matrix::{MatrixRef, Scope};
use crate::precision::{exponent, ldexp};
use crate::runtime::{parallel, HostMatrix, HostResult};
use crate::threads::lock;
use crate::{Error, Result};

/// The cells that one thread takes at a time, and those between two turns of the caller.
const PIECE_CELLS: usize = 1 << 15;
const TURN_CELLS: usize = 1 << 23;
/// The squares of differences have room up to this size, and the sums of them too.
const LARGEST: f64 = 1e140;
/// Below this size, data is scaled up so that those squares do not underflow.
const SMALL: f64 = 1e-120;

pub struct Points {
    cells: Vec<f64>,
    pub columns: usize,
    /// The largest size of a cell.
    pub largest: f64,
}

impl Points {
    pub fn count(&self) -> usize {
        self.cells.len() / self.columns
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.columns..][..self.columns]
    }

    /// The points for `measure`, or the first row that has no distances and the reason.
    pub async fn read(
        scope: &Scope<'_>,
        x: &MatrixRef,
        measure: Measure,
    ) -> Result<std::result::Result<Self, (usize, Fault)>> {
        let [rows, columns] = x.shape();
        let x = match x {
            MatrixRef::Host(x) => x.clone(),
            MatrixRef::Resident(x) => {
                let to = HostResult::owned(rows, columns)?;
                x.download(&to, scope.token);
                scope.finish().await;
                HostMatrix::owned(to.into_vec()?, rows, columns)
            }
        };
        let mut cells = HostResult::owned(rows, columns)?.into_vec()?;
        let height = (PIECE_CELLS / columns).max(8);
        let mut pieces = cells.chunks_mut(height * columns).enumerate();
        let mut largest = 0.0_f64;
        while pieces.len() > 0 {
            let turn = pieces.by_ref().take(TURN_CELLS.div_ceil(height * columns));
            let found = map(turn.collect(), rows * columns, |(number, piece)| {
                let top = number * height;
                transpose(
                    &x.window(top..top + piece.len() / columns, 0..columns),
                    piece,
                )?;
                let mut rows = piece.chunks_mut(columns).zip(top..);
                Ok(rows.try_fold(0.0_f64, |largest, (cells, row)| {
                    let size = prepare(cells, measure).map_err(|fault| (row, fault))?;
                    Ok(largest.max(size))
                }))
            })?;
            for size in found {
                match size {
                    Ok(size) => largest = largest.max(size),
                    Err(fault) => return Ok(Err(fault)),
                }
            }
            scope.finish().await;
        }
        Ok(Ok(Self {
            cells,
            columns,
            largest,
        }))
    }

    /// Divides the cells by two to this `power`.
    pub fn shrink(&mut self, power: i32) {
        if power != 0 {
            let cells = self.cells.iter_mut().chain([&mut self.largest]);
            cells.for_each(|x| *x = ldexp(*x, -power));
        }
    }
}

/// The power of two by which data with this `largest` size is divided before any squares.
pub fn excess(largest: f64) -> i32 {
    match largest > 0.0 && !(SMALL..=LARGEST).contains(&largest) {
        true => exponent(largest),
        false => 0,
    }
}

/// The values of `work` for the `items`, from the host's threads if there are many `steps` in all.
pub fn map<T: Send, V: Send>(
    items: Vec<T>,
    steps: usize,
    work: impl Fn(T) -> Result<V> + Send + Sync,
) -> Result<Vec<V>> {
    let slots: Vec<_> = items.iter().map(|_| Mutex::new(None)).collect();
    // Forked children already run side by side.
    let steps = if crate::runtime::forked() { 0 } else { steps };
    let jobs = items.into_iter().zip(&slots).collect();
    parallel::for_each(jobs, steps, |(item, slot)| *lock(slot) = Some(work(item)))?;
    let missing = || Err(Error::internal("a piece was left out"));
    let values = slots.iter().map(|slot| lock(slot).take());
    values.map(|value| value.unwrap_or_else(missing)).collect()
}

fn transpose(x: &HostMatrix, to: &mut [f64]) -> Result<()> {
    x.read(|reader| {
        for col in 0..x.cols() {
            let places = to[col..].iter_mut().step_by(x.cols());
            reader.run(0, col, x.rows()).zip(places, |x, to| *to = x);
        }
        Ok(())
    })
}

/// Gives a row the length 1 if `measure` compares directions. Returns a bound on its cells' sizes.
fn prepare(row: &mut [f64], measure: Measure) -> std::result::Result<f64, Fault> {
    // Sizes are in the order of their bits, with infinity and NaN last.
    let bits = row.iter().fold(0, |most, x| x.abs().to_bits().max(most));
    let largest = f64::from_bits(bits);
    let is_flat = match measure {
        _ if !largest.is_finite() => return Err(Fault::NotFinite),
        // Scaling the data down to make room would have the other rows' squares underflow.
        Measure::Euclidean | Measure::Manhattan if largest > LARGEST => {
            return Err(Fault::TooLarge)
        }
        Measure::Euclidean | Measure::Manhattan => return Ok(largest),
        Measure::Cosine => largest == 0.0,
        Measure::Correlation => row.iter().all(|&x| x == row[0]),
    };
    if is_flat {
        return Err(Fault::NoDirection);
    }
    let power = excess(largest);
    if power != 0 {
        row.iter_mut().for_each(|x| *x = ldexp(*x, -power));
    }
    // The second pass takes out what the first mean lost to rounding.
    for _ in 0..if measure == Measure::Correlation {
        2
    } else {
        0
    } {
        let mean = row.iter().sum::<f64>() / row.len() as f64;
        row.iter_mut().for_each(|x| *x -= mean);
    }
    let length = row.iter().map(|x| x * x).sum::<f64>().sqrt();
    row.iter_mut().for_each(|x| *x /= length);
    Ok(1.0)
}
