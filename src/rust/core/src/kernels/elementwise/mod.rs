//! Launches a [`Formula`] over one band of its result.

mod formula;

use std::sync::Arc;
use std::time::Instant;

pub use formula::{Access, Argument, Formula};
use formula::{PUSHED_SLOTS, THREADS};

use super::known_answers::Sample;
use super::runs::CELL_COST;
use super::spread;
use crate::precision::{Stored, NA_REAL};
use crate::runtime::{Device, Family, Launch, Push, Stream, View, Work};
use crate::{Precision, Result};

/// Keeps a cell's number, added to a row's, within 32 bits.
const MAX_RUN: usize = 1 << 30;
/// What a user's kernel with no loop is taken to cost for each character of its code.
const COST_PER_CHARACTER: f64 = 2.0;
/// A kernel with loops may take any time, so its runs start at this many cells and are timed.
const FIRST_TIMED_RUN: usize = 1 << 12;
const TIMED_RUN_SECONDS: f64 = 0.1;

/// An operand on the band's device. Views have no gaps. See [`Access`].
#[derive(Clone)]
pub enum Input {
    Scalar(f64),
    Aligned(View),
    Tile(View),
    /// Bands of rows, all but the last of one height.
    Whole(Vec<View>),
    Flags(View),
}

/// Which of its flags a formula has raised in some cell.
pub type Flags = [bool; 2];

impl Input {
    fn access(&self) -> Access {
        match self {
            Self::Scalar(_) => Access::Scalar,
            Self::Aligned(view) => Access::Aligned(view.prec),
            Self::Flags(_) => Access::Flags,
            Self::Tile(view) => Access::Tile(view.prec),
            Self::Whole(bands) if bands.len() == 1 => Access::Whole(bands[0].prec),
            Self::Whole(bands) => Access::Banded(bands[0].prec),
        }
    }

    fn views(&self) -> &[View] {
        match self {
            Self::Scalar(_) => &[],
            Self::Aligned(view) | Self::Tile(view) | Self::Flags(view) => {
                std::slice::from_ref(view)
            }
            Self::Whole(bands) => bands,
        }
    }

    /// Adds what the kernel needs to read it, in a run that starts at cell `start`. Returns the
    /// table of its bands' addresses, if it has several.
    fn slots(
        &self,
        stream: &Stream,
        (prec, start): (Precision, usize),
        slots: &mut Vec<u64>,
    ) -> Result<Option<View>> {
        let size = |rows: usize, cols: usize| rows as u64 | (cols as u64) << 32;
        match (self, self.views()) {
            (Self::Scalar(x), _) if prec == Precision::F64 => slots.push(x.to_bits()),
            (Self::Scalar(x), _) => slots.push(f32::narrow(*x).to_bits().into()),
            (Self::Aligned(view), _) => slots.push(address(view, start)),
            (Self::Flags(view), _) => slots.push(view.address()),
            (_, [view]) => slots.extend([view.address(), size(view.rows, view.cols)]),
            (_, bands) => {
                let table = spill(stream, &bands.iter().map(View::address).collect::<Vec<_>>())?;
                let rows = bands.iter().map(|band| band.rows).sum();
                slots.extend(table.iter().map(View::address));
                slots.extend([size(rows, bands[0].cols), bands[0].rows as u64]);
                return Ok(table);
            }
        }
        Ok(None)
    }
}

fn address(view: &View, cell: usize) -> u64 {
    view.address() + (cell * view.prec.bytes()) as u64
}

/// The operations that a cell takes, unless there is no telling.
fn cost(formula: &Formula) -> Option<f64> {
    match formula {
        Formula::User { code, .. } if code.contains("for") || code.contains("while") => None,
        Formula::User { code, .. } => Some(COST_PER_CHARACTER * code.len() as f64),
        _ => Some(formula.cost()),
    }
}

fn key(formula: &Formula, prec: Precision, accesses: &[Access]) -> String {
    format!("{prec:?}{accesses:?}{formula:?}")
}

