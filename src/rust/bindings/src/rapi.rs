//! The parts of R's C interface that extendr does not declare.

use std::ffi::{c_char, c_int};

pub use extendr_ffi::*;

// R objects are opaque, and only ever passed by pointer.
#[allow(improper_ctypes)]
extern "C" {
    pub fn R_BindingIsActive(name: SEXP, env: SEXP) -> Rboolean;
    pub fn R_BindingIsLocked(name: SEXP, env: SEXP) -> Rboolean;
    pub fn R_FindNamespace(name: SEXP) -> SEXP;
    pub fn R_existsVarInFrame(env: SEXP, name: SEXP) -> Rboolean;
    pub fn R_lsInternal3(env: SEXP, all: Rboolean, sorted: Rboolean) -> SEXP;
    pub fn R_GetCurrentSrcref(skip: c_int) -> SEXP;
    pub fn R_GetSrcFilename(srcref: SEXP) -> SEXP;
    pub fn Rf_GetOption1(name: SEXP) -> SEXP;
    pub fn Rf_asReal(x: SEXP) -> f64;
    pub fn Rf_ScalarLogical(flag: c_int) -> SEXP;
    pub fn Rf_asS4(x: SEXP, flag: Rboolean, complete: c_int) -> SEXP;
    pub fn Rf_copyMostAttrib(from: SEXP, to: SEXP);
    pub fn Rf_eval(call: SEXP, env: SEXP) -> SEXP;
    pub fn Rf_inherits(x: SEXP, class: *const c_char) -> Rboolean;
    pub fn Rf_installChar(name: SEXP) -> SEXP;
    pub fn Rf_lang2(function: SEXP, argument: SEXP) -> SEXP;
    pub fn Rf_lang3(function: SEXP, first: SEXP, second: SEXP) -> SEXP;
    pub fn Rf_mkString(text: *const c_char) -> SEXP;
    pub fn Rf_shallow_duplicate(x: SEXP) -> SEXP;
    pub fn SETCAR(pair: SEXP, value: SEXP) -> SEXP;
    pub fn SHALLOW_DUPLICATE_ATTRIB(to: SEXP, from: SEXP);
}
