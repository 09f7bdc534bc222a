//! Merges the blocks of a tree on a device, a level at a time.

use std::ops::Range;

use super::deflate::{deflate, Coupling, Deflation};
use super::{no_convergence, Side, Tree};
use crate::dense::Dense;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::gemm::Gemm;
use crate::kernels::secular::{Merge, Secular, PROBLEM_COLUMNS, SOLUTION_COLUMNS};
use crate::plan::cuts;
use crate::precision::ldexp;
use crate::runtime::{Scales, Stream, View};
use crate::{Precision, Result};

/// A large merge makes its new vectors in this many panels, which saves memory.
const PANELS: usize = 8;
const LEAST_PANEL: usize = 512;

struct Merging<'a> {
    stream: &'a Stream,
    secular: Secular<'a>,
    /// For each side, the vectors at even depths and those at odd depths. A block's vectors are in its
    /// own rows, from the first column on.
    vectors: Vec<[View; 2]>,
    problem: View,
    solution: View,
    /// The rows of the right vectors that lie next to a cut.
    edges: View,
    /// Some new vectors as rows, in terms of the old ones.
    panel: View,
}

/// Leaves the whole matrix's values in `tree`, and returns its vectors for this many `sides`.
pub fn all_levels(
    tree: &mut Tree,
    stream: &Stream,
    prec: Precision,
    sides: usize,
) -> Result<Vec<View>> {
    let (n, depth) = (tree.values.len(), tree.levels.len() - 1);
    let alloc = |rows, cols| View::aligned(stream.memory(), rows, cols, prec);
    let mut vectors = Vec::new();
    // A merge takes its weights from the right vectors, whether or not those are wanted in the end.
    for leaves in std::mem::take(&mut tree.leaves)
        .into_iter()
        .take(sides.max(1))
    {
        let width = |parity: usize| {
            let levels = tree.levels.iter().enumerate().skip(parity).step_by(2);
            let blocks = levels
                .filter(|(at, _)| *at > 0 || sides > 0)
                .flat_map(|(_, blocks)| blocks);
            blocks
                .map(|block| tree.size(block, Side::Right))
                .fold(leaves.cols, usize::max)
        };
        let pair = [alloc(n, width(0))?, alloc(n, width(1))?];
        let place = pair[depth % 2].window(0..n, 0..leaves.cols);
        stream.upload(&leaves.into_host(), &Scales::default(), &place)?;
        vectors.push(pair);
    }
    let work = Merging {
        stream,
        secular: Secular::new(stream, prec, tree.is_svd)?,
        vectors,
        problem: alloc(n, PROBLEM_COLUMNS)?,
        solution: alloc(n, SOLUTION_COLUMNS)?,
        edges: alloc(1, n)?,
        panel: alloc(
            n.div_ceil(PANELS)
                .next_multiple_of(128)
                .max(LEAST_PANEL)
                .min(n),
            n,
        )?,
    };
    for at in (0..depth).rev() {
        work.level(tree, at, if at == 0 { sides } else { work.vectors.len() })?;
    }
    Ok(work
        .vectors
        .into_iter()
        .take(sides)
        .map(|[whole, _]| whole)
        .collect())
}

