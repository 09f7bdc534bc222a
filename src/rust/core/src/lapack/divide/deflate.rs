//! Sets aside the parts of a merge that are solved already, so that the secular equation has poles
//! that lie apart and weights that are not tiny.

use crate::precision::{exponent, ldexp};
use crate::Precision;

/// LAPACK's tolerance, in roundoffs of the merge's size.
const TOLERANCE: f64 = 8.0;

/// Turns two old vectors so that the first gives its weight to the second.
#[derive(Clone, Copy)]
pub struct Rotation {
    pub vectors: [usize; 2],
    pub cosine: f64,
    pub sine: f64,
}

/// The matrix of a merge, whose diagonal is `values`. No tolerance is less than that of its `size`.
#[derive(Clone, Copy)]
pub enum Coupling {
    /// `z z'` is added.
    RankOne { size: f64 },
    /// The same, but the tolerance for two values follows from those two, and not from the largest.
    /// The cells of `z` that can be dropped are 0 already.
    Graded { size: f64 },
    /// `z` is this row, whose value is 0. It may have one more cell than there are values.
    Row { row: usize, size: f64 },
}

/// Whether this cell of a unit vector is no more than rounding.
pub fn is_negligible(cell: f64, prec: Precision) -> bool {
    cell.abs() <= TOLERANCE * prec.roundoff()
}

/// How far below the tolerance of its largest value a graded merge may go, before the squares in
/// the secular equation would underflow.
fn deepest_grade(prec: Precision) -> f64 {
    ldexp(1.0, if prec == Precision::F64 { -80 } else { 0 })
}

pub struct Deflation {
    /// The poles and the weights are in units of two to this power.
    pub exponent: i32,
    pub poles: Vec<f64>,
    pub weights: Vec<f64>,
    /// The values that are known already. Their vectors come after those of the roots.
    pub solved: Vec<f64>,
    /// For each old vector, the number of its pole, or else its place among the new vectors.
    pub places: Vec<usize>,
    /// If `z` has a further cell, the first of these removes that, and turns only right vectors.
    pub rotations: Vec<Rotation>,
}

fn rotation(z: &[f64], vectors @ [lost, kept]: [usize; 2]) -> Rotation {
    match z[lost].hypot(z[kept]) {
        0.0 => Rotation {
            vectors,
            cosine: 1.0,
            sine: 0.0,
        },
        length => Rotation {
            vectors,
            cosine: z[kept] / length,
            sine: -z[lost] / length,
        },
    }
}

pub fn deflate(values: &[f64], z: &[f64], coupling: Coupling, prec: Precision) -> Deflation {
    let (n, norm) = (
        values.len(),
        z.iter().fold(0.0, |norm: f64, z| norm.hypot(*z)),
    );
    let (strength, row, least) = match coupling {
        Coupling::RankOne { size } | Coupling::Graded { size } => (norm * norm, None, size),
        Coupling::Row { row, size } => (norm, Some(row), size),
    };
    let is_graded = matches!(coupling, Coupling::Graded { .. });
    let size = match is_graded {
        true => (0..n)
            .filter(|&j| z[j] != 0.0)
            .fold(strength, |most, j| values[j].abs().max(most)),
        false => values.iter().fold(least, |most, d| d.abs().max(most)),
    };
    // The floor keeps the scaled values finite.
    let exponent = exponent(size.max(1e-280));
    let [strength, size, least] = [strength, size, least].map(|x| ldexp(x, -exponent));
    let tolerance = |size: f64| TOLERANCE * prec.roundoff() * size;
    let tol = tolerance(if is_graded { deepest_grade(prec) } else { size });
    let mut d: Vec<_> = values.iter().map(|&d| ldexp(d, -exponent)).collect();
    // In these units, a cell of z is how much the matrix changes if that is dropped.
    let mut z: Vec<_> = z
        .iter()
        .map(|z| {
            if norm == 0.0 {
                0.0
            } else {
                strength * (z / norm)
            }
        })
        .collect();

    let (mut rotations, mut kept, mut solved) = (Vec::new(), Vec::new(), Vec::new());
    let mut turn = |z: &mut [f64], by: Rotation| {
        z[by.vectors[1]] = z[by.vectors[0]].hypot(z[by.vectors[1]]);
        rotations.push(by);
    };
    if let Some(row) = row {
        if z.len() > n {
            if z[n].hypot(z[row]) <= tol {
                (z[n], z[row]) = (0.0, tol);
            }
            let by = rotation(&z, [n, row]);
            turn(&mut z, by);
        }
        if z[row].abs() <= tol {
            z[row] = tol;
        }
        kept.push(row);
    }
    let mut rising: Vec<_> = (0..n).filter(|&j| Some(j) != row).collect();
    rising.sort_by(|&i, &j| d[i].total_cmp(&d[j]));
    for j in rising {
        if z[j].abs() <= tol {
            solved.push(j);
            continue;
        }
        if let Some(&before) = kept.last().filter(|&&before| Some(before) != row) {
            let (by, gap) = (rotation(&z, [before, j]), d[j] - d[before]);
            let is_close = match coupling {
                Coupling::Row { .. } => gap <= tol,
                Coupling::RankOne { .. } => (gap * by.cosine * by.sine).abs() <= tol,
                Coupling::Graded { .. } => {
                    let own = tolerance((d[j] * d[before]).abs().sqrt().max(least));
                    (gap * by.cosine * by.sine).abs() <= own.max(tol)
                }
            };
            if is_close {
                let shift = if row.is_some() {
                    0.0
                } else {
                    gap * by.sine * by.sine
                };
                (d[before], d[j]) = (d[before] + shift, d[j] - shift);
                turn(&mut z, by);
                solved.extend(kept.pop());
            }
        }
        kept.push(j);
    }

    let mut places = Vec::from_iter(0..z.len());
    kept.iter()
        .chain(&solved)
        .enumerate()
        .for_each(|(place, &j)| places[j] = place);
    let pole = |&j: &usize| {
        prec.round(if row.is_some_and(|row| row != j) {
            d[j].max(tol / 2.0)
        } else {
            d[j]
        })
    };
    let unit = if row.is_some() { 1.0 } else { strength.sqrt() };
    Deflation {
        exponent,
        poles: kept.iter().map(pole).collect(),
        weights: kept.iter().map(|&j| z[j] / unit).collect(),
        solved: solved.iter().map(|&j| ldexp(d[j], exponent)).collect(),
        places,
        rotations,
    }
}
