//! Draws counts with small means, each by a search of the distribution function with one word.

use super::twister::uniform;

/// Draws that are searched for side by side, with no branch for each.
const LANES: usize = 8;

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
pub(super) fn binomials(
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
pub(super) fn poissons(words: &[u32], means: &[f64], draws: &mut [f64]) -> bool {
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
