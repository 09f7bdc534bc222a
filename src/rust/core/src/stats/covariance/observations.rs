//! Puts the rows that count on the devices, as their values or as their ranks.

use super::sides::Sides;
use super::{ranks, Covariance, Method, Missing};
use crate::blas::reduce::{self, Summary, Sums};
use crate::dense::Dense;
use crate::kernels::pick::Axis;
use crate::kernels::reduce::Margin;
use crate::matrix::assemble::select;
use crate::matrix::{MatrixRef, Placement, Resident, Scope};
use crate::runtime::{HostMatrix, HostResult};
use crate::stats::steps::map;
use crate::{Precision, Result};

/// The matrices in the `working` precision, unless they have fewer than two rows to use. Those on
/// the host go to the devices of `placement`.
pub async fn observations(
    scope: &Scope<'_>,
    job: &Covariance,
    placement: &Placement,
    working: Precision,
) -> Result<Option<Sides<Resident>>> {
    let (is_ranked, token) = (job.method != Method::Pearson, scope.token);
    let on_devices = async |side: &MatrixRef| match side {
        MatrixRef::Host(x) if working < Precision::F64 => {
            Resident::upload(&before_rounding(x, is_ranked)?, working, placement, token)
        }
        _ => side.on_devices(placement, working, token),
    };
    let mut sides = job.sides().map(on_devices).await?;
    if job.missing == Missing::DropRows && sides.x.rows > 0 {
        sides = complete_rows(scope, sides).await?;
    }
    if sides.x.rows < 2 {
        return Ok(None);
    }
    if is_ranked {
        let ranked = async |x: &Resident| ranks::column_ranks(scope, x).await;
        sides = sides.map(ranked).await?;
    }
    Ok(Some(sides))
}

/// A matrix with the covariances of `x` that rounding to single precision will not spoil.
fn before_rounding(x: &HostMatrix, ranks: bool) -> Result<HostMatrix> {
    let mut copy = Dense::copy_of(x)?;
    for column in copy.columns_mut() {
        if ranks {
            ranks::rank(column);
            continue;
        }
        let finite = || column.iter().filter(|x| x.is_finite());
        let count = finite().count() as f64;
        let mean: f64 = finite().map(|x| x / count).sum();
        column
            .iter_mut()
            .filter(|x| x.is_finite())
            .for_each(|x| *x -= mean);
    }
    Ok(copy.into_host())
}

async fn complete_rows(scope: &Scope<'_>, sides: Sides<Resident>) -> Result<Sides<Resident>> {
    let rows = sides.x.rows;
    let mut complete = vec![true; rows];
    for x in sides.iter() {
        let seen = reduce::extremes(scope, x, Margin::Whole).await?[0];
        if seen.na || seen.nan {
            let (missing, gaps) = (
                map(scope, "r_is_na(a1)", x, vec![]).await?,
                HostResult::owned(rows, 1)?,
            );
            let by_row = Sums {
                summary: Summary::Sum,
                margin: Margin::Rows,
                skip_na: false,
            };
            reduce::sums(scope, &missing, by_row, &gaps, None).await?;
            scope.finish().await;
            complete
                .iter_mut()
                .zip(gaps.into_vec()?)
                .for_each(|(complete, gaps)| *complete &= gaps == 0.0);
        }
    }
    let kept: Vec<_> = (0..rows as u32)
        .filter(|&row| complete[row as usize])
        .collect();
    if kept.len() == rows {
        return Ok(sides);
    }
    let (count, kept) = (kept.len(), Axis::List(kept.into()));
    sides
        .map(async |x| select(scope, x, [kept.clone(), Axis::From(0)], [count, x.cols]).await)
        .await
}
