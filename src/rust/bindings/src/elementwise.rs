//! Elementwise operations and users' kernels.

use std::sync::Arc;

use extendr_api::prelude::*;
use ggmlvk_core::api::{
    self, Deferrable, Formula, HostMatrix, MatrixRef, Operand, Options, Precision,
};

use crate::call::{run, Started};
use crate::context::context;
use crate::loans::Loans;
use crate::object::{handle, has_class, raw};
use crate::reply::{not_forked, reply, Error, Result};
use crate::values::{doubles, extents, Fields};
use crate::{deferred, options, registry};

/// Plain operands up to this many cells are copied, so that R need not wait for the operation.
const MAX_COPIED_CELLS: usize = 1 << 16;

/// Reads the `code` and `cost` of a formula, or the `code`, `quiet` and `names` of a user's kernel.
pub fn formula(fields: &List) -> Result<Formula> {
    let code = fields.text("code")?;
    Ok(match fields.field("cost").as_real() {
        Some(cost) => Formula::Elementwise { code, cost },
        None => Formula::User {
            code,
            quiet: fields.text("quiet")?,
            names: fields
                .field("names")
                .as_string_vector()
                .ok_or_else(|| Error::internal("a kernel has no names"))?,
        },
    })
}

/// A plain operand with no `dim` is a scalar, or columns of the result's height.
fn plain_operand(x: &Robj, height: usize, prec: Precision, loans: &mut Loans) -> Result<Operand> {
    let copy = || {
        let (values, real) = (doubles(x)?, prec.accumulator());
        let overflows = |x: &f64| x.is_finite() && real.round(*x).is_infinite();
        match real != Precision::F64 && values.iter().any(overflows) {
            true => Err(real.overflow()),
            false => Ok(values),
        }
    };
    let [rows, cols] = match x.get_attrib(dim_symbol()) {
        Some(dim) => extents(&dim)?,
        None if x.len() == 1 => return Ok(Operand::Scalar(copy()?[0])),
        None => [height, x.len() / height],
    };
    Ok(Operand::Matrix(match x.len() <= MAX_COPIED_CELLS {
        true => MatrixRef::Host(HostMatrix::owned(copy()?, rows, cols)),
        false => loans.shaped(x, [rows, cols])?,
    }))
}

fn job(
    glsl: &List,
    operands: &List,
    shape: &Robj,
    options: &Options,
    loans: &mut Loans,
) -> Result<Deferrable> {
    let (shape, prec) = (extents(shape)?, options.prec.unwrap_or(Precision::F64));
    let mut job = Deferrable::new(Arc::new(formula(glsl)?), shape);
    for x in operands.values() {
        match has_class(raw(&x)) {
            true => job.push_deferred(registry::device_copy(handle(&x)?)?),
            false => job.push(plain_operand(&x, shape[0], prec, loans)?),
        }
    }
    Ok(job)
}

#[extendr]
fn elementwise(options: List, glsl: List, operands: List, shape: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let job = job(&glsl, &operands, &shape, options, loans)?.job()?;
        Ok(Started::making(loans.result(&result)?, |to| {
            api::elementwise(context(), job, to, options)
        }))
    })
}

/// The handle of a resident result that waits to be computed, or `NULL` if it cannot wait.
#[extendr]
fn elementwise_deferred(given: List, glsl: List, operands: List, shape: Robj) -> Robj {
    reply(|| {
        let options = options::read(&given)?;
        let job = job(&glsl, &operands, &shape, &options, &mut Loans::default())?;
        match deferred::can_wait(&job, &options) {
            true => deferred::defer(job, &options, &given.text("reason")?),
            false => Ok(().into()),
        }
    })
}

/// Compiles a user's kernel with no device.
#[extendr]
fn check_kernel(glsl: List, is_matrix: Robj, prec: &str) -> Robj {
    reply(|| {
        not_forked()?;
        let is_matrix: Vec<_> = doubles(&is_matrix)?
            .into_iter()
            .map(|flag| flag == 1.0)
            .collect();
        api::check_formula(&formula(&glsl)?, &is_matrix, Precision::parse(prec)?)
    })
}

extendr_module! {
    mod elementwise;
    fn elementwise;
    fn elementwise_deferred;
    fn check_kernel;
}
