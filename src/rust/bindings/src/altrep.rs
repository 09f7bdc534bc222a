//! The cells of a resident matrix: a double, integer or logical vector that downloads when R reads
//! it. Its first datum is its [`Handle`], which its duplicates share until one may be written.
//!
//! The classes have no serialised state, so R saves plain numbers, which any R can read. R may jump
//! over the methods' frames, so those hold nothing that needs dropping.

use std::ffi::{c_int, c_void};
use std::ptr::{copy_nonoverlapping, null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use crate::handle::{Handle, State};
use crate::rapi::*;
use crate::registry;
use crate::reply::RState;

static CLASSES: RState<Option<[R_altrep_class_t; 3]>> = RState::new(None);

/// While this is set, a vector that is asked for its cells gives its handle, and notes it here.
static PROBING: AtomicBool = AtomicBool::new(false);
static PROBED: AtomicPtr<c_void> = AtomicPtr::new(null_mut());

/// The handle of `x`, if its cells are ours. R puts a wrapper of its own around a shared vector to
/// change its attributes, and has no documented way to look inside one. But a wrapper passes on
/// the question where its cells are.
pub fn handle_of(x: SEXP) -> Option<Handle> {
    // SAFETY: `x` is a live R object, this is R's thread, and the question allocates nothing.
    unsafe {
        let is_numbers = matches!(
            TYPEOF(x),
            SEXPTYPE::REALSXP | SEXPTYPE::INTSXP | SEXPTYPE::LGLSXP
        );
        if !is_numbers || ALTREP(x) == 0 {
            return None;
        }
        PROBING.store(true, Relaxed);
        let answer = DATAPTR_OR_NULL(x).cast_mut();
        PROBING.store(false, Relaxed);
        let is_ours = answer == PROBED.swap(null_mut(), Relaxed) && !answer.is_null();
        let fits = |handle: &Handle| {
            handle.state().kind == TYPEOF(x) && handle.state().length() == XLENGTH(x) as usize
        };
        is_ours.then_some(Handle(answer.cast())).filter(fits)
    }
}

/// A vector with no attributes, not yet protected. `handle` must be.
pub fn new_cells(handle: Handle) -> SEXP {
    let [real, integer, logical] = classes();
    let class = match handle.state().kind {
        SEXPTYPE::INTSXP => integer,
        SEXPTYPE::LGLSXP => logical,
        _ => real,
    };
    // SAFETY: this is R's thread.
    unsafe { R_new_altrep(class, handle.0, R_NilValue) }
}

fn classes() -> [R_altrep_class_t; 3] {
    CLASSES.with(|classes| *classes).unwrap_or_else(|| {
        let package = c"ggmlvk".as_ptr();
        // SAFETY: this is R's thread, and the library that holds the methods is never unloaded.
        let made = unsafe {
            let real = R_make_altreal_class(c"ggmlvk_double".as_ptr(), package, null_mut());
            let integer = R_make_altinteger_class(c"ggmlvk_integer".as_ptr(), package, null_mut());
            let logical = R_make_altlogical_class(c"ggmlvk_logical".as_ptr(), package, null_mut());
            // R's default for one cell would ask for a writable pointer.
            R_set_altreal_Elt_method(real, Some(cell::<f64>));
            R_set_altinteger_Elt_method(integer, Some(cell::<c_int>));
            R_set_altlogical_Elt_method(logical, Some(cell::<c_int>));
            for class in [real, integer, logical] {
                R_set_altrep_Length_method(class, Some(length));
                R_set_altrep_Duplicate_method(class, Some(duplicate));
                R_set_altvec_Dataptr_method(class, Some(cells));
                R_set_altvec_Dataptr_or_null_method(class, Some(cells_if_here));
            }
            [real, integer, logical]
        };
        CLASSES.with(|slot| *slot.insert(made))
    })
}

/// `x` must be of one of these classes.
fn own_handle(x: SEXP) -> Handle {
    // SAFETY: such a vector's first datum is a handle.
    Handle(unsafe { R_altrep_data1(x) })
}

unsafe extern "C" fn length(x: SEXP) -> R_xlen_t {
    own_handle(x).state().length() as R_xlen_t
}

unsafe extern "C" fn duplicate(x: SEXP, _deep: Rboolean) -> SEXP {
    let handle = own_handle(x);
    // The pointer that was lent may still be in use, so R has to copy the cells now.
    if handle.state().lent {
        return null_mut();
    }
    handle.update(|state| state.shared = true);
    new_cells(handle)
}

unsafe extern "C" fn cell<T: Copy>(x: SEXP, at: R_xlen_t) -> T {
    // SAFETY: R passes a place within `x`. Going through R keeps it from collecting garbage during
    // a download, which its callers do not expect.
    unsafe { *DATAPTR_RO(x).cast::<T>().offset(at) }
}

unsafe extern "C" fn cells_if_here(x: SEXP) -> *const c_void {
    let handle = own_handle(x);
    if PROBING.load(Relaxed) {
        PROBED.store(handle.0.cast(), Relaxed);
        return handle.0.cast();
    }
    // SAFETY: a host copy is a vector.
    handle
        .host_copy()
        .map_or(null(), |copy| unsafe { DATAPTR_OR_NULL(copy) })
}

/// R's C code often asks for a writable pointer just to read. Nothing tells which it did, so the
/// host copy is uploaded again before its next use on a device.
unsafe extern "C" fn cells(x: SEXP, writable: Rboolean) -> *mut c_void {
    if own_handle(x).host_copy().is_none() {
        download(x);
    }
    if writable == Rboolean::TRUE {
        if own_handle(x).state().shared {
            unshare(x);
        }
        own_handle(x).update(|state| state.lent = true);
    }
    // SAFETY: a host copy is a vector of the type and length of `x`.
    own_handle(x)
        .host_copy()
        .map_or(null_mut(), |copy| unsafe { DATAPTR_RO(copy).cast_mut() })
}

/// This runs in R, where it can be interrupted and can raise a classed error.
fn download(x: SEXP) {
    // SAFETY: this is R's thread, and each object is protected while it is needed.
    unsafe {
        let package = Rf_protect(R_FindNamespace(Rf_protect(Rf_mkString(c"ggmlvk".as_ptr()))));
        let call = Rf_lang2(Rf_install(c"read_by_r".as_ptr()), own_handle(x).0);
        Rf_eval(Rf_protect(call), package);
        Rf_unprotect(3);
    }
}

/// Gives `x`, which has a host copy, a handle and a host copy of its own.
fn unshare(x: SEXP) {
    let old = own_handle(x);
    let (state, Some(shared)) = (old.state(), old.host_copy()) else {
        return;
    };
    let cell_bytes = if state.kind == SEXPTYPE::REALSXP {
        size_of::<f64>()
    } else {
        size_of::<c_int>()
    };
    // SAFETY: this is R's thread, both vectors have this type and length, and the new one is
    // protected until `x` holds it.
    unsafe {
        let own = Rf_protect(Rf_allocVector(state.kind, state.length() as R_xlen_t));
        if state.length() > 0 {
            copy_nonoverlapping(
                DATAPTR_RO(shared).cast::<u8>(),
                DATAPTR_RO(own).cast_mut().cast(),
                cell_bytes * state.length(),
            );
        }
        let new = Handle::new(State::new(state.shape, state.prec, state.kind), own);
        Rf_protect(new.0);
        if let Ok(matrix) = registry::device_copy(old) {
            registry::enter(new, matrix);
        }
        // R may still hold pointers for reading into the shared copy.
        R_set_altrep_data2(x, shared);
        R_set_altrep_data1(x, new.0);
        Rf_unprotect(2);
    }
}
