//! Questions about devices. Most start Vulkan, and none opens a device.

use std::sync::Arc;
use std::time::Duration;

use super::call::Call;
use super::context::{Context, Options};
use crate::matrix::{choose_evictions, Resident};
use crate::runtime::{default_family, Device, Family, Found};
use crate::threads::without_signals;
use crate::vulkan::{self, Caps, Details};
use crate::{Precision, Result};

pub struct Status {
    /// The loader's version, or why there is no loader.
    pub loader: std::result::Result<String, String>,
    pub has_driver: bool,
    /// Whether the validation layer is on.
    pub validating: bool,
    /// The usable devices and those that were refused.
    pub found: Vec<Found>,
}

/// A known-answer test that a device has failed.
pub struct Failure {
    pub family: Family,
    pub prec: Precision,
}

/// The state of an open device.
pub struct Usage {
    pub device: usize,
    pub compute_queues: usize,
    /// The jobs that its threads have yet to finish.
    pub queued: usize,
    /// The bytes in use, and the most that have been.
    pub used: usize,
    pub peak: usize,
    /// The bytes that this process could hold, as far as is known without asking the driver.
    pub budget: usize,
    /// The driver's allocations so far, and the time that they have taken.
    pub allocated: (usize, Duration),
}

fn usage(device: &Arc<Device>, reset_peak: bool) -> Usage {
    let (used, peak) = device.usage(reset_peak);
    Usage {
        device: device.id,
        compute_queues: device.compute_queues(),
        queued: device.queued_jobs(),
        used,
        peak,
        budget: device.known_budget(),
        allocated: device.allocated(),
    }
}

impl Caps {
    /// The family of compute queues that a device takes unless it is told another.
    pub fn default_family(&self) -> u32 {
        default_family(self)
    }
}

impl Context {
    pub fn status(&self) -> Result<Status> {
        let inventory = self.runtime().inventory()?;
        Ok(Status {
            loader: without_signals(vulkan::loader_version),
            has_driver: inventory.has_driver,
            validating: inventory.validating,
            found: inventory.found.clone(),
        })
    }

    /// What `describe` makes of each usable device, in order of their ids.
    pub fn devices<T>(&self, describe: impl FnMut(&Caps) -> T) -> Result<Vec<T>> {
        let inventory = self.runtime().inventory()?;
        Ok(inventory
            .adapters
            .iter()
            .map(|adapter| &adapter.caps)
            .map(describe)
            .collect())
    }

    pub fn details(&self, id: usize) -> Result<Details> {
        let inventory = self.runtime().inventory()?;
        inventory
            .adapter(id)
            .map(|adapter| without_signals(|| adapter.details()))
    }

    /// For each usable device, a number that it shares with those that its driver has linked it to.
    pub fn groups(&self) -> Result<Vec<Option<usize>>> {
        let inventory = self.runtime().inventory()?;
        inventory
            .adapters
            .iter()
            .map(|adapter| without_signals(|| adapter.group()))
            .collect()
    }

    pub fn free_memory(&self, id: usize) -> Result<usize> {
        self.runtime().free_memory(id)
    }

    /// The open devices. This starts nothing.
    pub fn usage(&self, reset_peaks: bool) -> Result<Vec<Usage>> {
        let open = self.runtime().open_devices()?;
        Ok(open
            .iter()
            .map(|device| usage(device, reset_peaks))
            .collect())
    }

    /// For each usable device, the tests that it has failed.
    pub fn failures(&self) -> Result<Vec<Vec<Failure>>> {
        let failure = |(family, prec)| Failure { family, prec };
        let inventory = self.runtime().inventory()?;
        Ok(inventory
            .trust
            .iter()
            .map(|trust| trust.failures().into_iter().map(failure).collect())
            .collect())
    }

    /// Takes a family of kernels out of use on a device, as if it had failed its test.
    pub fn distrust(&self, id: usize, failure: Failure) -> Result<()> {
        let inventory = self.runtime().inventory()?;
        inventory
            .adapter(id)
            .map(|_| inventory.trust[id].fail(failure.family, failure.prec))
    }

    /// The seconds of each family's longest test on a device so far, beyond its compilation.
    pub fn test_times(&self, id: usize) -> Result<Vec<(Family, f64)>> {
        let inventory = self.runtime().inventory()?;
        inventory.adapter(id).map(|_| inventory.trust[id].times())
    }

    /// After a memory error: the positions of the first `candidates` whose removal makes room.
    pub fn choose_evictions(
        &self,
        candidates: &[Resident],
        options: &Options,
    ) -> Result<Vec<usize>> {
        Ok(choose_evictions(
            &self.runtime().open_devices()?,
            options.memory_limit,
            candidates,
        ))
    }
}

/// Finishes when all queued work has. If `strict`, it fails with an error of a detached call.
pub fn synchronize(context: &Context, strict: bool, options: &Options) -> Call<()> {
    let owner = context.clone();
    context.call(options, async move |scope| {
        for device in owner.runtime().open_devices()? {
            device.synchronize(scope.token, strict);
        }
        Ok(())
    })
}
