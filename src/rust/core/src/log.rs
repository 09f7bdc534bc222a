//! Text queued by any thread, for R's thread to print.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::Mutex;

use crate::threads::lock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Verbose,
    Info,
    Warning,
    Error,
    /// What a kernel printed. It is never filtered.
    Output,
    /// The name of a precision that a result has overflowed. It is never filtered.
    Overflow,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["verbose", "info", "warning", "error", "output", "overflow"][self as usize]
    }

    pub fn parse(name: &str) -> Option<Self> {
        [Self::Verbose, Self::Info, Self::Warning, Self::Error]
            .into_iter()
            .find(|level| name.eq_ignore_ascii_case(level.name()))
    }
}

// A kernel that prints from every cell must not exhaust the host's memory.
const MAX_QUEUED: usize = 100_000;

static THRESHOLD: AtomicU8 = AtomicU8::new(Level::Warning as u8);
static PENDING: AtomicBool = AtomicBool::new(false);
static QUEUE: Mutex<Vec<(Level, String)>> = Mutex::new(Vec::new());

pub fn set_level(level: Level) {
    THRESHOLD.store(level as u8, Ordering::Relaxed);
}

pub fn is_enabled(level: Level) -> bool {
    level as u8 >= THRESHOLD.load(Ordering::Relaxed)
}

/// Queues `text()` if `level` is wanted.
pub fn write(level: Level, text: impl FnOnce() -> String) {
    if !is_enabled(level) {
        return;
    }
    let line = (level, text());
    let mut queue = lock(&QUEUE);
    match queue.len() {
        _ if level == Level::Overflow && queue.contains(&line) => {}
        0..MAX_QUEUED => queue.push(line),
        MAX_QUEUED => queue.push((Level::Warning, "Further messages were dropped.".into())),
        _ => {}
    }
    PENDING.store(true, Ordering::Release);
}

pub fn is_pending() -> bool {
    PENDING.load(Ordering::Acquire)
}

/// Removes and returns the queued lines. Without `overflows`, lines of that level stay.
pub fn take(overflows: bool) -> Vec<(Level, String)> {
    if !is_pending() {
        return Vec::new();
    }
    let mut queue = lock(&QUEUE);
    let (taken, kept) = (queue.drain(..)).partition(|line| overflows || line.0 != Level::Overflow);
    *queue = kept;
    PENDING.store(!queue.is_empty(), Ordering::Release);
    taken
}
