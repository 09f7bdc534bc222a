//! Errors travel to R as values. extendr would pass their text to R as a format string.

use std::cell::RefCell;
use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, catching, Remedy};

pub use ggmlvk_core::api::{Error, Result};

/// The longest that an entry point waits. R checks for interrupts before it calls again.
pub const TURN: Duration = Duration::from_millis(20);

/// What follows `ggmlvk_error_` in the condition's class.
fn kind(error: &Error) -> &'static str {
    match error {
        Error::Input(_) => "input",
        Error::Device(_) => "device",
        Error::Memory(_) => "memory",
        Error::DeviceLost(_) => "device_lost",
        Error::Fork => "fork",
        Error::Kernel(_) => "kernel",
        Error::Internal(_) => "internal",
    }
}

/// A remedy in the words of R.
fn advice(remedy: Remedy) -> String {
    const FREE: &str = "Remove matrices, use more devices or a lower `prec`, or";
    match remedy {
        Remedy::RaiseMemoryLimit => format!("{FREE} raise options(ggmlvk.memory_limit)."),
        Remedy::CloseOtherPrograms => format!("{FREE} close other programs that use the device."),
        Remedy::FreeHostMemory => "Work in smaller parts, or remove other objects first.".into(),
        Remedy::UseHostOrLowerPrecision => r#"Use a lower `prec`, or device = "cpu"."#.into(),
        Remedy::UseHostOrSingle => r#"Use device = "cpu", or prec = "f32"."#.into(),
        Remedy::UseSingle => r#"Use prec = "f32"."#.into(),
        Remedy::UseHigherPrecision(prec) => format!(
            r#"Rescale it, or use a higher precision than `prec = "{}"`."#,
            prec.name()
        ),
        Remedy::UpdateDriver => {
            r#"Update its driver, or use another device or device = "cpu"."#.into()
        }
        Remedy::ChooseDriver => {
            "Update it, or name the driver to use in the variable VK_DRIVER_FILES.".into()
        }
        Remedy::ListDevices => {
            "See ggml_vulkan_status() for the devices that were found or refused.".into()
        }
        Remedy::ListQueueFamilies => {
            "See ggml_vulkan_device_caps()$queue_families for what it has.".into()
        }
        Remedy::ShortenKernel => {
            "Use a loop for what repeats, or split the work among several kernels.".into()
        }
        Remedy::StartProcesses => {
            "Use a PSOCK cluster (parallel::makePSOCKcluster()) in place of forking.".into()
        }
    }
}

/// A list that R tells from an ordinary value by its class.
pub fn classed(class: &str, fields: List) -> Robj {
    let mut object = Robj::from(fields);
    let _ = object.set_class([class]);
    object
}

/// The value of `work`, or its error or panic as a `ggmlvk_failure`, for `checked()` in R.
pub fn reply<T: Into<Robj>>(work: impl FnOnce() -> Result<T>) -> Robj {
    match catching(work) {
        Ok(value) => value.into(),
        Err(error) => {
            let message = match error.remedy() {
                Some(remedy) => format!("{error}\n{}", advice(remedy)),
                None => error.to_string(),
            };
            classed(
                "ggmlvk_failure",
                list!(kind = kind(&error), message = message),
            )
        }
    }
}

/// An error if this is a forked child, which must not take the runtime's locks.
pub fn not_forked() -> Result<()> {
    match api::forked() {
        true => Err(Error::Fork),
        false => Ok(()),
    }
}

/// State that only R's thread uses. Unlike a thread-local, it has no destructor to run at exit.
pub struct RState<T>(RefCell<T>);

// SAFETY: only entry points, finalizers and ALTREP methods use it, all on R's thread.
unsafe impl<T> Sync for RState<T> {}

impl<T> RState<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// `access` must not call R, which could run a finalizer that comes back here.
    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        access(&mut self.0.borrow_mut())
    }
}
