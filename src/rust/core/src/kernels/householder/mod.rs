//! The steps of orthogonal factorisations that are not matrix products.
//!
//! They add squares as they come, so their matrices must first be scaled to entries of about 1.

mod columns;
mod condense;
mod extended;
mod panel;
mod pivots;
mod short;

pub use columns::{assign, Source};
pub use condense::{bidiagonalise, tridiagonalise};
pub use extended::reflect_extended;
pub use panel::{Convention, QrPanels, PANEL};
pub use pivots::{choose_pivots, Rule};
pub use short::SHORT_ROWS;

use super::Kernel;
use crate::Precision;

const THREADS: usize = 128;
/// The columns that one workgroup reads side by side.
const STRIP: usize = 32;

fn kernel<'a>(name: &'a str, prec: Precision, code: &'static str) -> Kernel<'a> {
    Kernel::new(name, prec)
        .define("THREADS", THREADS)
        .define("STRIP", STRIP)
        .exact()
        .code(include_str!("common.glsl"))
        .code(code)
}
