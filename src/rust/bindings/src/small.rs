//! Tells small work on resident matrices, which stays on the host. R's own code for that would
//! take longer than the work does.

use extendr_api::prelude::*;
use ggmlvk_core::api;
use ggmlvk_core::api::log::{self, Level};

use crate::object::{
    attribute, has_class, is_object, length, matrix_shape, raw, resident_holding, robj, HOME,
};
use crate::rapi::{SEXP, VECTOR_ELT};
use crate::report::{clock, report_host};
use crate::values::{list, Fields};

fn elements(operands: &Robj) -> impl Iterator<Item = SEXP> + Clone + '_ {
    // SAFETY: R passes a list, which keeps its elements alive.
    (0..operands.len() as isize).map(|n| unsafe { VECTOR_ELT(raw(operands), n) })
}

fn is_format_1(x: SEXP) -> bool {
    attribute(x, c".values").is_some()
}

/// Whether `x` is a resident matrix in either format. Other code may leave the class on a vector,
/// or on complex numbers or text.
fn is_matrix(x: SEXP) -> bool {
    has_class(x) && (matrix_shape(x).is_some() || is_format_1(x))
}

fn names_no_device(x: SEXP) -> bool {
    let home = attribute(x, HOME).and_then(|home| list(&robj(home)));
    home.is_none_or(|home| home.field("devices").is_empty())
}

/// Whether the package may choose where to work on `operands`, and chooses the host for a result of
/// this many `cells`.
#[extendr]
pub fn is_small_work(operands: Robj, cells: f64) -> bool {
    let most = elements(&operands)
        .map(length)
        .fold(cells as usize, usize::max);
    api::is_small(most)
        && elements(&operands)
            .filter(|&x| has_class(x))
            .all(names_no_device)
}

/// Whether base R's function can simply be given the plain forms of `operands`. It is the time on
/// `clock()` for small work in double precision, if that is `allowed` and need not be logged. It is
/// `FALSE` if none of them is a resident matrix, and otherwise `NULL`.
#[extendr]
fn begin_small(operands: Robj, cells: f64, allowed: bool) -> Robj {
    if !elements(&operands).any(is_matrix) {
        return false.into();
    }
    let is_usual =
        |x| !is_object(x) || has_class(x) && attribute(x, HOME).is_none() && !is_format_1(x);
    let most = elements(&operands)
        .map(length)
        .fold(cells as usize, usize::max);
    match allowed
        && api::is_small(most)
        && !log::is_enabled(Level::Info)
        && elements(&operands).all(is_usual)
    {
        true => clock().into(),
        false => ().into(),
    }
}

/// Reports the small work, and returns its `value`, which is made resident if it `stays`.
#[extendr]
fn end_small(op: &str, reason: &str, started: f64, value: Robj, stays: bool) -> Robj {
    report_host(op, reason, "base R", started);
    match stays {
        true => resident_holding(value, ().into()),
        false => value,
    }
}

extendr_module! {
    mod small;
    fn is_small_work;
    fn begin_small;
fn end_small;
}
