//! The pieces of a product whose result goes to the host. On each device, panels go up, kernels
//! run and tiles come down at the same time, whether or not the whole would fit there.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{channel, Sender};
use std::sync::Arc;

use super::factor::{Factor, Source};
use super::product::Product;
use crate::error::{bytes_text, Remedy};
use crate::kernels::copy::{self, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::matrix::{MatrixRef, Resident};
use crate::plan::panels::{panels, Panels, Share};
use crate::plan::pieces::Piece;
use crate::plan::schedule::Step;
use crate::precision::{exponent, ldexp};
use crate::runtime::{Buffer, Device, HostResult, Scales, Stream, Token, View};
use crate::{Error, Precision, Result};

/// A tile's buffer, and in a symmetric product another for its mirror image.
type ResultSlot = Vec<Buffer>;

/// Queues the `pieces`, each of which has whole sums. `residents` stand in for the product's
/// resident factors. With `needs_scales`, singles are not scaled: the pieces set it, and stop, if
/// they should have been.
pub fn run(
    product: &Product,
    residents: [Option<&Resident>; 2],
    pieces: &[Piece<&Arc<Device>>],
    (prec, needs_scales): (Precision, Option<&Arc<AtomicBool>>),
    result: &HostResult,
    token: &Token,
) -> Result<()> {
    let on_host = |side: usize| match product.factors()[side] {
        MatrixRef::Host(x) => Some(
            Factor::new(Source::Host(x.clone()), product.depth_major()[side])
                .trying_unscaled(needs_scales),
        ),
        MatrixRef::Resident(_) => None,
    };
    let left = on_host(0);
    let on_host = [
        left.clone(),
        if product.is_symmetric() {
            left
        } else {
            on_host(1)
        },
    ];
    // No device starts before all have their memory, so a refusal leaves nothing in flight.
    let mut prepared = Vec::new();
    for piece in pieces {
        let factor = |side: usize| {
            let resident = residents[side].map(|x| {
                let view = x.bands[piece.factors[side]].view.clone();
                Factor::new(
                    Source::Device(view, piece.outer[side].start),
                    product.depth_major()[side],
                )
            });
            resident
                .or_else(|| on_host[side].clone())
                .ok_or_else(|| Error::internal("a factor is missing"))
        };
        prepared.push(Streamed::prepare(
            product,
            piece,
            [factor(0)?, factor(1)?],
            prec,
            result,
            token,
        )?);
    }
    prepared.into_iter().for_each(|piece| piece.queue(token));
    Ok(())
}

struct Streamed {
    device: Arc<Device>,
    factors: [Factor; 2],
    prec: Precision,
    /// The product's `alpha` is this times two to the power of `alpha_exponent`.
    alpha: f64,
    alpha_exponent: i32,
    result: HostResult,
    panels: Panels,
    steps: Vec<Step>,
    factor_slots: [Vec<Buffer>; 2],
    result_slots: Vec<ResultSlot>,
}

impl Streamed {
    /// Cuts the piece into panels and takes their memory. `result` is the whole product's.
    fn prepare(
        product: &Product,
        piece: &Piece<&Arc<Device>>,
        factors: [Factor; 2],
        prec: Precision,
        result: &HostResult,
        token: &Token,
    ) -> Result<Self> {
        let (device, [rows, cols]) = (piece.device, piece.outer.clone());
        let share = Share {
            rows,
            cols,
            depth: piece.depth.len(),
            symmetric: product.is_symmetric(),
            streams: factors.each_ref().map(Factor::streams),
            cell_bytes: [prec, prec.accumulator()].map(Precision::bytes),
        };
        let memory = device.memory(token);
        let panels = panels(&share, memory.working_capacity(), device.largest_buffer());
        let whole =
            [panels.rows.len(), panels.cols.len(), 0].map(|count| count * panels.slabs.len());
        let room = memory.room(panels.bytes(whole) + panels.bytes([0, 0, 1]));
        // Blocks are rounded up, and a kernel may need scratch memory.
        let usable = (room - room / 8).saturating_sub(memory.scratch_bytes().min(room / 4));
        let schedule = panels.schedule(usable).ok_or_else(|| {
            let least = panels.bytes([2; 3]);
            let text = format!(
                "Device {} has {} free, and this product needs {} even in panels.",
                device.id,
                bytes_text(room),
                bytes_text(least),
            );
            memory.no_room(least, usable, Remedy::RaiseMemoryLimit.after(text))
        })?;
        // Like the factors' scales, `alpha` costs a lower precision digits and not range.
        let alpha_exponent = match prec < Precision::F64 && product.alpha.is_normal() {
            true => exponent(product.alpha),
            false => 0,
        };
        let buffers = |count, bytes| {
            (0..count)
                .map(|_| memory.alloc(bytes))
                .collect::<Result<Vec<_>>>()
        };
        let ([left, right, tiles], bytes) = (schedule.slots, panels.slot_bytes);
        let per_tile = 1 + usize::from(panels.symmetric);
        let result_slots = (0..tiles).map(|_| buffers(per_tile, bytes[2] / per_tile));
        Ok(Self {
            device: device.clone(),
            factors,
            prec,
            alpha: ldexp(product.alpha, -alpha_exponent),
            alpha_exponent,
            result: result.clone(),
            steps: schedule.steps,
            factor_slots: [buffers(left, bytes[0])?, buffers(right, bytes[1])?],
            result_slots: result_slots.collect::<Result<_>>()?,
            panels,
        })
    }

    fn queue(self, token: &Token) {
        token.expect_steps(self.steps.len());
        self.device
            .clone()
            .queue(token, &[], move |stream| self.run(stream));
    }

    fn run(mut self, stream: &Stream) -> Result<()> {
        stream.prepare_downloads(self.result.rows() * self.result.cols());
        let (release, released) = channel();
        self.result_slots
            .drain(..)
            .for_each(|slot| drop(release.send(slot)));
        let (mut open, mut opened) = (HashMap::new(), 0);
        for step in &self.steps {
            let (rows, cols) = (&self.panels.rows[step.row], &self.panels.cols[step.col]);
            let panel = |side: usize, outer| {
                let (panel_slot, set) = (
                    step.panels[side],
                    if self.panels.symmetric { 0 } else { side },
                );
                let slot = (&self.factor_slots[set][panel_slot.slot], panel_slot.load);
                self.factors[side].panel(
                    stream,
                    (outer, &self.panels.slabs[step.slab]),
                    self.prec,
                    slot,
                )
            };
            // Launches share a submission unless an upload would hold them up.
            if step.panels.iter().any(|panel| panel.load) {
                stream.flush()?;
            }
            let (a, b) = (panel(0, rows)?, panel(1, cols)?);
            if self.factors[0].has_failed() {
                break;
            }
            let (slot, turn): (ResultSlot, usize) = match open.remove(&(step.row, step.col)) {
                Some(tile) => tile,
                None => {
                    opened += 1;
                    (stream.receive(&released)?, opened - 1)
                }
            };
            // A resident factor was not scaled into range, so its products may overflow.
            let watched = self.prec == Precision::F32 && !self.factors.iter().all(Factor::streams);
            stream.use_queue(if watched { 0 } else { turn });
            let c = View::padded(
                slot[0].clone(),
                rows.len(),
                cols.len(),
                self.prec.accumulator(),
            );
            let on_diagonal = self.panels.symmetric && rows == cols;
            let gemm = Gemm {
                alpha: self.alpha,
                beta: if step.slab == 0 { 0.0 } else { 1.0 },
                triangle: if on_diagonal {
                    Triangle::Upper
                } else {
                    Triangle::Both
                },
                ..Gemm::new(
                    &a,
                    &b,
                    &c,
                    [self.factors[0].depth_major, !self.factors[1].depth_major],
                )
            };
            match watched {
                true => gemm.run_watched(stream)?,
                false => gemm.run(stream)?,
            }
            if step.slab + 1 == self.panels.slabs.len() {
                self.deliver(stream, step, c, slot, release.clone())?;
            } else {
                open.insert((step.row, step.col), (slot, turn));
            }
            stream.token().step();
        }
        Ok(())
    }

    /// Sends a finished tile to the host, and its slot back to `release` after it.
    fn deliver(
        &self,
        stream: &Stream,
        step: &Step,
        tile: View,
        slot: ResultSlot,
        release: Sender<ResultSlot>,
    ) -> Result<()> {
        let (rows, cols) = (
            self.panels.rows[step.row].clone(),
            self.panels.cols[step.col].clone(),
        );
        let by_row = self.factors[0].exponents(rows.clone(), self.prec)?;
        let with_alpha =
            |row: usize| self.alpha_exponent + by_row.as_ref().map_or(0, |all| all[row]);
        let scales = Scales {
            rows: match self.alpha_exponent {
                0 => by_row.clone(),
                _ => Some((0..rows.len()).map(with_alpha).collect()),
            },
            cols: self.factors[1].exponents(cols.clone(), self.prec)?,
        };
        let mut downloads = vec![(
            tile.clone(),
            scales.clone(),
            self.result.window(rows.clone(), cols.clone()),
        )];
        if self.panels.symmetric && rows == cols {
            copy::mirror(stream, &tile)?;
        } else if self.panels.symmetric {
            let image = View::padded(slot[1].clone(), tile.cols, tile.rows, tile.prec);
            copy::copy(stream, &tile, &image, Mode::TRANSPOSE)?;
            downloads.push((image, scales.transposed(), self.result.window(cols, rows)));
        }
        stream.when_written(&tile, move |stream| {
            downloads
                .iter()
                .try_for_each(|(view, scales, to)| stream.download(view, scales, to))?;
            let _ = release.send(slot);
            Ok(())
        })
    }
}
