//! The one gate through which every fallible Vulkan call passes.

use ash::prelude::VkResult;
use ash::vk;

use crate::{Error, Result};

/// Makes the Vulkan call `name` and translates its failure.
pub fn call<T>(name: &str, call: impl FnOnce() -> VkResult<T>) -> Result<T> {
    #[cfg(feature = "fault-injection")]
    if let Some(code) = faults::next() {
        return Err(failure(name, code));
    }
    call().map_err(|code| failure(name, code))
}

/// The items that the Vulkan call `name` lists. `list` takes a count and an array, which may be
/// null, and must write no more items than the count says.
///
/// AMD's switchable-graphics layer answers `VK_INCOMPLETE` for ever, on which ash's own functions
/// never return. After a few tries, what was listed has to do.
pub fn enumerate<T: Clone>(
    name: &str,
    blank: T,
    list: impl Fn(&mut u32, *mut T) -> vk::Result,
) -> Result<Vec<T>> {
    const TRIES: usize = 4;
    let is_whole = |code: vk::Result| match code {
        vk::Result::INCOMPLETE => Ok(false),
        code => code.result_with_success(true),
    };
    call(name, || {
        let mut items = Vec::new();
        for _ in 0..TRIES {
            let mut count = 0;
            is_whole(list(&mut count, std::ptr::null_mut()))?;
            items = vec![blank.clone(); count as usize];
            let whole = is_whole(list(&mut count, items.as_mut_ptr()))?;
            items.truncate(count as usize);
            if whole {
                break;
            }
        }
        Ok(items)
    })
}

pub fn failure(name: &str, code: vk::Result) -> Error {
    match code {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => {
            Error::Memory(format!("The Vulkan driver is out of memory ({name}: {code:?}).").into())
        }
        vk::Result::ERROR_DEVICE_LOST => Error::DeviceLost(
            format!("The Vulkan device was lost ({name}). The next operation opens it again.")
                .into(),
        ),
        _ => Error::Device(format!("The Vulkan driver failed ({name}: {code:?}).").into()),
    }
}

/// Makes one chosen call fail, for tests.
#[cfg(feature = "fault-injection")]
pub mod faults {
    use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

    use ash::vk;

    static CALLS_LEFT: AtomicI64 = AtomicI64::new(-1);
    static LOSE_DEVICE: AtomicBool = AtomicBool::new(false);

    /// Lets `calls` calls through and fails the next. A negative count fails none.
    /// Returns whether the fault that was armed before has yet to strike.
    pub fn arm(calls: i64, lose_device: bool) -> bool {
        LOSE_DEVICE.store(lose_device, SeqCst);
        CALLS_LEFT.swap(calls, SeqCst) >= 0
    }

    pub(super) fn next() -> Option<vk::Result> {
        (CALLS_LEFT.fetch_sub(1, SeqCst) == 0).then(|| match LOSE_DEVICE.load(SeqCst) {
            true => vk::Result::ERROR_DEVICE_LOST,
            false => vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
        })
    }
}
