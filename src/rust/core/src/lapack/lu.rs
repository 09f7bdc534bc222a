//! The factorisation `PA = LU`, for solves and determinants.
//!
//! Where the caller sees only a solution or a determinant, tournament pivoting has the first try. If
//! anything about its outcome is unusual, LAPACK's partial pivoting decides.

use std::ops::Range;

use super::condition::{estimate_norm, is_surely_below, probes, PROBES};
use crate::blas::blocked::{diagonal, first_zero, halves, subtract};
use crate::blas::trsm::{solve_in_place, Solution};
use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::triangular::{Form, FEW_COLUMNS};
use crate::kernels::factor::{arrange, column_norms, LuPanels, LuTournament, Pattern, PANEL};
use crate::kernels::gemm::Triangle;
use crate::kernels::overflow;
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{HostMatrix, Scales, Stream, View};
use crate::{Error, Result};

/// The columns of a random matrix grow by less than its order.
const GROWTH_PER_ROW: f64 = 64.0;

/// How an LU factorisation ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Lu {
    Factored {
        /// Row `i` was swapped with row `pivots[i]`, one after the other, counted from 0.
        pivots: Vec<usize>,
        /// The diagonal of `U`, which has a zero if the matrix is singular.
        diagonal: Vec<f64>,
    },
    /// The matrix has a missing or infinite value, and there is no result.
    NotFinite,
}

fn order_of(a: &MatrixRef) -> Result<usize> {
    match a.shape() {
        [rows, cols] if rows == cols => Ok(rows),
        _ => Err(Error::Input("The matrix must be square.".into())),
    }
}

pub async fn getrf(scope: &Scope<'_>, a: &MatrixRef, lu: Option<MatrixMut>) -> Result<Lu> {
    let n = order_of(a)?;
    let workspace = Workspace::new(scope, &[a], n)?;
    let output = lu.map(|lu| workspace.output(n, n, lu)).transpose()?;
    let to = output.as_ref().map(|output| output.view.clone());
    let factor = move |stream: &Stream, lu: &Factors| {
        let Some((_, diagonal)) = lu.factor(stream)? else {
            return Ok(Lu::NotFinite);
        };
        to.iter()
            .try_for_each(|to| copy(stream, &lu.factors, to, Mode::PLAIN))?;
        let pivots = row_swaps(&stream.read(&lu.order)?);
        Ok(Lu::Factored { pivots, diagonal })
    };
    let is_regular =
        |lu: &Lu| matches!(lu, Lu::Factored { diagonal, .. } if first_zero(diagonal).is_none());
    let outcome = match output {
        Some(_) => with_factors(scope, &workspace, a, Pivoting::Partial, factor).await?,
        None => with_any_factors(scope, &workspace, a, factor, is_regular).await?,
    };
    if let Some(output) = output.filter(|_| outcome != Lu::NotFinite) {
        workspace.deliver(output)?;
    }
    Ok(outcome)
}

/// The norm in which a condition number is measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Norm {
    One,
    Infinity,
}

pub async fn gecon(
    scope: &Scope<'_>,
    a: &MatrixRef,
    norm: Norm,
    a_norm: f64,
) -> Result<Option<f64>> {
    let n = order_of(a)?;
    let workspace = Workspace::new(scope, &[a], n)?;
    let estimate = move |stream: &Stream, lu: &Factors| match lu.factor(stream)? {
        None => Ok(None),
        Some((_, pivots)) if first_zero(&pivots).is_some() => Ok(Some(0.0)),
        Some(_) => lu.reciprocal_condition(stream, norm, a_norm).map(Some),
    };
    with_factors(scope, &workspace, a, Pivoting::Partial, estimate).await
}

pub async fn gesv(
    scope: &Scope<'_>,
    a: &MatrixRef,
    b: Option<&MatrixRef>,
    tol: f64,
    x: MatrixMut,
) -> Result<Solution> {
    let n = order_of(a)?;
    let [rows, cols] = b.unwrap_or(a).shape();
    if rows != n {
        return Err(Error::Input(
            format!("The right-hand sides must have {n} rows.").into(),
        ));
    }
    let workspace = Workspace::new(scope, &[a, b.unwrap_or(a)], n)?;
    let output = workspace.output(n, cols, x)?;
    let x = output.view.clone();
    let b = b.map(|b| workspace.corner(b, n, cols)).transpose()?;
    let solve = move |stream: &Stream, lu: &Factors| {
        let Some((norms, pivots)) = lu.factor(stream)? else {
            return Ok(Solution::NotFinite);
        };
        if let Some(info) = first_zero(&pivots) {
            return Ok(Solution::Singular { info });
        }
        if lu.has_grown(stream, &norms)? {
            return Ok(Solution::Unstable);
        }
        let order = &lu.order;
        let pattern = b
            .as_ref()
            .map_or(Pattern::Permutation(order), |from| Pattern::Rows {
                order,
                from,
            });
        arrange(stream, &x, pattern)?;
        let a_norm = norms.into_iter().fold(0.0, f64::max);
        if !lu.solve_and_probe(stream, &x, a_norm, tol)? {
            let rcond = lu.reciprocal_condition(stream, Norm::One, a_norm)?;
            if rcond < tol {
                return Ok(Solution::IllConditioned { rcond });
            }
        }
        overflow::check(stream, &x, &Vec::from_iter(&b))?;
        Ok(Solution::Solved)
    };
    let is_solved = |solution: &Solution| *solution == Solution::Solved;
    let solution = with_any_factors(scope, &workspace, a, solve, is_solved).await?;
    if solution == Solution::Solved {
        workspace.deliver(output)?;
    }
    Ok(solution)
}

