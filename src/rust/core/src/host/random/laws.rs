//! Turns the generator's words into draws, by the methods that R's manual names.

use super::beta::beta;
use super::gamma::gamma;
use super::inversion::{binomials, poissons};
use super::poisson::poisson;
use super::source::{central_quantile, fine_level, is_in_tail, times_plus, Quantile};
use super::twister::{uniform, Twister};

/// The most draws that are made at once.
pub(super) const BLOCK: usize = 128;

/// A distribution, and what its two parameters mean.
#[derive(Clone, Copy)]
pub enum Law {
    /// The least and the greatest value.
    Uniform,
    /// The mean and the standard deviation.
    Normal(Quantile),
    /// Those of the logarithm.
    Lognormal(Quantile),
    /// The rate.
    Exponential,
    /// The shape and the scale.
    Gamma(Quantile),
    /// The shape and the rate.
    GammaByRate(Quantile),
    /// The degrees of freedom.
    ChiSquared(Quantile),
    /// The degrees of freedom.
    Student(Quantile),
    /// The two shapes.
    Beta,
    /// The size and the probability. `power` is R's own.
    Binomial { power: fn(f64, i32) -> f64 },
    /// The mean.
    Poisson(Quantile),
    /// A whole number from 1 to this, with no parameter.
    Index(u32),
}

/// What becomes of one pair of parameters.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    /// Their draw takes the law's [`Law::words`].
    Fixed,
    /// Their draw takes a varying number of words.
    Varying,
    /// The value, which takes nothing from the generator.
    Certain(f64),
    /// R has another method for them, or a warning.
    Foreign,
}

/// Whether the arithmetic of a method of rejection stays finite for this parameter.
fn is_moderate(parameter: f64) -> bool {
    (1e-100..1e100).contains(&parameter)
}

impl Law {
    /// Whether R would draw for these parameters as this law does.
    pub fn takes(self, a: f64, b: f64) -> bool {
        self.fate(a, b) != Fate::Foreign
    }

    /// Whether it may make normal draws, which depend on a setting of R's.
    pub fn needs_normals(self) -> bool {
        use Law::*;
        !matches!(
            self,
            Uniform | Exponential | Beta | Binomial { .. } | Index(_)
        )
    }

    #[inline(always)]
    pub(super) fn fate(self, a: f64, b: f64) -> Fate {
        let is_size = || (0.0..f64::from(i32::MAX)).contains(&a) && f64::from(a as i32) == a;
        match self {
            _ if !(a.is_finite() && b.is_finite()) => Fate::Foreign,
            Self::Uniform if a < b => Fate::Fixed,
            Self::Uniform if a == b => Fate::Certain(a),
            Self::Normal(_) | Self::Lognormal(_) if b > 0.0 => Fate::Fixed,
            Self::Normal(_) if b == 0.0 => Fate::Certain(a),
            Self::Exponential if a >= f64::MIN_POSITIVE => Fate::Varying,
            Self::Gamma(_) | Self::GammaByRate(_) | Self::Beta
                if is_moderate(a) && is_moderate(b) =>
            {
                Fate::Varying
            }
            Self::ChiSquared(_) | Self::Student(_) if is_moderate(a) => Fate::Varying,
            Self::Binomial { .. } if !is_size() || !(0.0..=1.0).contains(&b) => Fate::Foreign,
            Self::Binomial { .. } if a == 0.0 || b == 0.0 || b == 1.0 => Fate::Certain(a * b),
            Self::Binomial { .. } if a * b.min(1.0 - b) < 30.0 => Fate::Fixed,
            Self::Poisson(_) if a == 0.0 => Fate::Certain(0.0),
            Self::Poisson(_) if a > 0.0 && a < 10.0 => Fate::Fixed,
            // Larger draws might be too large for integers.
            Self::Poisson(_) if (10.0..=1e9).contains(&a) => Fate::Varying,
            Self::Index(_) => Fate::Varying,
            _ => Fate::Foreign,
        }
    }

