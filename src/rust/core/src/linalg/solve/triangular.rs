//! Solves with a triangular matrix on the left.

use std::ops::Range;

use super::{diagonal, halves, subtract, zero_pivot, Job, Outcome, Site};
use crate::kernels::gemm::Triangle;
use crate::kernels::overflow;
pub use crate::kernels::solve::substitute::Form;
use crate::kernels::solve::substitute::{block, solve_block};
use crate::kernels::solve::{arrange, Pattern};
use crate::linalg::Operand;
use crate::runtime::{Stream, View};
use crate::Result;

/// Solves into `x`, with as many rows of `triangle` and `b` as it has.
pub fn solve(site: &Site, triangle: &Operand, form: Form, b: &Operand, x: View) -> Result<Job> {
    let triangle = site.corner(triangle, x.rows, x.rows)?;
    site.load(b, &x);
    Ok(Box::new(move |stream| {
        if let Some(singular) = zero_pivot(&diagonal(stream, &triangle)?) {
            return Ok(singular);
        }
        overflow::watch(stream, (&x, true), &[&triangle], || {
            solve_in_place(stream, &triangle, form, &x)
        })?;
        Ok(Outcome::Done)
    }))
}

/// Overwrites the right-hand sides `x` with the solution.
pub(super) fn solve_in_place(stream: &Stream, triangle: &View, form: Form, x: &View) -> Result<()> {
    solve_rows(stream, triangle, form, x, 0..x.rows, &|_| x.cols)
}

/// Writes the inverse of a triangle that `form` reads as a lower one.
pub(super) fn invert_lower(stream: &Stream, triangle: &View, form: Form, x: &View) -> Result<()> {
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
