//! A device's two threads. The feeder uploads and launches, and the drainer waits and downloads,
//! so that the link works in both directions while kernels run.

use std::sync::mpsc::{channel, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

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
    pub(super) fn send(&self, job: Job, to: fn(&Workers) -> &Sender<Job>) {
        let refused = match lock(&self.workers).as_ref() {
            Some(workers) => to(workers).send(job).err().map(|error| error.0),
            None => Some(job),
        };
        if let Some(job) = refused {
            let why = self.check().err().unwrap_or_else(Error::cancelled);
            fail(self, &job.token, &job.outputs, why);
        }
    }
}

fn feed(device: &Arc<Device>, jobs: &Receiver<Job>) {
    // Jobs that follow each other closely share a submission.
    const MAX_UNSETTLED: usize = 64;
    let mut unsettled = Vec::new();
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
                match next.map_or_else(|| jobs.recv_timeout(IDLE), Ok) {
                    Ok(job) => job,
                    Err(RecvTimeoutError::Disconnected) => break,
                    Err(RecvTimeoutError::Timeout) => {
                        let _ = device.trim();
                        continue;
                    }
                }
            }
        };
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
