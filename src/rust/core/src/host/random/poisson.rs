//! Draws from Poisson laws with a mean of 10 or more, by Ahrens and Dieter's algorithm PD of 1982.

use super::source::{polynomial, Quantile};
use super::twister::Twister;

/// The normal density at zero.
const PEAK: f64 = 0.398_942_280_401_432_7;

/// One draw. It is a rounded normal one, or else comes from where that has too little mass.
pub(super) fn poisson(twister: &mut Twister, quantile: Quantile, mean: f64) -> f64 {
    let count = (mean + mean.sqrt() * twister.normal(quantile)).floor();
    if count >= (mean - 1.1484).floor() {
        return count;
    }
    if count >= 0.0 {
        let (level, gap) = (twister.uniform(), mean - count);
        let passes = || {
            let (wanted, normal) = (poisson_mass(mean, count), normal_mass(mean, count));
            normal.factor - level * normal.factor <= wanted.times_exp(-normal.exponent)
        };
        if 6.0 * mean * mean * level >= gap * gap * gap || passes() {
            return count;
        }
    }
    loop {
        let (distance, signed) = (twister.exponential(), 2.0 * twister.uniform() - 1.0);
        let t = 1.8 + distance.copysign(signed);
        let count = (mean + mean.sqrt() * t).floor();
        let excess = || {
            poisson_mass(mean, count).times_exp(distance)
                - normal_mass(mean, count).times_exp(distance)
        };
        if t > -0.6744 && 0.1069 / mean * signed.abs() <= excess() {
            return count;
        }
    }
}

/// A probability, as a factor times an exponential.
struct Mass {
    factor: f64,
    exponent: f64,
}

impl Mass {
    fn times_exp(&self, power: f64) -> f64 {
        self.factor * (self.exponent + power).exp()
    }
}

fn poisson_mass(mean: f64, count: f64) -> Mass {
    const SERIES: [f64; 8] = [
        0.125006, -0.1384794, 0.1421878, -0.1661269, 0.2000118, -0.2500068, 0.3333333, -0.5,
    ];
    if count < 10.0 {
        let factorial: f64 = (1..=count as u32).map(f64::from).product();
        return Mass {
            factor: mean.powf(count) / factorial,
            exponent: -mean,
        };
    }
    let (twelfth, v) = (1.0 / 12.0 / count, (mean - count) / count);
    let stirling = twelfth - 4.8 * twelfth * twelfth * twelfth;
    let leading = match v.abs() <= 0.25 {
        true => count * v * v * polynomial(&SERIES, v),
        false => count * (1.0 + v).ln() - (mean - count),
    };
    Mass {
        factor: PEAK / count.sqrt(),
        exponent: leading - stirling,
    }
}

/// That of a normal draw's rounding down to `count`, by a series.
fn normal_mass(mean: f64, count: f64) -> Mass {
    let first = 1.0 / 24.0 / mean;
    let second = 0.3 * first * first;
    let third = 1.0 / 7.0 * first * second;
    let series = [
        third,
        second - 15.0 * third,
        first - 6.0 * second + 45.0 * third,
        1.0 - first + 3.0 * second - 15.0 * third,
    ];
    let square = ((0.5 - (mean - count)) / mean.sqrt()).powi(2);
    Mass {
        factor: PEAK / mean.sqrt() * polynomial(&series, square),
        exponent: -0.5 * square,
    }
}
