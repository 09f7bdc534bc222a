//! What an operation says of a call, and what it has to start one with.

use std::ffi::CStr;

use extendr_api::prelude::*;
use ggmlvk_core::api::{Call, Family, MatrixMut, MatrixRef, Options, Qr, Solution, Values, Work};

use crate::args::{variable, Args, Matrix, Planned};
use crate::call::{values, Started};
use crate::loans::{new_resident, Loans};
use crate::rapi::SEXP;
use crate::reply::Result;
use crate::sexp::{robj, symbol};

pub struct Op {
    pub name: &'static str,
    pub family: Family,
    /// Reads shapes and options only, so a refusal comes before any data moves.
    pub plan: fn(&Args) -> Planned<Plan>,
}

impl Op {
    pub const fn new(name: &'static str, family: Family, plan: fn(&Args) -> Planned<Plan>) -> Self {
        Self { name, family, plan }
    }
}

/// A matrix that the operation makes. Its declaration in R gives the other attributes.
#[derive(Clone, Copy)]
pub struct Output {
    pub name: &'static CStr,
    pub shape: [usize; 2],
    pub may_stay: bool,
}

/// The name of the output that is the call's value.
pub const VALUE: &CStr = c"value";

type Run = Box<dyn FnOnce(&mut Launch) -> Result<Started>>;

pub struct Plan {
    pub work: Work,
    pub outputs: Vec<Output>,
    /// Whether it works in double precision, whatever the operands are stored in.
    pub needs_doubles: bool,
    /// Whether it has no outcome to wait for.
    pub is_certain: bool,
    /// An operation that has none is put together from others, in its declaration.
    pub run: Option<Run>,
}

impl Plan {
    pub fn new(work: Work) -> Self {
        Self {
            work,
            outputs: Vec::new(),
            needs_doubles: false,
            is_certain: false,
            run: None,
        }
    }

    /// Adds an output that may stay on the devices. One with no shape is not wanted.
    pub fn matrix(self, name: &'static CStr, shape: impl Into<Option<[usize; 2]>>) -> Self {
        self.output(name, shape.into(), true)
    }

    /// Adds an output that always goes to R.
    pub fn plain(self, name: &'static CStr, shape: impl Into<Option<[usize; 2]>>) -> Self {
        self.output(name, shape.into(), false)
    }

    fn output(mut self, name: &'static CStr, shape: Option<[usize; 2]>, may_stay: bool) -> Self {
        self.outputs.extend(shape.map(|shape| Output {
            name,
            shape,
            may_stay,
        }));
        self
    }

    pub fn in_doubles(mut self, needs_doubles: bool) -> Self {
        self.needs_doubles = needs_doubles;
        self
    }

    pub fn certain(mut self) -> Self {
        self.is_certain = true;
        self
    }

    pub fn run(mut self, run: impl FnOnce(&mut Launch) -> Result<Started> + 'static) -> Self {
        self.run = Some(Box::new(run));
        self
    }

    pub fn may_stay(&self) -> bool {
        self.outputs.iter().any(|output| output.may_stay)
    }

    /// The cells of the largest output.
    pub fn cells(&self) -> usize {
        let cells = |output: &Output| output.shape[0].saturating_mul(output.shape[1]);
        self.outputs.iter().map(cells).max().unwrap_or(0)
    }

    /// The cells that tell whether work on resident matrices is small. A few cells count as many
    /// if R would take long over them.
    pub fn weight(&self) -> usize {
        const STEPS_PER_CELL: f64 = 400.0;
        self.cells()
            .max((self.work.scalar_steps / STEPS_PER_CELL) as usize)
    }
}

