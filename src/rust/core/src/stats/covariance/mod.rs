//! Covariances and correlations between columns.

mod centre;
mod moments;
mod pairwise;
mod parts;
mod ranks;
mod sides;
mod ties;

use centre::{centre, Centred, Column};
use parts::Parts;
use sides::{Goal, Pairs, Sides};

use super::steps::{column_norms, crossprod, kernel, map, numbers};
use crate::blas::elementwise::Operand;
use crate::blas::reduce::{self, Summary, Sums};
use crate::dense::Dense;
use crate::kernels::pick::Axis;
use crate::kernels::reduce::Margin;
use crate::matrix::assemble::select;
use crate::matrix::{MatrixMut, MatrixRef, Resident, Scope};
use crate::runtime::{HostMatrix, HostResult};
use crate::{Error, Precision, Result};

/// What to do about `NA` and `NaN`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    /// A column that has one gives `NA`.
    Propagate,
    /// There is no result.
    Refuse,
    /// Rows that have one are left out.
    DropRows,
    /// Each pair of columns uses the rows in which both are present.
    Pairwise,
}

/// Between each column of `x` and each column of `y`, or else of `x`.
pub struct Covariance {
    pub x: MatrixRef,
    pub y: Option<MatrixRef>,
    /// Whether to give correlations.
    pub correlates: bool,
    /// Whether to use ranks, as Spearman does. It cannot go with [`Missing::Pairwise`].
    pub ranks: bool,
    pub missing: Missing,
}

/// Only `Computed` has written a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Covariances {
    Computed {
        /// Whether some correlation is `NA` because a column is constant.
        zero_deviation: bool,
    },
    HasMissing,
    /// There are fewer than two rows to use.
    TooFewRows,
}

