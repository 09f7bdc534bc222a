//! `colSums()` and its kin, `sweep()` and `scale()` of a large plain matrix, on the threads.

use std::ffi::CStr;

use ggmlvk_core::api::threaded::{standardise, sweep, Lines, Margin, Operator, Standard};
use ggmlvk_core::api::Run;

use super::statistics::SUMS;
use crate::args::{require, vector_length, Args, Declined, Planned};
use crate::rapi::{self, SEXP, SEXPTYPE};
use crate::sexp::{attribute, length, nil, symbol, word};
use crate::threads::{Gate, Served, ThreadOp};
use crate::values::{elements, flag};
use crate::vectors::{filled, Numbers};

pub static OPS: [ThreadOp; 6] = [
    ThreadOp::unproven("colSums", |args, gate| {
        sums(args, gate, Margin::Columns, false)
    }),
    ThreadOp::unproven("colMeans", |args, gate| {
        sums(args, gate, Margin::Columns, true)
    }),
    ThreadOp::unproven("rowSums", |args, gate| {
        sums(args, gate, Margin::Rows, false)
    }),
    ThreadOp::unproven("rowMeans", |args, gate| {
        sums(args, gate, Margin::Rows, true)
    }),
    ThreadOp::new("sweep", swept),
    ThreadOp::unproven("scale", scaled),
];

/// The plain matrix `x`. A small one is declined before any other argument is evaluated.
fn large_matrix(args: &Args, gate: &Gate) -> Planned<(Numbers, [usize; 2])> {
    let (x, shape) = Numbers::plain_matrix(args.required(c"x")?)?;
    require(gate.is_long_pass(x.length), Declined::NotOurs).map(|()| (x, shape))
}

/// Gives `result` the names of the matrix's rows or columns, less any names that those have.
fn name_by(gate: &Gate, result: SEXP, x: Numbers, margin: Margin) -> Served<()> {
    let all = attribute(x.value, c"dimnames");
    let given = all.and_then(|all| elements(all).nth(margin as usize));
    let Some(given) = given.filter(|&given| given != nil()) else {
        return Ok(());
    };
    let names = gate.allocate(SEXPTYPE::STRSXP, length(given))?;
    // SAFETY: this is R's thread, the vectors are protected, and their lengths agree.
    unsafe {
        for n in 0..length(given) as isize {
            rapi::SET_STRING_ELT(names, n, rapi::STRING_ELT(given, n));
        }
        rapi::Rf_setAttrib(result, rapi::R_NamesSymbol, names);
    }
    Ok(())
}

/// Gives `result` the attributes that R's arithmetic keeps of the matrix, in their order.
fn mark_like(result: SEXP, x: Numbers) {
    // SAFETY: this is R's thread, both vectors are protected, and their lengths agree.
    unsafe {
        let copy = |name| {
            let value = attribute(x.value, name).unwrap_or(nil());
            rapi::Rf_setAttrib(result, symbol(name), value);
        };
        copy(c"dim");
        rapi::Rf_copyMostAttrib(x.value, result);
        copy(c"dimnames");
    }
}

fn sums(args: &Args, gate: &Gate, margin: Margin, are_means: bool) -> Served<SEXP> {
    let (x, shape) = large_matrix(args, gate)?;
    require(x.is_real(), Declined::NotOurs)?;
    let skips_missing = args.flag(c"na.rm", false).or(Err(Declined::NotOurs))?;
    let count = shape[margin as usize];
    // One thread adds up each line.
    require(count > 1, Declined::NotOurs)?;
    gate.admit_pass(
        args,
        x.length,
        if margin == Margin::Rows { 2.0 } else { 1.0 },
    )?;

    let result = gate.allocate(SEXPTYPE::REALSXP, count)?;
    let Run::Real(cells) = x.cells() else {
        return Err(Declined::NotOurs.into());
    };
    let lines = Lines {
        skips_missing,
        are_means,
        ..Lines::new(cells, shape, margin)
    };
    let out = filled(result);
    gate.run(|team| lines.add_up(team, SUMS, out))?;
    name_by(gate, result, x, margin)?;
    Ok(result)
}

