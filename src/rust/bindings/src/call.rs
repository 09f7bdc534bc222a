//! Runs the core's calls for R, which waits for them in short turns so that it can be interrupted.
//!
//! An entry point's reply is its value, or else a list of one of these classes:
//! - `ggmlvk_failure`: an error.
//! - `ggmlvk_pending`: the call goes on. R gives its `id` to `call_wait()` for the next reply, and
//!   to `call_end()` however the wait ends.
//! - `ggmlvk_started`: as `ggmlvk_pending`, with the `value`, for a call that R waits for later.
//! - `ggmlvk_logged`: the `value`, with lines in the log that R should print first.

use std::collections::BTreeMap;
use std::time::Duration;

use extendr_api::prelude::*;
use ggmlvk_core::api::{self, log, Call, MatrixMut, Options};

use crate::context::context;
use crate::loans::Loans;
use crate::reply::{classed, reply, Error, RState, Result, TURN};
use crate::values::Fields;
use crate::{object, options, report};

type Advance = Box<dyn FnMut(Duration, bool) -> Result<Option<Robj>>>;

/// A call, and how to make R's value of what it gives. Dropping it stops the call.
pub struct Started {
    advance: Advance,
    watch: api::Watch,
    must_finish: bool,
}

impl Started {
    /// R waits until all the call's work has run.
    pub fn finishing<T: 'static, V: Into<Robj>>(
        call: Call<T>,
        convert: impl FnOnce(T) -> V + 'static,
    ) -> Self {
        Self {
            must_finish: true,
            ..Self::queueing(call, convert)
        }
    }

    /// R goes on as soon as the work is queued, unless that uses R's memory.
    pub fn queueing<T: 'static, V: Into<Robj>>(
        call: Call<T>,
        convert: impl FnOnce(T) -> V + 'static,
    ) -> Self {
        let watch = call.watch();
        let (mut call, mut convert) = (Some(call), Some(convert));
        let advance = move |timeout, detaches: bool| {
            let running = call.as_mut().ok_or_else(Error::cancelled)?;
            let Some(value) = running.advance(timeout)? else {
                return Ok(None);
            };
            call.take_if(|_| detaches)
                .into_iter()
                .for_each(Call::detach);
            Ok(convert.take().map(|convert| convert(value).into()))
        };
        Self {
            advance: Box::new(advance),
            watch,
            must_finish: false,
        }
    }

    /// For a call that only makes `result`. R gets its [`values`].
    pub fn making(result: MatrixMut, call: impl FnOnce(MatrixMut) -> Call<()>) -> Self {
        Self::queueing(call(result.clone()), move |()| values(&result))
    }

    /// The value, if it comes within `timeout`. If it `detaches`, the work then goes on by itself.
    pub fn advance(&mut self, timeout: Duration, detaches: bool) -> Result<Option<Robj>> {
        (self.advance)(timeout, detaches)
    }

    pub fn watch(&self) -> api::Watch {
        self.watch.clone()
    }
}

/// The handle of a resident result that has been made, and otherwise `NULL`.
pub fn values(result: &MatrixMut) -> Robj {
    let made = match result {
        MatrixMut::Resident(result) => result.get(),
        MatrixMut::Host(_) => None,
    };
    made.map_or_else(|| ().into(), |matrix| object::handle_for(matrix.into()))
}

/// A call that R has yet to hear the end of.
struct Running {
    name: String,
    started: Started,
    value: Option<Robj>,
    /// This comes last, so that the call has been stopped when the lease is revoked.
    _loans: Loans,
}

struct Waiting {
    last_id: i32,
    calls: BTreeMap<i32, Running>,
}

static WAITING: RState<Waiting> = RState::new(Waiting {
    last_id: 0,
    calls: BTreeMap::new(),
});

impl Running {
    fn new(name: String, mut started: Started, loans: Loans, wait: bool) -> Self {
        started.must_finish |= wait || !loans.is_empty();
        Self {
            name,
            started,
            value: None,
            _loans: loans,
        }
    }

    /// Waits for one turn, and returns the next reply.
    fn turn(mut self, id: Option<i32>) -> Result<Robj> {
        let must_finish = self.started.must_finish;
        if self.value.is_none() {
            self.value = self.started.advance(TURN, !must_finish)?;
        }
        let is_done =
            self.value.is_some() && (!must_finish || self.started.watch.is_finished(TURN)?);
        match self.value.take_if(|_| is_done) {
            Some(value) if must_finish && log::is_pending() => {
                Ok(classed("ggmlvk_logged", list!(value = value)))
            }
            Some(value) => Ok(value),
            None => {
                let (name, progress) = (self.name.clone(), self.started.watch.progress());
                Ok(classed(
                    "ggmlvk_pending",
                    list!(id = self.keep(id), op = name, progress = progress),
                ))
            }
        }
    }

    /// Returns as soon as there is a value.
    fn start(mut self) -> Result<Robj> {
        let value = self.started.advance(Duration::MAX, false)?;
        let value = value.ok_or_else(Error::cancelled)?;
        self.value = Some(().into());
        Ok(classed(
            "ggmlvk_started",
            list!(id = self.keep(None), value = value),
        ))
    }

    fn keep(self, id: Option<i32>) -> i32 {
        WAITING.with(|waiting| {
            let id = id.unwrap_or_else(|| {
                waiting.last_id = waiting.last_id.wrapping_add(1).max(0);
                waiting.last_id
            });
            waiting.calls.insert(id, self);
            id
        })
    }
}

/// The body of an entry point. `given` is what `native_options()` makes in R.
pub fn run(given: &List, start: impl FnOnce(&mut Loans, &Options) -> Result<Started>) -> Robj {
    reply(|| {
        let (options, mut loans) = (options::read(given)?, Loans::default());
        let started = start(&mut loans, &options)?;
        // With no reason, the call is housekeeping and leaves the report alone.
        if let Some(reason) = given.field("reason").as_str() {
            report::follow(started.watch(), reason);
        }
        let wait = given.field("wait");
        let running = Running::new(options.name, started, loans, !wait.is_null());
        match wait.as_str() {
            Some("later") => running.start(),
            _ => running.turn(None),
        }
    })
}

/// R's finalizers may run while a call is advanced or dropped, so it is taken out first.
fn take(id: i32) -> Option<Running> {
    WAITING.with(|waiting| waiting.calls.remove(&id))
}

#[extendr]
fn call_wait(id: i32) -> Robj {
    reply(|| take(id).ok_or_else(Error::cancelled)?.turn(Some(id)))
}

/// Stops what is left of a call. After this no thread touches R's memory on its behalf.
#[extendr]
fn call_end(id: i32) {
    drop(take(id));
}

/// Stops every call, for a shutdown that interrupts a wait.
pub fn end_all() {
    drop(WAITING.with(|waiting| std::mem::take(&mut waiting.calls)));
}

/// Ends when all queued work has. If `strict`, an error of that work fails it.
#[extendr]
fn synchronize(options: List, strict: bool) -> Robj {
    run(&options, |_, options| {
        Ok(Started::finishing(
            api::synchronize(context(), strict, options),
            |()| (),
        ))
    })
}

extendr_module! {
    mod call;
    fn call_wait;
    fn call_end;
    fn synchronize;
}
