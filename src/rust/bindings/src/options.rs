//! The options of a call: R's own as they stand now, and those that `native_options()` gives.

use std::ffi::CStr;
use std::path::Path;
use std::sync::Arc;

use extendr_api::prelude::*;
use ggmlvk_core::api::{host, Options, Precision};

use crate::rapi::{R_NilValue, Rf_GetOption1, SEXP};
use crate::reply::{Error, RState, Result};
use crate::sexp::{length, symbol, word};
use crate::values::{self, counts, doubles, numbers, optional, Fields};

/// CRAN's limit for checks.
const THREADS_UNDER_CHECK: usize = 2;

static CLOCK_HOLDER: RState<Option<Arc<Path>>> = RState::new(None);

/// An empty `path` means that this system has no such program.
#[extendr]
fn set_clock_holder(path: &str) {
    CLOCK_HOLDER.with(|program| *program = (!path.is_empty()).then(|| Path::new(path).into()));
}

/// Options are read without allocating, since the BLAS's callers do not expect R to collect garbage.
fn option(name: &'static CStr) -> Option<SEXP> {
    // SAFETY: this is R's thread, and an option's value is protected by the list of options.
    unsafe { Some(Rf_GetOption1(symbol(name))).filter(|&value| value != R_NilValue) }
}

/// The option as `read` takes it, or an error that says what it `must` be.
fn checked<T>(
    name: &'static CStr,
    must: &str,
    read: impl FnOnce(SEXP) -> Option<T>,
) -> Result<Option<T>> {
    let complaint = || format!("The option `{}` must be {must}.", name.to_string_lossy());
    option(name)
        .map(|value| read(value).ok_or_else(|| Error::Input(complaint().into())))
        .transpose()
}

fn positive(name: &'static CStr, must: &str) -> Result<Option<usize>> {
    checked(name, must, |value| {
        let number = numbers(value).filter(|_| length(value) == 1)?.next()?;
        (number >= 1.0).then_some(number as usize)
    })
}

pub fn flag(name: &'static CStr) -> Result<Option<bool>> {
    checked(name, "NULL, TRUE or FALSE", values::flag)
}

/// Whether a masked call may go to R's own code for any reason, with no error.
pub fn is_lenient() -> bool {
    matches!(flag(c"ggmlvk.strict"), Ok(None | Some(false)))
}

/// What the option `ggmlvk.device` asks for.
#[derive(PartialEq)]
pub enum Wish {
    Auto,
    Host,
    BestDevice,
    Devices(Vec<usize>),
}

pub fn wish() -> Result<Wish> {
    let read = |value| match word(value) {
        Some(b"auto") => Some(Wish::Auto),
        Some(b"cpu") => Some(Wish::Host),
        Some(b"gpu") => Some(Wish::BestDevice),
        _ => {
            let ids = numbers(value)?.map(|id| (id >= 0.0).then_some(id as usize));
            ids.collect::<Option<_>>().map(Wish::Devices)
        }
    };
    let found = checked(
        c"ggmlvk.device",
        r#""auto", "gpu", "cpu" or device ids"#,
        read,
    )?;
    Ok(found.unwrap_or(Wish::Auto))
}

pub fn memory_limit() -> Result<Option<usize>> {
    positive(
        c"ggmlvk.memory_limit",
        "NULL or one positive number of bytes",
    )
}

/// Whether `R CMD check` is running this process.
pub fn is_under_check() -> bool {
    ["_R_CHECK_LIMIT_CORES_", "_R_CHECK_PACKAGE_NAME_"]
        .into_iter()
        .any(|name| host::text(name).is_some_and(|value| !value.eq_ignore_ascii_case("false")))
}

/// The most host threads to use, if there is a limit.
pub fn threads() -> Result<Option<usize>> {
    let wanted = positive(c"ggmlvk.threads", "NULL or one positive number of threads")?;
    Ok(wanted.or(is_under_check().then_some(THREADS_UNDER_CHECK)))
}

/// R's options, for an operation with this name.
pub fn current(name: String) -> Result<Options> {
    Ok(Options {
        name,
        emulate: flag(c"ggmlvk.emulate")?,
        memory_limit: memory_limit()?,
        threads: threads()?,
        clock_holder: match flag(c"ggmlvk.hold_clocks")? {
            Some(false) => None,
            _ => CLOCK_HOLDER.with(|program| program.clone()),
        },
        ..Options::default()
    })
}

pub fn read(given: &List) -> Result<Options> {
    Ok(Options {
        prec: given
            .field("prec")
            .as_str()
            .map(Precision::parse)
            .transpose()?,
        devices: optional(&given.field("devices"), counts)?.unwrap_or_default(),
        weights: optional(&given.field("weights"), doubles)?.filter(|weights| !weights.is_empty()),
        ..current(given.text("op")?)?
    })
}

extendr_module! {
    mod options;
    fn set_clock_holder;
}
