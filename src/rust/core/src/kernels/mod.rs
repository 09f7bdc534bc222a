//! Kernels: each GLSL source stands beside the Rust that launches it.

pub mod bisection;
mod builtins;
pub mod community;
pub mod copy;
pub mod distance;
pub mod distribution;
pub mod divide;
pub mod elementwise;
pub mod factor;
pub mod fits;
pub mod gemm;
pub mod householder;
mod known_answers;
pub mod math;
pub mod neighbours;
pub mod overflow;
pub mod pick;
pub mod rank_pairs;
pub mod reduce;
pub mod residual;
mod runs;
pub mod secular;
mod source;
pub mod sparse;
pub mod which;

pub use runs::cores;
pub use source::{spread, Kernel};
