//! Householder's QR factorisation with no pivoting.

use std::ops::Range;

use crate::blas::blocked::halves;
use crate::kernels::householder::{Convention, QrPanels, PANEL};
use crate::lapack::reflectors::{Reflectors, Scratch, BLOCK};
use crate::plan::cuts;
use crate::runtime::{Stream, View};
use crate::Result;

/// Overwrites `a`, whose entries are about 1, with `R` and the reflectors. Returns those, and a
/// matrix whose first row has LAPACK's `tau` for each.
pub fn factor(stream: &Stream, a: &View, convention: Convention) -> Result<(Reflectors, View)> {
    let (panels, count) = (QrPanels::new(stream, a, convention)?, a.rows.min(a.cols));
    let q = Reflectors {
        packed: a.clone(),
        transposed: false,
        heads: panels.taus.window(1..2, 0..count),
        shift: 0,
    };
    let work = Factoring {
        stream,
        scratch: q.scratch(stream, a.rows, a.cols)?,
        panels,
        q,
    };
    stream.token().expect_steps(count);
    for block in cuts(0..count, BLOCK) {
        if work.panels.is_short_from(block.start) {
            work.panels.rest(block.start)?;
            (block.start..count).for_each(|_| stream.token().step());
            break;
        }
        work.columns(block.clone())?;
        work.update(block.clone(), block.end..a.cols)?;
    }
    Ok((work.q, work.panels.taus))
}

struct Factoring<'a> {
    stream: &'a Stream,
    panels: QrPanels<'a>,
    q: Reflectors,
    scratch: Scratch,
}

impl Factoring<'_> {
    /// Factors `cols`, to which the reflectors before them have been applied.
    fn columns(&self, cols: Range<usize>) -> Result<()> {
        let Some([left, right]) = halves(&cols, PANEL) else {
            cols.clone().for_each(|_| self.stream.token().step());
            return self.panels.panel(cols);
        };
        self.columns(left.clone())?;
        self.update(left, right.clone())?;
        self.columns(right)
    }

    fn update(&self, block: Range<usize>, cols: Range<usize>) -> Result<()> {
        let rest = self.q.packed.window(0..self.q.packed.rows, cols);
        self.q
            .apply_block(self.stream, &self.scratch, block, &rest, true)
    }
}
