//! R's vectors as the core's plain values.

use std::ffi::CStr;

use extendr_api::prelude::*;
use extendr_ffi::{R_xlen_t, Rf_allocVector, DATAPTR_RO, SEXPTYPE};
use ggmlvk_core::api::host::{self, host_memory_available, try_collect};
use ggmlvk_core::api::{Precision, Run};

use crate::rapi::{self, SEXP};
use crate::reply::{reply, Error, Result};

/// The cells of a double, integer or logical vector. Asking for them does not copy a vector that
/// R shares.
pub fn cells(x: &Robj) -> Result<Run<'_>> {
    // SAFETY: the type is checked, and `x` keeps the cells alive. R does not move objects.
    unsafe {
        match (x.rtype(), x.len()) {
            (Rtype::Doubles | Rtype::Integers | Rtype::Logicals, 0) => Ok(Run::Real(&[])),
            (Rtype::Doubles, len) => Ok(Run::Real(std::slice::from_raw_parts(
                DATAPTR_RO(x.get()).cast(),
                len,
            ))),
            (Rtype::Integers | Rtype::Logicals, len) => Ok(Run::Integer(
                std::slice::from_raw_parts(DATAPTR_RO(x.get()).cast(), len),
            )),
            _ => Err(Error::internal("a vector that is not numeric")),
        }
    }
}

/// The numbers in a double or integer vector, where a missing one is not a number. Nothing is
/// allocated.
pub fn numbers(x: SEXP) -> Option<impl Iterator<Item = f64>> {
    // SAFETY: `x` is alive, its type is checked, and each place lies within it.
    unsafe {
        let kind = rapi::TYPEOF(x);
        let whole = |cell: i32| {
            if cell == i32::MIN {
                f64::NAN
            } else {
                cell.into()
            }
        };
        let cell = move |n| match kind {
            SEXPTYPE::REALSXP => rapi::REAL_ELT(x, n),
            _ => whole(rapi::INTEGER_ELT(x, n)),
        };
        let is_numeric = matches!(kind, SEXPTYPE::REALSXP | SEXPTYPE::INTSXP);
        is_numeric.then(|| (0..rapi::Rf_xlength(x)).map(cell))
    }
}

/// `TRUE` or `FALSE`.
pub fn flag(x: SEXP) -> Option<bool> {
    // SAFETY: `x` is alive, and its type and length are checked.
    unsafe {
        let is_one = rapi::TYPEOF(x) == SEXPTYPE::LGLSXP && rapi::Rf_xlength(x) == 1;
        let cell = is_one.then(|| rapi::LOGICAL_ELT(x, 0))?;
        (cell != i32::MIN).then_some(cell != 0)
    }
}

/// The elements of a live list. Anything else has none.
pub fn elements(x: SEXP) -> impl Iterator<Item = SEXP> + Clone {
    // SAFETY: `x` is alive, its type is checked, and it keeps its elements alive.
    unsafe {
        let is_list = rapi::TYPEOF(x) == SEXPTYPE::VECSXP;
        let count = if is_list { rapi::Rf_xlength(x) } else { 0 };
        (0..count).map(move |n| rapi::VECTOR_ELT(x, n))
    }
}

/// A copy of a numeric vector, as doubles.
pub fn doubles(x: &Robj) -> Result<Vec<f64>> {
    let cells = cells(x)?;
    let mut copy = try_collect(std::iter::repeat_n(0.0, x.len()))?;
    cells.zip(copy.iter_mut(), |x, to| *to = x);
    Ok(copy)
}

/// A vector of sizes or indices, which R has already checked.
pub fn counts(x: &Robj) -> Result<Vec<usize>> {
    let cells = cells(x)?;
    let mut copy = try_collect(std::iter::repeat_n(0, x.len()))?;
    cells.zip(copy.iter_mut(), |x, to| *to = x as usize);
    Ok(copy)
}

/// As [`counts`], for a vector of known length.
pub fn extents<const N: usize>(x: &Robj) -> Result<[usize; N]> {
    counts(x)?
        .try_into()
        .map_err(|_| Error::internal("a vector of the wrong length"))
}

/// The rows and columns of a matrix, or of a vector as one column.
pub fn shape(x: &Robj) -> Result<[usize; 2]> {
    match x.get_attrib(dim_symbol()) {
        Some(dim) if dim.len() == 2 => extents(&dim),
        _ => Ok([x.len(), 1]),
    }
}

