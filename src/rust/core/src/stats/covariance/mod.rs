//! Covariances and correlations between columns.

mod centre;
mod counted;
mod moments;
mod observations;
mod pairwise;
mod parts;
mod ranks;
mod sides;
mod ties;

use centre::{centre, Centred, Column};
use observations::observations;
use parts::Parts;
use sides::{meets_constant, Goal, Pairs, Sides};

use super::steps::{column_norms, crossprod, kernel, numbers};
use crate::blas::elementwise::Operand;
use crate::blas::reduce;
use crate::kernels::rank_pairs::Statistic;
use crate::kernels::reduce::Margin;
use crate::matrix::{MatrixMut, MatrixRef, Resident, Scope};
use crate::{Error, Precision, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Pearson,
    /// Its covariance is R's: the sum over all ordered pairs of rows, not divided by their number.
    Kendall,
    Spearman,
}

impl Method {
    /// The statistic that is counted pair by pair, where products of columns will not do.
    fn counted(self, missing: Missing) -> Option<Statistic> {
        match (self, missing) {
            (Self::Kendall, _) => Some(Statistic::Kendall),
            (Self::Spearman, Missing::Pairwise) => Some(Statistic::Spearman),
            _ => None,
        }
    }

    /// The most rows that it can take.
    pub fn most_rows(self, missing: Missing) -> usize {
        self.counted(missing)
            .map_or(usize::MAX, Statistic::most_rows)
    }
}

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
    pub method: Method,
    /// With ranks, only correlations can be [`Missing::Pairwise`].
    pub missing: Missing,
}

impl Covariance {
    fn sides(&self) -> Sides<MatrixRef> {
        Sides {
            x: self.x.clone(),
            y: self.y.clone(),
        }
    }
}

/// Only `Computed` has written a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Covariances {
    Computed {
        /// How often R warns that a correlation is `NA` because a column is constant. That is once
        /// at most, except for pairwise ranks, where it is once for each such pair.
        zero_deviations: u64,
    },
    HasMissing,
    /// There are fewer than two rows to use.
    TooFewRows,
}

pub async fn covariance(scope: &Scope<'_>, job: Covariance, to: &MatrixMut) -> Result<Covariances> {
    let given = job.sides();
    let [[rows, width], [y_rows, y_width]] = given.both().map(MatrixRef::shape);
    let (is_ranked, is_pairwise) = (
        job.method != Method::Pearson,
        job.missing == Missing::Pairwise,
    );
    let has_shapes = rows == y_rows && width.min(y_width) > 0;
    let is_defined = job.correlates || !(is_ranked && is_pairwise);
    if !has_shapes || !is_defined || rows > job.method.most_rows(job.missing) {
        return Err(Error::Input(
            "These matrices have no such covariances.".into(),
        ));
    }
    to.require_shape([width, y_width])?;
    if let Some(statistic) = job.method.counted(job.missing) {
        return counted::covariance(scope, &job, statistic, to).await;
    }
    let (placement, prec) = (
        scope.placement(given.iter())?,
        scope.precision(given.iter()),
    );
    let (working, token) = (prec.accumulator(), scope.token);
    let Some(sides) = observations(scope, &job, &placement, working).await? else {
        return Ok(Covariances::TooFewRows);
    };
    let samples = ties::Samples::take(scope, &sides).await?;
    let centred = sides.map(async |x| centre(scope, x).await).await?;
    let any = |is: fn(&Column) -> bool| centred.iter().flat_map(|side| &side.columns).any(is);
    if job.missing == Missing::Refuse && any(|c| c.has_missing) {
        return Ok(Covariances::HasMissing);
    }
    let has_gaps = is_pairwise && any(|c| c.has_missing || c.has_infinite || c.is_constant);
    let mut in_parts =
        working == Precision::F64 && (is_ranked || samples.suggest_ties(scope).await?);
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
    Ok(Covariances::Computed {
        zero_deviations: zero_deviation.into(),
    })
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
    let kinds = async |side: &Centred| Ok(side.columns.iter().map(Column::kind).collect());
    Ok(Pairs {
        result,
        zero_deviation: goal.correlates && meets_constant(&centred.map(kinds).await?),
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

#[cfg(test)]
mod tests {
    use crate::api::{covariance, Covariance, Covariances, Method, Missing};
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
                (&whole, &whole, Method::Pearson, Missing::Refuse),
                (&whole, &ranked, Method::Spearman, Missing::DropRows),
                (&gapped, &gapped, Method::Pearson, Missing::Pairwise),
            ];
            for (x, like, method, missing) in cases {
                let job = Covariance {
                    x: test.operand(x),
                    y: None,
                    correlates: false,
                    method,
                    missing,
                };
                let to = test.result(5, 5);
                let outcome = test.run(covariance(test.context, job, to.clone(), &test.options));
                assert_eq!(outcome, Covariances::Computed { zero_deviations: 0 });
                let expected = from_fn(5, 5, |i, j| by_formula(like, i, j));
                test.assert_residual(&test.fetch(to), &expected, norm(&expected), x.rows);
            }
        });
    }
}
