//! The singular value decomposition, by way of a bidiagonal matrix.

mod condense;

pub(super) use condense::Path;
use condense::{condense, transposed, Condensed};

use super::divide::{conquer, no_convergence, Method, Side, Tree, Turns};
use super::eigen::Values;
use super::grading::Grading;
use super::orient::{self, orient};
use super::scaling::unscaled;
use crate::kernels::bisection;
use crate::kernels::copy::{copy, Mode};
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{Stream, View};
use crate::{Error, Result};

/// The first `count` singular vectors of one side, as the columns of `to`, or else as its rows.
pub struct Vectors {
    pub count: usize,
    pub as_rows: bool,
    pub to: MatrixMut,
}

pub async fn gesdd(
    scope: &Scope<'_>,
    a: &MatrixRef,
    wanted: [Option<Vectors>; 2],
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
    let (source, work) = (
        workspace.corner(a, rows, cols)?,
        workspace.alloc(rows.max(cols), rows.min(cols))?,
    );
    for side in wanted.iter().flatten() {
        workspace.prepare(&side.to);
    }
    let counts = wanted
        .each_ref()
        .map(|side| side.as_ref().map_or(0, |side| side.count));
    // The host is asked for all the vectors of both sides, or else for those that have values.
    let (least, is_complete) = (rows.min(cols), rows.max(cols) <= orient::MAX_ORDER);
    let asked = if is_complete {
        [rows, cols]
    } else {
        [least; 2]
    };
    let asks_host =
        orient::is_small([rows, cols]) && counts[0] <= asked[0] && counts[1] <= asked[1];
    let first = move |stream: &Stream| {
        let path = Path::of(rows, cols);
        let mode = Mode {
            transpose: rows < cols,
            add: false,
        };
        copy(stream, &source, &work, mode)?;
        let grading = Grading::of(stream, &work)?;
        if let Some(grading) = &grading {
            grading.sort(stream, &work, &work)?;
        }
        let mut values = None;
        if grading.is_some() || counts == [0; 2] {
            values = values_alone(stream, work.clone(), grading.map_or(path, |_| Path::GRADED))?;
            if counts == [0; 2] {
                return Ok((values, None));
            }
            copy(stream, &source, &work, mode)?;
        }
        let small = asks_host.then(|| orient::read(stream, &work)).transpose()?;
        drop(source);
        Ok((
            values,
            condense(stream, work, path)?.map(|matrix| (small, matrix)),
        ))
    };
    let (values, rest) = scope.ask(&workspace.device, first).await?;
    let Some((small, matrix)) = rest else {
        return Ok(values.map_or(Values::NotFinite, Values::Found));
    };
    let computed = if asks_host { asked } else { counts };
    let shapes = [[rows, computed[0]], [cols, computed[1]]];
    let (found, mut vectors) = singular_vectors(scope, &workspace, matrix, shapes).await?;
    if let Some(small) = small {
        let like = if rows < cols {
            small.transposed()?
        } else {
            small
        }
        .svd(is_complete)?;
        let sides = vectors.into_iter().zip([like.u, like.vt.transposed()?]);
        vectors = orient(scope, &workspace, &found, sides.collect()).await?;
    }
    let sides = wanted.into_iter().zip(computed).filter(|side| side.1 > 0);
    for ((side, _), view) in sides.zip(vectors) {
        let Some(side) = side else { continue };
        let mut view = view.window(0..view.rows, 0..side.count);
        if side.as_rows {
            view = scope
                .ask(&workspace.device, move |stream| transposed(stream, &view))
                .await?;
        }
        workspace.hand_over(view, side.to)?;
    }
    Ok(Values::Found(values.unwrap_or(found)))
}

/// The values of a matrix that is not wide, if it is finite. This destroys `a`.
pub(super) fn values_alone(stream: &Stream, a: View, path: Path) -> Result<Option<Vec<f64>>> {
    let prec = a.prec;
    let Some(matrix) = condense(stream, a, path)? else {
        return Ok(None);
    };
    let values = bisection::singular_values(stream, &matrix.diagonals, prec)?;
    Ok(Some(unscaled(
        values.ok_or_else(no_convergence)?,
        matrix.factor,
    )))
}

/// The values, and the left and the right vectors in these `shapes`. A side with none is left out.
async fn singular_vectors(
    scope: &Scope<'_>,
    workspace: &Workspace<'_>,
    mut matrix: Condensed,
    shapes: [[usize; 2]; 2],
) -> Result<(Vec<f64>, Vec<View>)> {
    let turns = matrix
        .is_lower
        .then(|| Turns::to_upper(&mut matrix.diagonals));
    let (tree, prec) = (
        Tree::new(matrix.diagonals, Method::Bidiagonal)?,
        workspace.prec,
    );
    let finish = move |stream: &Stream| {
        let mut spectrum = conquer(tree, stream, prec, 1 + usize::from(shapes[0][1] > 0))?;
        if let Some((turns, left)) = turns.zip(spectrum.vectors.get(Side::Left as usize)) {
            turns.undo(stream, left)?;
        }
        // The spectrum gives up its left vectors first.
        let sides = matrix
            .bases
            .into_iter()
            .zip(shapes)
            .filter(|(_, shape)| shape[1] > 0);
        let vectors = sides.map(|(basis, shape)| basis.vectors(stream, &mut spectrum, shape));
        let vectors = vectors.collect::<Result<_>>()?;
        Ok((unscaled(spectrum.values, matrix.factor), vectors))
    };
    scope.ask(&workspace.device, finish).await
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
