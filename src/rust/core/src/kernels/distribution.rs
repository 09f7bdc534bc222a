//! The formulas of the distribution functions, and the parameters for which they are accurate.

use super::elementwise::{self, Access, Formula, Input};
use super::known_answers::Sample;
use crate::runtime::{Family, Stream, View};
use crate::{Precision, Result};

/// A function of an argument and two parameters, which are R's in R's order.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Distribution {
    Normal,
    NormalQuantile,
    /// It ignores its second parameter, as the next does.
    Student,
    ChiSquared,
    GammaByScale,
    GammaByRate,
    Fisher,
    Beta,
}

/// Below this shape, the tail that is found as 1 less the other loses too many digits.
const LEAST_SHAPE: f64 = 0.05;
/// If every shape is above this, the fraction grows long, and R's own error passes 1e-12.
const MOST_SHAPE: f64 = 1e3;
/// The limit of a shape whose partner is within the one above.
const MOST_LARGER_SHAPE: f64 = 1e8;

/// The parameters that a formula takes.
struct Domain {
    ranges: [[f64; 2]; 2],
    most_of_smaller: f64,
}

/// The argument, the parameters, whether it is the lower tail, whether in logarithms, and the value.
/// Every precision holds the first three exactly.
type Known = ([f64; 3], bool, bool, f64);

impl Distribution {
    fn domain(self) -> Domain {
        let (any, positive) = ([f64::MIN, f64::MAX], [1e-300, 1e300]);
        let shapes = |unit: f64, most: f64| [unit * LEAST_SHAPE, unit * most];
        let (ranges, most_of_smaller) = match self {
            Self::Normal | Self::NormalQuantile => ([any, positive], f64::MAX),
            Self::Student => ([shapes(2.0, MOST_LARGER_SHAPE), any], f64::MAX),
            Self::ChiSquared => ([shapes(2.0, MOST_SHAPE), any], f64::MAX),
            Self::GammaByScale | Self::GammaByRate => {
                ([shapes(1.0, MOST_SHAPE), positive], f64::MAX)
            }
            Self::Fisher => ([shapes(2.0, MOST_LARGER_SHAPE); 2], 2.0 * MOST_SHAPE),
            Self::Beta => ([shapes(1.0, MOST_LARGER_SHAPE); 2], MOST_SHAPE),
        };
        Domain {
            ranges,
            most_of_smaller,
        }
    }

    /// Whether a device gives values for these parameters. A missing one gives a missing value.
    pub fn takes(self, parameters @ [a, b]: [f64; 2]) -> bool {
        let domain = self.domain();
        let mut pairs = parameters.iter().zip(domain.ranges);
        let are_within = pairs.all(|(x, [low, high])| (low..=high).contains(x));
        a.is_nan() || b.is_nan() || are_within && a.min(b) <= domain.most_of_smaller
    }

    /// About the operations of a usual cell, and of the slowest. Cells that run side by side all
    /// wait for the longest fraction among them.
    pub fn operations(self) -> [f64; 2] {
        match self {
            Self::Normal | Self::NormalQuantile => [300.0, 500.0],
            _ => [3000.0, 6000.0],
        }
    }

