//! Matrices whose cells are each computed by one formula: elementwise operations and users'
//! kernels.

use std::sync::mpsc::channel;
use std::sync::Arc;

use crate::kernels::elementwise::{self, Access, Flags, Formula, Input};
use crate::matrix::{transfer, Band, MatrixRef, Placement, Resident, Scope};
use crate::runtime::{Device, Family, HostMatrix, Scales, Stream, Token, View};
use crate::{Error, Precision, Result};

/// For an elementwise formula, a resident matrix has the result's shape. A host matrix has the
/// result's height or one row, and is repeated over it. A user's formula takes any matrix.
#[derive(Clone)]
pub enum Operand {
    Scalar(f64),
    Matrix(MatrixRef),
}

/// A matrix of this `shape`, whose cells the `formula` computes from the `operands`.
pub struct Elementwise {
    pub formula: Arc<Formula>,
    pub operands: Vec<Operand>,
    pub shape: [usize; 2],
}

impl Elementwise {
    fn matrices(&self) -> impl Iterator<Item = &MatrixRef> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Scalar(_) => None,
            Operand::Matrix(matrix) => Some(matrix),
        })
    }

    /// How a kernel reads the operands, if the resident ones are in `prec`.
    pub(crate) fn accesses(&self, prec: Precision) -> Vec<Access> {
        let access = |operand: &Operand| match operand {
            Operand::Scalar(_) => Access::Scalar,
            Operand::Matrix(MatrixRef::Resident(_)) => Access::Aligned(prec),
            Operand::Matrix(x) if x.shape() == self.shape => Access::Aligned(prec.accumulator()),
            Operand::Matrix(_) => Access::Tile(prec.accumulator()),
        };
        let flags = self.formula.raises_flags().then_some(Access::Flags);
        self.operands.iter().map(access).chain(flags).collect()
    }

    fn require_shapes(&self) -> Result<()> {
        let fits = |x: &MatrixRef| match x {
            MatrixRef::Resident(x) => x.shape() == self.shape,
            MatrixRef::Host(x) => [1, self.shape[0]].contains(&x.rows()) && x.cols() > 0,
        };
        let conform = match &*self.formula {
            Formula::Elementwise { .. } | Formula::Chain { .. } => self.matrices().all(fits),
            Formula::User { names, .. } => names.len() == self.operands.len(),
        };
        conform
            .then_some(())
            .ok_or_else(|| Error::Input("The operands do not fit the formula.".into()))
    }
}

pub async fn elementwise(scope: &Scope<'_>, job: &Elementwise) -> Result<Resident> {
    flagging(scope, job).await.map(|(result, _)| result)
}

/// The result, and the flags that the formula raised. If it has any, this waits for the kernels.
pub async fn flagging(scope: &Scope<'_>, job: &Elementwise) -> Result<(Resident, Flags)> {
    job.require_shapes()?;
    let (placement, prec) = (
        scope.placement(job.matrices())?,
        scope.precision(job.matrices()),
    );
    let test = move |stream: &Stream| elementwise::prove(stream, prec);
    scope
        .prove(&placement, Family::Elementwise, prec, test)
        .await?;

    let ([rows, cols], token) = (job.shape, scope.token);
    let result = Resident::alloc(rows, cols, prec, &placement, token)?;
    let gather = Gather { job, prec, token };
    let is_user = matches!(*job.formula, Formula::User { .. });
    let (listener, raised) = job.formula.raises_flags().then(channel).unzip();
    let mut last: Option<(&Band, Vec<Input>)> = None;
    for band in result.filled_bands() {
        // A user's kernel reads whole operands, which one device's bands can share.
        let inputs = match last.take().filter(|last| last.0.device() == band.device()) {
            Some((_, inputs)) => inputs,
            None if is_user => gather.inputs(|x| gather.whole(x, band.device()))?,
            None => gather.inputs(|x| gather.for_band(x, band))?,
        };
        last = is_user.then(|| (band, inputs.clone()));
        let (formula, first_row) = (job.formula.clone(), band.rows.start);
        let listener = listener.clone();
        band.fill(token, move |stream, view| {
            let Some(listener) = listener else {
                return elementwise::fill(stream, &formula, &inputs, view, first_row);
            };
            let raised = elementwise::fill_flagging(stream, &formula, inputs, view, first_row)?;
            // Nobody listens after a cancellation.
            let _ = listener.send(raised);
            Ok(())
        });
    }
    let mut flags = Flags::default();
    if let Some(raised) = raised {
        scope.finish().await;
        flags = raised
            .try_iter()
            .fold(flags, |a, b| [a[0] || b[0], a[1] || b[1]]);
    }
    Ok((result, flags))
}

/// Brings operands to the devices that read them.
struct Gather<'a> {
    job: &'a Elementwise,
    prec: Precision,
    token: &'a Token,
}

impl Gather<'_> {
    fn inputs(&self, of: impl Fn(&MatrixRef) -> Result<Input>) -> Result<Vec<Input>> {
        let input = |operand: &Operand| match operand {
            Operand::Scalar(x) => Ok(Input::Scalar(*x)),
            Operand::Matrix(x) => of(x),
        };
        self.job.operands.iter().map(input).collect()
    }

    /// The precision in which `device` reads `x`.
    fn readable(&self, x: &Resident, device: &Device) -> Precision {
        match x.prec <= self.prec.accumulator() && device.caps().stores(x.prec) {
            true => x.prec,
            false => self.prec.accumulator(),
        }
    }

    /// All of an operand, on `device`.
    fn whole(&self, operand: &MatrixRef, device: &Arc<Device>) -> Result<Input> {
        let token = self.token;
        let there = Placement::single(device);
        let matrix = match operand {
            MatrixRef::Resident(x) => x.moved(&there, self.readable(x, device), token)?,
            MatrixRef::Host(x) => Resident::upload(x, self.prec.accumulator(), &there, token)?,
        };
        Ok(Input::Whole(
            matrix.bands.into_iter().map(|band| band.view).collect(),
        ))
    }

    /// What `band` needs of an operand, on its device.
    fn for_band(&self, operand: &MatrixRef, band: &Band) -> Result<Input> {
        let token = self.token;
        let device = band.device();
        let upload = |part: HostMatrix| {
            let view = View::alloc(
                device.memory(token),
                part.rows(),
                part.cols(),
                self.prec.accumulator(),
            )?;
            let rows = 0..part.rows();
            let uploaded = Band { rows, view };
            uploaded.fill(token, move |stream, view| {
                stream.upload(&part, &Scales::default(), view)
            });
            Ok(uploaded.view)
        };
        match operand {
            MatrixRef::Resident(x) => {
                let prec = self.readable(x, device);
                let view = x.window(band.rows.clone(), 0..x.cols, device, prec, token)?;
                if view.is_dense() {
                    return Ok(Input::Aligned(view));
                }
                let packed = View::alloc(device.memory(token), view.rows, view.cols, prec)?;
                transfer::copy(&view, &packed, Default::default(), token);
                Ok(Input::Aligned(packed))
            }
            MatrixRef::Host(x) if x.rows() != self.job.shape[0] => {
                upload(x.clone()).map(Input::Tile)
            }
            MatrixRef::Host(x) => {
                let view = upload(x.window(band.rows.clone(), 0..x.cols()))?;
                Ok(match x.cols() == self.job.shape[1] {
                    true => Input::Aligned(view),
                    false => Input::Tile(view),
                })
            }
        }
    }
}
