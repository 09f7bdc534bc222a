//! What R's objects know the cells of a resident matrix by.
//!
//! A handle is an external pointer. Its address is an id that is never reused, its tag holds its
//! [`State`], and it protects the host copy, if there is one. The registry has the device copy.

use std::ffi::c_void;

use ggmlvk_core::api::Precision;

use crate::rapi::*;
use crate::reply::RState;

static LAST_ID: RState<usize> = RState::new(0);

#[cfg(unix)]
pub fn last_id() -> usize {
    LAST_ID.with(|id| *id)
}

#[derive(Clone, Copy)]
pub struct Handle(pub SEXP);

/// Who has a claim on the cells.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// One matrix, and nothing else.
    Matrix,
    /// Several R objects. The host copy is never written, so a writer first gets one of its own.
    Shared,
    /// One matrix, and C code that has a writable pointer to the host copy. Nothing tells when that
    /// writes or lets go, so no other object may see the cells, and no device copy is up to date.
    Lent,
}

#[derive(Clone, Copy)]
pub struct State {
    pub shape: [usize; 2],
    pub prec: Precision,
    /// The type of the cells in R: double, integer or logical.
    pub kind: SEXPTYPE,
    pub owner: Owner,
    pub has_finalizer: bool,
}

impl State {
    pub fn new(shape: [usize; 2], prec: Precision, kind: SEXPTYPE) -> Self {
        Self {
            shape,
            prec,
            kind,
            owner: Owner::Matrix,
            has_finalizer: false,
        }
    }

    pub fn length(self) -> usize {
        self.shape[0] * self.shape[1]
    }
}

impl Handle {
    /// A handle that is not yet protected. `host_copy` must be, and may be R's `NULL`.
    pub fn new(state: State, host_copy: SEXP) -> Self {
        let id = LAST_ID.with(|id| {
            *id += 1;
            *id
        });
        // SAFETY: this is R's thread, and the tag is protected across the next allocation.
        let handle = unsafe {
            let tag = Rf_protect(Rf_allocVector(
                SEXPTYPE::RAWSXP,
                size_of::<State>() as R_xlen_t,
            ));
            let handle = R_MakeExternalPtr(id as *mut c_void, tag, host_copy);
            Rf_unprotect(1);
            Self(handle)
        };
        // SAFETY: the tag has room for a state.
        unsafe { handle.tag().write_unaligned(state) };
        handle
    }

    fn tag(self) -> *mut State {
        // SAFETY: a handle's tag is a raw vector.
        unsafe { RAW(R_ExternalPtrTag(self.0)).cast() }
    }

    pub fn id(self) -> usize {
        // SAFETY: a handle is an external pointer.
        unsafe { R_ExternalPtrAddr(self.0) as usize }
    }

    pub fn state(self) -> State {
        // SAFETY: `new` has written a state there.
        unsafe { self.tag().read_unaligned() }
    }

    pub fn update(self, change: impl FnOnce(&mut State)) {
        let mut state = self.state();
        change(&mut state);
        // SAFETY: the tag has room for a state.
        unsafe { self.tag().write_unaligned(state) };
    }

    /// Lets another R object see the cells, unless they are lent. Returns whether it may.
    pub fn share(self) -> bool {
        let may = self.state().owner != Owner::Lent;
        if may {
            self.update(|state| state.owner = Owner::Shared);
        }
        may
    }

    pub fn host_copy(self) -> Option<SEXP> {
        // SAFETY: a handle is an external pointer.
        unsafe { Some(R_ExternalPtrProtected(self.0)).filter(|&copy| copy != R_NilValue) }
    }

    /// R may hold pointers into the first copy, so a second one is ignored.
    pub fn set_host_copy(self, copy: SEXP) {
        if self.host_copy().is_none() {
            // SAFETY: a handle is an external pointer.
            unsafe { R_SetExternalPtrProtected(self.0, copy) };
        }
    }
}
