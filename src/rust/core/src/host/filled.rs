//! A vector that several threads fill in, each at places of its own.

use std::ops::Range;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};

use super::team::{Finished, Pieces, Team};
use crate::runtime::{prefer_huge_pages, reserve, Run};

#[derive(Clone, Copy)]
pub enum Filled<'a> {
    Real(&'a [AtomicU64]),
    /// Integers or logicals, where the smallest value stands for `NA`.
    Integer(&'a [AtomicU32]),
}

impl<'a> Filled<'a> {
    pub fn reals(cells: &'a mut [f64]) -> Self {
        prefer_huge_pages(cells.as_mut_ptr().cast(), size_of_val(cells));
        // SAFETY: the types have one size, R aligns its vectors for both, and the borrow is unique.
        Self::Real(unsafe { &*(std::ptr::from_mut(cells) as *const [AtomicU64]) })
    }

    pub fn integers(cells: &'a mut [i32]) -> Self {
        prefer_huge_pages(cells.as_mut_ptr().cast(), size_of_val(cells));
        // SAFETY: the types have one layout, and the borrow is unique.
        Self::Integer(unsafe { &*(std::ptr::from_mut(cells) as *const [AtomicU32]) })
    }

    pub(super) fn len(self) -> usize {
        match self {
            Self::Real(cells) => cells.len(),
            Self::Integer(cells) => cells.len(),
        }
    }

    pub(super) fn part(self, range: Range<usize>) -> Self {
        match self {
            Self::Real(cells) => Self::Real(&cells[range]),
            Self::Integer(cells) => Self::Integer(&cells[range]),
        }
    }

    /// Gives all its cells the `values`, or zeros, at the speed of the C library. No other thread may
    /// use these cells meanwhile.
    pub(super) fn set_all(self, values: Option<Run>) {
        let (to, bytes) = match self {
            Self::Real(cells) => (cells.as_ptr().cast::<u8>(), size_of_val(cells)),
            Self::Integer(cells) => (cells.as_ptr().cast(), size_of_val(cells)),
        };
        let from = values.map(|values| match values {
            Run::Real(cells) => (cells.as_ptr().cast::<u8>(), size_of_val(cells)),
            Run::Integer(cells) => (cells.as_ptr().cast(), size_of_val(cells)),
        });
        assert!(from.is_none_or(|from| from.1 == bytes));
        // SAFETY: atomics may be written through a shared reference, and the sizes agree.
        unsafe {
            match from {
                Some((from, _)) => to.cast_mut().copy_from(from, bytes),
                None => to.cast_mut().write_bytes(0, bytes),
            }
        }
    }

    #[inline(always)]
    pub(super) fn set(self, place: usize, value: f64) {
        match self {
            Self::Real(cells) => cells[place].store(value.to_bits(), Relaxed),
            Self::Integer(cells) => {
                let whole = if value.is_nan() {
                    i32::MIN
                } else {
                    value as i32
                };
                cells[place].store(whole as u32, Relaxed);
            }
        }
    }
}

/// Zeros as working memory. The team clears it, and so shares its page faults.
pub(super) fn scratch<T: Zeroed>(team: &Team, length: usize) -> Finished<Vec<T>> {
    let mut all = Vec::<T>::new();
    reserve(&mut all, length)?;
    let (start, bytes) = (all.as_mut_ptr().cast::<u8>(), length * size_of::<T>());
    prefer_huge_pages(start, bytes);
    let start = AtomicPtr::new(start);
    team.over(Pieces::new(bytes, 2 << 20), |piece| {
        // SAFETY: the pieces lie in the vector's room, and do not overlap.
        unsafe { (start.load(Relaxed).add(piece.start)).write_bytes(0, piece.len()) };
        Ok(())
    })?;
    // SAFETY: all its bytes are zeros, which are a `T`.
    unsafe { all.set_len(length) };
    Ok(all)
}

/// # Safety
/// The type must have a size, and a value whose bytes are all zero.
pub(super) unsafe trait Zeroed {}

// SAFETY: it is a number.
unsafe impl Zeroed for AtomicU32 {}
// SAFETY: it is a number.
unsafe impl Zeroed for std::sync::atomic::AtomicU16 {}
// SAFETY: it is a number.
unsafe impl Zeroed for u32 {}
// SAFETY: it is a number.
unsafe impl Zeroed for u64 {}
// SAFETY: it is a number.
unsafe impl Zeroed for f64 {}
