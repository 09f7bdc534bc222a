//! The native side of `R/matrix-format-1.R`.

use extendr_api::prelude::*;

use crate::altrep::{handle_of, new_cells};
use crate::object::resident_result;
use crate::rapi::{Rf_install, Rf_setAttrib, SEXP};
use crate::sexp::{attribute, raw, robj};

pub fn is_format_1(x: SEXP) -> bool {
    attribute(x, c".values").is_some()
}

/// Puts the cells of the `upgraded` form of a matrix in place of its values, so that one upload
/// serves all its uses. No R code can tell, since the numbers stay what they were.
#[extendr]
fn resident_keep_upgrade(old: Robj, upgraded: Robj) {
    if let Some(handle) = handle_of(raw(&upgraded)).filter(|handle| handle.share()) {
        let cells = robj(new_cells(handle));
        // SAFETY: both objects are alive.
        unsafe { Rf_setAttrib(raw(&old), Rf_install(c".values".as_ptr()), raw(&cells)) };
    }
}

/// A resident matrix with the cells that `resident_keep_upgrade()` has kept, or `NULL`.
#[extendr]
fn resident_from_kept(values: Robj, shape: Robj, dimnames: Robj, like: Robj) -> Robj {
    let given = [(c"dim", raw(&shape)), (c"dimnames", raw(&dimnames))];
    let made = |handle| resident_result(handle, &given, Some(raw(&like)));
    handle_of(raw(&values)).map_or_else(|| ().into(), made)
}

extendr_module! {
    mod format_1;
    fn resident_keep_upgrade;
    fn resident_from_kept;
}
