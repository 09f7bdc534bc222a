//! A thin layer over Vulkan, and the only user of ash. Each resource holds its parent, so the
//! order of destruction follows from ownership.

mod adapter;
mod call;
mod caps;
mod details;
mod device;
mod drivers;
mod groups;
mod heaps;
mod instance;
mod loader;
mod matrix2;
mod memory;
mod messenger;
mod pipeline;
mod queue;

pub use adapter::Adapter;
#[cfg(feature = "fault-injection")]
pub use call::faults;
pub use caps::{Caps, CoopShape, CoopTypes, DeviceKind, QueueFamily, Vendor};
pub use details::Details;
pub use device::{Device, QueueId};
pub use drivers::loader_is_mapped;
pub use instance::Instance;
pub use loader::loader_version;
pub use memory::{Allocation, Place};
pub use pipeline::{Pipeline, PUSH_BYTES};
pub use queue::{Commands, Queue, Timeline};