#[derive(Clone, Copy)]
enum Pivoting {
    Partial,
    Tournament,
}

/// Runs `work` on the device, with a copy of `a` for it to factor.
async fn with_factors<T: Send + 'static>(
    scope: &Scope<'_>,
    workspace: &Workspace<'_>,
    a: &MatrixRef,
    pivoting: Pivoting,
    work: impl FnOnce(&Stream, &Factors) -> Result<T> + Send + 'static,
) -> Result<T> {
    let lu = Factors::load(workspace, a, pivoting)?;
    let job = move |stream: &Stream| work(stream, &lu);
    scope.ask(&workspace.device, job).await
}

/// As [`with_factors`], by a tournament if the outcome of that `is_usual`.
async fn with_any_factors<T: Send + 'static>(
    scope: &Scope<'_>,
    workspace: &Workspace<'_>,
    a: &MatrixRef,
    work: impl FnOnce(&Stream, &Factors) -> Result<T> + Clone + Send + 'static,
    is_usual: impl FnOnce(&T) -> bool,
) -> Result<T> {
    let outcome = with_factors(scope, workspace, a, Pivoting::Tournament, work.clone()).await?;
    match is_usual(&outcome) {
        true => Ok(outcome),
        false => with_factors(scope, workspace, a, Pivoting::Partial, work).await,
    }
}

struct Factors {
    pivoting: Pivoting,
    /// `factors` with `order` as one more column, so that row swaps carry it along.
    whole: View,
    factors: View,
    /// The row of the matrix that each row of the factors came from.
    order: View,
}

impl Factors {
    fn load(workspace: &Workspace<'_>, a: &MatrixRef, pivoting: Pivoting) -> Result<Self> {
        let n = order_of(a)?;
        let whole = workspace.alloc(n, n + 1)?;
        let (factors, order) = (whole.window(0..n, 0..n), whole.window(0..n, n..n + 1));
        let rows = HostMatrix::owned((0..n).map(|row| row as f64).collect(), n, 1);
        workspace.load(&MatrixRef::Host(rows), &order)?;
        workspace.load(a, &factors)?;
        Ok(Self {
            pivoting,
            whole,
            factors,
            order,
        })
    }

