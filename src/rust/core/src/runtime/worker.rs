//! A device's two threads. The feeder uploads and launches, and the drainer waits and downloads,
//! so that the link works in both directions while kernels run.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{channel, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::clocks::{self, Hold};
use super::marks::Marks;
use super::{Buffer, Device, Stream, Token};
use crate::error::catching;
use crate::threads::{self, lock};
use crate::{Error, Result};

/// An idle device gives its cached memory back to other programs after this long.
const IDLE: Duration = Duration::from_secs(30);

type Work = Box<dyn FnOnce(&Stream) -> Result<()> + Send>;

pub struct Job {
    pub token: Token,
    pub outputs: Vec<Buffer>,
    pub work: Work,
}

impl Job {
    /// Returns the token, and where the job's commands will have finished.
    fn run(self, device: &Arc<Device>) -> (Token, Marks) {
        let Self {
            token,
            outputs,
            work,
        } = self;
        let stream = Stream::new(device, token);
        if let Err(error) = stream.check().and_then(|()| catching(|| work(&stream))) {
            fail(device, stream.token(), &outputs, error);
        }
        drop(outputs);
        device.queued.fetch_sub(1, Relaxed);
        device.warn_of_overflows();
        stream.finish()
    }
}

fn fail(device: &Device, token: &Token, outputs: &[Buffer], error: Error) {
    let cause = token.fail(error);
    outputs
        .iter()
        .for_each(|buffer| buffer.poison(cause.clone()));
    // Whoever cancelled an input of this job knows of it already.
    if cause != Error::cancelled() {
        // Only the first that nobody hears of is ever reported.
        const MAX_KEPT: usize = 64;
        let mut failed = lock(&device.failed);
        failed.retain(|task| !task.is_heard());
        if failed.len() < MAX_KEPT {
            failed.push(token.task());
        }
    }
}

pub struct Workers {
    pub feeder: Sender<Job>,
    pub drainer: Sender<Job>,
    threads: [JoinHandle<()>; 2],
}

impl Workers {
    pub fn start(device: &Arc<Device>) -> Result<Self> {
        let ((feeder, fed), (drainer, drained)) = (channel(), channel::<Job>());
        let (first, second) = (device.clone(), device.clone());
        let drain = move || drained.into_iter().for_each(|job| drop(job.run(&second)));
        let threads = [
            threads::spawn("ggmlvk-feed", move || feed(&first, &fed))?,
            threads::spawn("ggmlvk-drain", drain)?,
        ];
        Ok(Self {
            feeder,
            drainer,
            threads,
        })
    }

    pub fn join(self) {
        let Self {
            feeder,
            drainer,
            threads,
        } = self;
        drop((feeder, drainer));
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

impl Device {
    pub fn queued_jobs(&self) -> usize {
        self.queued.load(Relaxed)
    }

    pub(super) fn send(&self, job: Job, to: fn(&Workers) -> &Sender<Job>) {
        self.queued.fetch_add(1, Relaxed);
        let refused = match lock(&self.workers).as_ref() {
            Some(workers) => to(workers).send(job).err().map(|error| error.0),
            None => Some(job),
        };
        if let Some(job) = refused {
            self.queued.fetch_sub(1, Relaxed);
            let why = self.check().err().unwrap_or_else(Error::cancelled);
            fail(self, &job.token, &job.outputs, why);
        }
    }
}

/// What the feeder does between jobs.
#[derive(Default)]
struct Idler {
    /// The program that the last job would have hold the card's clocks.
    program: Option<Arc<Path>>,
    hold: Option<Arc<Hold>>,
}

impl Idler {
    fn follow(&mut self, job: &Job) {
        self.program.clone_from(&job.token.settings().clock_holder);
        self.hold.take_if(|_| self.program.is_none());
    }

    /// The next job, unless the device is closing.
    fn wait(&mut self, device: &Device, jobs: &Receiver<Job>) -> Option<Job> {
        let began = Instant::now();
        let until = |idle: Duration| match jobs.recv_timeout(idle.saturating_sub(began.elapsed())) {
            Err(RecvTimeoutError::Timeout) => ControlFlow::Continue(()),
            outcome => ControlFlow::Break(outcome.ok()),
        };
        let mut idle = || {
            until(clocks::BEGINS_AFTER)?;
            self.hold = self
                .program
                .as_ref()
                .and_then(|program| Hold::on(device.caps(), program));
            until(IDLE.min(clocks::ends_after()))?;
            let _ = device.trim();
            until(clocks::ends_after())?;
            self.hold = None;
            // Garbage collections go on returning memory to the pool.
            loop {
                until(began.elapsed() + IDLE)?;
                let _ = device.trim();
            }
        };
        let ControlFlow::<_, Infallible>::Break(job) = idle();
        job
    }
}

fn feed(device: &Arc<Device>, jobs: &Receiver<Job>) {
    // Jobs that follow each other closely share a submission.
    const MAX_UNSETTLED: usize = 64;
    let (mut unsettled, mut idler) = (Vec::new(), Idler::default());
    loop {
        let job = match jobs.try_recv() {
            Ok(job) => job,
            Err(TryRecvError::Disconnected) => break,
            Err(TryRecvError::Empty) => {
                settle(device, std::mem::take(&mut unsettled));
                let mut next = None;
                threads::spin(|| {
                    next = jobs.try_recv().ok();
                    next.is_some()
                });
                match next.or_else(|| idler.wait(device, jobs)) {
                    Some(job) => job,
                    None => break,
                }
            }
        };
        idler.follow(&job);
        let (token, marks) = job.run(device);
        if !device.lanes.passed(&marks) {
            unsettled.push((token, marks));
        }
        if unsettled.len() >= MAX_UNSETTLED {
            settle(device, std::mem::take(&mut unsettled));
        }
    }
    settle(device, unsettled);
}

/// Submits the jobs' commands, and has the drainer hold each token until they have run.
fn settle(device: &Device, jobs: Vec<(Token, Marks)>) {
    for (token, marks) in jobs {
        // A failure here loses the device, which the wait reports.
        let _ = device.lanes.flush(&marks);
        let work = Box::new(move |stream: &Stream| stream.wait(&marks));
        device.send(
            Job {
                token,
                outputs: Vec::new(),
                work,
            },
            |workers| &workers.drainer,
        );
    }
}
