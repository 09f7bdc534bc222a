//! What a caller's own tests need, to stand in for measurements and to fix the order of events.

use std::sync::mpsc::{channel, Sender};

use super::context::Context;
pub use crate::route::{Costs, Rates};
use crate::runtime::{Settings, Task};
#[cfg(feature = "fault-injection")]
pub use crate::vulkan::faults::arm as arm_fault;
use crate::Result;

/// Shows or changes the rates that decide routes.
pub fn with_rates<T>(context: &Context, access: impl FnOnce(&mut Rates) -> T) -> T {
    access(&mut context.router().rates())
}

/// While this exists, the devices start none of the work that was queued after it.
pub struct Hold(Vec<Sender<()>>);

impl Drop for Hold {
    fn drop(&mut self) {
        for release in &self.0 {
            // A device that has been closed no longer listens.
            let _ = release.send(());
        }
    }
}

pub fn hold_queues(context: &Context) -> Result<Hold> {
    let (token, mut releases) = (Task::new("hold", Settings::default()).token(), Vec::new());
    for device in context.runtime().open_devices()? {
        let (release, released) = channel();
        device.queue(&token, &[], move |stream| {
            stream.receive(&released).or(Ok(()))
        });
        releases.push(release);
    }
    Ok(Hold(releases))
}
