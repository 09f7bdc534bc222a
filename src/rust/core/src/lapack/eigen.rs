//! The eigenvalues and eigenvectors of a symmetric matrix.

use super::cholesky::{self, Cholesky};
use super::divide::{conquer, no_convergence, Method, Tree};
use super::grading::Grading;
use super::orient::{self, orient};
use super::reflectors::Reflectors;
use super::scaling::{largest_entries, normalise, unscaled};
use super::svd::{self, Path};
use crate::blas::blocked::diagonal;
use crate::dense::{Dense, Driver, Routine};
use crate::kernels::bisection;
use crate::kernels::copy::{copy, mirror, Mode};
use crate::kernels::householder::{assign, tridiagonalise, Source};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{Stream, View};
use crate::{Error, Precision, Result};

/// A pivot of `T` may be this many times smaller than its entry before the values are sought elsewhere.
const MOST_CANCELLED: f64 = 64.0;

/// How a spectral decomposition ended. Only `Found` leaves results.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The largest comes first.
    Found(Vec<f64>),
    /// The matrix has a missing or infinite value.
    NotFinite,
}

/// The diagonals of `T` in `Q T Q'`, for a matrix that was first multiplied by `factor`.
struct Condensed {
    factor: f64,
    diagonals: [Vec<f64>; 2],
}

pub async fn syevd(
    scope: &Scope<'_>,
    driver: Driver,
    a: &MatrixRef,
    vectors: Option<MatrixMut>,
) -> Result<Values> {
    let [n, cols] = a.shape();
    if n != cols {
        return Err(Error::Input("The matrix must be square.".into()));
    }
    vectors.iter().try_for_each(|to| to.require_shape([n, n]))?;
    let workspace = Workspace::new(scope, &[a], n)?;
    let (source, work) = (workspace.corner(a, n, n)?, workspace.alloc(n, n)?);
    vectors.iter().for_each(|to| workspace.prepare(to));
    let (a, wants_vectors) = (work.clone(), vectors.is_some());
    let first = move |stream: &Stream| {
        if largest_entries(stream, &source)?.is_none() {
            return Ok(None);
        }
        let load = || {
            // The other triangle must not set the scale.
            copy(stream, &source, &a, Mode::TRANSPOSE)?;
            mirror(stream, &a)
        };
        load()?;
        let grading = Grading::of_symmetric(stream, &a, &diagonal(stream, &a)?)?;
        let values = match grading {
            Some(grading) => Some(graded_values(stream, &a, || {
                load().and_then(|()| grading.sort(stream, &a, &a))
            })?),
            None if wants_vectors => None,
            None => Some(condense(stream, &a, false)?.values(stream, a.prec)?),
        };
        if !wants_vectors {
            return Ok(Some((values, None)));
        } else if values.is_some() {
            load()?;
        }
        let small = orient::is_small([n, n]).then(|| orient::read(stream, &a));
        let rest = (small.transpose()?, condense(stream, &a, driver.upper)?);
        Ok(Some((values, Some(rest))))
    };
    let Some((values, rest)) = scope.ask(&workspace.device, first).await? else {
        return Ok(Values::NotFinite);
    };
    let Some((to, (small, matrix))) = vectors.zip(rest) else {
        return Ok(Values::Found(values.unwrap_or_default()));
    };
    let method = match driver.routine {
        Routine::Dsyevd => Method::Tridiagonal,
        Routine::Dsyev | Routine::Dsyevr => Method::Graded,
    };
    let (tree, a) = (Tree::new(matrix.diagonals, method)?, work.clone());
    let second = move |stream: &Stream| eigenvectors(stream, tree, &a, method, driver.upper);
    let found = scope.ask(&workspace.device, second).await?;
    let vectors = match small {
        Some(small) => {
            let (_, rising) = small.eigen(driver)?;
            let like = Dense::from_fn(n, n, |i, j| rising.at(i, n - 1 - j))?;
            orient(scope, &workspace, &found, vec![(work, like)])
                .await?
                .remove(0)
        }
        None => work,
    };
    workspace.hand_over(vectors, to)?;
    Ok(Values::Found(
        values.unwrap_or_else(|| unscaled(found, matrix.factor)),
    ))
}

/// Leaves the reflectors of `Q` in the finite `a`. LAPACK reduces an `upper` triangle from its last
/// column on.
fn condense(stream: &Stream, a: &View, upper: bool) -> Result<Condensed> {
    if upper {
        Grading::reversal(a.rows).sort(stream, a, a)?;
    }
    let factor = normalise(stream, a)?.ok_or_else(no_convergence)?;
    let mut diagonals = tridiagonalise(stream, a)?;
    if upper {
        diagonals.iter_mut().for_each(|entries| entries.reverse());
    }
    Ok(Condensed { factor, diagonals })
}

