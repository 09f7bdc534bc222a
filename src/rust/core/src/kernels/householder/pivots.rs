//! Finds the order in which a pivoted QR factorisation takes the columns.

use super::kernel;
use crate::kernels::known_answers::Sample;
use crate::kernels::spread;
use crate::runtime::{Family, Launch, Push, Stream, View, Work};
use crate::{Precision, Result};

/// After this many steps the host looks whether any column is left.
const STEPS_BETWEEN_LOOKS: usize = 256;

/// Which column comes next. A column's score is the norm of what is left of it, times its weight.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// The one with the largest score, as in LAPACK.
    Largest,
    /// The next one with at least this score, as in R's LINPACK.
    NextAbove(f64),
}

/// The columns that are chosen, one for each row of `a` or until none is left. This destroys `a`.
pub fn choose_pivots(stream: &Stream, a: &View, weights: &[f64], rule: Rule) -> Result<Vec<usize>> {
    prove(stream, a.prec)?;
    let state =
        Sample::from_fn(3, a.cols, |i, j| [0.0, weights[j], j as f64][i]).upload(stream, a.prec)?;
    let steps = a.rows.min(a.cols);
    let chosen = View::scratch(stream.memory(), steps, 1, a.prec)?;
    let pipeline = kernel("QR pivots", a.prec, include_str!("pivots.glsl")).pipeline(stream)?;
    let (choice, least) = match rule {
        Rule::Largest => (2, 0.0),
        Rule::NextAbove(least) => (3, least),
    };
    let launch = |step, task, groups: usize| {
        stream.launch(&Launch {
            name: "QR pivots",
            pipeline: &pipeline,
            push: Push::of([a, &state, &chosen], [a.ld, a.rows, a.cols, step, task])
                .real(least, a.prec),
            groups: spread(groups),
            reads: &[],
            writes: &[&a.buffer, &state.buffer, &chosen.buffer],
            work: Some(Work::streaming(6.0 * (groups * (a.rows - step)) as f64)),
        })
    };
    launch(0, 0, a.cols)?;
    stream.token().expect_steps(steps);
    let mut found = Vec::new();
    for step in 0..steps {
        launch(step, choice, 1)?;
        launch(step, 1, a.cols)?;
        stream.token().step();
        if (step + 1) % STEPS_BETWEEN_LOOKS == 0 || step + 1 == steps {
            let all = stream.read(&chosen.window(0..step + 1, 0..1))?.into_iter();
            found = all
                .map(|j| j as usize)
                .take_while(|&j| j < a.cols)
                .collect();
            if found.len() <= step {
                break;
            }
        }
    }
    Ok(found)
}

/// The second column is a multiple of the first, and the last is their sum with the third.
fn prove(stream: &Stream, prec: Precision) -> Result<()> {
    stream.prove((Family::Solvers, prec), "QR pivots", || {
        let x = Sample::random(150, 3, prec, 1);
        let mixed = |i, j| {
            [
                x.at(i, 0),
                2.0 * x.at(i, 0),
                x.at(i, 1),
                x.at(i, 2),
                x.at(i, 0) + x.at(i, 1),
            ][j]
        };
        let a = Sample::from_fn(150, 5, mixed).upload(stream, prec)?;
        let rule = Rule::NextAbove(1e3 * prec.roundoff());
        Ok(choose_pivots(stream, &a, &[1.0; 5], rule)? == [0, 2, 3])
    })
}
