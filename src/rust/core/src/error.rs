//! The crate's errors, one variant for each R condition class.

use std::any::Any;
use std::panic::{catch_unwind, AssertUnwindSafe};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Memory(String),
    #[error("{0}")]
    DeviceLost(String),
    #[error(
        "Vulkan cannot be used in a forked child of a process that has started it.\n\
         Use a PSOCK cluster (parallel::makePSOCKcluster()) in place of forking."
    )]
    Fork,
    #[error("{0}")]
    Kernel(String),
    /// A broken assumption of this crate, as opposed to a fault of the caller or the driver.
    #[error("Internal error in ggmlvk, please report it: {0}")]
    Internal(String),
    /// The call has done nothing, and is to be made again once queued work has finished.
    #[error("A device is still being tested.")]
    Pending,
}

impl Error {
    /// What follows `ggmlvk_error_` in the condition's class.
    pub fn class(&self) -> &'static str {
        match self {
            Self::Input(_) => "input",
            Self::Device(_) => "device",
            Self::Memory(_) => "memory",
            Self::DeviceLost(_) => "device_lost",
            Self::Fork => "fork",
            Self::Kernel(_) => "kernel",
            Self::Internal(_) => "internal",
            Self::Pending => "pending",
        }
    }

    pub fn cancelled() -> Self {
        Self::Device("The operation was cancelled.".into())
    }

    pub fn internal(what: impl std::fmt::Display) -> Self {
        Self::Internal(what.to_string())
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
        Self::internal(text.unwrap_or("panic"))
    }
}

/// Runs `work` and turns a panic into an error.
pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
}

/// A byte count for a message.
pub fn bytes_text(bytes: usize) -> String {
    match bytes {
        0..0x10_0000 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / 1024_f64.powi(2)),
        _ => format!("{:.1} GiB", bytes as f64 / 1024_f64.powi(3)),
    }
}
