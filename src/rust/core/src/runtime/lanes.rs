//! Batches commands onto a device's queues. A lane is a queue with one timeline semaphore.
//!
//! A batch only ever waits for batches that were submitted before it, so lanes can share a queue.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::marks::Marks;
use super::queues::Queues;
use super::rates::{Rates, Work, SUBMISSION_SECONDS};
use super::trace::{self, DeviceClock, Event};
use crate::threads::{lock, spin};
use crate::vulkan::{self, Commands, DeviceKind, Queue, Timeline};
use crate::{Error, Result};

pub const UPLOAD: usize = 0;
pub const DOWNLOAD: usize = 1;
pub const FIRST_COMPUTE: usize = 2;

const POLL: Duration = Duration::from_millis(20);
/// A queue that finishes nothing for this long has a wedged driver.
const WEDGED: Duration = Duration::from_secs(120);
const MAX_COMMANDS_PER_BATCH: usize = 32;
const MAX_BATCHES_IN_FLIGHT: usize = 32;
/// Bounds the work that the next call finds on the device after an interrupt.
const MAX_SECONDS_IN_FLIGHT: f64 = 2.0 * SUBMISSION_SECONDS;

/// Describes a command for the trace and for pacing.
pub struct Note<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    pub bytes: usize,
    pub work: Option<Work>,
}

struct Batch {
    commands: Commands,
    value: u64,
    waits: Marks,
    length: usize,
    expected_seconds: f64,
    timed_work: Option<Work>,
    event: Option<Event>,
    submitted: f64,
}

#[derive(Default)]
struct Batches {
    open: Option<Batch>,
    flying: VecDeque<Batch>,
    spare: Vec<Commands>,
}

struct Lane {
    name: String,
    queue: Queue,
    timeline: Timeline,
    submitted: AtomicU64,
    completed: AtomicU64,
    batches: Mutex<Batches>,
}

pub struct Lanes {
    lanes: Vec<Lane>,
    device_id: usize,
    serial: u64,
    /// Why the device takes no more work.
    ended: OnceLock<Error>,
    /// Mesa's software driver finishes all its work before it hands out a timestamp.
    timestamps_drain: bool,
    pub rates: Rates,
}

