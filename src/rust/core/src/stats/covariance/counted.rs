//! Kendall's statistics, and Spearman's on each pair's own rows. Neither is a product of columns, so
//! one device counts them pair by pair.

use super::centre::Kind;
use super::observations::observations;
use super::sides::{meets_constant, Sides};
use super::{Covariance, Covariances, Missing};
use crate::blas::reduce::{extremes, Extremes};
use crate::kernels::copy::Mode;
use crate::kernels::rank_pairs::{RankPairs, Ranks, Statistic};
use crate::kernels::reduce::Margin;
use crate::matrix::{MatrixMut, MatrixRef, Placement, Resident, Scope, Workspace};
use crate::Result;

pub async fn covariance(
    scope: &Scope<'_>,
    job: &Covariance,
    statistic: Statistic,
    to: &MatrixMut,
) -> Result<Covariances> {
    let given = job.sides();
    let [[rows, height], [_, width]] = given.both().map(MatrixRef::shape);
    if rows < 2 {
        return Ok(Covariances::TooFewRows);
    }
    let workspace = Workspace::new(scope, &Vec::from_iter(given.iter()), height)?;
    let (device, token) = (&workspace.device, scope.token);
    let output = workspace.output(height, width, to.clone())?;
    // Sorting holds two more copies of a matrix. Work with no room for them ends before an upload.
    let on_host = given.iter().filter(|side| side.resident().is_none());
    let cols = on_host.map(|side| side.shape()[1]).sum::<usize>() + 2 * height.max(width);
    let memory = device.memory(token);
    memory.require_room(rows * cols * workspace.prec.bytes())?;

    let placement = Placement::single(device);
    let Some(ranks) = observations(scope, job, &placement, workspace.prec).await? else {
        return Ok(Covariances::TooFewRows);
    };
    let is_pairwise = job.missing == Missing::Pairwise;
    let kinds = match is_pairwise {
        true => None,
        false => Some(ranks.map(async |x| column_kinds(scope, x).await).await?),
    };
    let mut columns = kinds.iter().flat_map(Sides::iter).flatten();
    if job.missing == Missing::Refuse && columns.any(|kind| kind.has_missing) {
        return Ok(Covariances::HasMissing);
    }

    let in_singles = async |x: &Resident| {
        let singles = Ranks::alloc(memory, x.rows, x.cols)?;
        x.read(0..x.rows, 0..x.cols, singles.view(), Mode::PLAIN, token);
        Ok(singles)
    };
    let Sides { x, y } = ranks.map(in_singles).await?;
    let pairs = RankPairs {
        x,
        y,
        statistic,
        correlates: job.correlates,
        is_pairwise,
    };
    let (room, view) = (pairs.room(memory)?, output.view.clone());
    let count = move |stream: &_| pairs.run(stream, &room, &view);
    let constant_pairs = scope.ask(device, count).await?;
    token.clear_bands();
    token.note_band(device.id, 0..height, scope.precision(given.iter()));
    workspace.deliver(output)?;
    let zero_deviations = match &kinds {
        Some(kinds) => u64::from(job.correlates && meets_constant(kinds)),
        None => constant_pairs,
    };
    Ok(Covariances::Computed { zero_deviations })
}

async fn column_kinds(scope: &Scope<'_>, ranks: &Resident) -> Result<Vec<Kind>> {
    let kind = |seen: Extremes| Kind {
        has_missing: seen.na || seen.nan,
        is_constant: seen.finite.is_some_and(|[least, most]| least == most),
    };
    let seen = extremes(scope, ranks, Margin::Columns).await?;
    Ok(seen.into_iter().map(kind).collect())
}