impl Merging<'_> {
    fn block(&self, tree: &Tree, depth: usize, block: &Range<usize>, side: Side) -> View {
        let size = tree.size(block, side);
        self.vectors[side as usize][depth % 2].window(block.start..block.start + size, 0..size)
    }

    /// The last row of each first half's right vectors, and the first row of each second half's.
    fn read_edges(&self, tree: &Tree, depth: usize) -> Result<Vec<f64>> {
        for (n, half) in tree.levels[depth + 1].iter().enumerate() {
            let vectors = self.block(tree, depth + 1, half, Side::Right);
            let row = if n % 2 == 0 { vectors.rows - 1 } else { 0 };
            let to = self
                .edges
                .window(0..1, half.start..half.start + vectors.cols);
            copy(
                self.stream,
                &vectors.window(row..row + 1, 0..vectors.cols),
                &to,
                Mode::PLAIN,
            )?;
        }
        self.stream.read(&self.edges)
    }

    fn level(&self, tree: &mut Tree, depth: usize, sides: usize) -> Result<()> {
        let (blocks, edges) = (tree.levels[depth].clone(), self.read_edges(tree, depth)?);
        let plans: Vec<_> = blocks
            .iter()
            .map(|block| plan(tree, block, &edges, self.problem.prec))
            .collect();
        let mut problem = Dense::zeros(self.problem.rows, PROBLEM_COLUMNS)?;
        blocks
            .iter()
            .zip(&plans)
            .for_each(|(block, plan)| write_problem(&mut problem, block.start, plan));
        self.stream
            .upload(&problem.into_host(), &Scales::default(), &self.problem)?;
        for (block, plan) in blocks.iter().zip(&plans) {
            let rows = |all: &View| all.window(block.start..all.rows, 0..all.cols);
            let merge = Merge {
                problem: rows(&self.problem),
                solution: rows(&self.solution),
                count: plan.poles.len(),
            };
            self.secular.solve(&merge, sides > 0)?;
            for side in [Side::Right, Side::Left].into_iter().take(sides) {
                self.new_vectors(tree, depth, block, side, &merge, plan)?;
            }
        }
        let n = self.solution.rows;
        let roots = self.stream.read(&self.solution.window(0..n, 0..2))?;
        for (block, plan) in blocks.into_iter().zip(plans) {
            let root = |i: usize| match tree.is_svd {
                true => ldexp(
                    roots[i].mul_add(roots[i], roots[n + i]).sqrt(),
                    plan.exponent,
                ),
                false => ldexp(roots[i] + roots[n + i], plan.exponent),
            };
            let values: Vec<_> = block
                .clone()
                .take(plan.poles.len())
                .map(root)
                .chain(plan.solved)
                .collect();
            tree.values[block].copy_from_slice(&values);
        }
        tree.values
            .iter()
            .all(|x| x.is_finite())
            .then_some(())
            .ok_or_else(no_convergence)
    }

    fn new_vectors(
        &self,
        tree: &Tree,
        depth: usize,
        block: &Range<usize>,
        side: Side,
        merge: &Merge,
        plan: &Deflation,
    ) -> Result<()> {
        let new = self.block(tree, depth, block, side);
        let rotations = plan.places.len() - new.cols..plan.rotations.len();
        for cols in cuts(0..new.cols, self.panel.rows) {
            let panel = self.panel.window(0..cols.len(), 0..new.rows);
            self.secular.vectors(
                merge,
                side == Side::Left,
                cols.start,
                rotations.clone(),
                &panel,
            )?;
            let parts = |rows: Range<usize>| {
                (
                    panel.window(0..panel.rows, rows.clone()),
                    new.window(rows, cols.clone()),
                )
            };
            let halves = tree.halves(block);
            for half in &halves {
                let (old, first) = (
                    self.block(tree, depth + 1, half, side),
                    half.start - block.start,
                );
                let (weights, to) = parts(first..first + old.rows);
                Gemm::new(&old, &weights, &to, [false, true]).run(self.stream)?;
            }
            if side == Side::Left {
                let (weights, to) = parts(halves[0].len()..halves[0].len() + 1);
                copy(self.stream, &weights, &to, Mode::TRANSPOSE)?;
            }
        }
        Ok(())
    }
}

fn plan(tree: &Tree, block: &Range<usize>, edges: &[f64], prec: Precision) -> Deflation {
    let [first, second] = tree.halves(block);
    let (link, mut values) = (
        tree.beside[second.start - 1],
        tree.values[block.clone()].to_vec(),
    );
    let (factors, coupling) = if tree.is_svd {
        values[first.len()] = 0.0;
        ([tree.diagonal[first.end], link], Coupling::Row(first.len()))
    } else {
        ([1.0, link.signum()], Coupling::RankOne { rho: link.abs() })
    };
    let cells = block.start..block.start + tree.size(block, Side::Right);
    let z: Vec<_> = cells
        .map(|j| edges[j] * factors[usize::from(j >= second.start)])
        .collect();
    deflate(&values, &z, coupling, prec)
}

fn write_problem(problem: &mut Dense, first_row: usize, plan: &Deflation) {
    let of_rotations = |n: usize| {
        let all = plan.rotations.iter();
        all.map(|by| {
            [
                by.vectors[0] as f64,
                by.vectors[1] as f64,
                by.cosine,
                by.sine,
            ][n]
        })
        .collect()
    };
    let places = plan.places.iter().map(|&place| place as f64).collect();
    let columns = [plan.poles.clone(), plan.weights.clone(), places]
        .into_iter()
        .chain((0..4).map(of_rotations));
    for (to, from) in problem.columns_mut().zip(columns) {
        to[first_row..][..from.len()].copy_from_slice(&from);
    }
}
