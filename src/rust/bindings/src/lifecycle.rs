//! Starting, logging and stopping.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::log::{self, Level};
use ggmlvk_core::runtime::lifecycle::{self, forked, Settings};
use ggmlvk_core::runtime::Task;
use ggmlvk_core::{env, vulkan};

use crate::reply::{reply, Error, Result};
use crate::{registry, task, values};

/// `families` has, for each of `ids`, the family of each of its compute queues.
#[extendr]
fn configure(debug: bool, use_cpu: bool, ids: Robj, families: List) -> Robj {
    reply(|| {
        let device = |(id, families): (usize, Robj)| {
            let families = values::counts(&families)?.into_iter();
            Ok((id, families.map(|family| family as u32).collect()))
        };
        let devices = values::counts(&ids)?.into_iter().zip(families.values());
        lifecycle::configure(Settings {
            debug,
            use_cpu,
            queues: devices.map(device).collect::<Result<_>>()?,
        })
    })
}

/// Starts Vulkan, and returns whether that has finished. R checks for interrupts between calls.
#[extendr]
fn start_vulkan() -> Robj {
    reply(|| lifecycle::start(task::WAIT))
}

#[extendr]
fn switch_is_on(name: &str) -> bool {
    env::switch(name)
}

#[extendr]
fn loader_is_mapped() -> bool {
    vulkan::loader_is_mapped()
}

/// Lets `calls` Vulkan calls through and fails the next. Returns whether the fault before has yet
/// to strike, or `NA` in a build that cannot do this.
#[extendr]
fn inject_fault(calls: i32, lose_device: bool) -> Option<bool> {
    #[cfg(feature = "fault-injection")]
    return Some(vulkan::faults::arm(calls.into(), lose_device));
    #[cfg(not(feature = "fault-injection"))]
    {
        let _ = (calls, lose_device);
        None
    }
}

/// While `hold` is on, the open devices start none of the work that is queued from now on. Tests
/// use it to fix the order of events.
#[extendr]
fn hold_queues(hold: bool) -> Robj {
    static HELD: AtomicBool = AtomicBool::new(false);
    reply(|| {
        HELD.store(hold, Ordering::SeqCst);
        let token = Task::new("hold").token();
        for device in lifecycle::open_devices()?.iter().filter(|_| hold) {
            device.queue(&token, &[], |stream| {
                while HELD.load(Ordering::SeqCst) && stream.check().is_ok() {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Ok(())
            });
        }
        Ok(())
    })
}

#[extendr]
fn open_devices(ids: Robj) -> Robj {
    reply(|| lifecycle::devices(&values::counts(&ids)?).map(drop))
}

#[extendr]
fn is_forked() -> bool {
    forked()
}

/// Resident matrices that have no host copy are lost.
#[extendr]
fn shutdown(for_good: bool) -> Robj {
    reply(|| {
        if !forked() {
            task::cancel_all();
            registry::clear();
        }
        lifecycle::shutdown(for_good)
    })
}

#[extendr]
fn hard_exit_available() -> bool {
    cfg!(feature = "hard-exit")
}

/// Ends the process without running exit handlers or destructors, if this build can.
#[extendr]
fn hard_exit(status: i32) {
    #[cfg(feature = "hard-exit")]
    // SAFETY: a null stream means every stream, and the other calls have no preconditions.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        // There `_exit` would still run the destructors of every DLL.
        #[cfg(windows)]
        {
            #[link(name = "kernel32")]
            extern "system" {
                fn GetCurrentProcess() -> *mut std::ffi::c_void;
                fn TerminateProcess(process: *mut std::ffi::c_void, status: u32) -> i32;
            }
            TerminateProcess(GetCurrentProcess(), status as u32);
        }
        libc::_exit(status);
    }
    #[cfg(not(feature = "hard-exit"))]
    let _ = status;
}

#[extendr]
fn set_log_level(level: &str) -> Robj {
    reply(|| {
        Level::parse(level)
            .map(log::set_level)
            .ok_or_else(|| Error::internal("no such log level"))
    })
}

/// `NULL` if nothing is waiting.
#[extendr]
fn take_log(overflows: bool) -> Robj {
    let lines = match forked() {
        true => Vec::new(),
        false => log::take(overflows),
    };
    if lines.is_empty() {
        return ().into();
    }
    let (levels, texts): (Vec<_>, Vec<_>) = lines
        .into_iter()
        .map(|(level, text)| (level.name(), text))
        .unzip();
    list!(level = levels, text = texts).into()
}

extendr_module! {
    mod lifecycle;
    fn configure;
    fn start_vulkan;
    fn switch_is_on;
    fn loader_is_mapped;
    fn inject_fault;
    fn hold_queues;
    fn open_devices;
    fn is_forked;
    fn shutdown;
    fn hard_exit_available;
    fn hard_exit;
    fn set_log_level;
    fn take_log;
}
