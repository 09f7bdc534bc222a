//! Eigenvalues, singular values and QR factorisations.
//!
//! The reply's `outcome` is "found" if the results have been written. A result that is `NULL` is
//! not wanted. Vectors that are given as a list with their `shape` stay on the device, and the reply
//! has their handles in `vectors`.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, MatrixMut, Pivoting, Projection, Qr, Solution, Values, Vectors};

use crate::call::{run, values, Started};
use crate::context::context;
use crate::loans::{new_resident, Loans};
use crate::reply::Result;
use crate::values::{doubles, extents, list, optional, shape, Fields};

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

/// Where vectors go, and their shape.
fn vectors(loans: &mut Loans, to: &Robj) -> Result<Option<(MatrixMut, [usize; 2])>> {
    optional(to, |to| match to.is_list() {
        true => Ok((new_resident(), extents(&to.field("shape"))?)),
        false => Ok((loans.result(to)?, shape(to)?)),
    })
}

fn describe_values(found: Values, vectors: &[Option<MatrixMut>]) -> List {
    let handle = |to: &Option<MatrixMut>| to.as_ref().map_or_else(|| ().into(), values);
    match found {
        Values::Found(found) => {
            let handles: Vec<_> = vectors.iter().map(handle).collect();
            list!(
                outcome = "found",
                values = found,
                vectors = List::from_values(handles)
            )
        }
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
fn syevd(options: List, a: Robj, to: Robj) -> Robj {
    run(&options, |loans, options| {
        let to = vectors(loans, &to)?.map(|(to, _)| to);
        let call = api::syevd(context(), loans.operand(&a)?, to.clone(), options);
        Ok(Started::finishing(call, |found| {
            describe_values(found, &[to])
        }))
    })
}

/// The vectors are the columns of `u` and `v`, or the rows of `v` if it is `transposed`.
#[extendr]
fn gesdd(options: List, a: Robj, u: Robj, v: Robj, transposed: bool) -> Robj {
    run(&options, |loans, options| {
        let mut side = |to: &Robj, as_rows: bool| -> Result<_> {
            Ok(vectors(loans, to)?.map(|(to, shape)| Vectors {
                count: shape[usize::from(!as_rows)],
                as_rows,
                to,
            }))
        };
        let (u, v) = (side(&u, false)?, side(&v, transposed)?);
        let results = [&u, &v].map(|side| Some(side.as_ref()?.to.clone()));
        let call = api::gesdd(context(), loans.operand(&a)?, u, v, options);
        Ok(Started::finishing(call, move |found| {
            describe_values(found, &results)
        }))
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
