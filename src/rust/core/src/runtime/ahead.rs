//! Opens a device before anybody has asked for it, as soon as Vulkan has started.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::measurements::Measurements;
use super::queues::usual_families;
use super::{Device, Inventory};
use crate::error::catching;
use crate::threads::{self, lock};
use crate::Result;

type Choice = Box<dyn FnOnce(&Inventory) -> Option<usize> + Send>;

/// Both functions run on other threads.
pub struct Wish {
    /// The id of the device, if any is worth opening.
    pub choose: Choice,
    /// What to do with it once it is open.
    pub first: Box<dyn FnOnce(&Device) + Send>,
}

pub(super) struct Opening(JoinHandle<Result<Arc<Device>>>);

impl Opening {
    /// A device that fails to open ahead of time fails again when it is asked for.
    pub fn wait(self) -> Option<Arc<Device>> {
        self.0.join().ok()?.ok()
    }
}

#[derive(Default)]
struct Progress {
    wish: Option<(Wish, Arc<Measurements>)>,
    opening: Option<(usize, Opening)>,
}

/// The caller shares it with the thread that starts Vulkan.
#[derive(Clone, Default)]
pub(super) struct Ahead(Arc<Mutex<Progress>>);

impl Ahead {
    /// Notes the `wish`, unless a device is being opened already.
    pub fn want(&self, wish: Wish, measurements: Arc<Measurements>) {
        let mut progress = lock(&self.0);
        progress.wish = progress.opening.is_none().then_some((wish, measurements));
    }

    /// Begins to open what has been wished for, if anything.
    pub fn begin(&self, inventory: &Inventory) {
        let mut progress = lock(&self.0);
        let Some((Wish { choose, first }, measurements)) = progress.wish.take() else {
            return;
        };
        progress.opening = choose(inventory).and_then(|id| {
            let adapter = inventory.adapters[id].clone();
            let records = (inventory.trust[id].clone(), measurements);
            let open = move || {
                catching(|| Device::open(id, &adapter, records, &usual_families(&adapter.caps)))
                    .inspect(|device| first(device))
            };
            Some((id, Opening(threads::spawn("ggmlvk-control", open).ok()?)))
        });
    }

    pub fn has_begun(&self) -> bool {
        lock(&self.0).opening.is_some()
    }

    /// The device that is being opened, if its id `is_wanted`. No other is opened afterwards.
    pub fn take(&self, is_wanted: impl FnOnce(usize) -> bool) -> Option<Opening> {
        let mut progress = lock(&self.0);
        progress.wish = None;
        Some(progress.opening.take_if(|(id, _)| is_wanted(*id))?.1)
    }
}
