//! The truncated singular value decomposition, which runs on the host too.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, TruncatedSvd, Truncation};

use crate::call::{run, values, Started};
use crate::context::context;
use crate::reply::reply;
use crate::sparse::lend;
use crate::values::{list, Fields};

/// `wanted` has `k`, `tol` and `maxit`. If `u` and `v` are `NULL`, the reply has their values.
#[extendr]
fn truncated_svd(options: List, x: Robj, wanted: List, u: Robj, v: Robj) -> Robj {
    run(&options, |loans, options| {
        let wanted = Truncation {
            count: wanted.count("k")?,
            tol: wanted.number("tol")?,
            max_iterations: wanted.count("maxit")?,
        };
        let (u, v) = (loans.result(&u)?, loans.result(&v)?);
        let (left, right) = (u.clone(), v.clone());
        let call = match list(&x) {
            Some(x) => api::sparse_svd(context(), lend(loans, &x)?, wanted, left, right, options),
            None => api::truncated_svd(context(), loans.operand(&x)?, wanted, left, right, options),
        };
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
    fn truncated_svd;
    fn noise;
}
