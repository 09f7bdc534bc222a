//! The cells of a resident matrix: a double, integer or logical vector that downloads when R reads
//! it. Its first datum is its [`Handle`], which its duplicates share until one may be written.
//!
//! The classes have no serialised state, so R saves plain numbers, which any R can read. R may jump
//! over the methods' frames, so those hold nothing that needs dropping.
//!
//! The package's own code never reads cells through these methods. So whatever does knows nothing of
//! resident matrices, and an unasked result becomes plain before its class can get in the way.

use std::ffi::{c_int, c_void, CStr};
use std::ptr::{copy_nonoverlapping, null, null_mut};

use crate::class::{demote, has_stray_mark, is_unasked};
use crate::handle::{Handle, Owner, State};
use crate::rapi::*;
use crate::registry;
use crate::reply::RState;
use crate::sexp::{is_s4, type_of};

static CLASSES: RState<Option<[R_altrep_class_t; 3]>> = RState::new(None);

/// The handle of `x`, if its cells are ours. It calls no ALTREP method, since any might allocate or
/// jump.
pub fn handle_of(mut x: SEXP) -> Option<Handle> {
    let (kind, classes) = (type_of(x)?.1, CLASSES.with(|classes| *classes)?);
    // SAFETY: `x` is alive, and only an ALTREP vector is asked for its class and its data.
    unsafe {
        while TYPEOF(x) == kind && ALTREP(x) != 0 {
            let is_own = |class| R_altrep_inherits(x, class) == Rboolean::TRUE;
            if classes.into_iter().any(is_own) {
                return Some(own_handle(x));
            }
            x = is_wrapper(x).then(|| R_altrep_data1(x))?;
        }
    }
    None
}

/// Whether the ALTREP vector `x` is what R puts around a shared vector to change its attributes. Its
/// second datum says that nothing is known of the order or of missing values. Should R come to store
/// that in another way, such a matrix counts as having ordinary cells, and is only slower.
fn is_wrapper(x: SEXP) -> bool {
    // SAFETY: `x` has two data, and the type and the length of the second are checked.
    unsafe {
        let known = R_altrep_data2(x);
        let is_pair =
            TYPEOF(known) == SEXPTYPE::INTSXP && ALTREP(known) == 0 && XLENGTH(known) == 2;
        is_pair && [0, 1].map(|n| INTEGER_ELT(known, n)) == [R_NaInt, 0]
    }
}

/// Makes `x` an ordinary R object wherever it is held, if it is an unasked result, or is what R has
/// left of a resident matrix after dropping its class. No cell moves. `src/unasked.c` calls this.
#[no_mangle]
pub extern "C" fn ggmlvk_make_plain(x: SEXP) {
    if is_unasked(x) || has_stray_mark(x) && handle_of(x).is_some() {
        demote(x);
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
                R_set_altrep_Serialized_state_method(class, Some(before_saving));
                R_set_altrep_Coerce_method(class, Some(before_coercing));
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

/// With a null pointer from this and the next two, R does the work in its usual way.
unsafe extern "C" fn duplicate(x: SEXP, _deep: Rboolean) -> SEXP {
    match own_handle(x).share() {
        true => new_cells(own_handle(x)),
        false => null_mut(),
    }
}

unsafe extern "C" fn before_saving(x: SEXP) -> SEXP {
    ggmlvk_make_plain(x);
    null_mut()
}

/// R copies the attributes before it reads the first cell.
unsafe extern "C" fn before_coercing(x: SEXP, _kind: SEXPTYPE) -> SEXP {
    ggmlvk_make_plain(x);
    null_mut()
}

unsafe extern "C" fn cell<T: Copy>(x: SEXP, at: R_xlen_t) -> T {
    // SAFETY: R passes a place within `x`. Going through R keeps it from collecting garbage during
    // a download, which its callers do not expect.
    unsafe { *DATAPTR_RO(x).cast::<T>().offset(at) }
}

unsafe extern "C" fn cells_if_here(x: SEXP) -> *const c_void {
    // SAFETY: a host copy is a vector.
    own_handle(x)
        .host_copy()
        .map_or(null(), |copy| unsafe { DATAPTR_OR_NULL(copy) })
}

unsafe extern "C" fn cells(x: SEXP, writable: Rboolean) -> *mut c_void {
    if is_s4(x) && !is_half_saved(x) {
        ggmlvk_make_plain(x);
    }
    if own_handle(x).host_copy().is_none() {
        // This runs in R, where it can be interrupted and can raise a classed error.
        call_in_r(c"read_by_r", own_handle(x));
    }
    if writable == Rboolean::TRUE {
        if own_handle(x).state().owner == Owner::Shared {
            unshare(x);
        }
        own_handle(x).update(|state| state.owner = Owner::Lent);
    }
    // SAFETY: a host copy is a vector of the type and length of `x`.
    own_handle(x)
        .host_copy()
        .map_or(null_mut(), |copy| unsafe { DATAPTR_RO(copy).cast_mut() })
}

/// Whether `x` is an unasked result that R is saving in version 2 of its format. That asks for no
/// state, and has by now written that there is a class. It may ask for a pointer for each cell.
fn is_half_saved(x: SEXP) -> bool {
    let handle = own_handle(x);
    // SAFETY: the function returns a logical value.
    let is_saving = || unsafe { LOGICAL_ELT(call_in_r(c"is_saving", handle), 0) == 1 };
    is_unasked(x) && (handle.state().owner == Owner::Lent || is_saving())
}

/// The value of one of the package's functions, not yet protected.
fn call_in_r(name: &CStr, handle: Handle) -> SEXP {
    // SAFETY: this is R's thread, and each object is protected while it is needed.
    unsafe {
        let package = Rf_protect(R_FindNamespace(Rf_protect(Rf_mkString(c"ggmlvk".as_ptr()))));
        let call = Rf_protect(Rf_lang2(Rf_install(name.as_ptr()), handle.0));
        let value = Rf_eval(call, package);
        Rf_unprotect(3);
        value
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
