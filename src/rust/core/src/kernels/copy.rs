//! Copies between two views on one device, in any precisions.

use super::known_answers::Sample;
use super::runs::{runs, CELL_COST};
use super::{overflow, Kernel};
use crate::precision::NA_REAL;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::{Precision, Result};

const PATCH_LOG2: u32 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mode {
    pub transpose: bool,
    /// Adds to the destination in place of overwriting it.
    pub add: bool,
}

impl Mode {
    pub const PLAIN: Self = Self {
        transpose: false,
        add: false,
    };
    pub const TRANSPOSE: Self = Self {
        transpose: true,
        add: false,
    };
}

pub fn copy(stream: &Stream, from: &View, to: &View, mode: Mode) -> Result<()> {
    let work = || launch(stream, from, to, mode, false);
    match mode.add || to.prec < from.prec {
        true => overflow::watch(stream, (to, mode.add), &[from], work),
        false => work(),
    }
}

/// Makes a square view symmetric by copying its upper triangle to its lower.
pub fn mirror(stream: &Stream, view: &View) -> Result<()> {
    launch(stream, view, view, Mode::TRANSPOSE, true)
}

fn launch(stream: &Stream, from: &View, to: &View, mode: Mode, below_only: bool) -> Result<()> {
    let shape = if mode.transpose {
        (from.cols, from.rows)
    } else {
        (from.rows, from.cols)
    };
    assert_eq!(shape, (to.rows, to.cols));
    if to.is_empty() {
        return Ok(());
    }
    prove(stream, [from.prec, to.prec], mode)?;
    let log2 = |side: usize| side.next_power_of_two().ilog2().min(PATCH_LOG2);
    // A transposed patch is square, unless the matrix is thinner than that.
    let shift = match mode.transpose {
        true => log2(to.rows).min((PATCH_LOG2 - log2(to.cols)).max(PATCH_LOG2 / 2)),
        false => log2(to.rows),
    };
    let name = if mode.transpose { "transpose" } else { "copy" };
    let kernel = match from.prec.max(to.prec) {
        Precision::F64 if !stream.caps().fp64 => {
            assert!(from.prec == to.prec && !mode.add);
            Kernel::new(name, Precision::F32).code(include_str!("copy_bits.glsl"))
        }
        prec => Kernel::new(name, prec),
    };
    let kernel = kernel
        .matrix("from", from.prec)
        .matrix("to", to.prec)
        .flag("TRANSPOSE", mode.transpose)
        .code(include_str!("copy.glsl"));
    let push = Push::default().ptr(from).ptr(to).uint(from.ld).uint(to.ld);
    let push = push.uint(to.rows).uint(to.cols).uint(shift as usize);
    let push = push.uint(mode.add.into()).uint(below_only.into());
    let groups = to.rows.div_ceil(1 << shift) * to.cols.div_ceil(1 << (PATCH_LOG2 - shift));
    let pipeline = kernel.pipeline(stream)?;
    runs(stream, groups, CELL_COST * f64::from(1 << PATCH_LOG2)).try_for_each(|run| {
        stream.launch(&Launch {
            name,
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &[&from.buffer],
            writes: &[&to.buffer],
            work: run.work,
        })
    })
}

/// Tests a copy between these precisions, of more than one patch.
pub fn prove(stream: &Stream, precs: [Precision; 2], mode: Mode) -> Result<()> {
    stream.prove((Family::Copies, precs[1]), (precs[0], mode), || {
        let mut cells = Sample::random(45, 37, precs[0], 1);
        let before = Sample::random(45, 37, precs[1], 2);
        if !mode.add {
            cells.cells[..3].copy_from_slice(&[NA_REAL, f64::NAN, f64::NEG_INFINITY]);
        }
        let from = cells
            .transposed_if(mode.transpose)
            .upload(stream, precs[0])?;
        let to = before.upload(stream, precs[1])?;
        launch(stream, &from, &to, mode, false)?;
        match mode.add {
            true => cells.plus(&before).is_in(stream, &to, 2.0),
            false => cells.is_in(stream, &to, f64::from(precs[1] < precs[0])),
        }
    })
}
