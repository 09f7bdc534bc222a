//! Block Lanczos bidiagonalisation, with full reorthogonalisation and thick restarts.

use super::long::{bind_columns, combine};
use super::operator::Operator;
use super::orthonormal::orthonormal;
use crate::dense::Dense;
use crate::matrix::{MatrixRef, Scope};
use crate::{Error, Result};

/// How many triplets to find, and when to stop.
#[derive(Clone, Copy, Debug)]
pub struct Truncation {
    pub count: usize,
    /// The largest residual, relative to the first singular value.
    pub tol: f64,
    pub max_iterations: usize,
}

impl Truncation {
    /// A block of at least `count` vectors finds every copy of a repeated value.
    pub(super) fn block(self) -> usize {
        (self.count + 4).next_multiple_of(16)
    }
}

pub struct Triplets {
    pub values: Vec<f64>,
    pub long: MatrixRef,
    pub short: Dense,
    /// The largest among the triplets, relative to the first value.
    pub residual: f64,
}

/// Orthonormal bases of both sides. `A * short` lies in the span of `long`.
struct Bases {
    long: Option<MatrixRef>,
    short: Dense,
    /// `A' * long`.
    image: Dense,
}

async fn short_block(scope: &Scope<'_>, block: Dense, basis: Option<&Dense>) -> Result<Dense> {
    let basis = basis.cloned().map(MatrixRef::from);
    match orthonormal(scope, block.into(), basis.as_ref()).await? {
        MatrixRef::Host(found) => Dense::copy_of(&found),
        MatrixRef::Resident(_) => Err(Error::internal("short vectors on a device")),
    }
}

/// The largest triplets of `A`, which is `x` or its transpose, whichever is at least as tall as wide.
pub async fn lanczos(
    scope: &Scope<'_>,
    x: &Operator,
    transposed: bool,
    wanted: Truncation,
) -> Result<Triplets> {
    let (size, count) = (x.shape()[usize::from(!transposed)], wanted.count);
    let block = wanted.block();
    let most = (4 * block).max(96);
    let is_whole = size < most + block;
    let mut fresh = match is_whole {
        true => Dense::identity(size)?,
        false => short_block(scope, Dense::noise(size, block, 0)?, None).await?,
    };
    let mut bases = Bases {
        long: None,
        short: Dense::zeros(size, 0)?,
        image: Dense::zeros(size, 0)?,
    };
    for iteration in 1.. {
        // Work on the host has no other point at which it can be interrupted.
        scope.finish().await;
        bases.short.append_columns(&fresh)?;
        let forward = x.times(scope, transposed, fresh.into()).await?;
        let added = orthonormal(scope, forward, bases.long.as_ref()).await?;
        let back = x.fetch(scope, !transposed, added.clone()).await?;
        bases.image.append_columns(&back)?;
        let long = match bases.long.take() {
            Some(long) => bind_columns(scope, &long, &added)?,
            None => added,
        };

        let ritz = bases.image.times(&bases.short, [true, false])?.svd(false)?;
        // The first Ritz vectors of the long side, and of the short, in terms of the bases.
        let leading = |count: usize| -> Result<[Dense; 2]> {
            Ok([
                ritz.u.first_columns(count)?,
                Dense::from_fn(ritz.vt.cols, count, |i, j| ritz.vt.at(j, i))?,
            ])
        };
        let [mut left, right] = leading(count)?;
        let mut short = bases.short.times(&right, [false; 2])?;
        let residual =
            largest_residual(&bases.image.times(&left, [false; 2])?, &short, &ritz.values);
        if is_whole || residual <= wanted.tol * ritz.values[0] || iteration >= wanted.max_iterations
        {
            fix_signs(&mut short, &mut left);
            return Ok(Triplets {
                long: combine(scope, long, left).await?,
                short,
                residual: if residual > 0.0 {
                    residual / ritz.values[0]
                } else {
                    0.0
                },
                values: ritz.values[..count].to_vec(),
            });
        }

        fresh = short_block(scope, back, Some(&bases.short)).await?;
        bases.long = Some(long.clone());
        if bases.short.cols + block > most {
            let [left, right] = leading(most / 2)?;
            bases = Bases {
                short: bases.short.times(&right, [false; 2])?,
                image: bases.image.times(&left, [false; 2])?,
                long: Some(combine(scope, long, left).await?),
            };
        }
    }
    Err(Error::internal("the iterations ran out"))
}

/// The longest of the vectors `images[j] - values[j] * vectors[j]`.
fn largest_residual(images: &Dense, vectors: &Dense, values: &[f64]) -> f64 {
    let square = |((image, vector), value): ((&[f64], &[f64]), &f64)| -> f64 {
        image
            .iter()
            .zip(vector)
            .map(|(y, x)| (y - value * x).powi(2))
            .sum()
    };
    images
        .columns()
        .zip(vectors.columns())
        .zip(values)
        .map(square)
        .fold(0.0, f64::max)
        .sqrt()
}

/// Makes the largest entry of each short vector positive, and turns its partner with it.
fn fix_signs(short: &mut Dense, partners: &mut Dense) {
    for (vector, partner) in short.columns_mut().zip(partners.columns_mut()) {
        let largest = vector.iter().fold(
            0.0_f64,
            |best, &x| if x.abs() > best.abs() { x } else { best },
        );
        if largest < 0.0 {
            vector.iter_mut().chain(partner).for_each(|x| *x = -*x);
        }
    }
}
