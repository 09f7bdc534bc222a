//! R's vectors as the core's plain values.

use extendr_api::prelude::*;
use extendr_ffi::{R_xlen_t, Rf_allocVector, DATAPTR_RO, SEXPTYPE};
use ggmlvk_core::linalg::Placement;
use ggmlvk_core::runtime::{host_memory_available, try_collect, Run};
use ggmlvk_core::Precision;

use crate::reply::{reply, Error, Result};

/// The cells of a double, integer or logical vector. Asking for them does not copy a vector that
/// R shares.
pub fn cells(x: &Robj) -> Result<Run<'_>> {
    // SAFETY: the type is checked, and `x` keeps the cells alive. R does not move objects.
    unsafe {
        match (x.rtype(), x.len()) {
            (Rtype::Doubles | Rtype::Integers | Rtype::Logicals, 0) => Ok(Run::Real(&[])),
            (Rtype::Doubles, len) => Ok(Run::Real(std::slice::from_raw_parts(
                DATAPTR_RO(x.get()).cast(),
                len,
            ))),
            (Rtype::Integers | Rtype::Logicals, len) => Ok(Run::Integer(
                std::slice::from_raw_parts(DATAPTR_RO(x.get()).cast(), len),
            )),
            _ => Err(Error::internal("a vector that is not numeric")),
        }
    }
}

/// A copy of a numeric vector, as doubles.
pub fn doubles(x: &Robj) -> Result<Vec<f64>> {
    let cells = cells(x)?;
    let mut copy = try_collect(std::iter::repeat_n(0.0, x.len()))?;
    cells.zip(copy.iter_mut(), |x, to| *to = x);
    Ok(copy)
}

/// A vector of sizes or indices, which R has already checked.
pub fn counts(x: &Robj) -> Result<Vec<usize>> {
    let cells = cells(x)?;
    let mut copy = try_collect(std::iter::repeat_n(0, x.len()))?;
    cells.zip(copy.iter_mut(), |x, to| *to = x as usize);
    Ok(copy)
}

/// As [`counts`], for a vector of known length.
pub fn extents<const N: usize>(x: &Robj) -> Result<[usize; N]> {
    counts(x)?
        .try_into()
        .map_err(|_| Error::internal("a vector of the wrong length"))
}

/// Opens the devices `ids`. `weights` may be `NULL` or empty.
pub fn placement(ids: &Robj, weights: &Robj) -> Result<Placement> {
    let weights = if weights.len() == 0 {
        None
    } else {
        Some(doubles(weights)?)
    };
    Placement::open(&counts(ids)?, weights.as_deref())
}

/// A double vector whose cells are not set, so that no page is touched before it is written.
/// R's own error for a refused allocation passes through.
#[extendr]
fn unset_doubles(length: f64) -> Robj {
    // SAFETY: this is R's thread, and nothing here needs dropping if R jumps out.
    unsafe { Robj::from_sexp(Rf_allocVector(SEXPTYPE::REALSXP, length as R_xlen_t)) }
}

#[extendr]
fn host_room() -> f64 {
    host_memory_available().map_or(f64::INFINITY, |bytes| bytes as f64)
}

/// The values as `prec` stores them. If `strict`, one that overflows is an error.
#[extendr]
fn round_to(x: Robj, prec: &str, strict: bool) -> Robj {
    reply(|| {
        let (prec, cells) = (Precision::parse(prec)?, cells(&x)?);
        let (mut result, mut overflows) = (unset_doubles(x.len() as f64), false);
        let values = result.as_real_slice_mut().unwrap_or_default();
        cells.zip(values.iter_mut(), |value, to| {
            *to = prec.round(value);
            overflows |= value.is_finite() && to.is_infinite();
        });
        match strict && overflows {
            true => Err(prec.overflow()),
            false => Ok(result),
        }
    })
}

extendr_module! {
    mod values;
    fn unset_doubles;
    fn host_room;
    fn round_to;
}
