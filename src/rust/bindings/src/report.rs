//! What the last operation did.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::Instant;

use extendr_api::prelude::*;
use ggmlvk_core::api::log::{self, Level};
use ggmlvk_core::api::{forked, DeferredWatch, DeviceRows, Precision, Report, Watch};

use crate::registry::apart;
use crate::reply::{reply, Error, RState, Result, TURN};
use crate::values::{counts, Fields};

#[derive(Clone)]
enum Operation {
    /// On the host if it has no bands, and there on the package's threads if its kernel is "threads".
    Finished(Report),
    /// With the name that the caller knows it by, if it is the last step of another.
    OnDevices(Watch, Option<String>),
    /// Asking for its report has it computed.
    Deferred(DeferredWatch),
    /// R's own code was about to make this call, so its time is not known.
    LeftToR(Cow<'static, str>),
    /// With the number of threads, and the seconds.
    OnThreads(Cow<'static, str>, usize, f64),
}

/// The last operation, and the reason for its route.
static LAST: RState<Option<(Operation, Cow<'static, str>)>> = RState::new(None);

/// The bytes that R code has fetched since.
static DOWNLOADED: RState<f64> = RState::new(0.0);

fn keep(operation: Operation, reason: &str) {
    remember(operation, reason.to_owned().into());
}

/// A loop of small calls has no time for allocations.
fn remember(operation: Operation, reason: Cow<'static, str>) {
    DOWNLOADED.with(|total| *total = 0.0);
    LAST.with(|last| *last = Some((operation, reason)));
}

pub fn follow(watch: Watch, reason: &str) {
    keep(Operation::OnDevices(watch, None), reason);
}

pub fn follow_deferred(watch: DeferredWatch, reason: &str) {
    keep(Operation::Deferred(watch), reason);
}

/// For a call that R's own code is about to make.
pub fn left_to_r(op: impl Into<Cow<'static, str>>, reason: impl Into<Cow<'static, str>>) {
    remember(Operation::LeftToR(op.into()), reason.into());
}

/// For an operation that has run on this many `threads` since it `started`.
pub fn on_threads(op: &'static str, threads: usize, is_forced: bool, started: f64) {
    let reason = match is_forced {
        true => "the option `ggmlvk.device` asks for a GPU, and this operation has only threads",
        false => "the host's threads are expected to be faster than R's own code",
    };
    let seconds = clock() - started;
    remember(
        Operation::OnThreads(op.into(), threads, seconds),
        reason.into(),
    );
    if log::is_enabled(Level::Info) && !forked() {
        let millis = seconds * 1e3;
        log::write(Level::Info, || {
            format!("{op}: on the host's threads, {millis:.3} ms")
        });
    }
}

#[extendr]
fn report_left_to_r(op: &str, reason: &str) {
    left_to_r(op.to_owned(), reason.to_owned());
}

/// Gives the last operation, unless R's own code ran, the name and the reason of the one it served.
#[extendr]
fn report_as(op: &str, reason: &str) {
    LAST.with(|last| match last {
        Some((Operation::OnDevices(_, name), why)) => {
            (*name, *why) = (Some(op.into()), reason.to_owned().into());
        }
        Some((Operation::OnThreads(name, ..), why)) => {
            (*name, *why) = (op.to_owned().into(), reason.to_owned().into());
        }
        Some((Operation::Deferred(watch), why)) => {
            (watch.plan.op, *why) = (op.into(), reason.to_owned().into());
        }
        _ => {}
    });
}

#[extendr]
fn report_download(bytes: f64) {
    DOWNLOADED.with(|total| *total += bytes);
}

/// Seconds on a steady clock.
#[extendr]
pub fn clock() -> f64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_secs_f64()
}

/// Returns whether a log line is waiting.
#[extendr]
pub fn report_host(op: &str, reason: &str, kernel: &str, started: f64) -> bool {
    let (seconds, kernel) = (clock() - started, Some(kernel.into()));
    keep(
        Operation::Finished(Report {
            op: op.into(),
            kernel,
            seconds,
            ..Report::default()
        }),
        reason,
    );
    if forked() {
        return false;
    }
    log::write(Level::Info, || {
        format!("{op}: on the host, {:.3} ms ({reason})", seconds * 1e3)
    });
    log::is_pending()
}

/// For an operation that R has put together from others. `fields` are named as the report's are.
#[extendr]
fn report_composite(fields: List, started: f64) -> Robj {
    reply(|| {
        let bands = fields.list("bands")?;
        let column = |name| counts(&bands.field(name));
        let rows = column("row_low")?.into_iter().zip(column("row_high")?);
        let bands = column("device")?.into_iter().zip(rows);
        let report = Report {
            op: fields.text("op")?,
            prec: Some(Precision::parse(&fields.text("prec")?)?),
            kernel: Some(fields.text("kernel")?),
            seconds: clock() - started,
            bands: bands
                .map(|(device, (low, high))| DeviceRows {
                    device,
                    rows: low..high,
                })
                .collect(),
        };
        if !forked() {
            log::write(Level::Info, || report.to_string());
        }
        keep(Operation::Finished(report), &fields.text("reason")?);
        Ok(())
    })
}

/// The last operation, after queueing its work if that was deferred.
fn last_operation() -> Result<Option<(Operation, Cow<'static, str>)>> {
    let last = LAST.with(|last| last.clone());
    let Some((Operation::Deferred(deferred), reason)) = last else {
        return Ok(last);
    };
    let reason = match apart(|| deferred.result().map(|x| x.compute()).transpose()) {
        Err(full @ Error::Memory(_)) => return Err(full),
        Err(error) => format!("it failed: {error}").into(),
        Ok(()) => reason,
    };
    let operation = match deferred.watch() {
        Some(watch) => Operation::OnDevices(watch, Some(deferred.plan.op)),
        None => Operation::Finished(deferred.plan),
    };
    Ok(Some((operation, reason)))
}

/// `NULL` before any operation, and `FALSE` while the last one is still running.
#[extendr]
fn report() -> Robj {
    reply(|| {
        let on_host = |op: &str, kernel: String, seconds| Report {
            op: op.into(),
            kernel: Some(kernel),
            seconds,
            ..Report::default()
        };
        let Some((operation, mut reason)) = last_operation()? else {
            return Ok(Robj::from(()));
        };
        let (route, report) = match operation {
            Operation::Finished(report) if report.kernel.as_deref() == Some("threads") => {
                ("threads", report)
            }
            Operation::Finished(report) if report.bands.is_empty() => ("cpu", report),
            Operation::Finished(report) => ("gpu", report),
            Operation::LeftToR(op) => ("cpu", on_host(&op, "base R".into(), f64::na())),
            Operation::OnThreads(op, threads, seconds) => {
                let kernel = format!("{threads} thread{}", if threads == 1 { "" } else { "s" });
                ("threads", on_host(&op, kernel, seconds))
            }
            Operation::OnDevices(watch, name) if !forked() => {
                match watch.is_finished(TURN) {
                    Ok(true) => {}
                    Ok(false) => return Ok(Robj::from(false)),
                    Err(error) => reason = format!("it failed: {error}").into(),
                }
                let report = watch.report();
                let op = name.unwrap_or(report.op);
                ("gpu", Report { op, ..report })
            }
            _ => return Ok(Robj::from(())),
        };
        let column = |of: fn(&DeviceRows) -> usize| {
            report
                .bands
                .iter()
                .map(|band| of(band) as i32)
                .collect::<Vec<_>>()
        };
        Ok(Robj::from(list!(
            op = &report.op,
            route = route,
            reason = &*reason,
            prec = report.prec.map_or("f64", Precision::name),
            kernel = report.kernel.as_deref().unwrap_or("none"),
            seconds = report.seconds,
            bands = list!(
                device = column(|band| band.device),
                row_low = column(|band| band.rows.start),
                row_high = column(|band| band.rows.end)
            ),
            downloaded = DOWNLOADED.with(|total| *total)
        )))
    })
}

extendr_module! {
    mod report;
    fn clock;
    fn report_host;
    fn report_left_to_r;
    fn report_as;
    fn report_composite;
    fn report_download;
    fn report;
}
