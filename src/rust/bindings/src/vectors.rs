//! R's vectors as the operands and the results of the host's threads. Each must be alive, and stay
//! so for as long as what is borrowed from it.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use ggmlvk_core::api::threaded::{Complex, Filled};
use ggmlvk_core::api::Run;

use crate::altrep::{ggmlvk_make_plain, handle_of};
use crate::args::{require, Declined, Planned};
use crate::class::is_unasked;
use crate::object::matrix_shape;
use crate::rapi::{self, SEXP, SEXPTYPE, TYPEOF};
use crate::sexp::{dim, is_object, length, nil, symbol, type_of};

/// A double, integer or logical vector or array with no class, but for that of an unasked result.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub value: SEXP,
    pub kind: SEXPTYPE,
    pub length: usize,
}

impl Numbers {
    pub fn new(value: SEXP) -> Planned<Self> {
        require(!is_object(value) || is_unasked(value), Declined::NotOurs)?;
        Self::of_any_class(value)
    }

    /// For a caller that has looked at the class itself.
    pub fn of_any_class(value: SEXP) -> Planned<Self> {
        Ok(Self {
            value,
            kind: type_of(value).ok_or(Declined::NotOurs)?.1,
            length: length(value),
        })
    }

    /// As [`Numbers::new`], with no class at all.
    pub fn plain(value: SEXP) -> Planned<Self> {
        require(!is_object(value), Declined::NotOurs).and_then(|()| Self::new(value))
    }

    /// The same for a matrix, with its shape.
    pub fn plain_matrix(value: SEXP) -> Planned<(Self, [usize; 2])> {
        Ok((
            Self::plain(value)?,
            matrix_shape(value).ok_or(Declined::NotOurs)?,
        ))
    }

    /// Whether its cells are in memory, as those of a sequence such as `1:n` are not.
    pub fn is_spelt(self) -> bool {
        // SAFETY: the value is a vector.
        handle_of(self.value).is_some() || unsafe { !rapi::DATAPTR_OR_NULL(self.value).is_null() }
    }

    /// As [`Numbers::new`], for a vector to be put in order.
    pub fn sortable(value: SEXP) -> Planned<Self> {
        let found = Self::new(value)?;
        // R knows the order of a sequence that it has never spelt out, and an array of one dimension
        // keeps its shape.
        let is_usual = dim(value).is_none_or(|dim| length(dim) > 1) && found.is_spelt();
        require(
            is_usual && found.length < i32::MAX as usize,
            Declined::NotOurs,
        )
        .map(|()| found)
    }

    pub fn is_real(self) -> bool {
        self.kind == SEXPTYPE::REALSXP
    }

    /// This downloads an unasked result, which then is plain.
    pub fn cells<'a>(self) -> Run<'a> {
        if is_unasked(self.value) {
            ggmlvk_make_plain(self.value);
        }
        // SAFETY: the type is known, and R does not move objects.
        unsafe {
            match self.length {
                0 => Run::Real(&[]),
                count if self.is_real() => {
                    Run::Real(from_raw_parts(rapi::DATAPTR_RO(self.value).cast(), count))
                }
                count => Run::Integer(from_raw_parts(rapi::DATAPTR_RO(self.value).cast(), count)),
            }
        }
    }

    pub fn names(self) -> Option<SEXP> {
        // SAFETY: this is R's thread.
        Some(unsafe { rapi::Rf_getAttrib(self.value, rapi::R_NamesSymbol) }).filter(|&x| x != nil())
    }

    /// Gives `result` its names.
    pub fn name(self, result: SEXP) -> SEXP {
        // SAFETY: this is R's thread, and both vectors are protected.
        self.names()
            .map(|names| unsafe { rapi::Rf_setAttrib(result, rapi::R_NamesSymbol, names) });
        result
    }
}

/// The cells of a new double, integer or logical vector, which nothing else uses.
pub fn filled<'a>(result: SEXP) -> Filled<'a> {
    // SAFETY: the type is checked.
    unsafe {
        match (TYPEOF(result), length(result)) {
            (_, 0) => Filled::Real(&[]),
            (SEXPTYPE::REALSXP, count) => {
                Filled::reals(from_raw_parts_mut(rapi::REAL(result), count))
            }
            (_, count) => Filled::integers(from_raw_parts_mut(rapi::INTEGER(result), count)),
        }
    }
}

/// The cells of a complex vector that is not empty.
pub fn complex_cells<'a>(x: SEXP) -> &'a [Complex] {
    // SAFETY: both types are two doubles.
    unsafe { from_raw_parts(rapi::DATAPTR_RO(x).cast(), length(x)) }
}

/// The same for a new one, which nothing else uses.
pub fn complex_result<'a>(x: SEXP) -> &'a mut [Complex] {
    // SAFETY: both types are two doubles.
    unsafe { from_raw_parts_mut(rapi::COMPLEX(x).cast(), length(x)) }
}

/// R's `x[index]`, not yet protected. Both must be.
pub fn subset(x: SEXP, index: SEXP) -> SEXP {
    // SAFETY: this is R's thread, the call is protected, and a vector evaluates to itself.
    unsafe {
        let call = rapi::Rf_protect(rapi::Rf_lang3(symbol(c"["), x, index));
        let chosen = rapi::Rf_eval(call, rapi::R_BaseEnv);
        // R would go on counting the call's reference to `x`.
        rapi::SETCAR(rapi::CDR(call), nil());
        rapi::Rf_unprotect(1);
        chosen
    }
}
