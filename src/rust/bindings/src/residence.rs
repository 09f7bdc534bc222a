//! Tells R which copies a resident matrix has, and changes that. Each `x` is a matrix or a handle.

use extendr_api::prelude::*;

use crate::class::has_class;
use crate::context::context;
use crate::handle::Handle;
use crate::object::{handle, resident};
use crate::reply::{reply, Result};
use crate::sexp::{nil, raw, robj, TYPES};
use crate::{options, registry};

/// Starts a turn, during which the resident matrices in the list `operands` are not evicted.
/// Returns the positions of those that have no usable device copy.
#[extendr]
fn resident_absent(operands: List) -> Vec<i32> {
    registry::start_turn();
    let is_absent = |x: &Robj| has_class(raw(x)) && !handle(x).is_ok_and(registry::use_in_turn);
    let absent = operands.values().zip(1..).filter(|(x, _)| is_absent(x));
    absent.map(|(_, position)| position).collect()
}

/// A number that changes whenever work is about to use resident matrices on their devices.
#[extendr]
fn resident_turn() -> f64 {
    registry::turn() as f64
}

/// Whether the cells of `x` are on a device alone.
#[extendr]
fn resident_needs_download(x: Robj) -> bool {
    handle(&x).is_ok_and(|handle| handle.host_copy().is_none())
}

/// A vector with the cells of `x` and any attributes, or `NULL` if they are on a device alone.
#[extendr]
fn resident_host_copy(x: Robj) -> Robj {
    let Ok(handle) = handle(&x) else { return x };
    match handle.host_copy().map(robj) {
        Some(copy) if handle.share() => copy,
        Some(lent) => lent.duplicate(),
        None => ().into(),
    }
}

/// As [`resident_host_copy`], for a caller that keeps nothing.
#[extendr]
fn resident_cells_to_upload(x: Robj) -> Robj {
    handle(&x).map_or(x, |handle| robj(handle.host_copy().unwrap_or_else(nil)))
}

#[extendr]
fn resident_set_host_copy(x: Robj, copy: Robj) -> Robj {
    reply(|| handle(&x).map(|handle| handle.set_host_copy(raw(&copy))))
}

/// Makes the matrix that has just been `uploaded` from the host copy of `x` its device copy.
#[extendr]
fn resident_attach(x: Robj, uploaded: Robj) -> Robj {
    reply(|| {
        registry::enter(handle(&x)?, resident(&uploaded)?.into());
        handle(&uploaded).map(registry::forget)
    })
}

/// Frees the device copy of a matrix.
#[extendr]
fn resident_release(x: Robj) {
    handle(&x).into_iter().for_each(registry::forget);
}

fn listed(handles: Result<Vec<Handle>>) -> Result<List> {
    let protected: Vec<_> = handles?.iter().map(|handle| robj(handle.0)).collect();
    Ok(List::from_values(protected))
}

/// The handles of the matrices whose only copy is on a device.
#[extendr]
fn resident_stranded() -> Robj {
    reply(|| {
        listed(registry::choose(|entries, _| {
            let all = entries.iter().map(|entry| entry.handle);
            Ok(all.filter(|handle| handle.host_copy().is_none()).collect())
        }))
    })
}

/// The handles of the matrices that have to leave the devices that have just run out of room.
#[extendr]
fn resident_to_evict() -> Robj {
    reply(|| {
        let options = options::current(String::new())?;
        listed(registry::choose(|mut entries, turn| {
            entries.retain(|entry| entry.used != turn && entry.matrix.steps_left() == 0);
            let candidates = entries.iter().filter_map(|entry| entry.matrix.computed());
            let candidates: Vec<_> = candidates.collect();
            let chosen = context().choose_evictions(&candidates, &options)?;
            Ok(chosen
                .into_iter()
                .map(|position| entries[position].handle)
                .collect())
        }))
    })
}

/// The `length` of the cells, their `kind`, which is their type in R, and their `bytes` on a device.
#[extendr]
fn resident_cells(x: Robj) -> Robj {
    reply(|| {
        let state = handle(&x)?.state();
        let name = TYPES
            .into_iter()
            .find(|known| known.1 == state.kind)
            .map(|known| known.0);
        let bytes = state.length() * state.prec.bytes();
        Ok(list!(
            length = state.length() as f64,
            kind = name,
            bytes = bytes as f64
        ))
    })
}

/// The ids of the devices that have a copy of `x`.
#[extendr]
fn resident_devices(x: Robj) -> Vec<i32> {
    let copy = handle(&x).and_then(registry::device_copy);
    let ids = copy.map(|matrix| matrix.devices().map(|id| id as i32).collect());
    ids.unwrap_or_default()
}

extendr_module! {
    mod residence;
    fn resident_absent;
    fn resident_turn;
    fn resident_needs_download;
    fn resident_host_copy;
    fn resident_cells_to_upload;
    fn resident_set_host_copy;
    fn resident_attach;
    fn resident_release;
    fn resident_stranded;
    fn resident_to_evict;
    fn resident_cells;
    fn resident_devices;
}
