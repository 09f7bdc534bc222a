//! Nearest neighbours.

use super::call::Call;
use super::context::{Context, Options};
use crate::runtime::HostResult;
use crate::stats;
pub use crate::stats::neighbours::{Fault, Measure, Neighbours, Queries, Searched};

/// Writes a row for each query, with the `indices` of its neighbours from 1 and their `distances`.
/// The nearest comes first, and a tie goes to the lower index.
///
/// With host matrices and no devices, it runs on the host's threads and gives the same bits.
pub fn neighbours(
    context: &Context,
    job: Neighbours,
    indices: HostResult,
    distances: HostResult,
    options: &Options,
) -> Call<Searched> {
    context.call(options, async move |scope| {
        stats::neighbours::neighbours(scope, &job, [indices, distances]).await
    })
}
