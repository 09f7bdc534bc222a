//! The product kernels on a real device, with the options that only higher routines use.

use super::{Gemm, Triangle};
use crate::kernels::known_answers::Sample;
use crate::runtime::{trace, HostMatrix, Scales, Stream, View};
use crate::testing::on_stream;
use crate::{Precision, Result};

fn value(row: usize, col: usize) -> f64 {
    ((row * 7 + col * 13) % 11) as f64 - 5.0
}

fn filled(stream: &Stream, rows: usize, cols: usize, prec: Precision) -> Result<View> {
    let view = View::alloc(stream.memory(), rows, cols, prec)?;
    let cells = (0..rows * cols)
        .map(|at| value(at % rows, at / rows))
        .collect();
    stream.upload(
        &HostMatrix::owned(cells, rows, cols),
        &Scales::default(),
        &view,
    )?;
    Ok(view)
}

/// Updates a window of a larger matrix from windows of another, and checks every cell of it.
fn update(
    stream: &Stream,
    [m, n, k]: [usize; 3],
    flip: bool,
    triangle: Triangle,
    prec: Precision,
) -> Result<()> {
    let side = m.max(n).max(k) + 3;
    let (source, whole) = (
        filled(stream, side, side, prec)?,
        filled(stream, m + 2, n + 2, prec)?,
    );
    let window = |rows: usize, cols: usize| match flip {
        true => source.window(1..cols + 1, 2..rows + 2),
        false => source.window(1..rows + 1, 2..cols + 2),
    };
    let entry = |i: usize, j: usize| {
        if flip {
            value(j + 1, i + 2)
        } else {
            value(i + 1, j + 2)
        }
    };
    let (a, b, c) = (window(m, k), window(k, n), whole.window(1..m + 1, 1..n + 1));
    Gemm {
        alpha: -1.0,
        beta: 2.0,
        triangle,
        ..Gemm::new(&a, &b, &c, [flip; 2])
    }
    .run(stream)?;
    for (at, found) in stream.read(&whole)?.into_iter().enumerate() {
        let (i, j) = (at % (m + 2), at / (m + 2));
        let wanted = match triangle {
            Triangle::Both => true,
            Triangle::Upper => i <= j,
            Triangle::Lower => i >= j,
        };
        let mut expected = value(i, j);
        if wanted && (1..=m).contains(&i) && (1..=n).contains(&j) {
            expected = 2.0 * expected
                - (0..k)
                    .map(|l| entry(i - 1, l) * entry(l, j - 1))
                    .sum::<f64>();
        }
        assert_eq!(
            found, expected,
            "cell ({i}, {j}) of {m} x {n} x {k}, {triangle:?}"
        );
    }
    Ok(())
}

fn windows_scalars_and_triangles(stream: &Stream, prec: Precision) -> Result<()> {
    for extents in [
        [70, 45, 19],
        [5, 6, 700],
        [40, 1, 600],
        [1, 40, 9],
        [3, 3, 0],
    ] {
        for triangle in [Triangle::Both, Triangle::Upper, Triangle::Lower] {
            for flip in [false, true] {
                update(stream, extents, flip, triangle, prec)?;
            }
        }
    }
    Ok(())
}

/// The names of the kernels that `work` launches.
fn launches(stream: &Stream, work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    trace::clear();
    trace::set_on(true);
    let done = work().and_then(|()| stream.drain());
    trace::set_on(false);
    let kernels = trace::events()
        .into_iter()
        .filter(|event| event.kind == "kernel");
    done.map(|()| kernels.map(|event| event.name).collect())
}

#[test]
fn the_ordinary_kernels_take_windows_scalars_and_triangles() {
    on_stream(None, |stream| {
        windows_scalars_and_triangles(stream, Precision::F32)
    });
}

#[test]
fn emulated_doubles_take_the_same_options() {
    on_stream(Some(true), |stream| {
        let names = launches(stream, || {
            windows_scalars_and_triangles(stream, Precision::F64)?;
            // Wide enough for a second block, which starts below the first rows.
            update(
                stream,
                [530, 520, 3],
                false,
                Triangle::Lower,
                Precision::F64,
            )
        })?;
        assert!(names.iter().any(|name| name.starts_with("emulated f64")));
        Ok(())
    });
}

/// A device that has not been timed is taken to be slow, so this is several launches' worth.
#[test]
fn long_products_are_cut_for_the_watchdog() {
    on_stream(Some(false), |stream| {
        let allowance = stream.flops_per_launch("f32");
        let size = (2.0 * allowance).cbrt() as usize;
        let (a, c) = (
            filled(stream, size, size, Precision::F32)?,
            filled(stream, size, size, Precision::F32)?,
        );
        let count = launches(stream, || Gemm::new(&a, &a, &c, [false; 2]).run(stream))?.len();
        let allowance = allowance.max(stream.flops_per_launch("f32"));
        assert!(count > 1 && 2.0 * (size as f64).powi(3) / count as f64 <= allowance);
        Ok(())
    });
}

#[test]
fn a_tile_and_its_stand_in_give_the_same_bits() {
    on_stream(None, |stream| {
        let prec = Precision::F64;
        let all = super::tiles::candidates(stream.caps(), prec);
        let pairs = Vec::from_iter(
            all.iter()
                .filter_map(|tile| Some([*tile, tile.stand_in()?])),
        );
        assert_eq!(pairs.len(), 1);
        // The second is deep enough to be split.
        for [m, n, k] in [[131, 70, 37], [9, 65, 2001]] {
            let a = Sample::random(m, k, prec, 1).upload(stream, prec)?;
            let b = Sample::random(k, n, prec, 2).upload(stream, prec)?;
            let c = View::scratch(stream.memory(), m, n, prec)?;
            let product = |tile| {
                Gemm::new(&a, &b, &c, [false; 2]).run_with(stream, tile)?;
                stream.read(&c)
            };
            assert_eq!(product(pairs[0][0])?, product(pairs[0][1])?);
        }
        Ok(())
    });
}
