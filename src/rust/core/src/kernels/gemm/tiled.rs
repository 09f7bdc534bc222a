//! Launches the ordinary matrix product kernel.

use std::ops::Range;
use std::sync::LazyLock;

use super::problem::{Gemm, Triangle, Variant};
use super::split_k::{in_passes, with_result, Pass};
use super::tiles::Tile;
use crate::kernels::{cores, Kernel};
use crate::plan::cuts;
use crate::runtime::{Launch, Stream, View, Work};
use crate::Result;

const STRIP: usize = 8;
// Mesa's software driver ends a shader after 65,535 loop iterations without an error, and one
// workgroup on the slowest card must stay clear of the watchdog.
const SPLIT_DEPTH: Range<usize> = 256..8192;

static SOURCE: LazyLock<String> = LazyLock::new(|| {
    let factor = |name| include_str!("tiled_factor.glsl").replace('@', name);
    include_str!("tiled.glsl").replace("//FACTORS", &(factor("a") + &factor("b")))
});

/// The tiles of a result, numbered as the kernel numbers them.
struct Grid {
    tile: Tile,
    down: usize,
    across: usize,
    triangle: Triangle,
}

impl Grid {
    /// How many of `tiles` have work to do.
    fn active(&self, tiles: Range<usize>) -> usize {
        let has_work = |index: &usize| {
            let (strip, inner) = (index / (STRIP * self.across), index % (STRIP * self.across));
            let height = STRIP.min(self.down - strip * STRIP);
            let (row, col) = (
                (strip * STRIP + inner % height) * self.tile.m,
                inner / height * self.tile.n,
            );
            match self.triangle {
                Triangle::Upper => row < col + self.tile.n,
                _ => col < row + self.tile.m,
            }
        };
        match self.triangle {
            Triangle::Both => tiles.len(),
            _ => tiles.filter(has_work).count(),
        }
    }
}

fn name_of(tile: Tile) -> String {
    format!("gemm {tile}")
}

fn kernel(name: &str, variant: Variant, tile: Tile) -> Kernel<'_> {
    let kernel = Kernel::new(name, variant.precs[0])
        .matrix("c", variant.precs[1])
        .define("EDGE_a", tile.m)
        .define("EDGE_b", tile.n)
        .define("BK", tile.k)
        .define("TM", tile.thread_m)
        .define("TN", tile.thread_n)
        .define("STRIP", format_args!("{STRIP}u"))
        .flag("PEELED", tile.peeled)
        .flag("DEPTH_MAJOR_a", variant.transposed[0])
        .flag("DEPTH_MAJOR_b", !variant.transposed[1])
        .flag("ALIGNED", variant.aligned);
    with_result(kernel, &SOURCE)
}

/// `tile`, or its stand-in for as long as the driver is compiling it.
pub fn at_hand(stream: &Stream, variant: Variant, tile: Tile) -> Result<Tile> {
    let fits = |other: &Tile| other.fits(stream.caps(), variant.precs[0]);
    Ok(match tile.stand_in().filter(fits) {
        Some(other) if !kernel(&name_of(tile), variant, tile).is_at_hand(stream)? => other,
        _ => tile,
    })
}

pub fn run(stream: &Stream, gemm: &Gemm<'_>, tile: Tile) -> Result<()> {
    let (down, across) = (gemm.c.rows.div_ceil(tile.m), gemm.c.cols.div_ceil(tile.n));
    let grid = Grid {
        tile,
        down,
        across,
        triangle: gemm.triangle,
    };
    let wave = cores(stream.caps());
    let wanted = tile.groups_per_core() * wave / grid.active(0..down * across).max(1);
    in_passes(stream, gemm, wanted, SPLIT_DEPTH, |pass| {
        launch(stream, gemm, &grid, wave, &pass)
    })
}

fn launch(
    stream: &Stream,
    gemm: &Gemm<'_>,
    grid: &Grid,
    wave: usize,
    pass: &Pass<'_>,
) -> Result<()> {
    let (tile, prec, [a_major, b_major]) = (grid.tile, gemm.a.prec, gemm.depth_major());
    let stretch = |view: &View, depth_major: bool| match depth_major {
        true => view.window(pass.depth.clone(), 0..view.cols),
        false => view.window(0..view.rows, pass.depth.clone()),
    };
    let (a, b) = (stretch(gemm.a, a_major), stretch(gemm.b, b_major));
    let name = name_of(tile);
    let variant = Variant {
        precs: [prec, pass.c.prec],
        transposed: gemm.transposed,
        aligned: a.is_aligned() && b.is_aligned(),
    };
    let pipeline = kernel(&name, variant, tile).pipeline(stream)?;
    let push = pass.push.clone().ptr(&a).ptr(&b).uint(a.ld).uint(b.ld);
    let push = push.uint(pass.depth.len()).uint(pass.split_depth);

    let engine = prec.accumulator().name();
    let tile_flops = (2 * tile.m * tile.n * pass.depth.len().max(tile.k)) as f64;
    let mut rest = 0..grid.down * grid.across;
    loop {
        // The allowance grows as soon as the first launches have been timed.
        let allowed = (stream.flops_per_launch(engine) / tile_flops) as usize;
        let whole_waves = allowed.min(60_000).max(wave.div_ceil(pass.splits));
        let Some(tiles) = cuts(
            rest.clone(),
            whole_waves - whole_waves % wave.min(whole_waves),
        )
        .next() else {
            return Ok(());
        };
        rest.start = tiles.end;
        stream.launch(&Launch {
            name: &name,
            pipeline: &pipeline,
            push: push.clone().uint(tiles.start),
            groups: [tiles.len(), 1, pass.splits],
            reads: &[&a.buffer, &b.buffer],
            writes: &[&pass.c.buffer],
            work: Some(Work {
                engine,
                flops: grid.active(tiles) as f64 * tile_flops,
            }),
        })?;
    }
}
