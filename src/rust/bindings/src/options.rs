//! The options of a call: R's own as they stand now, and those that `native_options()` gives.

use std::ffi::CStr;

use extendr_api::prelude::*;
use ggmlvk_core::api::{host, Options, Precision};

use crate::rapi::{Rf_GetOption1, Rf_install};
use crate::reply::{Error, Result};
use crate::values::{counts, doubles, optional, Fields};

/// CRAN's limit for checks.
const THREADS_UNDER_CHECK: usize = 2;

pub fn option(name: &CStr) -> Robj {
    // SAFETY: this is R's thread, and an option's value is protected by the list of options.
    unsafe { Robj::from_sexp(Rf_GetOption1(Rf_install(name.as_ptr()))) }
}

fn positive(name: &CStr, unit: &str) -> Result<Option<usize>> {
    let value = option(name);
    match value.as_real().or(value.as_integer().map(f64::from)) {
        _ if value.is_null() => Ok(None),
        Some(number) if number >= 1.0 => Ok(Some(number as usize)),
        _ => Err(Error::Input(
            format!(
                "The option `{}` must be NULL or one positive number of {unit}.",
                name.to_string_lossy()
            )
            .into(),
        )),
    }
}

fn flag(name: &CStr) -> Result<Option<bool>> {
    let value = option(name);
    match value.as_bool() {
        _ if value.is_null() => Ok(None),
        Some(flag) => Ok(Some(flag)),
        None => Err(Error::Input(
            format!(
                "The option `{}` must be NULL, TRUE or FALSE.",
                name.to_string_lossy()
            )
            .into(),
        )),
    }
}

/// R's options, for an operation with this name.
pub fn current(name: String) -> Result<Options> {
    let checking = ["_R_CHECK_LIMIT_CORES_", "_R_CHECK_PACKAGE_NAME_"]
        .into_iter()
        .any(|name| host::text(name).is_some_and(|value| !value.eq_ignore_ascii_case("false")));
    Ok(Options {
        name,
        emulate: flag(c"ggmlvk.emulate")?,
        memory_limit: positive(c"ggmlvk.memory_limit", "bytes")?,
        threads: positive(c"ggmlvk.threads", "threads")?
            .or(checking.then_some(THREADS_UNDER_CHECK)),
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
