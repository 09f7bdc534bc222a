//! Brings a factorisation's operands to one device, and its result to where it belongs.

use std::sync::Arc;

use crate::kernels::copy::Mode;
use crate::linalg::{Operand, Placement, Resident};
use crate::runtime::{Device, HostResult, Scales, Token, View};
use crate::{Error, Precision, Result};

/// Where one operation runs: the first device that holds some of its first resident operand.
pub struct Site {
    pub device: Arc<Device>,
    /// The precision of the arithmetic.
    pub prec: Precision,
    /// The precision and the placement of a resident result.
    stored: Precision,
    placement: Placement,
    token: Token,
}

/// A result that is computed in `view`, on the site's device.
pub struct Output {
    pub view: View,
    home: Home,
}

enum Home {
    Host(HostResult),
    InPlace(Resident),
    Spread(Resident),
}

impl Site {
    /// Notes in the report that one device works on all of `rows`.
    pub fn new(operands: &[Operand], rows: usize, token: &Token) -> Result<Self> {
        let residents = operands.iter().filter_map(|operand| match operand {
            Operand::Resident(matrix) => Some(matrix),
            Operand::Host(_) => None,
        });
        let (first, band) = residents
            .clone()
            .find_map(|matrix| {
                Some((
                    matrix,
                    matrix.bands.iter().find(|band| !band.view.is_empty())?,
                ))
            })
            .ok_or_else(|| Error::internal("a solve with nothing on a device"))?;
        let stored = residents.fold(first.prec, |prec, matrix| prec.max(matrix.prec));
        let (device, prec) = (band.device().clone(), stored.accumulator());
        device.require(prec)?;
        token.note_band(device.id, 0..rows, prec);
        Ok(Self {
            device,
            prec,
            stored,
            placement: first.placement.clone(),
            token: token.clone(),
        })
    }

    /// Working memory, with its columns aligned for the fastest products.
    pub fn alloc(&self, rows: usize, cols: usize) -> Result<View> {
        let whole = View::alloc(
            &self.device,
            View::padded_ld(rows, self.prec),
            cols,
            self.prec,
        )?;
        Ok(View::padded(whole.buffer, rows, cols, self.prec))
    }

    /// A result that ends in `plain`, or else as a resident matrix.
    pub fn output(&self, rows: usize, cols: usize, plain: Option<HostResult>) -> Result<Output> {
        let (view, home) = match plain {
            Some(result) => (self.alloc(rows, cols)?, Home::Host(result)),
            None => {
                let matrix = Resident::alloc(rows, cols, self.stored, &self.placement)?;
                match &matrix.bands[..] {
                    [band] if self.stored == self.prec => {
                        (band.view.clone(), Home::InPlace(matrix))
                    }
                    _ => (self.alloc(rows, cols)?, Home::Spread(matrix)),
                }
            }
        };
        Ok(Output { view, home })
    }

    /// Queues a copy of as much of the operand's top left corner as fills `to`.
    pub(super) fn load(&self, operand: &Operand, to: &View) {
        let (rows, cols) = (0..to.rows, 0..to.cols);
        match operand {
            Operand::Resident(matrix) => matrix.read(rows, cols, to, Mode::PLAIN, &self.token),
            Operand::Host(matrix) => {
                let (from, view) = (matrix.window(rows, cols), to.clone());
                self.device
                    .queue(&self.token, &[&to.buffer], move |stream| {
                        stream.upload(&from, &Scales::default(), &view)
                    });
            }
        }
    }

    /// The operand's top left corner on the device. It must not be written.
    pub(super) fn corner(&self, operand: &Operand, rows: usize, cols: usize) -> Result<View> {
        if let Operand::Resident(matrix) = operand {
            return matrix.window(0..rows, 0..cols, &self.device, self.prec, &self.token);
        }
        let view = self.alloc(rows, cols)?;
        self.load(operand, &view);
        Ok(view)
    }
}

impl Output {
    /// Queues the result's way home, which must come after the job that computes it.
    pub fn deliver(self, token: &Token) -> Option<Resident> {
        let Self { view, home } = self;
        match home {
            Home::InPlace(matrix) => Some(matrix),
            Home::Spread(matrix) => {
                matrix.write(0..view.rows, 0..view.cols, &view, token);
                Some(matrix)
            }
            Home::Host(result) => {
                view.device().clone().queue(token, &[], move |stream| {
                    stream.when_written(&view.clone(), move |stream| {
                        stream.download(&view, &Scales::default(), &result)
                    })
                });
                None
            }
        }
    }
}
