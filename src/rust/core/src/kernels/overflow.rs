//! Notices when finite operands give a result that a lower precision cannot hold.
//!
//! It looks at the result afterwards, so that no product's inner loop pays for it. The launches of
//! one check must go to one queue.

use super::runs::CELL_COST;
use super::{spread, Kernel};
use crate::plan::cuts;
use crate::runtime::{Launch, Push, Stream, View, Work};
use crate::{Precision, Result};

const CELLS_PER_TURN: usize = 256 * 8;
/// Enough workgroups to fill a card. Each starts by reading host memory, which is slow.
const GROUPS: usize = 2048;
const MAX_CELLS: usize = 1 << 30;

/// Numbered as the kernel numbers them.
#[derive(Clone, Copy)]
enum Stage {
    Result,
    Operand,
    OldContents,
    Verdict,
}

/// Runs `work`, which computes `result` from `operands`, and from its old contents if it `adds`.
pub fn watch(
    stream: &Stream,
    (result, adds): (&View, bool),
    operands: &[&View],
    work: impl FnOnce() -> Result<()>,
) -> Result<()> {
    if adds && result.prec < Precision::F64 {
        scan(stream, result, Stage::OldContents)?;
    }
    work()?;
    check(stream, result, operands)
}

/// Flags an overflow if `result` has cells that are not finite, and `operands` do not explain them.
pub fn check(stream: &Stream, result: &View, operands: &[&View]) -> Result<()> {
    if result.prec == Precision::F64 || result.is_empty() {
        return Ok(());
    }
    scan(stream, result, Stage::Result)?;
    for operand in operands {
        scan(stream, operand, Stage::Operand)?;
    }
    scan(stream, &result.window(0..1, 0..1), Stage::Verdict)
}

fn scan(stream: &Stream, view: &View, stage: Stage) -> Result<()> {
    let kernel = Kernel::new("overflow", view.prec).code(include_str!("overflow.glsl"));
    let allowed = ((stream.flops_per_launch(Work::STREAMING) / CELL_COST) as usize).min(MAX_CELLS);
    for rows in cuts(0..view.rows, allowed) {
        for cols in cuts(0..view.cols, allowed / rows.len()) {
            let part = view.window(rows.clone(), cols);
            let turns = part.len().div_ceil(GROUPS * CELLS_PER_TURN);
            let push = Push::default().ptr(&part);
            let push = push.bytes(stream.overflow_flags()?.to_le_bytes());
            let numbers = [part.ld, part.rows, part.len(), turns, stage as usize];
            // As the result's last writer, the verdict comes before any download of it.
            let written = usize::from(matches!(stage, Stage::Verdict));
            let launch = Launch {
                name: "overflow",
                pipeline: &*kernel.pipeline(stream)?,
                push: numbers.into_iter().fold(push, Push::uint),
                groups: spread(part.len().div_ceil(turns * CELLS_PER_TURN)),
                reads: &[&view.buffer],
                writes: &[&view.buffer][..written],
                work: Some(Work::streaming(part.len() as f64 * CELL_COST)),
            };
            stream.unreported(|| stream.launch(&launch))?;
        }
    }
    Ok(())
}
