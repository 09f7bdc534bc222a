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

type Advance = Box<dyn FnMut(Duration) -> Result<Option<Robj>>>;

/// A call, and how to make R's value of what it gives.
pub struct Started<T> {
    call: Call<T>,
    convert: Box<dyn FnOnce(T) -> Robj>,
    must_finish: bool,
}

impl<T> Started<T> {
    /// R waits until all the call's work has run.
    pub fn finishing<V: Into<Robj>>(call: Call<T>, convert: impl FnOnce(T) -> V + 'static) -> Self {
        Self {
            must_finish: true,
            ..Self::queueing(call, convert)
        }
    }

    /// R goes on as soon as the work is queued, unless that uses R's memory.
    pub fn queueing<V: Into<Robj>>(call: Call<T>, convert: impl FnOnce(T) -> V + 'static) -> Self {
        Self {
            call,
            convert: Box::new(|value| convert(value).into()),
            must_finish: false,
        }
    }
}

impl Started<()> {
    /// For a call that only makes `result`. R gets its [`values`].
    pub fn making(result: MatrixMut, call: impl FnOnce(MatrixMut) -> Call<()>) -> Self {
        Self::queueing(call(result.clone()), move |()| values(&result))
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
    /// Owns the call, and gives its value. Dropping it stops the call.
    advance: Advance,
    watch: api::Watch,
    value: Option<Robj>,
    must_finish: bool,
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
    fn new<T: 'static>(name: String, started: Started<T>, loans: Loans, wait: bool) -> Self {
        let must_finish = started.must_finish || wait || !loans.is_empty();
        let watch = started.call.watch();
        let (mut call, mut convert) = (Some(started.call), Some(started.convert));
        let advance = move |timeout| {
            let running = call.as_mut().ok_or_else(Error::cancelled)?;
            let Some(value) = running.advance(timeout)? else {
                return Ok(None);
            };
            call.take_if(|_| !must_finish)
                .into_iter()
                .for_each(Call::detach);
            Ok(convert.take().map(|convert| convert(value)))
        };
        Self {
            name,
            advance: Box::new(advance),
            watch,
            value: None,
            must_finish,
            _loans: loans,
        }
    }

    /// Waits for one turn, and returns the next reply.
    fn turn(mut self, id: Option<i32>) -> Result<Robj> {
        if self.value.is_none() {
            self.value = (self.advance)(TURN)?;
        }
        let is_done =
            self.value.is_some() && (!self.must_finish || self.watch.is_finished(TURN)?);
        match self.value.take_if(|_| is_done) {
            Some(value) if self.must_finish && log::is_pending() => {
                Ok(classed("ggmlvk_logged", list!(value = value)))
            }
            Some(value) => Ok(value),
            None => {
                let (name, progress) = (self.name.clone(), self.watch.progress());
                Ok(classed(
                    "ggmlvk_pending",
                    list!(id = self.keep(id), op = name, progress = progress),
                ))
            }
        }
    }

    /// Returns as soon as there is a value.
    fn start(mut self) -> Result<Robj> {
        let value = (self.advance)(Duration::MAX)?.ok_or_else(Error::cancelled)?;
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
pub fn run<T: 'static>(
    given: &List,
    start: impl FnOnce(&mut Loans, &Options) -> Result<Started<T>>,
) -> Robj {
    reply(|| {
        let (options, mut loans) = (options::read(given)?, Loans::default());
        let started = start(&mut loans, &options)?;
        // With no reason, the call is housekeeping and leaves the report alone.
        if let Some(reason) = given.field("reason").as_str() {
            report::follow(started.call.watch(), reason);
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
