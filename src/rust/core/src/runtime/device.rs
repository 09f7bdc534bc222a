//! An open logical device.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::address_space;
use super::budget::working_memory;
use super::lanes::Lanes;
use super::measurements::Measurements;
use super::optional::Optional;
use super::overflow::OverflowFlags;
use super::pool::Pool;
use super::queues;
use super::staging::Staging;
use super::trust::Trust;
use super::worker::{Job, Workers};
use super::{Buffer, Stream, Task, Token};
use crate::error::Remedy;
use crate::threads::lock;
use crate::vulkan::{self, Adapter, Caps, Pipeline};
use crate::{Error, Precision, Result};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Device {
    /// The number that users know the card by. Logical devices on one card share it.
    pub id: usize,
    pub(super) raw: Arc<vulkan::Device>,
    pub(super) lanes: Lanes,
    /// How many of its compute queues are used.
    compute_queues: AtomicUsize,
    pub(super) pool: Mutex<Pool>,
    /// See [`working_memory`].
    pub(super) working_memory: usize,
    pub(super) staging: Staging,
    pub(super) pipelines: Mutex<HashMap<String, Arc<Pipeline>>>,
    pub(super) optional: Mutex<Optional>,
    pub(super) workers: Mutex<Option<Workers>>,
    pub(super) queued: AtomicUsize,
    /// The operations whose jobs have failed here since the last [`Device::synchronize`].
    pub(super) failed: Mutex<Vec<Task>>,
    pub(super) overflow: OverflowFlags,
    pub(super) trust: Arc<Trust>,
    measurements: Arc<Measurements>,
}

/// Two logical devices on one card are not equal.
impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Device {
    /// Opens `adapter` with one compute queue from each of `families`.
    pub(super) fn open(
        id: usize,
        adapter: &Adapter,
        (trust, measurements): (Arc<Trust>, Arc<Measurements>),
        families: &[u32],
    ) -> Result<Arc<Self>> {
        address_space::require(address_space::for_a_device(), "Opening a device")?;
        let queues = queues::choose(&adapter.caps, families)?;
        let all = [&[queues.upload, queues.download], queues.compute.as_slice()].concat();
        let working_memory = working_memory(adapter);
        let raw = vulkan::Device::new(adapter, &all, working_memory)?;
        let device = Arc::new(Self {
            id,
            lanes: Lanes::new(&raw, id, &queues)?,
            compute_queues: AtomicUsize::new(queues.compute.len()),
            pool: Mutex::default(),
            working_memory,
            staging: Staging::new(&adapter.caps, working_memory),
            pipelines: Mutex::default(),
            optional: Mutex::default(),
            workers: Mutex::default(),
            queued: AtomicUsize::new(0),
            failed: Mutex::default(),
            overflow: OverflowFlags::default(),
            trust,
            measurements,
            raw,
        });
        *lock(&device.workers) = Some(Workers::start(&device)?);
        Ok(device)
    }

    pub fn caps(&self) -> &Caps {
        &self.raw.adapter.caps
    }

    /// Whether `debugPrintfEXT` works in this device's kernels.
    pub fn prints(&self) -> bool {
        self.raw.prints()
    }

    pub fn compute_queues(&self) -> usize {
        self.compute_queues.load(Relaxed)
    }

    /// Leaves all but the first `count` compute queues idle, for a context that is made once the
    /// device is open.
    pub(super) fn keep_queues(&self, count: usize) {
        self.compute_queues.fetch_min(count, Relaxed);
    }

    /// An error if the device is lost or closed.
    pub fn check(&self) -> Result<()> {
        self.lanes.check()
    }

    /// See [`Measurements::get`]. They last as long as the context does.
    pub fn measured<T: Clone + Send + 'static>(
        &self,
        key: String,
        measure: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.measurements.get(key, measure)
    }

    /// An error if the device cannot store numbers of this precision.
    pub fn require(&self, prec: Precision) -> Result<()> {
        match self.caps().stores(prec) {
            true => Ok(()),
            false => Err(Error::Device(Remedy::UseSingle.after(format!(
                "Device {} ({}) does not support the precision {}.",
                self.id,
                self.caps().name,
                prec.name(),
            )))),
        }
    }

    /// As [`Device::require`], for a product of host matrices, whose doubles can be emulated.
    pub fn require_for_products(&self, prec: Precision, token: &Token) -> Result<()> {
        match prec == Precision::F64 && token.settings().emulate != Some(false) {
            true => Ok(()),
            false => self.require(prec),
        }
    }

    /// Runs `work` on the device's own thread, after everything queued before, and returns at
    /// once. If it fails or is cancelled, `outputs` are poisoned with the error.
    pub fn queue(
        &self,
        token: &Token,
        outputs: &[&Buffer],
        work: impl FnOnce(&Stream) -> Result<()> + Send + 'static,
    ) {
        let outputs = outputs.iter().map(|buffer| (*buffer).clone()).collect();
        self.send(
            Job {
                token: token.clone(),
                outputs,
                work: Box::new(work),
            },
            |w| &w.feeder,
        );
    }

    /// Keeps `token` until all queued work has finished. If `strict`, it fails with any error
    /// that such work has left behind, which is then forgotten.
    pub fn synchronize(self: &Arc<Self>, token: &Token, strict: bool) {
        let left_behind = move |device: &Self| strict.then(|| device.take_unheard()).flatten();
        if self.check().is_err() {
            left_behind(self)
                .into_iter()
                .for_each(|error| drop(token.fail(error)));
            return;
        }
        self.queue(token, &[], move |stream| {
            stream.device().lanes.flush_all()?;
            stream.later(move |stream| {
                stream.wait(&stream.device().lanes.flush_all()?)?;
                left_behind(stream.device()).map_or(Ok(()), Err)
            });
            Ok(())
        });
    }

    /// The first error here that nobody has been told of. The later ones are forgotten.
    fn take_unheard(&self) -> Option<Error> {
        let failed = std::mem::take(&mut *lock(&self.failed));
        let errors: Vec<_> = failed.iter().filter_map(Task::take_unheard).collect();
        errors.into_iter().next()
    }

    pub(super) fn refuse_work(&self) {
        self.lanes.end(Error::DeviceLost(
            "The device was closed by a shutdown.".into(),
        ));
    }

    /// Refuses new work, ends the threads, waits for the device and frees what nobody owns.
    pub(super) fn close(self: Arc<Self>) {
        self.refuse_work();
        let workers = lock(&self.workers).take();
        workers.into_iter().for_each(Workers::join);
        lock(&self.optional).finish();
        if !self.lanes.settle(CLOSE_TIMEOUT) {
            // Destroying what a wedged driver still uses would crash.
            std::mem::forget(self);
            return;
        }
        self.raw.wait_idle();
        self.clear_pool();
        self.staging.clear();
        lock(&self.pipelines).clear();
    }
}
