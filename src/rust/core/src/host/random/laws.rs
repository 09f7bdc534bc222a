//! Turns the generator's words into draws, by the methods that R's manual names.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

use super::twister::{uniform, Twister};

/// The most draws that are made at once.
pub(super) const BLOCK: usize = 128;
/// Draws that are searched for side by side, with no branch for each.
const LANES: usize = 8;

/// A distribution, and what its two parameters mean.
#[derive(Clone, Copy)]
pub enum Law {
    /// The least and the greatest value.
    Uniform,
    /// The mean and the standard deviation. The tails come from R's own `quantile` function, since
    /// any other logarithm would change a few of them.
    Normal { quantile: fn(f64) -> f64 },
    /// The rate.
    Exponential,
    /// The size and the probability. `power` is R's own.
    Binomial { power: fn(f64, i32) -> f64 },
    /// The mean.
    Poisson,
    /// A whole number from 1 to this, with no parameter.
    Index(u32),
}

/// What becomes of one pair of parameters.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Drawn,
    /// The value, which takes nothing from the generator.
    Certain(f64),
    /// R has another method for them, or a warning.
    Foreign,
}

/// `a * b + c`, as C compilers round it for this processor.
#[inline(always)]
fn times_plus(a: f64, b: f64, c: f64) -> f64 {
    match cfg!(target_arch = "aarch64") {
        true => a.mul_add(b, c),
        false => a * b + c,
    }
}

impl Law {
    /// Whether R would draw for these parameters as this law does.
    pub fn takes(self, a: f64, b: f64) -> bool {
        self.fate(a, b) != Fate::Foreign
    }

    #[inline(always)]
    pub(super) fn fate(self, a: f64, b: f64) -> Fate {
        let is_size = || (0.0..f64::from(i32::MAX)).contains(&a) && f64::from(a as i32) == a;
        match self {
            _ if !(a.is_finite() && b.is_finite()) => Fate::Foreign,
            Self::Uniform if a < b => Fate::Drawn,
            Self::Uniform if a == b => Fate::Certain(a),
            Self::Normal { .. } if b > 0.0 => Fate::Drawn,
            Self::Normal { .. } if b == 0.0 => Fate::Certain(a),
            Self::Exponential if a >= f64::MIN_POSITIVE => Fate::Drawn,
            Self::Binomial { .. } if !is_size() || !(0.0..=1.0).contains(&b) => Fate::Foreign,
            Self::Binomial { .. } if a == 0.0 || b == 0.0 || b == 1.0 => Fate::Certain(a * b),
            Self::Binomial { .. } if a * b.min(1.0 - b) < 30.0 => Fate::Drawn,
            Self::Poisson if a == 0.0 => Fate::Certain(0.0),
            Self::Poisson if a > 0.0 && a < 10.0 => Fate::Drawn,
            Self::Index(_) => Fate::Drawn,
            _ => Fate::Foreign,
        }
    }

    /// The words that each draw takes, unless that varies.
    pub(super) fn words(self) -> Option<usize> {
        match self {
            Self::Uniform | Self::Binomial { .. } | Self::Poisson => Some(1),
            Self::Normal { .. } => Some(2),
            Self::Exponential | Self::Index(_) => None,
        }
    }

    /// Fills `draws`, which has at most [`BLOCK`] places, for parameters that are all to be drawn.
    /// Returns false where R would have started a draw again, which almost never happens.
    #[inline(always)]
    pub(super) fn draw(
        self,
        twister: &mut Twister,
        [a, b]: [&[f64]; 2],
        draws: &mut [f64],
    ) -> bool {
        let mut words = [0; 2 * BLOCK];
        let words = &mut words[..draws.len() * self.words().unwrap_or(0)];
        twister.fill(words);
        let (a, b) = (&a[..draws.len()], &b[..draws.len()]);
        match self {
            Self::Uniform => {
                for (n, to) in draws.iter_mut().enumerate() {
                    *to = times_plus(b[n] - a[n], uniform(words[n]), a[n]);
                }
            }
            Self::Normal { quantile } => {
                standard_normals(words, quantile, draws);
                for (n, to) in draws.iter_mut().enumerate() {
                    *to = times_plus(b[n], *to, a[n]);
                }
            }
            Self::Exponential => {
                let shares = &*SHARES;
                for (to, rate) in draws.iter_mut().zip(a) {
                    *to = 1.0 / rate * exponential(twister, shares);
                }
            }
            Self::Binomial { power } => return binomials(words, [a, b], power, draws),
            Self::Poisson => return poissons(words, a, draws),
            Self::Index(count) => {
                let mut found = 0;
                while found < draws.len() {
                    let tried = index_trial(twister, count);
                    draws[found] = tried as f64 + 1.0;
                    found += usize::from(tried < count.into());
                }
            }
        }
        true
    }

