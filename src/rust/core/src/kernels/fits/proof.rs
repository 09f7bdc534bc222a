//! The known-answer test of the fits. A model with a term for each group fits the groups' means,
//! whatever its law, so the answer needs no iteration on the host.

use super::{Law, Model, Panel, Strided, RUN_ROWS, TILE};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Stream, View};
use crate::{Precision, Result};

/// Enough for several tiles, runs and fits.
const GROUPS: usize = TILE + 1;
const GROUP_ROWS: usize = RUN_ROWS / TILE;
const ROWS: usize = GROUPS * GROUP_ROWS;
const FITS: usize = 3;

/// The predictor of `mean`, the information in one observation, and the deviance of `y`.
fn at_mean(law: Law, mean: f64, y: f64) -> [f64; 3] {
    let gain = |a: f64, b: f64| 2.0 * a * (a / b).ln();
    match law {
        Law::Gaussian => [mean, 1.0, (y - mean).powi(2)],
        Law::Binomial => [
            (mean / (1.0 - mean)).ln(),
            mean * (1.0 - mean),
            gain(y, mean) + gain(1.0 - y, 1.0 - mean),
        ],
        Law::Poisson => [mean.ln(), mean, gain(y, mean) - 2.0 * (y - mean)],
        Law::NegativeBinomial { theta } => [
            mean.ln(),
            mean * theta / (mean + theta),
            gain(y, mean) - gain(y + theta, mean + theta),
        ],
    }
}

pub fn prove(stream: &Stream, law: Law) -> Result<()> {
    let (prec, variant) = (Precision::F64, ("fits", std::mem::discriminant(&law)));
    stream.prove((Family::Solvers, prec), variant, || {
        let (law, centre) = match law {
            Law::NegativeBinomial { .. } => (Law::NegativeBinomial { theta: 2.5 }, 4.0),
            Law::Poisson => (law, 4.0),
            _ => (law, 0.5),
        };
        let model = Model {
            law,
            rows: ROWS,
            terms: GROUPS,
            has_each: true,
            pearson: false,
        };
        let (weight, offset) = (2.0, 0.25);
        let noise = Sample::random(ROWS, FITS, prec, 1);
        let y = Sample::from_fn(ROWS, FITS, |i, j| centre * (1.0 + noise.at(i, j) / 2.0));
        // The last group is the fit's own term.
        let member = |row: usize, group: usize| f64::from(row % GROUPS == group);
        let basis = Sample::from_fn(model.padded_terms(), ROWS, |k, row| {
            member(row, k) * f64::from(k + 1 < GROUPS)
        });
        let terms = Sample::from_fn(GROUPS + 1, GROUPS, |i, j| f64::from(i == j));
        let strided = |cells: &Sample, steps| {
            let view = cells.upload(stream, prec);
            view.map(|view| Strided { view, steps })
        };
        let own = Sample::from_fn(ROWS, 1, |row, _| member(row, GROUPS - 1));
        let panel = Panel {
            model,
            basis: &basis.upload(stream, prec)?,
            terms: &terms.upload(stream, prec)?,
            data: [
                strided(&y, [1, ROWS])?,
                strided(&Sample::from_fn(1, 1, |_, _| weight), [0, 0])?,
                strided(&Sample::from_fn(1, 1, |_, _| offset), [0, 0])?,
                strided(&own, [1, 0])?,
            ],
            work: View::scratch(stream.memory(), FITS, model.work_cells(), prec)?,
            result: View::scratch(stream.memory(), model.result_cells(), FITS, prec)?,
        };
        panel.run(stream)?;
        let found = stream.read(&panel.result)?;
        let is_right = |(fit, found): (usize, &[f64])| {
            let known = |row: usize| {
                let group = (row % GROUPS..ROWS).step_by(GROUPS);
                let mean = group.map(|row| y.at(row, fit)).sum::<f64>() / GROUP_ROWS as f64;
                at_mean(law, mean, y.at(row, fit))
            };
            let deviance = weight * (0..ROWS).map(|row| known(row)[2]).sum::<f64>();
            // The iteration stops short of the limit, and the variances are a step behind.
            let is_group_right = |k: usize| {
                let [predictor, information, _] = known(k);
                let ratio = found[GROUPS + k] * weight * information * GROUP_ROWS as f64;
                (found[k] + offset - predictor).abs() < 1e-7 && (ratio - 1.0).abs() < 1e-3
            };
            (0..GROUPS).all(is_group_right)
                && (found[2 * GROUPS] / deviance - 1.0).abs() < 1e-11
                && found[2 * GROUPS + 1] == ROWS as f64
        };
        Ok(found.chunks(model.result_cells()).enumerate().all(is_right))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_law_gives_its_known_answers() {
        let counts = Law::NegativeBinomial { theta: 1.0 };
        crate::testing::on_stream(None, move |stream| {
            [Law::Gaussian, Law::Binomial, Law::Poisson, counts]
                .into_iter()
                .try_for_each(|law| prove(stream, law))
        });
    }
}
