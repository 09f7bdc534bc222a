//! Elementwise results that wait to be computed, so that a chain of them can run as one kernel.
//!
//! Whether a chain runs so, or a link at a time, changes no bit of its result.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::elementwise::{Elementwise, Operand};
use crate::kernels::elementwise::{self, Argument, Formula};
use crate::kernels::math::bounds::Bounds;
use crate::matrix::{MatrixRef, Placement, Resident};
use crate::runtime::Family;
use crate::{Precision, Result};

/// These bound a kernel's source, the time to compile it, and the matrices that a chain holds.
const MAX_LINKS: usize = 16;
const MAX_COST: f64 = 768.0;
/// Sparing this many cells of temporaries repays a compilation.
const CELLS_PER_COMPILATION: f64 = 1e8;
/// A launch takes about as long as this many cells do.
const CELLS_PER_LAUNCH: f64 = 1e6;

/// What a step computes with. `T` is what the caller keeps beside each step.
pub enum Term<T> {
    Given(Operand),
    Linked(Rc<Link<T>>),
}

/// A matrix whose cells the `formula` computes from the `terms`.
pub struct Step<T> {
    pub formula: Arc<Formula>,
    pub terms: Vec<Term<T>>,
    pub shape: [usize; 2],
}

enum State<T> {
    Waiting(Rc<(Step<T>, T)>),
    Computed(Resident),
}

/// A resident matrix, which may have yet to be computed.
pub struct Link<T> {
    pub shape: [usize; 2],
    pub prec: Precision,
    pub placement: Placement,
    pub bounds: Cell<Bounds>,
    state: RefCell<State<T>>,
    /// Whether a later step waits for it.
    is_used: Cell<bool>,
}

/// Queues a job, which was given to the step that has this `T`, and returns its result.
pub type Run<'a, T> = &'a dyn Fn(Elementwise, &T) -> Result<Resident>;

impl<T> Link<T> {
    pub fn computed(matrix: Resident) -> Self {
        Self {
            shape: matrix.shape(),
            prec: matrix.prec,
            placement: matrix.placement.clone(),
            bounds: Cell::new(Bounds::UNKNOWN),
            state: RefCell::new(State::Computed(matrix)),
            is_used: Cell::new(false),
        }
    }

    pub fn matrix(&self) -> Option<Resident> {
        match &*self.state.borrow() {
            State::Waiting(_) => None,
            State::Computed(matrix) => Some(matrix.clone()),
        }
    }

    fn step(&self) -> Option<Rc<(Step<T>, T)>> {
        match &*self.state.borrow() {
            State::Waiting(step) => Some(step.clone()),
            State::Computed(_) => None,
        }
    }

    /// Whether it waits, and no later step waits for it.
    pub fn is_end(&self) -> bool {
        self.step().is_some() && !self.is_used.get()
    }

    /// The steps that it still takes.
    pub fn links(&self) -> usize {
        self.step().map_or(0, |step| step.0.size().0)
    }

    /// An error if the matrix was never computed, or its device has been lost.
    pub fn check(&self) -> Result<()> {
        match &*self.state.borrow() {
            State::Computed(matrix) => matrix.check(),
            State::Waiting(step) => step.0.linked().try_for_each(|link| link.check()),
        }
    }

    /// The matrix, after queueing what it takes. After an error it can be asked for again.
    pub fn compute(&self, run: Run<'_, T>) -> Result<Resident> {
        let waiting = match &*self.state.borrow() {
            State::Computed(matrix) => return Ok(matrix.clone()),
            State::Waiting(step) => step.clone(),
        };
        let (step, kept) = &*waiting;
        let job = step.fused(self).map_or_else(|| step.job(run), Ok)?;
        let matrix = run(job, kept)?;
        self.state.replace(State::Computed(matrix.clone()));
        Ok(matrix)
    }

    /// Fewer than all its columns, after queueing the work for those alone. The link still waits.
    pub fn leading(&self, cols: usize, run: Run<'_, T>) -> Result<Resident> {
        let Some(waiting) = self.step() else {
            let mut matrix = self.compute(run)?;
            matrix.cols = cols;
            for band in &mut matrix.bands {
                band.view = band.view.window(0..band.view.rows, 0..cols);
            }
            return Ok(matrix);
        };
        let (step, kept) = &*waiting;
        let job = step.job_on(|link| link.leading(cols, run))?;
        let shape = [self.shape[0], cols];
        run(Elementwise { shape, ..job }, kept)
    }
}

impl<T> Step<T> {
    /// The matrices among the terms, each once.
    fn linked(&self) -> impl Iterator<Item = &Rc<Link<T>>> {
        let all = || {
            self.terms.iter().filter_map(|term| match term {
                Term::Given(_) => None,
                Term::Linked(link) => Some(link),
            })
        };
        let is_first = move |&(n, link): &(usize, &Rc<Link<T>>)| {
            !all().take(n).any(|earlier| Rc::ptr_eq(earlier, link))
        };
        all().enumerate().filter(is_first).map(|(_, link)| link)
    }

    /// The links and the cost of the chain that ends here.
    fn size(&self) -> (usize, f64) {
        let earlier = self.linked().filter_map(|link| link.step());
        earlier
            .map(|step| step.0.size())
            .fold((1, self.formula.cost()), |a, b| (a.0 + b.0, a.1 + b.1))
    }

    /// The job for this step alone, after queueing those for its terms.
    pub fn job(&self, run: Run<'_, T>) -> Result<Elementwise> {
        self.job_on(|link| link.compute(run))
    }