/// Whether [`fill`] would find its kernel ready. See [`Device::has_pipeline`] for `worth`.
pub fn is_compiled(
    device: &Arc<Device>,
    formula: &Formula,
    (prec, accesses): (Precision, &[Access]),
    worth: f64,
) -> bool {
    let source = || formula.kernel(prec, accesses, false).source(device.caps());
    device.has_pipeline(&key(formula, prec, accesses), worth, source)
}

/// Fills `to`, which has no gaps and starts at `first_row` of the whole result.
pub fn fill(
    stream: &Stream,
    formula: &Formula,
    inputs: &[Input],
    to: &View,
    first_row: usize,
) -> Result<()> {
    prove(stream, to.prec)?;
    let accesses: Vec<_> = inputs.iter().map(Input::access).collect();
    let pipeline = stream.pipeline(&key(formula, to.prec, &accesses), false, || {
        let kernel = formula.kernel(to.prec, &accesses, stream.device().prints());
        kernel.source(stream.caps())
    })?;
    let cost = cost(formula).map(|cost| cost + CELL_COST);
    let allowance = stream.flops_per_launch(Work::STREAMING);
    let mut run = cost.map_or(FIRST_TIMED_RUN, |cost| (allowance / cost) as usize);
    let flags = match to.prec {
        Precision::F64 => 0,
        _ => stream.overflow_flags()?,
    };
    let mut writes = vec![&to.buffer];
    if let Some(Input::Flags(raised)) = inputs.last() {
        writes.push(&raised.buffer);
    }
    let mut start = 0;
    while start < to.len() {
        let count = run.clamp(THREADS, MAX_RUN).min(to.len() - start);
        // Whole workgroups keep the next run's addresses aligned.
        let count = count.next_multiple_of(THREADS).min(to.len() - start);
        let (mut slots, mut tables) = (Vec::new(), Vec::new());
        for input in inputs {
            tables.extend(input.slots(stream, (to.prec, start), &mut slots)?);
        }
        let table = spill(stream, &slots.split_off(slots.len().min(PUSHED_SLOTS)))?;
        let push = Push::default().bytes(address(to, start).to_le_bytes());
        let push = push
            .ptr(table.as_ref().unwrap_or(to))
            .bytes(flags.to_le_bytes());
        let push = push.uint(count).uint(to.rows).uint(first_row);
        let push = push.uint(start % to.rows).uint(start / to.rows).uint(0);
        let views = inputs
            .iter()
            .flat_map(Input::views)
            .chain(&table)
            .chain(&tables);
        let views = views.filter(|view| !view.is_empty());
        let began = Instant::now();
        stream.launch(&Launch {
            name: formula.name(),
            pipeline: &pipeline,
            push: (slots.iter()).fold(push, |push, slot| push.bytes(slot.to_le_bytes())),
            groups: spread(count.div_ceil(THREADS * formula.cells_per_thread())),
            reads: &views.map(|view| &view.buffer).collect::<Vec<_>>(),
            writes: &writes,
            work: Some(Work::streaming(
                cost.map_or(allowance / 2.0, |cost| cost * count as f64),
            )),
        })?;
        start += count;
        if start < to.len() && cost.is_none() {
            stream.drain()?;
            let growth = TIMED_RUN_SECONDS / began.elapsed().as_secs_f64();
            run = (count as f64 * growth.min(8.0)) as usize;
        }
    }
    Ok(())
}

/// As [`fill`], for a formula that raises flags. It returns once the kernel has run.
pub fn fill_flagging(
    stream: &Stream,
    formula: &Formula,
    mut inputs: Vec<Input>,
    to: &View,
    first_row: usize,
) -> Result<Flags> {
    let flags = View::scratch(stream.memory(), 2, 1, Precision::F32)?;
    stream.upload_with(&flags, &|_, bytes| {
        bytes.fill(0);
        Ok(())
    })?;
    inputs.push(Input::Flags(flags.clone()));
    fill(stream, formula, &inputs, to, first_row)?;
    let raised = stream.read(&flags)?;
    Ok([raised[0] != 0.0, raised[1] != 0.0])
}

