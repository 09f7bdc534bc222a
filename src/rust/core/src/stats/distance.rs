//! Distances between the rows of matrices.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc::channel;
use std::sync::Arc;

use super::infinite_terms::infinite_terms;
use crate::kernels::distance::{Metric, Pairs, TILE};
use crate::matrix::{MatrixMut, MatrixRef, Resident, Scope};
use crate::plan::bands::{bands, triangle_bands};
use crate::plan::cuts;
use crate::runtime::{Device, Family, HostResult, Scales, Stream, Token, View};
use crate::{Error, Precision, Result};

/// One panel of a host result is computed while another is downloaded.
const PANEL_BUFFERS: usize = 2;

/// From each row of `x` to each row of `y`, or else of `x`.
pub struct Distances {
    pub x: MatrixRef,
    pub y: Option<MatrixRef>,
    pub metric: Metric,
    /// Whether the result is one column on the host, with only the cells below the diagonal. It
    /// cannot go with `y`.
    pub packed: bool,
}

/// How many terms the distances have, with one for each column of each pair of rows.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub all: f64,
    /// Those that [`Metric::Binary`] leaves out for an infinity, and not for a missing value.
    pub infinite: f64,
}

/// A host result is downloaded as it is computed, so that it need not fit on a device.
pub async fn distances(scope: &Scope<'_>, job: &Distances, to: &MatrixMut) -> Result<Terms> {
    let operands = || [&job.x].into_iter().chain(&job.y);
    let [[rows, depth], [cols, y_depth]] =
        [&job.x, job.y.as_ref().unwrap_or(&job.x)].map(MatrixRef::shape);
    let can_pack = job.y.is_none() && matches!(to, MatrixMut::Host(_));
    if depth != y_depth || (job.packed && !can_pack) {
        return Err(Error::Input(
            "These matrices have no such distances.".into(),
        ));
    }
    let layout = Layout {
        rows,
        packed: job.packed,
    };
    to.require_shape(if job.packed {
        [layout.start(cols), 1]
    } else {
        [rows, cols]
    })?;
    let (placement, prec) = (scope.placement(operands())?, scope.precision(operands()));
    let on_devices = |x: &MatrixRef| match x {
        MatrixRef::Resident(x) => Ok(x.clone()),
        // Nothing is computed in half precision, so nothing is rounded to it.
        MatrixRef::Host(x) => Resident::upload(x, prec.accumulator(), &placement, scope.token),
    };
    let points = Points {
        x: on_devices(&job.x)?,
        y: job.y.as_ref().map(on_devices).transpose()?,
        metric: job.metric,
        prec,
    };
    let pairs = match job.y {
        Some(_) => rows as f64 * cols as f64,
        None => rows as f64 * (rows as f64 - 1.0) / 2.0,
    };
    let all = pairs * depth as f64;
    let infinite = match job.metric {
        Metric::Binary if all > 0.0 => infinite_terms(scope, &points.x, points.y.as_ref()).await?,
        _ => 0.0,
    };
    scope.token.clear_bands();
    match to {
        MatrixMut::Host(to) => points.download(layout, to, scope.token)?,
        MatrixMut::Resident(_) => to.deliver(points.resident(scope).await?, scope.token)?,
    }
    Ok(Terms { all, infinite })
}

struct Points {
    x: Resident,
    y: Option<Resident>,
    metric: Metric,
    prec: Precision,
}

impl Points {
    fn other(&self) -> &Resident {
        self.y.as_ref().unwrap_or(&self.x)
    }

    /// The columns of a block of either matrix, such that one buffer of `device` holds it.
    fn block_width(&self, device: &Device) -> usize {
        let column_bytes = self.x.rows.max(self.other().rows) * self.prec.accumulator().bytes();
        device.largest_buffer() / column_bytes.max(1)
    }

    /// These rows of `matrix` on `device`, as blocks of columns.
    fn blocks(
        &self,
        (matrix, rows): (&Resident, Range<usize>),
        device: &Arc<Device>,
        token: &Token,
    ) -> Result<Vec<View>> {
        cuts(0..matrix.cols, self.block_width(device))
            .chain((matrix.cols == 0).then_some(0..0))
            .map(|cols| matrix.window(rows.clone(), cols, device, self.prec.accumulator(), token))
            .collect()
    }

