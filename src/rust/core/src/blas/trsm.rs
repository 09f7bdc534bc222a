//! Solves with a triangular matrix on the left.

use std::ops::Range;

use super::blocked::{diagonal, first_zero, halves, subtract};
use crate::kernels::factor::triangular::{block, solve_block, Form};
use crate::kernels::factor::{arrange, Pattern};
use crate::kernels::gemm::Triangle;
use crate::kernels::overflow;
use crate::matrix::{MatrixMut, MatrixRef, Scope, Workspace};
use crate::runtime::{Stream, View};
use crate::Result;

/// How a solve or an inversion ended. Only `Solved` leaves a result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Solution {
    Solved,
    /// The pivot with this number, counted from 1, is exactly zero.
    Singular {
        info: usize,
    },
    /// The reciprocal condition number is below the tolerance.
    IllConditioned {
        rcond: f64,
    },
    /// The matrix, or what was made of it, has a missing or infinite value.
    NotFinite,
    /// The factors grew so much that rounding may have spoilt them.
    Unstable,
}

pub async fn trsm(
    scope: &Scope<'_>,
    a: &MatrixRef,
    form: Form,
    n: usize,
    b: &MatrixRef,
    x: MatrixMut,
) -> Result<Solution> {
    let workspace = Workspace::new(scope, &[a, b], n)?;
    let output = workspace.output(n, b.shape()[1], x)?;
    let (triangle, x) = (workspace.corner(a, n, n)?, output.view.clone());
    workspace.load(b, &x)?;
    let solve = move |stream: &Stream| {
        if let Some(info) = first_zero(&diagonal(stream, &triangle)?).filter(|_| !form.unit) {
            return Ok(Solution::Singular { info });
        }
        overflow::watch(stream, (&x, true), &[&triangle], || {
            solve_in_place(stream, &triangle, form, &x)
        })?;
        Ok(Solution::Solved)
    };
    let solution = scope.ask(&workspace.device, solve).await?;
    if solution == Solution::Solved {
        workspace.deliver(output)?;
    }
    Ok(solution)
}

/// Overwrites the right-hand sides `x` with the solution.
pub fn solve_in_place(stream: &Stream, triangle: &View, form: Form, x: &View) -> Result<()> {
    solve_rows(stream, triangle, form, x, 0..x.rows, &|_| x.cols)
}

/// Writes the inverse of a triangle that `form` reads as a lower one.
pub fn invert_lower(stream: &Stream, triangle: &View, form: Form, x: &View) -> Result<()> {
    assert!(!form.is_backward());
    arrange(stream, x, Pattern::Identity)?;
    solve_rows(stream, triangle, form, x, 0..x.rows, &|rows| rows.end)
}

/// In the rows that it is given, `x` is zero from column `width(rows)` on.
fn solve_rows(
    stream: &Stream,
    triangle: &View,
    form: Form,
    x: &View,
    rows: Range<usize>,
    width: &dyn Fn(&Range<usize>) -> usize,
) -> Result<()> {
    let Some([mut first, mut second]) = halves(&rows, block(x.cols)) else {
        let x = x.window(rows.clone(), 0..width(&rows));
        return solve_block(stream, &triangle.window(rows.clone(), rows), form, &x);
    };
    if form.is_backward() {
        std::mem::swap(&mut first, &mut second);
    }
    solve_rows(stream, triangle, form, x, first.clone(), width)?;
    let coupling = match form.transposed {
        true => triangle.window(first.clone(), second.clone()),
        false => triangle.window(second.clone(), first.clone()),
    };
    let cols = 0..width(&first);
    let (known, rest) = (
        x.window(first, cols.clone()),
        x.window(second.clone(), cols),
    );
    subtract(
        stream,
        [&rest, &coupling, &known],
        form.transposed,
        Triangle::Both,
    )?;
    solve_rows(stream, triangle, form, x, second, width)
}

#[cfg(test)]
mod tests {
    use crate::api::{trsm, Form, Solution};
    use crate::testing::*;

    #[test]
    fn every_form_has_a_small_residual_and_reads_one_triangle() {
        for_each_setting(|test| {
            let (n, noise) = (140, test.rounded(random(143, 143, 5)));
            for (bits, cols) in (0..8).flat_map(|bits| [(bits, 1 + bits % 2 * 4), (bits, 19)]) {
                let form = Form {
                    upper: bits & 2 > 0,
                    transposed: bits & 4 > 0,
                    unit: bits % 3 == 0,
                };
                let cell = |i: usize, j: usize, unread: f64, unit: f64| match i == j {
                    true if form.unit => unit,
                    true => 2.0,
                    false if (i < j) == form.upper => noise.at(i, j) / 16.0,
                    false => unread,
                };
                let a = from_fn(143, 143, |i, j| cell(i, j, f64::NAN, 0.0));
                let (b, x) = (test.rounded(random(n, cols, 6)), test.result(n, cols));
                let call = trsm(
                    test.context,
                    test.operand(&a),
                    form,
                    n,
                    test.operand(&b),
                    x.clone(),
                    &test.options,
                );
                assert_eq!(test.run(call), Solution::Solved);
                let triangle = from_fn(n, n, |i, j| {
                    if form.transposed {
                        cell(j, i, 0.0, 1.0)
                    } else {
                        cell(i, j, 0.0, 1.0)
                    }
                });
                let x = test.fetch(x);
                test.assert_residual(&product(&triangle, &x), &b, norm(&triangle) * norm(&x), n);
            }
        });
    }
}
