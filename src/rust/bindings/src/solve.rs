//! Factorisations and solves. R waits for each, since it may end in one of base R's errors.
//!
//! The reply names the `outcome`. It has the `values` of a resident result, which a `result` of
//! `NULL` asks for, or the `info` or `rcond` that explains a failure.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, Call, Cholesky, Form, Lu, MatrixMut, Norm, Solution};

use crate::call::{run, values, Started};
use crate::context::context;
use crate::values::{choice, Fields};

fn describe(solution: Solution, result: &MatrixMut) -> List {
    match solution {
        Solution::Solved => list!(outcome = "solved", values = values(result)),
        Solution::Singular { info } => list!(outcome = "singular", info = info as f64),
        Solution::IllConditioned { rcond } => list!(outcome = "ill_conditioned", rcond = rcond),
        Solution::NotFinite => list!(outcome = "not_finite"),
        Solution::Unstable => list!(outcome = "unstable"),
    }
}

fn solving(result: MatrixMut, call: impl FnOnce(MatrixMut) -> Call<Solution>) -> Started<Solution> {
    Started::finishing(call(result.clone()), move |solution| {
        describe(solution, &result)
    })
}

#[extendr]
fn potrf(options: List, a: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let u = loans.result(&result)?;
        let call = api::potrf(context(), loans.operand(&a)?, u.clone(), options);
        Ok(Started::finishing(call, move |outcome| match outcome {
            Cholesky::Factored => describe(Solution::Solved, &u),
            Cholesky::NotFinite => describe(Solution::NotFinite, &u),
            Cholesky::NotPositiveDefinite { order } => {
                list!(outcome = "not_positive_definite", info = order as f64)
            }
        }))
    })
}

#[extendr]
fn potri(options: List, u: Robj, size: i32, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let u = loans.operand(&u)?;
        Ok(solving(loans.result(&result)?, |to| {
            api::potri(context(), u, size as usize, to, options)
        }))
    })
}

/// `system` has the `size`, and says whether the triangle is the `upper` one and is `transposed`.
#[extendr]
fn trsm(options: List, a: Robj, system: List, b: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let form = Form {
            upper: system.flag("upper")?,
            transposed: system.flag("transposed")?,
            unit: false,
        };
        let (a, size, b) = (
            loans.operand(&a)?,
            system.count("size")?,
            loans.operand(&b)?,
        );
        Ok(solving(loans.result(&result)?, |x| {
            api::trsm(context(), a, form, size, b, x, options)
        }))
    })
}

/// A `b` of `NULL` asks for the inverse.
#[extendr]
fn gesv(options: List, a: Robj, b: Robj, tol: f64, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let (a, b) = (loans.operand(&a)?, loans.optional(&b)?);
        Ok(solving(loans.result(&result)?, |x| {
            api::gesv(context(), a, b, tol, x, options)
        }))
    })
}

/// Gives the `diagonal` of U, and the `pivots` counted from 1.
#[extendr]
fn getrf(options: List, a: Robj) -> Robj {
    let describe = |lu| match lu {
        Lu::Factored { pivots, diagonal } => {
            let pivots: Vec<_> = pivots.into_iter().map(|row| row as i32 + 1).collect();
            list!(outcome = "factored", pivots = pivots, diagonal = diagonal)
        }
        Lu::NotFinite => list!(outcome = "not_finite"),
    };
    run(&options, |loans, options| {
        Ok(Started::finishing(
            api::getrf(context(), loans.operand(&a)?, None, options),
            describe,
        ))
    })
}

/// `NULL` if `a` is not finite.
#[extendr]
fn gecon(options: List, a: Robj, norm: &str, a_norm: f64) -> Robj {
    run(&options, |loans, options| {
        let norm = choice(norm, &[("O", Norm::One), ("I", Norm::Infinity)])?;
        let call = api::gecon(context(), loans.operand(&a)?, norm, a_norm, options);
        Ok(Started::finishing(call, |rcond| {
            rcond.map_or(Robj::from(()), Robj::from)
        }))
    })
}

extendr_module! {
    mod solve;
    fn potrf;
    fn potri;
    fn trsm;
    fn gesv;
    fn getrf;
    fn gecon;
}
