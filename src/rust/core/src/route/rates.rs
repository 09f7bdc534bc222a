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

/// An H100, which stands in for the devices until they are measured.
const FAST_CARD: Costs = Costs {
    per_flop: 1.0 / 35e12,
    per_native_flop: 1.0 / 20e12,
    per_byte_read: 1.0 / 40e9,
    per_byte_written: 1.0 / 40e9,
    per_factored_cell: 0.0,
    memory: f64::INFINITY,
};

/// The seconds that a fast card would save if it took twice as long as expected. The model can be
/// that far out in the middle sizes, and a start that saves nothing is never repaid.
fn likely_saving(work: Work, host: Costs) -> f64 {
    let estimate = work.estimate(host, &[FAST_CARD]);
    (estimate.host - 2.0 * estimate.devices).max(0.0)
}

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
    /// Those of them that a card would probably have saved.
    pub savings: f64,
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
            self.host_seconds += work.host_seconds(host);
            self.savings += likely_saving(work, host);
            self.comparing = self.savings >= STARTING_SECONDS
                || (self.host_seconds >= MEASURING_SECONDS && any_open());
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
    fn only_work_that_a_card_would_clearly_win_starts_one() {
        let host = Costs {
            per_flop: 1.0 / 400e9,
            per_native_flop: 1.0 / 400e9,
            per_byte_read: 1e-10,
            per_byte_written: 1e-10,
            per_factored_cell: 7e-9,
            memory: f64::INFINITY,
        };
        let calls_on_host = |work: Work, is_open: bool| {
            let mut rates = Rates {
                host: Some(host),
                ..Rates::default()
            };
            let mut reason = || rates.reason_for_host(work, Precision::F64, || is_open);
            (0..10_000).position(|_| reason().unwrap().is_none())
        };
        // It takes the host 4.7 ms, and the card 3.6.
        let marginal = Work::cholesky(718, false).delayed(2e-3);
        assert_eq!(calls_on_host(marginal, false), None);
        assert_eq!(calls_on_host(marginal, true), Some(10));
        assert_eq!(
            calls_on_host(Work::product([4500; 3], false), false),
            Some(0)
        );
        assert_eq!(
            calls_on_host(Work::product([2000; 3], false), false),
            Some(9)
        );
    }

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
