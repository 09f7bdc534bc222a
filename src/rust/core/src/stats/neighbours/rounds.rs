//! Takes the queries through the devices in batches. The host ranks the lists of one round while the
//! devices make those of the next.

use std::sync::mpsc::channel;
use std::sync::Arc;

use super::pass::Pass;
use super::points::map;
use super::{exact, Problem};
use crate::kernels::neighbours::{Lists, Search};
use crate::matrix::{Placement, Scope};
use crate::plan::cuts;
use crate::runtime::Token;
use crate::{Error, Result};

/// Larger batches fill a device better, and smaller ones leave less to rank after the last round.
const MOST_QUERIES: usize = 1 << 15;
/// The queries that one thread ranks at a time.
const PIECE_QUERIES: usize = 128;

/// Answers the queries with these `rows` whose lists settle them, and returns the others.
pub async fn search(
    scope: &Scope<'_>,
    placement: &Placement,
    problem: &Arc<Problem>,
    pass: Pass,
    rows: &[usize],
) -> Result<Vec<usize>> {
    let (token, pass) = (scope.token, Arc::new(pass));
    let mut shares = Vec::new();
    for (device, band) in placement.bands(rows.len()) {
        if !band.is_empty() {
            let memory = device.memory(token);
            let most = (memory.scratch_bytes() / pass.shape.query_bytes()).clamp(1, MOST_QUERIES);
            let batch = band.len().div_ceil(band.len().div_ceil(most));
            let search = Search::alloc(memory, pass.shape, batch)?;
            shares.push((device, search, rows[band].chunks(batch)));
        }
    }
    // No device starts before all have their memory, so a refusal leaves nothing in flight.
    let order = shuffled(problem.points.count());
    for (device, search, _) in &shares {
        let (search, problem, pass) = (search.clone(), problem.clone(), pass.clone());
        let order = order.clone();
        device.queue(token, &[], move |stream| {
            search.load(stream, &order, &|row, cells| {
                pass.write_point(problem.points.row(row), cells);
            })
        });
    }
    let (mut unsettled, mut made) = (Vec::new(), Vec::<(Vec<usize>, Lists)>::new());
    loop {
        let (sender, answers) = channel();
        for (device, search, batches) in &mut shares {
            let Some(rows) = batches.next().map(<[usize]>::to_vec) else {
                continue;
            };
            let queries = pass.shape.pack(rows.len(), &|n, cells| {
                pass.write_query(problem.queries().row(rows[n]), cells);
            })?;
            let (search, sender) = (search.clone(), sender.clone());
            device.queue(token, &[], move |stream| {
                let lists = search.run(stream, &queries)?;
                // Nobody listens after a cancellation.
                let _ = sender.send((rows, lists));
                Ok(())
            });
        }
        for (rows, lists) in made {
            unsettled.extend(rank(problem, &pass, &rows, &lists, token)?);
        }
        scope.finish().await;
        made = answers.try_iter().collect();
        if made.is_empty() {
            unsettled.sort_unstable();
            return Ok(unsettled);
        }
    }
}

/// Writes the answers that the lists settle, and returns the other rows.
fn rank(
    problem: &Problem,
    pass: &Pass,
    rows: &[usize],
    lists: &Lists,
    token: &Token,
) -> Result<Vec<usize>> {
    let (points, wanted) = (&problem.points, problem.wanted);
    let terms = rows.len() * pass.shape.length * points.columns;
    let pieces = cuts(0..rows.len(), PIECE_QUERIES).collect();
    let unsettled = map(pieces, terms, |piece| {
        let (mut answers, mut unsettled) = (Vec::new(), Vec::new());
        for n in piece {
            let Some(list) = lists.points(n).map(Vec::from_iter) else {
                unsettled.push(rows[n]);
                continue;
            };
            if list.iter().any(|&index| index >= points.count()) {
                return Err(Error::internal("a list of neighbours is not full"));
            }
            let query = problem.queries().row(rows[n]);
            let found = exact::rank(points, problem.measure, query, &list, wanted);
            match pass.settles(query, lists.worst(n), &found[wanted - 1]) {
                true => answers.push((rows[n], found)),
                false => unsettled.push(rows[n]),
            }
        }
        problem.answer(answers, token).map(|()| unsettled)
    })?;
    Ok(unsettled.concat())
}

/// The numbers below `count`, in an order that looks random and is always the same.
fn shuffled(count: usize) -> Arc<Vec<u32>> {
    let (mut order, mut state) = (Vec::from_iter(0..count as u32), 1_u64);
    for last in 1..count {
        state = state.wrapping_mul(0xD134_2543_DE82_EF95).wrapping_add(1);
        order.swap(last, (((state >> 32) * (last as u64 + 1)) >> 32) as usize);
    }
    Arc::new(order)
}
