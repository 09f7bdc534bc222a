//! The number formats that a device can store, and their conversion from and to R's doubles.

use half::f16;

use crate::error::Remedy;
use crate::{Error, Result};

/// Ordered from the fewest digits to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Precision {
    F16,
    F32,
    F64,
}

impl Precision {
    pub fn bytes(self) -> usize {
        2 << self as usize
    }

    pub fn name(self) -> &'static str {
        ["f16", "f32", "f64"][self as usize]
    }

    pub fn parse(name: &str) -> Result<Self> {
        [Self::F64, Self::F32, Self::F16]
            .into_iter()
            .find(|prec| prec.name() == name)
            .ok_or_else(|| Error::Input(format!("There is no precision {name}.").into()))
    }

    /// `x` as it is after being stored in this format.
    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::F64 => x,
            Self::F32 => f32::narrow(x).widen(),
            Self::F16 => f16::narrow(x).widen(),
        }
    }

    /// The most by which storing a number changes it, relative to its size.
    pub fn roundoff(self) -> f64 {
        ldexp(1.0, [-11, -24, -53][self as usize])
    }

    /// The error for a finite value that this format cannot hold.
    pub fn overflow(self) -> Error {
        let text = format!("The matrix has values too large for {}.", self.name());
        Error::Input(Remedy::UseHigherPrecision(self).after(text))
    }

    /// The precision in which arithmetic on this format is done.
    pub fn accumulator(self) -> Self {
        self.max(Self::F32)
    }
}

/// R marks `NA` with this payload in the low word of a NaN.
const NA_PAYLOAD: u32 = 1954;
pub const NA_REAL: f64 = f64::from_bits(0x7FF0_0000_0000_0000 | NA_PAYLOAD as u64);
const NA_F32: u32 = 0x7FC0_0000 | NA_PAYLOAD;
const NA_F16: u16 = 0x7E00 | (NA_PAYLOAD as u16 & 0x1FF);

/// Whether `x` is R's `NA`, as opposed to any other NaN.
#[inline]
pub fn is_na(x: f64) -> bool {
    x.is_nan() & (x.to_bits() as u32 == NA_PAYLOAD)
}

/// A number as a device stores it. Conversions keep `NA` apart from `NaN`.
pub trait Stored: Copy + Send + Sync + 'static {
    /// The smallest magnitude that survives on a device that flushes denormals.
    const SMALLEST: f64;
    fn narrow(x: f64) -> Self;
    fn widen(self) -> f64;

    /// The cells as doubles, if they need no conversion.
    fn as_doubles(_cells: &[Self]) -> Option<&[f64]> {
        None
    }

    fn as_doubles_mut(_cells: &mut [Self]) -> Option<&mut [f64]> {
        None
    }
}

impl Stored for f64 {
    const SMALLEST: f64 = 0.0;

    fn narrow(x: f64) -> Self {
        x
    }

    fn widen(self) -> f64 {
        self
    }

    fn as_doubles(cells: &[Self]) -> Option<&[f64]> {
        Some(cells)
    }

    fn as_doubles_mut(cells: &mut [Self]) -> Option<&mut [f64]> {
        Some(cells)
    }
}

impl Stored for f32 {
    const SMALLEST: f64 = f32::MIN_POSITIVE as f64;

    #[inline]
    fn narrow(x: f64) -> Self {
        if is_na(x) {
            f32::from_bits(NA_F32)
        } else {
            x as f32
        }
    }

    #[inline]
    fn widen(self) -> f64 {
        if self.to_bits() & 0x7FFF_FFFF == NA_F32 {
            NA_REAL
        } else {
            f64::from(self)
        }
    }
}

impl Stored for f16 {
    const SMALLEST: f64 = 1.0 / 16384.0;

    fn narrow(x: f64) -> Self {
        if is_na(x) {
            f16::from_bits(NA_F16)
        } else {
            // The conversion ignores the low word, which must still break a tie.
            let sticky = u64::from(x.to_bits() as u32 != 0) << 32;
            f16::from_f64_const(f64::from_bits(x.to_bits() | sticky))
        }
    }

    fn widen(self) -> f64 {
        if self.to_bits() & 0x7FFF == NA_F16 {
            NA_REAL
        } else {
            self.to_f64_const()
        }
    }
}

/// `x * 2^exponent`, for exponents beyond the range of one double too.
#[inline]
pub fn ldexp(x: f64, exponent: i32) -> f64 {
    let power = |e: i32| f64::from_bits(((e + 1023) as u64) << 52);
    if exponent.abs() <= 1000 {
        return x * power(exponent);
    }
    let exponent = exponent.clamp(-3000, 3000);
    let third = exponent / 3;
    x * power(third) * power(third) * power(exponent - 2 * third)
}

/// The `e` for which `2^e <= |x| < 2^(e + 1)`, for a finite `x` other than zero.
pub fn exponent(x: f64) -> i32 {
    let bits = x.abs().to_bits();
    match (bits >> 52) as i32 {
        0 => -1011 - bits.leading_zeros() as i32,
        biased => biased - 1023,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keeps_na_apart<T: Stored>() {
        assert!(is_na(T::narrow(NA_REAL).widen()));
        let nan = T::narrow(f64::NAN).widen();
        assert!(nan.is_nan() && !is_na(nan));
        assert_eq!(T::narrow(-1.5).widen(), -1.5);
    }

    #[test]
    fn every_format_keeps_na_apart_from_nan() {
        keeps_na_apart::<f64>();
        keeps_na_apart::<f32>();
        keeps_na_apart::<f16>();
    }

    #[test]
    fn a_half_is_the_nearest_even_just_past_a_tie() {
        assert_eq!(Precision::F16.round(2049.0), 2048.0);
        assert_eq!(Precision::F16.round(2049.0 + 1e-9), 2050.0);
    }

    #[test]
    fn scaling_spans_the_range_of_doubles() {
        let tiniest = f64::from_bits(1);
        assert_eq!(exponent(tiniest), -1074);
        assert_eq!(exponent(-3.0), 1);
        assert_eq!(ldexp(tiniest, 1074), 1.0);
        assert_eq!(ldexp(1.0, -1074), tiniest);
        assert_eq!(ldexp(1.0, 2000), f64::INFINITY);
        assert_eq!(ldexp(0.0, 5000), 0.0);
    }
}
