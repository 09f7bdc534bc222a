//! Sizes the bands of devices that differ in speed and memory.

/// Shares in proportion to `speeds`, of which none is above its `limit` if that can be helped.
pub fn balance(speeds: &[f64], limits: &[f64]) -> Vec<f64> {
    if limits.iter().sum::<f64>() <= 1.0 {
        return limits
            .iter()
            .map(|limit| limit + f64::MIN_POSITIVE)
            .collect();
    }
    // A slow device has to fetch the other factor whole and can gain little, so it is left out
    // unless its memory is needed. The rest err towards the fastest, which is soonest done.
    let (all, fastest) = (0..speeds.len(), speeds.iter().copied().fold(0.0, f64::max));
    let is_slow = |n: usize| speeds[n] < 0.2 * fastest;
    let fast_room: f64 = all
        .clone()
        .filter(|&n| !is_slow(n))
        .map(|n| limits[n])
        .sum();
    let pace = |n: usize| match speeds[n] / fastest {
        _ if is_slow(n) && fast_room >= 1.0 => 0.0,
        pace @ ..0.8 => 0.8 * pace,
        _ => 1.0,
    };
    let mut full = vec![false; speeds.len()];
    loop {
        let left = 1.0
            - all
                .clone()
                .filter(|&n| full[n])
                .map(|n| limits[n])
                .sum::<f64>();
        let total: f64 = all.clone().filter(|&n| !full[n]).map(pace).sum();
        let share = |n: usize| {
            if full[n] {
                limits[n]
            } else {
                left * pace(n) / total.max(f64::MIN_POSITIVE)
            }
        };
        let shares: Vec<_> = all.clone().map(share).collect();
        let over: Vec<_> = all.clone().filter(|&n| shares[n] > limits[n]).collect();
        if over.is_empty() {
            return shares;
        }
        over.into_iter().for_each(|n| full[n] = true);
    }
}

#[cfg(test)]
mod tests {
    use super::balance;

    #[test]
    fn a_far_slower_device_is_left_out_unless_its_memory_is_needed() {
        const ANY: f64 = f64::INFINITY;
        let cases: [[&[f64]; 3]; 5] = [
            [&[10.0, 9.0], &[ANY, ANY], &[0.5, 0.5]],
            [&[10.0, 5.0], &[ANY, ANY], &[5.0 / 7.0, 2.0 / 7.0]],
            [&[10.0, 1.0], &[ANY, ANY], &[1.0, 0.0]],
            [&[10.0, 1.0], &[0.6, ANY], &[0.6, 0.4]],
            [&[10.0; 3], &[0.1, 0.3, 2.0], &[0.1, 0.3, 0.6]],
        ];
        for [speeds, limits, expected] in cases {
            let shares = balance(speeds, limits);
            assert!(
                shares
                    .iter()
                    .zip(expected)
                    .all(|(a, b)| (a - b).abs() < 1e-15),
                "{shares:?}"
            );
        }
    }
}
