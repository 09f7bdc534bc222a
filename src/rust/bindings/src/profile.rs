//! Sums the trace for `ggml_profile()`, and notes the calls of the preloaded library, which R does
//! not see.

use extendr_api::prelude::*;
use ggmlvk_core::api::trace::{self, Event};
use ggmlvk_core::api::{self, forked, Options};

use crate::context::context;
use crate::rapi::{R_GetCurrentSrcref, R_GetSrcFilename, INTEGER_ELT, SEXPTYPE, TYPEOF};
use crate::reply::RState;
use crate::report::clock;
use crate::sexp::word;

/// What the devices did for a call.
#[derive(Default)]
struct Usage {
    /// The seconds in which a kernel ran.
    computing: f64,
    /// Those in which data moved and no kernel ran.
    copying: f64,
    bytes_up: f64,
    bytes_down: f64,
}

struct ForeignCall {
    /// The file and the line, if R knows them.
    place: Option<(String, i32)>,
    op: String,
    is_served: bool,
    reason: String,
    seconds: f64,
    usage: Usage,
}

#[derive(Default)]
struct Profile {
    /// Whether somebody else reads the trace, which then must not be cleared.
    shares_trace: bool,
    /// The events that have been counted.
    seen: usize,
    foreign: Vec<ForeignCall>,
}

static PROFILE: RState<Option<Profile>> = RState::new(None);

pub fn is_on() -> bool {
    PROFILE.with(|profile| profile.is_some()) && !forked()
}

#[extendr]
fn profile_switch(on: bool, shares_trace: bool) {
    if !shares_trace {
        trace::clear();
    }
    trace::set_on(on || shares_trace);
    let fresh = Profile {
        shares_trace,
        seen: trace::count(),
        ..Profile::default()
    };
    PROFILE.with(|profile| *profile = on.then_some(fresh));
}

/// The seconds in which at least one of the events, which are in order, was under way.
fn covered<'a>(events: impl Iterator<Item = &'a Event>) -> f64 {
    let add = |(total, reached): (f64, f64), event: &Event| {
        let [start, end] = event.span.map(|time| time.max(reached));
        (total + end - start, end)
    };
    events.fold((0.0, f64::MIN), add).0
}

/// The usage since this was last asked. The devices must be idle.
fn take_usage() -> Usage {
    let events = PROFILE.with(|profile| {
        let profile = profile.as_mut()?;
        let events = trace::events_after(profile.seen);
        if !profile.shares_trace {
            trace::clear();
        }
        profile.seen = trace::count();
        Some(events)
    });
    let events = events.unwrap_or_default();
    let of_kind = |kind| events.iter().filter(move |event| event.kind == kind);
    let bytes = |kind| of_kind(kind).map(|event| event.bytes).sum::<usize>() as f64;
    let computing = covered(of_kind("kernel"));
    Usage {
        computing,
        copying: covered(events.iter()) - computing,
        bytes_up: bytes("upload"),
        bytes_down: bytes("download"),
    }
}

#[extendr]
fn profile_usage() -> List {
    let usage = take_usage();
    list!(
        computing = usage.computing,
        copying = usage.copying,
        bytes_up = usage.bytes_up,
        bytes_down = usage.bytes_down
    )
}

/// The line that R is running, or else the nearest caller's.
fn current_place() -> Option<(String, i32)> {
    // SAFETY: this is R's thread, and a reference to source is a vector of at least four integers.
    unsafe {
        let mut callers = (0..8).map(|skip| R_GetCurrentSrcref(skip));
        let srcref = callers.find(|&found| TYPEOF(found) == SEXPTYPE::INTSXP)?;
        let file = String::from_utf8_lossy(word(R_GetSrcFilename(srcref))?);
        Some((file.into(), INTEGER_ELT(srcref, 0)))
    }
}

/// Notes a call that the preloaded library has offered. If it is not served, the host has yet to
/// make it, and its time is not known.
pub fn note_foreign(began: f64, op: &str, is_served: bool, reason: String) {
    if is_served {
        // An error of other work stays for whoever reads its result.
        let _ = api::synchronize(context(), false, &Options::default()).wait();
    }
    let call = ForeignCall {
        place: current_place(),
        op: op.into(),
        is_served,
        reason,
        seconds: if is_served {
            clock() - began
        } else {
            f64::na()
        },
        usage: if is_served {
            take_usage()
        } else {
            Usage::default()
        },
    };
    PROFILE.with(|profile| profile.as_mut().map(|profile| profile.foreign.push(call)));
}

/// The columns of the calls that have been noted since this was last asked.
#[extendr]
fn profile_foreign() -> List {
    fn column<'a, T>(calls: &'a [ForeignCall], of: impl Fn(&'a ForeignCall) -> T) -> Vec<T> {
        calls.iter().map(of).collect()
    }
    let calls = PROFILE.with(|profile| Some(std::mem::take(&mut profile.as_mut()?.foreign)));
    let calls = calls.unwrap_or_default();
    list!(
        file = column(&calls, |call| call
            .place
            .as_ref()
            .map_or("", |place| &place.0)),
        number = column(&calls, |call| call
            .place
            .as_ref()
            .map_or(0, |place| place.1)),
        op = column(&calls, |call| call.op.as_str()),
        route = column(&calls, |call| if call.is_served { "gpu" } else { "cpu" }),
        reason = column(&calls, |call| call.reason.as_str()),
        seconds = column(&calls, |call| call.seconds),
        computing = column(&calls, |call| call.usage.computing),
        copying = column(&calls, |call| call.usage.copying),
        bytes_up = column(&calls, |call| call.usage.bytes_up),
        bytes_down = column(&calls, |call| call.usage.bytes_down)
    )
}

extendr_module! {
    mod profile;
    fn profile_switch;
    fn profile_usage;
    fn profile_foreign;
}
