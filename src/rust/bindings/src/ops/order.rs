//! `sort()`, `order()`, `rank()`, `median()`, `quantile()`, `mad()` and `p.adjust()`.

use std::ffi::CStr;

use ggmlvk_core::api::threaded::{count_missing, order_by, MissingAt, Sorting, Statistic};
use ggmlvk_core::api::Run;

use super::statistics::{self, SUMS};
use crate::args::{require, Args, Declined};
use crate::rapi::{self, SEXP, SEXPTYPE};
use crate::sexp::length;
use crate::threads::{thread_count, Gate, Served, ThreadOp};
use crate::values::elements;
use crate::vectors::{filled, subset, Numbers};

pub static OPS: [ThreadOp; 7] = [
    ThreadOp::new("order", order),
    ThreadOp::new("sort", sort),
    ThreadOp::new("rank", rank),
    ThreadOp::unproven("median", |args, gate| summary("median", args, gate, 8.0)),
    ThreadOp::unproven("quantile", |args, gate| {
        summary("quantile", args, gate, 10.0)
    }),
    ThreadOp::unproven("mad", |args, gate| summary("mad", args, gate, 20.0)),
    ThreadOp::unproven("p.adjust", |args, gate| {
        let p = admitted(c"p", args, gate, |_| 40.0)?;
        let statistic = statistics::read(b"p.adjust", args, p)?;
        Ok(p.name(computed(args, gate, statistic, p, p.length)?))
    }),
];

const MOST_KEYS: usize = 8;

/// The nanoseconds that are spared for each value. R counts integers of a narrow range, which only
/// several threads can beat.
fn spared_by_order(x: Numbers) -> f64 {
    const SHARED_LENGTH: usize = 1 << 17;
    let threads = if x.length < SHARED_LENGTH {
        1
    } else {
        thread_count()
    };
    let (in_r, alone) = if x.is_real() {
        (45.0, 35.0)
    } else {
        (5.0, 25.0)
    };
    in_r - alone / threads as f64
}

fn admitted(
    name: &'static CStr,
    args: &Args,
    gate: &Gate,
    nanoseconds: impl Fn(Numbers) -> f64,
) -> Served<Numbers> {
    let x = Numbers::sortable(args.required(name)?)?;
    gate.admit(args, x.length, nanoseconds(x)).map(|()| x)
}

/// The values that fill `result`, in the type that R gives them.
pub fn typed(args: &Args, statistic: Statistic, x: Numbers, result: SEXP, is_double: bool) -> SEXP {
    match statistics::is_whole(args, statistic, x, is_double) {
        // SAFETY: this is R's thread, and the result is protected.
        true => unsafe { rapi::Rf_coerceVector(result, SEXPTYPE::INTSXP) },
        false => result,
    }
}

/// The first values of a statistic, which are `count` if that depends on the vector's length.
fn computed(
    args: &Args,
    gate: &Gate,
    statistic: Statistic,
    x: Numbers,
    count: usize,
) -> Served<SEXP> {
    let result = gate.allocate(
        statistics::written_as(statistic, x),
        statistic.length(count),
    )?;
    let (values, out) = (x.cells(), filled(result));
    let is_double = gate.run(|team| statistic.of(team, SUMS, values, out))?;
    Ok(gate.keep(typed(args, statistic, x, result, is_double)))
}

fn summary(name: &str, args: &Args, gate: &Gate, nanoseconds: f64) -> Served<SEXP> {
    let x = admitted(c"x", args, gate, |_| nanoseconds)?;
    computed(
        args,
        gate,
        statistics::read(name.as_bytes(), args, x)?,
        x,
        x.length,
    )
}

/// How many rows of the `columns` are in the result.
fn kept(gate: &Gate, columns: &[Run], sorting: Sorting) -> Served<usize> {
    let dropped = match sorting.missing {
        MissingAt::Nowhere => gate.run(|team| count_missing(team, columns))?,
        _ => 0,
    };
    Ok(columns[0].len() - dropped)
}

fn ordered(gate: &Gate, columns: &[Run], sorting: Sorting) -> Served<SEXP> {
    let result = gate.allocate(SEXPTYPE::INTSXP, kept(gate, columns, sorting)?)?;
    let out = filled(result);
    gate.run(|team| order_by(team, columns, sorting, out))?;
    Ok(result)
}

fn order(args: &Args, gate: &Gate) -> Served<SEXP> {
    let keys = gate.keep(args.dots());
    let first = Numbers::sortable(elements(keys).next().ok_or(Declined::NotOurs)?)?;
    gate.admit(args, first.length, spared_by_order(first))?;
    require(length(keys) <= MOST_KEYS, Declined::Lacking("so many keys"))?;
    let mut columns = [first.cells(); MOST_KEYS];
    for (column, key) in columns.iter_mut().zip(elements(keys)) {
        let key = Numbers::new(key)?;
        require(key.length == first.length, Declined::NotOurs)?;
        *column = key.cells();
    }
    let sorting = statistics::sorting(args, MissingAt::Last)?;
    ordered(gate, &columns[..length(keys)], sorting)
}

fn sort(args: &Args, gate: &Gate) -> Served<SEXP> {
    let x = admitted(c"x", args, gate, spared_by_order)?;
    let sorting = statistics::sorting(args, MissingAt::Nowhere)?;
    if x.names().is_some() {
        return Ok(subset(x.value, ordered(gate, &[x.cells()], sorting)?));
    }
    let count = kept(gate, &[x.cells()], sorting)?;
    computed(args, gate, Statistic::Sort(sorting), x, count)
}

fn rank(args: &Args, gate: &Gate) -> Served<SEXP> {
    let mut x = admitted(c"x", args, gate, |_| 50.0)?;
    let statistic = statistics::read(b"rank", args, x)?;
    if statistics::drops_missing(args) {
        let is_present = gate.allocate(SEXPTYPE::LGLSXP, x.length)?;
        // SAFETY: the vector is new, and has this length.
        let flags = unsafe { std::slice::from_raw_parts_mut(rapi::LOGICAL(is_present), x.length) };
        (x.cells()).zip(flags.iter_mut(), |value, to| *to = (!value.is_nan()).into());
        x = Numbers::new(gate.keep(subset(x.value, is_present)))?;
        require(x.length > 0, Declined::NotOurs)?;
    }
    Ok(x.name(computed(args, gate, statistic, x, x.length)?))
}
