//! Pure arithmetic: how work is cut among devices, panels and launches.

pub mod bands;
pub mod panels;
pub mod pieces;
pub mod schedule;
pub mod slots;

use std::ops::Range;

/// `range` in consecutive pieces of `size`, the last of which may be shorter.
pub fn cuts(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    let (end, size) = (range.end, size.max(1));
    range
        .step_by(size)
        .map(move |start| start..end.min(start.saturating_add(size)))
}

/// The part that two ranges share, which may be empty.
pub fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// `range` as seen from `origin`.
pub fn relative(range: &Range<usize>, origin: usize) -> Range<usize> {
    range.start - origin..range.end - origin
}
