//! `runif()`, `rnorm()` and the other samplers, and `sample()` and `sample.int()`.

use std::ffi::{c_int, CStr};

use ggmlvk_core::api::threaded::{self, Law};
use ggmlvk_core::api::Run;

use crate::args::{require, Args, Declined, Planned, THESE_ARGUMENTS};
use crate::rapi::{self, Rboolean, SEXP, SEXPTYPE};
use crate::seed;
use crate::sexp::{dim, is_object, length};
use crate::threads::{Gate, Served, ThreadOp};
use crate::vectors::{filled, subset, Numbers};

pub static OPS: [ThreadOp; 12] = [
    ThreadOp::unproven("runif", |args, gate| {
        let parameters = [(c"min", Some(&0.0)), (c"max", Some(&1.0))];
        sampler(args, gate, Law::Uniform, &parameters, 8.0)
    }),
    ThreadOp::unproven("rnorm", |args, gate| {
        let parameters = [(c"mean", Some(&0.0)), (c"sd", Some(&1.0))];
        sampler(args, gate, Law::Normal(quantile), &parameters, 30.0)
    }),
    ThreadOp::unproven("rlnorm", |args, gate| {
        let parameters = [(c"meanlog", Some(&0.0)), (c"sdlog", Some(&1.0))];
        sampler(args, gate, Law::Lognormal(quantile), &parameters, 30.0)
    }),
    ThreadOp::unproven("rexp", |args, gate| {
        sampler(args, gate, Law::Exponential, &[(c"rate", Some(&1.0))], 20.0)
    }),
    ThreadOp::unproven("rgamma", gammas),
    ThreadOp::unproven("rchisq", |args, gate| {
        central(args, gate, Law::ChiSquared(quantile), &[(c"df", None)])
    }),
    ThreadOp::unproven("rt", |args, gate| {
        central(args, gate, Law::Student(quantile), &[(c"df", None)])
    }),
    ThreadOp::unproven("rbeta", |args, gate| {
        central(
            args,
            gate,
            Law::Beta,
            &[(c"shape1", None), (c"shape2", None)],
        )
    }),
    ThreadOp::unproven("rbinom", |args, gate| {
        let parameters = [(c"size", None), (c"prob", None)];
        sampler(args, gate, Law::Binomial { power }, &parameters, 25.0)
    }),
    ThreadOp::unproven("rpois", |args, gate| {
        sampler(
            args,
            gate,
            Law::Poisson(quantile),
            &[(c"lambda", None)],
            20.0,
        )
    }),
    ThreadOp::unproven("sample.int", |args, gate| {
        indices(args, gate, scalar(args.required(c"n")?)?)
    }),
    ThreadOp::unproven("sample", sample),
];

/// What a draw by rejection spares, even on one thread.
const REJECTION_NANOSECONDS: f64 = 15.0;

extern "C" {
    fn Rf_qnorm5(p: f64, mean: f64, sd: f64, lower_tail: c_int, log: c_int) -> f64;
    fn R_pow_di(x: f64, n: c_int) -> f64;
}

fn quantile(level: f64) -> f64 {
    // SAFETY: for a level from 0 to 1 it neither warns nor keeps any state, so any thread may call it.
    unsafe { Rf_qnorm5(level, 0.0, 1.0, 1, 0) }
}

fn power(x: f64, n: i32) -> f64 {
    // SAFETY: it is arithmetic alone.
    unsafe { R_pow_di(x, n) }
}

/// One number that is not negative.
fn scalar(value: SEXP) -> Planned<f64> {
    let number = Numbers::new(value).ok().filter(|found| found.length == 1);
    let number = number.filter(|found| found.kind != SEXPTYPE::LGLSXP);
    let is_count = |number: &f64| (0.0..4e15).contains(number);
    let number = number.map(|found| found.cells().at(0)).filter(is_count);
    number.ok_or(Declined::NotOurs)
}

/// The name of a parameter, and its default.
type Parameter = (&'static CStr, Option<&'static f64>);

/// The number of draws that a call asks for, each of which spares about this many `nanoseconds`.
fn admitted(args: &Args, gate: &Gate, nanoseconds: f64) -> Served<usize> {
    let n = args.required(c"n")?;
    let count = match Numbers::new(n)?.length {
        1 => scalar(n)? as usize,
        length => length,
    };
    gate.admit(args, count, nanoseconds).map(|()| count)
}

