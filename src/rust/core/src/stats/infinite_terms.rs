//! Counts the terms of distances in which no value is missing and one is infinite.

use super::steps::{column_sums, map};
use crate::blas::reduce::extremes;
use crate::kernels::reduce::Margin;
use crate::matrix::{Resident, Scope};
use crate::Result;

/// From each row of `x` to each row of `y`, or else to each later row of `x`.
pub async fn infinite_terms(scope: &Scope<'_>, x: &Resident, y: Option<&Resident>) -> Result<f64> {
    let mut has_infinite = false;
    for side in [x].into_iter().chain(y) {
        let seen = extremes(scope, side, Margin::Whole).await?[0];
        has_infinite |= seen.infinity || seen.negative_infinity;
    }
    if !has_infinite {
        return Ok(0.0);
    }
    // For each column, the pairs of rows in which both cells pass the `test`.
    let pairs = async |test: &str| -> Result<Vec<f64>> {
        let passing = async |side| column_sums(scope, &map(scope, test, side, vec![]).await?).await;
        let left = passing(x).await?.into_iter();
        Ok(match y {
            Some(y) => left.zip(passing(y).await?).map(|(m, n)| m * n).collect(),
            None => left.map(|n| n * (n - 1.0) / 2.0).collect(),
        })
    };
    let present = pairs("r_not(r_is_na(a1))").await?;
    let finite = pairs("r_is_finite(a1)").await?;
    Ok(present.into_iter().zip(finite).map(|(m, n)| m - n).sum())
}