    /// A formula of the argument, the parameters and two switches, for the lower tail and for
    /// logarithms. It raises its flag for a cell to which it gives no value.
    pub(crate) fn formula(self) -> Formula {
        let call = match self {
            Self::Normal => "m_pnorm(a1, a2, a3",
            Self::NormalQuantile => "m_qnorm(a1, a2, a3",
            Self::Student => "m_pt(a1, a2",
            Self::ChiSquared => "m_pgamma(a1, M_HALF * a2, m_opaque(M_2)",
            Self::GammaByScale => "m_pgamma(a1, a2, a3",
            Self::GammaByRate => "m_pgamma(a1, a2, M_1 / a3",
            Self::Fisher => "m_pf(a1, a2, a3",
            Self::Beta => "m_pbeta(a1, a2, a3",
        };
        let Domain {
            ranges: [[a_low, a_high], [b_low, b_high]],
            most_of_smaller,
        } = self.domain();
        let code = format!(
            "if (is_na(a1) || is_na(a2) || is_na(a3)) return NA_REAL;\n\
             if (isnan(a1) || isnan(a2) || isnan(a3)) return m_nan();\n\
             bool is_taken = a2 >= {a_low:e}LF && a2 <= {a_high:e}LF && a3 >= {b_low:e}LF &&\n\
                 a3 <= {b_high:e}LF && min(a2, a3) <= {most_of_smaller:e}LF;\n\
             real value = is_taken ? {call}, a4 != M_0, a5 != M_0) : m_nan();\n\
             if (isnan(value)) raise_flag(0u);\n\
             return value;"
        );
        Formula::Elementwise {
            code,
            cost: self.operations()[1],
        }
    }

    /// Values near the centre and far out, which were computed with 50 digits.
    fn known_answers(self) -> [Known; 2] {
        match self {
            Self::Normal => [
                ([-0.5, 1.0, 2.0], true, false, 0.2266273523768682),
                ([30.0, 0.0, 1.0], false, true, -454.3212439563432),
            ],
            Self::NormalQuantile => [
                ([0.25, 1.0, 2.0], true, false, -0.34897950039216347),
                ([-100.0, 0.0, 1.0], false, true, 13.888476033003887),
            ],
            Self::Student => [
                ([0.75, 3.0, 1.0], false, false, 0.2538572897120671),
                ([-40.0, 300.0, 1.0], true, true, -280.5603614563472),
            ],
            Self::ChiSquared => [
                ([0.5, 1.0, 1.0], true, false, 0.5204998778130465),
                ([90.0, 3.0, 1.0], false, true, -42.96495492849725),
            ],
            Self::GammaByScale => [
                ([6.0, 4.5, 2.0], true, false, 0.2600817079053463),
                ([90.0, 1.5, 1.0], false, true, -87.6238029430792),
            ],
            Self::GammaByRate => [
                ([1.5, 4.5, 2.0], true, false, 0.2600817079053463),
                ([90.0, 1.5, 1.0], false, true, -87.6238029430792),
            ],
            Self::Fisher => [
                ([0.5, 3.0, 7.0], false, false, 0.6940363875688137),
                ([60.0, 5.0, 41.0], false, true, -39.273422485344604),
            ],
            Self::Beta => [
                ([0.25, 2.5, 3.5], true, false, 0.20928433186343012),
                ([0.875, 0.5, 30.0], false, true, -64.59590216764533),
            ],
        }
    }

    /// Tests the very kernel that reads the argument and the parameters by these `accesses`, so that
    /// no other has to be compiled.
    pub(crate) fn prove(self, stream: &Stream, accesses: &[Access]) -> Result<()> {
        let (prec, variant) = (Precision::F64, (self, format!("{accesses:?}")));
        elementwise::prove(stream, prec)?;
        stream.prove((Family::Elementwise, prec), variant, || {
            let one = |x: f64| Sample::from_fn(1, 1, |_, _| x);
            let input = |(x, access): (f64, &Access)| match *access {
                Access::Aligned(stored) => one(x).upload(stream, stored).map(Input::Aligned),
                Access::Tile(stored) => one(x).upload(stream, stored).map(Input::Tile),
                _ => Ok(Input::Scalar(x)),
            };
            for ([x, a, b], lower, in_logs, value) in self.known_answers() {
                let numbers = [x, a, b, lower.into(), in_logs.into()].into_iter();
                let inputs = numbers.zip(accesses).map(input).collect::<Result<_>>()?;
                let to = View::scratch(stream.memory(), 1, 1, prec)?;
                let flags = elementwise::fill_flagging(stream, &self.formula(), inputs, &to, 0)?;
                if flags[0] || !one(value).is_in(stream, &to, 64.0)? {
                    return Ok(false);
                }
            }
            Ok(true)
        })
    }
}
