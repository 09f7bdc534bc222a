//! Orthonormalises a block of vectors by products alone.

use super::long::{combine, fetch, multiply};
use crate::blas::gemm::Product;
use crate::dense::{Dense, Driver};
use crate::matrix::{MatrixRef, Scope};
use crate::{Error, Precision, Result};

const MAX_ROUNDS: usize = 20;

/// As many orthonormal columns as `w` has, orthogonal to `basis`, that with it span those of `w`.
///
/// Each round divides `w` by the square root of its Gram matrix, which finds lengths down to the
/// square root of the rounding error.
pub async fn orthonormal(
    scope: &Scope<'_>,
    mut w: MatrixRef,
    basis: Option<&MatrixRef>,
) -> Result<MatrixRef> {
    let [rows, cols] = w.shape();
    let floor = 128.0 * w.resident().map_or(Precision::F64, |w| w.prec).roundoff();
    for round in 1..=MAX_ROUNDS {
        if let Some(basis) = basis {
            let along = multiply(
                scope,
                Product::new(basis.clone(), Some(w.clone()), [true, false]),
            )
            .await?;
            let projection = Product::new(basis.clone(), Some(along), [false; 2]);
            w = multiply(
                scope,
                Product {
                    alpha: -1.0,
                    beta: 1.0,
                    c: Some(w),
                    ..projection
                },
            )
            .await?;
        }
        let (squares, mut vectors) = fetch(scope, Product::new(w.clone(), None, [true, false]))
            .await?
            .eigen(Driver::DIVIDE_AND_CONQUER)?;
        let largest = squares[cols - 1];
        let least = floor
            * if round == 1 && largest > 0.0 {
                largest
            } else {
                1.0
            };
        let stretches: Vec<_> = squares
            .iter()
            .map(|square| 1.0 / square.max(least).sqrt())
            .collect();
        for (vector, stretch) in vectors.columns_mut().zip(&stretches) {
            vector.iter_mut().for_each(|x| *x *= stretch);
        }
        w = combine(scope, w, vectors).await?;
        if round > 1 && stretches.iter().all(|stretch| stretch.log2().abs() < 0.5) {
            return Ok(w);
        }
        // What three rounds have not brought up is below the rounding error, and any direction
        // will do in its place. The weak columns come first.
        let weak = squares.partition_point(|&square| square < least);
        if round > 3 && weak > 0 {
            let seed = round + MAX_ROUNDS * basis.map_or(1, |basis| basis.shape()[1]);
            let noise = Dense::noise(rows, weak, seed as u64)?;
            let spread =
                Dense::from_fn(weak, cols, |i, j| f64::from(i == j) / (rows as f64).sqrt())?;
            let filling = Product::new(noise.into(), Some(spread.into()), [false; 2]);
            w = multiply(
                scope,
                Product {
                    beta: 1.0,
                    c: Some(w),
                    ..filling
                },
            )
            .await?;
        }
    }
    Err(Error::Kernel(
        "The singular vectors could not be made orthogonal.".into(),
    ))
}
