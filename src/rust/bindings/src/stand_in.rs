//! A stand-in reads as a double vector does, and holds the package's one reference to it. Its first
//! datum is that vector, until it is released, and its second is the length.
//!
//! R changes a vector in place, or reuses it for the result of arithmetic, only while it counts no
//! other reference. It never takes back those of dead lists, or of frames that a handler has seen.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use extendr_api::prelude::*;

use crate::object::{raw, robj};
use crate::rapi::{self, R_NilValue, R_altrep_class_t, R_xlen_t, Rboolean, SEXP, SEXPTYPE};
use crate::reply::RState;

static CLASS: RState<Option<R_altrep_class_t>> = RState::new(None);

fn class() -> R_altrep_class_t {
    CLASS.with(|class| *class).unwrap_or_else(|| {
        let (name, package) = (c"ggmlvk_stand_in".as_ptr(), c"ggmlvk".as_ptr());
        // SAFETY: this is R's thread, and the library that holds the methods is never unloaded.
        let class = unsafe {
            let class = rapi::R_make_altreal_class(name, package, null_mut());
            rapi::R_set_altrep_Length_method(class, Some(length));
            rapi::R_set_altvec_Dataptr_method(class, Some(cells));
            rapi::R_set_altvec_Dataptr_or_null_method(class, Some(cells_if_here));
            class
        };
        CLASS.with(|slot| *slot.insert(class))
    })
}

/// `x` must be a stand-in.
fn original(x: SEXP) -> Option<SEXP> {
    // SAFETY: `x` is alive, and has two data.
    unsafe { Some(rapi::R_altrep_data1(x)).filter(|&vector| vector != R_NilValue) }
}

unsafe extern "C" fn length(x: SEXP) -> R_xlen_t {
    // SAFETY: the second datum is one double.
    unsafe { rapi::REAL_ELT(rapi::R_altrep_data2(x), 0) as R_xlen_t }
}

unsafe extern "C" fn cells_if_here(x: SEXP) -> *const c_void {
    // SAFETY: the original is a vector.
    original(x).map_or(null(), |vector| unsafe { rapi::DATAPTR_OR_NULL(vector) })
}

/// R takes a stand-in for shared, so only the call that fills a new result writes here.
unsafe extern "C" fn cells(x: SEXP, _writable: Rboolean) -> *mut c_void {
    // SAFETY: the original is a vector, and nothing here needs dropping if R jumps out.
    unsafe {
        match original(x) {
            Some(vector) => rapi::DATAPTR_RO(vector).cast_mut(),
            None => rapi::Rf_error(c"This matrix lasted only as long as its call.".as_ptr()),
        }
    }
}

/// A stand-in with the attributes of `x`, or `x` if that is not a double vector.
#[extendr]
fn stand_in(x: Robj) -> Robj {
    if !x.is_real() {
        return x;
    }
    let length = Robj::from(x.len() as f64);
    // SAFETY: this is R's thread, and each object is protected by its `Robj`.
    unsafe {
        let made = robj(rapi::R_new_altrep(class(), raw(&x), raw(&length)));
        rapi::SHALLOW_DUPLICATE_ATTRIB(raw(&made), raw(&x));
        rapi::MARK_NOT_MUTABLE(raw(&made));
        made
    }
}

/// Puts stand-ins in place of the elements of `operands`, a list that nothing else holds.
#[extendr]
fn stand_ins_in_place(operands: List) {
    for (n, x) in operands.values().enumerate() {
        // SAFETY: the list has this element, and the new one is protected by its `Robj`.
        unsafe { rapi::SET_VECTOR_ELT(operands.get(), n as R_xlen_t, raw(&stand_in(x))) };
    }
}

/// The vector that `x` stands in for, which `x` lets go of. Anything else is returned as it is.
#[extendr]
fn stand_in_release(x: Robj) -> Robj {
    let given = raw(&x);
    // SAFETY: this is R's thread, and the vector has an `Robj` before it loses its holder.
    unsafe {
        let is_stand_in = rapi::TYPEOF(given) == SEXPTYPE::REALSXP
            && rapi::R_altrep_inherits(given, class()) == Rboolean::TRUE;
        let Some(vector) = is_stand_in.then(|| original(given)).flatten().map(robj) else {
            return x;
        };
        rapi::R_set_altrep_data1(given, R_NilValue);
        vector
    }
}

extendr_module! {
    mod stand_in;
    fn stand_in;
    fn stand_ins_in_place;
    fn stand_in_release;
}
