//! Looks over each line of both factors, for its scale and for the guard.

use super::factor::factor_push;
use crate::kernels::gemm::problem::Gemm;
use crate::kernels::{spread, Kernel};
use crate::runtime::{Buffer, Launch, Stream, View};
use crate::{Precision, Result};

pub const LINE_BYTES: usize = 16;
const LINES_PER_GROUP: usize = 8;

pub struct Survey {
    /// A record for each row and column of the result: see `survey.glsl`.
    pub lines: [Buffer; 2],
    /// The fields of a [`Verdict`], which kernels only ever raise.
    pub verdict: View,
}

pub struct Verdict {
    /// In single precision, a line is unfit to split. In double, an entry is infinite.
    pub irregular: bool,
    /// The binary places at which every entry is exact.
    pub exact_places: usize,
    /// The places at which every cell meets its bound, if more than the usual.
    pub needed_places: usize,
}

impl Survey {
    pub fn take(stream: &Stream, gemm: &Gemm<'_>) -> Result<Self> {
        let (memory, counts) = (stream.memory(), [gemm.c.rows, gemm.c.cols]);
        let records = |side: usize| memory.scratch(counts[side] * LINE_BYTES);
        let survey = Self {
            lines: [records(0)?, records(1)?],
            verdict: View::scratch(memory, 3, 1, Precision::F32)?,
        };
        stream.upload_with(&survey.verdict, &|_, bytes| {
            bytes.fill(0);
            Ok(())
        })?;
        let pipeline = Kernel::new("survey", Precision::F32)
            .flag("DOUBLES", gemm.a.prec == Precision::F64)
            .define("LINES", format_args!("{LINES_PER_GROUP}u"))
            .code(include_str!("doubles.glsl"))
            .code(include_str!("survey.glsl"))
            .pipeline(stream)?;
        for (side, records) in survey.lines.iter().enumerate() {
            let push = factor_push(gemm, side, &(0..counts[side]), &(0..gemm.depth()));
            let push = push.bytes(records.address().to_le_bytes());
            stream.launch(&Launch {
                name: "survey",
                pipeline: &pipeline,
                push: push.ptr(&survey.verdict),
                groups: spread(counts[side].div_ceil(LINES_PER_GROUP)),
                reads: &[&[gemm.a, gemm.b][side].buffer],
                writes: &[records, &survey.verdict.buffer],
                work: None,
            })?;
        }
        Ok(survey)
    }

    /// Waits for the kernels launched so far.
    pub fn read(&self, stream: &Stream) -> Result<Verdict> {
        let mut bytes = Vec::new();
        stream.download_with(&self.verdict, &mut |_, chunk| {
            bytes.extend_from_slice(chunk);
            Ok(())
        })?;
        let word = |at: usize| u32::from_le_bytes([0, 1, 2, 3].map(|i| bytes[4 * at + i])) as usize;
        Ok(Verdict {
            irregular: word(0) != 0,
            exact_places: word(1),
            needed_places: word(2),
        })
    }
}
