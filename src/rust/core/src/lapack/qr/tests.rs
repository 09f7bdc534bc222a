use crate::api::{geqp, ormqr, Pivoting, Projection, Qr};
use crate::dense::Dense;
use crate::testing::*;
use crate::Precision;

/// Checks that `Q R` is the matrix with its columns in the order that is returned, beside the rank.
fn check(test: &Test<'_>, a: &Dense, pivoting: Pivoting) -> (Vec<usize>, usize) {
    let (m, n, to) = (a.rows, a.cols, test.result(a.rows, a.cols));
    let found = test.run(geqp(
        test.context,
        test.operand(a),
        pivoting,
        to.clone(),
        None,
        &test.options,
    ));
    let (Qr::Factored { pivots, rank, taus }, qr) = (found, test.fetch(to)) else {
        panic!("a finite matrix was refused")
    };
    let head = |j: usize| match pivoting {
        Pivoting::Lapack | Pivoting::None => f64::from(taus[j] != 0.0),
        Pivoting::Linpack { .. } => taus[j] * f64::from(j + 1 < m),
    };
    let (heads, to) = ((0..m.min(n)).map(head).collect(), test.result(m, m));
    test.run(ormqr(
        test.context,
        test.operand(&qr),
        heads,
        None,
        m,
        to.clone(),
        &test.options,
    ));
    let (q, r) = (
        test.fetch(to),
        from_fn(m, n, |i, j| if i <= j { qr.at(i, j) } else { 0.0 }),
    );
    test.assert_orthonormal(&q);
    test.assert_residual(
        &product(&q, &r),
        &from_fn(m, n, |i, j| a.at(i, pivots[j])),
        norm(a),
        m.max(n),
    );
    if pivoting == Pivoting::Lapack {
        assert!((1..m.min(n)).all(|j| r.at(j, j).abs() <= 1.001 * r.at(j - 1, j - 1).abs()));
    }
    (pivots, rank)
}

#[test]
fn the_largest_column_comes_first_and_the_factors_rebuild_the_matrix() {
    for_each_setting(|test| {
        for (m, n) in [(1, 1), (9, 1), (1, 9), (150, 70), (40, 90), (280, 270)] {
            assert_eq!(
                check(test, &test.rounded(random(m, n, 5)), Pivoting::Lapack).1,
                m.min(n)
            );
        }
    });
}

#[test]
fn dependent_columns_move_to_the_end() {
    on_devices(Precision::F64, &[0], |test| {
        let (noise, pivoting) = (random(60, 5, 6), Pivoting::Linpack { tol: 1e-7 });
        let cell = |i, j: usize| {
            [
                0.0,
                noise.at(i, 0),
                1e-200 * noise.at(i, 1),
                3.0 * noise.at(i, 0),
                noise.at(i, 2),
                noise.at(i, 3),
            ][j]
        };
        assert_eq!(
            check(test, &from_fn(60, 6, cell), pivoting),
            (vec![1, 2, 4, 5, 0, 3], 4)
        );
        assert_eq!(
            check(test, &from_fn(3, 6, cell), pivoting),
            (vec![1, 2, 4, 5, 0, 3], 3)
        );
    });
}

#[test]
fn residuals_are_orthogonal_to_the_columns_and_complete_the_fit() {
    on_devices(Precision::F64, &[0], |test| {
        let (m, n) = (500, 70);
        let (a, y, [qr, b, e]) = (
            random(m, n, 1),
            random(m, 3, 2),
            [(m, n), (n, 3), (m, 3)].map(|(m, n)| test.result(m, n)),
        );
        let fit = Projection {
            y: test.operand(&y),
            effects: None,
            coefficients: Some(b.clone()),
            residuals: Some(e.clone()),
        };
        test.run(geqp(
            test.context,
            test.operand(&a),
            Pivoting::Linpack { tol: 1e-7 },
            qr,
            Some(fit),
            &test.options,
        ));
        let (fitted, e) = (product(&a, &test.fetch(b)), test.fetch(e));
        test.assert_residual(
            &from_fn(m, 3, |i, j| fitted.at(i, j) + e.at(i, j)),
            &y,
            norm(&y),
            n,
        );
        test.assert_residual(
            &product(&transpose(&a), &e),
            &from_fn(n, 3, |_, _| 0.0),
            norm(&y),
            m,
        );
    });
}
