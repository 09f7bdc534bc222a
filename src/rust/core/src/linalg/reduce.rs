//! Reductions of resident matrices. Each band is reduced where it lies.

use std::sync::mpsc::channel;

use super::{transfer, Band, Resident};
use crate::kernels::copy::Mode;
use crate::kernels::reduce::{Margin, Reduce, Reduction, TALLY};
use crate::kernels::which::which;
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
        if margin == Margin::Rows || bands.len() == 1 {
            return bands.into_iter().try_for_each(|band| {
                let rows = match margin {
                    Margin::Rows => band.rows.clone(),
                    _ => 0..to.rows,
                };
                let (from, to) = (band.view.clone(), to.window(rows, 0..to.cols));
                deliver(&band.view, to, token, move |stream, to| {
                    reduce.run(stream, &from, to)
                })
            });
        }

        let room = |band: &Band, cols: usize| {
            View::alloc(band.device(), to.rows, cols, self.prec.accumulator())
        };
        let all = room(bands[0], TALLY * bands.len())?;
        let mut tallies = Vec::new();
        for band in &bands {
            let (from, tally) = (band.view.clone(), room(band, TALLY)?);
            tallies.push(tally.clone());
            band.device()
                .queue(token, &[&tally.buffer.clone()], move |stream| {
                    reduce.run(stream, &from, &tally)
                });
        }
        for (at, tally) in tallies.iter().enumerate() {
            let place = all.window(0..to.rows, TALLY * at..TALLY * (at + 1));
            transfer::copy(tally, &place, Mode::PLAIN, token);
        }
        let whole = to.window(0..to.rows, 0..to.cols);
        deliver(&bands[0].view, whole, token, move |stream, to| {
            reduce.merge(stream, &all, to)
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
                which(stream, &view, find_na, |at| {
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
