//! Packs, multiplies and finishes a product in blocks, so that its scratch memory is bounded.

use std::ops::Range;

use super::factor::factor_push;
use super::survey::{Survey, LINE_BYTES};
use super::unit::{Planes, Unit};
use crate::kernels::gemm::problem::{Gemm, Triangle};
use crate::kernels::Kernel;
use crate::plan::cuts;
use crate::runtime::{Buffer, Launch, Push, Stream};
use crate::Result;

/// Sums of this many products of bytes stay far inside 32 bits, and one workgroup's share of
/// them stays clear of a watchdog and of the software driver's limit on loops.
const MAX_SLAB: usize = 8192;
const MAX_BLOCK_LINES: usize = 1 << 15;
const MAX_SCRATCH_BYTES: usize = 2 << 30;
const THREADS: usize = 256;

fn scratch_limit(stream: &Stream) -> usize {
    (stream.memory().working_capacity() / 8)
        .min(MAX_SCRATCH_BYTES)
        .min(stream.device().largest_buffer())
}

/// How many of `depth` terms to take at a time. This sets the order of sums, so it does not
/// depend on free memory.
pub fn slab_depth(stream: &Stream, unit: Unit, planes: usize, depth: usize) -> usize {
    let term_bytes = (unit.tile[0] + unit.tile[1]) * planes * unit.terms.bytes();
    let deepest = (scratch_limit(stream) / 2 / term_bytes).clamp(128, MAX_SLAB) / 128 * 128;
    let depth = depth.max(1);
    depth
        .div_ceil(depth.div_ceil(deepest))
        .next_multiple_of(128)
}

/// One product of planes, with the kernels that go before and after it.
pub struct Blocks<'a> {
    pub name: &'a str,
    pub unit: Unit,
    pub planes: usize,
    /// Starts with `pack.glsl`, and each of its threads writes `packed_bytes` of a plane.
    pub pack: Kernel<'a>,
    pub packed_bytes: usize,
    /// Starts with `finish.glsl`, and each of its threads takes `finished_cols` cells of a row.
    pub finish: Kernel<'a>,
    pub finished_cols: usize,
    pub survey: Option<&'a Survey>,
}

/// Gives a kernel the start that every packing kernel has.
pub fn packing<'a>(kernel: Kernel<'a>, unit: Unit) -> Kernel<'a> {
    kernel
        .define("SLICE", format_args!("{}u", unit.slice_bytes))
        .code(include_str!("pack.glsl"))
}

