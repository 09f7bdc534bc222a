//! Eigenvalues, singular values and QR factorisations, whose results are all plain.
//!
//! The reply's `outcome` is "found" if the results have been written. A result that is `NULL` is
//! not wanted.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, MatrixMut, Pivoting, Projection, Qr, Solution, Values, Vectors};

use crate::call::{run, Started};
use crate::context::context;
use crate::loans::Loans;
use crate::reply::Result;
use crate::values::{doubles, list, optional, shape, Fields};

fn wanted(loans: &mut Loans, result: &Robj) -> Result<Option<MatrixMut>> {
    optional(result, |result| loans.result(result))
}

/// `fit` has `y`, and the results `effects`, `coefficients` and `residuals`.
fn projection(loans: &mut Loans, fit: &List) -> Result<Projection> {
    Ok(Projection {
        y: loans.operand(&fit.field("y"))?,
        effects: wanted(loans, &fit.field("effects"))?,
        coefficients: wanted(loans, &fit.field("coefficients"))?,
        residuals: wanted(loans, &fit.field("residuals"))?,
    })
}

fn describe_values(values: Values) -> List {
    match values {
        Values::Found(values) => list!(outcome = "found", values = values),
        Values::NotFinite => list!(outcome = "not_finite"),
    }
}

fn describe_solution(solution: Solution) -> List {
    match solution {
        Solution::Solved => list!(outcome = "found"),
        Solution::NotFinite => list!(outcome = "not_finite"),
        _ => list!(outcome = "singular"),
    }
}

#[extendr]
fn syevd(options: List, a: Robj, vectors: Robj) -> Robj {
    run(&options, |loans, options| {
        let call = api::syevd(
            context(),
            loans.operand(&a)?,
            wanted(loans, &vectors)?,
            options,
        );
        Ok(Started::finishing(call, describe_values))
    })
}

/// The vectors are the columns of `u` and `v`, or the rows of `v` if it is `transposed`.
#[extendr]
fn gesdd(options: List, a: Robj, u: Robj, v: Robj, transposed: bool) -> Robj {
    run(&options, |loans, options| {
        let mut side = |to: &Robj, as_rows: bool| {
            optional(to, |to| {
                Ok(Vectors {
                    count: shape(to)?[usize::from(!as_rows)],
                    as_rows,
                    to: loans.result(to)?,
                })
            })
        };
        let (u, v) = (side(&u, false)?, side(&v, transposed)?);
        Ok(Started::finishing(
            api::gesdd(context(), loans.operand(&a)?, u, v, options),
            describe_values,
        ))
    })
}

/// Pivots as LINPACK does with `tol`, or with `NULL` as LAPACK does. `fit` may be `NULL`. The reply
/// has the `rank`, `qraux`, and the `pivot` counted from 1.
#[extendr]
fn geqp(options: List, a: Robj, tol: Robj, qr: Robj, fit: Robj) -> Robj {
    let describe = |outcome| match outcome {
        Qr::Factored { pivots, rank, taus } => {
            let pivots: Vec<_> = pivots.into_iter().map(|column| column as i32 + 1).collect();
            list!(
                outcome = "found",
                rank = rank as i32,
                qraux = taus,
                pivot = pivots
            )
        }
        Qr::NotFinite => describe_solution(Solution::NotFinite),
        Qr::Singular => list!(outcome = "singular"),
    };
    run(&options, |loans, options| {
        let pivoting = tol
            .as_real()
            .map_or(Pivoting::Lapack, |tol| Pivoting::Linpack { tol });
        let fit = list(&fit).map(|fit| projection(loans, &fit)).transpose()?;
        let call = api::geqp(
            context(),
            loans.operand(&a)?,
            pivoting,
            loans.result(&qr)?,
            fit,
            options,
        );
        Ok(Started::finishing(call, describe))
    })
}

/// A `y` of `NULL` stands for as much of the identity as fills `result`.
#[extendr]
fn ormqr(options: List, qr: Robj, heads: Robj, y: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let (qr, y, cols) = (loans.operand(&qr)?, loans.optional(&y)?, shape(&result)?[1]);
        let call = api::ormqr(
            context(),
            qr,
            doubles(&heads)?,
            y,
            cols,
            loans.result(&result)?,
            options,
        );
        Ok(Started::finishing(call, describe_solution))
    })
}

#[extendr]
fn project(options: List, qr: Robj, heads: Robj, fit: List) -> Robj {
    run(&options, |loans, options| {
        let (qr, fit) = (loans.operand(&qr)?, projection(loans, &fit)?);
        Ok(Started::finishing(
            api::project(context(), qr, doubles(&heads)?, fit, options),
            describe_solution,
        ))
    })
}

extendr_module! {
    mod decompose;
    fn syevd;
    fn gesdd;
    fn geqp;
    fn ormqr;
    fn project;
}
