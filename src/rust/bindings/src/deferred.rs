//! Keeps track of the elementwise results that wait to be computed.

use std::collections::VecDeque;

use extendr_api::prelude::*;
use ggmlvk_core::api::log::{self, Level};
use ggmlvk_core::api::{Deferrable, Deferred, DeferredWatch, Options};

use crate::context::context;
use crate::registry::apart;
use crate::reply::{reply, Error, RState, Result};
use crate::{object, registry, report};

/// A result that nothing has used is computed once this many later ones wait too. So the devices
/// are never far behind R.
const MAX_ENDS: usize = 8;

/// The results that may end a chain, the oldest first.
static ENDS: RState<VecDeque<DeferredWatch>> = RState::new(VecDeque::new());

/// Computes the oldest results that end a chain, until only `allowed` are left. Any error but a lack
/// of memory is for whoever uses that result.
fn compute_ends(allowed: usize) -> Result<()> {
    ENDS.with(|ends| {
        ends.retain(|end| end.result().is_some_and(|result| result.ends_a_chain()));
        while ends.len() > allowed {
            if let Some(Err(full @ Error::Memory(_))) = ends[0].result().map(|end| end.compute()) {
                return Err(full);
            }
            ends.pop_front();
        }
        Ok(())
    })
}

/// The log has a line for each operation, when it ends.
pub fn can_wait(job: &Deferrable, options: &Options) -> bool {
    !log::is_enabled(Level::Info) && job.can_wait(options)
}

/// The result of a job that can wait.
pub fn defer(job: Deferrable, options: &Options, reason: &str) -> Result<Deferred> {
    let (result, watch) = job.defer(context(), options)?;
    compute_ends(MAX_ENDS - 1)?;
    ENDS.with(|ends| ends.push_back(watch.clone()));
    report::follow_deferred(watch, reason);
    Ok(result)
}

/// Queues the work for every result that ends a chain.
#[extendr]
fn deferred_compute_ends() -> Robj {
    reply(|| apart(|| compute_ends(0)))
}

/// Queues the work for the matrix or handle `x`, if it waits.
#[extendr]
fn deferred_compute(x: Robj) -> Robj {
    reply(|| apart(|| object::resident(&x)))
}

/// Queues work for a matrix that waits, which then lets go of operands. Returns whether it could.
#[extendr]
fn deferred_release() -> bool {
    let advances = |matrix: &Deferred| {
        let before = matrix.steps_left();
        before > 0 && (matrix.compute().is_ok() || matrix.steps_left() < before)
    };
    let all = registry::choose(|entries, _| {
        Ok(Vec::from_iter(
            entries.iter().map(|entry| entry.matrix.clone()),
        ))
    });
    // The end of a chain is newer than its links, which are usually garbage.
    all.is_ok_and(|all| all.iter().rev().any(advances))
}

extendr_module! {
    mod deferred;
    fn deferred_compute_ends;
    fn deferred_compute;
    fn deferred_release;
}
