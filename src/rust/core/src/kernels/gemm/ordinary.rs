//! Products in the device's own arithmetic, without its matrix units.

use super::problem::{Gemm, Triangle, Variant};
use super::tiles::{self, Tile};
use super::{gemv, tiled};
use crate::runtime::{Family, Stream};
use crate::Result;

impl Gemm<'_> {
    pub fn run_ordinary(&self, stream: &Stream) -> Result<()> {
        let (rows, cols) = (self.c.rows, self.c.cols);
        // A product with one row or one column has a kernel of its own.
        let is_thin = rows.min(cols) == 1 && self.triangle == Triangle::Both;
        let tile = (!is_thin).then(|| self.variant().tile(stream, rows, cols));
        self.launch(stream, tile.transpose()?)
    }

    /// Launches the product on the ordinary kernel with a given tile.
    pub fn run_with(&self, stream: &Stream, tile: Tile) -> Result<()> {
        self.assert_conformable();
        self.launch(stream, Some(tile))
    }

    fn launch(&self, stream: &Stream, tile: Option<Tile>) -> Result<()> {
        self.variant().prove(stream, tile)?;
        match tile {
            Some(tile) => tiled::run(stream, self, tile),
            None => gemv::run(stream, self),
        }
    }
}

impl Variant {
    fn tile(self, stream: &Stream, rows: usize, cols: usize) -> Result<Tile> {
        let tuned = &stream.settings().tiles;
        let best = tiles::choose(stream.caps(), tuned, self.precs[0], rows, cols);
        tiled::at_hand(stream, self, best)
    }

    /// Tests the ordinary kernel that a result of `rows` by `cols` would take.
    pub fn prove_for(self, stream: &Stream, rows: usize, cols: usize) -> Result<()> {
        let tile = (rows.min(cols) > 1).then(|| self.tile(stream, rows, cols));
        self.prove(stream, tile.transpose()?)
    }

    fn prove(self, stream: &Stream, tile: Option<Tile>) -> Result<()> {
        stream.prove((Family::Products, self.precs[0]), (self, tile), || {
            // More than one tile and one slice, with ragged edges.
            let [m, n, k] = tile.map_or([300, 0, 40], |tile| [tile.m, tile.n, 2 * tile.k]);
            let over = 8 + usize::from(!self.aligned);
            let extents = [
                m + over,
                if tile.is_some() { n + over } else { 1 },
                k + over,
            ];
            self.is_right(stream, extents, |gemm| gemm.launch(stream, tile))
        })
    }
}
