//! Keeps the steps of a product or a solve within the range of doubles, whatever its `alpha`.
//!
//! A device multiplies by `alpha` last, so its sums could overflow or underflow where the result
//! does not. A power of two is therefore moved between `alpha` and the operands.

use ggmlvk_core::api::{exponent, ldexp, Result};

use crate::matrix::{Matrix, Part};
use crate::session::Session;

/// No sum of terms below two to this power overflows.
const SAFE: i32 = 960;
/// A smaller `alpha` cannot lift a sum that has underflowed by much.
const LARGE: i32 = 32;

fn largest_exponent(x: Matrix) -> i32 {
    Some(x.largest()).filter(|&x| x > 0.0).map_or(0, exponent)
}

fn scaled(s: &Session<'_>, x: Matrix, power: i32) -> Result<Matrix> {
    if power == 0 {
        return Ok(x);
    }
    let copy = s.scratch(x.shape)?;
    copy.fill(Part::Whole, |row, col| ldexp(x.at(row, col), power));
    Ok(copy)
}

/// An `alpha` and factors with the same product. Without `b`, both factors are `a`.
pub fn for_product(
    s: &Session<'_>,
    alpha: f64,
    a: Matrix,
    b: Option<Matrix>,
) -> Result<(f64, Matrix, Option<Matrix>)> {
    let own = exponent(alpha);
    if (0..=LARGE).contains(&own) {
        return Ok((alpha, a, b));
    }
    let left = largest_exponent(a);
    let right = b.map_or(left, largest_exponent);
    // Scaling down could lose small entries, so it goes no further than it must.
    let power = match own > 0 {
        true => own,
        false => (SAFE - left - right).clamp(own, 0),
    };
    // It goes first to the factor that it brings nearer to the other.
    let share = ((power + right - left) / 2).clamp(power.min(0), power.max(0));
    let rest = if b.is_some() { power - share } else { share };
    let b = b.map(|b| scaled(s, b, rest)).transpose()?;
    Ok((ldexp(alpha, -share - rest), scaled(s, a, share)?, b))
}

/// The factors of `alpha` by which to multiply the sides `b` before a solve, and its solution after.
pub fn for_solve(alpha: f64, b: Matrix) -> [f64; 2] {
    if alpha.abs() == 1.0 {
        return [alpha, 1.0];
    }
    let own = exponent(alpha);
    let size = own + largest_exponent(b);
    let excess = (size - size.clamp(-SAFE, SAFE)).clamp(own.min(0), own.max(0));
    [ldexp(alpha, -excess), ldexp(1.0, excess)]
}
