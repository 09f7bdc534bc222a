//! The costs that have been measured, and when it pays to measure them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use super::cost::{Costs, Estimate, Work, DEVICE_LATENCY};
use super::devices::Reason;
use super::measure;
use crate::{Precision, Result};

/// About what it takes to measure the devices, and to start Vulkan as well.
const MEASURING_SECONDS: f64 = 0.05;
const STARTING_SECONDS: f64 = 0.4;

#[derive(Clone, Debug, Default)]
pub struct Rates {
    pub host: Option<Costs>,
    /// What the host takes to write a byte of a result so large that its pages are all new.
    pub per_fresh_byte: Option<f64>,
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
            per_fresh_byte: self.per_fresh_byte,
            ..Self::default()
        };
    }

    fn host(&mut self) -> Result<Costs> {
        Ok(*self
            .host
            .insert(self.host.map_or_else(measure::host_costs, Ok)?))
    }

    /// The host's page faults are measured when they could first decide a route.
    pub(super) fn estimate(&mut self, work: Work, devices: &[Costs]) -> Result<Estimate> {
        let mut host = self.host()?;
        let is_fresh = work.bytes_written >= measure::FRESH_BYTES as f64;
        if is_fresh && !work.estimate(host, devices).favours_devices() {
            // With no room for the trial, they count as free.
            let measure = || measure::host_per_fresh_byte().unwrap_or(0.0);
            let fresh = *self.per_fresh_byte.get_or_insert_with(measure);
            host.per_byte_written = host.per_byte_written.max(fresh);
        }
        Ok(work.estimate(host, devices))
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
        let Some(devices) = self.compared.get(&prec).cloned() else {
            return Ok(None);
        };
        let estimate = self.estimate(work, &devices)?;
        Ok((!estimate.favours_devices()).then_some(Reason::Estimated(estimate)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn page_faults_count_against_the_host_for_a_large_result_only() {
        let costs = Costs {
            per_flop: 1e-12,
            per_native_flop: 1e-12,
            per_byte_read: 1e-10,
            per_byte_written: 1e-10,
            per_factored_cell: 0.0,
            memory: f64::INFINITY,
        };
        let goes_to_device = |rows: usize, per_fresh_byte: f64| {
            let mut rates = Rates {
                host: Some(costs),
                per_fresh_byte: Some(per_fresh_byte),
                ..Rates::default()
            };
            let work = Work::product([rows, 3000, 40], false);
            rates.estimate(work, &[costs]).unwrap().favours_devices()
        };
        assert!(goes_to_device(5000, 3e-10));
        assert!(!goes_to_device(5000, 0.0) && !goes_to_device(1000, 3e-10));
    }
}
