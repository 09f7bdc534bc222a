//! Short forms of the steps that statistical routines are made of.

use std::sync::Arc;

use crate::blas::elementwise::{elementwise, Elementwise, Operand};
use crate::blas::gemm::{self, Product};
use crate::blas::reduce::{self, Summary, Sums};
use crate::kernels::elementwise::Formula;
use crate::kernels::reduce::Margin;
use crate::matrix::{MatrixRef, Resident, Scope};
use crate::runtime::{HostMatrix, HostResult};
use crate::{Precision, Result};

/// About what the formulas here cost for each cell.
const FORMULA_COST: f64 = 24.0;

impl From<&Resident> for MatrixRef {
    fn from(matrix: &Resident) -> Self {
        Self::Resident(matrix.clone())
    }
}

impl From<&Resident> for Operand {
    fn from(matrix: &Resident) -> Self {
        Self::Matrix(matrix.into())
    }
}

/// A host matrix of this many rows as an operand. With one row, it has a value for each column.
pub fn numbers(rows: usize, values: impl IntoIterator<Item = f64>) -> Operand {
    let values: Vec<_> = values.into_iter().collect();
    let cols = values.len() / rows;
    Operand::Matrix(MatrixRef::Host(HostMatrix::owned(values, rows, cols)))
}

/// The GLSL `expression` of `a1`, which is a cell of `x`, and of `a2`, `a3` and so on.
pub async fn map(
    scope: &Scope<'_>,
    expression: &str,
    x: &Resident,
    others: Vec<Operand>,
) -> Result<Resident> {
    let job = Elementwise {
        formula: Arc::new(Formula::Elementwise {
            code: format!("return {expression};"),
            cost: FORMULA_COST,
        }),
        operands: [x.into()].into_iter().chain(others).collect(),
        shape: x.shape(),
    };
    elementwise(&scope.step(), &job).await
}

/// A matrix like `x` in `prec`, whose cell `(i, j)` the GLSL `code` computes. It reads `x` and the
/// other operands by their names.
pub async fn kernel(
    scope: &Scope<'_>,
    code: &str,
    prec: Precision,
    x: &Resident,
    others: Vec<(&str, Operand)>,
) -> Result<Resident> {
    let named = [("x", x.into())].into_iter().chain(others);
    let (names, operands) = named
        .map(|(name, operand)| (String::from(name), operand))
        .unzip();
    let job = Elementwise {
        formula: Arc::new(Formula::User {
            code: code.into(),
            quiet: code.into(),
            names,
        }),
        operands,
        shape: x.shape(),
    };
    elementwise(
        &Scope {
            prec: Some(prec),
            ..scope.step()
        },
        &job,
    )
    .await
}

/// The products of the columns of `a` with those of `b`, or else with each other.
pub async fn crossprod(scope: &Scope<'_>, a: &Resident, b: Option<&Resident>) -> Result<Resident> {
    let product = Product::new(a.into(), b.map(MatrixRef::from), [true, false]);
    gemm::resident(&scope.step(), &product).await
}

/// The sum or other summary of each column, and how many cells it took.
pub async fn column_summaries(
    scope: &Scope<'_>,
    x: &Resident,
    summary: Summary,
    skip_na: bool,
) -> Result<[Vec<f64>; 2]> {
    let (values, counts) = (HostResult::owned(x.cols, 1)?, HostResult::owned(x.cols, 1)?);
    let sums = Sums {
        summary,
        margin: Margin::Columns,
        skip_na,
    };
    reduce::sums(scope, x, sums, &values, Some(&counts)).await?;
    Ok([values.into_vec()?, counts.into_vec()?])
}

pub async fn column_sums(scope: &Scope<'_>, x: &Resident) -> Result<Vec<f64>> {
    let [sums, _] = column_summaries(scope, x, Summary::Sum, false).await?;
    Ok(sums)
}

pub async fn column_norms(scope: &Scope<'_>, x: &Resident) -> Result<Vec<f64>> {
    let [squares, _] = column_summaries(scope, x, Summary::SumOfSquares, false).await?;
    Ok(squares.into_iter().map(f64::sqrt).collect())
}
