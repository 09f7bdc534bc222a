//! Reductions of resident matrices. Each band is reduced where it lies.

use std::sync::mpsc::channel;

use super::{transfer, Band, Resident};
use crate::kernels::copy::Mode;
use crate::kernels::reduce::{Margin, Reduce, Reduction, TALLY};
use crate::kernels::which::which;
use crate::plan::cuts;
use crate::runtime::{reserve, HostResult, Scales, Stream, Token, View};
use crate::Result;

/// Queues `work`, which writes a new view of the result's shape, and that view's download.
fn deliver(
    near: &View,
    to: HostResult,
    token: &Token,
    work: impl FnOnce(&Stream, &View) -> Result<()> + Send + 'static,
) -> Result<()> {
    let view = View::alloc(near.device(), to.rows, to.cols, near.prec.accumulator())?;
    near.device().queue(token, &[], move |stream| {
        work(stream, &view)?;
        stream.when_written(&view.clone(), move |stream| {
            stream.download(&view, &Scales::default(), &to)
        })
    });
    Ok(())
}

/// Queues the reduction of `views`, each of which has some of the terms of every result.
fn reduce_views(reduce: Reduce, views: Vec<View>, to: HostResult, token: &Token) -> Result<()> {
    let first = views[0].clone();
    if views.len() == 1 {
        return deliver(&views[0], to, token, move |stream, to| {
            reduce.run(stream, &first, to)
        });
    }
    let room = |near: &View, cols: usize| {
        View::alloc(near.device(), to.rows, cols, reduce.prec.accumulator())
    };
    let all = room(&first, TALLY * views.len())?;
    let mut tallies = Vec::new();
    for from in views {
        let (device, tally) = (from.device().clone(), room(&from, TALLY)?);
        tallies.push(tally.clone());
        device.queue(token, &[&tally.buffer.clone()], move |stream| {
            reduce.run(stream, &from, &tally)
        });
    }
    for (at, tally) in tallies.iter().enumerate() {
        let place = all.window(0..to.rows, TALLY * at..TALLY * (at + 1));
        transfer::copy(tally, &place, Mode::PLAIN, token);
    }
    deliver(&first, to, token, move |stream, to| {
        reduce.merge(stream, &all, to)
    })
}

impl Resident {
    fn filled_bands(&self) -> impl Iterator<Item = &Band> {
        self.bands.iter().filter(|band| !band.view.is_empty())
    }

    /// Writes a row of `to` for each result: see [`Reduction`]. The matrix must have cells.
    pub fn reduce(
        &self,
        reduction: Reduction,
        margin: Margin,
        skip_na: bool,
        to: &HostResult,
        token: &Token,
    ) -> Result<()> {
        self.note(token);
        let reduce = Reduce {
            reduction,
            margin,
            skip_na,
            terms: self.rows * self.cols / to.rows,
            prec: self.prec,
        };
        let bands: Vec<_> = self.filled_bands().collect();
        // As many results at a time as one buffer holds the tallies of.
        let largest = bands
            .iter()
            .map(|band| band.device().largest_buffer())
            .min();
        let tally_bytes = TALLY * bands.len() * self.prec.accumulator().bytes();
        let most = largest.unwrap_or(0) / tally_bytes;
        if margin == Margin::Rows {
            for band in bands {
                for rows in cuts(band.rows.clone(), most) {
                    let from = band.window(&rows, 0..self.cols);
                    reduce_views(reduce, vec![from], to.window(rows, 0..to.cols), token)?;
                }
            }
            return Ok(());
        }
        cuts(0..to.rows, most).try_for_each(|results| {
            let cols = match margin {
                Margin::Whole => 0..self.cols,
                _ => results.clone(),
            };
            let views = bands
                .iter()
                .map(|band| band.window(&band.rows, cols.clone()));
            reduce_views(
                reduce,
                views.collect(),
                to.window(results, 0..to.cols),
                token,
            )
        })
    }

    /// Queues a search for the cells that are true, or else missing. Returns the job that collects
    /// their positions, in order and counted from 1.
    pub fn which(
        &self,
        find_na: bool,
        token: &Token,
    ) -> impl FnOnce(&Stream) -> Result<Vec<f64>> + Send + 'static {
        self.note(token);
        let search = |band: &Band| {
            let (sender, receiver) = channel();
            let (Band { rows, view }, height) = (band.clone(), self.rows);
            band.device().queue(token, &[], move |stream| {
                let (mut found, gap) = (Vec::new(), height - rows.len());
                let mut room = Ok(());
                which(stream, &view, find_na, &mut |at| {
                    let skipped = if gap == 0 { 0 } else { at / rows.len() * gap };
                    if room.is_ok() {
                        let place = (rows.start + at + skipped + 1) as f64;
                        room = reserve(&mut found, 1).map(|()| found.push(place));
                    }
                })?;
                room?;
                // Nobody listens after a cancellation.
                let _ = sender.send(found);
                Ok(())
            });
            receiver
        };
        let searches: Vec<_> = self.filled_bands().map(search).collect();
        move |stream| {
            let mut positions = Vec::new();
            for search in &searches {
                match stream.receive(search)? {
                    found if positions.is_empty() => positions = found,
                    found => {
                        reserve(&mut positions, found.len()).map(|()| positions.extend(found))?
                    }
                }
            }
            positions.sort_unstable_by(f64::total_cmp);
            Ok(positions)
        }
    }
}