impl Condensed {
    fn values(&self, stream: &Stream, prec: Precision) -> Result<Vec<f64>> {
        let values =
            bisection::eigenvalues(stream, &self.diagonals, self.diagonals[0].len(), prec)?;
        Ok(unscaled(values.ok_or_else(no_convergence)?, self.factor))
    }

    /// Whether `T` is positive definite by a wide margin in each row. If not, its small values are
    /// differences of large entries.
    fn keeps_small_values(&self) -> bool {
        let ([diagonal, beside], mut pivot) = (&self.diagonals, 1.0);
        diagonal
            .iter()
            .zip([0.0].iter().chain(beside))
            .all(|(entry, link)| {
                pivot = entry - link * (link / pivot);
                pivot > entry.abs() / MOST_CANCELLED
            })
    }
}

/// The values of the sorted matrix that `load` puts in `a`. If it is positive definite, the squares of
/// its Cholesky factor's singular values have the digits that `T` may lose.
fn graded_values(stream: &Stream, a: &View, load: impl Fn() -> Result<()>) -> Result<Vec<f64>> {
    load()?;
    let matrix = condense(stream, a, false)?;
    if !matrix.keeps_small_values() {
        load()?;
        if cholesky::factor(stream, a)? == Cholesky::Factored {
            let roots = svd::values_alone(stream, a.clone(), Path::GRADED)?;
            return Ok(roots
                .ok_or_else(no_convergence)?
                .iter()
                .map(|x| x * x)
                .collect());
        }
    }
    matrix.values(stream, a.prec)
}

/// Replaces the reflectors in `a` by the eigenvectors, and returns the values.
fn eigenvectors(
    stream: &Stream,
    tree: Tree,
    a: &View,
    method: Method,
    is_reversed: bool,
) -> Result<Vec<f64>> {
    let mut found = conquer(tree, stream, a.prec, 1)?;
    let mut vectors = found.vectors.swap_remove(0);
    let signs = match method {
        // `dstemr` builds a vector of `T` outwards from a 1, nearly always in its largest entry.
        Method::Graded => {
            let largest = largest_entries(stream, &vectors)?.ok_or_else(no_convergence)?;
            found.order.iter().map(|&j| largest[j].signum()).collect()
        }
        _ => vec![1.0; a.cols],
    };
    let oriented = |x: View| match is_reversed {
        true => Grading::reversal(x.rows).sort_rows(stream, &x),
        false => Ok(x),
    };
    vectors = oriented(vectors)?;
    Reflectors::within(a, false, 1).apply(stream, &vectors, false)?;
    let sorted = Source::Columns {
        from: &oriented(vectors)?,
        order: Some(&found.order),
        factors: &signs,
    };
    assign(stream, a, sorted).map(|()| found.values)
}

#[cfg(test)]
mod tests {
    use crate::api::{syevd, Values};
    use crate::dense::Dense;
    use crate::testing::*;

    fn check(test: &Test<'_>, a: Dense) {
        let (a, n) = (test.rounded(a.clone()), a.rows);
        let to = test.result(n, n);
        let found = test.run(syevd(
            test.context,
            test.operand(&a),
            Some(to.clone()),
            &test.options,
        ));
        let (Values::Found(values), v) = (found, test.fetch(to)) else {
            panic!("a finite matrix was refused")
        };
        assert!(values.is_sorted_by(|a, b| a >= b));
        let scaled = from_fn(n, n, |i, j| v.at(i, j) * values[j]);
        test.assert_decomposed(&product(&a, &v), &scaled, norm(&a).max(1e-300), n);
        test.assert_orthonormal(&v);
    }

    #[test]
    fn residuals_are_small_and_vectors_orthonormal_for_hard_spectra() {
        let noise = random(300, 300, 7);
        let symmetric = |i: usize, j: usize| noise.at(i.max(j), i.min(j));
        // Copies of Wilkinson's matrix of order 21, joined by tiny entries.
        let glued = |i: usize, j: usize| match i.abs_diff(j) {
            0 => ((i % 21) as f64 - 10.0).abs(),
            1 if i.max(j) % 21 == 0 => 1e-10,
            1 => 1.0,
            _ => 0.0,
        };
        for_each_setting(|test| {
            for n in [1, 2, 33, 49, 131, 300] {
                check(test, from_fn(n, n, symmetric));
            }
            check(test, from_fn(210, 210, glued));
            check(
                test,
                from_fn(130, 130, |i, j| {
                    symmetric(i, j) * 0.7f64.powi((i + j) as i32)
                }),
            );
            check(
                test,
                from_fn(130, 130, |i, j| f64::from(i == j) + 1e-13 * symmetric(i, j)),
            );
            check(
                test,
                from_fn(130, 130, |i, j| f64::from(i.abs_diff(j) == 1)),
            );
            check(
                test,
                from_fn(130, 130, |i, j| noise.at(i, 0) * noise.at(j, 0)),
            );
            check(test, from_fn(130, 130, |_, _| 1.0));
            check(test, from_fn(100, 100, |_, _| 0.0));
        });
    }
}