fn sampler(
    args: &Args,
    gate: &Gate,
    law: Law,
    parameters: &[Parameter],
    nanoseconds: f64,
) -> Served<SEXP> {
    with_parameters(
        args,
        gate,
        law,
        parameters,
        admitted(args, gate, nanoseconds)?,
    )
}

/// For a law that also has a non-central form.
fn central(args: &Args, gate: &Gate, law: Law, parameters: &[Parameter]) -> Served<SEXP> {
    let count = admitted(args, gate, REJECTION_NANOSECONDS)?;
    require(!args.has(c"ncp"), Declined::Lacking("`ncp`"))?;
    with_parameters(args, gate, law, parameters, count)
}

fn gammas(args: &Args, gate: &Gate) -> Served<SEXP> {
    let (law, second) = match [c"rate", c"scale"].map(|name| args.has(name)) {
        [true, true] => return Err(Declined::NotOurs.into()),
        [true, false] => (Law::GammaByRate(quantile), c"rate"),
        [false, _] => (Law::Gamma(quantile), c"scale"),
    };
    let parameters = [(c"shape", None), (second, Some(&1.0))];
    sampler(args, gate, law, &parameters, REJECTION_NANOSECONDS)
}

fn with_parameters(
    args: &Args,
    gate: &Gate,
    law: Law,
    parameters: &[Parameter],
    count: usize,
) -> Served<SEXP> {
    let mut given = [None; 2];
    for (slot, (name, default)) in given.iter_mut().zip(parameters) {
        let value = args.get(name);
        require(value.is_some() || default.is_some(), Declined::NotOurs)?;
        *slot = value.map(Numbers::new).transpose()?;
        require(slot.is_none_or(|found| found.length > 0), Declined::NotOurs)?;
    }
    let values = std::array::from_fn(|n| {
        let default = parameters.get(n).and_then(|parameter| parameter.1);
        let default = Run::Real(std::slice::from_ref(default.unwrap_or(&0.0)));
        given[n].map_or(default, Numbers::cells)
    });
    drawn(gate, law, values, count)
}

fn drawn(gate: &Gate, law: Law, parameters: [Run; 2], count: usize) -> Served<SEXP> {
    let [a, b] = parameters.map(|values| values.at(0));
    require(law.takes(a, b), Declined::Lacking("these parameters"))?;
    let (seed, mut twister) = seed::read(law)?;
    let kind = match law {
        Law::Binomial { .. } | Law::Poisson(_) | Law::Index(_) => SEXPTYPE::INTSXP,
        _ => SEXPTYPE::REALSXP,
    };
    let (seed, result) = (gate.keep(seed), gate.allocate(kind, count)?);
    let out = filled(result);
    gate.run(|team| threaded::draw(team, law, parameters, &mut twister, out))?;
    seed::write(seed, &twister);
    Ok(result)
}

/// Whole numbers from 1 to `among`.
fn indices(args: &Args, gate: &Gate, among: f64) -> Served<SEXP> {
    let count = args.get(c"size").map_or(Ok(among), scalar)? as usize;
    gate.admit(args, count, 15.0)?;
    let lacking = Declined::Lacking("sampling without replacement");
    require(args.flag(c"replace", false)? || count == 1, lacking)?;
    require(args.present(c"prob").is_none(), Declined::Lacking("`prob`"))?;
    let is_usual = (1.0..=i32::MAX.into()).contains(&among) && among.fract() == 0.0;
    require(is_usual && count <= i32::MAX as usize, THESE_ARGUMENTS)?;
    drawn(
        gate,
        Law::Index(among as u32),
        [Run::Real(&[0.0]); 2],
        count,
    )
}

fn sample(args: &Args, gate: &Gate) -> Served<SEXP> {
    let x = args.required(c"x")?;
    // SAFETY: `x` is alive.
    let is_vector = unsafe { rapi::Rf_isVectorAtomic(x) == Rboolean::TRUE };
    require(
        is_vector && !is_object(x) && length(x) > 0,
        Declined::NotOurs,
    )?;
    if length(x) == 1 {
        require(dim(x).is_none(), Declined::NotOurs)?;
        return indices(
            args,
            gate,
            scalar(x).and_then(|n| require(n >= 1.0, Declined::NotOurs).map(|()| n))?,
        );
    }
    Ok(subset(x, indices(args, gate, length(x) as f64)?))
}
