//! The singular value decomposition, by way of a bidiagonal matrix.

use super::divide::{Spectrum, Tree};
use super::eigen::Values;
use super::qr;
use super::reflectors::Reflectors;
use super::scaling::{fix_signs, normalise};
use crate::kernels::copy::{copy, Mode};
use crate::kernels::factor::{arrange, Pattern};
use crate::kernels::householder::{assign, bidiagonalise, Convention, Source};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{Stream, View};
use crate::{Error, Result};

/// A matrix with this many rows to a column is first reduced to a triangle, by products.
const TALL: f64 = 1.5;

/// The first `count` singular vectors of one side, as the columns of `to`, or else as its rows.
pub struct Vectors {
    pub count: usize,
    pub as_rows: bool,
    pub to: MatrixMut,
}

/// A matrix with at least as many rows as columns, as `Q B P'`.
struct Condensed {
    /// What the matrix was multiplied by.
    factor: f64,
    /// The reflectors of its QR factorisation, if it is tall.
    outer: Option<Reflectors>,
    /// The reflectors around `B`.
    inner: View,
}

pub async fn gesdd(
    scope: &Scope<'_>,
    a: &MatrixRef,
    mut wanted: [Option<Vectors>; 2],
) -> Result<Values> {
    let [rows, cols] = a.shape();
    for (side, length) in wanted
        .iter()
        .zip([rows, cols])
        .filter_map(|(side, n)| Some((side.as_ref()?, n)))
    {
        if !(1..=length).contains(&side.count) {
            return Err(Error::Input(
                format!("A side has from 1 to {length} singular vectors.").into(),
            ));
        }
        side.to.require_shape(if side.as_rows {
            [side.count, length]
        } else {
            [length, side.count]
        })?;
    }
    let workspace = Workspace::new(scope, &[a], rows)?;
    let (m, transpose) = (rows.max(cols), rows < cols);
    let (source, work) = (
        workspace.corner(a, rows, cols)?,
        workspace.alloc(m, rows.min(cols))?,
    );
    for side in wanted.iter().flatten() {
        workspace.prepare(&side.to);
    }
    if transpose {
        wanted.reverse();
    }
    let first = move |stream: &Stream| {
        copy(
            stream,
            &source,
            &work,
            Mode {
                transpose,
                add: false,
            },
        )?;
        drop(source);
        condense(stream, work)
    };
    let Some((condensed, diagonals)) = scope.ask(&workspace.device, first).await? else {
        return Ok(Values::NotFinite);
    };
    let (tree, factor) = (Tree::new(diagonals, true)?, condensed.factor);
    let counts = wanted
        .each_ref()
        .map(|side| side.as_ref().map_or(0, |side| side.count));
    let as_rows = wanted
        .each_ref()
        .map(|side| side.as_ref().is_some_and(|side| side.as_rows));
    let second = move |stream: &Stream| {
        let sides = if counts[0] > 0 { 2 } else { counts[1].min(1) };
        let mut spectrum = tree.merge(stream, condensed.inner.prec, sides)?;
        let values = std::mem::take(&mut spectrum.values);
        let vectors = singular_vectors(stream, condensed, spectrum, m, counts)?
            .into_iter()
            .zip(as_rows);
        let oriented = vectors.map(|(view, as_rows)| {
            if as_rows {
                transposed(stream, &view)
            } else {
                Ok(view)
            }
        });
        Ok((values, oriented.collect::<Result<Vec<_>>>()?))
    };
    let (values, vectors) = scope.ask(&workspace.device, second).await?;
    for (view, side) in vectors.into_iter().zip(wanted) {
        side.map(|side| workspace.hand_over(view, side.to))
            .transpose()?;
    }
    Ok(Values::Found(
        values.into_iter().map(|x| x / factor).collect(),
    ))
}

fn transposed(stream: &Stream, x: &View) -> Result<View> {
    let to = View::aligned(stream.memory(), x.cols, x.rows, x.prec)?;
    copy(stream, x, &to, Mode::TRANSPOSE).map(|()| to)
}

fn condense(stream: &Stream, a: View) -> Result<Option<(Condensed, [Vec<f64>; 2])>> {
    let Some(factor) = normalise(stream, &a)? else {
        return Ok(None);
    };
    let (n, mut outer, mut inner) = (a.cols, None, a.clone());
    if a.rows as f64 >= TALL * n as f64 {
        outer = Some(qr::factor(stream, &a, Convention::Lapack)?.0);
        inner = View::aligned(stream.memory(), n, n, a.prec)?;
        copy(stream, &a.window(0..n, 0..n), &inner, Mode::PLAIN)?;
        arrange(stream, &inner, Pattern::Upper)?;
    }
    let diagonals = bidiagonalise(stream, &inner)?;
    Ok(Some((
        Condensed {
            factor,
            outer,
            inner,
        },
        diagonals,
    )))
}

