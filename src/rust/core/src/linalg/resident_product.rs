//! The product of two resident matrices, whatever their placements.
//!
//! Every pair of bands that share terms gives a piece of each band of the result. A piece is
//! computed where the least has to move, and the pieces are added in a fixed order.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use super::factor::oriented;
use super::{transfer, Band, Placement, Product, Resident};
use crate::kernels::copy::{self, Mode};
use crate::kernels::gemm::{Gemm, Triangle};
use crate::plan::{cuts, overlap};
use crate::runtime::{Device, Token, View};
use crate::Result;

/// A factor that has to move takes at most this share of its new device's capacity at a time.
const VISITOR_SHARE: usize = 8;

struct Piece<'a> {
    bands: [&'a Band; 2],
    target: &'a Band,
    outer: [Range<usize>; 2],
    depth: Range<usize>,
}

impl Piece<'_> {
    fn factor(&self, side: usize, depth_major: bool, depth: Range<usize>) -> View {
        let (rows, cols) = oriented(depth_major, self.outer[side].clone(), depth);
        self.bands[side].window(&rows, cols)
    }

    /// The factor's device on which the fewest cells have to cross a link.
    fn site(&self) -> &Arc<Device> {
        let [m, n] = self.outer.each_ref().map(Range::len);
        let k = self.depth.len();
        let parts = [
            (self.bands[0], m * k),
            (self.bands[1], n * k),
            (self.target, m * n),
        ];
        let moved = |site: &Arc<Device>| -> usize {
            parts
                .iter()
                .filter(|part| !Arc::ptr_eq(part.0.device(), site))
                .map(|part| part.1)
                .sum()
        };
        let [left, right] = self.bands.map(Band::device);
        if moved(right) < moved(left) {
            right
        } else {
            left
        }
    }
}

fn pieces<'a>(
    product: &Product,
    factors: [&'a Resident; 2],
    result: &'a Resident,
    depth: usize,
) -> Vec<Piece<'a>> {
    let extents = [result.rows, result.cols];
    let blocks = |side: usize| {
        let held = factors[side]
            .bands
            .iter()
            .filter(|band| !band.rows.is_empty());
        held.map(move |band| match product.depth_major()[side] {
            true => (band, 0..extents[side], band.rows.clone()),
            false => (band, band.rows.clone(), 0..depth),
        })
    };
    let mut pieces = Vec::new();
    for target in &result.bands {
        let wanted_cols = if product.symmetric {
            target.rows.start
        } else {
            0
        }..result.cols;
        for (left, rows, left_depth) in blocks(0) {
            for (right, cols, right_depth) in blocks(1) {
                let outer = [overlap(&rows, &target.rows), overlap(&cols, &wanted_cols)];
                let depth = overlap(&left_depth, &right_depth);
                if !(outer[0].is_empty() || outer[1].is_empty() || depth.is_empty()) {
                    pieces.push(Piece {
                        bands: [left, right],
                        target,
                        outer,
                        depth,
                    });
                }
            }
        }
    }
    pieces
}

/// The buffers in which factors from other devices land, reused from piece to piece.
#[derive(Default)]
struct Landings(Vec<(usize, View)>);

impl Landings {
    fn bring(
        &mut self,
        side: usize,
        view: View,
        site: &Arc<Device>,
        token: &Token,
    ) -> Result<View> {
        if Arc::ptr_eq(view.device(), site) {
            return Ok(view);
        }
        let suits = |(used_for, room): &&(usize, View)| {
            *used_for == side && Arc::ptr_eq(room.device(), site) && room.len() >= view.len()
        };
        let room = match self.0.iter().find(suits) {
            Some((_, room)) => room.clone(),
            None => {
                let room = View::alloc(site, view.len(), 1, view.prec)?;
                self.0.push((side, room.clone()));
                room
            }
        };
        let landed = room
            .window(0..view.len(), 0..1)
            .reshaped(view.rows, view.cols);
        transfer::copy(&view, &landed, Mode::PLAIN, token);
        Ok(landed)
    }
}

pub fn multiply(
    product: &Product,
    factors: [&Resident; 2],
    placement: &Placement,
    token: &Token,
) -> Result<Resident> {
    let [rows, cols, depth] = product.extents()?;
    let local = factors
        .iter()
        .all(|factor| factor.bands.len() == 1 && factor.placement == *placement);
    let sums = if local {
        product.prec
    } else {
        product.prec.accumulator()
    };
    let result = Resident::alloc(rows, cols, sums, placement)?;
    placement.note(rows, product.prec, token);
    if depth == 0 {
        result.bands.iter().for_each(|band| zero(band, token));
    }

    let (mut started, mut landings, mut away) = (HashSet::new(), Landings::default(), Vec::new());
    for piece in pieces(product, factors, &result, depth) {
        let (site, corner) = (
            piece.site(),
            piece.outer.each_ref().map(|outer| outer.start),
        );
        let target = piece.target.window(&piece.outer[0], piece.outer[1].clone());
        let at_home = Arc::ptr_eq(site, target.device());
        let c = if at_home {
            target.clone()
        } else {
            View::alloc(site, target.rows, target.cols, sums)?
        };
        let visiting = (0..2).filter(|&side| !Arc::ptr_eq(piece.bands[side].device(), site));
        let line_bytes = visiting
            .map(|side| piece.outer[side].len() * product.prec.bytes())
            .max();
        let slice = line_bytes.map_or(usize::MAX, |bytes| site.capacity() / VISITOR_SHARE / bytes);
        let mut add = at_home && !started.insert(corner);
        for depth in cuts(piece.depth.clone(), slice) {
            let mut bring = |side: usize| {
                landings.bring(
                    side,
                    piece.factor(side, product.depth_major()[side], depth.clone()),
                    site,
                    token,
                )
            };
            let (a, b, c, transposed) = (bring(0)?, bring(1)?, c.clone(), product.transposed);
            let triangle = if product.symmetric && corner[0] == corner[1] {
                Triangle::Upper
            } else {
                Triangle::Both
            };
            let beta = f32::from(std::mem::replace(&mut add, true));
            site.queue(token, &[&c.buffer.clone()], move |stream| {
                Gemm {
                    beta,
                    triangle,
                    ..Gemm::new(&a, &b, &c, transposed)
                }
                .run_watched(stream)
            });
        }
        if !at_home {
            away.push((c, target, corner));
        }
    }
    // Only now, since a device that waits for a piece starts none of its own.
    for (piece, target, corner) in away {
        transfer::copy(
            &piece,
            &target,
            Mode {
                transpose: false,
                add: !started.insert(corner),
            },
            token,
        );
    }
    if product.symmetric {
        mirror(&result, token);
    }
    result.moved(placement, product.prec, token)
}

/// An empty sum.
fn zero(band: &Band, token: &Token) {
    band.fill(token, |stream, c| {
        let (a, b) = (c.window(0..c.rows, 0..0), c.window(0..0, 0..c.cols));
        Gemm::new(&a, &b, c, [false; 2]).run(stream)
    });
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
