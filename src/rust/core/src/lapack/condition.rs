//! Bounds on a 1-norm from a few products: Hager and Higham's estimate, which LAPACK also uses, and
//! Dixon's test with random vectors.

use crate::Result;

const MAX_COLUMNS_TRIED: usize = 4;
pub const PROBES: usize = 2;
/// The most chance that one probe passes a norm that is not below its limit. For both it is 1e-7.
const MAX_DOUBT: f64 = 3e-4;

/// The columns of a random matrix with `n` rows, for [`is_surely_below`].
pub fn probes(n: usize) -> Vec<f64> {
    let uniform = |index: usize| {
        let state = (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let mixed = (state ^ state >> 31).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        (mixed ^ mixed >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) as i64 as f64 / i64::MAX as f64
    };
    (1..=PROBES * n).map(uniform).collect()
}

/// Whether the 1-norm of a square matrix is below `limit`, given its product with the [`probes`].
pub fn is_surely_below(images: &[f64], limit: f64) -> bool {
    let n = images.len() / PROBES;
    // The 2-norm is at least the 1-norm over √n, and the chance that a probe has a component under
    // d along the leading singular vector is at most d√2.
    let doubt = |image: &[f64]| {
        let squares: f64 = image.iter().map(|x| (x / limit).powi(2)).sum();
        (2.0 * n as f64 * squares).sqrt()
    };
    images
        .chunks(n.max(1))
        .all(|image| doubt(image) <= MAX_DOUBT)
}

/// A lower bound on the 1-norm of an `n` by `n` matrix, seldom below a third of it, or infinity
/// if a product overflows. `times(x, transposed)` multiplies by the matrix or by its transpose.
pub fn estimate_norm(
    n: usize,
    mut times: impl FnMut(&[f64], bool) -> Result<Vec<f64>>,
) -> Result<f64> {
    let mut image = times(&vec![1.0 / n as f64; n], false)?;
    let mut estimate = norm(&image);
    if n == 1 {
        return Ok(estimate);
    }
    let mut tried: Option<usize> = None;
    for _ in 0..MAX_COLUMNS_TRIED {
        let direction = signs(&image);
        let slopes = times(&direction, true)?;
        let steeper = |best: usize, j: usize| {
            if slopes[j].abs() > slopes[best].abs() {
                j
            } else {
                best
            }
        };
        let steepest = (0..n).fold(0, steeper);
        if tried.is_some_and(|column| slopes[column] == slopes[steepest].abs()) {
            break;
        }
        tried = Some(steepest);
        let unit: Vec<f64> = (0..n).map(|j| f64::from(j == steepest)).collect();
        image = times(&unit, false)?;
        let before = estimate;
        estimate = estimate.max(norm(&image));
        if estimate == before || signs(&image) == direction {
            break;
        }
    }
    // This vector catches the matrices on which the ascent stalls.
    let alternating = |j: usize| [1.0, -1.0][j % 2] * (1.0 + j as f64 / (n - 1) as f64);
    let probe: Vec<f64> = (0..n).map(alternating).collect();
    Ok(estimate.max(norm(&times(&probe, false)?) / norm(&probe)))
}

fn norm(x: &[f64]) -> f64 {
    // `min` turns a NaN, which only an overflow can have made, into infinity.
    x.iter().map(|x| x.abs()).sum::<f64>().min(f64::INFINITY)
}

fn signs(x: &[f64]) -> Vec<f64> {
    x.iter()
        .map(|&x| if x > 0.0 { 1.0 } else { -1.0 })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn estimate<const N: usize>(rows: [[f64; N]; N]) -> Option<f64> {
        let times = |x: &[f64], transposed: bool| {
            let cell = |i: usize, j: usize| if transposed { rows[j][i] } else { rows[i][j] };
            Ok((0..N)
                .map(|i| (0..N).map(|j| cell(i, j) * x[j]).sum())
                .collect())
        };
        estimate_norm(N, times).ok()
    }

    #[test]
    fn the_heaviest_column_is_found() {
        assert_eq!(estimate([[-4.0]]), Some(4.0));
        assert_eq!(
            estimate([[1.0, -7.0, 2.0], [3.0, 5.0, 0.0], [0.0, 9.0, -1.0]]),
            Some(21.0)
        );
    }

    #[test]
    fn probes_pass_only_a_norm_that_is_far_below_the_limit() {
        let passes = |column: usize, size: f64| {
            let times = |x: &[f64]| [x[column] * size / 100.0; 100];
            is_surely_below(
                &Vec::from_iter(probes(100).chunks(100).flat_map(times)),
                1e16,
            )
        };
        assert!((0..100).all(|column| passes(column, 1e9) && !passes(column, 1e16)));
        assert!(!passes(0, f64::INFINITY) && !passes(0, f64::NAN));
    }

    #[test]
    fn an_overflow_is_infinite() {
        let rows = [[f64::INFINITY, f64::NEG_INFINITY], [0.0, 1.0]];
        assert_eq!(estimate(rows), Some(f64::INFINITY));
    }
}
