//! `kmeans()`. Its declaration draws the starts, so a job comes here for each `.step`: to check the
//! arguments, to find the distinct rows, and to fit.

use std::ffi::CStr;

use ggmlvk_core::api::threaded::{
    distinct_rows, Algorithm, Clustering, Kmeans, Starts, QUICK_STEPS_PER_POINT,
};
use ggmlvk_core::api::Run;

use super::statistics::SUMS;
use crate::args::{require, Args, Declined, Planned, THESE_ARGUMENTS};
use crate::rapi::{self, SEXP, SEXPTYPE};
use crate::sexp::{inherits, length, nil, symbol, word};
use crate::threads::{Gate, Left, Served, ThreadOp};
use crate::vectors::{filled, Numbers};

pub static OPS: [ThreadOp; 1] = [ThreadOp::unproven("kmeans", kmeans)];

const ALGORITHMS: [(&str, Algorithm); 4] = [
    ("Hartigan-Wong", Algorithm::HartiganWong),
    ("Lloyd", Algorithm::Lloyd),
    ("Forgy", Algorithm::Lloyd),
    ("MacQueen", Algorithm::MacQueen),
];

/// R counts the quick stage's steps in integers, and looks a round ahead.
const MOST_ROWS: usize = i32::MAX as usize / (QUICK_STEPS_PER_POINT + 1);
/// The nanoseconds that the declaration's own steps take.
const STEPS_IN_R: f64 = 3e5;

/// The shape that `as.matrix()` gives the argument.
fn shape_of(args: &Args, name: &'static CStr) -> Planned<[usize; 2]> {
    let found = args.table(name).or_else(|_| args.columns(name))?;
    let is_usual = inherits(found.value, c"data.frame") || Numbers::new(found.value).is_ok();
    require(is_usual, Declined::NotOurs).map(|()| found.shape)
}

/// The argument rounded down, and whether it is a whole number.
fn count_of(args: &Args, name: &'static CStr) -> Planned<(usize, bool)> {
    let count = args.count(name, 1, i32::MAX as usize)?;
    Ok((count, args.number(name, 1.0)? == count as f64))
}

/// It reads the arguments in R's order, up to where R first draws.
fn kmeans(args: &Args, gate: &Gate) -> Served<SEXP> {
    let [rows, width] = shape_of(args, c"x")?;
    let algorithm = args.choice(c"algorithm", &ALGORITHMS)?;
    let [centres, starts] = match args.required(c"centers")? {
        given if length(given) == 1 => [count_of(args, c"centers")?, count_of(args, c"nstart")?],
        _ => {
            let [centres, own_width] = shape_of(args, c"centers")?;
            require(own_width == width, Declined::NotOurs)?;
            [(centres, true), (1, true)]
        }
    };
    let (centres, starts, are_whole) = (centres.0, starts.0, centres.1 && starts.1);
    // This is for a start that ends at once. R's unique() makes a vector of each row.
    let fitting = 6.0 + starts as f64 * (2.0 + centres as f64 / 2.0);
    let unique = if starts > 1 {
        1000.0 / width as f64
    } else {
        0.0
    };
    let cells = rows * width;
    gate.admit(args, cells, fitting + unique - STEPS_IN_R / cells as f64)?;
    require(are_whole, Declined::Lacking("counts that are not whole"))?;
    require(centres > 1, Declined::Lacking("one centre"))?;
    require(centres < rows && rows <= MOST_ROWS, THESE_ARGUMENTS)?;

    let step = args.setting(c".step").ok_or(Left::NeedsJob)?;
    if word(step) == Some(b"check") {
        return gate.run(|_| Ok(nil()));
    }
    let Run::Real(columns) = Numbers::new(args.required(c"x")?)?.cells() else {
        return Err(Declined::NotOurs.into());
    };
    if word(step) == Some(b"distinct") {
        let result = gate.allocate(SEXPTYPE::LGLSXP, rows)?;
        let out = filled(result);
        return gate.run(|team| distinct_rows(team, columns, out).map(|()| result));
    }
    let starts = args.setting(c".starts").ok_or(Declined::NotOurs)?;
    let task = Kmeans {
        columns,
        rows,
        centres,
        starts: match Numbers::new(starts)?.cells() {
            Run::Integer(rows) => Starts::Rows(rows),
            Run::Real(centres) => Starts::Centres(centres),
        },
        algorithm,
        most_iterations: args.count(c"iter.max", 10, i32::MAX as usize - 1)?,
    };
    clustered(gate, &task, width)
}

/// A list with the fields of a [`Clustering`].
fn clustered(gate: &Gate, task: &Kmeans, width: usize) -> Served<SEXP> {
    const PARTS: usize = 9;
    let result = gate.allocate(SEXPTYPE::VECSXP, PARTS)?;
    let names = gate.allocate(SEXPTYPE::STRSXP, PARTS)?;
    let mut place = 0;
    let mut part = |name: &'static CStr, kind, length| -> Served<_> {
        let cells = gate.allocate(kind, length)?;
        // SAFETY: this is R's thread, and both vectors are protected and have room.
        unsafe {
            rapi::SET_VECTOR_ELT(result, place, cells);
            rapi::SET_STRING_ELT(names, place, rapi::PRINTNAME(symbol(name)));
        }
        place += 1;
        Ok(filled(cells))
    };
    let (real, whole, starts) = (SEXPTYPE::REALSXP, SEXPTYPE::INTSXP, task.start_count());
    let out = Clustering {
        cluster: part(c"cluster", whole, task.rows)?,
        centers: part(c"centers", real, task.centres * width)?,
        withinss: part(c"withinss", real, task.centres)?,
        size: part(c"size", whole, task.centres)?,
        totss: part(c"totss", real, 1)?,
        best: part(c"best", whole, 1)?,
        iter: part(c"iter", whole, starts)?,
        ifault: part(c"ifault", whole, starts)?,
        has_empty: part(c"has_empty", SEXPTYPE::LGLSXP, starts)?,
    };
    // SAFETY: this is R's thread, and both vectors are protected.
    unsafe { rapi::Rf_setAttrib(result, rapi::R_NamesSymbol, names) };
    gate.run(|team| task.run(team, SUMS, &out).map(|()| result))
}
