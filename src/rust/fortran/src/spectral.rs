//! Eigenvalues and singular values.

use std::ops::Range;

use ggmlvk_core::api::{self, Driver, Family, Result, Routine, Values, Vectors, Work};

use crate::arguments::{Argument, Arguments, Workspace};
use crate::matrix::{Matrix, Part};
use crate::session::Session;
use crate::Offer;

/// A symmetric matrix, of which one triangle is given.
#[derive(Clone, Copy)]
struct Problem {
    a: Matrix,
    order: usize,
    driver: Driver,
    wants_vectors: bool,
}

struct Eigensystem {
    /// The smallest comes first, as LAPACK has them.
    values: Vec<f64>,
    /// That of the largest value comes first, as the core has them.
    vectors: Option<Matrix>,
}

impl Problem {
    fn read(routine: Routine, [jobz, uplo, n, a, lda]: [Argument; 5]) -> Option<Self> {
        let order = n.extent()?;
        Some(Self {
            a: a.matrix([order, order], lda)?,
            order,
            driver: Driver {
                routine,
                upper: uplo.is_upper()?,
            },
            wants_vectors: jobz.letter(b"NV")? == b'V',
        })
    }

    /// `vectors` is the number that the host would compute.
    fn offer(
        self,
        vectors: usize,
        deliver: impl FnOnce(Eigensystem) -> bool + 'static,
    ) -> Option<Offer> {
        let work = Work::eigen(self.order, usize::from(self.wants_vectors) * vectors);
        Offer::new(work, Family::Solvers, move |s| {
            Ok(self.solve(s)?.is_some_and(deliver))
        })
    }

    fn solve(self, s: &Session<'_>) -> Result<Option<Eigensystem>> {
        let a = s.triangle(self.a, self.driver.upper, false)?;
        let vectors = self.wants_vectors.then(|| s.scratch(a.shape)).transpose()?;
        let to = vectors.map(|vectors| vectors.result(&s.lease));
        let call = api::syev_like(s.context, self.driver, a.operand(&s.lease), to, s.options);
        Ok(match s.wait(call)? {
            Values::Found(mut values) => {
                values.reverse();
                Some(Eigensystem { values, vectors })
            }
            Values::NotFinite => None,
        })
    }

    /// For a routine whose vectors replace the matrix.
    fn in_place(self, w: Argument, workspace: Workspace) -> Option<Offer> {
        self.offer(self.order, move |found| {
            found.write(0..self.order, w, Some(self.a));
            workspace.succeed()
        })
    }
}

impl Eigensystem {
    fn write(&self, wanted: Range<usize>, w: Argument, z: Option<Matrix>) {
        w.set_reals(self.values[wanted.clone()].iter().copied());
        if let (Some(vectors), Some(z), false) = (self.vectors, z, wanted.is_empty()) {
            let first = self.values.len() - 1 - wanted.start;
            let z = z.first_columns(wanted.len());
            z.fill(Part::Whole, |row, col| vectors.at(row, first - col));
        }
    }
}

pub fn dsyev(arguments: Arguments<'_>) -> Option<Offer> {
    let [jobz, uplo, n, a, lda, w, work, lwork, info] = arguments.all()?;
    let problem = Problem::read(Routine::Dsyev, [jobz, uplo, n, a, lda])?;
    problem.in_place(
        w,
        Workspace::new([work, lwork, info], 3 * problem.order - 1)?,
    )
}

pub fn dsyevd(arguments: Arguments<'_>) -> Option<Offer> {
    let [jobz, uplo, n, a, lda, w, work, lwork, iwork, liwork, info] = arguments.all()?;
    let problem = Problem::read(Routine::Dsyevd, [jobz, uplo, n, a, lda])?;
    let (reals, integers) = match (problem.order, problem.wants_vectors) {
        (1, _) => (1, 1),
        (n, true) => (1 + 6 * n + 2 * n * n, 3 + 5 * n),
        (n, false) => (1 + 2 * n, 1),
    };
    let workspace = Workspace::new([work, lwork, info], reals)?;
    problem.in_place(w, workspace.with_integers([iwork, liwork], integers)?)
}

pub fn dsyevr(arguments: Arguments<'_>) -> Option<Offer> {
    let all: [_; 21] = arguments.all()?;
    let [jobz, range, uplo, n, a, lda, vl, vu, il, iu, _, m, w, z, ldz, ..] = all;
    let [.., isuppz, work, lwork, iwork, liwork, info] = all;
    let problem = Problem::read(Routine::Dsyevr, [jobz, uplo, n, a, lda])?;
    let n = problem.order;
    let (indices, interval) = match range.letter(b"AIV")? {
        b'A' => (0..n, None),
        b'I' => (
            il.extent()? - 1..iu.at_least(il.extent()?).filter(|&last| last <= n)?,
            None,
        ),
        _ => (
            0..n,
            Some((vl.real() < vu.real()).then(|| [vl.real(), vu.real()])?),
        ),
    };
    let z = match problem.wants_vectors {
        true => Some(z.matrix([n, indices.len()], ldz)?),
        false => ldz.extent().map(|_| None)?,
    };
    let workspace = Workspace::new([work, lwork, info], 26 * n)?;
    let workspace = workspace.with_integers([iwork, liwork], 10 * n)?;
    problem.offer(indices.len(), move |found| {
        let up_to = |bound| found.values.partition_point(|&value| value <= bound);
        let wanted = interval.map_or(indices, |[low, high]| up_to(low)..up_to(high));
        found.write(wanted.clone(), w, z);
        m.set_integers([wanted.len()]);
        if z.is_some() && wanted.len() == n {
            isuppz.set_integers(wanted.flat_map(|_| [1, n]));
        }
        workspace.succeed()
    })
}

pub fn dgesdd(arguments: Arguments<'_>) -> Option<Offer> {
    let [jobz, m, n, a, lda, values, u, ldu, vt, ldvt, work, lwork, _, info] = arguments.all()?;
    let (job, m, n) = (jobz.letter(b"ASON")?, m.extent()?, n.extent()?);
    let (a, least) = (a.matrix([m, n], lda)?, m.min(n));
    ldu.extent().and(ldvt.extent())?;
    // Where each side's vectors go. With no place, they replace the matrix.
    let places = match job {
        b'N' => None,
        b'A' => Some([Some(u.matrix([m, m], ldu)?), Some(vt.matrix([n, n], ldvt)?)]),
        b'S' => Some([
            Some(u.matrix([m, least], ldu)?),
            Some(vt.matrix([least, n], ldvt)?),
        ]),
        _ if m >= n => Some([None, Some(vt.matrix([n, n], ldvt)?)]),
        _ => Some([Some(u.matrix([m, m], ldu)?), None]),
    };
    let workspace = Workspace::new([work, lwork, info], 3 * least)?;
    let count = places.map_or(0, |_| if job == b'A' { m.max(n) } else { least });
    Offer::new(Work::svd([m, n], count), Family::Solvers, move |s| {
        let spare = (job == b'O').then(|| s.scratch(a.shape)).transpose()?;
        let [u, vt] = [0, 1].map(|side| {
            let to = places?[side].or(spare)?;
            Some(Vectors {
                count: to.shape[1 - side],
                as_rows: side == 1,
                to: to.result(&s.lease),
            })
        });
        let call = api::gesdd(s.context, a.operand(&s.lease), u, vt, s.options);
        let Values::Found(found) = s.wait(call)? else {
            return Ok(false);
        };
        values.set_reals(found);
        spare.into_iter().for_each(|spare| a.copy_from(spare));
        Ok(workspace.succeed())
    })
}
