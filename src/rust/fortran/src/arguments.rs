//! Reads Fortran's arguments, each of which is an address.

use std::ffi::{c_int, c_void};

use crate::matrix::Matrix;

pub struct Arguments<'a>(&'a [*mut c_void]);

/// One argument. Each routine uses it as the type and the length that its manual gives it.
#[derive(Clone, Copy)]
pub struct Argument(*mut c_void);

impl<'a> Arguments<'a> {
    /// # Safety
    /// They must be as the routine's manual has them, for as long as any of them is used.
    pub unsafe fn new(addresses: &'a [*mut c_void]) -> Self {
        Self(addresses)
    }

    pub fn all<const N: usize>(&self) -> Option<[Argument; N]> {
        Some(<[_; N]>::try_from(self.0).ok()?.map(Argument))
    }
}

impl Argument {
    fn get<T: Copy>(self, index: usize) -> T {
        // SAFETY: see `Arguments::new`.
        unsafe { self.0.cast::<T>().add(index).read() }
    }

    fn set<T>(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: see `Arguments::new`.
            unsafe { self.0.cast::<T>().add(index).write(value) };
        }
    }

    /// The letter in upper case, if it is one of the `choices`.
    pub fn letter(self, choices: &[u8]) -> Option<u8> {
        Some(self.get::<u8>(0).to_ascii_uppercase()).filter(|letter| choices.contains(letter))
    }

    /// Whether a `uplo` names the upper triangle.
    pub fn is_upper(self) -> Option<bool> {
        self.letter(b"UL").map(|letter| letter == b'U')
    }

    /// Whether a `trans` asks for the transpose.
    pub fn is_transposed(self) -> Option<bool> {
        self.letter(b"NTC").map(|letter| letter != b'N')
    }

    /// The integer, if it is at least `least`.
    pub fn at_least(self, least: usize) -> Option<usize> {
        usize::try_from(self.get::<c_int>(0))
            .ok()
            .filter(|&count| count >= least)
    }

    /// The integer, if it is positive.
    pub fn extent(self) -> Option<usize> {
        self.at_least(1)
    }

    pub fn real(self) -> f64 {
        self.get(0)
    }

    pub fn integers(self, count: usize) -> impl Iterator<Item = c_int> {
        (0..count).map(move |index| self.get(index))
    }

    /// The matrix, if its leading dimension `ld` is large enough.
    pub fn matrix(self, shape: [usize; 2], ld: Self) -> Option<Matrix> {
        // SAFETY: see `Arguments::new`.
        Some(unsafe { Matrix::new(self.0.cast(), shape, ld.at_least(shape[0])?) })
    }

    pub fn set_reals(self, values: impl IntoIterator<Item = f64>) {
        self.set(values);
    }

    pub fn set_integers(self, values: impl IntoIterator<Item = usize>) {
        self.set(values.into_iter().map(|value| value as c_int));
    }
}

/// The workspace of a call that is no query and has room enough for the host's library.
#[derive(Clone, Copy)]
pub struct Workspace {
    work: Argument,
    length: usize,
    /// A workspace of integers, and the size that it needs.
    integers: Option<(Argument, usize)>,
    info: Argument,
}

impl Workspace {
    pub fn new([work, lwork, info]: [Argument; 3], least: usize) -> Option<Self> {
        let length = lwork.at_least(least)?;
        Some(Self {
            work,
            length,
            integers: None,
            info,
        })
    }

    pub fn with_integers(self, [iwork, liwork]: [Argument; 2], least: usize) -> Option<Self> {
        let integers = Some(liwork.at_least(least).map(|_| (iwork, least))?);
        Some(Self { integers, ..self })
    }

    /// Reports success, and that the workspace had the best size.
    pub fn succeed(self) -> bool {
        self.work.set_reals([self.length as f64]);
        if let Some((iwork, least)) = self.integers {
            iwork.set_integers([least]);
        }
        self.info.set_integers([0]);
        true
    }
}
