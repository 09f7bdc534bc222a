//! Starting, logging and stopping.

use extendr_api::prelude::*;
use ggmlvk_core::api::log::{self, Level};
use ggmlvk_core::api::{forked, host, Config, DeviceConfig};

use crate::context::context;
use crate::reply::{reply, Error, Result, TURN};
use crate::{call, fork, registry, values};

/// `families` has, for each of `ids`, the family of each of its compute queues.
#[extendr]
fn configure(debug: bool, use_cpu: bool, ids: Robj, families: List) -> Robj {
    reply(|| {
        let device = |(id, families): (usize, Robj)| {
            let families = values::counts(&families)?.into_iter();
            Ok(DeviceConfig {
                id,
                queue_families: families.map(|family| family as u32).collect(),
            })
        };
        let devices = values::counts(&ids)?.into_iter().zip(families.values());
        context().configure(Config {
            debug,
            use_cpu,
            devices: devices.map(device).collect::<Result<_>>()?,
        })
    })
}

/// Starts Vulkan, and returns whether that has finished. R checks for interrupts between calls.
#[extendr]
fn start_vulkan() -> Robj {
    reply(|| context().start(TURN))
}

#[extendr]
fn switch_is_on(name: &str) -> bool {
    host::switch(name)
}

#[extendr]
fn loader_is_mapped() -> bool {
    host::loader_is_mapped()
}

#[extendr]
fn open_devices(ids: Robj) -> Robj {
    reply(|| context().open(&values::counts(&ids)?))
}

#[extendr]
fn is_forked() -> bool {
    forked()
}

/// Resident matrices that have no host copy are lost.
#[extendr]
fn shutdown(for_good: bool) -> Robj {
    reply(|| {
        if for_good {
            ggmlvk_fortran::register(None);
        }
        if !forked() {
            fork::finish();
            call::end_all();
            registry::clear();
        }
        context().shutdown(for_good)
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
    fn open_devices;
    fn is_forked;
    fn shutdown;
    fn hard_exit_available;
    fn hard_exit;
    fn set_log_level;
    fn take_log;
}