/// What `read` makes of `x`, unless that is `NULL`.
pub fn optional<T>(x: &Robj, read: impl FnOnce(&Robj) -> Result<T>) -> Result<Option<T>> {
    (!x.is_null()).then(|| read(x)).transpose()
}

/// `x` if it is a list. extendr's own conversion takes `NULL` for an empty one.
pub fn list(x: &Robj) -> Option<List> {
    x.as_list().filter(|_| !x.is_null())
}

/// The value that goes with the word `x`.
pub fn choice<T: Copy>(x: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|choice| choice.0 == x);
    found
        .map(|choice| choice.1)
        .ok_or_else(|| Error::internal(format!("the unknown word {x}")))
}

/// The elements of a list from R's side of the package, by their names.
pub trait Fields {
    /// `NULL` if there is no such element.
    fn field(&self, name: &str) -> Robj;

    fn text(&self, name: &str) -> Result<String> {
        self.field(name)
            .as_str()
            .map(String::from)
            .ok_or_else(|| malformed(name))
    }

    fn flag(&self, name: &str) -> Result<bool> {
        self.field(name).as_bool().ok_or_else(|| malformed(name))
    }

    fn number(&self, name: &str) -> Result<f64> {
        doubles(&self.field(name))?
            .pop()
            .ok_or_else(|| malformed(name))
    }

    fn count(&self, name: &str) -> Result<usize> {
        self.number(name).map(|number| number as usize)
    }

    fn list(&self, name: &str) -> Result<List> {
        self.field(name).as_list().ok_or_else(|| malformed(name))
    }
}

fn malformed(name: &str) -> Error {
    Error::internal(format!("the field {name} is malformed"))
}

/// The element of a live `list` that has this name.
pub fn raw_field(list: SEXP, name: &str) -> Option<SEXP> {
    // SAFETY: this is R's thread, the type is checked, and the list keeps its names alive.
    unsafe {
        let names = rapi::Rf_getAttrib(list, rapi::R_NamesSymbol);
        let count = if rapi::TYPEOF(list) == SEXPTYPE::VECSXP {
            rapi::Rf_xlength(names)
        } else {
            0
        };
        let is_named = |&n: &R_xlen_t| {
            CStr::from_ptr(rapi::R_CHAR(rapi::STRING_ELT(names, n))).to_bytes() == name.as_bytes()
        };
        (0..count).find(is_named).map(|n| rapi::VECTOR_ELT(list, n))
    }
}

impl<T: GetSexp> Fields for T {
    fn field(&self, name: &str) -> Robj {
        // SAFETY: this is R's thread, and the list keeps its elements alive.
        unsafe { Robj::from_sexp(raw_field(self.get(), name).unwrap_or(rapi::R_NilValue)) }
    }
}

/// A double vector whose cells are not set, so that no page is touched before it is written.
/// R's own error for a refused allocation passes through.
#[extendr]
fn unset_doubles(length: f64) -> Robj {
    // SAFETY: this is R's thread, and nothing here needs dropping if R jumps out.
    unsafe { Robj::from_sexp(Rf_allocVector(SEXPTYPE::REALSXP, length as R_xlen_t)) }
}

#[extendr]
fn host_room() -> f64 {
    host_memory_available().map_or(f64::INFINITY, |bytes| bytes as f64)
}

#[extendr]
fn reuse_memory(is_wanted: bool) {
    host::reuse_freed_memory(is_wanted);
}

#[extendr]
fn release_memory() {
    host::release_freed_memory();
}

/// The values as `prec` stores them. If `strict`, one that overflows is an error.
#[extendr]
fn round_to(x: Robj, prec: &str, strict: bool) -> Robj {
    reply(|| {
        let (prec, cells) = (Precision::parse(prec)?, cells(&x)?);
        let (mut result, mut overflows) = (unset_doubles(x.len() as f64), false);
        let values = result.as_real_slice_mut().unwrap_or_default();
        cells.zip(values.iter_mut(), |value, to| {
            *to = prec.round(value);
            overflows |= value.is_finite() && to.is_infinite();
        });
        match strict && overflows {
            true => Err(prec.overflow()),
            false => Ok(result),
        }
    })
}

extendr_module! {
    mod values;
    fn unset_doubles;
    fn host_room;
    fn reuse_memory;
    fn release_memory;
    fn round_to;
}
