//! A record of what each queue and the host did, and when.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

use crate::log::{self, Level};
use crate::threads::lock;

// About 100 MB. A trace left on in a long job keeps its start.
const MAX_EVENTS: usize = 500_000;

static ON: AtomicBool = AtomicBool::new(false);
static EVENTS: Mutex<Vec<Entry>> = Mutex::new(Vec::new());
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

thread_local!(static MUTED: Cell<bool> = const { Cell::new(false) });

#[derive(Clone, Debug)]
pub struct Event {
    pub device: usize,
    pub queue: String,
    /// "upload", "kernel" or "download" on a queue; "pack" or "unpack" on the host.
    pub kind: &'static str,
    pub name: String,
    pub bytes: usize,
    /// Start and end, in seconds on the host's clock.
    pub span: [f64; 2],
}

/// Ties a span on a device's clock to the host's.
#[derive(Clone, Copy)]
pub(super) struct DeviceClock {
    pub serial: u64,
    pub submitted: f64,
}

struct Entry(Event, Option<DeviceClock>);

pub fn set_on(on: bool) {
    ON.store(on, Ordering::Relaxed);
}

pub fn is_on() -> bool {
    ON.load(Ordering::Relaxed) && !MUTED.get()
}

/// Runs `work`, which is not part of the caller's operation, with no record of it.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let before = MUTED.replace(true);
    let value = work();
    MUTED.set(before);
    value
}

pub(super) fn now() -> f64 {
    ORIGIN.elapsed().as_secs_f64()
}

pub(super) fn record(event: Event, clock: Option<DeviceClock>) {
    let mut events = lock(&EVENTS);
    if events.len() == MAX_EVENTS {
        return;
    }
    events.push(Entry(event, clock));
    if events.len() == MAX_EVENTS {
        log::write(Level::Warning, || {
            format!("The trace is full at {MAX_EVENTS} events. Later ones are dropped.")
        });
    }
}

/// Runs `work` and, if tracing is on, records it as done by the host for `device`.
pub(super) fn on_host<T>(
    device: usize,
    kind: &'static str,
    bytes: usize,
    work: impl FnOnce() -> T,
) -> T {
    if !is_on() {
        return work();
    }
    let (start, result) = (now(), work());
    let (queue, name) = ("host".into(), kind.into());
    record(
        Event {
            device,
            queue,
            kind,
            name,
            bytes,
            span: [start, now()],
        },
        None,
    );
    result
}

/// The events so far, in order of their starts.
pub fn events() -> Vec<Event> {
    events_after(0)
}

/// As [`events`], without the first `count` that were recorded.
pub fn events_after(count: usize) -> Vec<Event> {
    let all = lock(&EVENTS);
    let entries = all.get(count..).unwrap_or_default();
    // Nothing starts before it is submitted, and work sent to an idle queue starts at once.
    let mut offsets: HashMap<u64, f64> = HashMap::new();
    for Entry(event, clock) in entries.iter() {
        if let Some(clock) = clock {
            let offset = offsets.entry(clock.serial).or_insert(f64::MIN);
            *offset = offset.max(clock.submitted - event.span[0]);
        }
    }
    let on_host_clock = |Entry(event, clock): &Entry| {
        let offset = clock.map_or(0.0, |clock| offsets[&clock.serial]);
        Event {
            span: event.span.map(|time| time + offset),
            ..event.clone()
        }
    };
    let mut events: Vec<_> = entries.iter().map(on_host_clock).collect();
    events.sort_by(|a, b| a.span[0].total_cmp(&b.span[0]));
    events
}

pub fn count() -> usize {
    lock(&EVENTS).len()
}

pub fn clear() {
    *lock(&EVENTS) = Vec::new();
}
