//! Multiplies by a product of Householder reflectors, a block of them at a time.
//!
//! The product of the reflectors with vectors `V` is `I - V S⁻¹ V'`, where `S` is the upper triangle of
//! `V'V` with its diagonal halved. That holds however each vector is scaled.

use std::ops::Range;

use crate::blas::blocked::subtract;
use crate::blas::trsm::solve_in_place;
use crate::kernels::factor::triangular::Form;
use crate::kernels::gemm::{Gemm, Triangle};
use crate::kernels::householder::{assign, Source};
use crate::kernels::reduce::{Margin, Reduce, Reduction};
use crate::plan::cuts;
use crate::runtime::{Stream, View};
use crate::Result;

/// The most reflectors that are applied as one.
pub const BLOCK: usize = 256;

/// Reflector `j` has `heads[j]` in row `j + shift`, and below that the cells of column `j` of
/// `packed`, or of its transpose. One whose cells are all 0 does nothing.
#[derive(Clone)]
pub struct Reflectors {
    pub packed: View,
    pub transposed: bool,
    /// A row with a cell for each reflector.
    pub heads: View,
    pub shift: usize,
}

/// The memory in which a block of reflectors is applied.
pub struct Scratch {
    vectors: View,
    squares: View,
    triangle: View,
    products: View,
}

impl Reflectors {
    /// Those whose heads are on the diagonal of `a`, or `shift` cells beside it.
    pub fn within(a: &View, transposed: bool, shift: usize) -> Self {
        let count = a.rows.min(a.cols) - shift;
        let [row, col] = if transposed { [0, shift] } else { [shift, 0] };
        let heads = a.window(row..row + count, col..col + count).diagonal();
        Self {
            packed: a.clone(),
            transposed,
            heads,
            shift,
        }
    }

    /// The first `count` of these.
    pub fn first(&self, count: usize) -> Self {
        Self {
            heads: self.heads.window(0..1, 0..count),
            ..self.clone()
        }
    }

    /// For matrices of up to this shape.
    pub fn scratch(&self, stream: &Stream, rows: usize, cols: usize) -> Result<Scratch> {
        let width = self.heads.cols.clamp(1, BLOCK);
        let alloc = |rows, cols| View::aligned(stream.memory(), rows, cols, self.packed.prec);
        Ok(Scratch {
            vectors: alloc(rows, width)?,
            squares: alloc(width, 1)?,
            triangle: alloc(width, width)?,
            products: alloc(width, cols)?,
        })
    }

    /// Multiplies `c` by the product of the reflectors in `block`, or by its transpose.
    pub fn apply_block(
        &self,
        stream: &Stream,
        scratch: &Scratch,
        block: Range<usize>,
        c: &View,
        transposed: bool,
    ) -> Result<()> {
        if c.is_empty() {
            return Ok(());
        }
        let (rows, all) = (block.start..c.rows, 0..block.len());
        let v = scratch.vectors.window(0..rows.len(), all.clone());
        let packed = match self.transposed {
            true => self.packed.window(block.clone(), rows.clone()),
            false => self.packed.window(rows.clone(), block.clone()),
        };
        let heads = self.heads.window(0..1, block);
        assign(
            stream,
            &v,
            Source::Reflectors {
                packed: &packed,
                transposed: self.transposed,
                heads: &heads,
                shift: self.shift,
            },
        )?;
        let s = scratch.triangle.window(all.clone(), all.clone());
        Gemm {
            triangle: Triangle::Upper,
            ..Gemm::new(&v, &v, &s, [true, false])
        }
        .run(stream)?;
        // The diagonal keeps each reflector orthogonal. A product would round its many equal terms
        // all one way, as for the intercept of a model.
        let squares = scratch.squares.window(all.clone(), 0..1);
        let reduce = Reduce {
            reduction: Reduction::Squares,
            margin: Margin::Columns,
            skip_na: false,
            terms: v.rows,
            prec: v.prec,
        };
        reduce.run(stream, &v, &squares)?;
        assign(
            stream,
            &s.diagonal(),
            Source::Halves(&squares.reshaped(1, all.len())),
        )?;
        let (w, c) = (
            scratch.products.window(all, 0..c.cols),
            c.window(rows, 0..c.cols),
        );
        Gemm::new(&v, &c, &w, [true, false]).run(stream)?;
        solve_in_place(
            stream,
            &s,
            Form {
                transposed,
                ..Form::UPPER
            },
            &w,
        )?;
        subtract(stream, [&c, &v, &w], false, Triangle::Both)
    }

    /// Multiplies `c` by the product of all the reflectors, or by its transpose.
    pub fn apply(&self, stream: &Stream, c: &View, transposed: bool) -> Result<()> {
        let scratch = self.scratch(stream, c.rows, c.cols)?;
        let mut blocks: Vec<_> = cuts(0..self.heads.cols, BLOCK).collect();
        if !transposed {
            blocks.reverse();
        }
        blocks
            .into_iter()
            .try_for_each(|block| self.apply_block(stream, &scratch, block, c, transposed))
    }
}
