//! The costs that have been measured, and when it pays to measure them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::cost::{Costs, Work, DEVICE_LATENCY};
use super::devices::Reason;
use super::measure;
use crate::{Precision, Result};

/// About what it takes to measure the devices, and to start Vulkan as well.
const MEASURING_SECONDS: f64 = 0.05;
const STARTING_SECONDS: f64 = 0.4;

#[derive(Clone, Debug, Default)]
pub struct Rates {
    pub host: Option<Costs>,
    /// By device id and precision.
    pub devices: HashMap<(usize, Precision), Costs>,
    /// What a device's own thread has measured ahead of time.
    pub early: Arc<OnceLock<((usize, Precision), Costs)>>,
    /// Whether the host has spent enough for work to be compared with the devices.
    pub comparing: bool,
    /// The seconds that work has taken on the host until then.
    pub host_seconds: f64,
    /// The devices that work in each precision was last compared with.
    pub compared: HashMap<Precision, Vec<Costs>>,
}

impl Rates {
    /// Ids may mean other devices after a restart, and another tile changes a device's rate.
    pub(crate) fn forget_devices(&mut self) {
        *self = Self {
            host: self.host,
            ..Self::default()
        };
    }

    pub(super) fn host(&mut self) -> Result<Costs> {
        Ok(*self
            .host
            .insert(self.host.map_or_else(measure::host_costs, Ok)?))
    }

    /// Why `work` belongs on the host, if that can be told without a device.
    pub(super) fn reason_for_host(
        &mut self,
        work: Work,
        prec: Precision,
        any_open: impl FnOnce() -> bool,
    ) -> Result<Option<Reason>> {
        if work.is_tiny() || (work.is_small() && !self.comparing) {
            return Ok(Some(Reason::Small));
        }
        let host = self.host()?;
        if work.host_seconds(host) < DEVICE_LATENCY {
            return Ok(Some(Reason::Small));
        }
        if !self.comparing {
            // Starting and measuring pays once the host has spent about as long as that takes.
            self.host_seconds += work.host_seconds(host);
            self.comparing = self.host_seconds
                >= if any_open() {
                    MEASURING_SECONDS
                } else {
                    STARTING_SECONDS
                };
            return Ok((!self.comparing).then_some(Reason::NotWorthStarting));
        }
        let estimate = self
            .compared
            .get(&prec)
            .map(|devices| work.estimate(host, devices));
        Ok(estimate
            .filter(|estimate| !estimate.favours_devices())
            .map(Reason::Estimated))
    }
}