    /// Returns the 1-norms of the matrix's columns and the diagonal of `U`, if all are finite and
    /// no multiplier is large.
    fn factor(&self, stream: &Stream) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
        let n = self.factors.rows;
        let norms = column_norms(stream, &self.factors, Triangle::Both)?;
        stream.token().expect_steps(n.div_ceil(PANEL));
        let is_stable = match self.pivoting {
            Pivoting::Partial => {
                let panels = LuPanels::new(stream, &self.whole)?;
                self.factor_columns(stream, &|cols| panels.panel(cols), 0..n)?;
                true
            }
            Pivoting::Tournament => {
                let panels = LuTournament::new(stream, &self.whole)?;
                self.factor_columns(stream, &|cols| panels.panel(cols), 0..n)?;
                panels.is_stable()?
            }
        };
        let (pivots, norms) = (diagonal(stream, &self.factors)?, stream.read(&norms)?);
        let finite = pivots.iter().chain(&norms).all(|x| x.is_finite());
        Ok((finite && is_stable).then_some((norms, pivots)))
    }

    /// Whether a column of `U` is far larger than the matrix's, whose 1-norms are `before`. Such
    /// growth magnifies rounding errors, which no condition number shows, and the solution then
    /// depends on the order of every sum.
    fn has_grown(&self, stream: &Stream, before: &[f64]) -> Result<bool> {
        let after = stream.read(&column_norms(stream, &self.factors, Triangle::Upper)?)?;
        let most = GROWTH_PER_ROW * self.factors.rows as f64;
        Ok(after
            .iter()
            .zip(before)
            .any(|(after, before)| after / most > *before))
    }

    /// Factors `cols` from the diagonal down. The columns before have been subtracted from them.
    fn factor_columns(
        &self,
        stream: &Stream,
        panel: &dyn Fn(Range<usize>) -> Result<()>,
        cols: Range<usize>,
    ) -> Result<()> {
        let Some([left, right]) = halves(&cols, PANEL) else {
            stream.token().step();
            return panel(cols);
        };
        self.factor_columns(stream, panel, left.clone())?;
        let (a, below) = (&self.factors, left.end..self.factors.rows);
        let upper = a.window(left.clone(), right.clone());
        solve_in_place(
            stream,
            &a.window(left.clone(), left.clone()),
            Form::UNIT_LOWER,
            &upper,
        )?;
        let (lower, rest) = (
            a.window(below.clone(), left),
            a.window(below, right.clone()),
        );
        subtract(stream, [&rest, &lower, &upper], false, Triangle::Both)?;
        self.factor_columns(stream, panel, right)
    }

    /// Multiplies `x` by the inverse of `LU`, or of its transpose.
    fn solve(&self, stream: &Stream, x: &View, transposed: bool) -> Result<()> {
        let forms = match transposed {
            true => [Form::UPPER.transpose(), Form::UNIT_LOWER.transpose()],
            false => [Form::UNIT_LOWER, Form::UPPER],
        };
        forms
            .into_iter()
            .try_for_each(|form| solve_in_place(stream, &self.factors, form, x))
    }

    /// As [`Factors::solve`], for `scale` times a vector. The square root of the matrix's norm keeps
    /// that in range for a matrix of tiny or huge numbers.
    fn solve_for(
        &self,
        stream: &Stream,
        vector: &[f64],
        scale: f64,
        transposed: bool,
    ) -> Result<Vec<f64>> {
        let scaled: Vec<_> = vector.iter().map(|x| x * scale).collect();
        let x = stream.column(&scaled, self.factors.prec)?;
        self.solve(stream, &x, transposed)?;
        stream.read(&x)
    }

    /// As [`Factors::solve`]. Returns whether the reciprocal condition number is so far above `tol`
    /// that it needs no estimate.
    fn solve_and_probe(&self, stream: &Stream, x: &View, a_norm: f64, tol: f64) -> Result<bool> {
        let (n, scale) = (x.rows, a_norm.sqrt());
        // A few columns take no longer than one, so they go with the probes.
        let shares = tol > 0.0 && x.cols + PROBES <= FEW_COLUMNS;
        if !shares {
            self.solve(stream, x, false)?;
        }
        if tol > 0.0 {
            let cols = PROBES + if shares { x.cols } else { 0 };
            let all = View::scratch(stream.memory(), n, cols, x.prec)?;
            let (images, beside) = (all.window(0..n, 0..PROBES), all.window(0..n, PROBES..cols));
            let (shared, scaled) = (x.window(0..n, 0..beside.cols), probes(n).into_iter());
            let scaled = HostMatrix::owned(scaled.map(|x| x * scale).collect(), n, PROBES);
            stream.upload(&scaled, &Scales::default(), &images)?;
            copy(stream, &shared, &beside, Mode::PLAIN)?;
            self.solve(stream, &all, false)?;
            copy(stream, &beside, &shared, Mode::PLAIN)?;
            return Ok(is_surely_below(&stream.read(&images)?, 1.0 / (tol * scale)));
        }
        Ok(true)
    }

    /// The order of the inverse's columns changes neither norm.
    fn reciprocal_condition(&self, stream: &Stream, norm: Norm, a_norm: f64) -> Result<f64> {
        let scale = a_norm.sqrt();
        let estimate = estimate_norm(self.factors.rows, |vector, transposed| {
            self.solve_for(
                stream,
                vector,
                scale,
                transposed != (norm == Norm::Infinity),
            )
        })?;
        Ok(1.0 / (estimate * scale))
    }
}

/// LAPACK's pivots, from the row of the matrix that ends in each row of the factors.
fn row_swaps(order: &[f64]) -> Vec<usize> {
    let mut rows: Vec<_> = (0..order.len()).collect();
    let mut places = rows.clone();
    let swap = |(here, &row): (usize, &f64)| {
        let there = places[row as usize];
        rows.swap(here, there);
        places[rows[there]] = there;
        there
    };
    order.iter().enumerate().map(swap).collect()
}

#[cfg(test)]
mod tests {
    use crate::api::{gecon, gesv, getrf, Lu, Norm, Solution};
    use crate::dense::Dense;
    use crate::testing::*;