/// Its declaration says which `.operator` the function is.
fn swept(args: &Args, gate: &Gate) -> Served<SEXP> {
    let (x, shape) = large_matrix(args, gate)?;
    // R evaluates this before the rest.
    args.get(c"FUN");
    let side = args.number(c"MARGIN", 0.0).unwrap_or(0.0);
    require(side == 1.0 || side == 2.0, Declined::NotOurs)?;
    let side = side as usize - 1;
    args.flag(c"check.margin", true)
        .or(Err(Declined::NotOurs))?;
    let values = Numbers::plain(args.required(c"STATS")?)?;
    let fits = vector_length(values.value) == Some(shape[side]);
    // A compiler may exchange the operands of a sum, and so which of two missing values it gives.
    let is_known = |run: Run| !(0..run.len()).any(|place| run.at(place).is_nan());
    let is_usual = fits && (x.is_real() || values.is_real()) && is_known(values.cells());
    require(is_usual, Declined::NotOurs)?;
    gate.admit_pass(args, x.length, 10.0)?;
    let operator = match args.setting(c".operator").and_then(word) {
        Some(b"+") => Operator::Add,
        Some(b"-") => Operator::Subtract,
        Some(b"*") => Operator::Multiply,
        Some(b"/") => Operator::Divide,
        _ => return Err(Declined::Lacking("this function").into()),
    };

    let result = gate.allocate(SEXPTYPE::REALSXP, x.length)?;
    let by = ([Margin::Rows, Margin::Columns][side], values.cells());
    let (cells, out) = (x.cells(), filled(result));
    gate.run(|team| sweep(team, (cells, shape), by, operator, out))?;
    mark_like(result, x);
    Ok(result)
}

/// An argument of `scale()`.
#[derive(Clone, Copy)]
enum Wanted {
    Whether(bool),
    Given(Numbers),
}

fn wanted(args: &Args, name: &'static CStr, cols: usize) -> Planned<Wanted> {
    let Some(value) = args.get(name) else {
        return Ok(Wanted::Whether(true));
    };
    let given = Numbers::plain(value)?;
    match flag(value) {
        Some(is_wanted) if given.kind == SEXPTYPE::LGLSXP => Ok(Wanted::Whether(is_wanted)),
        _ if given.is_real() && vector_length(value) == Some(cols) => Ok(Wanted::Given(given)),
        _ => Err(Declined::NotOurs),
    }
}

fn scaled(args: &Args, gate: &Gate) -> Served<SEXP> {
    let (x, shape @ [_, cols]) = large_matrix(args, gate)?;
    let asked = [
        wanted(args, c"center", cols)?,
        wanted(args, c"scale", cols)?,
    ];
    let is_idle = matches!(asked, [Wanted::Whether(false), Wanted::Whether(false)]);
    require(!is_idle, Declined::NotOurs)?;
    gate.admit_pass(args, x.length, 20.0)?;

    let result = gate.allocate(SEXPTYPE::REALSXP, x.length)?;
    mark_like(result, x);
    let standard = |wanted, mark| -> Served<_> {
        let (values, standard) = match wanted {
            Wanted::Whether(false) => return Ok(Standard::None),
            Wanted::Given(given) => (given.value, Standard::Given(given.cells())),
            Wanted::Whether(true) => {
                let values = gate.allocate(SEXPTYPE::REALSXP, cols)?;
                name_by(gate, values, x, Margin::Columns)?;
                (values, Standard::Computed(filled(values)))
            }
        };
        // SAFETY: this is R's thread, and both vectors are protected.
        unsafe { rapi::Rf_setAttrib(result, symbol(mark), values) };
        Ok(standard)
    };
    let standards = [
        standard(asked[0], c"scaled:center")?,
        standard(asked[1], c"scaled:scale")?,
    ];
    let (cells, out) = (x.cells(), filled(result));
    gate.run(|team| standardise(team, SUMS, (cells, shape), standards, out).map(|()| result))
}
