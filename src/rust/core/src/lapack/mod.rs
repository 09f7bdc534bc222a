//! Factorisations, and the solves that stand on them. Each runs on one device, and writes its
//! results only if it succeeds.
//!
//! None waits for the host at each column. A Cholesky or LU factorisation that breaks down runs on
//! to its end, and leaves the evidence on the diagonal.

pub mod cholesky;
mod condition;
mod divide;
pub mod eigen;
mod grading;
pub mod lu;
mod orient;
pub mod qr;
pub mod reflectors;
mod scaling;
pub mod svd;
