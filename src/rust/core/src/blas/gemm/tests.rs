//! Products on devices, for every place that their matrices can be in.

use crate::api::*;
use crate::dense::Dense;
use crate::testing::{transpose, *};

/// Where a matrix is: on the host, on one device, or in uneven bands on three.
const PLACES: [&[usize]; 3] = [&[], &[0], &[1, 0, 0]];

#[test]
fn every_placement_gives_the_product_with_alpha_and_beta_in_full() {
    on_devices(Precision::F64, &[0], |test| {
        // Single precision holds neither scalar.
        let (alpha, [m, n, k]) = (1.0 + 1e-12, [37, 21, 45]);
        let (a, b, c) = (random(m, k, 1), random(k, n, 2), random(m, n, 3));
        let expected = product(&a, &b);
        for case in 0..3 * 3 * 2 * 4 * 2 {
            let places = [case % 3, case / 3 % 3].map(|place| PLACES[place]);
            let transposed = [case / 9 % 2 == 1, case / 18 % 2 == 1];
            let (beta, on_host) = ([0.0, -1e-60][case / 36 % 2], case / 72 == 1);
            let stored = |x: &Dense, side: usize| match transposed[side] {
                true => test.placed(&transpose(x), places[side]),
                false => test.placed(x, places[side]),
            };
            let job = Product {
                alpha,
                beta,
                c: Some(test.placed(&from_fn(m, n, |i, j| 1e60 * c.at(i, j)), places[1])),
                ..Product::new(stored(&a, 0), Some(stored(&b, 1)), transposed)
            };
            let to = new_result(m, n, on_host);
            test.run(gemm(
                test.context,
                job,
                to.clone(),
                &options(Precision::F64, &[0, 1]),
            ));
            let wanted = from_fn(m, n, |i, j| {
                alpha * expected.at(i, j) + beta * 1e60 * c.at(i, j)
            });
            test.assert_residual(&test.fetch(to), &wanted, norm(&wanted), 1);
        }
    });
}

#[test]
fn a_matrix_times_its_transpose_is_exactly_symmetric() {
    for_each_setting(|test| {
        let x = test.rounded(random(70, 33, 4));
        for transposed in [false, true] {
            let left = if transposed { transpose(&x) } else { x.clone() };
            let to = test.result(left.rows, left.rows);
            let job = Product {
                alpha: -0.3,
                ..Product::new(test.operand(&x), None, [transposed; 2])
            };
            test.run(gemm(test.context, job, to.clone(), &test.options));
            let (found, mut wanted) = (test.fetch(to), product(&left, &transpose(&left)));
            wanted.cells.iter_mut().for_each(|x| *x *= -0.3);
            test.assert_residual(&found, &wanted, norm(&wanted), left.cols);
            assert_eq!(found.cells, transpose(&found).cells);
        }
    });
}

#[test]
fn host_matrices_have_leading_dimensions_and_their_gaps_are_left_alone() {
    on_devices(Precision::F32, &[0, 1], |test| {
        let (a, b) = (random(9, 4, 5), random(8, 6, 6));
        let (mut c, lease) = (vec![7.0; 11 * 6], Lease::default());
        // SAFETY: the lease is revoked before any of the three is used again.
        let (left, right, to) = unsafe {
            (
                HostMatrix::borrowed(Run::Real(&a.cells), [5, 4], 9, &lease),
                HostMatrix::borrowed(Run::Real(&b.cells), [4, 6], 8, &lease),
                HostResult::borrowed(c.as_mut_ptr(), [5, 6], 11, &lease),
            )
        };
        // Far outside the range of single precision.
        let job = Product {
            alpha: 3e200,
            ..Product::new(
                MatrixRef::Host(left),
                Some(MatrixRef::Host(right)),
                [false; 2],
            )
        };
        test.run(gemm(test.context, job, MatrixMut::Host(to), &test.options));
        lease.revoke();
        let wanted = product(
            &from_fn(5, 4, |i, j| a.at(i, j)),
            &from_fn(4, 6, |i, j| b.at(i, j)),
        );
        test.assert_residual(
            &from_fn(5, 6, |i, j| c[i + 11 * j] / 3e200),
            &wanted,
            norm(&wanted),
            4,
        );
        assert!(c.iter().enumerate().all(|(at, &x)| at % 11 < 5 || x == 7.0));
    });
}

#[test]
fn shapes_that_do_not_conform_are_input_errors() {
    on_devices(Precision::F32, &[0], |test| {
        let x = test.operand(&random(3, 2, 7));
        let square = Product::new(x.clone(), None, [false; 2]);
        let cases = [
            (Product::new(x.clone(), Some(x), [false; 2]), 3),
            (
                Product {
                    beta: 1.0,
                    ..square.clone()
                },
                3,
            ),
            (square, 2),
        ];
        for (job, size) in cases {
            let call = gemm(
                test.context,
                job,
                new_result(size, size, true),
                &test.options,
            );
            assert!(matches!(call.wait(), Err(Error::Input(_))));
        }
    });
}
