//! Draws from gamma laws, by Ahrens and Dieter's algorithms.

use super::source::{polynomial, Quantile};
use super::twister::Twister;

/// One draw for a positive shape and scale.
#[inline]
pub(super) fn gamma(twister: &mut Twister, quantile: Quantile, shape: f64, scale: f64) -> f64 {
    if shape < 1.0 {
        return scale * for_small_shape(twister, shape);
    }
    // In algorithm GD, of 1982, the root of a draw is a normal one or else comes from the tails.
    let (normal, centre) = (twister.normal(quantile), (shape - 0.5).sqrt());
    let root = centre + 0.5 * normal;
    if normal >= 0.0 {
        return scale * (root * root);
    }
    let level = twister.uniform();
    if (5.656854 - centre * 12.0) * level <= normal * normal * normal {
        return scale * (root * root);
    }
    let quotient = Quotient::new(shape);
    if root > 0.0 && (1.0 - level).ln() <= quotient.logarithm(normal) {
        return scale * (root * root);
    }
    let root = centre + 0.5 * quotient.under_hat(twister);
    scale * root * root
}

/// Algorithm GS, of 1974.
fn for_small_shape(twister: &mut Twister, shape: f64) -> f64 {
    let area = 1.0 + 0.36787944117144233 * shape;
    loop {
        let level = area * twister.uniform();
        let (draw, least) = if level >= 1.0 {
            let draw = -((area - level) / shape).ln();
            (draw, (1.0 - shape) * draw.ln())
        } else {
            let draw = (level.ln() / shape).exp();
            (draw, draw)
        };
        if twister.exponential() >= least {
            return draw;
        }
    }
}

/// The density that the normal deviates should have, over the normal one.
struct Quotient {
    shape: f64,
    centre: f64,
    at_zero: f64,
}

impl Quotient {
    fn new(shape: f64) -> Self {
        const SERIES: [f64; 7] = [
            2.424e-4, 2.4511e-4, -7.388e-5, 0.00144121, 0.00801191, 0.02083148, 0.04166669,
        ];
        Self {
            shape,
            centre: (shape - 0.5).sqrt(),
            at_zero: polynomial(&SERIES, 1.0 / shape) * (1.0 / shape),
        }
    }

    fn logarithm(&self, t: f64) -> f64 {
        const SERIES: [f64; 7] = [
            0.1233795, -0.1367177, 0.1423657, -0.1662921, 0.2000062, -0.250003, 0.3333333,
        ];
        let v = t / (2.0 * self.centre);
        if v.abs() <= 0.25 {
            return self.at_zero + 0.5 * t * t * polynomial(&SERIES, v) * v;
        }
        self.at_zero - self.centre * t + 0.25 * t * t + 2.0 * (self.shape - 0.5) * (1.0 + v).ln()
    }

    /// A deviate from where the quotient exceeds 1, by rejection under a Laplace density.
    fn under_hat(&self, twister: &mut Twister) -> f64 {
        let (s, square) = (self.centre, self.shape - 0.5);
        let [middle, width, height] = match self.shape {
            ..=3.686 => [
                0.463 + s + 0.178 * square,
                1.235,
                0.195 / s - 0.079 + 0.16 * s,
            ],
            ..=13.022 => [1.654 + 0.0076 * square, 1.68 / s + 0.275, 0.062 / s + 0.024],
            _ => [1.77, 0.75, 0.1515 / s],
        };
        loop {
            let (distance, signed) = (twister.exponential(), 2.0 * twister.uniform() - 1.0);
            let t = middle + (width * distance).copysign(signed);
            if t < -0.71874483771719 {
                continue;
            }
            let excess = self.logarithm(t).exp_m1();
            if excess > 0.0 && height * signed.abs() <= excess * (distance - 0.5 * t * t).exp() {
                return t;
            }
        }
    }
}
