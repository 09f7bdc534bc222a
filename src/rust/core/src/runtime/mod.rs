//! Devices at work: their lifecycle, threads, memory and transfers.

mod compiler;
mod device;
mod download;
mod host;
mod host_memory;
mod lanes;
pub mod lifecycle;
mod marks;
mod packing;
pub mod parallel;
mod pool;
mod queues;
mod rates;
mod roster;
mod staging;
mod stream;
mod task;
pub mod trace;
mod upload;
mod view;
mod worker;

pub use compiler::compile;
pub use device::Device;
pub use host::{HostMatrix, HostResult, Lease, Reader, Run, Writer};
pub use host_memory::{host_memory_available, require_host_memory, reserve, try_collect};
pub use packing::{cells, cells_mut, Scales};
pub use pool::{set_memory_limit, Buffer};
pub use queues::default_family;
pub use rates::Work;
pub use roster::Found;
pub use staging::Chunk;
pub use stream::{Launch, Push, Stream};
pub use task::{describe, emulation, set_emulation, Summary, Task, Token};
pub use view::View;
