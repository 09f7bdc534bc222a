//! Squared distances.
//!
//! R adds a distance's terms in the order of the coordinates. Vector instructions keep that order
//! if each lane has a distance of its own.

/// After each stretch of this many coordinates, all lanes may be found to be too far away.
const STRETCH: usize = 16;

/// The compiler keeps to vector instructions for lanes that it has to store side by side, whatever
/// is done with each afterwards.
#[inline(always)]
pub(super) fn as_vector<T>(lanes: &mut T) {
    std::hint::black_box(lanes);
}

/// From `x` to each of `W` others, whose coordinates are in `lanes`, rounded as in R. It may stop
/// short once a part of each sum shows that they `are_too_far`.
#[inline(always)]
pub(super) fn to_lanes<const W: usize>(
    x: &[f64],
    lanes: &[[f64; W]],
    are_too_far: impl Fn(&[f64; W]) -> bool,
) -> [f64; W] {
    let (mut stored, mut done) = ([0.0; W], 0);
    loop {
        let (mut sums, end) = (stored, x.len().min(done + STRETCH));
        for (x, lanes) in x[done..end].iter().zip(&lanes[done..end]) {
            for lane in 0..W {
                sums[lane] += (x - lanes[lane]) * (x - lanes[lane]);
            }
        }
        (stored, done) = (sums, end);
        as_vector(&mut stored);
        if done == x.len() || are_too_far(&stored) {
            return stored;
        }
    }
}

/// No lane has the lowest bit, for which the compiler would have another instruction.
#[inline(always)]
pub(super) fn lane_bit(lane: usize) -> u64 {
    2 << lane
}

/// The bits of the lanes whose distance, times its weight, is within the `limit`.
#[inline(always)]
pub(super) fn lanes_within<const W: usize>(sums: &[f64; W], weights: &[f64; W], limit: f64) -> u64 {
    let mut bits = [0; W];
    for lane in 0..W {
        bits[lane] = u64::from(sums[lane] * weights[lane] <= limit) * lane_bit(lane);
    }
    as_vector(&mut bits);
    bits.iter().fold(0, |all, bit| all | bit)
}

/// From `x` to two others, rounded as in R.
#[inline(always)]
pub(super) fn to_pair(x: &[f64], [a, b]: [&[f64]; 2]) -> [f64; 2] {
    let mut sums = [0.0; 2];
    for ((x, a), b) in x.iter().zip(a).zip(b) {
        sums = [sums[0] + (x - a) * (x - a), sums[1] + (x - b) * (x - b)];
    }
    sums
}

/// Its terms are added in a quicker order than R's.
#[inline(always)]
pub(super) fn rough(a: &[f64], b: &[f64]) -> f64 {
    let (a, b, mut sums) = (a.chunks_exact(4), b.chunks_exact(4), [0.0; 4]);
    let mut rest = 0.0;
    for (a, b) in a.remainder().iter().zip(b.remainder()) {
        rest += (a - b) * (a - b);
    }
    for (a, b) in a.zip(b) {
        for lane in 0..4 {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
        }
    }
    let mut stored = sums;
    as_vector(&mut stored);
    (stored[0] + stored[2]) + (stored[1] + stored[3]) + rest
}
