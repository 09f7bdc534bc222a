//! The parts of factorisations and solves that are not matrix products. All work in place, in
//! single or double precision.

mod arrange;
pub mod cholesky;
mod eliminate;
mod magnitudes;
pub mod substitute;

pub use arrange::{arrange, Pattern};
pub use eliminate::{Eliminator, PANEL};
pub use magnitudes::column_magnitudes;

use std::cmp::Ordering;

use super::known_answers::Sample;
use super::Kernel;
use crate::Precision;

/// A kernel that can divide and take roots to its full precision.
fn dividing(name: &str, prec: Precision) -> Kernel<'_> {
    Kernel::new(name, prec)
        .exact()
        .code(include_str!("arithmetic.glsl"))
}

/// A well-conditioned upper triangle with a positive diagonal, for known-answer tests.
fn sample_triangle(size: usize, prec: Precision) -> Sample {
    let random = Sample::random(size, size, prec, 1);
    Sample::from_fn(size, size, |i, j| match i.cmp(&j) {
        Ordering::Less => random.at(i, j) / 16.0,
        Ordering::Equal => prec.round(3.0 + random.at(i, j)),
        Ordering::Greater => 0.0,
    })
}
