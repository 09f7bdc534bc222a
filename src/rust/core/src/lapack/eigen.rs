//! The eigenvalues and eigenvectors of a symmetric matrix.

use super::divide::Tree;
use super::reflectors::Reflectors;
use super::scaling::{fix_signs, largest_entries, normalise};
use crate::kernels::copy::{copy, mirror, Mode};
use crate::kernels::householder::{assign, tridiagonalise, Source};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::Stream;
use crate::{Error, Result};

/// How a spectral decomposition ended. Only `Found` leaves results.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// The largest comes first.
    Found(Vec<f64>),
    /// The matrix has a missing or infinite value.
    NotFinite,
}

pub async fn syevd(scope: &Scope<'_>, a: &MatrixRef, vectors: Option<MatrixMut>) -> Result<Values> {
    let [n, cols] = a.shape();
    if n != cols {
        return Err(Error::Input("The matrix must be square.".into()));
    }
    vectors.iter().try_for_each(|to| to.require_shape([n, n]))?;
    let workspace = Workspace::new(scope, &[a], n)?;
    let (source, work) = (workspace.corner(a, n, n)?, workspace.alloc(n, n)?);
    vectors.iter().for_each(|to| workspace.prepare(to));
    let a = work.clone();
    let condense = move |stream: &Stream| {
        if largest_entries(stream, &source)?.is_none() {
            return Ok(None);
        }
        // The other triangle must not set the scale.
        copy(stream, &source, &a, Mode::TRANSPOSE)?;
        mirror(stream, &a)?;
        let factor = normalise(stream, &a)?;
        factor
            .map(|factor| Ok((factor, tridiagonalise(stream, &a)?)))
            .transpose()
    };
    let Some((factor, diagonals)) = scope.ask(&workspace.device, condense).await? else {
        return Ok(Values::NotFinite);
    };
    let (tree, a, sides) = (
        Tree::new(diagonals, false)?,
        work.clone(),
        vectors.iter().len(),
    );
    let finish = move |stream: &Stream| {
        let found = tree.merge(stream, a.prec, sides)?;
        if let Some(from) = found.vectors.first() {
            Reflectors::within(&a, false, 1).apply(stream, from, false)?;
            assign(
                stream,
                &a,
                Source::Columns {
                    from,
                    order: Some(&found.order),
                    factors: &vec![1.0; n],
                },
            )?;
            fix_signs(stream, &a)?;
        }
        Ok(found.values)
    };
    let values = scope.ask(&workspace.device, finish).await?;
    vectors
        .map(|to| workspace.hand_over(work, to))
        .transpose()?;
    Ok(Values::Found(
        values.into_iter().map(|x| x / factor).collect(),
    ))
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
