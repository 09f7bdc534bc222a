//! The crate's front door.
//!
//! A [`Context`] owns the devices. A routine takes its operands as [`MatrixRef`]s, its results as
//! [`MatrixMut`]s, and the call's [`Options`]. It returns a [`Call`], which does nothing until it is
//! advanced. A matrix that has no factorisation is an outcome of the call, as in LAPACK, and no
//! [`Error`]. [`route`] says where to run an operation whose matrices are all on the host.

mod blas;
mod call;
mod context;
mod deferred;
mod devices;
mod fits;
mod lapack;
mod matrices;
mod neighbours;
mod routing;
mod sparse;
mod stats;
pub mod testing;

pub use blas::*;
pub use call::{is_in_call, Call, Watch};
pub use context::{Context, Options};
pub use deferred::{Deferrable, Deferred, DeferredWatch};
pub use devices::{synchronize, Failure, Status, Usage};
pub use fits::*;
pub use lapack::*;
pub use matrices::*;
pub use neighbours::*;
pub use routing::*;
pub use sparse::*;
pub use stats::*;

pub use crate::error::{catching, Error, Problem, Remedy, Result};
pub use crate::matrix::{MatrixMut, MatrixRef, NewResident, Resident};
pub use crate::precision::{exponent, ldexp, Precision};
pub use crate::runtime::{
    forked, use_shader_cache, Config, DeviceConfig, DeviceRows, Family, Found, HostMatrix,
    HostResult, Lease, Report, Run, ShaderCache,
};
pub use crate::vulkan::{Caps, Details, QueueFamily};

/// The process's environment, its memory and its threads.
pub mod host {
    pub use crate::env::{switch, text};
    pub use crate::runtime::parallel::for_each;
    pub use crate::runtime::{host_memory_available, require_host_memory, try_collect};
    pub use crate::runtime::{release_freed_memory, reuse_freed_memory};
    pub use crate::threads::spawn;
    pub use crate::vulkan::loader_is_mapped;
}

/// Routines that run on the host's threads, on the caller's memory, and return when they are done.
pub mod threaded {
    pub use crate::host::*;
}

/// Text that any thread may queue, for the caller to print.
pub mod log {
    pub use crate::log::{is_enabled, is_pending, set_level, take, write, Level};
}

/// A record of what each queue did, and when.
pub mod trace {
    pub use crate::runtime::trace::{clear, count, events, events_after, set_on, Event};
}
