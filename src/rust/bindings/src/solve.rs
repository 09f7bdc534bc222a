//! Factorisations and solves. R waits for each, since it may end in one of base R's errors.
//!
//! A `shape` is the result's. If `result` is `NULL`, the values of a resident matrix are returned.

use extendr_api::prelude::*;
use ggmlvk_core::linalg::solve::triangular::{self, Form};
use ggmlvk_core::linalg::solve::{cholesky, lu, Job, Outcome, Site};
use ggmlvk_core::linalg::Operand;
use ggmlvk_core::runtime::View;

use crate::registry::{resident, values_of};
use crate::reply::Result;
use crate::task::{awaited, Running};
use crate::values::extents;

/// A plain vector is one column.
fn operand(running: &Running, x: &Robj) -> Result<Operand> {
    if x.rtype() == Rtype::S4 {
        return resident(x).map(Operand::Resident);
    }
    let shape = match x.get_attrib(dim_symbol()) {
        Some(dim) if dim.len() == 2 => extents(&dim)?,
        _ => [x.len(), 1],
    };
    running.matrix(x, shape).map(Operand::Host)
}

/// What `solve_on_device()` in R reads.
fn encode(outcome: Outcome) -> Vec<f64> {
    match outcome {
        Outcome::Done => vec![1.0],
        Outcome::NotFinite => vec![2.0],
        Outcome::BadPivot(number) => vec![3.0, number as f64],
        Outcome::IllConditioned(rcond) => vec![4.0, rcond],
        Outcome::Unstable => vec![5.0],
    }
}

fn run(
    task: i32,
    operands: &[&Robj],
    [shape, result]: [&Robj; 2],
    plan: impl FnOnce(&Site, &[Operand], View) -> Result<Job>,
) -> Robj {
    awaited(task, |running| {
        let given = operands.iter().filter(|x| !x.is_null());
        let operands: Vec<_> = given.map(|x| operand(running, x)).collect::<Result<_>>()?;
        let [rows, cols] = extents(shape)?;
        let plain = (!result.is_null()).then(|| running.result(result, [rows, cols]));
        let site = Site::new(&operands, rows, &running.token)?;
        let output = site.output(rows, cols, plain.transpose()?)?;
        let job = plan(&site, &operands, output.view.clone())?;
        running.answer(&site.device, |stream| job(stream).map(encode))?;
        Ok(output
            .deliver(&running.token)
            .map_or(Robj::from(()), values_of))
    })
}

#[extendr]
fn solve_cholesky(task: i32, shape: Robj, result: Robj, x: Robj) -> Robj {
    run(task, &[&x], [&shape, &result], |site, operands, r| {
        Ok(cholesky::factor(site, &operands[0], r))
    })
}

#[extendr]
fn solve_cholesky_inverse(task: i32, shape: Robj, result: Robj, x: Robj) -> Robj {
    run(task, &[&x], [&shape, &result], |site, operands, inverse| {
        cholesky::invert(site, &operands[0], inverse)
    })
}

#[extendr]
fn solve_triangular(
    task: i32,
    shape: Robj,
    result: Robj,
    r: Robj,
    b: Robj,
    upper: bool,
    transposed: bool,
) -> Robj {
    let form = Form {
        upper,
        transposed,
        unit: false,
    };
    run(task, &[&r, &b], [&shape, &result], |site, operands, x| {
        triangular::solve(site, &operands[0], form, &operands[1], x)
    })
}

/// A `b` of `NULL` asks for the inverse.
#[extendr]
fn solve_lu(task: i32, shape: Robj, result: Robj, a: Robj, b: Robj, tol: f64) -> Robj {
    run(task, &[&a, &b], [&shape, &result], |site, operands, x| {
        lu::solve(site, &operands[0], operands.get(1), tol, x)
    })
}

/// Answers with numbers whose product is the determinant, or with none if `x` is not finite.
#[extendr]
fn solve_determinant(task: i32, x: Robj) -> Robj {
    awaited(task, |running| {
        let x = resident(&x)?;
        let (n, operands) = (x.rows, [Operand::Resident(x)]);
        let site = Site::new(&operands, n, &running.token)?;
        let job = lu::determinant_factors(&site, &operands[0], n)?;
        running.answer(&site.device, |stream| {
            job(stream).map(Option::unwrap_or_default)
        })
    })
}

extendr_module! {
    mod solve;
    fn solve_cholesky;
    fn solve_cholesky_inverse;
    fn solve_triangular;
    fn solve_lu;
    fn solve_determinant;
}
