//! `fft()` and `mvfft()`.

use ggmlvk_core::api::threaded::{Fourier, Signal};

use crate::args::{require, Args, Declined};
use crate::class::is_unasked;
use crate::rapi::{self, SEXP, SEXPTYPE, TYPEOF};
use crate::reply::RState;
use crate::sexp::{dim, inherits, is_object, is_s4, length, type_of};
use crate::threads::{Gate, Served, ThreadOp};
use crate::values::numbers;
use crate::vectors::{complex_cells, complex_result, Numbers};

pub static OPS: [ThreadOp; 2] = [
    ThreadOp::new("fft", |args, gate| transform(args, gate, false)),
    ThreadOp::new("mvfft", |args, gate| transform(args, gate, true)),
];

static PLANS: RState<Option<Fourier>> = RState::new(None);

fn transform(args: &Args, gate: &Gate, by_column: bool) -> Served<SEXP> {
    let z = args.required(c"z")?;
    // SAFETY: `z` is alive.
    let is_complex = unsafe { TYPEOF(z) } == SEXPTYPE::CPLXSXP;
    let is_plain = !is_object(z) || is_unasked(z) || !is_s4(z) && inherits(z, c"ts");
    let has_shape = !by_column || dim(z).is_some_and(|dim| length(dim) == 2);
    let is_usual = (is_complex || type_of(z).is_some()) && is_plain && has_shape;
    require(
        is_usual && length(z) <= i32::MAX as usize,
        Declined::NotOurs,
    )?;
    let count = length(z);
    gate.admit(args, count, 15.0)?;
    let inverse = args.flag(c"inverse", false)?;

    let result = gate.allocate(SEXPTYPE::CPLXSXP, count)?;
    let signal = match Numbers::of_any_class(z) {
        Ok(real) => Signal::Real(real.cells()),
        Err(_) => Signal::Complex(complex_cells(z)),
    };
    let (out, shape) = (complex_result(result), dim(z).and_then(numbers));
    gate.run(|team| {
        let extents = shape.map(|all| all.map(|n| n as usize).collect());
        let extents: Vec<_> = extents.unwrap_or(vec![count]);
        // An interrupt's handler may transform something too.
        let mut plans = PLANS.with(Option::take).unwrap_or_default();
        let leading = &extents[..if by_column { 1 } else { extents.len() }];
        let finished = plans.transform(team, signal, leading, inverse, out);
        PLANS.with(|slot| *slot = Some(plans));
        finished
    })?;
    // SAFETY: this is R's thread, and both vectors are protected.
    unsafe { rapi::SHALLOW_DUPLICATE_ATTRIB(result, z) };
    Ok(result)
}
