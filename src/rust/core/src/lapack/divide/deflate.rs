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

/// The matrix of a merge, whose diagonal is `values`.
pub enum Coupling {
    /// `rho z z'` is added, where `rho` is not negative.
    RankOne { rho: f64 },
    /// `z` is this row, whose value is 0. It may have one more cell than there are values.
    Row(usize),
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
    let (strength, row) = match coupling {
        Coupling::RankOne { rho } => (rho * norm * norm, None),
        Coupling::Row(row) => (norm, Some(row)),
    };
    let size = values.iter().fold(strength, |most, d| d.abs().max(most));
    let exponent = if size == 0.0 { 0 } else { exponent(size) };
    let (strength, tol) = (
        ldexp(strength, -exponent),
        TOLERANCE * prec.roundoff() * ldexp(size, -exponent),
    );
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
            let by = rotation(&z, [n, row]);
            turn(&mut z, by);
        }
        z[row] = z[row].abs().max(tol).copysign(z[row]);
        if size > 0.0 { &mut kept } else { &mut solved }.push(row);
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
            if if row.is_some() {
                gap
            } else {
                (gap * by.cosine * by.sine).abs()
            } <= tol
            {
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
