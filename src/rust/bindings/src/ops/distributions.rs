//! `pnorm()`, `qnorm()`, `pt()`, `pchisq()`, `pgamma()`, `pf()` and `pbeta()`.
//!
//! Each plan reads the arguments in the order in which R's function does.

use std::ffi::CStr;

use ggmlvk_core::api::{
    self, Distribution, Evaluation, Family, Operand, Precision, Probabilities, Work,
};

use crate::args::{require, Args, Declined, Matrix, Planned, LEAST_VALUES};
use crate::cells::{copied_operand, tile_shape};
use crate::class::has_class;
use crate::context::context;
use crate::object::matrix_shape;
use crate::plan::{Launch, Op, Outcome, Plan, DONE, VALUE};
use crate::rapi::SEXP;
use crate::reply::Result;
use crate::sexp::{is_object, length, robj, type_of};
use crate::values::numbers;

/// A plan looks at the parameters of this many cells. The device finds any others out of range.
const SAMPLED_CELLS: usize = 32;

pub const OPS: &[Op] = &[
    Op::new("pnorm", Family::Elementwise, |args| {
        normal(args, c"q", Distribution::Normal)
    }),
    Op::new("qnorm", Family::Elementwise, |args| {
        normal(args, c"p", Distribution::NormalQuantile)
    }),
    Op::new("pt", Family::Elementwise, |args| {
        central(args, Distribution::Student, &[c"df"])
    }),
    Op::new("pchisq", Family::Elementwise, |args| {
        central(args, Distribution::ChiSquared, &[c"df"])
    }),
    Op::new("pf", Family::Elementwise, |args| {
        central(args, Distribution::Fisher, &[c"df1", c"df2"])
    }),
    Op::new("pbeta", Family::Elementwise, |args| {
        central(args, Distribution::Beta, &[c"shape1", c"shape2"])
    }),
    Op::new("pgamma", Family::Elementwise, gamma),
];

#[derive(Clone, Copy)]
enum Parameter {
    Default(f64),
    Given(SEXP),
}

impl Parameter {
    fn or(given: Option<SEXP>, default: f64) -> Self {
        given.map_or(Self::Default(default), Self::Given)
    }

    fn len(self) -> usize {
        match self {
            Self::Default(_) => 1,
            Self::Given(value) => length(value),
        }
    }

    /// Whether the result still has the length and the attributes of `x`, and a kernel can read it.
    fn fits(self, x: Matrix) -> bool {
        match self {
            Self::Default(_) => true,
            Self::Given(value) if is_object(value) => {
                has_class(x.value) && matrix_shape(value) == Some(x.shape) && has_class(value)
            }
            Self::Given(value) => {
                type_of(value).is_some() && (1..=length(x.value)).contains(&length(value))
            }
        }
    }

    /// The numbers for the first cells, which are NaN if only the device can tell.
    fn sample(self) -> [f64; SAMPLED_CELLS] {
        let mut sample = [f64::NAN; SAMPLED_CELLS];
        match self {
            Self::Default(number) => sample[0] = number,
            Self::Given(value) if is_object(value) => {}
            Self::Given(value) => {
                let pairs = sample.iter_mut().zip(numbers(value).into_iter().flatten());
                pairs.for_each(|(to, number)| *to = number);
            }
        }
        let len = self.len();
        (len..SAMPLED_CELLS).for_each(|cell| sample[cell] = sample[cell - len]);
        sample
    }

    /// The shape of the block that is repeated over a result of this `shape`.
    fn tile(self, shape: [usize; 2]) -> [usize; 2] {
        match self.len() {
            1 => [1, 1],
            len => tile_shape(len, shape),
        }
    }

    fn operand(self, shape: [usize; 2], launch: &mut Launch) -> Result<Operand> {
        let shape @ [rows, cols] = self.tile(shape);
        match self {
            Self::Default(number) => Ok(Operand::Scalar(number)),
            Self::Given(value)
                if is_object(value) || self.len() > 1 && self.len() == rows * cols =>
            {
                launch.operand(Matrix { value, shape }).map(Operand::Matrix)
            }
            Self::Given(value) => {
                copied_operand(&robj(value), true, shape, Precision::F64).map(|found| found.0)
            }
        }
    }
}

/// The first argument. Any plain vector or array but a matrix is one column.
fn values(args: &Args, name: &'static CStr) -> Planned<Matrix> {
    let value = args.required(name)?;
    if is_object(value) {
        return Matrix::new(value, |_| None);
    }
    let is_long = type_of(value).is_some() && length(value) >= LEAST_VALUES;
    require(is_long, Declined::NotOurs)?;
    let shape = matrix_shape(value).unwrap_or([length(value), 1]);
    let fits = i32::try_from(shape[0]).is_ok();
    require(fits, Declined::Lacking("so long a vector")).map(|()| Matrix { value, shape })
}

