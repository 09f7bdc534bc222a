//! Resident matrices as R objects: how they are made, and their plain forms.

use std::ffi::CStr;

use extendr_api::prelude::*;
use ggmlvk_core::api::{Deferred, Precision, Resident};

use crate::altrep::{handle_of, new_cells};
use crate::class::{has_class, has_one_class, home, precision, Class};
use crate::handle::{Handle, State};
use crate::rapi::{self, Rboolean, Rf_getAttrib, Rf_install, Rf_setAttrib, SEXP, SEXPTYPE};
use crate::registry;
use crate::reply::{reply, Error, RState, Result};
use crate::sexp::{attribute, attributes, dim, is_object, length, nil, raw, robj, type_of, TYPES};
use crate::values::choice;

/// The shape of a double, integer or logical matrix with at most one class.
pub fn matrix_shape(x: SEXP) -> Option<[usize; 2]> {
    let is_usual = type_of(x).is_some() && has_one_class(x);
    let dim = dim(x).filter(|&dim| is_usual && length(dim) == 2)?;
    // SAFETY: R stores `dim` as integers.
    Some([0, 1].map(|n| unsafe { rapi::INTEGER_ELT(dim, n) } as usize))
}

/// Whether a resident matrix has no attribute but its class, shape and dimnames.
pub fn is_bare(x: SEXP) -> bool {
    attributes(x).len() == 2 + usize::from(attribute(x, c"dimnames").is_some())
}

/// The handle of a resident matrix, unless its cells are an ordinary vector, or other code has
/// given them the attributes of another shape or precision.
pub fn current_handle(x: SEXP) -> Option<Handle> {
    let fits =
        |state: State| matrix_shape(x) == Some(state.shape) && precision(home(x)) == Ok(state.prec);
    handle_of(x).filter(|handle| fits(handle.state()))
}

/// `x` is a resident matrix or a handle.
pub fn handle(x: &Robj) -> Result<Handle> {
    match x.rtype() {
        Rtype::ExternalPtr => Ok(Handle(raw(x))),
        _ => handle_of(raw(x)).ok_or_else(|| Error::internal("a matrix has no handle")),
    }
}

/// The device copy of a resident matrix or a handle. R's `ready()` sees to it that there is one.
/// If it waits to be computed, its work is queued.
pub fn resident(x: &Robj) -> Result<Resident> {
    registry::device_copy(handle(x)?)?.compute()
}

/// The handle for a new result, which [`resident_result`] makes an object of. Its cells are doubles
/// until its `kind` is changed.
pub fn handle_for(matrix: Deferred) -> Robj {
    let state = State::new(matrix.shape(), matrix.prec(), SEXPTYPE::REALSXP);
    let handle = robj(Handle::new(state, nil()).0);
    registry::enter(Handle(raw(&handle)), matrix);
    handle
}

/// Whether R wants to be told of the next matrix that is made.
static IS_AWAITED: RState<bool> = RState::new(false);

#[extendr]
fn await_first_matrix() {
    IS_AWAITED.with(|is_awaited| *is_awaited = true);
}

/// A matrix with the cells of `handle`, the attributes of `model`, and then those that are `given`.
fn build(handle: Handle, model: Option<SEXP>, given: &[(&CStr, SEXP)], class: Class) -> Robj {
    if IS_AWAITED.with(std::mem::take) {
        // R prints any error, and the matrix is right all the same.
        let _ = eval_string("asNamespace('ggmlvk')$at_first_matrix()");
    }
    let class = class.attribute(handle.state().kind, handle.state().prec);
    // SAFETY: this is R's thread, and the new vector is protected until its `Robj` exists.
    unsafe {
        let x = rapi::Rf_protect(new_cells(handle));
        if let Some(model) = model {
            rapi::SHALLOW_DUPLICATE_ATTRIB(x, model);
        }
        for &(name, value) in given.iter().chain(&[(c"class", raw(&class))]) {
            Rf_setAttrib(x, Rf_install(name.as_ptr()), value);
        }
        let object = robj(rapi::Rf_asS4(x, Rboolean::TRUE, 0));
        rapi::Rf_unprotect(1);
        object
    }
}

/// A resident result with the cells of `handle` and these `attributes`, which must be valid and
/// start with `dim`. It has the home of `like`, its first resident operand. It is unasked if that
/// is, or if there is none. All must be protected.
pub fn resident_result(handle: Handle, attributes: &[(&CStr, SEXP)], like: Option<SEXP>) -> Robj {
    build(handle, None, attributes, Class::like(like))
}

/// As [`resident_result`], for one that starts with all the attributes of `like`.
pub fn new_object(handle: Handle, like: Option<SEXP>, given: &[(&CStr, SEXP)]) -> Robj {
    build(handle, like, given, Class::like(like))
}

