//! Fetches resident matrices as R forks, since the child can use no device.

use extendr_api::prelude::*;

#[cfg(unix)]
mod handler;

/// Windows has no forks.
#[cfg(not(unix))]
mod handler {
    pub fn switch(_on: bool) {}

    pub fn finish() {}
}

pub use handler::finish;

/// Turning this off leaves it on for the matrices so far. Turn it on after Vulkan has started, so
/// that the handler runs before any that a driver has installed.
#[extendr]
fn fetch_before_forks(on: bool) {
    handler::switch(on);
}

extendr_module! {
    mod fork;
    fn fetch_before_forks;
}