    #[test]
    fn the_factors_and_pivots_rebuild_the_matrix() {
        for_each_setting(|test| {
            for n in [1, 7, 33, 150] {
                let (a, lu) = (test.rounded(random(n, n, 2)), test.result(n, n));
                let outcome = test.run(getrf(
                    test.context,
                    test.operand(&a),
                    Some(lu.clone()),
                    &test.options,
                ));
                let Lu::Factored { pivots, diagonal } = outcome else {
                    panic!("a finite matrix was refused");
                };
                let lu = test.fetch(lu);
                let l = from_fn(n, n, |i, j| {
                    if i > j {
                        lu.at(i, j)
                    } else {
                        f64::from(i == j)
                    }
                });
                let u = from_fn(n, n, |i, j| if i <= j { lu.at(i, j) } else { 0.0 });
                let mut rows: Vec<_> = (0..n).collect();
                pivots
                    .iter()
                    .enumerate()
                    .for_each(|(i, &pivot)| rows.swap(i, pivot));
                test.assert_residual(
                    &product(&l, &u),
                    &from_fn(n, n, |i, j| a.at(rows[i], j)),
                    norm(&a),
                    n,
                );
                assert!(l.cells.iter().all(|x| x.abs() <= 1.0));
                assert!((0..n).all(|i| pivots[i] >= i && diagonal[i] == u.at(i, i)));
            }
        });
    }

    #[test]
    fn solutions_and_inverses_have_small_residuals() {
        for_each_setting(|test| {
            for (n, cols) in [(1, Some(1)), (150, Some(1)), (131, Some(9)), (70, None)] {
                let a = test.rounded(random(n, n, 3));
                let b = cols.map_or(Dense::identity(n).unwrap(), |cols| {
                    test.rounded(random(n, cols, 4))
                });
                let (given, x) = (cols.map(|_| test.operand(&b)), test.result(n, b.cols));
                let solved = test.run(gesv(
                    test.context,
                    test.operand(&a),
                    given,
                    1e-12,
                    x.clone(),
                    &test.options,
                ));
                assert_eq!(solved, Solution::Solved);
                let x = test.fetch(x);
                test.assert_residual(&product(&a, &x), &b, norm(&a) * norm(&x), n);
            }
        });
    }

    #[test]
    fn a_tournament_gives_the_determinant_that_partial_pivoting_does() {
        for_each_setting(|test| {
            for n in [5, 66, 201] {
                let a = test.rounded(random(n, n, 7));
                let determinant = |lu| {
                    let call = getrf(test.context, test.operand(&a), lu, &test.options);
                    let Lu::Factored { pivots, diagonal } = test.run(call) else {
                        panic!("a finite matrix was refused");
                    };
                    let swaps = pivots.iter().enumerate().filter(|(i, pivot)| i != *pivot);
                    let flips = swaps.count() + diagonal.iter().filter(|x| **x < 0.0).count();
                    (
                        flips % 2,
                        diagonal.iter().map(|x| x.abs().ln()).sum::<f64>(),
                    )
                };
                let found = determinant(None);
                let expected = determinant(Some(test.result(a.rows, a.rows)));
                assert_eq!(found.0, expected.0);
                assert!((found.1 - expected.1).abs() < 1e5 * test.roundoff());
            }
        });
    }

    #[test]
    fn the_condition_number_is_in_the_norm_that_was_asked_for() {
        // The inverse has the first row 1, -2, -2, so both matrices have norms of 3 and 5.
        let a = from_fn(
            3,
            3,
            |i, j| if i == j { 1.0 } else { 2.0 * f64::from(i == 0) },
        );
        for_each_setting(|test| {
            for (norm, size) in [(Norm::One, 3.0), (Norm::Infinity, 5.0)] {
                let rcond = test.run(gecon(
                    test.context,
                    test.operand(&a),
                    norm,
                    size,
                    &test.options,
                ));
                assert!((rcond.unwrap() * size * size - 1.0).abs() < 10.0 * test.roundoff());
            }
        });
    }

    #[test]
    fn a_system_that_cannot_be_solved_says_why_and_writes_nothing() {
        for_each_setting(|test| {
            let cases = [
                (0.0, Solution::Singular { info: 2 }),
                (0.125, Solution::IllConditioned { rcond: 0.125 }),
                (f64::INFINITY, Solution::NotFinite),
            ];
            for (corner, expected) in cases {
                let (a, x) = (
                    from_fn(2, 2, |i, j| [[1.0, 0.0], [0.0, corner]][i][j]),
                    test.result(2, 2),
                );
                assert_eq!(
                    test.run(gesv(
                        test.context,
                        test.operand(&a),
                        None,
                        0.5,
                        x.clone(),
                        &test.options
                    )),
                    expected
                );
                assert!(is_untouched(x));
            }
        });
    }
}
