//! Runs the operations that have the host's threads for their back end.
//!
//! Such an operation is one function. It looks at the size of a call and asks [`Gate::admit`], reads
//! the other arguments, allocates its result and gives the work to [`Gate::run`]. R may jump out of
//! any step but the last, so nothing outside that may need dropping.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::LazyLock;

use extendr_api::{extendr, extendr_module};
use ggmlvk_core::api::log::{self, Level};
use ggmlvk_core::api::threaded::{self, Finished, Team, Unfinished};
use ggmlvk_core::api::{catching, forked, Error};

use crate::args::{require, Args, Declined, LEAST_VALUES, TINY_CELLS};
use crate::caller::Caller;
use crate::options::{self, wish, Wish};
use crate::rapi::{self, SEXP, SEXPTYPE};
use crate::reply::RState;
use crate::{report, route};

/// What R's half of the runner takes for a job.
const JOB_SECONDS: f64 = 2e-4;
/// What the first job takes, with the loading of that code and a proof.
const FIRST_SECONDS: f64 = 0.01;
/// A script with this many values is likely to have work for a device too.
const LARGE_VALUES: usize = 1 << 22;
/// One pass over fewer values is not worth waking the threads, nor a line in the report.
pub const PASS_VALUES: usize = 1 << 19;
/// R's own loops take about as long over this many steps as a first job does.
pub const STANDBY_STEPS: f64 = 1e7;

pub struct ThreadOp {
    pub name: &'static str,
    pub serve: fn(&Args, &Gate) -> Served<SEXP>,
    /// Whether it only gets the long work that the package has chosen not to give a device.
    pub is_standby: bool,
    standing: RState<Standing>,
}

#[derive(Clone, Copy)]
struct Standing {
    /// A job is tried once the calls that were left to R would have spared its cost. A job that
    /// ends with R's own code has to be earned again.
    credit: f64,
    has_served: bool,
    /// Whether it has given the results of this process's R, unless that is yet to be tried.
    is_proven: Option<bool>,
}

impl ThreadOp {
    /// For an operation whose results R's manual settles.
    pub const fn new(name: &'static str, serve: fn(&Args, &Gate) -> Served<SEXP>) -> Self {
        Self::with_proof(name, serve, Some(true))
    }

    /// For one that rounds as some versions and builds of R do. Its declaration has a `proof`.
    pub const fn unproven(name: &'static str, serve: fn(&Args, &Gate) -> Served<SEXP>) -> Self {
        Self::with_proof(name, serve, None)
    }

    /// For one that also has a plan for devices, which is asked first. It needs a proof too.
    pub const fn standby(name: &'static str, serve: fn(&Args, &Gate) -> Served<SEXP>) -> Self {
        let mut op = Self::unproven(name, serve);
        op.is_standby = true;
        op
    }

    const fn with_proof(
        name: &'static str,
        serve: fn(&Args, &Gate) -> Served<SEXP>,
        is_proven: Option<bool>,
    ) -> Self {
        let standing = RState::new(Standing {
            credit: -FIRST_SECONDS,
            has_served: false,
            is_proven,
        });
        Self {
            name,
            serve,
            is_standby: false,
            standing,
        }
    }

    pub fn set_proven(&self, is_proven: Option<bool>) {
        self.standing.with(|own| own.is_proven = is_proven);
    }

    fn standing(&self) -> Standing {
        self.standing.with(|own| *own)
    }
}

