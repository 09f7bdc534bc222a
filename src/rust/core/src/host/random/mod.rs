//! R's random numbers, bit for bit.
//!
//! Stepping the generator takes far less time than making draws of its words. So one thread finds
//! the state at which each piece of the result starts, and all then draw their pieces.

mod beta;
mod draws;
mod gamma;
mod inversion;
mod laws;
mod poisson;
mod source;
mod starts;
mod twister;

pub use laws::Law;
pub use twister::Twister;

use super::filled::Filled;
use super::team::{Finished, Pieces, Team};
use crate::runtime::Run;
use draws::Draws;
use starts::{starts, LEAST_PIECE};

/// Fills `out` with draws for two recycled `parameters`, neither of them empty. The generator is
/// of no use after a failure.
pub fn draw(
    team: &Team,
    law: Law,
    parameters: [Run; 2],
    twister: &mut Twister,
    out: Filled,
) -> Finished<()> {
    let (draws, pieces) = (
        Draws { law, parameters },
        Pieces::new(out.len(), LEAST_PIECE),
    );
    let Some(starts) = starts(team, draws, twister, out.len())? else {
        return (0..pieces.count()).try_for_each(|n| {
            (n > 0).then(|| team.look()).transpose()?;
            draws.fill(twister, pieces.get(n), out)
        });
    };
    let mut ends = team.map(starts.len(), |n| {
        let (mut own, places) = starts[n].clone();
        draws.fill(&mut own, places, out).map(|()| own)
    })?;
    ends.pop().into_iter().for_each(|end| *twister = end);
    Ok(())
}
