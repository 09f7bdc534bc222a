//! What is known of the library's results before they are computed, from the bounds of their
//! arguments. That may prove that no cell is outside a function's domain.

use crate::Precision;

/// Every cell that is not NaN lies from `low` to `high`. Either may be infinite, as may the cells.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: f64,
    pub high: f64,
}

const INFINITY: f64 = f64::INFINITY;
/// Some devices take what is smaller for 0.
const TINY: f64 = f32::MIN_POSITIVE as f64;

impl Bounds {
    pub const UNKNOWN: Self = Self::new(-INFINITY, INFINITY);
    pub const UNIT: Self = Self::new(0.0, 1.0);
    pub const INTEGERS: Self = Self::new(-i32::MAX as f64, i32::MAX as f64);
    const FINITE: Self = Self::new(f64::MIN, f64::MAX);
    const NOT_NEGATIVE: Self = Self::new(0.0, INFINITY);
    const SIGNED_UNIT: Self = Self::new(-1.0, 1.0);

    const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let widen = |so_far: Self, x: f64| Self::new(so_far.low.min(x), so_far.high.max(x));
        let found = values
            .into_iter()
            .fold(Self::new(INFINITY, -INFINITY), widen);
        match found.low <= found.high {
            true => found,
            false => Self::UNKNOWN,
        }
    }

    /// The bounds of cells that lie within both.
    pub fn and(self, other: Self) -> Self {
        Self::of([self.low.max(other.low), self.high.min(other.high)])
    }

    /// The bounds once the cells have been rounded to `prec`.
    pub fn rounded(self, prec: Precision) -> Self {
        let ends = [self.low, self.high].map(|end| prec.round(end));
        let flushed = ends.map(|end| if end.abs() < TINY { 0.0 } else { end });
        Self::of(ends.into_iter().chain(flushed))
    }

    fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && 0.0 <= self.high
    }

    /// For a function that only rises or only falls, and that devices round correctly.
    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::of([self.low, self.high].map(function))
    }

    /// The same, for two arguments.
    fn combine(self, other: Self, function: fn(f64, f64) -> f64) -> Self {
        let pairs = [self.low, self.high].map(|a| [other.low, other.high].map(|b| function(a, b)));
        Self::of(pairs.into_iter().flatten())
    }

    fn sizes(self) -> Self {
        let zero = self.has_zero().then_some(0.0);
        Self::of([self.low.abs(), self.high.abs()].into_iter().chain(zero))
    }

    /// The bounds of the library's `function`. The last digits of a transcendental function differ
    /// among devices, so only its whole range is relied on.
    fn after(function: &str, arguments: &[Self]) -> Self {
        match (function, arguments) {
            ("r_identity" | "r_integer", &[a]) => a,
            ("r_negate", &[a]) => a.map(|x| -x),
            ("r_abs", &[a]) => a.sizes(),
            ("r_square", &[a]) => a.sizes().map(|x| x * x),
            ("r_sqrt", &[a]) => a.map(|x| x.max(0.0).sqrt()),
            ("r_floor" | "r_ceiling" | "r_trunc" | "r_rint", &[a]) => {
                Self::new(a.low.floor(), a.high.ceil())
            }
            ("r_add", &[a, b]) => a.combine(b, |x, y| x + y),
            ("r_subtract", &[a, b]) => a.combine(b, |x, y| x - y),
            ("r_multiply", &[a, b]) => a.combine(b, |x, y| x * y),
            ("r_divide", &[a, b]) if !b.has_zero() => a.combine(b, |x, y| x / y),
            ("r_pmax", &[a, b]) => a.combine(b, f64::max),
            ("r_pmin", &[a, b]) => a.combine(b, f64::min),
            ("r_pmax_present" | "r_pmin_present", &[a, b]) | ("r_ifelse", &[_, a, b]) => {
                Self::of([a.low, a.high, b.low, b.high])
            }
            ("r_pow", &[a, b]) if a.low >= 0.0 || b.low == b.high && b.low % 2.0 == 0.0 => {
                Self::NOT_NEGATIVE
            }
            ("r_log" | "r_log2" | "r_log10", &[a]) if a.low >= 1.0 => Self::NOT_NEGATIVE,
            ("r_log1p" | "r_expm1", &[a]) if a.low >= 0.0 => Self::NOT_NEGATIVE,
            ("r_exp" | "r_cosh" | "r_acos" | "r_normal_density", _) => Self::NOT_NEGATIVE,
            ("r_logistic" | "r_normal", _) => Self::UNIT,
            ("r_sin" | "r_cos" | "r_sinpi" | "r_cospi" | "r_tanh" | "r_sign", _) => {
                Self::SIGNED_UNIT
            }
            _ => Self::UNKNOWN,
        }
    }

    /// Whether `function` is sure to be defined, and accurate, for all such `arguments`.
    fn are_safe_for(function: &str, arguments: &[Self]) -> bool {
        let from = |low: f64| Self::new(low, INFINITY);
        let domains: &[Self] = match function {
            "r_integer" => &[Self::INTEGERS],
            "r_sqrt" | "r_log" | "r_log2" | "r_log10" => &[Self::NOT_NEGATIVE],
            "r_log1p" => &[from(-1.0)],
            "r_acosh" => &[from(1.0)],
            "r_asin" | "r_acos" | "r_atanh" => &[Self::SIGNED_UNIT],
            "r_sin" | "r_cos" | "r_tan" | "r_sinpi" | "r_cospi" => &[Self::FINITE],
            "r_tanpi" => &[Self::new(-0.25, 0.25)],
            "r_gamma" | "r_digamma" => &[from(TINY)],
            "r_lgamma" => &[from(-10.0)],
            "r_log_base" => &[Self::NOT_NEGATIVE, Self::new(1.5, f64::MAX)],
            "r_modulo" => &[Self::new(-1e15, 1e15), from(1.0)],
            "r_standardise" => &[Self::UNKNOWN, Self::FINITE, Self::new(TINY, f64::MAX)],
            "r_normal_score" | "r_normal_density" | "r_log_normal_density" => {
                &[Self::UNKNOWN, Self::FINITE, Self::NOT_NEGATIVE]
            }
            _ => &[],
        };
        (arguments.iter().zip(domains)).all(|(argument, domain)| argument.is_within(*domain))
    }
}

