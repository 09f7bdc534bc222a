//! Elementwise operations and users' kernels.

use std::sync::Arc;

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, Elementwise, Formula, HostMatrix, MatrixRef, Operand, Precision};

use crate::call::{run, Started};
use crate::context::context;
use crate::loans::Loans;
use crate::object::{has_class, raw};
use crate::reply::{not_forked, reply, Error, Result};
use crate::values::{doubles, extents, Fields};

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
fn operand(x: &Robj, height: usize, prec: Precision, loans: &mut Loans) -> Result<Operand> {
    if has_class(raw(x)) {
        return loans.operand(x).map(Operand::Matrix);
    }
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

#[extendr]
fn elementwise(options: List, glsl: List, operands: List, shape: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let (shape, prec) = (extents(&shape)?, options.prec.unwrap_or(Precision::F64));
        let operands = operands
            .values()
            .map(|x| operand(&x, shape[0], prec, loans));
        let job = Elementwise {
            operands: operands.collect::<Result<_>>()?,
            formula: Arc::new(formula(&glsl)?),
            shape,
        };
        Ok(Started::making(loans.result(&result)?, |to| {
            api::elementwise(context(), job, to, options)
        }))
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
    fn check_kernel;
}
