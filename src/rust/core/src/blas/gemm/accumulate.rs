//! Adds the pieces of a product to a resident matrix, in a fixed order.

use std::collections::HashSet;
use std::sync::Arc;

use super::factor::oriented;
use super::product::Product;
use crate::kernels::copy::{self, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::matrix::{transfer, Resident};
use crate::plan::cuts;
use crate::plan::pieces::Piece;
use crate::runtime::{Device, Token, View};
use crate::Result;

/// A factor that has to move takes at most this share of its new device's capacity at a time.
const MOVED_SHARE: usize = 8;

/// The buffers that receive factors from other devices, reused from piece to piece.
#[derive(Default)]
struct Inbox(Vec<(usize, View)>);

impl Inbox {
    fn bring(
        &mut self,
        side: usize,
        view: View,
        device: &Arc<Device>,
        token: &Token,
    ) -> Result<View> {
        if view.device() == device {
            return Ok(view);
        }
        let suits = |(used_for, room): &&(usize, View)| {
            *used_for == side && room.device() == device && room.len() >= view.len()
        };
        let room = match self.0.iter().find(suits) {
            Some((_, room)) => room.clone(),
            None => {
                let room = View::alloc(device.memory(token), view.len(), 1, view.prec)?;
                self.0.push((side, room.clone()));
                room
            }
        };
        let arrived = room
            .window(0..view.len(), 0..1)
            .reshaped(view.rows, view.cols);
        transfer::copy(&view, &arrived, Mode::PLAIN, token);
        Ok(arrived)
    }
}

pub fn run(
    product: &Product,
    factors: [&Resident; 2],
    pieces: &[Piece<&Arc<Device>>],
    result: &Resident,
    token: &Token,
) -> Result<()> {
    let is_filled = product.addend().is_some() || product.extents()?[2] == 0;
    if is_filled {
        fill_with_addend(product, result, token)?;
    }
    let mut begun = HashSet::new();
    // Whether the cells that start at this row and column hold something to add to.
    let mut adds_at = |corner: [usize; 2]| !begun.insert(corner) || is_filled;
    let (mut inbox, mut remote) = (Inbox::default(), Vec::new());
    for piece in pieces {
        let (device, corner) = (
            piece.device,
            piece.outer.each_ref().map(|outer| outer.start),
        );
        let bands = [0, 1].map(|side| &factors[side].bands[piece.factors[side]]);
        let target = result.bands[piece.target].window(&piece.outer[0], piece.outer[1].clone());
        let is_local = device == target.device();
        let c = match is_local {
            true => target.clone(),
            false => View::alloc(device.memory(token), target.rows, target.cols, target.prec)?,
        };
        let moving = (0..2).filter(|&side| bands[side].device() != device);
        let term_bytes = moving
            .map(|side| piece.outer[side].len() * factors[side].prec.bytes())
            .max();
        let most = device.memory(token).capacity() / MOVED_SHARE;
        let mut adds = is_local && adds_at(corner);
        for depth in cuts(
            piece.depth.clone(),
            term_bytes.map_or(usize::MAX, |bytes| most / bytes),
        ) {
            let mut bring = |side: usize| {
                let (rows, cols) = oriented(
                    product.depth_major()[side],
                    piece.outer[side].clone(),
                    depth.clone(),
                );
                inbox.bring(side, bands[side].window(&rows, cols), device, token)
            };
            let (a, b, c) = (bring(0)?, bring(1)?, c.clone());
            let triangle = match product.is_symmetric() && corner[0] == corner[1] {
                true => Triangle::Upper,
                false => Triangle::Both,
            };
            let (alpha, transposed) = (product.alpha, product.transposes());
            let beta = f64::from(std::mem::replace(&mut adds, true));
            device.queue(token, &[&c.buffer.clone()], move |stream| {
                Gemm {
                    alpha,
                    beta,
                    triangle,
                    ..Gemm::new(&a, &b, &c, transposed)
                }
                .run_watched(stream)
            });
        }
        if !is_local {
            remote.push((c, target, corner));
        }
    }
    // Only now, since a device that waits for a piece starts none of its own.
    for (sums, target, corner) in remote {
        let mode = Mode {
            transpose: false,
            add: adds_at(corner),
        };
        transfer::copy(&sums, &target, mode, token);
    }
    if product.is_symmetric() {
        mirror(result, token);
    }
    Ok(())
}

/// Sets the result to `beta * c`, or to zero.
fn fill_with_addend(product: &Product, result: &Resident, token: &Token) -> Result<()> {
    let addend = product
        .addend()
        .map(|c| c.on_devices(&result.placement, result.prec, token))
        .transpose()?;
    let beta = product.beta;
    for band in &result.bands {
        if let Some(c) = &addend {
            c.read(band.rows.clone(), 0..c.cols, &band.view, Mode::PLAIN, token);
        }
        if beta != 1.0 {
            // A product of no depth only scales its result.
            band.fill(token, move |stream, c| {
                let (a, b) = (c.window(0..c.rows, 0..0), c.window(0..0, 0..c.cols));
                Gemm {
                    beta,
                    ..Gemm::new(&a, &b, c, [false; 2])
                }
                .run(stream)
            });
        }
    }
    Ok(())
}

/// Copies the upper triangle of a matrix that is being made to its lower.
fn mirror(matrix: &Resident, token: &Token) {
    for band in &matrix.bands {
        let rows = band.rows.clone();
        let before = band.window(&rows, 0..rows.start);
        matrix.read(0..rows.start, rows.clone(), &before, Mode::TRANSPOSE, token);
        band.fill(token, move |stream, view| {
            copy::mirror(stream, &view.window(0..view.rows, rows))
        });
    }
}
