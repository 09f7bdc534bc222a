//! One device's share of a product with a host result. Panels go up, kernels run and tiles come
//! down at the same time, whether or not the whole would fit on the device.

use std::collections::HashMap;
use std::sync::mpsc::{channel, Sender};
use std::sync::Arc;

use super::Factor;
use crate::error::bytes_text;
use crate::kernels::copy::{self, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::kernels::scratch_bytes;
use crate::plan::panels::{panels, Panels, Share};
use crate::plan::schedule::Step;
use crate::runtime::{Buffer, Device, HostResult, Scales, Stream, Token, View};
use crate::{Precision, Result};

/// A tile's buffer, and in a symmetric product another for its mirror image.
type ResultSlot = Vec<Buffer>;

pub struct Streamed {
    device: Arc<Device>,
    factors: [Factor; 2],
    prec: Precision,
    result: HostResult,
    panels: Panels,
    steps: Vec<Step>,
    factor_slots: [Vec<Buffer>; 2],
    result_slots: Vec<ResultSlot>,
}

impl Streamed {
    /// Plans the share and takes its memory. `result` is the whole product's.
    pub fn prepare(
        device: &Arc<Device>,
        factors: [Factor; 2],
        share: &Share,
        prec: Precision,
        result: &HostResult,
    ) -> Result<Self> {
        let panels = panels(share, device.working_capacity(), device.largest_buffer());
        let whole =
            [panels.rows.len(), panels.cols.len(), 0].map(|count| count * panels.slabs.len());
        let room = device.room(panels.bytes(whole) + panels.bytes([0, 0, 1]));
        // Blocks are rounded up, and a kernel may need scratch memory.
        let usable = (room - room / 8).saturating_sub(scratch_bytes(device).min(room / 4));
        let schedule = panels.schedule(usable).ok_or_else(|| {
            device.no_room(
                panels.bytes([2; 3]),
                usable,
                format!(
                    "Device {} has {} free, and this product needs {} even in panels.\n\
                 Remove matrices from the device, or raise options(ggmlvk.memory_limit).",
                    device.id,
                    bytes_text(room),
                    bytes_text(panels.bytes([2; 3])),
                ),
            )
        })?;
        let buffers = |count, bytes| {
            (0..count)
                .map(|_| device.alloc(bytes))
                .collect::<Result<Vec<_>>>()
        };
        let ([left, right, tiles], bytes) = (schedule.slots, panels.slot_bytes);
        let per_tile = 1 + usize::from(panels.symmetric);
        let result_slots = (0..tiles).map(|_| buffers(per_tile, bytes[2] / per_tile));
        Ok(Self {
            device: device.clone(),
            factors,
            prec,
            result: result.clone(),
            steps: schedule.steps,
            factor_slots: [buffers(left, bytes[0])?, buffers(right, bytes[1])?],
            result_slots: result_slots.collect::<Result<_>>()?,
            panels,
        })
    }

    pub fn queue(self, token: &Token) {
        token.expect_steps(self.steps.len());
        self.device
            .clone()
            .queue(token, &[], move |stream| self.run(stream));
    }

    fn run(mut self, stream: &Stream) -> Result<()> {
        let (release, released) = channel();
        self.result_slots
            .drain(..)
            .for_each(|slot| drop(release.send(slot)));
        let (mut open, mut opened) = (HashMap::new(), 0);
        for step in &self.steps {
            let (rows, cols) = (&self.panels.rows[step.row], &self.panels.cols[step.col]);
            let panel = |side: usize, outer| {
                let (seat, set) = (
                    step.seats[side],
                    if self.panels.symmetric { 0 } else { side },
                );
                let slot = (&self.factor_slots[set][seat.slot], seat.load);
                self.factors[side].panel(
                    stream,
                    (outer, &self.panels.slabs[step.slab]),
                    self.prec,
                    slot,
                )
            };
            let (a, b) = (panel(0, rows)?, panel(1, cols)?);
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
                stream.flush()?;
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
        let scales = Scales {
            rows: self.factors[0].exponents(rows.clone(), self.prec)?,
            cols: self.factors[1].exponents(cols.clone(), self.prec)?,
        };
        let mut parts = vec![(
            tile.clone(),
            scales.clone(),
            self.result.window(rows.clone(), cols.clone()),
        )];
        if self.panels.symmetric && rows == cols {
            copy::mirror(stream, &tile)?;
        } else if self.panels.symmetric {
            let image = View::padded(slot[1].clone(), tile.cols, tile.rows, tile.prec);
            copy::copy(stream, &tile, &image, Mode::TRANSPOSE)?;
            parts.push((image, scales.transposed(), self.result.window(cols, rows)));
        }
        stream.when_written(&tile, move |stream| {
            parts
                .iter()
                .try_for_each(|(view, scales, to)| stream.download(view, scales, to))?;
            let _ = release.send(slot);
            Ok(())
        })
    }
}
