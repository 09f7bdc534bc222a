//! The resident matrices that are on devices now, by the ids in their handles.
//!
//! Ids are never reused, so the finalizer of a matrix from before a shutdown finds nothing.

use std::collections::BTreeMap;

use extendr_api::prelude::*;
use extendr_ffi::{R_do_slot, R_do_slot_assign, Rf_install, SEXP};
use ggmlvk_core::api::{forked, Resident};

use crate::altrep::{new_values, Handle};
use crate::context::context;
use crate::options;
use crate::reply::{not_forked, reply, Error, RState, Result};

struct Entry {
    handle: Handle,
    matrix: Resident,
    /// The turn in which it was last an operand or a result.
    used: u64,
}

struct Registry {
    entries: BTreeMap<usize, Entry>,
    last_id: usize,
    turn: u64,
}

static REGISTRY: RState<Registry> = RState::new(Registry {
    entries: BTreeMap::new(),
    last_id: 0,
    turn: 0,
});

unsafe extern "C" fn finalize(handle: SEXP) {
    forget(Handle(handle));
}

fn forget(handle: Handle) {
    if !forked() {
        drop(REGISTRY.with(|registry| registry.entries.remove(&handle.id())));
    }
}

fn enter(handle: Handle, matrix: Resident) {
    REGISTRY.with(|registry| {
        registry.entries.insert(
            handle.id(),
            Entry {
                handle,
                matrix,
                used: registry.turn,
            },
        );
    });
}

fn blank_values(length: usize) -> Robj {
    let id = REGISTRY.with(|registry| {
        registry.last_id += 1;
        registry.last_id
    });
    // SAFETY: the object is fresh, and protected from here on.
    unsafe { Robj::from_sexp(new_values(id, length, finalize)) }
}

/// The `values` slot for a new resident matrix.
pub fn values_of(matrix: Resident) -> Robj {
    let values = blank_values(matrix.shape().iter().product());
    if let Some(handle) = handle_of(&values) {
        enter(handle, matrix);
    }
    values
}

/// `x` is a `ggmlvk_matrix`, its values or their handle.
fn handle_of(x: &Robj) -> Option<Handle> {
    // SAFETY: `x` is alive, and R's callers pass no S4 object without this slot.
    unsafe {
        match x.rtype() {
            Rtype::ExternalPtr => Some(Handle(x.get())),
            Rtype::S4 => Handle::of(R_do_slot(x.get(), Rf_install(c".values".as_ptr()))),
            _ => Handle::of(x.get()),
        }
    }
}

/// The device copy of a `ggmlvk_matrix`, its values or their handle. R's `ready()` sees to it
/// that there is one.
pub fn resident(x: &Robj) -> Result<Resident> {
    not_forked()?;
    let found = handle_of(x).and_then(|handle| {
        REGISTRY.with(|registry| {
            registry
                .entries
                .get(&handle.id())
                .map(|entry| entry.matrix.clone())
        })
    });
    found.ok_or_else(|| {
        Error::DeviceLost(
            "This matrix was lost with its device. Make it again from its data.".into(),
        )
    })
}

pub fn clear() {
    drop(REGISTRY.with(|registry| std::mem::take(&mut registry.entries)));
}

/// Starts a turn, during which the resident matrices in the list `operands` are not evicted.
/// Returns the positions of those that have no usable device copy.
#[extendr]
pub fn resident_absent(operands: List) -> Vec<i32> {
    let matrices = operands
        .values()
        .zip(1..)
        .filter(|(x, _)| x.rtype() == Rtype::S4);
    let handles: Vec<_> = matrices
        .map(|(x, position)| (handle_of(&x), position))
        .collect();
    let forked = forked();
    REGISTRY.with(|registry| {
        registry.turn += 1;
        let absent = |(handle, _): &(Option<Handle>, i32)| {
            let entry = handle.and_then(|handle| registry.entries.get_mut(&handle.id()));
            entry.filter(|_| !forked).is_none_or(|entry| {
                entry.used = registry.turn;
                entry.matrix.check().is_err()
            })
        };
        handles
            .into_iter()
            .filter(absent)
            .map(|(_, position)| position)
            .collect()
    })
}

