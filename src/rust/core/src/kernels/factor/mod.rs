//! The steps of factorisations and solves that are not matrix products. All work in place, in
//! single or double precision.

mod arrange;
pub mod cholesky;
mod column_norms;
mod common;
mod lu_panel;
mod lu_tournament;
pub mod triangular;

pub use arrange::{arrange, Pattern};
pub use column_norms::column_norms;
pub use lu_panel::{LuPanels, PANEL};
pub use lu_tournament::LuTournament;
