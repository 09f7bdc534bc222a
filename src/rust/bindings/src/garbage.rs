//! Collects R's garbage before dead matrices fill a device. R sees only their small handles, and
//! a device's memory is the desktop's too, or on an integrated GPU the host's.

use std::collections::BTreeMap;

use ggmlvk_core::linalg::Placement;

use crate::reply::RState;

extern "C" {
    fn R_gc();
}

/// For each device id, the bytes that were in use after the last collection.
static LIVE: RState<BTreeMap<usize, usize>> = RState::new(BTreeMap::new());

/// Collects if a quarter of a device is in use, and twice what survived the last collection.
/// The devices work on meanwhile. R's finalizers run here, so no lock may be held.
pub fn collect_if_due(placement: &Placement) {
    let due = LIVE.with(|live| {
        placement.devices.iter().any(|device| {
            let (used, survived) = (device.usage(false).0, live.entry(device.id).or_default());
            *survived = used.min(*survived);
            used > (device.known_budget() / 4).max(2 * *survived)
        })
    });
    if due {
        // SAFETY: this is R's thread, and the caller's R objects are protected.
        unsafe { R_gc() };
        let survivors = placement
            .devices
            .iter()
            .map(|device| (device.id, device.usage(false).0));
        LIVE.with(|live| live.extend(survivors));
    }
}
