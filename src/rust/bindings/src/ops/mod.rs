//! The table of operations. Each has a file here, and a call of `declare_op()` in R.

mod chol;
mod chol2inv;
mod copies;
mod covariance;
mod determinant;
mod distances;
mod distributions;
mod draws;
mod eigen;
mod fetch;
mod fits;
mod fourier;
mod hatvalues;
mod hclust;
mod kmeans;
mod least_squares;
mod margins;
mod neighbours;
mod order;
mod passes;
mod product;
mod qr;
mod reflect;
mod solve;
mod sparse;
mod statistics;
mod svd;
mod sweeps;
mod transpose;
mod triangular;

use crate::plan::Op;
use crate::rapi::{self, SEXP};
use crate::reply::RState;
use crate::threads::ThreadOp;

static OPS: &[&[Op]] = &[
    product::OPS,
    sparse::OPS,
    transpose::OPS,
    passes::OPS,
    distributions::OPS,
    solve::OPS,
    chol::OPS,
    chol2inv::OPS,
    triangular::OPS,
    determinant::OPS,
    covariance::OPS,
    distances::OPS,
    neighbours::OPS,
    eigen::OPS,
    svd::OPS,
    qr::OPS,
    least_squares::OPS,
    reflect::OPS,
    hatvalues::OPS,
    fits::OPS,
    fetch::OPS,
];

static THREAD_OPS: [&[ThreadOp]; 10] = [
    &copies::OPS,
    &covariance::THREAD_OPS,
    &distances::THREAD_OPS,
    &sweeps::OPS,
    &hclust::OPS,
    &draws::OPS,
    &kmeans::OPS,
    &order::OPS,
    &margins::OPS,
    &fourier::OPS,
];

/// An operation, by its back end.
#[derive(Clone, Copy)]
pub enum Entry {
    /// It may leave plain data to the threads.
    Devices(&'static Op, Option<&'static ThreadOp>),
    Threads(&'static ThreadOp),
    /// It stands for another package's function with this full name, and has its plan in R.
    Adapter(&'static str),
    /// It has methods for resident matrices, and nothing else.
    Absent,
}

impl Entry {
    pub fn on_threads(self) -> Option<&'static ThreadOp> {
        match self {
            Self::Devices(_, op) => op,
            Self::Threads(op) => Some(op),
            _ => None,
        }
    }
}

pub fn find(name: &[u8]) -> Entry {
    let on_devices = OPS
        .iter()
        .copied()
        .flatten()
        .find(|op| op.name.as_bytes() == name);
    let on_threads = THREAD_OPS
        .into_iter()
        .flatten()
        .find(|op| op.name.as_bytes() == name);
    let found = on_devices
        .map(|op| Entry::Devices(op, on_threads))
        .or(on_threads.map(Entry::Threads));
    found.unwrap_or(Entry::Absent)
}

/// As [`find`], for one of R's shared strings. The last ones are kept by their address.
pub fn named(name: SEXP) -> Entry {
    static KNOWN: RState<[Option<(SEXP, Entry)>; 251]> = RState::new([None; 251]);
    let place = name as usize % 251;
    match KNOWN.with(|known| known[place]) {
        Some((own, entry)) if own == name => entry,
        // SAFETY: this is R's thread. R never collects a symbol, nor so its name.
        _ => unsafe {
            let kept = rapi::PRINTNAME(rapi::Rf_installChar(name));
            let text = std::ffi::CStr::from_ptr(rapi::R_CHAR(kept));
            let entry = match text.to_str() {
                Ok(full) if full.contains("::") => Entry::Adapter(full),
                _ => find(text.to_bytes()),
            };
            KNOWN.with(|known| known[place] = Some((kept, entry)));
            entry
        },
    }
}
