//! Asks where an operation should run, and measures devices.

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{
    self, catching, forked, Family, Policy, Precision, Reason, Request, Route, ShaderCache,
    TileRate, Work,
};

use crate::call::{run, Started};
use crate::context::context;
use crate::options::{self, is_lenient, wish, Wish};
use crate::reply::{reply, RState};
use crate::values::Fields;

pub const WITH_OPERANDS: &str = "an operand is already on the GPU";

/// Vulkan starts in the background once a script shows this many bytes of data, or a card would have
/// saved it this many seconds. A start stalls a BLAS that has all the cores, and takes time at exit.
const LARGE_BYTES: f64 = 8e6;
const LONG_SECONDS: f64 = 0.2;

/// How far the start for an accelerated script has come.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    NotBegun,
    Begun,
    Ended,
    FoundNone,
    /// R has told the user that there is no device.
    Told,
}

static START: RState<Start> = RState::new(Start::NotBegun);

/// Begins the start or looks how far it has come, and waits for nothing. Returns whether it has
/// found no device, which R has yet to tell.
#[extendr]
pub fn start_ahead() -> bool {
    let step = || {
        if START.with(|start| *start == Start::NotBegun) {
            api::prepare(context(), &options::current("prepare".into())?)?;
        }
        if !context().start(Duration::ZERO)? {
            return Ok(Start::Begun);
        }
        Ok([Start::Ended, Start::FoundNone][usize::from(context().devices(|_| ())?.is_empty())])
    };
    if matches!(START.with(|start| *start), Start::NotBegun | Start::Begun) && !forked() {
        let reached = catching(step).unwrap_or(Start::FoundNone);
        START.with(|start| *start = reached);
    }
    START.with(|start| *start == Start::FoundNone)
}

/// Forgets an earlier start, or notes that R has `told` of its finding no device.
#[extendr]
fn reset_start(told: bool) {
    START.with(|start| *start = [Start::NotBegun, Start::Told][usize::from(told)]);
}

/// Why plain work belongs on the host, if the package may choose and can tell at once. Large work
/// of an accelerated script `may_start` Vulkan. If that finds no device, R is asked and says so.
pub fn reason_for_host(work: Work, may_start: bool) -> Option<Reason> {
    wish().ok().filter(|wish| *wish == Wish::Auto)?;
    let start = START.with(|start| *start);
    if work.is_tiny() && start != Start::Begun {
        return Some(Reason::Small);
    }
    // R then asks in the usual way, and meets any error again.
    let reason = api::reason_for_host(context(), work, Precision::F64).ok()?;
    let is_large = || {
        work.bytes_read.max(work.bytes_written + work.bytes_kept) >= LARGE_BYTES
            || context().forgone_seconds() >= LONG_SECONDS
    };
    match reason {
        Some(Reason::Small) if start != Start::Begun => reason,
        _ if !may_start => reason,
        _ if forked() => is_lenient().then_some(Reason::Forked),
        _ if start == Start::Told => is_lenient().then_some(Reason::NoDevice),
        Some(_) if start == Start::NotBegun && !is_large() => reason,
        _ if start_ahead() => None,
        _ => reason,
    }
}

/// Follows "because".
pub fn explain(reason: Reason) -> Cow<'static, str> {
    match reason {
        Reason::Small => "the work is small".into(),
        Reason::NotWorthStarting => {
            "the work is too small to repay the time that starting a GPU takes".into()
        }
        Reason::Estimated(seconds) if seconds.devices.is_infinite() => {
            "the work does not fit in the device's memory".into()
        }
        Reason::Estimated(seconds) => format!(
            "expected {:.2} ms on the devices, {:.2} ms on R's BLAS",
            seconds.devices * 1e3,
            seconds.host * 1e3
        )
        .into(),
        Reason::Available => "a device is available".into(),
        Reason::Forked => {
            "this is a forked child, such as mclapply() makes, which cannot use a GPU".into()
        }
        Reason::VulkanDidNotStart => "Vulkan did not start".into(),
        Reason::NoDevice => "no Vulkan device is available".into(),
        Reason::NoDeviceHas(prec) => {
            format!("no Vulkan device has the precision {}", prec.name()).into()
        }
        Reason::NoDevicePassed(family) => format!(
            "every device gave wrong numbers in a known-answer test ({})",
            family.name()
        )
        .into(),
    }
}