    fn in_passes(&self, device: &Device) -> bool {
        self.x.cols > self.metric.pass_depth().min(self.block_width(device))
    }

    fn tallies(&self, device: &Arc<Device>, cells: usize, token: &Token) -> Result<Option<View>> {
        let prec = self.metric.tally(self.prec.accumulator());
        self.in_passes(device)
            .then(|| View::alloc(device.memory(token), cells, 1, prec))
            .transpose()
    }

    /// The full matrix, on the devices of `x`.
    async fn resident(&self, scope: &Scope<'_>) -> Result<Resident> {
        let token = scope.token;
        let (sums, placement) = (self.prec.accumulator(), &self.x.placement);
        let (metric, in_passes) = (self.metric, self.in_passes(&placement.devices[0]));
        let test = move |stream: &Stream| metric.prove(stream, sums, in_passes);
        scope
            .prove(placement, Family::Distances, sums, test)
            .await?;
        let other = self.other();
        let result = Resident::alloc(self.x.rows, other.rows, sums, placement, token)?;
        placement.note(result.rows, self.prec, token);
        let mut y: Vec<View> = Vec::new();
        for band in result.filled_bands() {
            let (device, rows) = (band.device(), band.rows.clone());
            if !y
                .first()
                .is_some_and(|block| Arc::ptr_eq(block.device(), device))
            {
                y = self.blocks((other, 0..other.rows), device, token)?;
            }
            let origins = self.y.is_none().then_some([rows.start, 0]);
            let (x, y) = (self.blocks((&self.x, rows), device, token)?, y.clone());
            let tallies = self.tallies(device, band.view.len(), token)?;
            band.fill(token, move |stream, to| {
                let pairs = Pairs {
                    x: &x,
                    y: &y,
                    metric,
                    origins,
                    packed: false,
                };
                pairs.run(stream, to, tallies.as_ref())
            });
        }
        result.moved(placement, self.prec, token)
    }

    fn download(&self, layout: Layout, to: &HostResult, token: &Token) -> Result<()> {
        let (sums, placement) = (self.prec.accumulator(), &self.x.placement);
        let (rows, cols) = (self.x.rows, self.other().rows);
        let mut shares = Vec::new();
        for (device, band) in placement
            .devices
            .iter()
            .zip(layout.bands(cols, &placement.weights))
        {
            token.note_band(device.id, band.clone(), self.prec);
            let panels = layout.panels(band, device.memory(token).scratch_bytes() / sums.bytes());
            let Some(cells) = panels.iter().map(|cols| layout.cells(cols).len()).max() else {
                continue;
            };
            let x = self.blocks((&self.x, 0..rows), device, token)?;
            shares.push(Share {
                y: match &self.y {
                    Some(y) => Some(self.blocks((y, 0..cols), device, token)?),
                    None => None,
                },
                buffers: (0..panels.len().min(PANEL_BUFFERS))
                    .map(|_| View::alloc(device.memory(token), cells, 1, sums))
                    .collect::<Result<_>>()?,
                tallies: self.tallies(device, cells, token)?,
                metric: self.metric,
                to: to.clone(),
                x,
                layout,
                panels,
            });
        }
        // No device starts before all have their memory, so a refusal leaves nothing in flight.
        for share in shares {
            token.expect_steps(share.panels.len());
            let device = share.x[0].device().clone();
            device.queue(token, &[], move |stream| share.run(stream));
        }
        Ok(())
    }
}

/// Where the columns of a host result lie.
#[derive(Clone, Copy)]
struct Layout {
    rows: usize,
    packed: bool,
}

impl Layout {
    fn start(self, col: usize) -> usize {
        col * self.rows - if self.packed { col * (col + 1) / 2 } else { 0 }
    }

    fn cells(self, cols: &Range<usize>) -> Range<usize> {
        self.start(cols.start)..self.start(cols.end)
    }

    fn first_row(self, col: usize) -> usize {
        if self.packed {
            col
        } else {
            0
        }
    }

