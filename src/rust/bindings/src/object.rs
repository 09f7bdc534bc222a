//! Resident matrices as R objects: their class, their attributes and their plain forms.

use std::ffi::CStr;

use extendr_api::prelude::*;
use ggmlvk_core::api::{Deferred, Precision, Resident};

use crate::altrep::{handle_of, new_cells};
use crate::handle::{Handle, State};
use crate::rapi::{
    self, R_BaseEnv, R_NilValue, Rboolean, Rf_getAttrib, Rf_install, Rf_protect, Rf_setAttrib,
    Rf_unprotect, SEXP, SEXPTYPE, TYPEOF,
};
use crate::registry;
use crate::reply::{reply, Error, RState, Result};
use crate::values::{choice, raw_field};

const CLASS_NAME: &CStr = c"ggmlvk_matrix";
/// The attribute with the precision and the devices. A matrix that lacks it has the defaults.
pub const HOME: &CStr = c".ggmlvk";
pub const TYPES: [(&str, SEXPTYPE); 3] = [
    ("double", SEXPTYPE::REALSXP),
    ("integer", SEXPTYPE::INTSXP),
    ("logical", SEXPTYPE::LGLSXP),
];

static CLASS: RState<Option<SEXP>> = RState::new(None);

pub fn raw(x: &Robj) -> SEXP {
    // SAFETY: the pointer is used only while `x` lives.
    unsafe { x.get() }
}

/// `x` must be a live R object.
pub fn robj(x: SEXP) -> Robj {
    // SAFETY: this is R's thread, and `x` is protected from here on.
    unsafe { Robj::from_sexp(x) }
}

pub fn attribute(x: SEXP, name: &CStr) -> Option<SEXP> {
    // SAFETY: this is R's thread, and `x` is alive.
    unsafe { Some(Rf_getAttrib(x, Rf_install(name.as_ptr()))).filter(|&found| found != R_NilValue) }
}

/// R's `attributes(x)`, not yet protected.
fn attributes(x: SEXP) -> SEXP {
    // SAFETY: this is R's thread, a vector evaluates to itself, and this call cannot fail.
    unsafe {
        let call = Rf_protect(rapi::Rf_lang2(Rf_install(c"attributes".as_ptr()), x));
        let found = rapi::Rf_eval(call, R_BaseEnv);
        Rf_unprotect(1);
        found
    }
}

pub fn length(x: SEXP) -> usize {
    // SAFETY: `x` is alive.
    unsafe { rapi::Rf_xlength(x) as usize }
}

/// The text of a string vector with one element. It lives as long as `x` does.
pub fn word<'a>(x: SEXP) -> Option<&'a [u8]> {
    // SAFETY: `x` is alive, and its type and length are checked.
    unsafe {
        (TYPEOF(x) == SEXPTYPE::STRSXP && length(x) == 1)
            .then(|| CStr::from_ptr(rapi::R_CHAR(rapi::STRING_ELT(x, 0))).to_bytes())
    }
}

pub fn inherits(x: SEXP, class: &CStr) -> bool {
    // SAFETY: `x` is alive.
    is_object(x) && unsafe { rapi::Rf_inherits(x, class.as_ptr()) == Rboolean::TRUE }
}

pub fn is_object(x: SEXP) -> bool {
    // SAFETY: `x` is alive.
    unsafe { rapi::Rf_isObject(x) == Rboolean::TRUE }
}

pub fn has_class(x: SEXP) -> bool {
    inherits(x, CLASS_NAME)
}

/// The name and the code of the type of a double, integer or logical vector.
pub fn type_of(x: SEXP) -> Option<(&'static str, SEXPTYPE)> {
    // SAFETY: `x` is alive.
    TYPES
        .into_iter()
        .find(|known| known.1 == unsafe { TYPEOF(x) })
}

/// The shape of a double, integer or logical matrix with at most one class.
pub fn matrix_shape(x: SEXP) -> Option<[usize; 2]> {
    let has_one_class = || attribute(x, c"class").is_none_or(|class| length(class) == 1);
    let is_usual = type_of(x).is_some() && (!is_object(x) || has_one_class());
    let dim = dim(x).filter(|&dim| is_usual && length(dim) == 2)?;
    // SAFETY: R stores `dim` as integers.
    Some([0, 1].map(|n| unsafe { rapi::INTEGER_ELT(dim, n) } as usize))
}

