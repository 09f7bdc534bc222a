//! Many generalised linear models on one design. The fits pass through a device a panel at a time.

use std::ops::Range;
use std::sync::Arc;

use crate::dense::Dense;
use crate::kernels::fits::{Model, Panel, Strided, MOST_ROWS, MOST_TERMS};
use crate::matrix::Scope;
use crate::plan::cuts;
use crate::runtime::{Device, HostMatrix, HostResult, Scales, Stream, Token, View};
use crate::{Error, Precision, Result};

/// A panel takes up to this many times the size of a scratch buffer.
const PANEL_SCRATCHES: usize = 4;

/// A number for each observation of each fit.
#[derive(Clone)]
pub enum Observed {
    Constant(f64),
    /// A matrix with a column for each fit, or one column for them all.
    Columns(HostMatrix),
    /// A matrix with a row for each fit.
    Rows(HostMatrix),
}

pub struct Fits {
    pub model: Model,
    /// Orthonormal columns that span the design.
    pub basis: HostMatrix,
    /// A column for each term, as in [`Panel::terms`].
    pub terms: HostMatrix,
    /// An observation is left out of a fit if this or `each` is missing.
    pub y: Observed,
    pub weights: Observed,
    pub offset: Observed,
    /// The last term, if the model has one for each fit.
    pub each: Observed,
}

impl Observed {
    fn suits(&self, rows: usize, fits: usize) -> bool {
        match self {
            Self::Constant(_) => true,
            Self::Columns(x) => x.shape() == [rows, fits] || x.shape() == [rows, 1],
            Self::Rows(x) => x.shape() == [fits, rows],
        }
    }

    fn varies(&self) -> bool {
        match self {
            Self::Constant(_) => false,
            Self::Columns(x) => x.cols() > 1,
            Self::Rows(_) => true,
        }
    }

    /// The cells of these fits, with the steps between observations and between fits.
    fn part(&self, fits: Range<usize>) -> (HostMatrix, [usize; 2]) {
        match self {
            Self::Constant(value) => (HostMatrix::owned(vec![*value], 1, 1), [0, 0]),
            Self::Columns(x) if x.cols() == 1 => (x.clone(), [1, 0]),
            Self::Columns(x) => (x.window(0..x.rows(), fits), [1, x.rows()]),
            Self::Rows(x) => (x.window(fits.clone(), 0..x.cols()), [fits.len(), 1]),
        }
    }
}

/// Writes a column of [`Model::result_cells`] for each fit. One that the caller must do by other
/// means has NaN throughout.
pub fn fits(scope: &Scope<'_>, job: Fits, to: &HostResult) -> Result<()> {
    let (model, count, token) = (job.model, to.cols(), scope.token);
    let data = [job.y, job.weights, job.offset, job.each];
    let is_valid = (1..=MOST_TERMS).contains(&model.terms)
        && (1..=MOST_ROWS).contains(&model.rows)
        && job.basis.shape() == [model.rows, model.terms - usize::from(model.has_each)]
        && job.terms.shape() == [model.terms + 1, model.terms]
        && to.rows() == model.result_cells()
        && data.iter().all(|x| x.suits(model.rows, count));
    if !is_valid {
        return Err(Error::Input("These matrices make no set of fits.".into()));
    }
    let placement = scope.placement([])?;
    placement.require(Precision::F64)?;
    placement.note(count, Precision::F64, token);
    let design = [by_observation(&job.basis, &model)?, job.terms];
    let shares = placement
        .bands(count)
        .filter(|(_, band)| !band.is_empty())
        .map(|(device, band)| Share::new(device, band, model, (&design, &data), token))
        .collect::<Result<Vec<_>>>()?;
    // No device starts before all have their memory, so a refusal leaves nothing in flight.
    for share in shares {
        token.expect_steps(share.band.len().div_ceil(share.work.rows));
        let (device, to) = (share.work.device().clone(), to.clone());
        device.queue(token, &[], move |stream| share.run(stream, &to));
    }
    Ok(())
}

/// The transpose of `basis`, padded with zeros.
fn by_observation(basis: &HostMatrix, model: &Model) -> Result<HostMatrix> {
    let (cells, [rows, cols], height) = (basis.to_vec()?, basis.shape(), model.padded_terms());
    let cell = |k, row| if k < cols { cells[row + k * rows] } else { 0.0 };
    Dense::from_fn(height, rows, cell).map(Dense::into_host)
}

/// One device's fits, and the memory for a panel of them.
struct Share {
    model: Model,
    band: Range<usize>,
    design: Vec<(HostMatrix, View)>,
    data: Vec<(Observed, View)>,
    work: View,
    result: View,
}

impl Share {
    fn new(
        device: &Arc<Device>,
        band: Range<usize>,
        model: Model,
        (design, data): (&[HostMatrix; 2], &[Observed; 4]),
        token: &Token,
    ) -> Result<Self> {
        let memory = device.memory(token);
        let alloc = |[rows, cols]: [usize; 2]| View::alloc(memory, rows, cols, Precision::F64);
        let varying = data.iter().filter(|x| x.varies()).count();
        let cells = varying * model.rows + model.work_cells() + model.result_cells();
        let bytes = (PANEL_SCRATCHES * memory.scratch_bytes()).min(device.largest_buffer());
        let width = (bytes / (cells * size_of::<f64>())).clamp(1, band.len());
        let room_for = |x: &Observed| {
            let [rows, cols] = x.part(0..width).0.shape();
            Ok((x.clone(), alloc([rows * cols, 1])?))
        };
        Ok(Self {
            model,
            band,
            design: (design.iter().map(|x| Ok((x.clone(), alloc(x.shape())?))))
                .collect::<Result<_>>()?,
            data: data.iter().map(room_for).collect::<Result<_>>()?,
            work: alloc([width, model.work_cells()])?,
            result: alloc([model.result_cells(), width])?,
        })
    }

    fn run(&self, stream: &Stream, to: &HostResult) -> Result<()> {
        let unscaled = Scales::default();
        for (cells, view) in &self.design {
            stream.upload(cells, &unscaled, view)?;
        }
        for fits in cuts(self.band.clone(), self.work.rows) {
            let load = |place: usize| {
                let (observed, room) = &self.data[place];
                let (cells, steps) = observed.part(fits.clone());
                let [rows, cols] = cells.shape();
                let view = room.window(0..rows * cols, 0..1).reshaped(rows, cols);
                if observed.varies() || fits.start == self.band.start {
                    stream.upload(&cells, &unscaled, &view)?;
                }
                Ok::<_, Error>(Strided { view, steps })
            };
            let panel = Panel {
                model: self.model,
                basis: &self.design[0].1,
                terms: &self.design[1].1,
                data: [load(0)?, load(1)?, load(2)?, load(3)?],
                work: self.work.window(0..fits.len(), 0..self.work.cols),
                result: self.result.window(0..self.result.rows, 0..fits.len()),
            };
            panel.run(stream)?;
            stream.download(&panel.result, &unscaled, &to.window(0..to.rows(), fits))?;
            stream.token().step();
        }
        Ok(())
    }
}
