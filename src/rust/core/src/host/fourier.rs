//! Discrete Fourier transforms of any length, along any number of an array's dimensions.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use rustfft::{Fft, FftDirection, FftPlanner};

use super::team::{Finished, Pieces, Team, Unfinished};
use crate::runtime::{prefer_huge_pages, require_host_memory, try_collect, Run};

pub type Complex = rustfft::num_complex::Complex<f64>;

/// Lines whose cells are far apart are copied this many at a time.
const LINES_AT_ONCE: usize = 8;
/// From this length on, a line is transformed as a matrix, so that threads can share it.
const LONG: usize = 1 << 16;
const LEAST_CELLS: usize = 1 << 14;
/// No sum of values below this overflows.
const LARGEST: f64 = 1e280;
const KEPT_PLANS: usize = 12;
/// A plan for a length with a large prime factor takes up to this many bytes for each cell.
const PLAN_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub enum Signal<'a> {
    Real(Run<'a>),
    Complex(&'a [Complex]),
}

impl Signal<'_> {
    #[inline(always)]
    fn at(self, place: usize) -> Complex {
        match self {
            Self::Real(values) => values.at(place).into(),
            Self::Complex(cells) => cells[place],
        }
    }
}

/// Where `NA` and infinities spread depends on the method.
fn require_finite(cells: &[Complex]) -> Finished<()> {
    let is_usual = |cell: &Complex| (cell.re.abs() <= LARGEST) & (cell.im.abs() <= LARGEST);
    let is_usual = cells.iter().fold(true, |all, cell| all & is_usual(cell));
    let problem = Unfinished::Undecided("there are missing, infinite or huge values");
    is_usual.then_some(()).ok_or(problem)
}

/// The result, of which each thread takes parts that no other does meanwhile.
#[derive(Clone, Copy)]
struct Shared(*mut Complex, usize);

// SAFETY: see `Shared::part`.
unsafe impl Sync for Shared {}

impl Shared {
    /// # Safety
    /// Nothing else may use these places while the slice lives.
    unsafe fn part<'a>(self, places: Range<usize>) -> &'a mut [Complex] {
        assert!(places.start <= places.end && places.end <= self.1);
        // SAFETY: the places lie in the result, and the caller vouches for the rest.
        unsafe { std::slice::from_raw_parts_mut(self.0.add(places.start), places.len()) }
    }
}

type Plan = Arc<dyn Fft<f64>>;

fn zeros(length: usize) -> Finished<Vec<Complex>> {
    Ok(try_collect(std::iter::repeat_n(
        Complex::default(),
        length,
    ))?)
}

/// Keeps the latest short plans, which take longer to make than to run.
#[derive(Default)]
pub struct Fourier(Vec<Plan>);

impl Fourier {
    fn plan(&mut self, length: usize, direction: FftDirection) -> Finished<Plan> {
        let fits = |plan: &&Plan| plan.len() == length && plan.fft_direction() == direction;
        if let Some(plan) = self.0.iter().find(fits) {
            return Ok(plan.clone());
        }
        require_host_memory(length * PLAN_BYTES)?;
        let plan = FftPlanner::new().plan_fft(length, direction);
        if length < LONG {
            self.0.truncate(KEPT_PLANS - 1);
            self.0.insert(0, plan.clone());
        }
        Ok(plan)
    }

    /// Transforms an array along its leading dimensions, which have these `extents`. The `inverse`
    /// is not divided by the length.
    pub fn transform(
        &mut self,
        team: &Team,
        signal: Signal,
        extents: &[usize],
        inverse: bool,
        out: &mut [Complex],
    ) -> Finished<()> {
        prefer_huge_pages(out.as_mut_ptr().cast(), size_of_val(out));
        let direction = [FftDirection::Forward, FftDirection::Inverse][usize::from(inverse)];
        let mut lengths = extents.iter().copied().filter(|&length| length > 1);
        let first = lengths.next().unwrap_or(1);
        let root = (2..=first.isqrt()).rev().find(|factor| first % factor == 0);
        match root.filter(|_| first >= LONG) {
            Some(root) => {
                let plans = [
                    self.plan(root, direction)?,
                    self.plan(first / root, direction)?,
                ];
                as_matrices(team, signal, &plans, out)?;
            }
            None => along_first(team, signal, &self.plan(first, direction)?, out)?,
        }
        let mut stride = first;
        for length in lengths {
            along_later(team, &self.plan(length, direction)?, stride, out)?;
            stride *= length;
        }
        Ok(())
    }
}

