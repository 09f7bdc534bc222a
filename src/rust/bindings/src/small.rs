//! Tells small work on resident matrices, which stays on the host. R's own code for that would
//! take longer than the work does.

use extendr_api::prelude::*;
use ggmlvk_core::api;
use ggmlvk_core::api::log::{self, Level};

use crate::class::{demote, has_class, home, is_unasked, Class};
use crate::format_1::is_format_1;
use crate::object::{holding, matrix_shape};
use crate::options::{wish, Wish};
use crate::rapi::SEXP;
use crate::report::{clock, report_host};
use crate::sexp::{is_object, length, raw};
use crate::values::{elements, raw_field};

/// Whether `x` is a resident matrix in either format. Other code may leave the class on a vector,
/// or on complex numbers or text.
fn is_matrix(x: SEXP) -> bool {
    has_class(x) && (matrix_shape(x).is_some() || is_format_1(x))
}

fn names_no_device(x: SEXP) -> bool {
    // An unasked result has no home, and follows the option.
    if is_unasked(x) {
        return matches!(wish(), Ok(Wish::Auto | Wish::Host));
    }
    home(x)
        .and_then(|home| raw_field(home, "devices"))
        .is_none_or(|devices| length(devices) == 0)
}

/// Whether the package may choose where to work on `operands`, and chooses the host for a result of
/// this many `cells`.
pub fn is_small(operands: impl Iterator<Item = SEXP> + Clone, cells: usize) -> bool {
    let most = operands.clone().map(length).fold(cells, usize::max);
    operands.filter(|&x| has_class(x)).all(names_no_device) && api::is_small(most)
}

pub fn is_small_work(operands: &Robj, cells: f64) -> bool {
    is_small(elements(raw(operands)), cells as usize)
}

#[extendr]
fn small_work(operands: Robj, cells: f64) -> bool {
    is_small_work(&operands, cells)
}

/// Whether base R can simply be given the plain forms of `operands`: the work is small, is in double
/// precision and need not be logged. Unasked results that are so small become plain for good.
pub fn is_quick(operands: &Robj, cells: f64) -> bool {
    if !is_small_work(operands, cells) {
        return false;
    }
    elements(raw(operands))
        .filter(|&x| is_unasked(x))
        .for_each(demote);
    let is_usual = |x| !is_object(x) || has_class(x) && home(x).is_none() && !is_format_1(x);
    elements(raw(operands)).all(is_usual)
        && elements(raw(operands)).any(is_matrix)
        && !log::is_enabled(Level::Info)
}

/// The time on `clock()` if the work is quick and that is `allowed`. It is `FALSE` if no operand is a
/// resident matrix, and otherwise `NULL`.
#[extendr]
fn begin_small(operands: Robj, cells: f64, allowed: bool) -> Robj {
    if allowed && is_quick(&operands, cells) {
        clock().into()
    } else if elements(raw(&operands)).any(is_matrix) {
        ().into()
    } else {
        false.into()
    }
}

/// Reports the small work, and returns its `value`, which is made resident if it `stays`.
#[extendr]
fn end_small(op: &str, reason: &str, started: f64, value: Robj, stays: bool) -> Robj {
    report_host(op, reason, "base R", started);
    match stays {
        true => holding(value, Class::Asked(None), api::Precision::F64),
        false => value,
    }
}

extendr_module! {
    mod small;
    fn small_work;
    fn begin_small;
fn end_small;
}
