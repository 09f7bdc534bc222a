//! The factorisation `A = R'R`, and the inverse of `A` from `R`.

use std::ops::Range;

use crate::blas::blocked::{diagonal, first_zero, halves, subtract};
use crate::blas::trsm::{invert_lower, solve_in_place, Solution};
use crate::kernels::copy::mirror;
use crate::kernels::factor::cholesky::{factor_block, BLOCK};
use crate::kernels::factor::triangular::Form;
use crate::kernels::factor::{arrange, Pattern};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::plan::cuts;
use crate::runtime::{Stream, View};
use crate::Result;

/// The products that make an inverse, a panel of columns each. More of them skip more zeros.
const INVERSE_PANELS: usize = 8;

/// How a Cholesky factorisation ended. Only `Factored` leaves a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cholesky {
    Factored,
    /// The leading minor of this order is not positive.
    NotPositiveDefinite {
        order: usize,
    },
    /// The matrix has a missing or infinite value.
    NotFinite,
}

pub async fn potrf(scope: &Scope<'_>, a: &MatrixRef, u: MatrixMut) -> Result<Cholesky> {
    let n = a.shape()[1];
    let workspace = Workspace::new(scope, &[a], n)?;
    let output = workspace.output(n, n, u)?;
    let r = output.view.clone();
    workspace.load(a, &r)?;
    let outcome = scope
        .ask(&workspace.device, move |stream| factor(stream, &r))
        .await?;
    if outcome == Cholesky::Factored {
        workspace.deliver(output)?;
    }
    Ok(outcome)
}

/// Overwrites `r` with its factor.
pub(super) fn factor(stream: &Stream, r: &View) -> Result<Cholesky> {
    stream.token().expect_steps(r.cols.div_ceil(BLOCK));
    factor_rows(stream, r, 0..r.cols)?;
    arrange(stream, r, Pattern::Upper)?;
    let pivots = diagonal(stream, r)?;
    let broken = pivots
        .iter()
        .position(|&pivot| pivot <= 0.0 || !pivot.is_finite());
    Ok(match broken {
        None => Cholesky::Factored,
        Some(index) if pivots[index].is_finite() => {
            Cholesky::NotPositiveDefinite { order: index + 1 }
        }
        Some(_) => Cholesky::NotFinite,
    })
}

/// Finishes `rows` as far as the last column. The rows above have been subtracted from them.
fn factor_rows(stream: &Stream, r: &View, rows: Range<usize>) -> Result<()> {
    let Some([top, bottom]) = halves(&rows, BLOCK) else {
        let block = r.window(rows.clone(), rows.clone());
        factor_block(stream, &block)?;
        stream.token().step();
        let beside = r.window(rows.clone(), rows.end..r.cols);
        return solve_in_place(stream, &block, Form::LOWER, &beside);
    };
    factor_rows(stream, r, top.clone())?;
    let cols = bottom.start..r.cols;
    let rest = r.window(bottom.clone(), cols.clone());
    let (above, wide) = (r.window(top.clone(), bottom.clone()), r.window(top, cols));
    subtract(stream, [&rest, &above, &wide], true, Triangle::Upper)?;
    factor_rows(stream, r, bottom)
}

pub async fn potri(
    scope: &Scope<'_>,
    u: &MatrixRef,
    n: usize,
    inverse: MatrixMut,
) -> Result<Solution> {
    let workspace = Workspace::new(scope, &[u], n)?;
    let output = workspace.output(n, n, inverse)?;
    let inverse = output.view.clone();
    let (lower, r) = (workspace.alloc(n, n)?, workspace.corner(u, n, n)?);
    let invert = move |stream: &Stream| {
        if let Some(info) = first_zero(&diagonal(stream, &r)?) {
            return Ok(Solution::Singular { info });
        }
        invert_lower(stream, &r, Form::UPPER.transpose(), &lower)?;
        for cols in cuts(0..n, n.div_ceil(INVERSE_PANELS).next_multiple_of(BLOCK)) {
            let (rows, depth) = (0..cols.end, cols.start..n);
            let a = lower.window(depth.clone(), rows.clone());
            let (b, c) = (
                lower.window(depth, cols.clone()),
                inverse.window(rows, cols),
            );
            Gemm::new(&a, &b, &c, [true, false]).run(stream)?;
        }
        mirror(stream, &inverse)?;
        let finite = diagonal(stream, &inverse)?.iter().all(|x| x.is_finite());
        Ok(if finite {
            Solution::Solved
        } else {
            Solution::NotFinite
        })
    };
    let solution = scope.ask(&workspace.device, invert).await?;
    if solution == Solution::Solved {
        workspace.deliver(output)?;
    }
    Ok(solution)
}

#[cfg(test)]
mod tests {
    use crate::api::{potrf, potri, Cholesky, Solution};
    use crate::dense::Dense;
    use crate::testing::*;

    fn positive_definite(n: usize) -> Dense {
        let x = random(n + 9, n, 1);
        product(&transpose(&x), &x)
    }

    #[test]
    fn the_factor_and_the_inverse_have_small_residuals() {
        for_each_setting(|test| {
            for n in [1, 7, 129, 300] {
                let a = test.rounded(positive_definite(n));
                let (u, inverse) = (test.result(n, n), test.result(n, n));
                let factored = test.run(potrf(
                    test.context,
                    test.operand(&a),
                    u.clone(),
                    &test.options,
                ));
                assert_eq!(factored, Cholesky::Factored);
                let u = test.fetch(u);
                assert!((0..n).all(|j| (j + 1..n).all(|i| u.at(i, j) == 0.0)));
                test.assert_residual(&product(&transpose(&u), &u), &a, norm(&a), n);

                let inverted = test.run(potri(
                    test.context,
                    test.operand(&u),
                    n,
                    inverse.clone(),
                    &test.options,
                ));
                assert_eq!(inverted, Solution::Solved);
                let inverse = test.fetch(inverse);
                test.assert_residual(
                    &product(&a, &inverse),
                    &Dense::identity(n).unwrap(),
                    norm(&a) * norm(&inverse),
                    n,
                );
            }
        });
    }

    #[test]
    fn a_breakdown_names_its_minor_and_writes_nothing() {
        for_each_setting(|test| {
            let cases = [
                (-1.0, Cholesky::NotPositiveDefinite { order: 131 }),
                (f64::NAN, Cholesky::NotFinite),
            ];
            for (pivot, expected) in cases {
                let mut a = positive_definite(140);
                a.cells[130 * 141] = pivot;
                let u = test.result(140, 140);
                assert_eq!(
                    test.run(potrf(
                        test.context,
                        test.operand(&a),
                        u.clone(),
                        &test.options
                    )),
                    expected
                );
                assert!(is_untouched(u));
            }
        });
    }
}
