//! Sorts values so that equal ones come in LAPACK's order.

use std::collections::BTreeSet;

/// The order in which a selection sort leaves the `values`: each place in turn exchanges its value
/// for the first of the smallest that remain. That is not a stable sort.
pub fn by_selection(values: impl IntoIterator<Item = f64>) -> Vec<usize> {
    // Integers that are ordered as the numbers are, with one for both zeros.
    let key = |x: f64| x.abs().to_bits() as i64 * if x < 0.0 { -1 } else { 1 };
    let keys = Vec::from_iter(values.into_iter().map(key));
    let mut order = Vec::from_iter(0..keys.len());
    let mut remaining = BTreeSet::from_iter(keys.iter().copied().zip(0..));
    for place in 0..keys.len() {
        let Some((_, from)) = remaining.pop_first().filter(|least| least.1 != place) else {
            continue;
        };
        remaining.remove(&(keys[order[place]], place));
        remaining.insert((keys[order[place]], from));
        order.swap(place, from);
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exchange_carries_a_value_past_its_equal() {
        assert_eq!(by_selection([2.0, 2.0, -1.0]), [2, 1, 0]);
        assert_eq!(by_selection([0.0, -0.0, 0.0, 3.0]), [0, 1, 2, 3]);
    }
}
