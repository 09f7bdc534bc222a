//! Asks where an operation should run, and measures devices.

use std::borrow::Cow;
use std::path::Path;

use extendr_api::prelude::*;
use ggmlvk_core::api::{
    self, catching, Family, Policy, Precision, Reason, Request, Route, TileRate, Work,
};

use crate::call::{run, Started};
use crate::context::context;
use crate::options::{wish, Wish};
use crate::reply::{reply, Error, Result};
use crate::small::elements;
use crate::values::{choice, extents, list, Fields};
use crate::workload;

/// From this many cells on, R asks the host whether it has room for a result.
const LARGE_RESULT: usize = 1 << 22;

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

/// A decomposition's `form` has its `routine`, its matrix's `shape`, and a `count` of vectors.
/// That of a masked function has its name as `masked`, its `operands`, and whether it `keeps`.
fn work_of(form: &List) -> Result<Work> {
    if let Some(name) = form.field("masked").as_str() {
        let work = workload::of_mask(
            name.as_bytes(),
            form.flag("keeps")?,
            elements(&form.field("operands")),
        );
        return work.ok_or_else(|| Error::internal("a call with no work"));
    }
    let shape @ [rows, cols] = extents(&form.field("shape"))?;
    let Some(routine) = form.field("routine").as_str().map(String::from) else {
        return Ok(Work::product(
            [rows, cols, form.count("depth")?],
            form.flag("symmetric")?,
        ));
    };
    let count = form.count("count")?;
    let all = [
        ("eigen", Work::eigen(rows, count)),
        ("svd", Work::svd(shape, count)),
        ("qr", Work::qr(shape, count)),
        ("reflections", Work::reflections(shape, count)),
    ];
    choice(&routine, &all)
}

/// The `ids` of the devices, the `reason`, and whether that is a lack of devices, which is `news`.
/// `request` has a `family` of kernels, and says whether `all` devices are wanted. With the `form`
/// of the work, the faster of the host and the devices is.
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
        let policy = match list(&request.field("form")) {
            Some(form) => Policy::Fastest(work_of(&form)?),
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

/// The outer extent and the depth of a factor that needs no conversion. A vector is all depth.
fn factor(x: &Robj, depth_first: bool) -> Option<[usize; 2]> {
    if !matches!(
        x.rtype(),
        Rtype::Doubles | Rtype::Integers | Rtype::Logicals
    ) || x.class().is_some()
    {
        return None;
    }
    let Some(dim) = x.get_attrib(dim_symbol()) else {
        return Some([1, x.len()]);
    };
    let [rows, cols] = <[i32; 2]>::try_from(dim.as_integer_slice()?)
        .ok()?
        .map(|n| n as usize);
    Some(if depth_first {
        [cols, rows]
    } else {
        [rows, cols]
    })
}

fn usual_product(op: &str, x: &Robj, y: &Robj) -> Option<Work> {
    let symmetric = y.is_null() && op != "%*%";
    let [m, k] = factor(x, op == "crossprod")?;
    let [n, depth] = if symmetric {
        [m, k]
    } else {
        factor(y, op != "tcrossprod")?
    };
    // Here R takes a vector for a column, which has no depth to speak of.
    let is_outer = op == "tcrossprod" && !(x.is_matrix() && (symmetric || y.is_matrix()));
    (k == depth && !is_outer && m * n < LARGE_RESULT).then(|| Work::product([m, n, k], symmetric))
}

/// Why a product belongs on the host, if `device` leaves the choice open and that can be told at
/// once, or else `NULL`. Checking the arguments in R would take longer than a small product does.
#[extendr]
fn product_host_reason(op: &str, x: Robj, y: Robj, device: Robj, prec: Robj) -> Robj {
    let reason = || {
        let prec = Precision::parse(prec.as_str()?).ok()?;
        let work = usual_product(op, &x, &y)
            .filter(|_| device.as_str() == Some("auto") && wish() == Ok(Wish::Auto))?;
        // R then asks in the usual way, and meets any error again.
        catching(|| api::reason_for_host(context(), work, prec)).ok()?
    };
    reason().map_or_else(|| ().into(), |reason| Robj::from(&*explain(reason)))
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
    fn product_host_reason;
    fn measured_weights;
    fn tile_candidates;
    fn tune;
    fn load_tuning;
    fn save_tuning;
}
