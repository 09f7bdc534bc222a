//! Divides a matrix's rows among devices.

use std::ops::Range;

/// The step at which bands are cut wherever it is fine enough.
pub const COARSE_STEP: usize = 512;
/// How much a band may differ from its share before the cut is made finer.
const TOLERANCE: f64 = 0.1;

/// Where each band would end, as a fraction of the rows.
fn fractions(weights: &[f64]) -> Vec<f64> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    // Dividing by a power of two keeps huge weights from overflowing their sum, and exact ones exact.
    let unit = 2_f64.powi(largest.log2().floor().clamp(-1000.0, 1000.0) as i32);
    let total: f64 = weights.iter().map(|weight| weight / unit).sum();
    let running = weights.iter().scan(0.0, |sum, weight| {
        *sum += weight / unit;
        Some(*sum / total)
    });
    running.collect()
}

fn cut_at(rows: usize, fractions: &[f64], step: usize) -> Vec<Range<usize>> {
    let mut start = 0;
    let band = |&fraction: &f64| {
        // The nudge keeps a boundary that is whole on paper from rounding down by a step.
        let exact = (rows as f64 * fraction * (1.0 + 4.0 * f64::EPSILON)) as usize;
        let end = if fraction >= 1.0 {
            rows
        } else {
            exact.min(rows) / step * step
        };
        std::mem::replace(&mut start, end)..end
    };
    fractions.iter().map(band).collect()
}

fn cut_near(rows: usize, fractions: &[f64]) -> Vec<Range<usize>> {
    let fair = cut_at(rows, fractions, 1);
    let near = |(band, share): (&Range<usize>, &Range<usize>)| {
        band.len().abs_diff(share.len()) as f64 <= TOLERANCE * share.len() as f64
    };
    let mut candidates = [COARSE_STEP, 128, 32, 8]
        .into_iter()
        .map(|s| cut_at(rows, fractions, s));
    candidates
        .find(|bands| bands.iter().zip(&fair).all(near))
        .unwrap_or(fair)
}

/// Contiguous bands that cover `0..rows` once, sized by `weights`, with inner boundaries rounded
/// down to multiples of [`COARSE_STEP`]. At least one weight must be positive.
pub fn coarse(rows: usize, weights: &[f64]) -> Vec<Range<usize>> {
    cut_at(rows, &fractions(weights), COARSE_STEP)
}

/// As [`coarse`], but cut finer where that would leave a device idle or far from its share.
pub fn bands(rows: usize, weights: &[f64]) -> Vec<Range<usize>> {
    cut_near(rows, &fractions(weights))
}

/// Bands of the columns of an upper triangle, whose areas follow `weights`.
pub fn triangle_bands(cols: usize, weights: &[f64]) -> Vec<Range<usize>> {
    cut_near(
        cols,
        &fractions(weights)
            .into_iter()
            .map(f64::sqrt)
            .collect::<Vec<_>>(),
    )
}

/// Cuts a band into as few pieces of up to `most` rows as will do, all but the last of one height.
/// An empty band is one empty piece.
pub fn pieces(band: Range<usize>, most: usize) -> Vec<Range<usize>> {
    if band.len() <= most.max(1) {
        return vec![band];
    }
    // Whole vectors keep the pieces' columns aligned.
    let step = if most >= 64 { 8 } else { 1 };
    let count = band.len().div_ceil((most / step * step).max(1));
    let height = band.len().div_ceil(count).next_multiple_of(step);
    super::cuts(band, height).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coarse_boundaries_round_down() {
        assert_eq!(coarse(2000, &[1.0, 1.0]), [0..512, 512..2000]);
        assert_eq!(coarse(100, &[1.0, 1.0]), [0..0, 0..100]);
        assert_eq!(coarse(5120, &[0.1; 10])[2], 1024..1536);
        assert_eq!(coarse(2048, &[1e308, 1e308]), [0..1024, 1024..2048]);
    }

    #[test]
    fn pieces_are_even_and_never_too_tall() {
        assert_eq!(pieces(5..1006, 1000), [5..509, 509..1006]);
        assert_eq!(pieces(0..3, 0), [0..1, 1..2, 2..3]);
        assert_eq!(pieces(4..4, 9).len(), 1);
        for (rows, most) in [(130, 65), (1000, 71), (64, 63)] {
            assert!(pieces(0..rows, most)
                .iter()
                .all(|piece| piece.len() <= most));
        }
    }

    #[test]
    fn a_zero_weight_gets_no_rows_wherever_it_stands() {
        assert_eq!(coarse(1000, &[0.0, 1.0, 0.0]), [0..0, 0..1000, 1000..1000]);
    }

    #[test]
    fn bands_stay_coarse_only_while_that_is_fair() {
        assert_eq!(bands(8200, &[1.0, 1.0]), [0..4096, 4096..8200]);
        assert_eq!(bands(100, &[1.0, 1.0]), [0..48, 48..100]);
        assert_eq!(bands(2, &[1.0, 1.0]), [0..1, 1..2]);
        assert_eq!(triangle_bands(1024, &[1.0, 3.0]), [0..512, 512..1024]);
    }
}
