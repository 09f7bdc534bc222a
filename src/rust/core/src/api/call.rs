//! A routine under way. The caller drives it in short waits, and can give up between them.

use std::cell::Cell;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::error::catching;
use crate::runtime::{Report, Task};
use crate::{Error, Result};

type Routine<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

thread_local!(static IN_CALL: Cell<bool> = const { Cell::new(false) });

/// Whether this thread is inside a routine, which may call the host's BLAS. A BLAS that stands on
/// this crate must pass such calls on.
pub fn is_in_call() -> bool {
    IN_CALL.get()
}

/// Runs a step of a routine. A panic becomes an error.
pub(super) fn in_call<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = IN_CALL.replace(true);
    let value = catching(step);
    IN_CALL.set(before);
    value
}

/// A call has its value once it has queued all its work, and is finished once that work has run.
/// A resident result can be used as soon as there is a value, and a host result when it is finished.
///
/// Dropping a call stops what is left of it, unless it is detached.
#[must_use = "a call does nothing until it is advanced"]
pub struct Call<T> {
    task: Task,
    routine: Option<Routine<T>>,
    detached: bool,
}

/// Follows a call's work, whatever becomes of the call.
#[derive(Clone)]
pub struct Watch(Task);

impl<T> Call<T> {
    /// `routine` holds one token of `task`.
    pub(super) fn new(task: Task, routine: Routine<T>) -> Self {
        Self {
            task,
            routine: Some(routine),
            detached: false,
        }
    }

    /// Runs the routine on this thread. It gives the value once, or `None` after about `timeout`.
    pub fn advance(&mut self, timeout: Duration) -> Result<Option<T>> {
        let started = Instant::now();
        let routine = self
            .routine
            .as_mut()
            .ok_or_else(|| Error::internal("a call gave its value twice"))?;
        // A routine waits for one thing only, which is that the jobs that it has queued end.
        while self
            .task
            .wait(1, timeout.saturating_sub(started.elapsed()))?
        {
            let polled = in_call(|| {
                Ok(routine
                    .as_mut()
                    .poll(&mut Context::from_waker(Waker::noop())))
            })?;
            if let Poll::Ready(value) = polled {
                self.routine = None;
                return value.map(Some);
            } else if started.elapsed() >= timeout {
                break;
            }
        }
        Ok(None)
    }

    /// Blocks until the call is finished.
    pub fn wait(mut self) -> Result<T> {
        const TURN: Duration = Duration::from_secs(1);
        loop {
            if let Some(value) = self.advance(TURN)? {
                while !self.watch().is_finished(TURN)? {}
                return Ok(value);
            }
        }
    }

    pub fn watch(&self) -> Watch {
        Watch(self.task.clone())
    }

    /// Leaves the work of a call that has given its value to finish. If that fails, its results
    /// give the error, and so does the next strict [`synchronize`](super::synchronize).
    pub fn detach(mut self) {
        self.detached = self.routine.is_none();
    }
}

impl<T> Drop for Call<T> {
    fn drop(&mut self) {
        if !self.detached {
            self.task.stop(Error::cancelled());
        }
    }
}

impl Watch {
    /// Whether all the work has run within `timeout`, or its first error.
    pub fn is_finished(&self, timeout: Duration) -> Result<bool> {
        self.0.wait(0, timeout)
    }

    /// The finished fraction, for work that counts its steps.
    pub fn progress(&self) -> Option<f64> {
        self.0.progress()
    }

    pub fn report(&self) -> Report {
        self.0.report()
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::api::testing::hold_queues;
    use crate::api::*;
    use crate::testing::*;

    #[test]
    fn a_panic_is_an_internal_error() {
        let call = Context::default().call(&Options::default(), async |_| -> Result<()> {
            panic!("a bug")
        });
        assert_eq!(call.wait(), Err(Error::internal("a bug")));
    }

    #[test]
    fn a_queued_call_keeps_the_options_that_it_was_made_with() {
        on_devices(Precision::F64, &[0], |test| {
            // A tight limit splits the depth in fewer ways, which changes the order of the sums.
            let x = test.placed(&random(20_000, 9, 1), &[0]);
            let queue = |memory_limit, emulate| {
                let to = new_result(9, 9, false);
                let options = Options {
                    memory_limit,
                    emulate,
                    ..Options::default()
                };
                let mut call = gemm(
                    test.context,
                    Product::new(x.clone(), None, [true, false]),
                    to.clone(),
                    &options,
                );
                while call.advance(Duration::MAX).unwrap().is_none() {}
                call.detach();
                to
            };
            let settings = [(None, None), (Some(1 << 21), None), (None, Some(true))];
            let alone = settings.map(|(limit, emulate)| test.fetch(queue(limit, emulate)).cells);
            assert_ne!(alone[0], alone[2]);
            let hold = hold_queues(test.context).unwrap();
            let together = settings.map(|(limit, emulate)| queue(limit, emulate));
            drop(hold);
            assert_eq!(together.map(|to| test.fetch(to).cells), alone);
        });
    }

    #[test]
    fn two_threads_can_copy_between_two_devices_in_opposite_directions() {
        on_devices(Precision::F32, &[0], |test| {
            let x = test.rounded(random(5, 3, 1));
            // Two logical devices on one card, so that one card is enough.
            let there = |weights: [f64; 2]| Options {
                weights: Some(weights.into()),
                ..options(Precision::F32, &[0, 0])
            };
            std::thread::scope(|scope| {
                for (from, to) in [([1.0, 0.0], [0.0, 1.0]), ([0.0, 1.0], [1.0, 0.0])] {
                    let (x, there) = (&x, &there);
                    scope.spawn(move || {
                        let source = test.upload(x, &there(from));
                        let moves = (0..1000).map(|_| {
                            let moved = new_result(5, 3, false);
                            let mut call = copy(
                                test.context,
                                source.clone(),
                                0..5,
                                moved.clone(),
                                &there(to),
                            );
                            call.advance(Duration::MAX).unwrap();
                            (call, moved)
                        });
                        for (call, moved) in moves.collect::<Vec<_>>() {
                            assert_eq!(
                                call.watch().is_finished(Duration::from_secs(120)),
                                Ok(true)
                            );
                            assert_eq!(test.fetch(moved).cells, x.cells);
                        }
                    });
                }
            });
        });
    }
}
