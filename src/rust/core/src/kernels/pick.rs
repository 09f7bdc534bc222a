//! Copies chosen cells between two views on one device.

use std::ops::Range;
use std::sync::Arc;

use super::known_answers::Sample;
use super::runs::{runs, CELL_COST};
use super::Kernel;
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::{Precision, Result};

const PATCH_LOG2: u32 = 10;
const LISTED: usize = 2;

/// The places that are chosen along one side of a matrix, counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    /// Consecutive places from this one on.
    From(usize),
    /// The same place each time.
    Repeat(usize),
    List(Arc<[u32]>),
}

impl Axis {
    pub fn at(&self, n: usize) -> usize {
        match self {
            Self::From(first) => first + n,
            Self::Repeat(place) => *place,
            Self::List(places) => places[n] as usize,
        }
    }

    /// The first `count` places, if they are consecutive.
    pub fn run(&self, count: usize) -> Option<Range<usize>> {
        (count == 1 || matches!(self, Self::From(_))).then(|| self.at(0)..self.at(0) + count)
    }

    /// Whether there are `count` places, all below `extent`.
    fn fits(&self, count: usize, extent: usize) -> bool {
        match self {
            Self::List(places) => {
                places.len() == count && places.iter().all(|&place| (place as usize) < extent)
            }
            _ => self.at(count - 1) < extent,
        }
    }
}

/// Cells of a source, each with a cell of a target. No cell of the target may be chosen twice.
#[derive(Clone, Debug)]
pub struct Choice {
    /// In the source and in the target.
    pub rows: [Axis; 2],
    pub cols: [Axis; 2],
    pub height: usize,
    /// `None` pairs each row with one column, where otherwise it meets them all.
    pub width: Option<usize>,
}

impl Choice {
    pub fn is_empty(&self) -> bool {
        self.height == 0 || self.width == Some(0)
    }

    /// Whether a choice that is not empty lies within matrices of these shapes.
    pub fn fits(&self, shapes: [[usize; 2]; 2]) -> bool {
        (0..2).all(|side| {
            self.rows[side].fits(self.height, shapes[side][0])
                && self.cols[side].fits(self.width.unwrap_or(self.height), shapes[side][1])
        })
    }

    pub fn axes(&self) -> impl Iterator<Item = &Axis> {
        self.rows.iter().chain(&self.cols)
    }
}

/// `lists` has a column of 32-bit cells for each axis that is a list.
pub fn pick(
    stream: &Stream,
    from: &View,
    to: &View,
    choice: &Choice,
    lists: &[Option<View>],
) -> Result<()> {
    prove(stream, [from.prec, to.prec])?;
    let mut push = Push::default().ptr(from).ptr(to);
    let (mut reads, mut firsts, mut steps) = (vec![&from.buffer], Vec::new(), Vec::new());
    for (axis, list) in choice.axes().zip(lists) {
        if let (Axis::List(places), Some(list)) = (axis, list) {
            stream.upload_with(list, &|chunk, bytes| {
                let places = &places[chunk.rows.start..];
                for (cell, place) in bytes.chunks_exact_mut(4).zip(places) {
                    cell.copy_from_slice(&place.to_ne_bytes());
                }
                Ok(())
            })?;
            reads.push(&list.buffer);
        }
        push = push.ptr(list.as_ref().unwrap_or(from));
        firsts.push(axis.at(0));
        steps.push(match axis {
            Axis::Repeat(_) => 0,
            Axis::From(_) => 1,
            Axis::List(_) => LISTED,
        });
    }
    let (rows, cols) = (choice.height, choice.width.unwrap_or(1));
    let shift = rows.next_power_of_two().ilog2().min(PATCH_LOG2);
    let paired = choice.width.is_none().into();
    let rest = [from.ld, to.ld, rows, cols, shift as usize, paired];
    let kernel = Kernel::new("pick", from.prec.max(to.prec))
        .matrix("from", from.prec)
        .matrix("to", to.prec)
        .code(include_str!("pick.glsl"));
    let numbers = firsts.into_iter().chain(steps).chain(rest);
    let (push, pipeline) = (numbers.fold(push, Push::uint), kernel.pipeline(stream)?);
    let groups = rows.div_ceil(1 << shift) * cols.div_ceil(1 << (PATCH_LOG2 - shift));
    // Scattered cells each take a whole line of the cache.
    runs(stream, groups, 4.0 * CELL_COST * f64::from(1 << PATCH_LOG2)).try_for_each(|run| {
        stream.launch(&Launch {
            name: "pick",
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &reads,
            writes: &[&to.buffer],
            work: run.work,
        })
    })
}

/// Tests a copy between these precisions that reverses the rows.
pub fn prove(stream: &Stream, precs: [Precision; 2]) -> Result<()> {
    stream.prove((Family::Copies, precs[1]), ("pick", precs[0]), || {
        let (rows, cols) = (45, 37);
        let cells = Sample::random(rows, cols, precs[0].min(precs[1]), 1);
        let choice = Choice {
            rows: [Axis::List((0..rows as u32).rev().collect()), Axis::From(0)],
            cols: [Axis::From(0), Axis::From(0)],
            height: rows,
            width: Some(cols),
        };
        let list = View::scratch(stream.memory(), rows, 1, Precision::F32)?;
        let to = View::scratch(stream.memory(), rows, cols, precs[1])?;
        let lists = [Some(list), None, None, None];
        pick(
            stream,
            &cells.upload(stream, precs[0])?,
            &to,
            &choice,
            &lists,
        )?;
        Sample::from_fn(rows, cols, |i, j| cells.at(rows - 1 - i, j)).is_in(stream, &to, 0.0)
    })
}
