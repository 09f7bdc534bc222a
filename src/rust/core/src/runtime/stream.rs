//! What a job may do on its device. Commands are ordered by the buffers that they name.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lanes::{Note, FIRST_COMPUTE};
use super::marks::Marks;
use super::rates::SUBMISSION_SECONDS;
use super::worker::Job;
use super::{compile, Buffer, Device, Memory, Settings, Token, View, Work};
use crate::threads::lock;
use crate::vulkan::{Caps, Commands, Pipeline, PUSH_BYTES};
use crate::{Error, Precision, Result};

/// The number of workgroups along one axis that every device allows.
const MAX_GROUPS: usize = 65_535;

/// A kernel's push constants, aligned as GLSL aligns them.
#[derive(Clone)]
pub struct Push {
    bytes: [u8; PUSH_BYTES],
    used: usize,
}

impl Default for Push {
    fn default() -> Self {
        Self {
            bytes: [0; PUSH_BYTES],
            used: 0,
        }
    }
}

impl Push {
    /// A `Ptr` to each of the `views`, and then the `numbers`.
    pub fn of<const V: usize, const N: usize>(views: [&View; V], numbers: [usize; N]) -> Self {
        numbers.into_iter().fold(
            views.into_iter().fold(Self::default(), Self::ptr),
            Self::uint,
        )
    }

    pub fn bytes<const N: usize>(mut self, value: [u8; N]) -> Self {
        let start = self.used.next_multiple_of(N);
        self.used = start + N;
        self.bytes[start..self.used].copy_from_slice(&value);
        self
    }

    /// A `Ptr` to the view's first cell.
    pub fn ptr(self, view: &View) -> Self {
        self.bytes(view.address().to_le_bytes())
    }

    pub fn uint(self, value: usize) -> Self {
        assert!(value <= u32::MAX as usize);
        self.bytes((value as u32).to_le_bytes())
    }

    /// A number in the precision in which arithmetic on `prec` is done.
    pub fn real(self, value: f64, prec: Precision) -> Self {
        // Kernels compare bits with those of 0, so -0 becomes that.
        let value = value + 0.0;
        match prec {
            Precision::F64 => self.bytes(value.to_le_bytes()),
            _ => self.bytes((value as f32).to_le_bytes()),
        }
    }
}

pub struct Launch<'a> {
    /// For the report and the trace.
    pub name: &'a str,
    pub pipeline: &'a Pipeline,
    pub push: Push,
    pub groups: [usize; 3],
    pub reads: &'a [&'a Buffer],
    /// Buffers that are written, whether or not they are read too.
    pub writes: &'a [&'a Buffer],
    /// Given by kernels whose time goes into arithmetic: see [`Stream::flops_per_launch`].
    pub work: Option<Work>,
}

pub struct Stream {
    device: Arc<Device>,
    token: Token,
    lane: Cell<usize>,
    marks: RefCell<Marks>,
    reported: Cell<bool>,
    /// A bit for each family of kernels whose known-answer test is under way.
    pub(super) proving: Cell<u8>,
    /// The time that has gone into making pipelines.
    pub(super) compiling: Cell<Duration>,
}

impl Stream {
    pub(super) fn new(device: &Arc<Device>, token: Token) -> Self {
        let (lane, marks) = (Cell::new(FIRST_COMPUTE), RefCell::default());
        Self {
            device: device.clone(),
            token,
            lane,
            marks,
            reported: Cell::new(true),
            proving: Cell::default(),
            compiling: Cell::default(),
        }
    }

    pub(super) fn finish(self) -> (Token, Marks) {
        (self.token, self.marks.into_inner())
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn caps(&self) -> &Caps {
        self.device.caps()
    }

    pub fn token(&self) -> &Token {
        &self.token
    }

    pub fn settings(&self) -> &Settings {
        self.token.settings()
    }

    pub fn memory(&self) -> Memory<'_> {
        self.device.memory(&self.token)
    }

    /// An error if the operation was cancelled or the device has ended.
    pub fn check(&self) -> Result<()> {
        self.token.check().and_then(|()| self.device.check())
    }

    /// Sends later launches to the compute queue that is `turn` places round from the first.
    pub fn use_queue(&self, turn: usize) {
        self.lane
            .set(FIRST_COMPUTE + turn % self.device.compute_queues());
    }

    pub(super) fn lane(&self) -> usize {
        self.lane.get()
    }

    /// The most arithmetic that one launch may do on `engine` and stay clear of a watchdog.
    /// It varies with measured speed, so it must not change the order of any sum.
    pub fn flops_per_launch(&self, engine: &str) -> f64 {
        self.device.lanes.rates.of(engine) * SUBMISSION_SECONDS
    }