fn normal(args: &Args, first: &'static CStr, distribution: Distribution) -> Planned<Plan> {
    let x = values(args, first)?;
    let mean = Parameter::or(args.get(c"mean"), 0.0);
    plan(
        args,
        distribution,
        x,
        [mean, Parameter::or(args.get(c"sd"), 1.0)],
    )
}

/// A distribution whose parameters have these `names`, and that has a form with `ncp` too.
fn central(args: &Args, distribution: Distribution, names: &[&'static CStr]) -> Planned<Plan> {
    let (x, mut parameters) = (values(args, c"q")?, [Parameter::Default(1.0); 2]);
    for (parameter, name) in parameters.iter_mut().zip(names) {
        *parameter = Parameter::Given(args.required(name)?);
    }
    let is_central = args.get(c"ncp").is_none();
    require(is_central, Declined::Lacking("the argument `ncp`"))?;
    plan(args, distribution, x, parameters)
}

fn gamma(args: &Args) -> Planned<Plan> {
    let x = values(args, c"q")?;
    let shape = Parameter::Given(args.required(c"shape")?);
    let (distribution, spread) = match (args.get(c"rate"), args.get(c"scale")) {
        (Some(_), Some(_)) => return Err(Declined::NotOurs),
        (rate @ Some(_), None) => (Distribution::GammaByRate, rate),
        (None, scale) => (Distribution::GammaByScale, scale),
    };
    plan(args, distribution, x, [shape, Parameter::or(spread, 1.0)])
}

/// The nanoseconds that R takes for a value, where its parameters are among the easiest.
fn host_steps(distribution: Distribution) -> f64 {
    match distribution {
        Distribution::Normal => 30.0,
        Distribution::NormalQuantile => 15.0,
        Distribution::Beta => 70.0,
        _ => 110.0,
    }
}

/// A column of this many `cells`, as columns that each hold every parameter a whole number of times.
/// A parameter is then written out for one column only.
fn folded(cells: usize, parameters: [Parameter; 2]) -> [usize; 2] {
    let lengths = parameters.map(Parameter::len);
    let is_recycled = |len: &usize| (2..cells).contains(len);
    let fits = |&cols: &usize| {
        let mut recycled = lengths.into_iter().filter(is_recycled);
        cells % cols == 0 && recycled.all(|len| cells / cols % len == 0)
    };
    let most = match lengths.iter().any(is_recycled) {
        true => cells / LEAST_VALUES,
        false => 1,
    };
    let cols = (2..=most.min(1024)).rev().find(fits).unwrap_or(1);
    [cells / cols, cols]
}

fn plan(
    args: &Args,
    distribution: Distribution,
    mut x: Matrix,
    parameters: [Parameter; 2],
) -> Planned<Plan> {
    let (lower_tail, in_logs) = (args.flag(c"lower.tail", true)?, args.flag(c"log.p", false)?);
    let these_parameters = Declined::Lacking("these parameters");
    require(parameters.iter().all(|p| p.fits(x)), these_parameters)?;
    let [a, b] = parameters.map(Parameter::sample);
    let is_taken = |cell: usize| distribution.takes([a[cell], b[cell]]);
    require((0..SAMPLED_CELLS).all(is_taken), these_parameters)?;

    let (cells, is_matrix) = (length(x.value), matrix_shape(x.value).is_some());
    if !is_matrix {
        x.shape = folded(cells, parameters);
    }
    let tiles = parameters.map(|p| p.tile(x.shape).iter().product::<usize>());
    let flops = distribution.operations()[0] * cells as f64;
    let plan = Plan::new(Work {
        flops,
        native_flops: flops,
        ..Work::pass(cells + tiles[0] + tiles[1], cells, host_steps(distribution))
    });
    let plan = match is_matrix {
        true => plan.matrix(VALUE, x.shape),
        false => plan.plain(VALUE, x.shape),
    };
    Ok(plan.in_doubles(true).run(move |launch| {
        let [a, b] = parameters;
        let job = Probabilities {
            distribution,
            x: launch.operand(x)?,
            parameters: [a.operand(x.shape, launch)?, b.operand(x.shape, launch)?],
            lower_tail,
            in_logs,
        };
        let call = api::distribution(context(), job, launch.output(VALUE)?, launch.options);
        launch.queue(call, |found| match found {
            Evaluation::Done => DONE,
            Evaluation::OutOfRange => Outcome::Undecided("out_of_range"),
        })
    }))
}
