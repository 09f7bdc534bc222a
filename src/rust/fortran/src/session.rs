//! What one served call works with.

use std::cell::{OnceCell, RefCell};

use ggmlvk_core::api::{Call, Context, Lease, Options, Result, Watch};

use crate::matrix::{zeros, Matrix, Part};

pub struct Session<'a> {
    pub context: &'a Context,
    pub options: &'a Options,
    pub lease: Lease,
    scratch: RefCell<Vec<Vec<f64>>>,
    first_call: OnceCell<Watch>,
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.lease.revoke();
    }
}

impl<'a> Session<'a> {
    pub fn new(context: &'a Context, options: &'a Options) -> Self {
        Self {
            context,
            options,
            lease: Lease::default(),
            scratch: RefCell::default(),
            first_call: OnceCell::new(),
        }
    }

    /// Blocks until `call` has finished, as a BLAS does.
    pub fn wait<T>(&self, call: Call<T>) -> Result<T> {
        self.first_call.get_or_init(|| call.watch());
        call.wait()
    }

    pub fn first_call(&self) -> Option<Watch> {
        self.first_call.get().cloned()
    }

    /// A matrix of zeros, which lasts as long as the session.
    pub fn scratch(&self, shape: [usize; 2]) -> Result<Matrix> {
        let mut cells = zeros(shape)?;
        // SAFETY: the cells are freed only after the lease has been revoked.
        let matrix = unsafe { Matrix::new(cells.as_mut_ptr(), shape, shape[0]) };
        self.scratch.borrow_mut().push(cells);
        Ok(matrix)
    }

    /// A square matrix whose triangle `upper` is the one that `a` has as its triangle `given`. The
    /// other triangle of `a` may hold anything, and is not read.
    pub fn triangle(&self, a: Matrix, given: bool, upper: bool) -> Result<Matrix> {
        let copy = self.scratch(a.shape)?;
        copy.fill(Part::Triangle { upper }, |row, col| {
            a.at_flipped(given != upper, row, col)
        });
        Ok(copy)
    }
}
