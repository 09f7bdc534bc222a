//! Formulas and their operands, and the launch of one whose result R itself dresses: a user's
//! kernel, or a formula with a plain result.

use std::sync::Arc;

use extendr_api::prelude::*;
use ggmlvk_core::api::host::try_collect;
use ggmlvk_core::api::{
    self, Bounds, Elementwise, Formula, HostMatrix, MatrixRef, Operand, Precision,
};

use crate::call::{run, Started};
use crate::class::has_class;
use crate::context::context;
use crate::loans::Loans;
use crate::reply::{not_forked, reply, Error, Result};
use crate::sexp::{dim, raw, robj};
use crate::values::{doubles, extents, Fields};

/// Plain operands up to this many cells are copied, so that R need not wait for the operation.
const MAX_COPIED_CELLS: usize = 1 << 16;

/// Reads the `code` and `cost` of a formula, or the `code`, `quiet` and `names` of a user's kernel.
pub fn formula(fields: &Robj) -> Result<Formula> {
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

/// The fewest whole columns whose repetition recycles a vector of this `length` over `shape`.
pub fn tile_shape(length: usize, [rows, cols]: [usize; 2]) -> [usize; 2] {
    let (mut divisor, mut rest) = (length, rows);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    [rows, cols.min(length / divisor)]
}

/// A plain scalar, vector or matrix as an operand for a result of this `shape`, with its bounds.
pub fn plain_operand(
    x: &Robj,
    shape: [usize; 2],
    prec: Precision,
    loans: &mut Loans,
) -> Result<(Operand, Bounds)> {
    let own_shape = dim(raw(x)).map(|dim| extents(&robj(dim))).transpose()?;
    let [rows, cols] = own_shape.unwrap_or_else(|| tile_shape(x.len(), shape));
    if x.len() > MAX_COPIED_CELLS && x.len() == rows * cols {
        let lent = loans.shaped(x, [rows, cols])?;
        return Ok((Operand::Matrix(lent), Bounds::UNKNOWN));
    }
    copied_operand(x, own_shape.is_none(), [rows, cols], prec)
}

/// A copy of `x` that is recycled to fill a tile of this shape, unless it `may_be_scalar` and is one.
pub fn copied_operand(
    x: &Robj,
    may_be_scalar: bool,
    [rows, cols]: [usize; 2],
    prec: Precision,
) -> Result<(Operand, Bounds)> {
    let (values, real) = (doubles(x)?, prec.accumulator());
    let overflows = |x: &f64| x.is_finite() && real.round(*x).is_infinite();
    if real != Precision::F64 && values.iter().any(overflows) {
        return Err(real.overflow());
    }
    let bounds = Bounds::of(values.iter().copied());
    let tile = match values.len() {
        1 if may_be_scalar => return Ok((Operand::Scalar(values[0]), bounds)),
        length if length == rows * cols => values,
        length => try_collect((0..rows * cols).map(|cell| values[cell % length]))?,
    };
    let tile = MatrixRef::Host(HostMatrix::owned(tile, rows, cols));
    Ok((Operand::Matrix(tile), bounds))
}

/// Fills the plain `result`, or with none gives the handle of a resident one.
#[extendr]
fn launch_cells(options: List, glsl: Robj, operands: List, shape: Robj, result: Robj) -> Robj {
    run(&options, |loans, options| {
        let (shape, prec) = (extents(&shape)?, options.prec.unwrap_or(Precision::F64));
        let operand = |x: Robj| match has_class(raw(&x)) {
            true => loans.operand(&x).map(Operand::Matrix),
            false => plain_operand(&x, shape, prec, loans).map(|found| found.0),
        };
        let job = Elementwise {
            formula: Arc::new(formula(&glsl)?),
            operands: operands.values().map(operand).collect::<Result<_>>()?,
            shape,
        };
        Ok(Started::making(loans.result(&result)?, |to| {
            api::elementwise(context(), job, to, options)
        }))
    })
}

/// Compiles a user's kernel with no device.
#[extendr]
fn check_kernel(glsl: Robj, is_matrix: Robj, prec: &str) -> Robj {
    reply(|| {
        not_forked()?;
        let is_matrix = Vec::from_iter(doubles(&is_matrix)?.into_iter().map(|flag| flag == 1.0));
        api::check_formula(&formula(&glsl)?, &is_matrix, Precision::parse(prec)?)
    })
}

extendr_module! {
    mod cells;
    fn launch_cells;
    fn check_kernel;
}
