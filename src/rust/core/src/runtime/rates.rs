//! How fast a device has been seen to compute, which sizes its submissions.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::threads::lock;
use crate::vulkan::DeviceKind;

/// Desktop systems reset a GPU whose submission runs for two seconds.
pub const SUBMISSION_SECONDS: f64 = 0.2;
/// Shorter runs tell more about launching than about computing.
const SHORTEST_SAMPLE_SECONDS: f64 = 1e-3;

/// An amount of arithmetic on one of a device's engines, such as "f64".
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub engine: &'static str,
    pub flops: f64,
}

impl Work {
    /// The engine of kernels that pass over their cells once. Their costs are too rough to learn a
    /// rate from, so they always count at that of the slowest device.
    pub const STREAMING: &'static str = "streaming";

    pub fn streaming(flops: f64) -> Self {
        Self {
            engine: Self::STREAMING,
            flops,
        }
    }
}

pub struct Rates {
    /// Assumed until a rate is measured: the slowest devices of this kind and size, in doubles.
    floor: f64,
    peaks: Mutex<HashMap<&'static str, f64>>,
}

impl Rates {
    pub fn new(kind: DeviceKind, cores: Option<usize>) -> Self {
        let floor = match kind {
            DeviceKind::Discrete => 2.5e9 * cores.unwrap_or(0).max(16) as f64,
            DeviceKind::Integrated | DeviceKind::Virtual => 5e9,
            DeviceKind::Software => 2e8,
        };
        Self {
            floor,
            peaks: Mutex::default(),
        }
    }

    /// Operations per second.
    pub fn of(&self, engine: &str) -> f64 {
        lock(&self.peaks).get(engine).copied().unwrap_or(self.floor)
    }

    /// Whether `work` may run long enough to be worth timing.
    pub fn worth_timing(&self, work: Work) -> bool {
        work.engine != Work::STREAMING
            && work.flops / self.of(work.engine) >= SHORTEST_SAMPLE_SECONDS
    }

    pub fn observe(&self, work: Work, seconds: f64) {
        // MoltenVK may give a submission's start and end one timestamp, however long it ran.
        if seconds <= 0.0 {
            return;
        }
        let rate = work.flops / seconds.max(SHORTEST_SAMPLE_SECONDS);
        let mut peaks = lock(&self.peaks);
        // A small launch fills the device badly and a first one may include compiling, so only
        // a submission that overran may lower the rate.
        let known = peaks.get(work.engine).copied().unwrap_or(self.floor);
        let overran = seconds > 2.0 * SUBMISSION_SECONDS;
        peaks.insert(work.engine, if overran { rate } else { rate.max(known) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_rises_with_any_run_and_falls_with_an_overrun() {
        let rates = Rates::new(DeviceKind::Discrete, None);
        let work = |flops| Work {
            engine: "f64",
            flops,
        };
        rates.observe(work(1e10), 0.01);
        rates.observe(work(1e8), 0.01);
        assert_eq!(rates.of("f64"), 1e12);
        rates.observe(work(1e10), 1.0);
        assert_eq!(rates.of("f64"), 1e10);
    }
}
