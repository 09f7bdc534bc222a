//! Says when R should collect garbage, before dead matrices fill a device. R sees only their small
//! handles, and a device's memory is the desktop's too, or on an integrated GPU the host's.
//!
//! Most dead matrices are young, and a collection of young objects is quick. Those that were alive
//! at one have to wait for a full collection. Queued work holds matrices too, so R must not get too
//! far ahead of a device. A driver is slow to allocate, so it pays to reuse dead matrices' memory
//! long before a large device is full.

use std::time::{Duration, Instant};

use extendr_api::prelude::*;
use ggmlvk_core::api::catching;

use crate::context::context;
use crate::reply::RState;
use crate::{options, registry};

/// Unless a device is half full, R works this many times as long as its last full collection took
/// before the next.
const WORK_PER_COLLECTION: u32 = 30;

/// A collection of young objects is due once allocations have taken this many times as long as the
/// last such collection, or as `LEAST_YOUNG`.
const ALLOCATING_PER_COLLECTION: u32 = 2;
const LEAST_YOUNG: Duration = Duration::from_millis(10);
/// A collection after fewer would find a loop's results still alive, and make them old.
const LEAST_ALLOCATIONS: usize = 6;

const MAX_QUEUED_JOBS: usize = 1024;

/// The jobs and the bytes of one device.
#[derive(Clone, Copy, Default)]
struct Levels {
    queued: usize,
    used: usize,
    budget: usize,
    /// The least that has been in use since the last collection, and since the last full one.
    after_any: usize,
    after_full: usize,
    /// The count and the time of the allocations, now and at the last collection.
    allocated: (usize, Duration),
    allocated_before: (usize, Duration),
}

struct History {
    devices: Vec<Levels>,
    /// When a full collection is affordable again.
    next_full: Option<Instant>,
    last_young: Duration,
}

static HISTORY: RState<History> = RState::new(History {
    devices: Vec::new(),
    next_full: None,
    last_young: LEAST_YOUNG,
});

/// What `decide` makes of the history, once that is up to date.
fn with_levels(decide: impl FnOnce(&mut History) -> bool) -> bool {
    // This is an error in a forked child.
    let Ok(usage) = catching(|| context().usage(false)) else {
        return false;
    };
    let limit = options::memory_limit().ok().flatten();
    HISTORY.with(|history| {
        history.devices.resize(usage.len(), Levels::default());
        for (levels, usage) in history.devices.iter_mut().zip(usage) {
            *levels = Levels {
                queued: usage.queued,
                used: usage.used,
                budget: usage.budget.min(limit.unwrap_or(usize::MAX)),
                after_any: levels.after_any.min(usage.used),
                after_full: levels.after_full.min(usage.used),
                allocated: usage.allocated,
                allocated_before: levels.allocated_before.min(usage.allocated),
            };
        }
        decide(history)
    })
}

impl Levels {
    fn is_behind(&self) -> bool {
        self.queued > MAX_QUEUED_JOBS
    }

    fn has_allocated_for(&self, patience: Duration) -> bool {
        let (now, before) = (self.allocated, self.allocated_before);
        now.0 >= before.0 + LEAST_ALLOCATIONS && now.1 > before.1 + patience
    }
}

/// Whether a device's queue is long, or since the last collection a sixth of its memory has filled
/// or its allocations have taken long while there were matrices to collect.
#[extendr]
fn is_crowded() -> bool {
    with_levels(|history| {
        let patience = history.last_young * ALLOCATING_PER_COLLECTION;
        history.devices.iter().any(|levels| {
            levels.is_behind()
                || levels.used - levels.after_any > levels.budget / 6
                || levels.has_allocated_for(patience) && registry::count() >= LEAST_ALLOCATIONS / 2
        })
    })
}

/// What `is_crowded()` has just found.
#[extendr]
fn queue_is_long() -> bool {
    HISTORY.with(|history| history.devices.iter().any(Levels::is_behind))
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// Notes a collection of young objects that took this long.
#[extendr]
fn garbage_after_young(seconds: f64) {
    with_levels(|history| {
        history.last_young = duration(seconds).max(LEAST_YOUNG);
        for levels in &mut history.devices {
            (levels.after_any, levels.allocated_before) = (levels.used, levels.allocated);
        }
        true
    });
}

/// Whether enough is still in use to be worth a full collection.
#[extendr]
fn is_still_crowded() -> bool {
    with_levels(|history| {
        let is_affordable = history.next_full.is_none_or(|next| Instant::now() >= next);
        let share = if is_affordable { 4 } else { 2 };
        let is_full =
            |levels: &Levels| levels.used > (levels.budget / share).max(2 * levels.after_full);
        history.devices.iter().any(is_full)
    })
}

/// Notes a full collection that took this long.
#[extendr]
fn garbage_after_full(seconds: f64) {
    with_levels(|history| {
        history.next_full = Some(Instant::now() + duration(seconds) * WORK_PER_COLLECTION);
        for levels in &mut history.devices {
            (levels.after_any, levels.after_full) = (levels.used, levels.used);
        }
        true
    });
}

extendr_module! {
    mod garbage;
    fn is_crowded;
    fn queue_is_long;
    fn garbage_after_young;
    fn is_still_crowded;
    fn garbage_after_full;
}