    /// The pipeline known as `key`, made from `source()` on its first use on this device.
    pub fn pipeline(
        &self,
        key: &str,
        full_subgroups: bool,
        source: impl FnOnce() -> String,
    ) -> Result<Arc<Pipeline>> {
        if let Some(pipeline) = lock(&self.device.pipelines).get(key) {
            return Ok(pipeline.clone());
        }
        let started = Instant::now();
        let made = Pipeline::new(&self.device.raw, &compile(&source())?, full_subgroups)?;
        self.compiling.set(self.compiling.get() + started.elapsed());
        Ok(lock(&self.device.pipelines)
            .entry(key.into())
            .or_insert(Arc::new(made))
            .clone())
    }

    /// Runs `work`, whose launches the report must not name, since they only decide what runs.
    pub fn unreported<T>(&self, work: impl FnOnce() -> T) -> T {
        let before = self.reported.replace(false);
        let value = work();
        self.reported.set(before);
        value
    }

    pub fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        if launch.groups.contains(&0) {
            return Ok(());
        }
        if launch.groups.iter().any(|&groups| groups > MAX_GROUPS) {
            return Err(Error::internal(format!(
                "{} has too many workgroups",
                launch.name
            )));
        }
        if self.reported.get() {
            let flops = launch.work.map_or(0.0, |work| work.flops);
            self.token.note_kernel(launch.name, flops);
        }
        let note = Note {
            kind: "kernel",
            name: launch.name,
            bytes: 0,
            work: launch.work,
        };
        let groups = launch.groups.map(|groups| groups as u32);
        self.record(
            self.lane(),
            launch.reads,
            launch.writes,
            &note,
            |commands| {
                commands.dispatch(launch.pipeline, &launch.push.bytes, groups);
            },
        )
        .map(drop)
    }

    /// Submits the launches so far, which otherwise wait for more to share their submission.
    pub fn flush(&self) -> Result<()> {
        self.device.lanes.flush(&self.marks.borrow())
    }

    /// Waits for a value from another thread, such as the drainer.
    pub fn receive<T>(&self, from: &Receiver<T>) -> Result<T> {
        if let Ok(value) = from.try_recv() {
            return Ok(value);
        }
        self.device.lanes.flush_all()?;
        loop {
            match from.recv_timeout(Duration::from_millis(20)) {
                Ok(value) => return Ok(value),
                // A sender that fails drops its end just before it fails the operation.
                Err(RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(1)),
                Err(RecvTimeoutError::Timeout) => {}
            }
            self.check()?;
        }
    }

    /// Waits until the device has run this job's commands so far.
    pub fn drain(&self) -> Result<()> {
        self.wait(&self.marks.borrow())
    }

    /// Runs `work` on the drainer, after all that was sent there before.
    pub fn later(&self, work: impl FnOnce(&Stream) -> Result<()> + Send + 'static) {
        let job = Job {
            token: self.token.clone(),
            outputs: Vec::new(),
            work: Box::new(work),
        };
        self.device.send(job, |workers| &workers.drainer);
    }

    /// Counts commands that another thread recorded among this job's own.
    pub(super) fn adopt(&self, marks: &Marks) {
        self.marks.borrow_mut().merge(marks);
    }

    pub(super) fn wait(&self, marks: &Marks) -> Result<()> {
        self.device.lanes.wait(marks, &|| self.token.check())
    }

    /// Records a command after those that its buffers oblige it to follow.
    pub(super) fn record(
        &self,
        lane: usize,
        reads: &[&Buffer],
        writes: &[&Buffer],
        note: &Note<'_>,
        command: impl FnOnce(&mut Commands),
    ) -> Result<Marks> {
        self.check()?;
        let uses = || {
            reads
                .iter()
                .map(|b| (b, false))
                .chain(writes.iter().map(|b| (b, true)))
        };
        let mut after = Marks::default();
        for (buffer, written) in uses() {
            assert!(
                Arc::ptr_eq(buffer.device(), &self.device),
                "a buffer of another device"
            );
            buffer.check()?;
            let hazards = lock(&buffer.block().hazards);
            after.merge(if written {
                &hazards.used
            } else {
                &hazards.written
            });
        }
        self.device.lanes.pace(lane, &|| self.token.check())?;
        let done = self.device.lanes.record(lane, &after, note, command)?;
        for (buffer, written) in uses() {
            let mut hazards = lock(&buffer.block().hazards);
            hazards.used.merge(&done);
            if written {
                hazards.written.merge(&done);
            }
        }
        self.adopt(&done);
        Ok(done)
    }
}
