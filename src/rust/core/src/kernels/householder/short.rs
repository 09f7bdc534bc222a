//! Householder's method for a matrix whose columns fit in a workgroup's registers. At that size
//! the waits between launches take longer than the arithmetic, so these kernels need few.

use super::{kernel, Convention};
use crate::kernels::copy::{copy, mirror, Mode};
use crate::runtime::{Launch, Push, Stream, View, Work};
use crate::vulkan::DeviceKind;
use crate::Result;

/// The most rows of such a matrix on a card.
pub const SHORT_ROWS: usize = 1024;
/// The columns that a workgroup takes, in a QR factorisation and in a reduction.
const QR_WIDTH: usize = 8;
const REDUCTION_WIDTH: usize = 4;

/// A software device gains nothing by few launches, and is slow to compile long columns.
pub fn most_rows(stream: &Stream) -> usize {
    match stream.caps().kind {
        DeviceKind::Software => 128,
        _ => SHORT_ROWS,
    }
}

/// Overwrites `a` with `R` and the reflectors, and gives `taus` a column for each of those.
pub fn factor(stream: &Stream, a: &View, taus: &View, convention: Convention) -> Result<()> {
    assert!(a.rows <= most_rows(stream));
    let pipeline = kernel("short QR", a.prec, include_str!("short_qr.glsl"))
        .define("ROWS", most_rows(stream))
        .define("WIDTH", QR_WIDTH)
        .pipeline(stream)?;
    let is_linpack = usize::from(convention == Convention::Linpack);
    let (all, mut applied) = (a.rows.min(a.cols), 0);
    for start in (0..a.cols.min(all + QR_WIDTH)).step_by(QR_WIDTH) {
        let (corner, count) = (
            start.saturating_sub(QR_WIDTH),
            all.saturating_sub(start).min(QR_WIDTH),
        );
        let rest = a.window(corner..a.rows, corner..a.cols);
        let groups = match applied {
            0 => 1,
            _ => (a.cols - start).div_ceil(QR_WIDTH),
        };
        stream.launch(&Launch {
            name: "short QR",
            pipeline: &pipeline,
            push: Push::of(
                [&rest, &taus.window(0..2, corner..all)],
                [rest.ld, rest.rows, rest.cols, applied, count, is_linpack],
            ),
            groups: [groups, 1, 1],
            reads: &[],
            writes: &[&a.buffer, &taus.buffer],
            work: Some(Work::streaming((4 * QR_WIDTH * rest.len()) as f64)),
        })?;
        applied = count;
    }
    Ok(())
}

/// Reduces the symmetric matrix that the lower triangle of `a` stands for. Below its diagonal, `a`
/// gets the reflectors. `entries` gets the diagonal and the one beside it, by turns.
pub fn tridiagonalise(stream: &Stream, a: &View, entries: &View) -> Result<()> {
    assert!(a.rows <= most_rows(stream));
    let (name, order) = ("short reduction", a.rows);
    let pipeline = kernel(name, a.prec, include_str!("short_tridiagonal.glsl"))
        .define("ROWS", most_rows(stream).next_multiple_of(256))
        .pipeline(stream)?;
    let whole = View::aligned(stream.memory(), order, order, a.prec)?;
    copy(stream, a, &whole, Mode::TRANSPOSE)?;
    mirror(stream, &whole)?;
    let record = || View::scratch(stream.memory(), 2 * order, 1, a.prec);
    let records = [record()?, record()?];
    (0..order).try_for_each(|head| {
        let (before, now) = (&records[(head + 1) % 2], &records[head % 2]);
        let rest = order - head - 1;
        stream.token().step();
        stream.launch(&Launch {
            name,
            pipeline: &pipeline,
            push: Push::of(
                [a, &whole, before, now, entries],
                [a.ld, whole.ld, order, head],
            ),
            groups: [rest.div_ceil(REDUCTION_WIDTH).max(1), 1, 1],
            reads: &[&before.buffer],
            writes: &[&a.buffer, &whole.buffer, &now.buffer, &entries.buffer],
            work: Some(Work::streaming((6 * rest * rest) as f64)),
        })
    })
}