    /// Bands of columns whose areas follow `weights`.
    fn bands(self, cols: usize, weights: &[f64]) -> Vec<Range<usize>> {
        if !self.packed {
            return bands(cols, weights);
        }
        // Read from its end, a lower triangle is an upper one.
        let reversed: Vec<f64> = weights.iter().rev().copied().collect();
        let upper = triangle_bands(cols, &reversed).into_iter().rev();
        upper
            .map(|band| cols - band.end..cols - band.start)
            .collect()
    }

    /// Runs of columns with up to `cells` cells each, or single columns. None is empty.
    fn panels(self, mut cols: Range<usize>, cells: usize) -> Vec<Range<usize>> {
        let mut panels = Vec::new();
        while !self.cells(&cols).is_empty() {
            let width = cells / (self.rows - self.first_row(cols.start));
            let width = if width > TILE {
                width - width % TILE
            } else {
                width.max(1)
            };
            let end = cols.end.min(cols.start + width);
            panels.push(cols.start..end);
            cols.start = end;
        }
        panels
    }
}

/// One device's part of a host result.
struct Share {
    x: Vec<View>,
    y: Option<Vec<View>>,
    metric: Metric,
    layout: Layout,
    panels: Vec<Range<usize>>,
    buffers: VecDeque<View>,
    tallies: Option<View>,
    to: HostResult,
}

impl Share {
    fn run(mut self, stream: &Stream) -> Result<()> {
        let (release, released) = channel();
        for cols in self.panels {
            let buffer = match self.buffers.pop_front() {
                Some(buffer) => buffer,
                None => stream.receive(&released)?,
            };
            let (cells, top) = (self.layout.cells(&cols), self.layout.first_row(cols.start));
            let panel = buffer.window(0..cells.len(), 0..1);
            let rows_of = |blocks: &[View], rows: Range<usize>| -> Vec<View> {
                blocks
                    .iter()
                    .map(|block| block.window(rows.clone(), 0..block.cols))
                    .collect()
            };
            let to = match self.layout.packed {
                true => self.to.window(cells, 0..1),
                false => self.to.window(0..self.layout.rows, cols.clone()),
            };
            let pairs = Pairs {
                x: &rows_of(&self.x, top..self.layout.rows),
                origins: self.y.is_none().then_some([top, cols.start]),
                y: &rows_of(self.y.as_ref().unwrap_or(&self.x), cols),
                metric: self.metric,
                packed: self.layout.packed,
            };
            pairs.run(stream, &panel, self.tallies.as_ref())?;
            let (panel, release) = (panel.reshaped(to.rows(), to.cols()), release.clone());
            stream.when_written(&panel.clone(), move |stream| {
                stream.download(&panel, &Scales::default(), &to)?;
                stream.token().step();
                let _ = release.send(buffer);
                Ok(())
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Distances, Layout, Metric};
    use crate::api::distances;
    use crate::testing::*;

    #[test]
    fn distances_match_their_formula() {
        for_each_setting(|test| {
            let (x, y) = (
                test.rounded(random(70, 9, 1)),
                test.rounded(random(33, 9, 2)),
            );
            let job = Distances {
                x: test.operand(&x),
                y: Some(test.operand(&y)),
                metric: Metric::Euclidean,
                packed: false,
            };
            let to = test.result(70, 33);
            test.run(distances(test.context, job, to.clone(), &test.options));
            let expected = from_fn(70, 33, |i, j| {
                (0..9)
                    .map(|k| (x.at(i, k) - y.at(j, k)).powi(2))
                    .sum::<f64>()
                    .sqrt()
            });
            test.assert_residual(&test.fetch(to), &expected, norm(&expected), 9);
        });
    }

    #[test]
    fn panels_cover_every_cell_once_and_keep_to_their_size() {
        for packed in [false, true] {
            for (rows, limit) in [(0, 9), (1, 9), (2, 1), (129, 100), (1031, 70_000)] {
                let (layout, mut next) = (Layout { rows, packed }, 0);
                for band in layout.bands(rows, &[1.0, 0.0, 3.0]) {
                    for panel in layout.panels(band, limit) {
                        let cells = layout.cells(&panel);
                        assert!(cells.start == next && !cells.is_empty());
                        assert!(cells.len() <= limit || panel.len() == 1);
                        next = cells.end;
                    }
                }
                let below = rows * rows.saturating_sub(1) / 2;
                assert_eq!(next, if packed { below } else { rows * rows });
            }
        }
    }
}
