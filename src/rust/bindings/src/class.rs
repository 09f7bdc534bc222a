//! The class attribute of a resident matrix, which says whether the user asked for it, and where its
//! home is. So code that drops or replaces the class leaves nothing of ours behind.

use std::ffi::CStr;

use extendr_api::prelude::*;
use ggmlvk_core::api::Precision;

use crate::rapi::{self, Rboolean, Rf_install, Rf_protect, Rf_setAttrib, SEXP, SEXPTYPE};
use crate::reply::{RState, Result};
use crate::sexp::{self, attribute, first_word, inherits, length, nil, raw, robj, word, TYPES};
use crate::values::raw_field;

const NAME: &str = "ggmlvk_matrix";
/// The subclasses for unasked results, in the order of [`TYPES`].
const UNASKED: [&str; 3] = ["ggmlvk_double", "ggmlvk_integer", "ggmlvk_logical"];
/// The attribute of a class that has the home. Format 2 has it on the matrix.
const HOME: &CStr = c".ggmlvk";
const FORMAT_VERSION: i32 = 3;

/// The attributes with no home: those of unasked results, and then that of other matrices.
static USUAL: RState<Option<[SEXP; 4]>> = RState::new(None);

/// The class that a new matrix gets.
#[derive(Clone, Copy)]
pub enum Class {
    /// An accelerated script's result, which stands for a plain matrix in double precision.
    Unasked,
    /// With its home, unless that is the usual one.
    Asked(Option<SEXP>),
}

impl Class {
    /// That of a result whose first resident operand is `like`.
    pub fn like(like: Option<SEXP>) -> Self {
        let asked = like.filter(|&like| !is_unasked(like));
        asked.map_or(Self::Unasked, |like| Self::Asked(home(like)))
    }

    /// The attribute for cells of this `kind` and precision.
    pub fn attribute(self, kind: SEXPTYPE, prec: Precision) -> Robj {
        let home = match self {
            Self::Unasked if prec == Precision::F64 => {
                let place = TYPES.iter().position(|known| known.1 == kind);
                return robj(usual()[place.unwrap_or_default()]);
            }
            Self::Unasked => None,
            Self::Asked(home) => home,
        };
        let Some(home) = in_precision(home, prec) else {
            return robj(usual()[UNASKED.len()]);
        };
        let class = named(&[NAME]);
        // SAFETY: this is R's thread, and both objects are protected.
        unsafe { Rf_setAttrib(raw(&class), Rf_install(HOME.as_ptr()), raw(&home)) };
        class
    }
}

/// The same home for a matrix in `prec`, unless that is the usual one.
fn in_precision(home: Option<SEXP>, prec: Precision) -> Option<Robj> {
    if precision(home) == Ok(prec) {
        return home.map(robj);
    }
    let field = |name| home.and_then(|home| raw_field(home, name));
    let devices = robj(field("devices").unwrap_or_else(nil));
    let weights = field("weights").map_or_else(|| Doubles::new(0).into(), robj);
    (prec != Precision::F64 || devices.len() > 0).then(|| {
        let (version, prec) = (FORMAT_VERSION, prec.name());
        list!(
            version = version,
            prec = prec,
            devices = devices,
            weights = weights
        )
        .into()
    })
}

fn named(names: &[&str]) -> Robj {
    let (class, package) = (Robj::from(names), Robj::from("ggmlvk"));
    // SAFETY: this is R's thread, and both objects are protected.
    unsafe { Rf_setAttrib(raw(&class), Rf_install(c"package".as_ptr()), raw(&package)) };
    class
}

fn usual() -> [SEXP; 4] {
    let kept = |names: &[&str]| {
        let class = named(names);
        // SAFETY: this is R's thread, and the class is protected.
        unsafe {
            rapi::R_PreserveObject(raw(&class));
            rapi::MARK_NOT_MUTABLE(raw(&class));
        }
        raw(&class)
    };
    USUAL.with(|usual| *usual).unwrap_or_else(|| {
        // Much code looks for "matrix" in the attribute itself.
        let [a, b, c] = UNASKED.map(|name| kept(&[name, NAME, "matrix", "array"]));
        let made = [a, b, c, kept(&[NAME])];
        USUAL.with(|slot| *slot.insert(made))
    })
}

pub fn is_unasked(x: SEXP) -> bool {
    let first = sexp::class(x)
        .filter(|&class| length(class) == 4)
        .and_then(first_word);
    first.is_some_and(|first| UNASKED.iter().any(|name| name.as_bytes() == first))
}

pub fn has_class(x: SEXP) -> bool {
    let is_asked = sexp::class(x).and_then(word) == Some(NAME.as_bytes());
    is_asked || is_unasked(x) || inherits(x, c"ggmlvk_matrix")
}

/// Whether no class has been added to that which `x` was made with.
pub fn has_one_class(x: SEXP) -> bool {
    sexp::class(x).is_none_or(|class| length(class) == 1) || is_unasked(x)
}

/// The list with the precision and the devices of `x`, unless those are the usual ones.
pub fn home(x: SEXP) -> Option<SEXP> {
    let in_class = sexp::class(x).and_then(|class| attribute(class, HOME));
    in_class.or_else(|| attribute(x, HOME))
}

pub fn precision(home: Option<SEXP>) -> Result<Precision> {
    match home.and_then(|home| raw_field(home, "prec")).and_then(word) {
        Some(name) => Precision::parse(&String::from_utf8_lossy(name)),
        None => Ok(Precision::F64),
    }
}

/// Whether R has left its mark of an S4 object on `x`, whose S4 class was dropped or replaced.
pub fn has_stray_mark(x: SEXP) -> bool {
    sexp::is_s4(x) && sexp::class(x).is_none_or(|class| attribute(class, c"package").is_none())
}

/// Takes the mark of an S4 object off `x` wherever that is held, and the class of an unasked result.
pub fn demote(x: SEXP) {
    // SAFETY: this is R's thread, and the model is protected while it is needed. R's interface has
    // no other way to clear the mark of a shared object.
    unsafe {
        let model = Rf_protect(rapi::Rf_allocVector(SEXPTYPE::RAWSXP, 0));
        rapi::SHALLOW_DUPLICATE_ATTRIB(model, x);
        if is_unasked(x) {
            Rf_setAttrib(model, rapi::R_ClassSymbol, nil());
        }
        rapi::SHALLOW_DUPLICATE_ATTRIB(x, rapi::Rf_asS4(model, Rboolean::FALSE, 0));
        rapi::Rf_unprotect(1);
    }
}