    /// The words of a draw that takes a fixed number.
    pub(super) fn words(self) -> usize {
        1 + usize::from(matches!(self, Self::Normal(_) | Self::Lognormal(_)))
    }

    /// One draw, for parameters that take one. There is none where R would have started it again,
    /// which almost never happens.
    #[inline(always)]
    pub(super) fn one(self, twister: &mut Twister, a: f64, b: f64) -> Option<f64> {
        let mut found = [0.0];
        Some(match self {
            Self::Uniform => times_plus(b - a, twister.uniform(), a),
            Self::Normal(quantile) => times_plus(b, twister.normal(quantile), a),
            Self::Lognormal(quantile) => times_plus(b, twister.normal(quantile), a).exp(),
            Self::Exponential => 1.0 / a * twister.exponential(),
            Self::Gamma(quantile) => gamma(twister, quantile, a, b),
            Self::GammaByRate(quantile) => gamma(twister, quantile, a, 1.0 / b),
            Self::ChiSquared(quantile) => gamma(twister, quantile, a / 2.0, 2.0),
            Self::Student(quantile) => {
                twister.normal(quantile) / (gamma(twister, quantile, a / 2.0, 2.0) / a).sqrt()
            }
            Self::Beta => beta(twister, a, b),
            Self::Binomial { power } => {
                let is_found = binomials(&[twister.word()], [&[a], &[b]], power, &mut found);
                is_found.then_some(found[0])?
            }
            Self::Poisson(quantile) if a >= 10.0 => poisson(twister, quantile, a),
            Self::Poisson(_) => {
                poissons(&[twister.word()], &[a], &mut found).then_some(found[0])?
            }
            Self::Index(count) => twister.index(count) + 1.0,
        })
        // R has a warning for such a draw.
        .filter(|draw| !draw.is_nan())
    }

    /// As [`Law::one`] for each of at most [`BLOCK`] `draws` whose words are fixed, with vector
    /// instructions. Returns whether there are all.
    #[inline(always)]
    pub(super) fn block(
        self,
        twister: &mut Twister,
        [a, b]: [&[f64]; 2],
        draws: &mut [f64],
    ) -> bool {
        let mut words = [0; 2 * BLOCK];
        let words = &mut words[..draws.len() * self.words()];
        twister.fill(words);
        let (a, b) = (&a[..draws.len()], &b[..draws.len()]);
        match self {
            Self::Uniform => {
                for (n, to) in draws.iter_mut().enumerate() {
                    *to = times_plus(b[n] - a[n], uniform(words[n]), a[n]);
                }
            }
            Self::Normal(quantile) | Self::Lognormal(quantile) => {
                standard_normals(words, quantile, draws);
                for (n, to) in draws.iter_mut().enumerate() {
                    *to = times_plus(b[n], *to, a[n]);
                }
                if let Self::Lognormal(_) = self {
                    draws.iter_mut().for_each(|to| *to = to.exp());
                }
            }
            Self::Binomial { power } => return binomials(words, [a, b], power, draws),
            Self::Poisson(_) => return poissons(words, a, draws),
            _ => return false,
        }
        true
    }
}

#[inline(always)]
fn standard_normals(words: &[u32], quantile: Quantile, draws: &mut [f64]) {
    let mut levels = [0.0; BLOCK];
    for ((to, level), pair) in draws.iter_mut().zip(&mut levels).zip(words.chunks_exact(2)) {
        *level = fine_level(pair[0], pair[1]);
        *to = central_quantile(*level);
    }
    let (mut tails, mut count) = ([0_u8; BLOCK], 0);
    for (n, &level) in levels[..draws.len()].iter().enumerate() {
        tails[count] = n as u8;
        count += usize::from(is_in_tail(level));
    }
    for n in tails[..count].iter().copied().map(usize::from) {
        draws[n] = quantile(levels[n]);
    }
}
