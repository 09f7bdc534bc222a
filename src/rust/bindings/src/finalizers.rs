//! Finalizers that run after everybody else's, which may still read resident matrices.
//!
//! R keeps its weak references in one list, the newest first, and runs the finalizers that are due
//! in that order. It has no call to choose a place in the list, and no hook after it. So ours are
//! moved behind a marker at the list's end, through the element that links each to the next.

use extendr_api::prelude::*;

use crate::rapi::*;
use crate::reply::RState;
use crate::sexp::raw;

// R objects are opaque, and only ever passed by pointer.
#[allow(improper_ctypes)]
extern "C" {
    fn R_MakeWeakRef(key: SEXP, value: SEXP, finalize: SEXP, at_exit: Rboolean) -> SEXP;
    fn R_MakeWeakRefC(key: SEXP, value: SEXP, finalize: Finalizer, at_exit: Rboolean) -> SEXP;
}

type Finalizer = unsafe extern "C" fn(SEXP);

/// A weak reference has its key, its value, its finalizer and then the next reference.
const NEXT: R_xlen_t = 3;

/// A reference that stays in the list for good. Only ours follow it.
static MARKER: RState<Option<SEXP>> = RState::new(None);

/// A new reference with no finalizer, at the head of the list, which protects it.
///
/// # Safety
/// This must be R's thread, and `key` a protected environment or external pointer.
unsafe fn new_head(key: SEXP) -> SEXP {
    // SAFETY: the caller vouches for the key.
    unsafe { R_MakeWeakRef(key, R_NilValue, R_NilValue, Rboolean::FALSE) }
}

/// Moves `head`, the newest reference, behind `place`. Only R can change which one is the head, so
/// a further reference takes that part, and ends when `key` does.
///
/// # Safety
/// As for [`new_head`], and `place` must be in the list.
unsafe fn move_head(head: SEXP, key: SEXP, place: SEXP) {
    // SAFETY: all three are in the list, and R runs no finalizer as it allocates.
    unsafe {
        SET_VECTOR_ELT(new_head(key), NEXT, VECTOR_ELT(head, NEXT));
        SET_VECTOR_ELT(head, NEXT, VECTOR_ELT(place, NEXT));
        SET_VECTOR_ELT(place, NEXT, head);
    }
}

/// Sets the marker. Returns false if this R's list is not as described above, and our finalizers
/// then run in R's own order. Such an R may also raise an error here.
#[extendr]
fn finalizers_go_last() -> bool {
    if MARKER.with(|marker| marker.is_some()) {
        return true;
    }
    // SAFETY: this is R's thread, and the base environment is never collected.
    unsafe {
        let (mut last, marker) = (new_head(R_BaseEnv), new_head(R_BaseEnv));
        if XLENGTH(marker) != NEXT + 1 || VECTOR_ELT(marker, NEXT) != last {
            return false;
        }
        while VECTOR_ELT(last, NEXT) != R_NilValue {
            last = VECTOR_ELT(last, NEXT);
        }
        move_head(marker, R_BaseEnv, last);
        MARKER.with(|slot| *slot = Some(marker));
    }
    true
}

/// # Safety
/// As for [`new_head`], and `head` must be the newest reference.
unsafe fn put_last(head: SEXP, key: SEXP) {
    if let Some(marker) = MARKER.with(|marker| *marker) {
        // SAFETY: the marker is in the list.
        unsafe { move_head(head, key, marker) };
    }
}

/// Has R call `finalize` once nothing refers to `pointer`.
///
/// # Safety
/// This must be R's thread, and `pointer` a protected external pointer.
pub unsafe fn when_collected(pointer: SEXP, finalize: Finalizer) {
    // SAFETY: the caller vouches for the pointer.
    unsafe {
        let head = R_MakeWeakRefC(pointer, R_NilValue, finalize, Rboolean::FALSE);
        put_last(head, pointer);
    }
}

/// Has R call the function `finalize` as it exits, and at no other time.
#[extendr]
fn finalize_at_exit(finalize: Robj) {
    // SAFETY: this is R's thread, and the base environment is never collected.
    unsafe {
        let head = R_MakeWeakRef(R_BaseEnv, R_NilValue, raw(&finalize), Rboolean::TRUE);
        put_last(head, R_BaseEnv);
    }
}

extendr_module! {
    mod finalizers;
    fn finalizers_go_last;
    fn finalize_at_exit;
}