/// Why an operation has given no value.
pub enum Left {
    Declined(Declined),
    Small,
    /// The option `ggmlvk.device` is `"cpu"`.
    Unwanted,
    NeedsJob,
    /// This operation, which is or serves the one that was called, needs its proof first.
    NeedsProof(&'static str),
    Unfinished(Unfinished),
}

impl From<Declined> for Left {
    fn from(declined: Declined) -> Self {
        Self::Declined(declined)
    }
}

pub type Served<T> = Result<T, Left>;

#[derive(Clone, Copy)]
pub enum Stage {
    /// A mask's first question.
    Offer(Caller),
    Job,
    /// A job that is a part of the operation's proof.
    Proof,
}

/// Stands between an operation and the threads, for one call.
pub struct Gate {
    op: &'static ThreadOp,
    stage: Stage,
    /// The call's largest operand or result.
    values: Cell<usize>,
    is_forced: Cell<bool>,
    needs_job: Cell<bool>,
    protected: Cell<c_int>,
    threads: Cell<usize>,
    started: Cell<f64>,
}

extern "C" {
    fn ggmlvk_is_interrupted() -> c_int;
    fn ggmlvk_resume_interrupt() -> !;
}

static FIRST_PROCESS: LazyLock<u32> = LazyLock::new(std::process::id);

/// Notes which process has loaded the package.
#[extendr]
fn claim_process() {
    LazyLock::force(&FIRST_PROCESS);
}

static CALLS: RState<f64> = RState::new(0.0);

/// How many calls the threads have served.
#[extendr]
fn threaded_calls() -> f64 {
    CALLS.with(|calls| *calls)
}

struct Session;

impl threaded::Caller for Session {
    fn threads(&self) -> Result<Option<usize>, Error> {
        // Forked children already run side by side.
        match *FIRST_PROCESS != std::process::id() || forked() {
            true => Ok(Some(1)),
            false => options::threads(),
        }
    }

    fn is_interrupted(&self) -> bool {
        // SAFETY: a team asks on R's thread, and this does not jump.
        unsafe { ggmlvk_is_interrupted() != 0 }
    }
}

/// How many threads would share long work.
pub fn thread_count() -> usize {
    Team::new(&Session).threads().unwrap_or(1)
}

impl Gate {
    /// Makes the call. R's thread goes on with any interrupt's jump once all threads have stopped.
    /// The value is not protected. With it comes whether the call's size is reason enough to leave
    /// it to R.
    pub fn open(op: &'static ThreadOp, stage: Stage, args: &Args) -> (Served<SEXP>, bool) {
        let gate = Self {
            op,
            stage,
            values: Cell::new(0),
            is_forced: Cell::new(false),
            needs_job: Cell::new(false),
            protected: Cell::new(0),
            threads: Cell::new(0),
            started: Cell::new(0.0),
        };
        let served = (op.serve)(args, &gate);
        // SAFETY: this is R's thread, the count is of its own objects, and no frame that R jumps
        // over has anything to drop.
        unsafe {
            if gate.protected.get() > 0 {
                rapi::Rf_unprotect(gate.protected.get());
            }
            if let Err(Left::Unfinished(Unfinished::Interrupted)) = served {
                ggmlvk_resume_interrupt();
            }
        }
        if served.is_ok() && !matches!(stage, Stage::Proof) {
            op.standing
                .with(|own| (own.credit, own.has_served) = (0.0, true));
            CALLS.with(|calls| *calls += 1.0);
            let (threads, is_forced) = (gate.threads.get(), gate.is_forced.get());
            report::on_threads(op.name, threads, is_forced, gate.started.get());
        }
        (
            served,
            gate.values.get() <= TINY_CELLS && !gate.is_forced.get(),
        )
    }

    /// Goes on if a call with this many `values` belongs on the threads, which would spare about
    /// this many `nanoseconds` of R's own time for each.
    pub fn admit(&self, args: &Args, values: usize, nanoseconds: f64) -> Served<()> {
        self.values.set(values);
        if let Stage::Proof = self.stage {
            return Ok(());
        } else if values < LEAST_VALUES {
            return Err(Declined::NotOurs.into());
        }
        let is_forced = match wish().map_err(|error| Left::Unfinished(error.into()))? {
            Wish::Host => return Err(Left::Unwanted),
            wish => wish != Wish::Auto,
        };
        self.is_forced.set(is_forced);
        let Stage::Offer(caller) = self.stage else {
            return Ok(());
        };
        let (standing, spared) = (self.op.standing(), values as f64 * nanoseconds * 1e-9);
        let is_ready = || {
            standing.is_proven.is_some() && caller.is_unwatched() && !log::is_enabled(Level::Info)
        };
        if (is_forced || spared > 0.0) && is_ready() && !caller.has_others(args.frame()) {
            return Ok(());
        }
        // A first job readies such a mask for all the calls that follow.
        let readies = caller.needs_no_job() && !standing.has_served;
        let gain = spared - if readies { 0.0 } else { JOB_SECONDS };
        let credit = standing.credit + gain.max(0.0);
        let is_due = is_forced || gain > 0.0 && credit >= 0.0;
        (self.op.standing).with(|own| own.credit = if is_due { -FIRST_SECONDS } else { credit });
        self.needs_job.set(true);
        match is_due {
            false => Err(Left::Small),
            // The arguments may yet show that there is nothing for a job to do.
            true if caller.needs_no_job() => Ok(()),
            true => Err(Left::NeedsJob),
        }
    }

