//! Single draws of the standard laws, of which the methods of rejection make theirs.

use std::f64::consts::LN_2;
use std::sync::LazyLock;

use super::twister::{uniform, Twister};

/// R's own quantile function of the standard normal law. The tails come from it, since any other
/// logarithm would change a few of them.
pub type Quantile = fn(f64) -> f64;

/// `a * b + c`, as C compilers round it for this processor.
#[inline(always)]
pub(super) fn times_plus(a: f64, b: f64, c: f64) -> f64 {
    match cfg!(target_arch = "aarch64") {
        true => a.mul_add(b, c),
        false => a * b + c,
    }
}

/// By Horner's rule, from the `terms` of the highest power down.
#[inline(always)]
pub(super) fn polynomial(terms: &[f64], x: f64) -> f64 {
    let lower = terms[1..].iter();
    lower.fold(terms[0], |sum, &term| times_plus(sum, x, term))
}

/// The uniform number that two words make for a normal draw.
#[inline(always)]
pub(super) fn fine_level(upper: u32, lower: u32) -> f64 {
    (f64::from((upper >> 5) as i32) + uniform(lower)) / f64::from(1 << 27)
}

#[inline(always)]
pub(super) fn is_in_tail(level: f64) -> bool {
    (level - 0.5).abs() > 0.425
}

/// The normal quantile of a level that is in neither tail, by Wichura's algorithm AS 241.
#[inline(always)]
#[allow(clippy::excessive_precision)]
pub(super) fn central_quantile(level: f64) -> f64 {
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
    let offset = level - 0.5;
    let r = times_plus(-offset, offset, 0.180625);
    offset * polynomial(&ABOVE, r) / polynomial(&BELOW, r)
}

/// The partial sums of (log 2)^k / k!, from k = 1, of which the last rounds to 1.
static SHARES: LazyLock<[f64; 16]> = LazyLock::new(|| {
    let term = |k: usize| (1..=k).map(|n| LN_2 / n as f64).product::<f64>();
    std::array::from_fn(|n| match n {
        0 => LN_2,
        _ => 1.0 - (n + 2..24).rev().map(term).sum::<f64>(),
    })
});

impl Twister {
    #[inline(always)]
    pub(super) fn uniform(&mut self) -> f64 {
        uniform(self.word())
    }

    #[inline(always)]
    pub(super) fn normal(&mut self, quantile: Quantile) -> f64 {
        let level = fine_level(self.word(), self.word());
        match is_in_tail(level) {
            true => quantile(level),
            false => central_quantile(level),
        }
    }

    /// Ahrens and Dieter's algorithm SA, of 1972.
    #[inline(always)]
    pub(super) fn exponential(&mut self) -> f64 {
        /// Sums, which differ from products in their last bits.
        const MULTIPLES: [f64; 33] = {
            let (mut all, mut n) = ([0.0; 33], 1);
            while n < all.len() {
                all[n] = all[n - 1] + LN_2;
                n += 1;
            }
            all
        };
        // The number is doubled until it exceeds 1.
        let bits = self.uniform().to_bits();
        let doublings = 1023 - ((bits - 1) >> 52);
        let excess = f64::from_bits(bits + (doublings << 52)) - 1.0;
        let whole = MULTIPLES[doublings as usize - 1];
        if excess <= LN_2 {
            return whole + excess;
        }
        let further = SHARES.iter().take_while(|&&share| excess > share);
        let least = further.fold(self.word(), |least, _| least.min(self.word()));
        times_plus(uniform(least), LN_2, whole)
    }

    /// A whole number below `count`. A trial has as many bits as that needs, 16 from each word.
    #[inline(always)]
    pub(super) fn index(&mut self, count: u32) -> f64 {
        let tried = count.next_power_of_two();
        loop {
            let words = 0..=tried.trailing_zeros() / 16;
            let bits = words.fold(0, |bits, _| bits << 16 | self.word() >> 16) & (tried - 1);
            if bits < count {
                return bits.into();
            }
        }
    }
}
