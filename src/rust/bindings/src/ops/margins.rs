//! `apply()` and `as.dist()` of a plain matrix.

use ggmlvk_core::api::threaded::{lower_triangle, over_margin, Margin, Statistic};

use super::statistics::{self, SUMS};
use crate::args::{require, Args, Declined, THESE_ARGUMENTS};
use crate::rapi::{SEXP, SEXPTYPE};
use crate::sexp::word;
use crate::threads::{Gate, Served, ThreadOp};
use crate::vectors::{filled, Numbers};

pub static OPS: [ThreadOp; 2] = [
    ThreadOp::unproven("apply", apply),
    ThreadOp::new("as.dist", as_dist),
];

/// Its declaration says which of R's functions `FUN` is, and gives the job that one's arguments.
fn apply(args: &Args, gate: &Gate) -> Served<SEXP> {
    args.required(c"FUN")?;
    let matrix = args.matrix(c"X")?;
    let x = Numbers::new(matrix.value)?;
    let side = args.count(c"MARGIN", 0, 2).map_err(|_| Declined::NotOurs)? - 1;
    require(
        args.number(c"MARGIN", 0.0)?.fract() == 0.0,
        Declined::NotOurs,
    )?;
    let [count, length] = [matrix.shape[side], matrix.shape[1 - side]];
    // R makes a call for each row or column.
    gate.admit(args, x.length, 10.0 + 1500.0 / length as f64)?;
    let name = args.setting(c".function").and_then(word);
    let name = name.ok_or(Declined::NotOurs)?;
    let statistic = statistics::read(name, args, x)?;
    let drops = matches!(statistic, Statistic::Rank(..)) && statistics::drops_missing(args);
    require(!drops && args.flag(c"simplify", true)?, THESE_ARGUMENTS)?;
    require(length < i32::MAX as usize, THESE_ARGUMENTS)?;
    let own = super::order::OPS
        .iter()
        .find(|op| op.name.as_bytes() == name);
    own.map(|op| gate.require_proof(op)).transpose()?;

    let kind = statistics::written_as(statistic, x);
    let result = gate.allocate(kind, count * statistic.length(length))?;
    let (cells, out) = ((x.cells(), matrix.shape), filled(result));
    let margin = [Margin::Rows, Margin::Columns][side];
    let is_double = gate.run(|team| over_margin(team, statistic, SUMS, cells, margin, out))?;
    Ok(super::order::typed(args, statistic, x, result, is_double))
}

fn as_dist(args: &Args, gate: &Gate) -> Served<SEXP> {
    let matrix = args.square(c"m")?;
    let (x, order) = (Numbers::new(matrix.value)?, matrix.shape[0]);
    gate.admit(args, x.length, 8.0)?;
    let kind = match x.kind {
        SEXPTYPE::LGLSXP => SEXPTYPE::REALSXP,
        kind => kind,
    };
    let result = gate.allocate(kind, order * (order - 1) / 2)?;
    let (cells, out) = (x.cells(), filled(result));
    gate.run(|team| lower_triangle(team, cells, order, out))?;
    Ok(result)
}
