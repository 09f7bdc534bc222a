//! Products on a device's matrix units, and doubles by integer arithmetic. docs/precision.md
//! has the design and its error bounds.
//!
//! Each engine packs its factors into padded *planes*, multiplies those with one kernel that has
//! no edge cases, and finishes the sums into the result.

mod blocks;
mod choice;
mod floats;
mod moduli;
mod residues;
mod survey;
mod unit;

pub use choice::engine;

use super::gemm::Gemm;
use crate::plan::cuts;
use crate::runtime::{Family, Stream};
use crate::{Error, Precision, Result};
use blocks::{slab_depth, stretch};
use unit::Unit;

/// A way to run one product other than on the ordinary kernel.
#[derive(Clone, Copy, Debug)]
pub struct Engine {
    unit: Unit,
    /// The most integer products that are still quicker than the ordinary kernel.
    most_moduli: usize,
}

impl Engine {
    /// Launches the product. Terms that the guard refuses go to the ordinary kernel.
    pub fn run(&self, stream: &Stream, gemm: &Gemm<'_>) -> Result<()> {
        let variant = gemm.variant();
        stream.prove(
            (Family::MatrixUnits, gemm.a.prec),
            (variant.precs, self.unit),
            || {
                let engine = Self {
                    most_moduli: usize::MAX,
                    ..*self
                };
                variant.is_right(stream, [41, 25, 150], |gemm| engine.run(stream, gemm))
            },
        )?;
        let planes = match gemm.a.prec {
            Precision::F16 => return floats::halves(stream, gemm, self.unit),
            Precision::F32 => 1,
            Precision::F64 => moduli::USUAL,
        };
        let slab = slab_depth(stream, self.unit, planes, gemm.depth());
        for depth in cuts(0..gemm.depth().max(1), slab) {
            let [a, b] = stretch(gemm, depth.start..depth.end.min(gemm.depth()));
            let part = Gemm {
                a: &a,
                b: &b,
                beta: if depth.start == 0 { gemm.beta } else { 1.0 },
                ..*gemm
            };
            let done = match gemm.a.prec {
                Precision::F64 => residues::run(stream, &part, self.unit, self.most_moduli)?,
                _ => floats::pairs(stream, &part, self.unit)?,
            };
            if !done && !stream.caps().stores(gemm.a.prec) {
                return Err(refusal(stream));
            } else if !done {
                part.run_ordinary(stream)?;
            }
        }
        Ok(())
    }
}

fn refusal(stream: &Stream) -> Error {
    Error::Device(format!(
        "Device {} ({}) has no double precision, and the entries within a row or column span too \
         wide a range to emulate it.\nUse device = \"cpu\", or prec = \"f32\".",
        stream.device().id,
        stream.caps().name,
    ))
}
