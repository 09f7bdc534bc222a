//! Draws from beta laws, by Cheng's algorithms of 1978. Both try odds from a log-logistic law.

use super::twister::Twister;

/// The logarithm of 4, as the paper rounds it.
const LOG_FOUR: f64 = 1.3862944;

/// One draw for two positive shapes.
#[inline]
pub(super) fn beta(twister: &mut Twister, first: f64, second: f64) -> f64 {
    let (least, most) = (first.min(second), first.max(second));
    let (weight, other, is_for_first) = match least > 1.0 {
        true => (for_large_shapes(twister, least, most), most, first == least),
        false => (for_small_shape(twister, least, most), least, first != least),
    };
    (if is_for_first { weight } else { other }) / (other + weight)
}

/// The logarithm of the odds that a `level` gives, and those odds times a `shape`.
#[inline(always)]
fn odds(level: f64, spread: f64, shape: f64) -> (f64, f64) {
    let logarithm = spread * (level / (1.0 - level)).ln();
    (logarithm, (shape * logarithm.exp()).min(f64::MAX))
}

/// Algorithm BB.
#[inline(always)]
fn for_large_shapes(twister: &mut Twister, least: f64, most: f64) -> f64 {
    let sum = least + most;
    let spread = ((sum - 2.0) / (2.0 * least * most - sum)).sqrt();
    loop {
        let (level, test) = (twister.uniform(), twister.uniform());
        let ((logarithm, weight), test) = (odds(level, spread, least), level * level * test);
        let leading = (least + 1.0 / spread) * logarithm - LOG_FOUR;
        let squeeze = least + leading - weight;
        let passes =
            |test: f64| squeeze > test || leading + sum * (sum / (most + weight)).ln() >= test;
        if squeeze + 2.609438 >= 5.0 * test || passes(test.ln()) {
            return weight;
        }
    }
}

/// Algorithm BC.
#[inline(always)]
fn for_small_shape(twister: &mut Twister, least: f64, most: f64) -> f64 {
    let (sum, spread, gap) = (least + most, 1.0 / least, 1.0 + most - least);
    let low_bound = gap * (0.0138889 + 0.0416667 * least) / (most * spread - 0.777778);
    let high_bound = 0.25 + (0.5 + 0.25 / gap) * least;
    loop {
        let (level, second) = (twister.uniform(), twister.uniform());
        let (test, is_low) = (level * level * second, level < 0.5);
        let is_hopeless = match is_low {
            true => 0.25 * second + test - level * second >= low_bound,
            false => test > 0.25 && test >= high_bound,
        };
        if is_hopeless {
            continue;
        }
        let (logarithm, weight) = odds(level, spread, most);
        let passes = || sum * ((sum / (least + weight)).ln() + logarithm) - LOG_FOUR >= test.ln();
        if !is_low && test <= 0.25 || passes() {
            return weight;
        }
    }
}
