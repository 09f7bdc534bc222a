//! Fills a matrix with scaled or reordered columns, or with reflectors.

use super::{kernel, THREADS};
use crate::kernels::known_answers::Sample;
use crate::kernels::runs::{runs, CELL_COST};
use crate::runtime::{Family, Launch, Push, Stream, View};
use crate::Result;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Zero,
    Identity,
    /// Column `order[j]` of `from`, times `factors[j]`. With no order, `from` may be the destination.
    Columns {
        from: &'a View,
        order: Option<&'a [usize]>,
        factors: &'a [f64],
    },
    /// The destination's own upper triangle, with each column times its factor.
    Upper {
        factors: &'a [f64],
    },
    /// Column `j` has zeros, then `heads[j]` in row `j + shift`, and then the cells of `packed`, or of
    /// its transpose. `heads` is a row.
    Reflectors {
        packed: &'a View,
        transposed: bool,
        heads: &'a View,
        shift: usize,
    },
    /// Half of each of these cells, or 1 for a 0.
    Halves(&'a View),
}

pub fn assign(stream: &Stream, to: &View, source: Source<'_>) -> Result<()> {
    if to.is_empty() {
        return Ok(());
    }
    prove(stream, to)?;
    let column = |values: &[f64]| stream.column(values, to.prec);
    let (mut from, mut order, mut factors) = (to, None, to.clone());
    let (mut steps, mut shift) = ([1, to.ld], 0);
    let code = match source {
        Source::Zero | Source::Identity => {
            shift = usize::from(matches!(source, Source::Identity));
            0
        }
        Source::Columns {
            from: given,
            order: places,
            factors: scales,
        } => {
            let places = places.map(|all| Vec::from_iter(all.iter().map(|&j| j as f64)));
            order = places.map(|places| column(&places)).transpose()?;
            (from, steps, factors) = (given, [1, given.ld], column(scales)?);
            1
        }
        Source::Upper { factors: scales } => {
            factors = column(scales)?;
            2
        }
        Source::Reflectors {
            packed,
            transposed,
            heads,
            shift: below,
        } => {
            steps = if transposed {
                [packed.ld, 1]
            } else {
                [1, packed.ld]
            };
            (from, factors, shift) = (packed, heads.clone(), below);
            3
        }
        Source::Halves(given) => {
            (from, steps) = (given, [1, given.ld]);
            4
        }
    };
    let height = to.rows.next_power_of_two().min(THREADS);
    let places = order.as_ref().unwrap_or(to);
    let numbers = [
        to.ld,
        steps[0],
        steps[1],
        factors.ld,
        to.rows,
        to.cols,
        height.ilog2() as usize,
        code,
        order.is_some().into(),
        shift,
    ];
    let push = Push::of([to, from, places, &factors], numbers);
    let pipeline =
        kernel("assign columns", to.prec, include_str!("columns.glsl")).pipeline(stream)?;
    let groups = to.rows.div_ceil(height) * to.cols.div_ceil(THREADS / height);
    runs(stream, groups, CELL_COST * THREADS as f64).try_for_each(|run| {
        stream.launch(&Launch {
            name: "assign columns",
            pipeline: &pipeline,
            push: push.clone().uint(run.first),
            groups: run.groups,
            reads: &[&from.buffer, &places.buffer, &factors.buffer],
            writes: &[&to.buffer],
            work: run.work,
        })
    })
}

fn prove(stream: &Stream, like: &View) -> Result<()> {
    let prec = like.prec;
    stream.prove((Family::Solvers, prec), "assign columns", || {
        let x = Sample::random(300, 3, prec, 1);
        let (from, to) = (&x.upload(stream, prec)?, x.upload(stream, prec)?);
        let (order, factors) = ([2, 0, 1], &[2.0, -1.0, 0.25]);
        assign(
            stream,
            &to,
            Source::Columns {
                from,
                order: Some(&order),
                factors,
            },
        )?;
        Sample::from_fn(300, 3, |i, j| x.at(i, order[j]) * factors[j]).is_in(stream, &to, 0.0)
    })
}
