//! The crate's errors. They say what went wrong, and leave it to the caller to word the remedy.

use std::any::Any;
use std::panic::{catch_unwind, AssertUnwindSafe};

pub type Result<T> = std::result::Result<T, Error>;

/// What a user can do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Free some of a device's memory, or raise the limit on it.
    RaiseMemoryLimit,
    /// Free some of a device's memory, or the part that other programs hold.
    CloseOtherPrograms,
    FreeHostMemory,
    UseHostOrLowerPrecision,
    UseHostOrSingle,
    UseSingle,
    UseHigherPrecision(crate::Precision),
    UpdateDriver,
    ChooseDriver,
    ListDevices,
    ListQueueFamilies,
    ShortenKernel,
    StartProcesses,
}

impl Remedy {
    pub(crate) fn after(self, text: impl Into<String>) -> Problem {
        Problem {
            text: text.into(),
            remedy: Some(self),
        }
    }
}

/// What went wrong, in whole sentences.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Problem {
    pub text: String,
    pub remedy: Option<Remedy>,
}

impl<T: Into<String>> From<T> for Problem {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            remedy: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(Problem),
    #[error("{0}")]
    Device(Problem),
    /// The call may succeed once memory has been freed.
    #[error("{0}")]
    Memory(Problem),
    #[error("{0}")]
    DeviceLost(Problem),
    #[error("Vulkan cannot be used in a forked child of a process that has started it.")]
    Fork,
    #[error("{0}")]
    Kernel(Problem),
    /// A broken assumption of this crate, as opposed to a fault of the caller or the driver.
    #[error("Internal error in ggmlvk, please report it: {0}")]
    Internal(String),
}

impl Error {
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Input(problem)
            | Self::Device(problem)
            | Self::Memory(problem)
            | Self::DeviceLost(problem)
            | Self::Kernel(problem) => problem.remedy,
            Self::Fork => Some(Remedy::StartProcesses),
            Self::Internal(_) => None,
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
