//! The table of operations. Each has a file here, and a call of `declare_op()` in R.

mod chol;
mod chol2inv;
mod covariance;
mod determinant;
mod distances;
mod distributions;
mod eigen;
mod fetch;
mod hatvalues;
mod least_squares;
mod passes;
mod product;
mod qr;
mod reflect;
mod solve;
mod svd;
mod transpose;
mod triangular;

use crate::plan::Op;

/// Those that loops call on small matrices come first.
static OPS: &[&[Op]] = &[
    product::OPS,
    transpose::OPS,
    passes::OPS,
    distributions::OPS,
    solve::OPS,
    chol::OPS,
    chol2inv::OPS,
    triangular::OPS,
    determinant::OPS,
    covariance::OPS,
    distances::OPS,
    eigen::OPS,
    svd::OPS,
    qr::OPS,
    least_squares::OPS,
    reflect::OPS,
    hatvalues::OPS,
    fetch::OPS,
];

pub fn find(name: &[u8]) -> Option<&'static Op> {
    let mut all = OPS.iter().copied().flatten();
    all.find(|op| op.name.as_bytes() == name)
}
