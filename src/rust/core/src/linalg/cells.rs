//! Matrices whose cells are each computed by one formula: elementwise operations and users'
//! kernels.

use std::sync::Arc;

use super::{Band, Placement, Resident};
use crate::kernels::cells::{self, Input};
use crate::kernels::cells_source::Formula;
use crate::runtime::{Device, Family, HostMatrix, Scales, Token, View};
use crate::{Precision, Result};

/// For an elementwise formula, a resident matrix has the result's shape. A host matrix has the
/// result's height or one row, and is repeated over it.
pub enum Operand {
    Scalar(f64),
    Resident(Resident),
    Host(HostMatrix),
}

pub struct Cells {
    pub formula: Arc<Formula>,
    pub operands: Vec<Operand>,
    pub shape: [usize; 2],
    pub prec: Precision,
}

impl Cells {
    pub fn compute(&self, placement: &Placement, token: &Token) -> Result<Resident> {
        let prec = self.prec;
        placement.prove(Family::Elementwise, prec, move |stream| {
            cells::prove(stream, prec)
        })?;
        let result = Resident::alloc(self.shape[0], self.shape[1], self.prec, placement)?;
        let is_user = matches!(*self.formula, Formula::User { .. });
        let mut last: Option<(&Band, Vec<Input>)> = None;
        for band in result.bands.iter().filter(|band| !band.view.is_empty()) {
            // A user's kernel reads whole operands, which one device's bands can share.
            let shared = last
                .take()
                .filter(|last| Arc::ptr_eq(last.0.device(), band.device()));
            let inputs = match shared {
                Some((_, inputs)) => inputs,
                None if is_user => self.inputs(|x| self.whole(x, band.device(), token))?,
                None => self.inputs(|x| self.part(x, band, token))?,
            };
            last = is_user.then(|| (band, inputs.clone()));
            let (formula, first_row) = (self.formula.clone(), band.rows.start);
            band.fill(token, move |stream, view| {
                cells::fill(stream, &formula, &inputs, view, first_row)
            });
        }
        Ok(result)
    }

    fn inputs(&self, of: impl Fn(&Operand) -> Result<Input>) -> Result<Vec<Input>> {
        self.operands.iter().map(of).collect()
    }

    /// The precision in which `device` reads `x`.
    fn readable(&self, x: &Resident, device: &Device) -> Precision {
        match x.prec <= self.prec.accumulator() && device.caps().stores(x.prec) {
            true => x.prec,
            false => self.prec.accumulator(),
        }
    }

    /// All of an operand, on `device`.
    fn whole(&self, operand: &Operand, device: &Arc<Device>, token: &Token) -> Result<Input> {
        let there = Placement::single(device);
        let matrix = match operand {
            Operand::Scalar(x) => return Ok(Input::Scalar(*x)),
            Operand::Resident(x) => x.moved(&there, self.readable(x, device), token)?,
            Operand::Host(x) => Resident::upload(x, self.prec.accumulator(), &there, token)?,
        };
        Ok(Input::Whole(
            matrix.bands.into_iter().map(|band| band.view).collect(),
        ))
    }

    /// What `band` needs of an operand, on its device.
    fn part(&self, operand: &Operand, band: &Band, token: &Token) -> Result<Input> {
        let device = band.device();
        let upload = |part: HostMatrix| {
            let view = View::alloc(device, part.rows, part.cols, self.prec.accumulator())?;
            let rows = 0..part.rows;
            let uploaded = Band { rows, view };
            uploaded.fill(token, move |stream, view| {
                stream.upload(&part, &Scales::default(), view)
            });
            Ok(uploaded.view)
        };
        match operand {
            Operand::Scalar(x) => Ok(Input::Scalar(*x)),
            Operand::Resident(x) => {
                let prec = self.readable(x, device);
                let view = x.window(band.rows.clone(), 0..x.cols, device, prec, token)?;
                if view.is_dense() {
                    return Ok(Input::Aligned(view));
                }
                let packed = View::alloc(device, view.rows, view.cols, prec)?;
                super::transfer::copy(&view, &packed, Default::default(), token);
                Ok(Input::Aligned(packed))
            }
            Operand::Host(x) if x.rows != self.shape[0] => upload(x.clone()).map(Input::Tile),
            Operand::Host(x) => {
                let view = upload(x.window(band.rows.clone(), 0..x.cols))?;
                Ok(match x.cols == self.shape[1] {
                    true => Input::Aligned(view),
                    false => Input::Tile(view),
                })
            }
        }
    }
}