/// This many left vectors of length `m`, and this many right ones, whose signs fix those of both.
fn singular_vectors(
    stream: &Stream,
    matrix: Condensed,
    spectrum: Spectrum,
    m: usize,
    [left, right]: [usize; 2],
) -> Result<[View; 2]> {
    let (inner, n, mut found) = (
        &matrix.inner,
        matrix.inner.cols,
        spectrum.vectors.into_iter(),
    );
    let alloc = |rows, cols| View::aligned(stream.memory(), rows, cols, inner.prec);
    let paired = left.max(right).min(n);
    let (v, mut signs) = (alloc(n, paired)?, vec![1.0; paired]);
    let sorted = |from: &View, to: &View, factors: &[f64]| {
        assign(
            stream,
            to,
            Source::Columns {
                from,
                order: Some(&spectrum.order),
                factors,
            },
        )
    };
    if let Some(from) = found.next() {
        sorted(&from, &v, &signs)?;
        Reflectors::within(inner, true, 1).apply(stream, &v, false)?;
        signs = fix_signs(stream, &v)?;
    }
    let u = alloc(m, left)?;
    if let Some(from) = found.next() {
        assign(stream, &u, Source::Identity)?;
        sorted(&from, &u.window(0..n, 0..left.min(n)), &signs)?;
        Reflectors::within(inner, false, 0).apply(
            stream,
            &u.window(0..inner.rows, 0..left.min(inner.rows)),
            false,
        )?;
        matrix
            .outer
            .iter()
            .try_for_each(|q| q.apply(stream, &u, false))?;
    }
    Ok([u, v.window(0..n, 0..right)])
}

#[cfg(test)]
mod tests {
    use crate::api::{gesdd, Values, Vectors};
    use crate::dense::Dense;
    use crate::testing::*;

    fn check(test: &Test<'_>, a: Dense) {
        let (a, [m, n]) = (test.rounded(a.clone()), [a.rows, a.cols]);
        let results = [test.result(m, m), test.result(n, n)];
        let side = |at: usize| {
            Some(Vectors {
                count: [m, n][at],
                as_rows: at == 1,
                to: results[at].clone(),
            })
        };
        let found = test.run(gesdd(
            test.context,
            test.operand(&a),
            side(0),
            side(1),
            &test.options,
        ));
        let Values::Found(values) = found else {
            panic!("a finite matrix was refused")
        };
        assert!(values.is_sorted_by(|a, b| a >= b) && values.iter().all(|&x| x >= 0.0));
        let [u, vt] = results.map(|to| test.fetch(to));
        let scaled = from_fn(m, n, |i, j| {
            values.get(i).map_or(0.0, |value| value * vt.at(i, j))
        });
        test.assert_decomposed(&product(&u, &scaled), &a, norm(&a).max(1e-300), m.max(n));
        test.assert_orthonormal(&u);
        test.assert_orthonormal(&vt);
    }

    #[test]
    fn the_factors_are_orthogonal_and_rebuild_hard_matrices_of_any_shape() {
        let noise = random(300, 300, 8);
        let kahan = |i: usize, j: usize| {
            0.96f64.powi(i as i32)
                * if i == j {
                    1.0
                } else {
                    -0.28 * f64::from(i < j)
                }
        };
        for_each_setting(|test| {
            for (m, n) in [
                (1, 1),
                (7, 1),
                (1, 7),
                (33, 33),
                (65, 49),
                (131, 140),
                (300, 70),
                (270, 270),
            ] {
                check(test, from_fn(m, n, |i, j| noise.at(i, j)));
            }
            check(test, from_fn(120, 120, kahan));
            check(
                test,
                from_fn(120, 110, |i, j| noise.at(i, j) * 0.7f64.powi(j as i32)),
            );
            check(
                test,
                from_fn(101, 100, |i, j| {
                    if i == 0 {
                        1.0
                    } else {
                        1e-9 * f64::from(i == j + 1)
                    }
                }),
            );
            check(
                test,
                from_fn(120, 120, |i, j| f64::from(j == i || j == i + 1)),
            );
            check(test, from_fn(120, 120, |i, j| noise.at(i, j % 7)));
            check(test, from_fn(120, 120, |i, j| f64::from(i == j)));
            check(test, from_fn(110, 100, |_, _| 0.0));
        });
    }
}