    /// Whether one pass over this many `values` could be worth the threads.
    pub fn is_long_pass(&self, values: usize) -> bool {
        values >= PASS_VALUES || matches!(self.stage, Stage::Proof)
    }

    /// Whether the call has no argument but those that have been read. A job's call has been checked.
    pub fn has_read_all(&self, args: &Args) -> bool {
        !matches!(self.stage, Stage::Offer(_)) || args.are_all_read()
    }

    /// As [`Gate::admit`], for a pass that one thread does no faster than R. It has read the
    /// arguments that it knows, so its job will not end with R's own code and need not be earned again.
    pub fn admit_pass(&self, args: &Args, values: usize, nanoseconds: f64) -> Served<()> {
        let is_worth_it = || values >= PASS_VALUES && args.are_all_read() && thread_count() > 1;
        let is_offer = matches!(self.stage, Stage::Offer(_));
        require(!is_offer || is_worth_it(), Declined::NotOurs)?;
        let admitted = self.admit(args, values, nanoseconds / 2.0);
        if let Err(Left::NeedsJob) = admitted {
            self.op.standing.with(|own| own.credit = 0.0);
        }
        admitted
    }

    pub fn require_proof(&self, op: &'static ThreadOp) -> Served<()> {
        match op.standing().is_proven {
            Some(false) => Err(Declined::Lacking("this build of R").into()),
            None if !matches!(self.stage, Stage::Proof) => Err(Left::NeedsProof(op.name)),
            _ => Ok(()),
        }
    }

    /// The arguments have been read, and the work begins.
    fn commit(&self) -> Served<()> {
        self.require_proof(self.op)?;
        if self.needs_job.get() {
            return Err(Left::NeedsJob);
        }
        if self.threads.get() == 0 {
            self.threads.set(1);
            self.started.set(report::clock());
            if self.values.get() >= LARGE_VALUES && !self.is_forced.get() {
                route::start_ahead();
            }
        }
        Ok(())
    }

    /// Protects `x` until the call ends.
    pub fn keep(&self, x: SEXP) -> SEXP {
        self.protected.set(self.protected.get() + 1);
        // SAFETY: this is R's thread.
        unsafe { rapi::Rf_protect(x) }
    }

    /// A protected vector whose cells are not set. If there is no room, the error is R's own.
    pub fn allocate(&self, kind: SEXPTYPE, length: usize) -> Served<SEXP> {
        self.commit()?;
        // SAFETY: this is R's thread.
        Ok(self.keep(unsafe { rapi::Rf_allocVector(kind, length as isize) }))
    }

    /// The same with a shape, whose extents must fit R's integers.
    pub fn allocate_matrix(&self, kind: SEXPTYPE, [rows, cols]: [usize; 2]) -> Served<SEXP> {
        self.commit()?;
        // SAFETY: this is R's thread.
        Ok(self.keep(unsafe { rapi::Rf_allocMatrix(kind, rows as c_int, cols as c_int) }))
    }

    /// `work` must not call R.
    pub fn run<T>(&self, work: impl FnOnce(&Team) -> Finished<T>) -> Served<T> {
        self.commit()?;
        let team = Team::new(&Session);
        let finished = catching(|| Ok(work(&team))).unwrap_or_else(|bug| Err(bug.into()));
        self.threads.set(self.threads.get().max(team.used()));
        finished.map_err(Left::Unfinished)
    }
}

extendr_module! {
    mod threads;
    fn claim_process;
    fn threaded_calls;
}
