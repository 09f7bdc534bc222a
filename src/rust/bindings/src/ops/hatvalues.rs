//! `hatvalues()` of a linear model, which is put together from `qr.Q()`.

use ggmlvk_core::api::{Family, Work};

use super::reflect::factors;
use crate::args::{Args, Declined, Planned};
use crate::plan::{Op, Plan};
use crate::values::raw_field;

pub const OPS: &[Op] = &[Op::new("hatvalues", Family::Solvers, plan)];

fn plan(args: &Args) -> Planned<Plan> {
    let qr = raw_field(args.required(c"model")?, "qr");
    let shape @ [rows, cols] = factors(qr.ok_or(Declined::NotOurs)?)?.shape;
    Ok(Plan::new(Work::reflections(shape, rows.min(cols))).in_doubles(true))
}
