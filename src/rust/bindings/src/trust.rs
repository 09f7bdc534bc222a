//! What the devices have shown in their known-answer tests.

use std::sync::Arc;

use extendr_api::prelude::*;
use ggmlvk_core::runtime::{lifecycle, Family, Trust};
use ggmlvk_core::Precision;

use crate::reply::{reply, Result};

fn trust(id: i32) -> Result<Arc<Trust>> {
    let all = &lifecycle::inventory()?.trust;
    let found = all.get(id as usize).cloned();
    found.ok_or_else(|| lifecycle::invalid_index(id, all.len()))
}

/// For each usable device, the families of kernels that it has failed, and in which precisions.
#[extendr]
fn device_failures() -> Robj {
    let describe = |trust: &Arc<Trust>| {
        let names = |(family, prec): (Family, Precision)| (family.name(), prec.name());
        let (family, prec): (Vec<_>, Vec<_>) = trust.failures().into_iter().map(names).unzip();
        list!(family = family, prec = prec)
    };
    reply(|| {
        Ok(List::from_values(
            lifecycle::inventory()?.trust.iter().map(describe),
        ))
    })
}

/// The seconds of each family's longest test so far, beyond its compilation.
#[extendr]
fn device_test_times(id: i32) -> Robj {
    reply(|| {
        let named = |(family, seconds): (Family, f64)| (family.name(), seconds);
        let (family, seconds): (Vec<_>, Vec<_>) = trust(id)?.times().into_iter().map(named).unzip();
        Ok(list!(family = family, seconds = seconds))
    })
}

#[extendr]
fn device_distrust(id: i32, family: &str, prec: &str) -> Robj {
    reply(|| {
        trust(id)?.fail(Family::parse(family)?, Precision::parse(prec)?);
        Ok(())
    })
}

extendr_module! {
    mod trust;
    fn device_failures;
    fn device_test_times;
    fn device_distrust;
}
