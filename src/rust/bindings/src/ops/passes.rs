//! `outer()`, `diag()`, `scale()` and `sweep()` of plain data, which are put together from
//! elementwise operations.

use ggmlvk_core::api::{Family, Work};

use crate::args::{require, vector_length, Args, Declined, Planned};
use crate::plan::{Op, Plan, VALUE};

pub const OPS: &[Op] = &[
    Op::new("diag", Family::Elementwise, identity),
    Op::new("outer", Family::Elementwise, outer),
    Op::new("sweep", Family::Elementwise, |args| {
        pass(args.matrix(c"x")?.shape, true, 10.0)
    }),
    Op::new("scale", Family::Elementwise, |args| {
        pass(args.table(c"x")?.shape, true, 20.0)
    }),
];

/// A pass that takes R this many `steps` for each cell of the result, and perhaps `reads` as many.
fn pass(shape: [usize; 2], reads: bool, steps: f64) -> Planned<Plan> {
    let cells = shape[0].checked_mul(shape[1]).filter(|&cells| cells > 0);
    let cells = cells.ok_or(Declined::NotOurs)?;
    Ok(Plan::new(Work::pass(cells * usize::from(reads), cells, steps)).matrix(VALUE, shape))
}

fn outer(args: &Args) -> Planned<Plan> {
    let extent = |name| vector_length(args.required(name)?).ok_or(Declined::NotOurs);
    pass([extent(c"X")?, extent(c"Y")?], false, 5.0)
}

/// A large identity matrix, which gains only by staying on the device.
fn identity(args: &Args) -> Planned<Plan> {
    require(args.keeps, Declined::NotOurs)?;
    let order = args.number(c"x", 0.0).unwrap_or(0.0);
    require((512.0..1e6).contains(&order), Declined::NotOurs)?;
    pass([order as usize; 2], false, 1.0)
}
