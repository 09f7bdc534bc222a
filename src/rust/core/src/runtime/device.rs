//! An open logical device.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::budget::working_memory;
use super::lanes::Lanes;
use super::overflow::OverflowFlags;
use super::pool::Pool;
use super::queues;
use super::staging::Staging;
use super::trust::{Queued, Trust};
use super::worker::{Job, Workers};
use super::{Buffer, Stream, Token};
use crate::threads::lock;
use crate::vulkan::{self, Adapter, Caps, Pipeline};
use crate::{Error, Result};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Device {
    /// The number that users know the card by. Logical devices on one card share it.
    pub id: usize,
    pub(super) raw: Arc<vulkan::Device>,
    pub(super) lanes: Lanes,
    pub(super) pool: Mutex<Pool>,
    /// See [`working_memory`].
    pub(super) working_memory: usize,
    pub(super) staging: Staging,
    pub(super) pipelines: Mutex<HashMap<String, Arc<Pipeline>>>,
    pub(super) workers: Mutex<Option<Workers>>,
    /// The first failure of a queued job since the last [`Device::synchronize`].
    pub(super) deferred: Mutex<Option<Error>>,
    pub(super) overflow: OverflowFlags,
    pub(super) trust: Arc<Trust>,
    pub(super) queued_tests: Queued,
}

impl Device {
    /// Opens `adapter` with one compute queue from each of `families`.
    pub(super) fn open(
        id: usize,
        adapter: &Adapter,
        trust: Arc<Trust>,
        families: &[u32],
    ) -> Result<Arc<Self>> {
        let queues = queues::choose(&adapter.caps, families)?;
        let all = [&[queues.upload, queues.download], queues.compute.as_slice()].concat();
        let working_memory = working_memory(adapter);
        let raw = vulkan::Device::new(adapter, &all, working_memory)?;
        let device = Arc::new(Self {
            id,
            lanes: Lanes::new(&raw, id, &queues)?,
            pool: Mutex::default(),
            working_memory,
            staging: Staging::new(&adapter.caps, working_memory),
            pipelines: Mutex::default(),
            workers: Mutex::default(),
            deferred: Mutex::default(),
            overflow: OverflowFlags::default(),
            trust,
            queued_tests: Queued::default(),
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
        self.lanes.compute_lanes()
    }

    /// An error if the device is lost or closed.
    pub fn check(&self) -> Result<()> {
        self.lanes.check()
    }

    /// An error that names the fix if the device cannot store numbers of this precision.
    pub fn require(&self, prec: crate::Precision) -> Result<()> {
        match self.caps().stores(prec) {
            true => Ok(()),
            false => Err(Error::Device(format!(
                "Device {} ({}) does not support `prec = \"{}\"`.\nUse prec = \"f32\".",
                self.id,
                self.caps().name,
                prec.name(),
            ))),
        }
    }

    /// As [`Device::require`], for a product of host matrices, whose doubles can be emulated.
    pub fn require_for_products(&self, prec: crate::Precision) -> Result<()> {
        match prec == crate::Precision::F64 && super::emulation() != Some(false) {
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
        let left_behind =
            move |device: &Self| strict.then(|| lock(&device.deferred).take()).flatten();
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
