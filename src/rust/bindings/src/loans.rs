//! Lends R's vectors to a call.

use extendr_api::prelude::*;
use extendr_ffi::REAL;
use ggmlvk_core::api::{HostMatrix, HostResult, Lease, MatrixMut, MatrixRef, NewResident};

use crate::class::has_class;
use crate::object::resident;
use crate::reply::{Error, Result};
use crate::sexp::raw;
use crate::values;

/// The vectors that a call may touch. Once this is dropped, no thread does.
#[derive(Default)]
pub struct Loans {
    lease: Lease,
    kept: Vec<Robj>,
}

impl Drop for Loans {
    fn drop(&mut self) {
        self.lease.revoke();
    }
}

impl Loans {
    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    /// A resident matrix, or a double, integer or logical vector as a matrix of this shape.
    pub fn shaped(&mut self, x: &Robj, shape: [usize; 2]) -> Result<MatrixRef> {
        if has_class(raw(x)) {
            return resident(x).map(MatrixRef::Resident);
        }
        self.on_host(x, shape).map(MatrixRef::Host)
    }

    /// A double, integer or logical vector as a matrix of this shape.
    pub fn on_host(&mut self, x: &Robj, shape: [usize; 2]) -> Result<HostMatrix> {
        self.kept.push(x.clone());
        // SAFETY: `x` is kept until the lease has been revoked, and R copies what is shared before
        // it changes it.
        Ok(unsafe { HostMatrix::borrowed(values::cells(x)?, shape, shape[0], &self.lease) })
    }

    /// As [`Loans::shaped`], in the operand's own shape. A vector is one column.
    pub fn operand(&mut self, x: &Robj) -> Result<MatrixRef> {
        self.shaped(x, values::shape(x)?)
    }

    /// A vector from `new_result()`, to be written as a matrix of this shape.
    pub fn plain(&mut self, x: &Robj, shape: [usize; 2]) -> Result<HostResult> {
        if !x.is_real() || shape[0].checked_mul(shape[1]) != Some(x.len()) {
            return Err(Error::internal("a result of the wrong size"));
        }
        self.kept.push(x.clone());
        // SAFETY: `x` is kept until the lease has been revoked, and nothing else uses a fresh result.
        Ok(unsafe { HostResult::borrowed(REAL(x.get()), shape, shape[0], &self.lease) })
    }

    /// As [`Loans::plain`], in the result's own shape. `NULL` asks for a resident result.
    pub fn result(&mut self, x: &Robj) -> Result<MatrixMut> {
        match x.is_null() {
            true => Ok(new_resident()),
            false => self.plain(x, values::shape(x)?).map(MatrixMut::Host),
        }
    }
}

pub fn new_resident() -> MatrixMut {
    MatrixMut::Resident(NewResident::default())
}
