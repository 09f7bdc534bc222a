//! Gathers the operands of a routine that runs on one device, and sends its results on.

use std::sync::Arc;

use super::{MatrixMut, MatrixRef, Placement, Resident, Scope};
use crate::kernels::copy::Mode;
use crate::runtime::{Device, Scales, Token, View};
use crate::{Error, Precision, Result};

pub struct Workspace<'a> {
    /// The first of the call's devices that has some rows.
    pub device: Arc<Device>,
    /// The precision of the arithmetic.
    pub prec: Precision,
    /// The precision and the placement of a resident result.
    stored: Precision,
    placement: Placement,
    token: &'a Token,
}

/// A result that is computed in `view`, on the workspace's device.
pub struct Output {
    pub view: View,
    to: MatrixMut,
    /// A resident result. `view` may be its only band.
    matrix: Option<Resident>,
}

impl<'a> Workspace<'a> {
    /// Notes in the report that one device works on all of `rows`.
    pub fn new(scope: &Scope<'a>, operands: &[&MatrixRef], rows: usize) -> Result<Self> {
        if rows == 0 || operands.iter().any(|x| x.shape().contains(&0)) {
            return Err(Error::Input(
                "The matrices must have rows and columns.".into(),
            ));
        }
        let placement = scope.placement(operands.iter().copied())?;
        let stored = scope.precision(operands.iter().copied());
        let height = operands
            .iter()
            .find_map(|x| x.resident())
            .map_or(rows, |x| x.rows);
        let first = placement.bands(height).find(|(_, rows)| !rows.is_empty());
        let device = first
            .ok_or_else(|| Error::internal("no band has rows"))?
            .0
            .clone();
        let prec = stored.accumulator();
        device.require(prec)?;
        scope.token.note_band(device.id, 0..rows, prec);
        Ok(Self {
            device,
            prec,
            stored,
            placement,
            token: scope.token,
        })
    }

    /// Working memory, with its columns aligned for the fastest products.
    pub fn alloc(&self, rows: usize, cols: usize) -> Result<View> {
        View::aligned(self.device.memory(self.token), rows, cols, self.prec)
    }

    /// Readies the host's memory for a result that will take a while to compute.
    pub fn prepare(&self, to: &MatrixMut) {
        if let MatrixMut::Host(to) = to {
            let to = to.clone();
            self.device.queue(self.token, &[], move |stream| {
                stream.touch_pages(to);
                Ok(())
            });
        }
    }

    /// Takes the memory for a result.
    pub fn output(&self, rows: usize, cols: usize, to: MatrixMut) -> Result<Output> {
        to.require_shape([rows, cols])?;
        self.prepare(&to);
        let matrix = match to {
            MatrixMut::Host(_) => None,
            MatrixMut::Resident(_) => Some(Resident::alloc(
                rows,
                cols,
                self.stored,
                &self.placement,
                self.token,
            )?),
        };
        let view = match matrix.as_ref().and_then(|matrix| self.only_band(matrix)) {
            Some(view) => view.clone(),
            None => self.alloc(rows, cols)?,
        };
        Ok(Output { view, to, matrix })
    }

    /// All of a result, if it can be computed in place.
    fn only_band<'m>(&self, matrix: &'m Resident) -> Option<&'m View> {
        (matrix.bands.len() == 1 && self.stored == self.prec).then(|| &matrix.bands[0].view)
    }

    /// Hands over a result, after the job that computes it has been queued.
    pub fn deliver(&self, Output { view, to, matrix }: Output) -> Result<()> {
        if let MatrixMut::Host(to) = to {
            self.device
                .queue(self.token, &[], move |stream| stream.deliver(view, to));
            return Ok(());
        }
        let matrix = matrix.ok_or_else(|| Error::internal("a resident result has no matrix"))?;
        if self.only_band(&matrix).is_none() {
            matrix.write(0..view.rows, 0..view.cols, &view, self.token);
        }
        to.deliver(matrix, self.token)
    }

    /// As [`Workspace::deliver`], for a result that was computed in memory of the routine's own.
    pub fn hand_over(&self, view: View, to: MatrixMut) -> Result<()> {
        let (rows, cols) = (view.rows, view.cols);
        to.require_shape([rows, cols])?;
        if let MatrixMut::Host(_) = to {
            return self.deliver(Output {
                view,
                to,
                matrix: None,
            });
        }
        let matrix = Resident::alloc(rows, cols, self.stored, &self.placement, self.token)?;
        matrix.write(0..rows, 0..cols, &view, self.token);
        to.deliver(matrix, self.token)
    }

    /// Queues a copy of as much of the operand's top left corner as fills `to`.
    pub fn load(&self, operand: &MatrixRef, to: &View) -> Result<()> {
        require_corner(operand, to.rows, to.cols)?;
        let (rows, cols) = (0..to.rows, 0..to.cols);
        match operand {
            MatrixRef::Resident(matrix) => matrix.read(rows, cols, to, Mode::PLAIN, self.token),
            MatrixRef::Host(matrix) => {
                let (from, view) = (matrix.window(rows, cols), to.clone());
                self.device.queue(self.token, &[&to.buffer], move |stream| {
                    stream.upload(&from, &Scales::default(), &view)
                });
            }
        }
        Ok(())
    }

    /// The operand's top left corner on the device. It must not be written.
    pub fn corner(&self, operand: &MatrixRef, rows: usize, cols: usize) -> Result<View> {
        require_corner(operand, rows, cols)?;
        if let MatrixRef::Resident(matrix) = operand {
            return matrix.window(0..rows, 0..cols, &self.device, self.prec, self.token);
        }
        let view = self.alloc(rows, cols)?;
        self.load(operand, &view).map(|()| view)
    }
}

fn require_corner(operand: &MatrixRef, rows: usize, cols: usize) -> Result<()> {
    match operand.shape() {
        [height, width] if rows <= height && cols <= width => Ok(()),
        _ => Err(Error::Input(
            format!("An operand must have at least {rows} rows and {cols} columns.").into(),
        )),
    }
}
