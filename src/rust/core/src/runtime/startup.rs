//! Finds the devices on a thread of its own, so that a driver that hangs cannot hang the caller.

use std::sync::mpsc::{channel, Receiver, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::error::{catching, Remedy};
use crate::{threads, Error, Result};

/// A driver that has to wake several cards takes some seconds.
pub const START_TIMEOUT: Duration = Duration::from_secs(30);

/// Work that may never end.
pub struct Startup<T> {
    thread: Option<JoinHandle<()>>,
    outcome: Receiver<Result<T>>,
    deadline: Instant,
}

impl<T: Send + 'static> Startup<T> {
    pub fn begin(
        timeout: Duration,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Self> {
        let (sender, outcome) = channel();
        let thread = threads::spawn("ggmlvk-control", move || drop(sender.send(catching(work))))?;
        Ok(Self {
            thread: Some(thread),
            outcome,
            deadline: Instant::now() + timeout,
        })
    }

    /// The outcome, if the work ends within `patience` and before the deadline.
    pub fn wait(&mut self, patience: Duration) -> Option<Result<T>> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let outcome = match self.outcome.recv_timeout(patience.min(left)) {
            Ok(outcome) => outcome,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => Err(Error::internal("a start was lost")),
        };
        self.thread
            .take()
            .into_iter()
            .for_each(|thread| drop(thread.join()));
        Some(outcome)
    }

    /// An error once the deadline has passed. The work may still end later.
    pub fn check(&self) -> Result<()> {
        match Instant::now() < self.deadline {
            true => Ok(()),
            false => Err(Error::Device(Remedy::ChooseDriver.after(
                "A Vulkan driver or layer does not answer when asked for its devices.",
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_hangs_is_overdue_and_its_late_outcome_still_counts() {
        let (release, released) = channel();
        let hang = move || released.recv().map_err(Error::internal);
        let mut startup = Startup::begin(Duration::ZERO, hang).unwrap();
        assert!(startup.wait(Duration::MAX).is_none());
        assert!(matches!(startup.check(), Err(Error::Device(_))));
        release.send(7).unwrap();
        let outcome = std::iter::repeat_with(|| startup.wait(Duration::MAX))
            .flatten()
            .next();
        assert_eq!(outcome, Some(Ok(7)));
    }
}