    /// About the words for each draw, where that varies.
    pub(super) fn mean_words(self) -> f64 {
        match self {
            Self::Index(count) => {
                let tried = f64::from(count.next_power_of_two());
                index_words(count) as f64 * tried / f64::from(count)
            }
            _ => 1.0 + LN_2,
        }
    }

    /// Moves on to a word at which a draw or a trial starts, wherever the draws before it did. The
    /// generator must be an even number of words past some such start.
    pub(super) fn align(self, twister: &mut Twister) {
        if let Self::Exponential = self {
            let mut reach = twister.position() + 1 + SHARES.len();
            while twister.position() < reach {
                let more = further_words(halved(uniform(twister.word())).1, &SHARES);
                reach = reach.max(twister.position() + more);
            }
        }
    }

    /// The draws that are made before the position `end`, which [`Law::align`] has found.
    pub(super) fn draws_until(self, mut twister: Twister, end: usize) -> usize {
        let (mut draws, shares) = (0, &*SHARES);
        while twister.position() < end {
            if let Self::Index(count) = self {
                draws += usize::from(index_trial(&mut twister, count) < count.into());
            } else {
                let more = further_words(halved(uniform(twister.word())).1, shares);
                twister.skip(more);
                draws += 1;
            }
        }
        draws
    }
}

/// By inversion of a uniform number made of two words, with Wichura's algorithm AS 241.
#[inline(always)]
#[allow(clippy::excessive_precision)]
fn standard_normals(words: &[u32], quantile: fn(f64) -> f64, draws: &mut [f64]) {
    const ABOVE: [f64; 8] = [
        2.5090809287301226727e3,
        3.3430575583588128105e4,
        6.7265770927008700853e4,
        4.5921953931549871457e4,
        1.3731693765509461125e4,
        1.9715909503065514427e3,
        1.3314166789178437745e2,
        3.3871328727963666080,
    ];
    const BELOW: [f64; 8] = [
        5.2264952788528545610e3,
        2.8729085735721942674e4,
        3.9307895800092710610e4,
        2.1213794301586595867e4,
        5.3941960214247511077e3,
        6.8718700749205790830e2,
        4.2313330701600911252e1,
        1.0,
    ];
    let mut levels = [0.0; BLOCK];
    for ((to, level), pair) in draws.iter_mut().zip(&mut levels).zip(words.chunks_exact(2)) {
        *level = (f64::from((pair[0] >> 5) as i32) + uniform(pair[1])) / f64::from(1 << 27);
        let offset = *level - 0.5;
        let r = times_plus(-offset, offset, 0.180625);
        let polynomial = |terms: &[f64; 8]| {
            let lower = terms[1..].iter();
            lower.fold(terms[0], |sum, &term| times_plus(sum, r, term))
        };
        *to = offset * polynomial(&ABOVE) / polynomial(&BELOW);
    }
    let (mut tails, mut count) = ([0_u8; BLOCK], 0);
    for (n, level) in levels[..draws.len()].iter().enumerate() {
        tails[count] = n as u8;
        count += usize::from((level - 0.5).abs() > 0.425);
    }
    for n in tails[..count].iter().copied().map(usize::from) {
        draws[n] = quantile(levels[n]);
    }
}

/// The partial sums of (log 2)^k / k!, from k = 1, of which the last rounds to 1.
static SHARES: LazyLock<[f64; 16]> = LazyLock::new(|| {
    let term = |k: usize| (1..=k).map(|n| LN_2 / n as f64).product::<f64>();
    std::array::from_fn(|n| match n {
        0 => LN_2,
        _ => 1.0 - (n + 2..24).rev().map(term).sum::<f64>(),
    })
});

/// How often `u` can be doubled and stay at or below 1, and by how much one more doubling exceeds 1.
#[inline(always)]
fn halved(u: f64) -> (u64, f64) {
    let doublings = 1023 - ((u.to_bits() - 1) >> 52);
    (
        doublings - 1,
        f64::from_bits(u.to_bits() + (doublings << 52)) - 1.0,
    )
}

#[inline(always)]
fn further_words(excess: f64, shares: &[f64; 16]) -> usize {
    match excess <= LN_2 {
        true => 0,
        false => 1 + shares.iter().take_while(|&&share| excess > share).count(),
    }
}

