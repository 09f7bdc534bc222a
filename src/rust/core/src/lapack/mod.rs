//! Factorisations, and the solves that stand on them. Each runs on one device, and writes its
//! results only if it succeeds.
//!
//! No factorisation waits for the host midway. One that breaks down runs on to its end, and leaves
//! the evidence on the diagonal.

pub mod cholesky;
mod condition;
pub mod lu;
