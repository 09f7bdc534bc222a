//! What the kernels of factorisations share.

use std::cmp::Ordering;

use crate::kernels::known_answers::Sample;
use crate::kernels::Kernel;
use crate::Precision;

/// A kernel that can divide and take roots to its full precision.
pub fn dividing(name: &str, prec: Precision) -> Kernel<'_> {
    Kernel::new(name, prec)
        .exact()
        .code(include_str!("arithmetic.glsl"))
}

/// A well-conditioned upper triangle with a positive diagonal, for known-answer tests.
pub fn sample_triangle(size: usize, prec: Precision) -> Sample {
    let random = Sample::random(size, size, prec, 1);
    Sample::from_fn(size, size, |i, j| match i.cmp(&j) {
        Ordering::Less => random.at(i, j) / 16.0,
        Ordering::Equal => prec.round(3.0 + random.at(i, j)),
        Ordering::Greater => 0.0,
    })
}