/// A resident matrix whose host copy is the plain matrix `x`. Anything else is returned as it is.
pub fn holding(x: Robj, class: Class, prec: Precision) -> Robj {
    let plain = raw(&x);
    let (Some(shape), Some((_, kind)), false) =
        (matrix_shape(plain), type_of(plain), is_object(plain))
    else {
        return x;
    };
    let kept = robj(Handle::new(State::new(shape, prec, kind), plain).0);
    let handle = Handle(raw(&kept));
    handle.share();
    build(handle, Some(plain), &[], class)
}

#[extendr]
fn resident_new(handle: Robj, type_name: &str, shape: Robj, dimnames: Robj, like: Robj) -> Robj {
    reply(|| {
        let (handle, kind) = (Handle(raw(&handle)), choice(type_name, &TYPES)?);
        handle.update(|state| state.kind = kind);
        let attributes = [(c"dim", raw(&shape)), (c"dimnames", raw(&dimnames))];
        Ok(resident_result(handle, &attributes, Some(raw(&like))))
    })
}

/// With `NULL` for `like`, the matrix is unasked.
#[extendr]
fn resident_holding(x: Robj, like: Robj, prec: &str) -> Robj {
    let class = Class::like((!like.is_null()).then(|| raw(&like)));
    reply(|| Ok(holding(x, class, Precision::parse(prec)?)))
}

/// A copy of `x` that shares its cells until either is written, or `NULL` if it cannot.
#[extendr]
fn resident_duplicate(x: Robj) -> Robj {
    let shared = current_handle(raw(&x)).filter(|handle| handle.share());
    shared.map_or_else(|| ().into(), |to| new_object(to, Some(raw(&x)), &[]))
}

/// A matrix with the cells of `x`, which is not used again, and the class and home of `like`.
#[extendr]
fn resident_reclassed(x: Robj, like: Robj) -> Robj {
    let class = Class::like(Some(raw(&like)));
    reply(|| Ok(build(handle(&x)?, Some(raw(&x)), &[], class)))
}

/// Whether the native code can take `x` as it is.
#[extendr]
fn resident_is_current(x: Robj) -> bool {
    !has_class(raw(&x)) || current_handle(raw(&x)).is_some()
}

/// Whether `plain` has just the attributes of the resident matrix `x`, less its class.
fn has_attributes_of(plain: SEXP, x: SEXP) -> bool {
    let all = attributes(plain);
    // SAFETY: this is R's thread, and `all` is `NULL` or a list with names.
    let is_same = |n| unsafe {
        let name = rapi::STRING_ELT(Rf_getAttrib(raw(&all), rapi::R_NamesSymbol), n);
        let own = Rf_getAttrib(x, rapi::Rf_installChar(name));
        rapi::R_compute_identical(rapi::VECTOR_ELT(raw(&all), n), own, 0) == Rboolean::TRUE
    };
    (0..all.len() as isize).all(is_same) && all.len() + 1 == attributes(x).len()
}

/// `x` if it is not resident, or its host copy if that is just its plain form.
fn plain_form(x: SEXP) -> Option<SEXP> {
    if !has_class(x) {
        return Some(x);
    }
    let handle = handle_of(x)?;
    let is_plain_form = |&copy: &SEXP| has_one_class(x) && has_attributes_of(copy, x);
    let copy = handle.host_copy().filter(is_plain_form)?;
    handle.share().then_some(copy)
}

/// The plain form of `x` if it is at hand, and otherwise `NULL`.
#[extendr]
fn resident_plain_form(x: Robj) -> Robj {
    robj(plain_form(raw(&x)).unwrap_or_else(nil))
}

/// The list `operands` with their plain forms, if all of those are at hand and are numbers.
pub fn plain_forms(operands: &Robj) -> Option<Robj> {
    // SAFETY: this is R's thread, R passes a list, and the copy is protected by its `Robj`.
    unsafe {
        let all = robj(rapi::Rf_shallow_duplicate(raw(operands)));
        for n in 0..all.len() as isize {
            let plain =
                plain_form(rapi::VECTOR_ELT(raw(&all), n)).filter(|&x| type_of(x).is_some())?;
            rapi::SET_VECTOR_ELT(raw(&all), n, plain);
        }
        Some(all)
    }
}

#[extendr]
fn resident_plain_forms(operands: Robj) -> Robj {
    plain_forms(&operands).unwrap_or_else(|| ().into())
}

extendr_module! {
    mod object;
    fn await_first_matrix;
    fn resident_new;
    fn resident_holding;
    fn resident_duplicate;
    fn resident_reclassed;
    fn resident_is_current;
    fn resident_plain_form;
    fn resident_plain_forms;
}
