//! Collects R's garbage before dead matrices fill a device. R sees only their small handles, and
//! a device's memory is the desktop's too, or on an integrated GPU the host's.

use std::collections::BTreeMap;

use ggmlvk_core::api::Resident;

use crate::rapi::R_gc;
use crate::reply::RState;

/// For each device id, the bytes that were in use after the last collection.
static LIVE: RState<BTreeMap<usize, usize>> = RState::new(BTreeMap::new());

/// Collects if a quarter of one of the matrix's devices is in use, and twice what survived the last
/// collection. The devices work on meanwhile. R's finalizers run here, so no lock may be held.
pub fn collect_if_due(made: &Resident) {
    let due = LIVE.with(|live| {
        made.usage().any(|usage| {
            let survived = live.entry(usage.device).or_default();
            *survived = usage.used.min(*survived);
            usage.used > (usage.budget / 4).max(2 * *survived)
        })
    });
    if due {
        // SAFETY: this is R's thread, and the caller's R objects are protected.
        unsafe { R_gc() };
        LIVE.with(|live| live.extend(made.usage().map(|usage| (usage.device, usage.used))));
    }
}