/// A buffer of slots that the push constants have no room for.
fn spill(stream: &Stream, slots: &[u64]) -> Result<Option<View>> {
    if slots.is_empty() {
        return Ok(None);
    }
    let bytes: Vec<_> = slots.iter().flat_map(|slot| slot.to_le_bytes()).collect();
    let table = View::scratch(stream.memory(), slots.len(), 1, Precision::F64)?;
    stream.upload_with(&table, &|chunk, to| {
        to.copy_from_slice(&bytes[8 * chunk.rows.start..][..to.len()]);
        Ok(())
    })?;
    Ok(Some(table))
}

/// Tests the arithmetic that formulas are made of, an operation to each column.
pub fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    type Operation = (&'static str, fn(f64, f64) -> f64);
    const OPERATIONS: [Operation; 8] = [
        ("r_add(a2, a3)", |a, b| a + b),
        ("r_subtract(a2, a3)", |a, b| a - b),
        ("r_multiply(a2, a3)", |a, b| a * b),
        ("r_divide(a2, a3)", |a, b| a / b),
        ("r_sqrt(a2)", |a, _| a.sqrt()),
        ("r_floor(a2)", |a, _| a.floor()),
        ("r_pmax(a2, a3)", |a, b| if b > a { b } else { a }),
        ("r_exp(r_negate(r_abs(a2)))", |a, _| (-a.abs()).exp()),
    ];
    const INFINITY: f64 = f64::INFINITY;
    const EDGES: [[f64; 2]; 7] = [
        [49.0, 49.0],
        [0.0, 0.0],
        [-1.0, 0.0],
        [INFINITY, INFINITY],
        [-INFINITY, 0.0],
        [f64::NAN, 2.0],
        [NA_REAL, 2.0],
    ];
    stream.prove((Family::Elementwise, prec), (), || {
        let (rows, cols) = (THREADS + 44, OPERATIONS.len());
        // Sizes from 1/4 to 5/4 keep every result in the range of half precision.
        let random = Sample::random(rows, 2, Precision::F64, 1);
        let usual = |x: f64| prec.round(x + 0.25_f64.copysign(x));
        let [a, b] = [0, 1].map(|side| {
            let edge = |i: usize| EDGES.get(i).map(|pair| pair[side]);
            Sample::from_fn(rows, cols, |i, _| {
                edge(i).unwrap_or(usual(random.at(i, side)))
            })
        });
        let choice = Sample::from_fn(rows, cols, |_, j| j as f64);
        let inputs = [&choice, &a, &b].map(|x| x.upload(stream, prec).map(Input::Aligned));
        let case = |(n, (call, _)): (usize, &Operation)| format!("if (a1 == {n}) return {call};\n");
        let cases: String = OPERATIONS.iter().enumerate().map(case).collect();
        let formula = Formula::Elementwise {
            code: cases + "return a1;",
            cost: 256.0,
        };
        let to = View::scratch(stream.memory(), rows, cols, prec)?;
        let inputs = inputs.into_iter().collect::<Result<Vec<_>>>()?;
        fill(stream, &formula, &inputs, &to, 0)?;

        let expected = |first: usize, count: usize| {
            Sample::from_fn(rows, count, |i, j| match a.at(i, 0) {
                missing if missing.is_nan() => missing,
                x => prec
                    .accumulator()
                    .round(OPERATIONS[first + j].1(x, b.at(i, 0))),
            })
        };
        let exact = cols - 1;
        Ok(
            expected(0, exact).is_in(stream, &to.window(0..rows, 0..exact), 0.0)?
                && expected(exact, 1).is_in(stream, &to.window(0..rows, exact..cols), 4.0)?,
        )
    })
}
