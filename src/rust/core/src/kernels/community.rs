//! Ecologists' indices of dissimilarity, which the kernel of distances computes.

/// Numbered as the kernel numbers them. A term with a missing value is left out, and nothing is
/// scaled up for it. An index below 1e-15 is 0. All after `Gower` need cells that are not negative.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Index {
    Euclidean,
    Manhattan,
    /// The mean difference, of columns that the caller has scaled to their ranges.
    Gower,
    /// The mean difference in the columns that are not zero in both rows.
    AlternativeGower,
    BrayCurtis,
    Jaccard,
    /// The mean of Canberra's fractions.
    Canberra,
    /// The root of the mean of their squares.
    Clark,
}

impl Index {
    pub fn divides_each_term(self) -> bool {
        matches!(self, Self::Canberra | Self::Clark)
    }

    /// The index of two rows, from their `cells` in each column, for the known-answer test.
    pub(super) fn of(self, cells: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
        let sum = |term: fn(f64, f64) -> f64| cells.clone().map(|(u, v)| term(u, v)).sum::<f64>();
        let (gaps, squares) = (sum(|u, v| (u - v).abs()), sum(|u, v| (u - v).powi(2)));
        let present = sum(|u, v| f64::from(u + v > 0.0));
        match self {
            Self::Euclidean => squares.sqrt(),
            Self::Manhattan => gaps,
            Self::Gower => gaps / sum(|_, _| 1.0),
            Self::AlternativeGower => gaps / present,
            Self::BrayCurtis => gaps / sum(|u, v| u + v),
            Self::Jaccard => gaps / sum(f64::max),
            Self::Canberra => sum(|u, v| fraction(u, v).abs()) / present,
            Self::Clark => (sum(|u, v| fraction(u, v).powi(2)) / present).sqrt(),
        }
    }
}

fn fraction(u: f64, v: f64) -> f64 {
    (u - v) / (u + v).max(f64::MIN_POSITIVE)
}
