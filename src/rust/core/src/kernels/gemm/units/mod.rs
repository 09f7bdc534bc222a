//! Products on a device's matrix units, and doubles by integer arithmetic. docs/precision.md
//! has the design and its error bounds.
//!
//! Each engine packs its factors into padded *planes*, multiplies those with one kernel that has
//! no edge cases, and finishes the sums into the result.

mod blocks;
mod choice;
mod engine;
mod factor;
mod floats;
mod moduli;
mod residues;
mod survey;
mod unit;

pub use choice::{emulation_efficiency, engine};
