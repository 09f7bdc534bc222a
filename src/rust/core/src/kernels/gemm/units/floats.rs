//! Half precision on matrix units, and single precision there as pairs of halves.

use super::blocks::{packing, Blocks};
use super::survey::Survey;
use super::unit::Unit;
use crate::kernels::gemm::problem::Gemm;
use crate::kernels::Kernel;
use crate::runtime::Stream;
use crate::{Precision, Result};

const FINISHED_COLS: usize = 8;

pub fn halves(stream: &Stream, gemm: &Gemm<'_>, unit: Unit) -> Result<()> {
    run(stream, gemm, unit, None)
}

/// False if the guard refuses the factors, and then the result is untouched.
pub fn pairs(stream: &Stream, gemm: &Gemm<'_>, unit: Unit) -> Result<bool> {
    let survey = Survey::take(stream, gemm)?;
    if survey.read(stream)?.irregular {
        return Ok(false);
    }
    run(stream, gemm, unit, Some(&survey)).map(|()| true)
}

fn run(stream: &Stream, gemm: &Gemm<'_>, unit: Unit, survey: Option<&Survey>) -> Result<()> {
    let pairs = survey.is_some();
    let kernel = |name| Kernel::new(name, Precision::F32).flag("PAIRS", pairs);
    let what = if pairs { "split f32" } else { "f16" };
    Blocks {
        name: &format!("{what} on {}", unit.name(stream.caps())),
        unit,
        planes: 1,
        pack: packing(kernel("pack halves"), unit).code(include_str!("floats_pack.glsl")),
        packed_bytes: if pairs { 32 } else { 16 },
        finish: kernel("finish halves")
            .flag("DOUBLES", false)
            .matrix("c", gemm.c.prec)
            .define("EACH", FINISHED_COLS)
            .code(include_str!("finish.glsl"))
            .code(include_str!("floats_finish.glsl")),
        finished_cols: FINISHED_COLS,
        survey,
    }
    .run(stream, gemm)
}
