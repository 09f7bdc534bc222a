//! The matrix product on one device, on which every higher routine stands.

mod gemv;
mod ordinary;
mod problem;
mod split_k;
#[cfg(test)]
mod tests;
mod tiled;
pub mod tiles;
mod units;

pub use problem::{Gemm, Triangle, Variant};
pub use units::emulation_efficiency;

use super::{copy, overflow};
use crate::runtime::Stream;
use crate::{Precision, Result};

impl Gemm<'_> {
    /// Launches the product. The order of its sums depends on the shapes, the device, its
    /// capacity, its tuning and the engine only.
    pub fn run(&self, stream: &Stream) -> Result<()> {
        self.assert_conformable();
        if self.c.is_empty() {
            return Ok(());
        }
        match units::engine(stream, self)? {
            Some(engine) => engine.run(stream, self),
            None => self.run_ordinary(stream),
        }
    }

    /// As [`Gemm::run`], with a warning if the result overflows a lower precision. An upper
    /// triangle may be mirrored, since the check reads every cell, and a lower one is not allowed.
    pub fn run_watched(&self, stream: &Stream) -> Result<()> {
        assert!(self.triangle != Triangle::Lower);
        // Sums of products of halves are far inside the range of single precision.
        if self.a.prec < self.c.prec || self.c.prec == Precision::F64 {
            return self.run(stream);
        }
        let (c, side) = (self.c, self.c.rows.min(self.c.cols));
        overflow::watch(stream, (c, self.beta != 0.0), &[self.a, self.b], || {
            self.run(stream)?;
            match self.triangle {
                Triangle::Both => Ok(()),
                _ => copy::mirror(stream, &c.window(0..side, 0..side)),
            }
        })
    }
}
