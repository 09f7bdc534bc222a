//! Matrices wherever they lie, and how they move.
//!
//! The functions here and in the layers above run on the caller's thread. They allocate, which may
//! fail with a memory error that the caller can cure, and queue jobs. One that has to wait for its
//! jobs is `async`: see [`Scope`].

pub mod assemble;
mod eviction;
pub mod link_test;
mod operand;
mod placement;
mod reshape;
mod resident;
mod scope;
mod sparse;
pub mod transfer;
mod workspace;

pub use eviction::choose_evictions;
pub use operand::{copy, MatrixMut, MatrixRef, NewResident};
pub use placement::Placement;
pub use resident::{Band, Resident};
pub use scope::Scope;
pub use sparse::Sparse;
pub use workspace::Workspace;