/// Ahrens and Dieter's algorithm SA, of 1972.
#[inline(always)]
fn exponential(twister: &mut Twister, shares: &[f64; 16]) -> f64 {
    /// Sums, which differ from products in their last bits.
    const MULTIPLES: [f64; 33] = {
        let (mut all, mut n) = ([0.0; 33], 1);
        while n < all.len() {
            all[n] = all[n - 1] + LN_2;
            n += 1;
        }
        all
    };
    let (halves, excess) = halved(uniform(twister.word()));
    let whole = MULTIPLES[halves as usize];
    let least = (0..further_words(excess, shares))
        .map(|_| twister.word())
        .min();
    least.map_or(whole + excess, |word| {
        times_plus(uniform(word), LN_2, whole)
    })
}

fn index_words(count: u32) -> usize {
    1 + count.next_power_of_two().trailing_zeros() as usize / 16
}

/// As many random bits as `count` needs, 16 from each word. The caller rejects what is too large.
#[inline(always)]
fn index_trial(twister: &mut Twister, count: u32) -> u64 {
    let words = 0..index_words(count);
    let bits = words.fold(0, |bits, _| bits << 16 | u64::from(twister.word() >> 16));
    bits & u64::from(count.next_power_of_two() - 1)
}

/// Counts, for some draws at a time, the steps for which `goes_on(lane's state, step)`. Returns
/// whether all have stopped within `most` steps.
#[inline(always)]
fn searched<const FIELDS: usize>(
    draws: &mut [f64],
    most: u32,
    mut start: impl FnMut(usize) -> [f64; FIELDS],
    goes_on: impl Fn([f64; FIELDS], f64) -> (bool, [f64; FIELDS]),
) -> bool {
    for (group, draws) in draws.chunks_mut(LANES).enumerate() {
        let (mut states, mut going) = ([[0.0; LANES]; FIELDS], [0.0; LANES]);
        for lane in 0..draws.len() {
            let fields = start(group * LANES + lane);
            (0..FIELDS).for_each(|field| states[field][lane] = fields[field]);
            going[lane] = 1.0;
        }
        let (mut counts, mut steps) = ([0.0; LANES], 1..=most);
        while going.iter().fold(0, |any, flag: &f64| any | flag.to_bits()) != 0 {
            let Some(step) = steps.next() else {
                return false;
            };
            for lane in 0..LANES {
                let fields = std::array::from_fn(|field| states[field][lane]);
                let (goes, fields) = goes_on(fields, step.into());
                (0..FIELDS).for_each(|field| states[field][lane] = fields[field]);
                going[lane] = if goes { going[lane] } else { 0.0 };
                counts[lane] += going[lane];
            }
        }
        draws.copy_from_slice(&counts[..draws.len()]);
    }
    true
}

/// Kachitvichyanukul and Schmeiser's algorithm BINV, of 1988, for the rarer of the two outcomes.
#[inline(always)]
fn binomials(
    words: &[u32],
    [sizes, chances]: [&[f64]; 2],
    power: fn(f64, i32) -> f64,
    draws: &mut [f64],
) -> bool {
    let mut last = ([f64::NAN; 2], 0.0, 0.0);
    let start = |n: usize| {
        if last.0 != [sizes[n], chances[n]] {
            let rarer = chances[n].min(1.0 - chances[n]);
            let none = power(1.0 - rarer, sizes[n] as i32);
            last = ([sizes[n], chances[n]], none, rarer / (1.0 - rarer));
        }
        [uniform(words[n]), last.1, last.2, last.2 * (sizes[n] + 1.0)]
    };
    let is_found = searched(draws, 110, start, |[left, mass, odds, scaled], step| {
        let next = mass * (scaled / step - odds);
        (left >= mass, [left - mass, next, odds, scaled])
    });
    for (n, to) in draws.iter_mut().enumerate() {
        *to = if chances[n] > 0.5 {
            sizes[n] - *to
        } else {
            *to
        };
    }
    is_found
}

/// By inversion, as Ahrens and Dieter's algorithm PD of 1982 has it for a mean below 10.
#[inline(always)]
fn poissons(words: &[u32], means: &[f64], draws: &mut [f64]) -> bool {
    let mut last = (f64::NAN, 0.0);
    let start = |n: usize| {
        if last.0 != means[n] {
            last = (means[n], (-means[n]).exp());
        }
        [uniform(words[n]), last.1, last.1, means[n]]
    };
    searched(draws, 36, start, |[level, mass, total, mean], step| {
        let next = mass * (mean / step);
        (level > total, [level, next, total + next, mean])
    })
}
