//! The two ways to run an operation: awaited by R, or queued and left to finish.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use extendr_api::prelude::*;
use extendr_ffi::REAL;
use ggmlvk_core::linalg::Resident;
use ggmlvk_core::runtime::{lifecycle, Device, HostMatrix, HostResult, Run, Stream, Task, Token};
use ggmlvk_core::threads::lock;

use crate::reply::{not_forked, reply, Error, RState, Result};
use crate::{garbage, options, registry, report, values};

/// R checks for interrupts between waits of this length.
pub const WAIT: Duration = Duration::from_millis(20);

type Answer = Arc<Mutex<Option<Vec<f64>>>>;

struct Awaited {
    task: Task,
    /// The R objects that the task's lease covers.
    kept: Vec<Robj>,
    answer: Answer,
}

static AWAITED: RState<(i32, BTreeMap<i32, Awaited>)> = RState::new((0, BTreeMap::new()));

fn with_awaited<T>(id: i32, access: impl FnOnce(&mut Awaited) -> T) -> Result<T> {
    AWAITED
        .with(|(_, all)| all.get_mut(&id).map(access))
        .ok_or_else(Error::cancelled)
}

/// An operation that R waits for, and that may therefore use R's memory.
pub struct Running {
    id: i32,
    task: Task,
    pub token: Token,
}

impl Running {
    fn keep(&self, x: &Robj) -> Result<()> {
        let kept = x.clone();
        with_awaited(self.id, |awaited| awaited.kept.push(kept))
    }

    /// Lends a double, integer or logical vector as a matrix of this shape.
    pub fn matrix(&self, x: &Robj, [rows, cols]: [usize; 2]) -> Result<HostMatrix> {
        self.keep(x)?;
        // SAFETY: `x` is kept until the lease has been revoked, and R is waiting meanwhile.
        Ok(unsafe {
            match values::cells(x)? {
                Run::Real(cells) => HostMatrix::real(cells, rows, cols, self.task.lease()),
                Run::Integer(cells) => HostMatrix::integer(cells, rows, cols, self.task.lease()),
            }
        })
    }

    /// Lends a vector from `unset_doubles()` to be written as a matrix of this shape.
    pub fn result(&self, x: &Robj, [rows, cols]: [usize; 2]) -> Result<HostResult> {
        if !x.is_real() || x.len() != rows * cols {
            return Err(Error::internal("a result of the wrong size"));
        }
        self.keep(x)?;
        // SAFETY: as in `matrix`, and nothing else refers to a fresh result.
        Ok(unsafe { HostResult::new(REAL(x.get()), rows, cols, self.task.lease()) })
    }

    /// Queues a job whose few numbers become the value of `await()` in R.
    pub fn answer(
        &self,
        device: &Device,
        work: impl FnOnce(&Stream) -> Result<Vec<f64>> + Send + 'static,
    ) -> Result<()> {
        let answer = with_awaited(self.id, |awaited| awaited.answer.clone())?;
        device.queue(&self.token, &[], move |stream| {
            work(stream).map(|found| *lock(&answer) = Some(found))
        });
        Ok(())
    }
}

/// The body of an entry point that `await()` calls. `start` queues the work.
pub fn awaited<T: Into<Robj>>(id: i32, start: impl FnOnce(&Running) -> Result<T>) -> Robj {
    reply(|| {
        let task = with_awaited(id, |awaited| awaited.task.clone())?;
        start(&Running {
            id,
            token: task.token(),
            task,
        })
    })
}

/// The body of an entry point that queues the making of a resident matrix and returns its values.
pub fn queued(op: &str, start: impl FnOnce(&Token) -> Result<Resident>) -> Robj {
    reply(|| {
        not_forked().and_then(|()| options::apply())?;
        let task = Task::detached(op);
        let token = task.token();
        let matrix = start(&token)?;
        if !token.has_bands() {
            matrix.note(&token);
        }
        report::on_devices(task, "an operand is resident");
        let placement = matrix.placement.clone();
        let values = registry::values_of(matrix);
        drop(token);
        garbage::collect_if_due(&placement);
        Ok(values)
    })
}

/// Without a `reason`, the task is housekeeping and leaves the report alone.
#[extendr]
fn task_new(op: &str, reason: Option<&str>) -> Robj {
    reply(|| {
        not_forked().and_then(|()| options::apply())?;
        let task = Task::new(op);
        if let Some(reason) = reason {
            report::on_devices(task.clone(), reason);
        }
        Ok(AWAITED.with(|(last, all)| {
            *last = last.wrapping_add(1).max(0);
            all.insert(
                *last,
                Awaited {
                    task,
                    kept: Vec::new(),
                    answer: Answer::default(),
                },
            );
            *last
        }))
    })
}

#[extendr]
fn task_wait(id: i32) -> Robj {
    reply(|| with_awaited(id, |awaited| awaited.task.clone())?.wait(WAIT))
}

#[extendr]
fn task_progress(id: i32) -> Option<f64> {
    with_awaited(id, |awaited| awaited.task.progress())
        .ok()
        .flatten()
}

#[extendr]
fn task_answer(id: i32) -> Robj {
    reply(|| {
        Ok(with_awaited(id, |awaited| lock(&awaited.answer).take())?
            .map_or(Robj::from(()), Robj::from))
    })
}

/// Cancels what is left of the task. After this no thread touches R's memory on its behalf.
#[extendr]
fn task_end(id: i32) {
    if let Some(awaited) = AWAITED.with(|(_, all)| all.remove(&id)) {
        awaited.task.cancel();
    }
}

/// Cancels every awaited task, for a shutdown that interrupts a wait.
pub fn cancel_all() {
    AWAITED.with(|(_, all)| all.values().for_each(|awaited| awaited.task.cancel()));
}

/// Ends when all queued work has. If `strict`, an error of that work fails it.
#[extendr]
fn synchronize(task: i32, strict: bool) -> Robj {
    awaited(task, |running| {
        for device in lifecycle::open_devices()? {
            device.synchronize(&running.token, strict);
        }
        Ok(())
    })
}

extendr_module! {
    mod task;
    fn task_new;
    fn task_wait;
    fn task_progress;
    fn task_answer;
    fn task_end;
    fn synchronize;
}
