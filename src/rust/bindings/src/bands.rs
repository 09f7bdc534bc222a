//! Divides rows among devices.

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, host};

use crate::reply::reply;
use crate::values::doubles;

/// Where each band ends.
#[extendr]
fn band_ends(rows: f64, weights: Robj, coarse: bool) -> Robj {
    reply(|| {
        // A copy of the weights, their running sums, and two sets of bands.
        host::require_host_memory(48 * weights.len())?;
        let cut = if coarse {
            api::coarse_bands
        } else {
            api::bands
        };
        Ok(cut(rows as usize, &doubles(&weights)?)
            .iter()
            .map(|band| band.end as f64)
            .collect::<Vec<_>>())
    })
}

extendr_module! {
    mod bands;
    fn band_ends;
}
