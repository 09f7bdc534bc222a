//! Covariances, distances and the truncated singular value decomposition.

use extendr_api::prelude::*;
use ggmlvk_core::api::{
    self, Covariance, Covariances, Distances, MatrixRef, Metric, Missing, TruncatedSvd, Truncation,
};

use crate::call::{run, values, Started};
use crate::context::context;
use crate::loans::new_resident;
use crate::reply::{reply, Error};
use crate::values::{choice, Fields};

/// `wanted` has R's `use`, and says whether it `correlates` and `ranks`. `y` may be `NULL`.
#[extendr]
fn covariance(options: List, x: Robj, y: Robj, wanted: List) -> Robj {
    const USES: [(&str, Missing); 5] = [
        ("everything", Missing::Propagate),
        ("all.obs", Missing::Refuse),
        ("complete.obs", Missing::DropRows),
        ("na.or.complete", Missing::DropRows),
        ("pairwise.complete.obs", Missing::Pairwise),
    ];
    run(&options, |loans, options| {
        let job = Covariance {
            x: loans.operand(&x)?,
            y: loans.optional(&y)?,
            correlates: wanted.flag("correlates")?,
            ranks: wanted.flag("ranks")?,
            missing: choice(&wanted.text("use")?, &USES)?,
        };
        let to = new_resident();
        let call = api::covariance(context(), job, to.clone(), options);
        Ok(Started::queueing(call, move |outcome| match outcome {
            Covariances::Computed { zero_deviation } => list!(
                outcome = "computed",
                values = values(&to),
                zero_deviation = zero_deviation
            ),
            Covariances::HasMissing => list!(outcome = "has_missing"),
            Covariances::TooFewRows => list!(outcome = "too_few_rows"),
        }))
    })
}

/// If `packed`, `result` gets the cells below the diagonal. `y` and `result` may be `NULL`.
#[extendr]
fn distances(options: List, x: Robj, y: Robj, method: &str, packed: bool, result: Robj) -> Robj {
    const METRICS: [(&str, Metric); 3] = [
        ("euclidean", Metric::Euclidean),
        ("maximum", Metric::Maximum),
        ("manhattan", Metric::Manhattan),
    ];
    run(&options, |loans, options| {
        let job = Distances {
            x: loans.operand(&x)?,
            y: loans.optional(&y)?,
            metric: choice(method, &METRICS)?,
            packed,
        };
        Ok(Started::making(loans.result(&result)?, |to| {
            api::distances(context(), job, to, options)
        }))
    })
}

/// The full matrix for the `dist` object `packed` of `size` points. `result` may be `NULL`.
#[extendr]
fn square_form(options: List, packed: Robj, size: i32, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let MatrixRef::Host(packed) = loans.operand(&packed)? else {
            return Err(Error::internal("resident distances"));
        };
        Ok(Started::making(loans.result(&result)?, |to| {
            api::square_form(context(), packed, size as usize, to, options)
        }))
    })
}

/// `wanted` has `k`, `tol` and `maxit`. If `u` and `v` are `NULL`, the reply has their values.
#[extendr]
fn truncated_svd(options: List, x: Robj, wanted: List, u: Robj, v: Robj) -> Robj {
    run(&options, |loans, options| {
        let wanted = Truncation {
            count: wanted.count("k")?,
            tol: wanted.number("tol")?,
            max_iterations: wanted.count("maxit")?,
        };
        let (x, u, v) = (loans.operand(&x)?, loans.result(&u)?, loans.result(&v)?);
        let call = api::truncated_svd(context(), x, wanted, u.clone(), v.clone(), options);
        Ok(Started::finishing(call, move |outcome| match outcome {
            TruncatedSvd::Found {
                values: d,
                residual,
            } => list!(
                outcome = "found",
                d = d,
                u = values(&u),
                v = values(&v),
                residual = residual
            ),
            TruncatedSvd::NotFinite => list!(outcome = "not_finite"),
        }))
    })
}

/// Numbers that depend on `seed` alone. R's own generator belongs to the user's script.
#[extendr]
fn noise(length: f64, seed: i32) -> Robj {
    reply(|| api::noise(length as usize, seed as u64))
}

extendr_module! {
    mod stats;
    fn covariance;
    fn distances;
    fn square_form;
    fn truncated_svd;
    fn noise;
}