impl Blocks<'_> {
    /// A block's rows and columns. No cell's value depends on them, so they follow free memory.
    fn edges(&self, stream: &Stream, gemm: &Gemm<'_>, line_bytes: usize) -> [usize; 2] {
        let ([m, n], tile) = ([gemm.c.rows, gemm.c.cols], self.unit.tile);
        let wanted = ((m + n) * line_bytes + m * n * self.planes * 4).min(scratch_limit(stream));
        let bytes = scratch_limit(stream).min(stream.memory().room(wanted) / 2);
        let even = |extent: usize, most: usize, tile: usize| {
            let most = (most.min(MAX_BLOCK_LINES) / tile).max(1) * tile;
            extent
                .div_ceil(extent.div_ceil(most))
                .next_multiple_of(tile)
        };
        let sum_bytes = 4 * self.planes;
        let rows = even(
            m,
            bytes / 2 / line_bytes.max(2 * tile[1] * sum_bytes),
            tile[0],
        );
        let cols = bytes.saturating_sub(rows * line_bytes) / (line_bytes + rows * sum_bytes);
        // Narrow blocks follow the edge of a triangle.
        let cols = match gemm.triangle {
            Triangle::Both => cols,
            _ => cols.min((n / 8).max(512)),
        };
        [rows, even(n, cols, tile[1])]
    }

    pub fn run(&self, stream: &Stream, gemm: &Gemm<'_>) -> Result<()> {
        let (unit, depth) = (self.unit, gemm.depth());
        // A guard has seen one slab, which must not be cut again.
        let slab = match self.survey {
            Some(_) => depth.max(1),
            None => slab_depth(stream, unit, self.planes, depth),
        };
        // A kernel may fetch one slice past the last.
        let line_bytes = (unit.slices(slab) + 1) * unit.slice_bytes;
        let edges = self.edges(stream, gemm, self.planes * line_bytes);
        let scratch = |bytes: usize| stream.memory().scratch(self.planes * bytes);
        let packed = [
            scratch(edges[0] * line_bytes)?,
            scratch(edges[1] * line_bytes)?,
        ];
        let sums = scratch(edges[0] * edges[1] * 4)?;
        let mut held = [None, None];
        for rows in cuts(0..gemm.c.rows, edges[0]) {
            for cols in cuts(0..gemm.c.cols, edges[1]) {
                let skipped = cols.start.saturating_sub(rows.start) / unit.tile[0] * unit.tile[0];
                let wanted = match gemm.triangle {
                    Triangle::Both => rows.clone(),
                    Triangle::Upper => rows.start..rows.end.min(cols.end),
                    Triangle::Lower => rows.start + skipped..rows.end,
                };
                if wanted.is_empty() {
                    continue;
                }
                let (whole, used) = ([&rows, &cols], [&wanted, &cols]);
                let planes = [0, 1].map(|side| Planes {
                    buffer: &packed[side],
                    stride: whole[side].len().next_multiple_of(unit.tile[side]),
                    first: used[side].start - whole[side].start,
                    lines: used[side].len().next_multiple_of(unit.tile[side]),
                });
                for terms in cuts(0..depth.max(1), slab) {
                    let slices = unit.slices(terms.len());
                    let terms = terms.start..terms.end.min(depth);
                    for side in 0..2 {
                        let contents = Some((whole[side].start, terms.start));
                        if std::mem::replace(&mut held[side], contents) != contents {
                            let part = (whole[side], &terms);
                            self.pack(stream, gemm, side, part, planes[side], slices)?;
                        }
                    }
                    let target = (&sums, terms.start > 0);
                    unit.multiply(stream, self.name, planes, [self.planes, slices], target)?;
                }
                self.finish(stream, gemm, used, &sums, planes.map(|planes| planes.lines))?;
            }
        }
        Ok(())
    }

    /// The address of the survey's record of a line.
    fn record(&self, side: usize, line: usize) -> [u8; 8] {
        let at = |survey: &Survey| survey.lines[side].address() + (line * LINE_BYTES) as u64;
        self.survey.map_or(0, at).to_le_bytes()
    }

    fn pack(
        &self,
        stream: &Stream,
        gemm: &Gemm<'_>,
        side: usize,
        (lines, terms): (&Range<usize>, &Range<usize>),
        to: Planes<'_>,
        slices: usize,
    ) -> Result<()> {
        let push = factor_push(gemm, side, lines, terms);
        let push = push.bytes(to.buffer.address().to_le_bytes());
        let push = push.bytes(self.record(side, lines.start));
        let mut reads = vec![&[gemm.a, gemm.b][side].buffer];
        reads.extend(self.survey.map(|survey| &survey.lines[side]));
        let threads = to.stride * self.unit.slice_bytes / self.packed_bytes;
        stream.launch(&Launch {
            name: "pack",
            pipeline: &*self.pack.pipeline(stream)?,
            push: push.uint(to.stride).uint(self.planes).uint(side),
            groups: [threads.div_ceil(THREADS), slices, 1],
            reads: &reads,
            writes: &[to.buffer],
            work: None,
        })
    }

    fn finish(
        &self,
        stream: &Stream,
        gemm: &Gemm<'_>,
        [rows, cols]: [&Range<usize>; 2],
        sums: &Buffer,
        padded: [usize; 2],
    ) -> Result<()> {
        let c = gemm.c.window(rows.clone(), cols.clone());
        let verdict = self.survey.map(|survey| &survey.verdict.buffer);
        let push = Push::default().ptr(&c).bytes(sums.address().to_le_bytes());
        let push = push.bytes(self.record(0, rows.start));
        let push = push.bytes(self.record(1, cols.start));
        let push = push.bytes(verdict.map_or(0, Buffer::address).to_le_bytes());
        let push = push.uint(c.ld).uint(c.rows).uint(c.cols);
        let push = push.uint(rows.start).uint(cols.start);
        let push = push.uint(padded[0]).uint(padded[1]).uint(self.planes);
        let push = push.uint(gemm.depth()).uint(gemm.triangle as usize);
        let mut reads = vec![sums];
        reads.extend(self.survey.iter().flat_map(|survey| &survey.lines));
        let writes: Vec<_> = [&c.buffer].into_iter().chain(verdict).collect();
        stream.launch(&Launch {
            name: "finish",
            pipeline: &*self.finish.pipeline(stream)?,
            push: push
                .real(gemm.alpha, gemm.a.prec)
                .real(gemm.beta, gemm.a.prec),
            groups: [
                c.rows.div_ceil(64),
                c.cols.div_ceil(4 * self.finished_cols),
                1,
            ],
            reads: &reads,
            writes: &writes,
            work: None,
        })
    }
}
