//! Runs a product on a chosen matrix unit.

use super::blocks::slab_depth;
use super::factor::stretch;
use super::unit::Unit;
use super::{floats, moduli, residues};
use crate::error::Remedy;
use crate::kernels::gemm::problem::Gemm;
use crate::plan::cuts;
use crate::runtime::{Family, Stream};
use crate::{Error, Precision, Result};

/// A way to run one product other than on the ordinary kernel.
#[derive(Clone, Copy, Debug)]
pub struct Engine {
    pub unit: Unit,
    /// The most integer products that are still quicker than the ordinary kernel.
    pub most_moduli: usize,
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
    let text = format!(
        "Device {} ({}) has no double precision, and the entries within a row or column span too \
         wide a range to emulate it.",
        stream.device().id,
        stream.caps().name,
    );
    Error::Device(Remedy::UseHostOrSingle.after(text))
}
