//! Operations on whole matrices, wherever they lie.
//!
//! The functions here run on the caller's thread. They allocate, which may fail with a memory
//! error that the caller can cure, then queue jobs under a token and return.

mod assemble;
pub mod cells;
pub mod distance;
mod factor;
pub mod link_test;
pub mod measure;
mod placement;
mod product;
mod reduce;
mod reshape;
mod resident;
mod resident_product;
mod scaling;
pub mod solve;
mod streamed;
pub mod transfer;

pub use factor::{Factor, Source};
pub use placement::Placement;
pub use product::{Operand, Product};
pub use resident::{Band, Resident};
