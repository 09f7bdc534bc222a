//! Products, triangular solves, elementwise operations and reductions, on any matrices.

pub mod blocked;
pub mod chain;
pub mod elementwise;
pub mod gemm;
pub mod reduce;
pub mod sparse;
pub mod trsm;
