//! The device copies of resident matrices, by the ids in their handles.
//!
//! Ids are never reused, so the finalizer of a matrix from before a shutdown finds nothing.

use std::collections::BTreeMap;

use ggmlvk_core::api::{forked, Deferred, HostMatrix};

use crate::fetched::Fetched;
use crate::finalizers;
use crate::handle::{Handle, Owner};
use crate::rapi::SEXP;
use crate::reply::{not_forked, Error, RState, Result};

pub struct Entry {
    /// It stays valid until its finalizer has run, which needs R to evaluate code.
    pub handle: Handle,
    pub matrix: Deferred,
    /// The turn in which it was last an operand or a result.
    pub used: u64,
    /// The cells, if they were fetched for a forked child.
    pub fetched: Option<Fetched>,
}

struct Registry {
    entries: BTreeMap<usize, Entry>,
    turn: u64,
}

static REGISTRY: RState<Registry> = RState::new(Registry {
    entries: BTreeMap::new(),
    turn: 0,
});

unsafe extern "C" fn finalize(handle: SEXP) {
    forget(Handle(handle));
}

pub fn forget(handle: Handle) {
    if !forked() {
        drop(REGISTRY.with(|registry| registry.entries.remove(&handle.id())));
    }
}

/// `handle` must be protected.
pub fn enter(handle: Handle, matrix: Deferred) {
    if !handle.state().has_finalizer {
        // SAFETY: this is R's thread, and a handle is an external pointer.
        unsafe { finalizers::when_collected(handle.0, finalize) };
        handle.update(|state| state.has_finalizer = true);
    }
    REGISTRY.with(|registry| {
        let used = registry.turn;
        registry.entries.insert(
            handle.id(),
            Entry {
                handle,
                matrix,
                used,
                fetched: None,
            },
        );
    });
}

pub fn device_copy(handle: Handle) -> Result<Deferred> {
    not_forked()?;
    let found = REGISTRY.with(|registry| Some(registry.entries.get(&handle.id())?.matrix.clone()));
    found.ok_or_else(|| {
        Error::DeviceLost(
            "This matrix was lost with its device. Make it again from its data.".into(),
        )
    })
}

pub fn fetched(handle: Handle) -> Option<HostMatrix> {
    let fetched = REGISTRY.with(|registry| registry.entries.get(&handle.id())?.fetched.clone());
    fetched?.cells()
}

/// Calls `visit` with each entry, the most recently used first. It must not call R.
#[cfg(unix)]
pub fn newest_first(visit: impl FnMut(&mut Entry)) {
    REGISTRY.with(|registry| {
        let mut all: Vec<_> = registry.entries.values_mut().rev().collect();
        all.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        all.into_iter().for_each(visit);
    });
}

pub fn count() -> usize {
    REGISTRY.with(|registry| registry.entries.len())
}

pub fn clear() {
    drop(REGISTRY.with(|registry| std::mem::take(&mut registry.entries)));
}

/// Starts a turn, during which the matrices that it has used are not evicted.
pub fn start_turn() {
    REGISTRY.with(|registry| registry.turn += 1);
}

pub fn turn() -> u64 {
    REGISTRY.with(|registry| registry.turn)
}

/// Whether the matrix has a device copy that is intact and up to date.
pub fn use_in_turn(handle: Handle) -> bool {
    let is_current = !forked() && handle.state().owner != Owner::Lent;
    REGISTRY.with(|registry| {
        let entry = registry
            .entries
            .get_mut(&handle.id())
            .filter(|_| is_current);
        entry.is_some_and(|entry| {
            entry.used = registry.turn;
            entry.matrix.check().is_ok()
        })
    })
}

/// What `choose` makes of the intact matrices, the least recently used first, and the current turn.
pub fn choose<T>(choose: impl FnOnce(Vec<&Entry>, u64) -> Result<T>) -> Result<T> {
    not_forked()?;
    REGISTRY.with(|registry| {
        let all = registry.entries.values();
        let mut intact: Vec<_> = all.filter(|entry| entry.matrix.check().is_ok()).collect();
        intact.sort_by_key(|entry| entry.used);
        choose(intact, registry.turn)
    })
}

/// Computes results outside any operation. If they lack room, the last one's matrices may be evicted.
pub fn apart<T>(compute: impl FnOnce() -> Result<T>) -> Result<()> {
    match forked() {
        true => Ok(()),
        false => compute().map(drop).inspect_err(|_| start_turn()),
    }
}
