//! Merges the blocks of a tree on a device, a level at a time.

use std::ops::Range;

use super::deflate::{deflate, is_negligible, Coupling, Deflation};
use super::tree::{Block, Fork, Method, Store, Tree};
use super::{no_convergence, Side};
use crate::dense::Dense;
use crate::kernels::copy::{copy, Mode};
use crate::kernels::gemm::Gemm;
use crate::kernels::householder::{assign, Source};
use crate::kernels::secular::{Merge, Secular, PROBLEM_COLUMNS, SOLUTION_COLUMNS};
use crate::plan::cuts;
use crate::precision::ldexp;
use crate::runtime::{Scales, Stream, View};
use crate::{Precision, Result};

/// A large merge makes its new vectors in this many panels, which saves memory.
const PANELS: usize = 8;
const LEAST_PANEL: usize = 512;

/// The matrices that hold one side's vectors: see [`Store`].
struct Stores {
    leaves: View,
    odd: View,
    even: View,
}

struct Merging<'a> {
    stream: &'a Stream,
    secular: Secular<'a>,
    sides: Vec<Stores>,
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
    let n = tree.values.len();
    let alloc = |rows, cols| View::aligned(stream.memory(), rows, cols, prec);
    let odd_blocks = tree.levels.iter().skip(1).take(1).flatten();
    let odd_rows = odd_blocks.fold(0, |most, fork| most.max(fork.whole.rows.len()));
    let stores = |leaves: Dense| {
        let stores = Stores {
            leaves: alloc(leaves.rows, n)?,
            odd: alloc((odd_rows + 1).next_multiple_of(4), n)?,
            even: alloc(n, n)?,
        };
        stream.upload(&leaves.into_host(), &Scales::default(), &stores.leaves)?;
        if tree.parts.len() > 1 {
            assign(stream, &stores.even, Source::Zero)?;
        }
        Ok(stores)
    };
    // A merge takes its weights from the right vectors, so those are never left out.
    let leaves = std::mem::take(&mut tree.leaves).into_iter().take(sides);
    let work = Merging {
        stream,
        secular: Secular::new(stream, prec, tree.method == Method::Bidiagonal)?,
        sides: leaves.map(stores).collect::<Result<_>>()?,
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
    for forks in std::mem::take(&mut tree.levels).into_iter().rev() {
        work.level(tree, &forks)?;
    }
    let is_leaf = |part: &&Block| matches!(part.store, Store::Leaves);
    for part in tree.parts.iter().filter(is_leaf) {
        for (side, stores) in work.sides() {
            let to = stores.even.window(part.rows.clone(), part.rows.clone());
            copy(stream, &work.block(tree, part, side), &to, Mode::PLAIN)?;
        }
    }
    Ok(work.sides.into_iter().map(|stores| stores.even).collect())
}

impl Merging<'_> {
    fn sides(&self) -> impl Iterator<Item = (Side, &Stores)> {
        [Side::Right, Side::Left].into_iter().zip(&self.sides)
    }

    fn block(&self, tree: &Tree, block: &Block, side: Side) -> View {
        let (stores, size) = (&self.sides[side as usize], tree.size(&block.rows, side));
        let (all, top) = match block.store {
            Store::Leaves => (&stores.leaves, 0),
            Store::Odd => (&stores.odd, 0),
            Store::Even { top } => (&stores.even, top),
        };
        all.window(top..top + size, block.rows.start..block.rows.start + size)
    }

    /// The last row of each first half's right vectors, and the first row of each second half's.
    fn read_edges(&self, tree: &Tree, forks: &[Fork]) -> Result<Vec<f64>> {
        for (n, half) in forks.iter().flat_map(|fork| &fork.halves).enumerate() {
            let (vectors, start) = (self.block(tree, half, Side::Right), half.rows.start);
            let row = if n % 2 == 0 { vectors.rows - 1 } else { 0 };
            copy(
                self.stream,
                &vectors.window(row..row + 1, 0..vectors.cols),
                &self.edges.window(0..1, start..start + vectors.cols),
                Mode::PLAIN,
            )?;
        }
        self.stream.read(&self.edges)
    }

    fn level(&self, tree: &mut Tree, forks: &[Fork]) -> Result<()> {
        let edges = self.read_edges(tree, forks)?;
        let plans: Vec<_> = forks
            .iter()
            .map(|fork| plan(tree, fork, &edges, self.problem.prec))
            .collect();
        let mut problem = Dense::zeros(self.problem.rows, PROBLEM_COLUMNS)?;
        for (fork, plan) in forks.iter().zip(&plans) {
            write_problem(&mut problem, fork.whole.rows.start, plan);
        }
        self.stream
            .upload(&problem.into_host(), &Scales::default(), &self.problem)?;
        for (fork, plan) in forks.iter().zip(&plans) {
            let rows = |all: &View| all.window(fork.whole.rows.start..all.rows, 0..all.cols);
            let merge = Merge {
                problem: rows(&self.problem),
                solution: rows(&self.solution),
                count: plan.poles.len(),
            };
            self.secular.solve(&merge)?;
            for (side, _) in self.sides() {
                self.new_vectors(tree, fork, side, &merge, plan)?;
            }
        }
        let n = self.solution.rows;
        let roots = self.stream.read(&self.solution.window(0..n, 0..2))?;
        for (fork, plan) in forks.iter().zip(plans) {
            let block = fork.whole.rows.clone();
            let root = |i: usize| match tree.method == Method::Bidiagonal {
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
        fork: &Fork,
        side: Side,
        merge: &Merge,
        plan: &Deflation,
    ) -> Result<()> {
        let new = self.block(tree, &fork.whole, side);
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
            for half in &fork.halves {
                let old = self.block(tree, half, side);
                let first = half.rows.start - fork.whole.rows.start;
                let (weights, to) = parts(first..first + old.rows);
                Gemm::new(&old, &weights, &to, [false, true]).run(self.stream)?;
            }
            if side == Side::Left {
                let cut = fork.halves[0].rows.len();
                let (weights, to) = parts(cut..cut + 1);
                copy(self.stream, &weights, &to, Mode::TRANSPOSE)?;
            }
        }
        Ok(())
    }
}

fn plan(tree: &Tree, fork: &Fork, edges: &[f64], prec: Precision) -> Deflation {
    let (block, [first, second]) = (&fork.whole.rows, fork.halves.each_ref().map(|x| &x.rows));
    let link = tree.beside[second.start - 1];
    let mut values = tree.values[block.clone()].to_vec();
    let edges = &edges[block.start..][..tree.size(block, Side::Right)];
    let (factors, coupling) = if tree.method == Method::Bidiagonal {
        values[first.len()] = 0.0;
        let entries = [tree.diagonal[first.end], link];
        let (row, size) = (first.len(), entries[0].abs().max(link.abs()));
        (entries, Coupling::Row { row, size })
    } else {
        let [before, after] = tree.shares(second.start);
        let edge = edges.iter().fold(0.0, |most, x| x.abs().max(most));
        let coupling = match tree.method {
            Method::Graded => Coupling::Graded {
                size: before.min(after),
            },
            _ => Coupling::RankOne {
                size: fork.scale * edge / 2f64.sqrt(),
            },
        };
        ([before.sqrt(), after.sqrt().copysign(link)], coupling)
    };
    let weight = |(&edge, j): (&f64, usize)| match tree.method {
        Method::Graded if is_negligible(edge, prec) => 0.0,
        _ => edge * factors[usize::from(j >= second.start)],
    };
    let z: Vec<_> = edges.iter().zip(block.start..).map(weight).collect();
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
