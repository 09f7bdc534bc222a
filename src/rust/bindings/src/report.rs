//! What the last operation did.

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
    /// On the host if it has no bands.
    Finished(Report),
    /// With the name that the caller knows it by, if it is the last step of another.
    OnDevices(Watch, Option<String>),
    /// Asking for its report has it computed.
    Deferred(DeferredWatch),
}

/// The last operation, and the reason for its route.
static LAST: RState<Option<(Operation, String)>> = RState::new(None);

/// The bytes that R code has fetched since.
static DOWNLOADED: RState<f64> = RState::new(0.0);

fn keep(operation: Operation, reason: &str) {
    DOWNLOADED.with(|total| *total = 0.0);
    LAST.with(|last| *last = Some((operation, reason.into())));
}

pub fn follow(watch: Watch, reason: &str) {
    keep(Operation::OnDevices(watch, None), reason);
}

pub fn follow_deferred(watch: DeferredWatch, reason: &str) {
    keep(Operation::Deferred(watch), reason);
}

/// For a call that R's own code is about to make, so that its time is not known.
pub fn left_to_r(op: &str, reason: &str) {
    // A loop of small calls has no time for allocations.
    let is_renamed = LAST.with(|last| match last {
        Some((Operation::Finished(report), why)) if report.seconds.is_nan() && why == reason => {
            op.clone_into(&mut report.op);
            true
        }
        _ => false,
    });
    if is_renamed {
        return DOWNLOADED.with(|total| *total = 0.0);
    }
    let report = Report {
        op: op.into(),
        kernel: Some("base R".into()),
        seconds: f64::na(),
        ..Report::default()
    };
    keep(Operation::Finished(report), reason);
}

#[extendr]
fn report_left_to_r(op: &str, reason: &str) {
    left_to_r(op, reason);
}

/// Gives the last operation, if it ran on devices, the name and the reason of the one it served.
#[extendr]
fn report_as(op: &str, reason: &str) {
    LAST.with(|last| match last {
        Some((Operation::OnDevices(_, name), why)) => {
            (*name, *why) = (Some(op.into()), reason.into());
        }
        Some((Operation::Deferred(watch), why)) => {
            (watch.plan.op, *why) = (op.into(), reason.into());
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
fn last_operation() -> Result<Option<(Operation, String)>> {
    let last = LAST.with(|last| last.clone());
    let Some((Operation::Deferred(deferred), reason)) = last else {
        return Ok(last);
    };
    let reason = match apart(|| deferred.result().map(|x| x.compute()).transpose()) {
        Err(full @ Error::Memory(_)) => return Err(full),
        Err(error) => format!("it failed: {error}"),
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
        let (on_devices, report, reason) = match last_operation()? {
            Some((Operation::Finished(report), reason)) => {
                (!report.bands.is_empty(), report, reason)
            }
            Some((Operation::OnDevices(watch, name), reason)) if !forked() => {
                let reason = match watch.is_finished(TURN) {
                    Ok(true) => reason,
                    Ok(false) => return Ok(Robj::from(false)),
                    Err(error) => format!("it failed: {error}"),
                };
                let report = watch.report();
                (
                    true,
                    Report {
                        op: name.unwrap_or(report.op),
                        ..report
                    },
                    reason,
                )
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
            route = if on_devices { "gpu" } else { "cpu" },
            reason = reason,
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