/// The work of a plan, for R to hand back with a request for a route.
pub fn work_for_r(work: Work) -> Robj {
    ExternalPtr::new(work).into()
}

fn work_in(given: &Robj) -> Option<Work> {
    <&ExternalPtr<Work>>::try_from(given)
        .ok()
        .map(|work| **work)
}

/// That work so many `times` on the same operands. `steps` may have those of the host for all of it.
#[extendr]
fn repeated_work(work: Robj, times: f64, steps: &[f64]) -> Robj {
    let once = work_in(&work).unwrap_or_default();
    work_for_r(Work {
        flops: once.flops * times,
        native_flops: once.native_flops * times,
        bytes_written: once.bytes_written * times,
        bytes_reread: once.bytes_reread * times,
        factored_cells: once.factored_cells * times,
        launches: once.launches * times,
        scalar_steps: steps.first().copied().unwrap_or(once.scalar_steps * times),
        ..once
    })
}

/// The `ids` of the devices, the `reason`, and whether that is a lack of devices, which is `news`.
/// `request` has a `family` of kernels, and says whether `all` devices are wanted. With the `work`
/// of a plan, the faster of the host and the devices is.
#[extendr]
fn route(options: List, request: List) -> Robj {
    let describe = |Route { devices, reason }| {
        let is_usual = matches!(
            reason,
            Reason::Small | Reason::NotWorthStarting | Reason::Estimated(_) | Reason::Available
        );
        let ids: Vec<_> = devices.into_iter().map(|id| id as i32).collect();
        list!(ids = ids, reason = &*explain(reason), news = !is_usual)
    };
    run(&options, |_, options| {
        let policy = match work_in(&request.field("work")) {
            Some(work) => Policy::Fastest(work),
            None if request.flag("all")? => Policy::AllDevices,
            None => Policy::BestDevice,
        };
        let family = request
            .field("family")
            .as_str()
            .map(Family::parse)
            .transpose()?;
        let request = Request {
            family,
            prec: options.prec.unwrap_or(Precision::F64),
            policy,
        };
        Ok(Started::queueing(
            api::route(context(), request, options),
            describe,
        ))
    })
}

#[extendr]
fn measured_weights(options: List, bytes: f64) -> Robj {
    run(&options, |_, options| {
        Ok(Started::finishing(
            api::measured_weights(context(), bytes, options),
            |weights| weights,
        ))
    })
}

#[extendr]
fn tile_candidates(id: i32, prec: &str) -> Robj {
    reply(|| context().tile_candidates(id as usize, Precision::parse(prec)?))
}

/// The `gflops` of each tile, which are `NA` if it did not work, and whether it is the `best`.
#[extendr]
fn tune(options: List, id: i32, tiles: Vec<String>) -> Robj {
    let describe = |rates: Vec<TileRate>| {
        let gflops = rates
            .iter()
            .map(|rate| rate.flops_per_second.map_or(f64::na(), |rate| rate / 1e9));
        list!(
            gflops = gflops.collect::<Vec<_>>(),
            best = rates.iter().map(|rate| rate.is_best).collect::<Vec<_>>()
        )
    };
    run(&options, |_, options| {
        Ok(Started::finishing(
            api::tune(context(), id as usize, tiles, options),
            describe,
        ))
    })
}

#[extendr]
fn load_tuning(path: &str, version: &str) {
    context().load_tuning(Path::new(path), version);
}

/// A check must leave nothing in the user's folders, and a forked child must take no lock.
#[extendr]
fn keep_shaders_in(folder: &str, version: &str) {
    if !options::is_under_check() && !forked() {
        api::use_shader_cache(ShaderCache::new(folder.into(), version));
    }
}

/// `NULL`, or why the file could not be written.
#[extendr]
fn save_tuning(id: i32, path: &str, version: &str) -> Robj {
    reply(|| {
        let saved = context().save_tuning(id as usize, Path::new(path), version)?;
        Ok(saved.map_or_else(|error| Robj::from(error.to_string()), Robj::from))
    })
}

extendr_module! {
    mod route;
    fn route;
    fn repeated_work;
    fn start_ahead;
    fn reset_start;
    fn measured_weights;
    fn tile_candidates;
    fn tune;
    fn load_tuning;
    fn keep_shaders_in;
    fn save_tuning;
}
