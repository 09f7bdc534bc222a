//! Lends a call a sparse matrix, which R gives as the list that `sparse_parts()` makes.

use extendr_api::prelude::*;
use ggmlvk_core::api::{Run, Sparse, Stored};

use crate::loans::Loans;
use crate::rapi::SEXP;
use crate::reply::{Error, Result};
use crate::sexp::{length, robj};
use crate::values::{cells, extents, list, raw_field, Fields};

pub fn lend(loans: &mut Loans, parts: &List) -> Result<Sparse> {
    let mut column = |name| {
        let given = parts.field(name);
        loans.on_host(&given, [given.len(), 1])
    };
    let (indices, values, starts) = (column("i")?, column("x")?, parts.field("p"));
    let starts = match cells(&starts)? {
        Run::Integer(starts) => starts,
        Run::Real(_) => &[],
    };
    let shape = extents(&parts.field("dim"))?;
    Sparse::new(&parts.text("name")?, shape, starts, indices, values)
}

/// A plain operand of a known shape, which is dense or sparse.
#[derive(Clone, Copy)]
pub struct Factor {
    value: SEXP,
    shape: [usize; 2],
}

impl Factor {
    pub fn new(value: SEXP, shape: [usize; 2]) -> Self {
        Self { value, shape }
    }

    /// How many it stores, if it is sparse.
    pub fn entries(self) -> Option<usize> {
        raw_field(self.value, "x").map(length)
    }

    pub fn lend(self, loans: &mut Loans) -> Result<Stored> {
        let value = robj(self.value);
        let found = match list(&value) {
            Some(parts) => Stored::Sparse(lend(loans, &parts)?),
            None => Stored::Dense(loans.on_host(&value, self.shape)?),
        };
        match found.shape() == self.shape {
            true => Ok(found),
            false => Err(Error::internal("a factor of the wrong shape")),
        }
    }
}