/// Transforms lines of consecutive cells as it copies them to `out`.
fn along_first(team: &Team, signal: Signal, plan: &Plan, out: &mut [Complex]) -> Finished<()> {
    let (length, shared) = (plan.len(), Shared(out.as_mut_ptr(), out.len()));
    team.over(
        Pieces::new(out.len() / length, LEAST_CELLS / length),
        |lines| {
            let mut spare = zeros(plan.get_inplace_scratch_len())?;
            for start in lines.map(|line| line * length) {
                // SAFETY: each line is in one piece.
                let line = unsafe { shared.part(start..start + length) };
                line.iter_mut()
                    .zip(start..)
                    .for_each(|(to, at)| *to = signal.at(at));
                require_finite(line)?;
                plan.process_with_scratch(line, &mut spare);
            }
            Ok(())
        },
    )
}

/// Gives `work` groups of neighbouring lines whose cells are `stride` apart, with room for a copy
/// of them and for the plan's own use. A group is the places of its lines' first cells.
fn in_groups(
    team: &Team,
    plan: &Plan,
    [stride, cells]: [usize; 2],
    work: impl Fn(Range<usize>, &mut [Complex], &mut [Complex]) -> Finished<()> + Sync,
) -> Finished<()> {
    let length = plan.len();
    let width = LINES_AT_ONCE.min(stride).min(cells / length / 32).max(1);
    let across = stride.div_ceil(width);
    let groups = across * (cells / length / stride);
    team.over(
        Pieces::new(groups, LEAST_CELLS / (length * width)),
        |groups| {
            let (mut copy, mut spare) = (
                zeros(width * length)?,
                zeros(plan.get_inplace_scratch_len())?,
            );
            for group in groups {
                let (base, first) = (group / across * stride * length, group % across * width);
                let starts = base + first..base + stride.min(first + width);
                work(
                    starts.clone(),
                    &mut copy[..starts.len() * length],
                    &mut spare,
                )?;
            }
            Ok(())
        },
    )
}

/// Transforms in place the lines whose cells are `stride` apart.
fn along_later(team: &Team, plan: &Plan, stride: usize, out: &mut [Complex]) -> Finished<()> {
    let (length, shared) = (plan.len(), Shared(out.as_mut_ptr(), out.len()));
    in_groups(team, plan, [stride, out.len()], |starts, copy, spare| {
        // SAFETY: each line is in one group.
        let cells =
            |n: usize| unsafe { shared.part(starts.start + n * stride..starts.end + n * stride) };
        for n in 0..length {
            let beside = cells(n).iter().enumerate();
            beside.for_each(|(line, &cell)| copy[line * length + n] = cell);
        }
        plan.process_with_scratch(copy, spare);
        for n in 0..length {
            let beside = cells(n).iter_mut().enumerate();
            beside.for_each(|(line, cell)| *cell = copy[line * length + n]);
        }
        Ok(())
    })
}

/// Cooley and Tukey's step for lines whose length is the product of the two plans'. It transforms
/// a matrix's rows, turns each cell by a root of unity, and then transforms the columns.
fn as_matrices(
    team: &Team,
    signal: Signal,
    [down, across]: &[Plan; 2],
    out: &mut [Complex],
) -> Finished<()> {
    let (height, width) = (down.len(), across.len());
    let (length, shared) = (height * width, Shared(out.as_mut_ptr(), out.len()));
    let sign = if down.fft_direction() == FftDirection::Forward {
        -TAU
    } else {
        TAU
    };
    // Two short tables give every root, as the product of a coarse and a fine one.
    let bits = length.ilog2().div_ceil(2);
    let root = |n: usize| {
        let nearest = if 2 * n > length {
            n as f64 - length as f64
        } else {
            n as f64
        };
        Complex::cis(sign * nearest / length as f64)
    };
    let coarse: Vec<_> = (0..=length >> bits).map(|n| root(n << bits)).collect();
    let fine: Vec<_> = (0..1 << bits).map(root).collect();
    in_groups(team, across, [height, out.len()], |starts, copy, spare| {
        for n in 0..width {
            let beside = starts.clone().enumerate();
            beside.for_each(|(line, start)| copy[line * width + n] = signal.at(start + n * height));
        }
        require_finite(copy)?;
        across.process_with_scratch(copy, spare);
        for (start, line) in starts.zip(copy.chunks(width)) {
            let row = start % length;
            let first = start - row + row * width;
            // SAFETY: each row is in one group, and is written as a column of the transpose.
            let cells = unsafe { shared.part(first..first + width) };
            for (n, (to, cell)) in cells.iter_mut().zip(line).enumerate() {
                let turn = row * n;
                *to = cell * (coarse[turn >> bits] * fine[turn & ((1 << bits) - 1)]);
            }
        }
        Ok(())
    })?;
    along_later(team, down, width, out)
}