/// What is known of a formula's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Forecast {
    pub bounds: Bounds,
    /// Whether every step is sure to stay inside its function's domain.
    pub is_safe: bool,
}

impl Forecast {
    /// Each line of `steps` has a function of the library and the numbers of its arguments. The
    /// `inputs` are numbered from 0, and the steps' values follow. The last is stored in `prec`.
    pub fn new(steps: &str, inputs: &[Bounds], prec: Precision) -> Self {
        let real = prec.accumulator();
        let mut values = Vec::from_iter(inputs.iter().map(|input| input.rounded(real)));
        let (mut last, mut is_safe) = (Bounds::UNKNOWN, true);
        for step in steps.lines() {
            let mut words = step.split(' ');
            let function = words.next().unwrap_or_default();
            let value = |word: &str| values.get(word.parse::<usize>().ok()?).copied();
            let arguments = Vec::from_iter(words.map(|n| value(n).unwrap_or(Bounds::UNKNOWN)));
            is_safe &= Bounds::are_safe_for(function, &arguments);
            last = Bounds::after(function, &arguments).rounded(real);
            values.push(last);
        }
        let bounds = last.rounded(prec);
        Self { bounds, is_safe }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_safe(steps: &str, second: f64, prec: Precision) -> bool {
        Forecast::new(steps, &[Bounds::UNKNOWN, Bounds::of([second])], prec).is_safe
    }

    #[test]
    fn a_domain_is_proved_only_where_no_cell_can_leave_it() {
        let shifted = "r_square 0\nr_add 2 1\nr_log 3";
        assert!(is_safe(shifted, 0.0, Precision::F64));
        assert!(!is_safe(shifted, -1e-300, Precision::F64));
        assert!(!is_safe(shifted, f64::NAN, Precision::F64));
        // The divisor may be -0.
        let inverse = "r_sqrt 1\nr_abs 0\nr_divide 3 2\nr_sqrt 4";
        assert!(is_safe(inverse, 4.0, Precision::F64) && !is_safe(inverse, 0.0, Precision::F64));
    }

    #[test]
    fn a_lower_precision_overflows_sooner() {
        let steps = "r_tanh 0\nr_multiply 2 1\nr_multiply 3 1\nr_sin 4";
        assert!(is_safe(steps, 1e30, Precision::F64) && !is_safe(steps, 1e30, Precision::F32));
        let stored = Forecast::new("r_abs 0", &[Bounds::of([-1e5, 1.0])], Precision::F16);
        assert_eq!(stored.bounds, Bounds::NOT_NEGATIVE);
    }
}