pub async fn covariance(scope: &Scope<'_>, job: Covariance, to: &MatrixMut) -> Result<Covariances> {
    let given = Sides { x: job.x, y: job.y };
    let [[rows, width], [y_rows, y_width]] = given.both().map(MatrixRef::shape);
    if rows != y_rows || width.min(y_width) == 0 || (job.ranks && job.missing == Missing::Pairwise)
    {
        return Err(Error::Input(
            "These matrices have no such covariances.".into(),
        ));
    }
    to.require_shape([width, y_width])?;
    let (placement, prec) = (
        scope.placement(given.iter())?,
        scope.precision(given.iter()),
    );
    let (working, token) = (prec.accumulator(), scope.token);
    let on_devices = async |side: &MatrixRef| match side {
        MatrixRef::Host(x) if working < Precision::F64 => {
            Resident::upload(&before_rounding(x, job.ranks)?, working, &placement, token)
        }
        _ => side.on_devices(&placement, working, token),
    };
    let mut sides = given.map(on_devices).await?;
    if job.missing == Missing::DropRows && rows > 0 {
        sides = complete_rows(scope, sides).await?;
    }
    if sides.x.rows < 2 {
        return Ok(Covariances::TooFewRows);
    }
    if job.ranks {
        sides = sides
            .map(async |x| ranks::column_ranks(scope, x).await)
            .await?;
    }
    let samples = ties::Samples::take(scope, &sides).await?;
    let centred = sides.map(async |x| centre(scope, x).await).await?;
    let any = |is: fn(&Column) -> bool| centred.iter().flat_map(|side| &side.columns).any(is);
    if job.missing == Missing::Refuse && any(|c| c.has_missing) {
        return Ok(Covariances::HasMissing);
    }
    let is_pairwise = job.missing == Missing::Pairwise;
    let has_gaps = is_pairwise && any(|c| c.has_missing || c.has_infinite || c.is_constant);
    let mut in_parts =
        working == Precision::F64 && (job.ranks || samples.suggest_ties(scope).await?);
    let Pairs {
        result,
        zero_deviation,
    } = loop {
        let goal = Goal {
            correlates: job.correlates,
            symmetric: sides.y.is_none(),
            is_pairwise,
            doubts: job.correlates && working == Precision::F64 && !in_parts,
            prec,
        };
        let pairs = all_pairs(scope, goal, (&sides, &centred), in_parts, has_gaps).await?;
        if !goal.doubts || !reduce::extremes(scope, &pairs.result, Margin::Whole).await?[0].infinity
        {
            break pairs;
        }
        in_parts = true;
    };
    token.clear_bands();
    result.note(token);
    to.deliver(result, token)?;
    Ok(Covariances::Computed { zero_deviation })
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

async fn all_pairs(
    scope: &Scope<'_>,
    goal: Goal,
    (sides, centred): (&Sides<Resident>, &Sides<Centred>),
    in_parts: bool,
    has_gaps: bool,
) -> Result<Pairs> {
    let parts = async |x: &Resident, centred: &Centred| match in_parts {
        true => Parts::split(scope, x, centred).await,
        false => Ok(centred.cells.clone().into()),
    };
    let y = match sides.y.as_ref().zip(centred.y.as_ref()) {
        Some((y, centred)) => Some(parts(y, centred).await?),
        None => None,
    };
    let x = parts(&sides.x, &centred.x).await?;
    let terms = (
        &Sides { x, y },
        centred.both().map(|side| &side.columns[..]),
    );
    let result = match (has_gaps, in_parts) {
        (true, _) => return pairwise::pairwise(scope, goal, sides, terms).await,
        (false, true) => moments::from_parts(scope, goal, terms, None).await?,
        (false, false) => in_one_product(scope, goal, centred).await?,
    };
    Ok(Pairs {
        result,
        zero_deviation: goal.correlates && meets_constant(centred),
    })
}

/// Every pair of columns shares all its rows, and its sum is rounded as it is added up.
async fn in_one_product(
    scope: &Scope<'_>,
    goal: Goal,
    centred: &Sides<Centred>,
) -> Result<Resident> {
    let describe = async |side: &Centred| {
        let mut table = match goal.correlates {
            true => column_norms(scope, &side.cells).await?,
            false => side.columns.iter().map(|column| column.unit).collect(),
        };
        table.extend(side.columns.iter().map(|c| f64::from(goal.is_na(c))));
        Ok(table)
    };
    let tables = centred.map(describe).await?;
    let [left, right] = tables
        .both()
        .map(|table| numbers(table.len() / 2, table.clone()));
    let cells = &centred.x.cells;
    let sums = crossprod(scope, cells, centred.y.as_ref().map(|y| &y.cells)).await?;
    let freedom = Operand::Scalar((cells.rows - 1) as f64);
    let mut operands = vec![("left", left), ("right", right), ("freedom", freedom)];
    operands.extend(goal.operands());
    let code = concat!(include_str!("complete.glsl"), include_str!("perfect.glsl"));
    kernel(scope, code, goal.prec, &sums, operands).await
}

/// Whether R would divide by a constant column's deviation. It passes over the diagonal, and over
/// the pairs with a missing value, except in one matrix where that is in the earlier column.
fn meets_constant(centred: &Sides<Centred>) -> bool {
    let has_whole = |columns: &[Column]| columns.iter().any(|column| !column.has_missing);
    let mut columns = centred.iter().flat_map(|side| &side.columns);
    columns.any(|column| column.is_constant && !column.has_missing)
        && match &centred.y {
            Some(y) => has_whole(&centred.x.columns) && has_whole(&y.columns),
            None => has_whole(&centred.x.columns[1..]),
        }
}

#[cfg(test)]
mod tests {
    use crate::api::{covariance, Covariance, Covariances, Missing};
    use crate::dense::Dense;
    use crate::testing::*;

    /// The covariance of columns `i` and `j` over the rows that have both, straight from its formula.
    fn by_formula(x: &Dense, i: usize, j: usize) -> f64 {
        let shared = (0..x.rows).map(|row| [x.at(row, i), x.at(row, j)]);
        let shared: Vec<_> = shared
            .filter(|pair| !(pair[0] + pair[1]).is_nan())
            .collect();
        let count = shared.len() as f64;
        let mean = [0, 1].map(|side| shared.iter().map(|pair| pair[side]).sum::<f64>() / count);
        shared
            .iter()
            .map(|pair| (pair[0] - mean[0]) * (pair[1] - mean[1]))
            .sum::<f64>()
            / (count - 1.0)
    }

    #[test]
    fn covariances_match_their_formula_with_ranks_and_with_gaps() {
        for_each_setting(|test| {
            let whole = test.rounded(from_fn(131, 5, |i, j| {
                ((i * i + 7 * j * i) % 23) as f64 + 1e3
            }));
            let mut ranked = whole.clone();
            ranked.columns_mut().for_each(super::ranks::rank);
            let mut gapped = whole.clone();
            gapped
                .cells
                .iter_mut()
                .step_by(9)
                .for_each(|x| *x = f64::NAN);
            let cases = [
                (&whole, &whole, false, Missing::Refuse),
                (&whole, &ranked, true, Missing::DropRows),
                (&gapped, &gapped, false, Missing::Pairwise),
            ];
            for (x, like, ranks, missing) in cases {
                let job = Covariance {
                    x: test.operand(x),
                    y: None,
                    correlates: false,
                    ranks,
                    missing,
                };
                let to = test.result(5, 5);
                let outcome = test.run(covariance(test.context, job, to.clone(), &test.options));
                assert_eq!(
                    outcome,
                    Covariances::Computed {
                        zero_deviation: false
                    }
                );
                let expected = from_fn(5, 5, |i, j| by_formula(like, i, j));
                test.assert_residual(&test.fetch(to), &expected, norm(&expected), x.rows);
            }
        });
    }
}
