//! The largest singular values of a matrix, and their vectors.

mod bases;
mod lanczos;
mod long;
mod operator;
mod orthonormal;
mod restarted;

pub use bases::Standardised;
pub use lanczos::Truncation;
pub use restarted::{restarted_svd, Restarted, Restarts};

use self::operator::Operator;
use super::steps::map;
use crate::blas::elementwise::Operand;
use crate::blas::reduce::extremes;
use crate::blas::sparse::host::check;
use crate::dense::Dense;
use crate::kernels::reduce::Margin;
use crate::matrix::{copy, MatrixMut, MatrixRef, Placement, Scope, Sparse};
use crate::precision::{exponent, ldexp};
use crate::runtime::try_collect;
use crate::{Error, Precision, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum TruncatedSvd {
    Found {
        /// The largest first.
        values: Vec<f64>,
        /// The largest among the triplets, relative to the first value. It is above the tolerance
        /// if the iterations ran out.
        residual: f64,
    },
    /// The matrix has a missing or infinite value, and no result was written.
    NotFinite,
}

fn require_count(shape: [usize; 2], wanted: Truncation) -> Result<()> {
    match (1..=shape[0].min(shape[1])).contains(&wanted.count) {
        true => Ok(()),
        false => Err(Error::Input(
            "The matrix does not have that many singular values.".into(),
        )),
    }
}

/// What to divide a matrix by. The iteration squares its scale, which must neither overflow nor
/// underflow.
fn unit_for(largest: f64, prec: Precision) -> f64 {
    let safe = if prec == Precision::F64 { 200 } else { 20 };
    match largest > 0.0 && exponent(largest).abs() > safe {
        true => ldexp(1.0, exponent(largest)),
        false => 1.0,
    }
}

pub async fn truncated_svd(
    scope: &Scope<'_>,
    x: &MatrixRef,
    wanted: Truncation,
    vectors: [&MatrixMut; 2],
) -> Result<TruncatedSvd> {
    require_count(x.shape(), wanted)?;
    let token = scope.token;
    let (placement, prec) = (scope.placement([x]).ok(), scope.precision([x]));
    let x = match &placement {
        Some(placement) => {
            MatrixRef::Resident(x.on_devices(placement, prec.accumulator(), token)?)
        }
        None => x.clone(),
    };
    let Some(largest) = largest_magnitude(scope, &x).await? else {
        return Ok(TruncatedSvd::NotFinite);
    };
    let unit = unit_for(largest, prec);
    let x = Operator::Dense(divided(scope, x, unit).await?);
    let results = Scope {
        token,
        devices: placement,
        prec: Some(prec),
    };
    decompose([scope, &results], (&x, unit), wanted, vectors).await
}

/// As [`truncated_svd`], in double precision, on the scope's first device or with none on the host.
pub async fn sparse_svd(
    scope: &Scope<'_>,
    mut x: Sparse,
    wanted: Truncation,
    vectors: [&MatrixMut; 2],
) -> Result<TruncatedSvd> {
    require_count(x.shape(), wanted)?;
    check(scope, &x).await?;
    // Magnitudes are ordered as their bits are, with NaN last.
    let bits = x.read_values(|all| Ok(all.iter().map(|x| x.abs().to_bits()).max()))?;
    let largest = f64::from_bits(bits.unwrap_or(0));
    if !largest.is_finite() {
        return Ok(TruncatedSvd::NotFinite);
    }
    let unit = unit_for(largest, Precision::F64);
    if unit != 1.0 {
        x = x.with_values(x.read_values(|all| try_collect(all.iter().map(|x| x / unit)))?);
    }
    let scope = Scope {
        token: scope.token,
        devices: (scope.devices.as_ref()).map(|all| Placement::single(&all.devices[0])),
        prec: Some(Precision::F64),
    };
    let x = Operator::sparse(&scope, x, wanted.block()).await?;
    decompose([&scope; 2], (&x, unit), wanted, vectors).await
}

/// The triplets of `x * unit`. `results` has the devices and the precision of the vectors.
async fn decompose(
    [scope, results]: [&Scope<'_>; 2],
    (x, unit): (&Operator, f64),
    wanted: Truncation,
    [u, v]: [&MatrixMut; 2],
) -> Result<TruncatedSvd> {
    let ([rows, cols], token, prec) = (x.shape(), scope.token, results.precision([]));
    let is_wide = rows < cols;
    let found = lanczos::lanczos(scope, x, is_wide, wanted).await?;
    let [long, short] = if is_wide { [v, u] } else { [u, v] };
    copy(results, &found.long, 0..rows.max(cols), long)?;
    copy(results, &found.short.into(), 0..rows.min(cols), short)?;
    token.clear_bands();
    results
        .devices
        .iter()
        .for_each(|placement| placement.note(rows, prec, token));
    Ok(TruncatedSvd::Found {
        values: found.values.iter().map(|value| value * unit).collect(),
        residual: found.residual,
    })
}

/// `None` if a cell is not finite.
async fn largest_magnitude(scope: &Scope<'_>, x: &MatrixRef) -> Result<Option<f64>> {
    match x {
        MatrixRef::Host(x) => {
            // Magnitudes are ordered as their bits are, with NaN last.
            let mut largest = 0;
            x.for_each(|cell| largest = cell.abs().to_bits().max(largest))?;
            Ok(Some(f64::from_bits(largest)).filter(|largest| largest.is_finite()))
        }
        MatrixRef::Resident(x) => {
            let seen = extremes(scope, x, Margin::Whole).await?[0];
            let is_finite = !(seen.na || seen.nan || seen.infinity || seen.negative_infinity);
            Ok(seen
                .finite
                .filter(|_| is_finite)
                .map(|[least, greatest]| greatest.max(-least)))
        }
    }
}

/// `x / unit`, which on the host is in doubles.
async fn divided(scope: &Scope<'_>, x: MatrixRef, unit: f64) -> Result<MatrixRef> {
    match &x {
        MatrixRef::Host(matrix) if unit != 1.0 || !matrix.holds_doubles() => {
            let mut copy = Dense::copy_of(matrix)?;
            copy.cells.iter_mut().for_each(|cell| *cell /= unit);
            Ok(copy.into())
        }
        MatrixRef::Resident(matrix) if unit != 1.0 => map(
            scope,
            "r_divide(a1, a2)",
            matrix,
            vec![Operand::Scalar(unit)],
        )
        .await
        .map(MatrixRef::Resident),
        _ => Ok(x),
    }
}

#[cfg(test)]
mod tests {
    use crate::api::{truncated_svd, TruncatedSvd, Truncation};
    use crate::dense::Dense;
    use crate::testing::*;

    #[test]
    fn triplets_have_small_residuals_and_orthonormal_vectors() {
        for_each_setting(|test| {
            let wanted = Truncation {
                count: 3,
                tol: 64.0 * test.roundoff(),
                max_iterations: 50,
            };
            let decay = from_fn(130, 130, |i, j| f64::from(i == j) * 0.5_f64.powi(i as i32));
            let tall = test.rounded(product(
                &product(&random(150, 130, 1), &decay),
                &random(130, 130, 2),
            ));
            for x in [transpose(&tall), tall] {
                let (u, v) = (test.result(x.rows, 3), test.result(x.cols, 3));
                let call = truncated_svd(
                    test.context,
                    test.operand(&x),
                    wanted,
                    u.clone(),
                    v.clone(),
                    &test.options,
                );
                let TruncatedSvd::Found { values, residual } = test.run(call) else {
                    panic!("a finite matrix was refused");
                };
                assert!(residual <= wanted.tol && values.is_sorted_by(|a, b| a >= b));
                let (u, v) = (test.fetch(u), test.fetch(v));
                let scaled = |x: &Dense| from_fn(x.rows, 3, |i, j| x.at(i, j) * values[j]);
                test.assert_residual(&product(&x, &v), &scaled(&u), values[0], 130);
                test.assert_residual(&product(&transpose(&x), &u), &scaled(&v), values[0], 130);
                for vectors in [u, v] {
                    test.assert_residual(
                        &product(&transpose(&vectors), &vectors),
                        &Dense::identity(3).unwrap(),
                        1.0,
                        130,
                    );
                }
            }
        });
    }
}
