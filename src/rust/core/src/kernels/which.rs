//! Finds the cells of a logical matrix that are true, or missing.

use super::known_answers::Sample;
use super::runs::CELL_COST;
use super::{spread, Kernel};
use crate::plan::cuts;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::{Precision, Result};

const WORD_BITS: usize = 32;
const CELLS_PER_GROUP: usize = 256 * WORD_BITS;

/// Calls `found` with the position of each such cell, in order. `view` must have no gaps.
pub fn which(
    stream: &Stream,
    view: &View,
    find_na: bool,
    found: &mut dyn FnMut(usize),
) -> Result<()> {
    let line = view.reshaped(view.len(), 1);
    prove(stream, view.prec)?;
    let kernel = Kernel::new("which", view.prec)
        .exact()
        .code(include_str!("which.glsl"));
    let allowed = (stream.flops_per_launch(Work::STREAMING) / CELL_COST) as usize;
    for cells in cuts(
        0..line.rows,
        allowed.min(8 * stream.memory().scratch_bytes()),
    ) {
        let words = cells.len().div_ceil(WORD_BITS);
        let words = View::scratch(stream.memory(), words, 1, Precision::F32)?;
        let push = Push::default().ptr(&line.window(cells.clone(), 0..1));
        stream.launch(&Launch {
            name: "which",
            pipeline: &*kernel.pipeline(stream)?,
            push: push.ptr(&words).uint(cells.len()).uint(find_na.into()),
            groups: spread(cells.len().div_ceil(CELLS_PER_GROUP)),
            reads: &[&view.buffer],
            writes: &[&words.buffer],
            work: Some(Work::streaming(cells.len() as f64 * CELL_COST)),
        })?;
        let mut origin = cells.start;
        stream.download_with(&words, &mut |_, bytes| {
            for word in bytes.chunks_exact(4) {
                let mut bits = u32::from_ne_bytes([word[0], word[1], word[2], word[3]]);
                while bits != 0 {
                    found(origin + bits.trailing_zeros() as usize);
                    bits &= bits - 1;
                }
                origin += WORD_BITS;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Reductions, prec), "which", || {
        let cells = Sample::from_fn(1000, 1, |i, _| [0.0, 1.0, f64::NAN, 0.0, 0.0][i % 5]);
        let mut found = Vec::new();
        which(stream, &cells.upload(stream, prec)?, false, &mut |at| {
            found.push(at)
        })?;
        Ok(found.into_iter().eq((1..cells.rows).step_by(5)))
    })
}
