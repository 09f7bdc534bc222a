//! The factorisation `PA = LU` with partial pivoting, for solves and determinants.

use std::ops::Range;

use super::condition::estimate_norm;
use super::triangular::{solve_in_place, Form};
use super::{diagonal, halves, subtract, zero_pivot, Job, Outcome, Site};
use crate::kernels::gemm::Triangle;
use crate::kernels::overflow;
use crate::kernels::solve::{arrange, column_magnitudes, Eliminator, Pattern, PANEL};
use crate::linalg::Operand;
use crate::runtime::{HostMatrix, Scales, Stream, View};
use crate::Result;

/// The columns of a random matrix grow by less than its order.
const GROWTH_PER_ROW: f64 = 64.0;

/// Solves `a x = b` into `x`, or inverts `a` if there is no `b`. The condition number is
/// estimated only if `tol` is positive.
pub fn solve(site: &Site, a: &Operand, b: Option<&Operand>, tol: f64, x: View) -> Result<Job> {
    let lu = Lu::load(site, a, x.rows)?;
    let b = b.map(|b| site.corner(b, x.rows, x.cols)).transpose()?;
    Ok(Box::new(move |stream| {
        let Some((magnitudes, pivots)) = lu.factor(stream)? else {
            return Ok(Outcome::NotFinite);
        };
        if let Some(singular) = zero_pivot(&pivots) {
            return Ok(singular);
        }
        if lu.has_grown(stream, &magnitudes)? {
            return Ok(Outcome::Unstable);
        }
        if tol > 0.0 {
            let norm = magnitudes.into_iter().fold(0.0, f64::max);
            let rcond = lu.reciprocal_condition(stream, norm)?;
            if rcond < tol {
                return Ok(Outcome::IllConditioned(rcond));
            }
        }
        let order = &lu.order;
        let pattern = b
            .as_ref()
            .map_or(Pattern::Permutation(order), |from| Pattern::Rows {
                order,
                from,
            });
        arrange(stream, &x, pattern)?;
        lu.substitute(stream, &x, false)?;
        overflow::check(stream, &x, &Vec::from_iter(&b))?;
        Ok(Outcome::Done)
    }))
}

/// Numbers whose product is the determinant of the `n` by `n` matrix `a`, if it is finite.
pub fn determinant_factors(site: &Site, a: &Operand, n: usize) -> Result<Job<Option<Vec<f64>>>> {
    let lu = Lu::load(site, a, n)?;
    Ok(Box::new(move |stream| {
        let Some((_, mut pivots)) = lu.factor(stream)? else {
            return Ok(None);
        };
        let order = stream.read(&lu.order)?.into_iter().map(|row| row as usize);
        if is_odd(order.collect()) {
            pivots[0] = -pivots[0];
        }
        Ok(Some(pivots))
    }))
}

struct Lu {
    /// `factors` with `order` as one more column, so that row exchanges carry it along.
    whole: View,
    factors: View,
    /// The row of the matrix that each row of the factors came from.
    order: View,
}

impl Lu {
    fn load(site: &Site, a: &Operand, n: usize) -> Result<Self> {
        let whole = site.alloc(n, n + 1)?;
        let (factors, order) = (whole.window(0..n, 0..n), whole.window(0..n, n..n + 1));
        let rows = HostMatrix::owned((0..n).map(|row| row as f64).collect(), n, 1);
        site.load(&Operand::Host(rows), &order);
        site.load(a, &factors);
        Ok(Self {
            whole,
            factors,
            order,
        })
    }

    /// Returns the 1-norms of the matrix's columns and the diagonal of `U`, if all are finite.
    fn factor(&self, stream: &Stream) -> Result<Option<(Vec<f64>, Vec<f64>)>> {
        let n = self.factors.rows;
        let magnitudes = column_magnitudes(stream, &self.factors, Triangle::Both)?;
        let eliminator = Eliminator::new(stream, &self.whole)?;
        stream.token().expect_steps(n.div_ceil(PANEL));
        self.factor_columns(stream, &eliminator, 0..n)?;
        let (pivots, magnitudes) = (diagonal(stream, &self.factors)?, stream.read(&magnitudes)?);
        let finite = pivots.iter().chain(&magnitudes).all(|x| x.is_finite());
        Ok(finite.then_some((magnitudes, pivots)))
    }