/// How a routine ended.
pub enum Outcome {
    /// The outputs are written. These are the further parts of the result.
    Done(Vec<(&'static str, Robj)>),
    /// R's own code has to give the answer, for the reason with this name in R's `host_reasons`.
    Undecided(&'static str),
    /// Base R has an error for it, which shows this figure.
    Refused(&'static str, f64),
}

pub const DONE: Outcome = Outcome::Done(Vec::new());
pub const NOT_FINITE: Outcome = Outcome::Undecided("not_finite");

impl Outcome {
    /// The outputs are written, and R's own code would give this warning so many `times`.
    pub fn warning(text: &'static str, times: f64) -> Self {
        match times > 0.0 {
            true => Self::Done(vec![("warning", text.into()), ("times", times.into())]),
            false => DONE,
        }
    }
}

impl From<Solution> for Outcome {
    fn from(solution: Solution) -> Self {
        match solution {
            Solution::Solved => DONE,
            Solution::Singular { info } => Self::Refused("singular", info as f64),
            Solution::IllConditioned { rcond } => Self::Refused("ill_conditioned", rcond),
            Solution::NotFinite => NOT_FINITE,
            Solution::Unstable => Self::Undecided("unstable"),
        }
    }
}

impl From<Values> for Outcome {
    fn from(found: Values) -> Self {
        match found {
            Values::Found(values) => Self::Done(vec![("values", values.into())]),
            Values::NotFinite => NOT_FINITE,
        }
    }
}

impl From<Qr> for Outcome {
    fn from(found: Qr) -> Self {
        match found {
            Qr::Factored { pivots, rank, taus } => Self::Done(vec![
                ("rank", (rank as i32).into()),
                ("qraux", taus.into()),
                ("pivot", from_one(pivots)),
            ]),
            Qr::NotFinite => NOT_FINITE,
            Qr::Singular => Self::Refused("singular", 0.0),
        }
    }
}

impl From<()> for Outcome {
    fn from((): ()) -> Self {
        DONE
    }
}

/// Lends a call its operands and its outputs.
pub struct Launch<'a> {
    pub options: &'a Options,
    loans: &'a mut Loans,
    /// It has a vector for each output that goes to R. The others stay on the devices.
    job: Option<SEXP>,
    outputs: Vec<Output>,
    staying: Vec<(&'static CStr, MatrixMut)>,
}

impl<'a> Launch<'a> {
    pub fn new(
        options: &'a Options,
        loans: &'a mut Loans,
        job: Option<SEXP>,
        outputs: Vec<Output>,
    ) -> Self {
        Self {
            options,
            loans,
            job,
            outputs,
            staying: Vec::new(),
        }
    }

    pub fn loans(&mut self) -> &mut Loans {
        self.loans
    }

    pub fn operand(&mut self, x: Matrix) -> Result<MatrixRef> {
        self.loans.shaped(&robj(x.value), x.shape)
    }

    pub fn optional(&mut self, x: Option<Matrix>) -> Result<Option<MatrixRef>> {
        x.map(|x| self.operand(x)).transpose()
    }

    /// The output with this name, if the plan has one.
    pub fn wanted(&mut self, name: &'static CStr) -> Result<Option<MatrixMut>> {
        let Some(output) = self.outputs.iter().find(|output| output.name == name) else {
            return Ok(None);
        };
        Ok(Some(
            match self.job.and_then(|job| variable(job, symbol(name))) {
                Some(plain) => MatrixMut::Host(self.loans.plain(&robj(plain), output.shape)?),
                None => {
                    let to = new_resident();
                    self.staying.push((name, to.clone()));
                    to
                }
            },
        ))
    }

    pub fn output(&mut self, name: &'static CStr) -> Result<MatrixMut> {
        let missing = || crate::reply::Error::internal("an output that was not planned");
        self.wanted(name)?.ok_or_else(missing)
    }

    /// R goes on as soon as the work is queued, unless that uses R's memory.
    pub fn queue<T: 'static>(&mut self, call: Call<T>, end: fn(T) -> Outcome) -> Result<Started> {
        Ok(Started::queueing(call, self.describing(end)))
    }

    /// R waits until all the work has run.
    pub fn finish<T: 'static>(&mut self, call: Call<T>, end: fn(T) -> Outcome) -> Result<Started> {
        Ok(Started::finishing(call, self.describing(end)))
    }

    /// The reply has the result's parts and the handles of the outputs that stay.
    fn describing<T: 'static>(&mut self, end: fn(T) -> Outcome) -> impl FnOnce(T) -> List {
        let staying = std::mem::take(&mut self.staying);
        move |found| match end(found) {
            Outcome::Done(mut parts) => {
                let name = |name: &'static CStr| name.to_str().unwrap_or_default();
                parts.extend(staying.iter().map(|(own, to)| (name(own), values(to))));
                List::from_pairs(parts)
            }
            Outcome::Undecided(reason) => list!(undecided = reason),
            Outcome::Refused(error, figure) => list!(refused = error, figure = figure),
        }
    }
}

/// Places counted from 1, as R has them.
pub fn from_one(places: Vec<usize>) -> Robj {
    Vec::from_iter(places.into_iter().map(|place| place as i32 + 1)).into()
}