/// The values of `x` if the host has them, or else `NULL`.
#[extendr]
fn resident_host_copy(x: Robj) -> Robj {
    // SAFETY: a host copy is protected by its handle, and a slot by its object.
    unsafe {
        match handle_of(&x) {
            Some(handle) => handle
                .host_copy()
                .map_or(Robj::from(()), |copy| Robj::from_sexp(copy)),
            None => Robj::from_sexp(R_do_slot(x.get(), Rf_install(c".values".as_ptr()))),
        }
    }
}

#[extendr]
fn resident_set_host_copy(x: Robj, copy: Robj) {
    // SAFETY: `copy` is alive.
    handle_of(&x)
        .into_iter()
        .for_each(|handle| handle.set_host_copy(unsafe { copy.get() }));
}

/// Makes the freshly uploaded `values` the device copy of the matrix `x`, in place. No R code
/// can tell, since the values stay what they were.
#[extendr]
fn resident_attach(x: Robj, values: Robj) -> Robj {
    reply(|| {
        if let Some(handle) = handle_of(&x) {
            enter(handle, resident(&values)?);
            handle_of(&values).into_iter().for_each(forget);
        } else {
            resident_set_host_copy(values.clone(), resident_host_copy(x.clone()));
            // SAFETY: both objects are alive.
            unsafe { R_do_slot_assign(x.get(), Rf_install(c".values".as_ptr()), values.get()) };
        }
        Ok(())
    })
}

/// Frees the device copy of a matrix.
#[extendr]
fn resident_release(x: Robj) {
    handle_of(&x).into_iter().for_each(forget);
}

/// The handles of the intact matrices that `choose` keeps. It is shown the least recently used
/// first, and the current turn.
fn handles(choose: impl FnOnce(Vec<&Entry>, u64) -> Result<Vec<Handle>>) -> Result<List> {
    not_forked()?;
    let found = REGISTRY.with(|registry| {
        let all = registry.entries.values();
        let mut intact: Vec<_> = all.filter(|entry| entry.matrix.check().is_ok()).collect();
        intact.sort_by_key(|entry| entry.used);
        choose(intact, registry.turn)
    })?;
    // SAFETY: a handle stays valid until its finalizer has run, which needs R to evaluate code.
    let protected = found
        .iter()
        .map(|handle| unsafe { Robj::from_sexp(handle.0) });
    Ok(List::from_values(protected.collect::<Vec<_>>()))
}

/// The handles of the matrices whose only copy is on a device.
#[extendr]
fn resident_stranded() -> Robj {
    reply(|| {
        handles(|entries, _| {
            let all = entries.iter().map(|entry| entry.handle);
            Ok(all.filter(|handle| handle.host_copy().is_none()).collect())
        })
    })
}

/// The handles of the matrices that have to leave the devices that have just run out of room.
#[extendr]
fn resident_to_evict() -> Robj {
    reply(|| {
        let options = options::current(String::new())?;
        handles(|mut entries, turn| {
            entries.retain(|entry| entry.used != turn);
            let candidates: Vec<_> = entries.iter().map(|entry| &entry.matrix).collect();
            let chosen = context().choose_evictions(&candidates, &options)?;
            Ok(chosen
                .into_iter()
                .map(|position| entries[position].handle)
                .collect())
        })
    })
}

/// The shape of a matrix's device copy.
#[extendr]
fn resident_shape(x: Robj) -> Robj {
    reply(|| resident(&x).map(|matrix| Vec::from(matrix.shape().map(|extent| extent as f64))))
}

extendr_module! {
    mod registry;
    fn resident_absent;
    fn resident_host_copy;
    fn resident_set_host_copy;
    fn resident_attach;
    fn resident_release;
    fn resident_stranded;
    fn resident_to_evict;
    fn resident_shape;
}
