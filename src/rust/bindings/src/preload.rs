//! Serves the calls that the preloaded BLAS and LAPACK offer.
//!
//! They come from the middle of other code, perhaps inside its parallel region. So nothing here
//! allocates in R, raises an error or looks for an interrupt.

use std::ffi::{c_char, c_void, CStr};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use extendr_api::prelude::*;
use ggmlvk_core::api::log::{self, Level};
use ggmlvk_core::api::{self, catching, forked, Options, Policy, Precision, Reason, Request};
use ggmlvk_fortran::{register, Offer, Record};

use crate::context::context;
use crate::options::{self, wish, Wish};
use crate::reply::{Error, RState, Result};
use crate::route::{explain, reason_for_host};
use crate::{profile, report};

static PAUSED: AtomicBool = AtomicBool::new(false);
static RECORD: RState<Record> = RState::new(Record::new());

/// Returns whether the library is preloaded.
#[extendr]
fn preload_switch(on: bool) -> bool {
    // R allocates as it first meets an option's name.
    let _ = (wish(), options::current(String::new()));
    RECORD.with(|record| *record = Record::new());
    register(on.then_some(serve))
}

/// Leaves all calls to the host while `paused`. Returns what it was before.
#[extendr]
fn preload_pause(paused: bool) -> bool {
    PAUSED.swap(paused, Relaxed)
}

/// Where a call went, if that is worth a line in a profile.
struct Outcome {
    is_served: bool,
    reason: String,
}

unsafe extern "C" fn serve(
    symbol: *const c_char,
    arguments: *const *mut c_void,
    count: usize,
) -> bool {
    if PAUSED.load(Relaxed) || api::is_in_call() {
        return false;
    }
    // SAFETY: the preloaded library passes a string, and the arguments that it was given.
    let (symbol, offer) = unsafe {
        let symbol = CStr::from_ptr(symbol);
        (
            symbol,
            Offer::read(symbol, std::slice::from_raw_parts(arguments, count)),
        )
    };
    let Some(offer) = offer else { return false };
    let name = symbol.to_str().unwrap_or_default().trim_end_matches('_');
    let began = profile::is_on().then(report::clock);
    let outcome =
        catching(|| decide(name, offer)).unwrap_or_else(|error| Some(after_failure(name, &error)));
    let Some(Outcome { is_served, reason }) = outcome else {
        return false;
    };
    if let Some(began) = began {
        profile::note_foreign(began, name, is_served, reason);
    }
    is_served
}

fn decide(name: &str, offer: Offer) -> Result<Option<Outcome>> {
    let left = |reason| {
        let is_told = profile::is_on() && reason != Reason::Small;
        Ok(is_told.then(|| Outcome {
            is_served: false,
            reason: explain(reason).into(),
        }))
    };
    if let Some(reason) = reason_for_host(offer.work, true) {
        return left(reason);
    }
    let wish = wish()?;
    if wish == Wish::Host || forked() {
        return Ok(None);
    }
    let options = options::current(name.into())?;
    let route = |policy| {
        let request = Request {
            family: Some(offer.family),
            prec: Precision::F64,
            policy,
        };
        api::route(context(), request, &options).wait()
    };
    const WISHED: &str = "the option `ggmlvk.device` chose the devices";
    let mut host_seconds = None;
    let (devices, reason) = match wish {
        Wish::Devices(ids) => (ids, WISHED.into()),
        Wish::BestDevice => match route(Policy::BestDevice)? {
            found if found.devices.is_empty() => {
                return Err(Error::Device(explain(found.reason).into_owned().into()))
            }
            found => (found.devices, WISHED.into()),
        },
        _ => match route(Policy::Fastest(offer.work))? {
            found if found.devices.is_empty() => return left(found.reason),
            found => {
                if let Reason::Estimated(estimate) = found.reason {
                    host_seconds = Some(estimate.host);
                }
                (found.devices, explain(found.reason).into_owned())
            }
        },
    };
    if host_seconds.is_some_and(|host| !RECORD.with(|record| record.admits(name, host))) {
        let reason = "the GPU took longer than R's BLAS would for such calls";
        return Ok(Some(given_back(name, reason.into())));
    }
    let started = report::clock();
    let Some(watch) = offer.accept(context(), &Options { devices, ..options })? else {
        let reason = "the matrix is singular, indefinite or not finite";
        return Ok(Some(given_back(name, reason.into())));
    };
    if let Some(host) = host_seconds {
        RECORD.with(|record| record.note(name, host, report::clock() - started));
    }
    report::follow(watch, &reason);
    Ok(Some(Outcome {
        is_served: true,
        reason,
    }))
}

/// A BLAS has no way to fail, so the host takes over, and the log tells of each error once.
fn after_failure(name: &str, error: &Error) -> Outcome {
    static TOLD: RState<Vec<String>> = RState::new(Vec::new());
    let reason = format!("the device failed: {error}");
    if !forked() && TOLD.with(|told| !told.contains(&reason)) {
        let level = if let Error::Internal(_) = error {
            Level::Error
        } else {
            Level::Warning
        };
        log::write(level, || {
            format!("{name} ran on the host, because {reason}")
        });
        TOLD.with(|told| told.push(reason.clone()));
    }
    given_back(name, reason)
}

/// For a call that was routed to the devices, and runs on the host after all.
fn given_back(name: &str, reason: String) -> Outcome {
    report::left_to_r(name.to_owned(), reason.clone());
    Outcome {
        is_served: false,
        reason,
    }
}

extendr_module! {
    mod preload;
    fn preload_switch;
    fn preload_pause;
}
