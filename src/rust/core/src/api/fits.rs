//! Many generalised linear models on one design.

use super::call::Call;
use super::context::{Context, Options};
pub use crate::kernels::fits::{Law, Model, MOST_ROWS as MOST_FIT_ROWS, MOST_TERMS};
use crate::runtime::HostResult;
use crate::stats;
pub use crate::stats::fits::{Fits, Observed};

/// Writes a column of [`Model::result_cells`] for each fit, in double precision. A fit that might
/// not agree with R's `glm.fit()` has NaN throughout.
pub fn fits(context: &Context, job: Fits, to: HostResult, options: &Options) -> Call<()> {
    context.call(options, async move |scope| {
        stats::fits::fits(scope, job, &to)
    })
}
