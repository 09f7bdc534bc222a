//! Double precision as exact products of bytes: lines are rounded to long integers, multiplied
//! modulo several small numbers, and recombined by the Chinese remainder theorem.

use super::blocks::{packing, Blocks};
use super::moduli::{constants, places, COUNTS, USUAL};
use super::survey::Survey;
use super::unit::Unit;
use crate::kernels::gemm::problem::Gemm;
use crate::kernels::Kernel;
use crate::runtime::Stream;
use crate::{Precision, Result};

/// The planes that find the signs of infinite sums.
const SIGN_PLANES: usize = 2;

/// False if `most` moduli cannot meet the error bound, and then the result is untouched.
pub fn run(stream: &Stream, gemm: &Gemm<'_>, unit: Unit, most: usize) -> Result<bool> {
    if gemm.alpha != 1.0 || ![0.0, 1.0].contains(&gemm.beta) {
        stream.device().require(Precision::F64)?;
    }
    let survey = Survey::take(stream, gemm)?;
    let multiply = |count: Option<usize>, planes: usize| {
        let kernel = |name| {
            let kernel = Kernel::new(name, Precision::F32).define("MODULI", count.unwrap_or(0));
            kernel
                .define("USUAL_PLACES", places(USUAL))
                .code(count.map(constants).unwrap_or_default())
                .code(include_str!("doubles.glsl"))
        };
        let unit_name = unit.name(stream.caps());
        let (name, finish) = match count {
            Some(count) => (
                format!("emulated f64, {count} moduli on {unit_name}"),
                include_str!("residues_finish.glsl"),
            ),
            None => ("guard".into(), include_str!("residues_guard.glsl")),
        };
        let blocks = Blocks {
            name: &name,
            unit,
            planes,
            pack: packing(kernel("pack residues"), unit).code(include_str!("residues_pack.glsl")),
            packed_bytes: 4,
            finish: kernel("finish residues")
                .flag("DOUBLES", true)
                .code(include_str!("finish.glsl"))
                .code(finish),
            finished_cols: 1,
            survey: Some(&survey),
        };
        match count {
            Some(_) => blocks.run(stream, gemm),
            None => stream.unreported(|| blocks.run(stream, gemm)),
        }
    };
    multiply(None, 1)?;
    let verdict = survey.read(stream)?;
    let wanted = verdict.needed_places.max(places(USUAL));
    let enough = |count: &usize| places(*count) >= wanted.min(verdict.exact_places);
    let Some(count) = COUNTS
        .into_iter()
        .find(enough)
        .filter(|&count| count <= most)
    else {
        return Ok(false);
    };
    multiply(
        Some(count),
        count + SIGN_PLANES * usize::from(verdict.irregular),
    )
    .map(|()| true)
}
