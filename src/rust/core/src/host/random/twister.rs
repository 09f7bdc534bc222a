//! Matsumoto and Nishimura's Mersenne Twister, MT19937.

use crate::runtime::with_wide_vectors;

const LENGTH: usize = 624;
const SHIFT: usize = 397;

#[derive(Clone)]
pub struct Twister {
    state: [u32; LENGTH],
    /// The state is renewed only when a word is needed, so this may be its length.
    next: usize,
    renewals: usize,
}

#[inline(always)]
fn twisted(upper: u32, lower: u32, far: u32) -> u32 {
    let joined = upper & 0x8000_0000 | lower & 0x7fff_ffff;
    far ^ (joined >> 1) ^ ((joined & 1).wrapping_neg() & 0x9908_b0df)
}

#[inline(always)]
fn tempered(mut word: u32) -> u32 {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c_5680;
    word ^= (word << 15) & 0xefc6_0000;
    word ^ (word >> 18)
}

/// A word as a number between 0 and 1. R's generators never give 0.
#[inline(always)]
pub(super) fn uniform(word: u32) -> f64 {
    const FOR_ZERO: f64 = 0.5 * 2.328306437080797e-10;
    match word {
        0 => FOR_ZERO,
        _ => f64::from(word) / 4_294_967_296.0,
    }
}

impl Twister {
    /// From the place of the next word and then the state, as `.Random.seed` has them. There is none
    /// for a seed that R would mend.
    #[inline]
    pub fn from_seed(seed: &[i32]) -> Option<Self> {
        let (&next, state) = seed.split_first()?;
        let state: &[i32; LENGTH] = state.try_into().ok()?;
        let is_sound = (1..=LENGTH as i32).contains(&next) && state.iter().any(|&word| word != 0);
        is_sound.then(|| Self {
            state: std::array::from_fn(|n| state[n] as u32),
            next: next as usize,
            renewals: 0,
        })
    }

    pub fn to_seed(&self, seed: &mut [i32]) {
        seed[0] = self.next as i32;
        for (to, &word) in seed[1..].iter_mut().zip(&self.state) {
            *to = word as i32;
        }
    }

    #[inline(never)]
    fn renew(&mut self) {
        let state = &mut self.state;
        with_wide_vectors(
            #[inline(always)]
            || {
                for n in 0..LENGTH - SHIFT {
                    state[n] = twisted(state[n], state[n + 1], state[n + SHIFT]);
                }
                for n in LENGTH - SHIFT..LENGTH - 1 {
                    state[n] = twisted(state[n], state[n + 1], state[n + SHIFT - LENGTH]);
                }
                state[LENGTH - 1] = twisted(state[LENGTH - 1], state[0], state[SHIFT - 1]);
            },
        );
        (self.next, self.renewals) = (0, self.renewals + 1);
    }

    /// Starts at the seed's place, and grows by one with each word.
    pub fn position(&self) -> usize {
        self.renewals * LENGTH + self.next
    }

    #[inline(always)]
    pub(super) fn word(&mut self) -> u32 {
        self.take(1).next().unwrap_or_default()
    }

    /// At least one word, and at `most` so many.
    #[inline(always)]
    fn take(&mut self, most: usize) -> impl ExactSizeIterator<Item = u32> + '_ {
        if self.next >= LENGTH {
            self.renew();
        }
        let start = self.next;
        self.next = LENGTH.min(start + most);
        self.state[start..self.next].iter().copied().map(tempered)
    }

    #[inline(always)]
    pub(super) fn fill(&mut self, mut words: &mut [u32]) {
        while !words.is_empty() {
            let taken = self.take(words.len());
            let (these, rest) = words.split_at_mut(taken.len());
            these
                .iter_mut()
                .zip(taken)
                .for_each(|(to, word)| *to = word);
            words = rest;
        }
    }

    pub(super) fn skip(&mut self, mut count: usize) {
        while count > 0 {
            count -= self.take(count).len();
        }
    }
}
