//! Elementwise operations that wait until their results are needed, so that those which follow each
//! other can run as one kernel.

use std::cell::OnceCell;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::time::Duration;

use super::blas::{elementwise, Bounds, Elementwise, Formula, Operand};
use super::call::Watch;
use super::context::{Context, Options};
use crate::blas::chain::{Link, Step, Term};
use crate::matrix::{MatrixMut, NewResident, Resident};
use crate::runtime::{DeviceRows, Report};
use crate::{Error, Precision, Result};

/// The call that a step stands for.
struct Request {
    context: Context,
    options: Options,
    watch: Rc<OnceCell<Watch>>,
}

fn run(job: Elementwise, request: &Request) -> Result<Resident> {
    let (matrix, watch) = queue(job, request)?;
    request.watch.get_or_init(|| watch);
    Ok(matrix)
}

fn queue(job: Elementwise, request: &Request) -> Result<(Resident, Watch)> {
    let made = NewResident::default();
    let to = MatrixMut::Resident(made.clone());
    // Under a limit that has been raised since, other matrices may have taken this one's room.
    let limits = request
        .options
        .memory_limit
        .zip(request.context.last_memory_limit());
    let options = Options {
        memory_limit: limits.map(|(then, now)| then.max(now)),
        ..request.options.clone()
    };
    let mut call = elementwise(&request.context, job, to, &options);
    // The devices have passed their tests, so the routine has nothing to wait for.
    while call.advance(Duration::from_secs(1))?.is_none() {}
    let watch = call.watch();
    call.detach();
    let matrix = made.get().ok_or_else(|| Error::internal("no result"))?;
    Ok((matrix, watch))
}

/// A resident matrix, which may have yet to be computed. Clones share it.
#[derive(Clone)]
pub struct Deferred(Rc<Link<Request>>);

impl From<Resident> for Deferred {
    fn from(matrix: Resident) -> Self {
        Self(Rc::new(Link::computed(matrix)))
    }
}

impl Deferred {
    pub fn shape(&self) -> [usize; 2] {
        self.0.shape
    }

    pub fn prec(&self) -> Precision {
        self.0.prec
    }

    /// The ids of its devices.
    pub fn devices(&self) -> impl Iterator<Item = usize> + '_ {
        self.0.placement.devices.iter().map(|device| device.id)
    }

    /// The matrix, if its work has been queued.
    pub fn computed(&self) -> Option<Resident> {
        self.0.matrix()
    }

    /// The matrix, after queueing its work. If memory runs out, some of that may have been queued,
    /// and the rest still can be.
    pub fn compute(&self) -> Result<Resident> {
        self.0.compute(&run)
    }

    /// Its first `cols` columns. Unless those are all, only the work for them is queued.
    pub fn leading(&self, cols: usize) -> Result<Resident> {
        match cols < self.shape()[1] {
            true => self
                .0
                .leading(cols, &|job, request| Ok(queue(job, request)?.0)),
            false => self.compute(),
        }
    }

    /// What its maker has said of its cells.
    pub fn bounds(&self) -> Bounds {
        self.0.bounds.get()
    }

    pub fn with_bounds(self, bounds: Bounds) -> Self {
        self.0.bounds.set(bounds);
        self
    }

    /// The operations that it still waits for. Until they are queued, it holds their operands.
    pub fn steps_left(&self) -> usize {
        self.0.links()
    }

    /// Whether it waits, and is no operand of another that does.
    pub fn ends_a_chain(&self) -> bool {
        self.0.is_end()
    }

    /// An error if it cannot be computed, or its device has been lost.
    pub fn check(&self) -> Result<()> {
        self.0.check()
    }
}

/// Follows a deferred operation, without keeping its result.
#[derive(Clone)]
pub struct DeferredWatch {
    result: Weak<Link<Request>>,
    watch: Rc<OnceCell<Watch>>,
    /// All that there is to say if the result is dropped before it is needed.
    pub plan: Report,
}

impl DeferredWatch {
    /// The result, unless it has been dropped.
    pub fn result(&self) -> Option<Deferred> {
        self.result.upgrade().map(Deferred)
    }

    /// Follows the work, if that has been queued.
    pub fn watch(&self) -> Option<Watch> {
        self.watch.get().cloned()
    }
}

/// An [`Elementwise`] job whose resident operands may be deferred.
pub struct Deferrable(Step<Request>);

impl Deferrable {
    pub fn new(formula: Arc<Formula>, shape: [usize; 2]) -> Self {
        Self(Step {
            formula,
            terms: Vec::new(),
            shape,
        })
    }

    pub fn set_formula(&mut self, formula: Arc<Formula>) {
        self.0.formula = formula;
    }

    /// Adds the next operand.
    pub fn push(&mut self, operand: Operand) {
        self.0.terms.push(Term::Given(operand));
    }

    pub fn push_deferred(&mut self, matrix: Deferred) {
        self.0.terms.push(Term::Linked(matrix.0));
    }

    /// The job to run now, after queueing the work for its operands.
    pub fn job(&self) -> Result<Elementwise> {
        self.0.job(&run)
    }

    /// As [`Deferrable::job`], for one that can wait. It may take in the chains of its operands.
    pub fn chained_job(&self) -> Result<Elementwise> {
        self.0.chained_job(&*self.like()?, &run)
    }

    fn like(&self) -> Result<Rc<Link<Request>>> {
        let like = self.0.first_matrix().cloned();
        like.ok_or_else(|| Error::internal("a deferred job has no resident operand"))
    }

    /// Whether it can wait. Its matrices must be alike, and their devices must have room to spare.
    pub fn can_wait(&self, options: &Options) -> bool {
        let is_asked_for = |like: &Rc<Link<_>>| options.prec.is_none_or(|prec| prec == like.prec);
        options.devices.is_empty()
            && self.0.first_matrix().is_some_and(is_asked_for)
            && self.0.can_wait(options.memory_limit)
    }

    /// The result of a job that can wait. It is computed with these options, whenever that is.
    pub fn defer(self, context: &Context, options: &Options) -> Result<(Deferred, DeferredWatch)> {
        let like = self.like()?;
        let bands = like.placement.bands(like.shape[0]);
        let plan = Report {
            op: options.name.clone(),
            prec: Some(like.prec),
            bands: bands
                .map(|(device, rows)| DeviceRows {
                    device: device.id,
                    rows,
                })
                .collect(),
            ..Report::default()
        };
        let watch = Rc::default();
        let request = Request {
            context: context.clone(),
            options: options.clone(),
            watch: Rc::clone(&watch),
        };
        let link = Rc::new(self.0.defer(&like, request, &run)?);
        let result = Rc::downgrade(&link);
        Ok((
            Deferred(link),
            DeferredWatch {
                result,
                watch,
                plan,
            },
        ))
    }
}
