//! The devices that a call may take when it names none.

use std::time::Duration;

use super::cost::Estimate;
use crate::matrix::Scope;
use crate::runtime::{Family, Inventory, Runtime};
use crate::{Error, Precision, Result};

/// The caller gets its thread back this often while Vulkan starts.
const PATIENCE: Duration = Duration::from_millis(20);

/// Why a route was chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// No device could answer as soon as the host.
    Small,
    /// The host has not yet spent as long on such work as starting a device takes.
    NotWorthStarting,
    Estimated(Estimate),
    /// The policy is to take a device if there is one.
    Available,
    Forked,
    VulkanDidNotStart,
    NoDevice,
    NoDeviceHas(Precision),
    /// Every device has failed a known-answer test of this family.
    NoDevicePassed(Family),
}

type Choice = std::result::Result<Vec<usize>, Reason>;

/// The devices to use, or the reason that there are none.
pub async fn available(
    runtime: &Runtime,
    scope: &Scope<'_>,
    family: Option<Family>,
    prec: Precision,
    all: bool,
) -> Result<Choice> {
    loop {
        match runtime.start(PATIENCE) {
            Ok(true) => break,
            Ok(false) => scope.finish().await,
            Err(Error::Fork) => return Ok(Err(Reason::Forked)),
            Err(bug @ Error::Internal(_)) => return Err(bug),
            Err(_) => return Ok(Err(Reason::VulkanDidNotStart)),
        }
    }
    let may_emulate = scope.token.settings().emulate != Some(false);
    let configured = runtime.configured_ids()?;
    let mut found = choose(
        &*runtime.inventory()?,
        &configured,
        family,
        prec,
        may_emulate,
    );
    if let (Ok(ids), false) = (&mut found, all || !configured.is_empty()) {
        ids.truncate(1);
    }
    Ok(found)
}

pub(super) fn choose(
    inventory: &Inventory,
    configured: &[usize],
    family: Option<Family>,
    prec: Precision,
    may_emulate: bool,
) -> Choice {
    let Inventory {
        adapters, trust, ..
    } = inventory;
    if adapters.is_empty() {
        return Err(Reason::NoDevice);
    }
    // Products of host matrices can emulate doubles. They do so on devices that the context names,
    // or if no device has real ones.
    let stores = |id: usize| adapters[id].caps.stores(prec);
    let emulates = may_emulate
        && (family, prec) == (Some(Family::Products), Precision::F64)
        && (!configured.is_empty() || !(0..adapters.len()).any(stores));
    let is_able = |&id: &usize| {
        id < adapters.len()
            && (stores(id) || (emulates && !trust[id].has_failed(Family::MatrixUnits)))
    };
    let able: Vec<_> = match configured {
        [] => (0..adapters.len()).filter(is_able).collect(),
        _ => configured.iter().copied().filter(is_able).collect(),
    };
    let is_sound = |&id: &usize| match family {
        Some(family) => !trust[id].has_failed(family),
        None => trust[id].failures().is_empty(),
    };
    let sound: Vec<_> = able.iter().copied().filter(is_sound).collect();
    match family {
        _ if able.is_empty() => Err(Reason::NoDeviceHas(prec)),
        _ if !sound.is_empty() => Ok(sound),
        Some(family) => Err(Reason::NoDevicePassed(family)),
        None => Ok(able),
    }
}