    /// Whether a column of `U` is far larger than the matrix's, whose 1-norms are `before`. Such
    /// growth magnifies rounding errors, which no condition number shows, and the solution then
    /// depends on the order of every sum.
    fn has_grown(&self, stream: &Stream, before: &[f64]) -> Result<bool> {
        let after = stream.read(&column_magnitudes(stream, &self.factors, Triangle::Upper)?)?;
        let most = GROWTH_PER_ROW * self.factors.rows as f64;
        Ok(after
            .iter()
            .zip(before)
            .any(|(after, before)| after / most > *before))
    }

    /// Factors `cols` from the diagonal down. The columns before have been subtracted from them.
    fn factor_columns(
        &self,
        stream: &Stream,
        eliminator: &Eliminator<'_>,
        cols: Range<usize>,
    ) -> Result<()> {
        let Some([left, right]) = halves(&cols, PANEL) else {
            stream.token().step();
            return eliminator.panel(cols);
        };
        self.factor_columns(stream, eliminator, left.clone())?;
        let (a, below) = (&self.factors, left.end..self.factors.rows);
        let upper = a.window(left.clone(), right.clone());
        solve_in_place(
            stream,
            &a.window(left.clone(), left.clone()),
            Form::UNIT_LOWER,
            &upper,
        )?;
        let (lower, rest) = (
            a.window(below.clone(), left),
            a.window(below, right.clone()),
        );
        subtract(stream, [&rest, &lower, &upper], false, Triangle::Both)?;
        self.factor_columns(stream, eliminator, right)
    }

    /// Multiplies `x` by the inverse of `LU`, or of its transpose.
    fn substitute(&self, stream: &Stream, x: &View, transposed: bool) -> Result<()> {
        let forms = match transposed {
            true => [Form::UPPER.transpose(), Form::UNIT_LOWER.transpose()],
            false => [Form::UNIT_LOWER, Form::UPPER],
        };
        forms
            .into_iter()
            .try_for_each(|form| solve_in_place(stream, &self.factors, form, x))
    }

    /// In the 1-norm, which the order of the inverse's columns does not change.
    fn reciprocal_condition(&self, stream: &Stream, norm: f64) -> Result<f64> {
        let n = self.factors.rows;
        let x = View::scratch(stream.device(), n, 1, self.factors.prec)?;
        // Keeps the solves in range for a matrix of tiny or huge numbers.
        let scale = norm.sqrt();
        let estimate = estimate_norm(n, |vector, transposed| {
            let scaled = HostMatrix::owned(vector.iter().map(|x| x * scale).collect(), n, 1);
            stream.upload(&scaled, &Scales::default(), &x)?;
            self.substitute(stream, &x, transposed)?;
            stream.read(&x)
        })?;
        Ok(1.0 / (estimate * scale))
    }
}

fn is_odd(mut permutation: Vec<usize>) -> bool {
    let mut odd = false;
    for place in 0..permutation.len() {
        while permutation[permutation[place]] != permutation[place] {
            let home = permutation[place];
            permutation.swap(place, home);
            odd = !odd;
        }
    }
    odd
}

#[cfg(test)]
mod tests {
    use super::is_odd;

    #[test]
    fn a_cycle_of_even_length_is_odd() {
        assert!(!is_odd(vec![0, 1, 2]) && !is_odd(vec![1, 2, 0]) && !is_odd(vec![1, 0, 3, 2]));
        assert!(is_odd(vec![0, 2, 1]) && is_odd(vec![1, 2, 3, 0]));
    }
}
