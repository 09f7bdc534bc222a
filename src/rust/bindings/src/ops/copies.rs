//! `matrix()`, `t()`, `diag()` and `diag<-` of large plain data, on the threads.

use std::ffi::CStr;

use ggmlvk_core::api::threaded::{copy_cells, transpose, with_diagonal};
use ggmlvk_core::api::Run;

use super::transpose::is_series;
use crate::args::{require, vector_length, Args, Declined, Planned};
use crate::rapi::{self, SEXP, SEXPTYPE};
use crate::sexp::dim;
use crate::threads::{Gate, Served, ThreadOp, PASS_VALUES};
use crate::vectors::{filled, Numbers};

pub static OPS: [ThreadOp; 4] = [
    ThreadOp::new("matrix", matrix),
    ThreadOp::new("t", transposed),
    ThreadOp::new("diag", diagonal),
    ThreadOp::new("diag<-", new_diagonal),
];

/// The nanoseconds that R takes to fill a cell of a new vector, and to put one in its transposed place.
const FILLING: f64 = 1.5;
const TRANSPOSING: f64 = 5.0;

/// The argument, if it is given. It must then be a whole number that can be a matrix's extent.
fn extent(args: &Args, name: &'static CStr) -> Planned<Option<usize>> {
    let read = || {
        let number = args.number(name, 0.0).unwrap_or(0.0);
        let is_whole = number.fract() == 0.0 && (1.0..=i32::MAX.into()).contains(&number);
        require(is_whole, Declined::NotOurs).map(|()| number as usize)
    };
    args.has(name).then(read).transpose()
}

/// It takes data that fills the matrix exactly.
fn matrix(args: &Args, gate: &Gate) -> Served<SEXP> {
    let data = Numbers::plain(args.required(c"data")?)?;
    let is_usual = data.length >= PASS_VALUES && data.is_spelt();
    require(is_usual, Declined::NotOurs)?;
    let shape @ [rows, cols] = match (extent(args, c"nrow")?, extent(args, c"ncol")?) {
        (Some(rows), cols) => [rows, cols.unwrap_or(data.length / rows)],
        (None, cols) => [data.length / cols.unwrap_or(1), cols.unwrap_or(1)],
    };
    let fits = rows * cols == data.length && rows.max(cols) <= i32::MAX as usize;
    require(fits, Declined::NotOurs)?;
    let by_row = args.flag(c"byrow", false).or(Err(Declined::NotOurs))?;
    gate.admit_pass(
        args,
        data.length,
        if by_row { TRANSPOSING } else { FILLING },
    )?;

    let result = gate.allocate_matrix(data.kind, shape)?;
    let (cells, out) = (data.cells(), filled(result));
    gate.run(|team| match by_row {
        true => transpose(team, (cells, [cols, rows]), out),
        false => copy_cells(team, Some(cells), out),
    })?;
    Ok(result)
}

/// Its declaration gives the attributes.
fn transposed(args: &Args, gate: &Gate) -> Served<SEXP> {
    let (x, shape) = Numbers::plain_matrix(args.required(c"x")?)?;
    require(!is_series(x.value), Declined::NotOurs)?;
    gate.admit_pass(args, x.length, TRANSPOSING)?;
    let result = gate.allocate(x.kind, x.length)?;
    let (cells, out) = (x.cells(), filled(result));
    gate.run(|team| transpose(team, (cells, shape), out).map(|()| result))
}

fn diagonal(args: &Args, gate: &Gate) -> Served<SEXP> {
    let x = Numbers::plain(args.required(c"x")?)?;
    let is_usual = dim(x.value).is_none() && x.names().is_none() && x.length > 0;
    require(is_usual, Declined::NotOurs)?;
    let is_identity = x.length == 1 && !args.has(c"nrow");
    require(is_identity || x.is_real(), Declined::NotOurs)?;
    let order = extent(args, if is_identity { c"x" } else { c"nrow" })?.unwrap_or(x.length);
    require(order <= 1 << 20 && x.length <= order, Declined::NotOurs)?;
    gate.admit_pass(args, order * order, FILLING)?;

    let result = gate.allocate_matrix(SEXPTYPE::REALSXP, [order; 2])?;
    let values = if is_identity {
        Run::Real(&[1.0])
    } else {
        x.cells()
    };
    let out = filled(result);
    gate.run(|team| with_diagonal(team, (None, [order; 2]), values, out).map(|()| result))
}

/// R's own function copies the matrix too.
fn new_diagonal(args: &Args, gate: &Gate) -> Served<SEXP> {
    let (x, shape) = Numbers::plain_matrix(args.required(c"x")?)?;
    require(x.length >= PASS_VALUES && x.is_real(), Declined::NotOurs)?;
    let value = args.required(c"value")?;
    let fits = vector_length(value).is_some_and(|n| n == 1 || n == shape[0].min(shape[1]));
    require(fits, Declined::NotOurs)?;
    gate.admit_pass(args, x.length, FILLING)?;

    let result = gate.allocate(x.kind, x.length)?;
    let (cells, values, out) = (x.cells(), Numbers::new(value)?.cells(), filled(result));
    gate.run(|team| with_diagonal(team, (Some(cells), shape), values, out))?;
    // SAFETY: this is R's thread, and both vectors are protected.
    unsafe { rapi::SHALLOW_DUPLICATE_ATTRIB(result, x.value) };
    Ok(result)
}