impl Lanes {
    pub fn new(device: &Arc<vulkan::Device>, device_id: usize, queues: &Queues) -> Result<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let transfers = [
            ("upload".into(), queues.upload),
            ("download".into(), queues.download),
        ];
        let compute = queues
            .compute
            .iter()
            .enumerate()
            .map(|(i, id)| (format!("compute {i}"), *id));
        let lanes = transfers.into_iter().chain(compute).map(|(name, id)| {
            Ok(Lane {
                name,
                queue: Queue {
                    device: device.clone(),
                    id,
                },
                timeline: Timeline::new(device)?,
                submitted: AtomicU64::new(0),
                completed: AtomicU64::new(0),
                batches: Mutex::default(),
            })
        });
        Ok(Self {
            lanes: lanes.collect::<Result<_>>()?,
            device_id,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            ended: OnceLock::new(),
            timestamps_drain: device.adapter.caps.kind == DeviceKind::Software,
            rates: Rates::new(device.adapter.caps.kind, device.adapter.caps.cores),
        })
    }

    /// An error if the device is lost or closing.
    pub fn check(&self) -> Result<()> {
        self.ended.get().cloned().map_or(Ok(()), Err)
    }

    pub fn end(&self, why: Error) {
        let _ = self.ended.set(why);
    }

    /// A failed batch takes earlier operations' commands with it, so any failure loses the device.
    fn vital<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| {
            let lost = || match error {
                Error::DeviceLost(_) => error,
                _ => {
                    Error::DeviceLost(format!("{error} The next operation opens it again.").into())
                }
            };
            self.ended.get_or_init(lost).clone()
        })
    }

    /// Adds a command to `lane`, to run after `after`. Returns where it will have finished.
    pub fn record(
        &self,
        lane: usize,
        after: &Marks,
        note: &Note<'_>,
        command: impl FnOnce(&mut Commands),
    ) -> Result<Marks> {
        self.check()?;
        let mut waits = Marks::default();
        for (other, value) in after.iter().filter(|&(other, _)| other != lane) {
            self.flush_to(other, value)?;
            waits.raise(other, value);
        }
        let timed_work = note.work.filter(|work| self.rates.worth_timing(*work));
        let traced = trace::is_on();
        let alone = traced || timed_work.is_some();
        let seconds = note.work.map_or(0.0, |w| w.flops / self.rates.of(w.engine));

        let this = &self.lanes[lane];
        let mut batches = lock(&this.batches);
        // A watchdog times a whole submission.
        let too_long = |open: &Batch| open.expected_seconds + seconds > SUBMISSION_SECONDS;
        let delays = |open: &Batch| {
            waits
                .iter()
                .any(|(other, value)| value > open.waits.get(other).max(self.done(other)))
        };
        if batches
            .open
            .as_ref()
            .is_some_and(|open| alone || too_long(open) || delays(open))
        {
            self.submit(this, &mut batches)?;
        }
        let mut batch = match batches.open.take() {
            Some(batch) => batch,
            None => self.vital(self.begin(this, &mut batches, alone))?,
        };
        command(&mut batch.commands);
        batch.waits.merge(&waits);
        batch.length += 1;
        batch.expected_seconds += seconds;
        batch.timed_work = timed_work;
        batch.event = traced.then(|| Event {
            device: self.device_id,
            queue: this.name.clone(),
            kind: note.kind,
            name: note.name.into(),
            bytes: note.bytes,
            span: [0.0; 2],
        });
        let (value, full) = (batch.value, batch.length >= MAX_COMMANDS_PER_BATCH);
        batches.open = Some(batch);
        if alone || full || lane < FIRST_COMPUTE {
            self.submit(this, &mut batches)?;
        }
        Ok(Marks::at(lane, value))
    }

    fn begin(&self, lane: &Lane, batches: &mut Batches, timed: bool) -> Result<Batch> {
        if batches.spare.is_empty() && !batches.flying.is_empty() {
            self.retire(lane, batches, lane.timeline.value()?);
        }
        let mut commands = batches
            .spare
            .pop()
            .map_or_else(|| Commands::new(&lane.queue), Ok)?;
        commands.begin(timed)?;
        Ok(Batch {
            commands,
            value: lane.submitted.load(Ordering::Acquire) + 1,
            waits: Marks::default(),
            length: 0,
            expected_seconds: 0.0,
            timed_work: None,
            event: None,
            submitted: 0.0,
        })
    }

    fn submit(&self, lane: &Lane, batches: &mut Batches) -> Result<()> {
        self.check()?;
        let Some(mut batch) = batches.open.take() else {
            return Ok(());
        };
        let timeline = |(other, value): (usize, u64)| (&self.lanes[other].timeline, value);
        let waits: Vec<_> = batch.waits.iter().map(timeline).collect();
        batch.submitted = trace::now();
        self.vital(
            lane.queue
                .submit(&mut batch.commands, &waits, (&lane.timeline, batch.value)),
        )?;
        lane.submitted.store(batch.value, Ordering::Release);
        batches.flying.push_back(batch);
        Ok(())
    }

    fn retire(&self, lane: &Lane, batches: &mut Batches, completed: u64) {
        let finished = batches
            .flying
            .iter()
            .take_while(|batch| batch.value <= completed)
            .count();
        let stalls = self.timestamps_drain && finished < batches.flying.len();
        for batch in batches.flying.drain(..finished) {
            let is_read = !stalls || batch.event.is_some();
            let span = is_read.then(|| batch.commands.span()).flatten();
            if let (Some(work), Some([start, end])) = (batch.timed_work, span) {
                self.rates.observe(work, end - start);
            }
            if let (Some(event), Some(span)) = (batch.event, span) {
                let clock = DeviceClock {
                    serial: self.serial,
                    submitted: batch.submitted,
                };
                trace::record(Event { span, ..event }, Some(clock));
            }
            batches.spare.push(batch.commands);
        }
        lane.completed.fetch_max(completed, Ordering::AcqRel);
    }

    fn done(&self, lane: usize) -> u64 {
        self.lanes[lane].completed.load(Ordering::Acquire)
    }

    fn flush_to(&self, lane: usize, value: u64) -> Result<()> {
        let lane = &self.lanes[lane];
        if lane.submitted.load(Ordering::Acquire) >= value {
            return Ok(());
        }
        self.submit(lane, &mut lock(&lane.batches))
    }

    /// Submits whatever `marks` still needs.
    pub fn flush(&self, marks: &Marks) -> Result<()> {
        marks
            .iter()
            .try_for_each(|(lane, value)| self.flush_to(lane, value))
    }

    /// Submits everything, and returns where it will have finished.
    pub fn flush_all(&self) -> Result<Marks> {
        let mut marks = Marks::default();
        for (index, lane) in self.lanes.iter().enumerate() {
            self.flush_to(index, u64::MAX)?;
            marks.raise(index, lane.submitted.load(Ordering::Acquire));
        }
        Ok(marks)
    }

    /// Whether `marks` is known to have been reached. It does not ask the driver.
    pub fn passed(&self, marks: &Marks) -> bool {
        marks.iter().all(|(lane, value)| self.done(lane) >= value)
    }

    /// Waits for `marks`, for as long as `go_on` allows.
    pub fn wait(&self, marks: &Marks, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
        self.flush(marks)?;
        for (index, value) in marks
            .iter()
            .filter(|&(lane, value)| self.done(lane) < value)
        {
            let lane = &self.lanes[index];
            let mut polled = Ok(0);
            spin(|| {
                polled = lane.timeline.value();
                polled.as_ref().map_or(true, |&reached| reached >= value)
            });
            let reached = self.vital(polled)? >= value;
            let mut progress = (self.done(index), Instant::now());
            while !reached && !self.vital(lane.timeline.wait(value, POLL))? {
                self.check().and_then(|()| go_on())?;
                let reached = self.vital(lane.timeline.value())?;
                if reached > progress.0 {
                    progress = (reached, Instant::now());
                } else if progress.1.elapsed() > WEDGED {
                    return self.vital(Err(Error::Device("The device stopped answering.".into())));
                }
            }
            self.retire(lane, &mut lock(&lane.batches), value);
        }
        self.check()
    }

    /// An error if the device has been lost since it last answered, which leaves the contents of
    /// its mapped memory undefined.
    pub fn confirm(&self) -> Result<()> {
        self.vital(self.lanes[FIRST_COMPUTE].timeline.value())
            .map(drop)
    }

    /// Waits until `lane` has little enough in flight to take more.
    pub fn pace(&self, lane: usize, go_on: &dyn Fn() -> Result<()>) -> Result<()> {
        let oldest_in_the_way = {
            let batches = lock(&self.lanes[lane].batches);
            let mut seconds = 0.0;
            let mut newest_first = batches.flying.iter().rev().enumerate();
            newest_first.find_map(|(newer, batch)| {
                seconds += batch.expected_seconds;
                let excess = newer >= MAX_BATCHES_IN_FLIGHT || seconds > MAX_SECONDS_IN_FLIGHT;
                (excess && newer > 0).then_some(batch.value)
            })
        };
        oldest_in_the_way.map_or(Ok(()), |value| self.wait(&Marks::at(lane, value), go_on))
    }

    /// Waits for all that was submitted. False means that the driver is wedged.
    pub fn settle(&self, timeout: Duration) -> bool {
        let idle = |lane: &Lane| {
            lane.timeline
                .settle(lane.submitted.load(Ordering::Acquire), timeout)
        };
        self.lanes.iter().all(idle)
    }
}
