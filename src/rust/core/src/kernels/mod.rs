//! Kernels: each GLSL source stands beside the Rust that launches it.

mod builtins;
pub mod cells;
pub mod cells_source;
pub mod copy;
pub mod distance;
pub mod gemm;
mod gemv;
mod known_answers;
pub mod overflow;
mod parts;
pub mod pick;
pub mod reduce;
mod runs;
pub mod solve;
mod source;
pub mod tensor;
mod tiled;
pub mod tiles;
pub mod which;

pub use parts::{cores, scratch_bytes};
pub use source::{spread, Kernel};
