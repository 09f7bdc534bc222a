//! Products with a host result: cuts them into one band for each device.

use std::ops::Range;
use std::sync::Arc;

use super::streamed::Streamed;
use super::{resident_product, Factor, Placement, Resident, Source};
use crate::kernels::gemm::Variant;
use crate::plan::bands::{bands, triangle_bands};
use crate::plan::panels::Share;
use crate::runtime::{Device, Family, HostMatrix, HostResult, Token, View};
use crate::{Error, Precision, Result};

#[derive(Clone)]
pub enum Operand {
    Host(HostMatrix),
    Resident(Resident),
}

impl Operand {
    fn shape(&self) -> [usize; 2] {
        match self {
            Self::Host(matrix) => [matrix.rows, matrix.cols],
            Self::Resident(matrix) => [matrix.rows, matrix.cols],
        }
    }

    fn resident(&self) -> Option<&Resident> {
        match self {
            Self::Host(_) => None,
            Self::Resident(matrix) => Some(matrix),
        }
    }
}

/// `op(operands[0]) * op(operands[1])`.
pub struct Product {
    pub operands: [Operand; 2],
    /// Whether `op` transposes each operand.
    pub transposed: [bool; 2],
    /// The operands are one matrix, and exactly one is transposed.
    pub symmetric: bool,
    pub prec: Precision,
}

impl Product {
    /// For each operand, whether its rows are the terms of the sums.
    pub(super) fn depth_major(&self) -> [bool; 2] {
        [self.transposed[0], !self.transposed[1]]
    }

    /// The result's rows and columns, and the depth.
    pub(super) fn extents(&self) -> Result<[usize; 3]> {
        let [[m, k], [n, other_k]] = [0, 1].map(|side| {
            let [rows, cols] = self.operands[side].shape();
            if self.depth_major()[side] {
                [cols, rows]
            } else {
                [rows, cols]
            }
        });
        match k == other_k {
            true => Ok([m, n, k]),
            false => Err(Error::Input("non-conformable arguments".into())),
        }
    }

    /// The product of two host matrices, with a band of the result's rows (`side` 0) or columns
    /// (`side` 1) on each device.
    pub fn split(
        &self,
        placement: &Placement,
        side: usize,
        result: &HostResult,
        token: &Token,
    ) -> Result<()> {
        for device in placement.devices.iter() {
            device.require_for_products(self.prec)?;
        }
        let side = if self.symmetric { 1 } else { side };
        let cut = if self.symmetric {
            triangle_bands
        } else {
            bands
        };
        let factors = self.host_factors();
        let shares = placement
            .devices
            .iter()
            .zip(cut(self.extents()?[side], &placement.weights))
            .inspect(|(device, band)| token.note_band(device.id, band.clone(), self.prec));
        let factors =
            factors.map(|factor| factor.ok_or_else(|| Error::internal("a resident operand")));
        let [left, right] = factors;
        let both = [left?, right?];
        self.stream(
            shares.map(|(device, band)| (device, band, both.clone())),
            side,
            result,
            token,
        )
    }

    /// The product of a resident and a host matrix, on the resident one's devices.
    pub fn in_place(&self, result: &HostResult, token: &Token) -> Result<()> {
        let found = self
            .operands
            .iter()
            .enumerate()
            .find_map(|(side, o)| Some((side, o.resident()?)));
        let (side, matrix) = found.ok_or_else(|| Error::internal("no resident operand"))?;
        let depth_major = self.depth_major()[side];
        let other = self.host_factors()[1 - side].clone();
        // Bands of the depth give partial sums, which have to meet on a device.
        let Some(other) = other.filter(|_| matrix.bands.len() == 1 || !depth_major) else {
            self.resident(token)?.download(result, token);
            return Ok(());
        };
        let extent = self.extents()?[side];
        matrix.placement.note(extent, self.prec, token);
        let shares = matrix.bands.iter().map(|band| {
            let outer = if depth_major {
                0..extent
            } else {
                band.rows.clone()
            };
            let mut factors = [other.clone(), other.clone()];
            factors[side] =
                Factor::new(Source::Device(band.view.clone(), outer.start), depth_major);
            (band.device(), outer, factors)
        });
        self.stream(shares, side, result, token)
    }

    /// The product as a resident matrix, on the first resident operand's devices.
    pub fn resident(&self, token: &Token) -> Result<Resident> {
        let first = self.operands.iter().find_map(Operand::resident);
        let placement = &first
            .ok_or_else(|| Error::internal("no resident operand"))?
            .placement;
        let [rows, cols, _] = self.extents()?;
        let variant = Variant {
            precs: [self.prec; 2],
            transposed: self.transposed,
            aligned: self
                .operands
                .iter()
                .all(|x| View::aligns(x.shape(), self.prec)),
        };
        placement.prove(Family::Products, self.prec, move |stream| {
            variant.prove_for(stream, rows, cols)
        })?;
        let on_devices = |operand: &Operand| match operand {
            Operand::Host(matrix) => Resident::upload(matrix, self.prec, placement, token),
            Operand::Resident(matrix) => matrix.moved(&matrix.placement, self.prec, token),
        };
        let left = on_devices(&self.operands[0])?;
        let right = if self.symmetric {
            left.clone()
        } else {
            on_devices(&self.operands[1])?
        };
        resident_product::multiply(self, [&left, &right], placement, token)
    }

    fn host_factors(&self) -> [Option<Factor>; 2] {
        let factor = |side: usize| match &self.operands[side] {
            Operand::Host(matrix) => Some(Factor::new(
                Source::Host(matrix.clone()),
                self.depth_major()[side],
            )),
            Operand::Resident(_) => None,
        };
        let left = factor(0);
        let right = if self.symmetric {
            left.clone()
        } else {
            factor(1)
        };
        [left, right]
    }

    fn stream<'a>(
        &self,
        shares: impl Iterator<Item = (&'a Arc<Device>, Range<usize>, [Factor; 2])>,
        side: usize,
        result: &HostResult,
        token: &Token,
    ) -> Result<()> {
        let [rows, cols, depth] = self.extents()?;
        assert_eq!((rows, cols), (result.rows, result.cols));
        // No device starts before all have their memory, so a refusal leaves nothing in flight.
        let mut prepared = Vec::new();
        for (device, band, factors) in shares {
            let mut outer = [0..if self.symmetric { band.end } else { rows }, 0..cols];
            outer[side] = band;
            let [rows, cols] = outer;
            if rows.is_empty() || cols.is_empty() {
                continue;
            }
            let streams = factors.each_ref().map(Factor::streams);
            let cell_bytes = [self.prec, self.prec.accumulator()].map(Precision::bytes);
            let share = Share {
                rows,
                cols,
                depth,
                symmetric: self.symmetric,
                streams,
                cell_bytes,
            };
            prepared.push(Streamed::prepare(
                device, factors, &share, self.prec, result,
            )?);
        }
        prepared.into_iter().for_each(|share| share.queue(token));
        Ok(())
    }
}
