//! The estimate of a condition number.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, Norm};

use crate::call::{run, Started};
use crate::context::context;
use crate::values::choice;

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
    mod condition;
    fn gecon;
}
