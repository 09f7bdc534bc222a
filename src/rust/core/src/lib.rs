//! Dense linear algebra on Vulkan devices, shaped as a BLAS and LAPACK. [`api`] is all that other
//! crates see. The program that links this crate also supplies the host's BLAS and LAPACK.

pub mod api;

// The layers, in the order in which they may call each other, are listed in docs/architecture.md.
mod blas;
mod dense;
mod env;
mod error;
mod files;
mod host;
mod kernels;
mod lapack;
mod log;
mod matrix;
mod plan;
mod precision;
mod route;
mod runtime;
mod stats;
#[cfg(test)]
mod testing;
mod threads;
mod vulkan;

use error::{Error, Result};
use precision::Precision;