    fn job_on(&self, matrix: impl Fn(&Link<T>) -> Result<Resident>) -> Result<Elementwise> {
        let operand = |term: &Term<T>| match term {
            Term::Given(operand) => Ok(operand.clone()),
            Term::Linked(link) => Ok(Operand::Matrix(MatrixRef::Resident(matrix(link)?))),
        };
        Ok(Elementwise {
            formula: self.formula.clone(),
            operands: self.terms.iter().map(operand).collect::<Result<_>>()?,
            shape: self.shape,
        })
    }

    /// One job for the whole chain that ends here, if every device has its kernel.
    fn fused(&self, like: &Link<T>) -> Option<Elementwise> {
        let mut chain = Chain::default();
        chain.add(self);
        let temporaries = Some(chain.links.len() - 1).filter(|&count| count > 0)?;
        let job = Elementwise {
            formula: Arc::new(Formula::chain(&chain.links)),
            operands: chain.operands,
            shape: self.shape,
        };
        let cells = self.shape[0] as f64 * self.shape[1] as f64;
        let worth = temporaries as f64 * (cells + CELLS_PER_LAUNCH) / CELLS_PER_COMPILATION;
        let accesses = job.accesses(like.prec);
        let lacking = like.placement.devices.iter().filter(|device| {
            !elementwise::is_compiled(device, &job.formula, (like.prec, &accesses), worth)
        });
        // Each device has to hear that it was asked.
        (lacking.count() == 0).then_some(job)
    }

    /// The matrix that the result is like.
    pub fn first_matrix(&self) -> Option<&Rc<Link<T>>> {
        self.linked().next()
    }

    /// Whether nothing can go wrong by waiting for the result.
    pub fn can_wait(&self, memory_limit: Option<usize>) -> bool {
        let Some(like) = self.first_matrix() else {
            return false;
        };
        let fits = |term: &Term<T>| match term {
            Term::Linked(x) => {
                (x.shape, x.prec) == (self.shape, like.prec) && x.placement == like.placement
            }
            Term::Given(Operand::Matrix(MatrixRef::Host(x))) => x.is_owned(),
            Term::Given(given) => matches!(given, Operand::Scalar(_)),
        };
        // What a chain holds cannot be evicted, so there must be room for each link beside that.
        let matrices = self.size().0 + 1;
        let has_room = like.placement.bands(self.shape[0]).all(|(device, rows)| {
            let capacity = device.memory_within(memory_limit).capacity();
            let wanted =
                device.usage(false).0 + matrices * rows.len() * self.shape[1] * like.prec.bytes();
            wanted <= capacity.min(device.known_budget()) / 4 * 3
                && device.is_proven(Family::Elementwise, like.prec) == Ok(true)
        });
        let is_light = self.formula.cost() < MAX_COST && self.terms.len() <= MAX_LINKS;
        is_light && has_room && self.terms.iter().all(fits)
    }

    /// Makes the step, which must be able to wait, the end of its terms' chains.
    fn join(&self, run: Run<'_, T>) -> Result<()> {
        // A second chain would compute the same cells again.
        for link in self.linked().filter(|link| link.is_used.get()) {
            link.compute(run)?;
        }
        let (links, cost) = self.size();
        for link in self.linked() {
            if links > MAX_LINKS || cost > MAX_COST {
                link.compute(run)?;
            }
            link.is_used.set(true);
        }
        Ok(())
    }

    /// As [`Step::job`], for a step that could wait but must not. Its chain may be a part of the job.
    pub fn chained_job(&self, like: &Link<T>, run: Run<'_, T>) -> Result<Elementwise> {
        self.join(run)?;
        self.fused(like).map_or_else(|| self.job(run), Ok)
    }

    /// The result, which is not computed yet. It must be able to wait, and be `like` this one.
    pub fn defer(self, like: &Link<T>, kept: T, run: Run<'_, T>) -> Result<Link<T>> {
        self.join(run)?;
        Ok(Link {
            bounds: Cell::new(Bounds::UNKNOWN),
            shape: self.shape,
            prec: like.prec,
            placement: like.placement.clone(),
            state: RefCell::new(State::Waiting(Rc::new((self, kept)))),
            is_used: Cell::new(false),
        })
    }
}

/// The steps of a chain in order, and what they read.
#[derive(Default)]
struct Chain {
    links: Vec<(Arc<Formula>, Vec<Argument>)>,
    operands: Vec<Operand>,
    /// What stands for each matrix so far, by its address.
    known: Vec<(*const (), Argument)>,
}

impl Chain {
    fn add<T>(&mut self, step: &Step<T>) -> Argument {
        let arguments = step.terms.iter().map(|term| self.argument(term)).collect();
        self.links.push((step.formula.clone(), arguments));
        Argument::Link(self.links.len() - 1)
    }

    fn argument<T>(&mut self, term: &Term<T>) -> Argument {
        let link = match term {
            Term::Given(operand) => return self.input(operand.clone()),
            Term::Linked(link) => link,
        };
        let address = Rc::as_ptr(link).cast();
        if let Some(known) = self.known.iter().find(|known| known.0 == address) {
            return known.1;
        }
        let argument = match &*link.state.borrow() {
            State::Waiting(step) => self.add(&step.0),
            State::Computed(x) => self.input(Operand::Matrix(MatrixRef::Resident(x.clone()))),
        };
        self.known.push((address, argument));
        argument
    }

    fn input(&mut self, operand: Operand) -> Argument {
        self.operands.push(operand);
        Argument::Input(self.operands.len() - 1)
    }
}
