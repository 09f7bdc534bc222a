//! Safe readers of R's objects, for where extendr's own would take too long. Each `x` must be alive.

use std::ffi::CStr;

use extendr_api::prelude::*;

use crate::rapi::{
    self, R_NilValue, Rboolean, Rf_getAttrib, Rf_install, SEXP, SEXPTYPE, STRING_ELT, TYPEOF,
};
use crate::reply::RState;

pub const TYPES: [(&str, SEXPTYPE); 3] = [
    ("double", SEXPTYPE::REALSXP),
    ("integer", SEXPTYPE::INTSXP),
    ("logical", SEXPTYPE::LGLSXP),
];

pub fn raw(x: &Robj) -> SEXP {
    // SAFETY: the pointer is used only while `x` lives.
    unsafe { x.get() }
}

pub fn robj(x: SEXP) -> Robj {
    // SAFETY: this is R's thread, and `x` is protected from here on.
    unsafe { Robj::from_sexp(x) }
}

pub fn nil() -> SEXP {
    // SAFETY: R's `NULL` is always alive.
    unsafe { R_NilValue }
}

fn by_symbol(x: SEXP, name: SEXP) -> Option<SEXP> {
    // SAFETY: this is R's thread, and `name` is a symbol.
    Some(unsafe { Rf_getAttrib(x, name) }).filter(|&found| found != nil())
}

pub fn attribute(x: SEXP, name: &CStr) -> Option<SEXP> {
    // SAFETY: this is R's thread.
    by_symbol(x, unsafe { Rf_install(name.as_ptr()) })
}

/// Quicker than [`attribute`], which has to look the name up.
pub fn dim(x: SEXP) -> Option<SEXP> {
    // SAFETY: R's symbols are always alive.
    by_symbol(x, unsafe { rapi::R_DimSymbol })
}

pub fn class(x: SEXP) -> Option<SEXP> {
    // SAFETY: R's symbols are always alive.
    is_object(x).then(|| by_symbol(x, unsafe { rapi::R_ClassSymbol }))?
}

/// R's `attributes(x)`, for a vector.
pub fn attributes(x: SEXP) -> Robj {
    // SAFETY: this is R's thread, a vector evaluates to itself, and this call cannot fail.
    unsafe {
        let call = robj(rapi::Rf_lang2(Rf_install(c"attributes".as_ptr()), x));
        robj(rapi::Rf_eval(raw(&call), rapi::R_BaseEnv))
    }
}

pub fn length(x: SEXP) -> usize {
    // SAFETY: `x` is alive.
    unsafe { rapi::Rf_xlength(x) as usize }
}

/// The first text of a string vector. It lives as long as `x` does.
pub fn first_word<'a>(x: SEXP) -> Option<&'a [u8]> {
    // SAFETY: the type and the length are checked.
    unsafe {
        (TYPEOF(x) == SEXPTYPE::STRSXP && length(x) > 0)
            .then(|| CStr::from_ptr(rapi::R_CHAR(STRING_ELT(x, 0))).to_bytes())
    }
}

/// As [`first_word`], for a vector with one element.
pub fn word<'a>(x: SEXP) -> Option<&'a [u8]> {
    first_word(x).filter(|_| length(x) == 1)
}

pub fn inherits(x: SEXP, class: &CStr) -> bool {
    // SAFETY: `x` is alive.
    is_object(x) && unsafe { rapi::Rf_inherits(x, class.as_ptr()) == Rboolean::TRUE }
}

pub fn is_object(x: SEXP) -> bool {
    // SAFETY: `x` is alive.
    unsafe { rapi::Rf_isObject(x) == Rboolean::TRUE }
}

pub fn is_s4(x: SEXP) -> bool {
    // SAFETY: `x` is alive.
    unsafe { rapi::Rf_isS4(x) == Rboolean::TRUE }
}

/// The name and the code of the type of a double, integer or logical vector.
pub fn type_of(x: SEXP) -> Option<(&'static str, SEXPTYPE)> {
    // SAFETY: `x` is alive.
    let kind = unsafe { TYPEOF(x) };
    TYPES.into_iter().find(|known| known.1 == kind)
}

/// R takes longer to look a name up than a plan takes, so the last ones are kept by their address.
pub fn symbol(name: &'static CStr) -> SEXP {
    static KNOWN: RState<[Option<(&CStr, SEXP)>; 509]> = RState::new([None; 509]);
    let place = name.as_ptr() as usize % 509;
    match KNOWN.with(|known| known[place]) {
        Some((own, symbol)) if std::ptr::eq(own, name) => symbol,
        _ => {
            // SAFETY: this is R's thread, and R never collects a symbol.
            let symbol = unsafe { rapi::Rf_install(name.as_ptr()) };
            KNOWN.with(|known| known[place] = Some((name, symbol)));
            symbol
        }
    }
}
