//! Many fits on one design, for `ggml_fit_many()` and for limma. R finds the basis of the design.

use std::ffi::CStr;

use ggmlvk_core::api::{
    self, Family, Fits, HostMatrix, Law, MatrixMut, MatrixRef, Model, Observed, Work,
    MOST_FIT_ROWS, MOST_TERMS,
};

use crate::args::{require, Args, Declined, Matrix, Planned};
use crate::context::context;
use crate::plan::{Launch, Op, Outcome, Plan, VALUE};
use crate::reply::{Error, Result};

pub const OPS: &[Op] = &[
    Op::new("many_fits", Family::Solvers, many_fits),
    Op::new("fits_on_basis", Family::Solvers, on_basis),
];

/// A call's model, for a design with these rows and columns, and its data.
#[derive(Clone, Copy)]
struct Request {
    model: Model,
    fits: usize,
    /// The response, the weights, the offset and each fit's own term.
    data: [Option<Matrix>; 4],
    /// Whether the response has a row for each fit, as weights then have unless they are one column.
    by_row: bool,
}

fn request(args: &Args, [rows, cols]: [usize; 2]) -> Planned<Request> {
    let optional = |name: &'static CStr| args.present(name).map(|_| args.columns(name)).transpose();
    let (y, each) = (args.matrix(c"y")?, optional(c"each")?);
    let data = [Some(y), optional(c"weights")?, optional(c"offset")?, each];
    let theta = args.number(c"theta", 1.0)?;
    let laws = [
        ("gaussian", Ok((Law::Gaussian, false))),
        ("binomial", Ok((Law::Binomial, false))),
        ("poisson", Ok((Law::Poisson, false))),
        ("quasibinomial", Ok((Law::Binomial, true))),
        ("quasipoisson", Ok((Law::Poisson, true))),
        ("negative", Ok((Law::NegativeBinomial { theta }, true))),
        ("other", Err(Declined::Lacking("this family or link"))),
    ];
    let ((law, pearson), by_row) = (args.choice(c"law", &laws)??, args.flag(c"by_row", false)?);
    let terms = cols + usize::from(each.is_some());
    require(terms <= MOST_TERMS, Declined::Lacking("so many terms"))?;
    require(rows <= MOST_FIT_ROWS, Declined::Lacking("so many rows"))?;
    let model = Model {
        law,
        rows,
        terms,
        has_each: each.is_some(),
        pearson,
    };
    Ok(Request {
        model,
        fits: each.unwrap_or(y).shape[usize::from(!by_row)],
        data,
        by_row,
    })
}

impl Request {
    fn work(&self) -> Work {
        let [n, k] = [self.model.rows, self.model.terms].map(|n| n as f64);
        // `glm.fit()` has a cost of its own, and a few dozen passes and one QR in each iteration.
        let iterations = match self.model.law {
            Law::Gaussian => 2.0,
            _ => 5.0,
        };
        let steps = 1e5 + iterations * (2e4 + n * (150.0 + 20.0 * k + k * k));
        let cells = self.data.iter().flatten().map(|x| x.shape[0] * x.shape[1]);
        Work::fits(&self.model, self.fits, cells.sum(), steps)
    }
}

fn many_fits(args: &Args) -> Planned<Plan> {
    let request = request(args, args.matrix(c"x")?.shape)?;
    Ok(Plan::new(request.work()).in_doubles(true))
}

fn on_host(launch: &mut Launch, x: Matrix) -> Result<HostMatrix> {
    match launch.operand(x)? {
        MatrixRef::Host(x) => Ok(x),
        MatrixRef::Resident(_) => Err(Error::internal("resident data for fits")),
    }
}

fn on_basis(args: &Args) -> Planned<Plan> {
    let (basis, terms) = (args.matrix(c"basis")?, args.matrix(c"terms")?);
    let request = request(args, basis.shape)?;
    let shape = [request.model.result_cells(), request.fits];
    let plan = Plan::new(request.work()).in_doubles(true);
    Ok(plan.plain(VALUE, shape).run(move |launch| {
        let mut observed = |place: usize, otherwise: f64| -> Result<Observed> {
            Ok(match request.data[place] {
                None => Observed::Constant(otherwise),
                Some(x) if request.by_row && x.shape == [request.fits, request.model.rows] => {
                    Observed::Rows(on_host(launch, x)?)
                }
                Some(x) => Observed::Columns(on_host(launch, x)?),
            })
        };
        let job = Fits {
            model: request.model,
            y: observed(0, 0.0)?,
            weights: observed(1, 1.0)?,
            offset: observed(2, 0.0)?,
            each: observed(3, 0.0)?,
            basis: on_host(launch, basis)?,
            terms: on_host(launch, terms)?,
        };
        let MatrixMut::Host(to) = launch.output(VALUE)? else {
            return Err(Error::internal("resident fits"));
        };
        launch.finish(api::fits(context(), job, to, launch.options), Outcome::from)
    }))
}
