//! Statistical routines, made of the products, formulas and reductions below them.

pub mod argmax;
pub mod covariance;
pub mod distance;
pub mod distribution;
pub mod fits;
mod infinite_terms;
pub mod square_form;
mod steps;
pub mod svd;
