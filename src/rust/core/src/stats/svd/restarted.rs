//! Augmented, implicitly restarted Lanczos bidiagonalisation, after Baglama and Reichel (2005).
//!
//! It takes more steps than the block method, but they are irlba's steps from the same start
//! vector, with the same errors. The host only decomposes the small matrix of each restart.

use super::bases::{Bases, Standardised};
use crate::dense::Dense;
use crate::matrix::{MatrixMut, Scope, Workspace};
use crate::runtime::HostMatrix;
use crate::{Error, Result};

/// A new vector that is shorter than this, in itself or beside the longest, is rounding error.
const NEGLIGIBLE: f64 = 1e-10;
/// A restart leaves room for at least this many new vectors.
const FRESH: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Restarts {
    pub count: usize,
    /// The vectors in each basis: more than `count`, and fewer than either side of the matrix.
    pub size: usize,
    /// The bound on a residual, relative to the first singular value.
    pub tol: f64,
    /// The bound on a value's relative change from one iteration to the next.
    pub value_tol: f64,
    pub max_iterations: usize,
}

/// The vectors are written only if they have converged.
#[derive(Clone, Debug, PartialEq)]
pub enum Restarted {
    Converged {
        values: Vec<f64>,
        iterations: usize,
        /// With one vector each.
        products: usize,
    },
    OutOfIterations,
    /// The start vector lies in an invariant subspace that is smaller than the bases.
    Exhausted,
    NotFinite,
}

pub async fn restarted_svd(
    scope: &Scope<'_>,
    matrix: &Standardised,
    start: &HostMatrix,
    wanted: Restarts,
    results: [MatrixMut; 2],
) -> Result<Restarted> {
    let ([rows, cols], Restarts { count, size, .. }) = (matrix.x.shape(), wanted);
    if count == 0 || size <= count || size >= rows.min(cols) {
        return Err(Error::Input("The bases do not suit the matrix.".into()));
    }
    let mut start = Dense::copy_of(start)?;
    let length = start.cells.iter().map(|x| x * x).sum::<f64>().sqrt();
    start.cells.iter_mut().for_each(|x| *x /= length);
    let workspace = Workspace::new(scope, &[], rows)?;
    let mut bases = Bases::new(scope, &workspace, matrix, start, size).await?;

    let (mut small, mut before) = (Dense::zeros(size, size)?, vec![0.0; size]);
    let (mut kept, mut products, mut largest) = (0, 0, 0.0_f64);
    for iterations in 1..=wanted.max_iterations {
        let own = bases.clone();
        let lengths = scope
            .ask(&workspace.device, move |stream| own.extend(stream, kept))
            .await?;
        products += lengths.len();
        for &length in &lengths {
            if !length.is_finite() {
                return Ok(Restarted::NotFinite);
            } else if length < NEGLIGIBLE * largest.max(lengths[0]).max(1.0) {
                return Ok(Restarted::Exhausted);
            }
        }
        let (inner, last) = lengths.split_at(lengths.len() - 1);
        for (step, &length) in (2 * kept..).zip(inner) {
            small.cells[step / 2 + step.div_ceil(2) * size] = length;
        }

        let ritz = small.svd(false)?;
        largest = largest.max(ritz.values[0]);
        let residual = |j: usize| last[0] * ritz.u.at(size - 1, j);
        let has_settled = |&j: &usize| {
            let change = (ritz.values[j] - before[j]).abs() / ritz.values[j];
            residual(j).abs() < wanted.tol * largest && change < wanted.value_tol
        };
        let settled = (0..size).filter(has_settled).count();
        kept = match settled >= count {
            true => count,
            false => kept
                .max(count + settled)
                .min(size.saturating_sub(FRESH))
                .max(1),
        };
        let right = Dense::from_fn(size, kept, |i, j| ritz.vt.at(j, i))?;
        bases.restart(scope, [ritz.u.first_columns(kept)?, right]);
        if settled >= count {
            for (vectors, to) in bases.leading(count).into_iter().zip(results) {
                workspace.hand_over(vectors, to)?;
            }
            return Ok(Restarted::Converged {
                values: ritz.values[..count].to_vec(),
                iterations,
                products,
            });
        }
        small = Dense::zeros(size, size)?;
        for j in 0..kept {
            small.cells[j + j * size] = ritz.values[j];
            small.cells[j + kept * size] = residual(j);
        }
        before = ritz.values;
    }
    Ok(Restarted::OutOfIterations)
}