/// Quicker than [`attribute`], which has to look the name up.
pub fn dim(x: SEXP) -> Option<SEXP> {
    // SAFETY: this is R's thread, and `x` is alive.
    unsafe { Some(Rf_getAttrib(x, rapi::R_DimSymbol)).filter(|&found| found != R_NilValue) }
}

/// Whether a resident matrix has no attribute but its class, home, shape and dimnames.
pub fn is_bare(x: SEXP) -> bool {
    let usual = [c"class", HOME, c"dim", c"dimnames"]
        .into_iter()
        .filter_map(|name| attribute(x, name));
    length(attributes(x)) == usual.count()
}

fn precision(home: Option<SEXP>) -> Result<Precision> {
    let Some(prec) = home.and_then(|home| raw_field(home, "prec")) else {
        return Ok(Precision::F64);
    };
    Precision::parse(robj(prec).as_str().unwrap_or_default())
}

/// The handle of a resident matrix, unless its cells are an ordinary vector, or other code has
/// given them the attributes of another shape or precision.
pub fn current_handle(x: SEXP) -> Option<Handle> {
    let fits = |state: State| {
        matrix_shape(x) == Some(state.shape) && precision(attribute(x, HOME)) == Ok(state.prec)
    };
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

/// The handle for a new result, which `resident_new()` makes an object of.
pub fn handle_for(matrix: Deferred) -> Robj {
    let state = State::new(matrix.shape(), matrix.prec(), SEXPTYPE::REALSXP);
    // SAFETY: R's `NULL` is always alive.
    let handle = robj(Handle::new(state, unsafe { R_NilValue }).0);
    registry::enter(Handle(raw(&handle)), matrix);
    handle
}

fn class() -> SEXP {
    CLASS.with(|class| *class).unwrap_or_else(|| {
        // SAFETY: this is R's thread, and the class is preserved before the next allocation.
        let class = unsafe {
            let class = rapi::Rf_mkString(CLASS_NAME.as_ptr());
            rapi::R_PreserveObject(class);
            let package = Rf_install(c"package".as_ptr());
            Rf_setAttrib(class, package, rapi::Rf_mkString(c"ggmlvk".as_ptr()));
            rapi::MARK_NOT_MUTABLE(class);
            class
        };
        CLASS.with(|slot| *slot.insert(class))
    })
}

/// A resident matrix with the cells of `handle`, the attributes of `like`, if that is given, and
/// then these, which must be valid. All must be protected.
pub fn new_object(handle: Handle, like: Option<SEXP>, given: &[(&CStr, SEXP)]) -> Robj {
    // SAFETY: this is R's thread, and the new vector is protected until its `Robj` exists.
    unsafe {
        let x = Rf_protect(new_cells(handle));
        like.into_iter()
            .for_each(|like| rapi::SHALLOW_DUPLICATE_ATTRIB(x, like));
        for &(name, value) in given.iter().chain(&[(c"class", class())]) {
            Rf_setAttrib(x, Rf_install(name.as_ptr()), value);
        }
        let object = robj(rapi::Rf_asS4(x, Rboolean::TRUE, 0));
        Rf_unprotect(1);
        object
    }
}

/// The resident matrix for the `handle` of a new result.
#[extendr]
fn resident_new(handle: Robj, type_name: &str, shape: Robj, dimnames: Robj, home: Robj) -> Robj {
    reply(|| {
        let (handle, kind) = (Handle(raw(&handle)), choice(type_name, &TYPES)?);
        handle.update(|state| state.kind = kind);
        Ok(new_object(
            handle,
            None,
            &[
                (c"dim", raw(&shape)),
                (c"dimnames", raw(&dimnames)),
                (HOME, raw(&home)),
            ],
        ))
    })
}

/// A resident matrix whose host copy is the plain matrix `x`. Anything else is returned as it is.
#[extendr]
pub fn resident_holding(x: Robj, home: Robj) -> Robj {
    let plain = raw(&x);
    let (Some(shape), Some((_, kind)), false) =
        (matrix_shape(plain), type_of(plain), is_object(plain))
    else {
        return x;
    };
    reply(|| {
        let state = State::new(shape, precision(Some(raw(&home)))?, kind);
        let handle = robj(
            Handle::new(
                State {
                    shared: true,
                    ..state
                },
                plain,
            )
            .0,
        );
        Ok(new_object(
            Handle(raw(&handle)),
            Some(plain),
            &[(HOME, raw(&home))],
        ))
    })
}

/// A copy of `x` that shares its cells until either is written, or `x` if C code may be writing them.
#[extendr]
fn resident_duplicate(x: Robj) -> Robj {
    let Some(handle) = current_handle(raw(&x)).filter(|handle| !handle.state().lent) else {
        return x;
    };
    handle.update(|state| state.shared = true);
    new_object(handle, Some(raw(&x)), &[])
}

/// Makes `x` an ordinary matrix wherever it is held, with the attributes of its `plain` form.
#[extendr]
fn resident_demote(x: Robj, plain: Robj) {
    // SAFETY: both objects are alive, and have one shape.
    unsafe { rapi::SHALLOW_DUPLICATE_ATTRIB(raw(&x), raw(&plain)) };
}

/// Whether the native code can take `x` as it is.
#[extendr]
fn resident_is_current(x: Robj) -> bool {
    !has_class(raw(&x)) || current_handle(raw(&x)).is_some()
}

/// Whether `plain` has just the attributes of the resident matrix `x`, less its class and home.
fn has_attributes_of(plain: SEXP, x: SEXP) -> bool {
    let own = 1 + usize::from(attribute(x, HOME).is_some());
    // SAFETY: this is R's thread, and the list is protected while it is read.
    unsafe {
        let all = Rf_protect(attributes(plain));
        let names = Rf_getAttrib(all, rapi::R_NamesSymbol);
        let is_same = |n| {
            let (value, name) = (
                rapi::VECTOR_ELT(all, n),
                rapi::Rf_installChar(rapi::STRING_ELT(names, n)),
            );
            rapi::R_compute_identical(value, Rf_getAttrib(x, name), 0) == Rboolean::TRUE
        };
        let same =
            (0..length(all) as isize).all(is_same) && length(all) + own == length(attributes(x));
        Rf_unprotect(1);
        same
    }
}

/// `x` if it is not resident, or its host copy if that is just its plain form.
fn plain_form(x: SEXP) -> Option<SEXP> {
    if !has_class(x) {
        return Some(x);
    }
    let handle = handle_of(x)?;
    let has_one_class = attribute(x, c"class").is_some_and(|class| length(class) == 1);
    let copy = handle
        .host_copy()
        .filter(|&copy| has_one_class && has_attributes_of(copy, x))?;
    handle.update(|state| state.shared = true);
    Some(copy)
}

/// The plain form of `x` if it is at hand, and otherwise `NULL`.
#[extendr]
fn resident_plain_form(x: Robj) -> Robj {
    plain_form(raw(&x)).map_or_else(|| ().into(), robj)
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

/// Puts the `upgraded` form of a matrix in format 1 in place of its values, so that one upload
/// serves all its uses. No R code can tell, since the numbers stay what they were.
#[extendr]
fn resident_keep_upgrade(old: Robj, upgraded: Robj) {
    if let Some(handle) = handle_of(raw(&upgraded)) {
        handle.update(|state| state.shared = true);
        let cells = robj(new_cells(handle));
        // SAFETY: both objects are alive.
        unsafe { Rf_setAttrib(raw(&old), Rf_install(c".values".as_ptr()), raw(&cells)) };
    }
}

/// A resident matrix with the cells that `resident_keep_upgrade()` has kept, or `NULL`.
#[extendr]
fn resident_from_kept(values: Robj, shape: Robj, dimnames: Robj, home: Robj) -> Robj {
    let given = [
        (c"dim", raw(&shape)),
        (c"dimnames", raw(&dimnames)),
        (HOME, raw(&home)),
    ];
    handle_of(raw(&values)).map_or_else(|| ().into(), |handle| new_object(handle, None, &given))
}

extendr_module! {
    mod object;
    fn resident_new;
    fn resident_holding;
    fn resident_duplicate;
    fn resident_demote;
    fn resident_is_current;
    fn resident_plain_form;
    fn resident_plain_forms;
    fn resident_keep_upgrade;
    fn resident_from_kept;
}
