//! The place of each row's largest value.

use std::sync::Arc;

use crate::blas::elementwise::{elementwise, Elementwise, Operand};
use crate::kernels::elementwise::Formula;
use crate::matrix::{MatrixMut, Resident, Scope};
use crate::{Error, Result};

/// One thread reads a row twice, and Mesa's software driver ends it after 65,535 turns of its loops.
pub const MAX_ARGMAX_COLUMNS: usize = 1 << 14;

/// What to do about a row whose largest value is not alone.
#[derive(Clone, Copy, Debug)]
pub enum Ties {
    First,
    Last,
    /// Gives 0 for a row in which a value is this near to the largest before it, as a fraction of
    /// the row's largest finite magnitude.
    Flag(f64),
}

pub async fn row_argmax(scope: &Scope<'_>, x: &Resident, ties: Ties, to: &MatrixMut) -> Result<()> {
    if x.cols > MAX_ARGMAX_COLUMNS {
        return Err(Error::Input(
            format!("The matrix may have {MAX_ARGMAX_COLUMNS} columns at most.").into(),
        ));
    }
    let (tolerance, last) = match ties {
        Ties::First => (0.0, 0.0),
        Ties::Last => (0.0, 1.0),
        Ties::Flag(tolerance) => (tolerance, 0.0),
    };
    let code = String::from(include_str!("argmax.glsl"));
    let job = Elementwise {
        formula: Arc::new(Formula::User {
            quiet: code.clone(),
            code,
            names: ["x", "tolerance", "last"].map(String::from).into(),
        }),
        operands: vec![x.into(), Operand::Scalar(tolerance), Operand::Scalar(last)],
        shape: [x.rows, 1],
    };
    let scope = Scope {
        prec: Some(x.prec.accumulator()),
        ..scope.step()
    };
    to.deliver(elementwise(&scope, &job).await?, scope.token)
}

#[cfg(test)]
mod tests {
    use crate::api::{row_argmax, Ties};
    use crate::testing::*;

    #[test]
    fn ties_go_as_asked() {
        let x = from_fn(3, 3, |i, j| {
            [[1.0, 3.0, 2.0], [5.0, 0.0, 5.0], [1.0, 1.0, 4.0]][i][j]
        });
        let cases = [
            (Ties::First, [2.0, 1.0, 3.0]),
            (Ties::Last, [2.0, 3.0, 3.0]),
            (Ties::Flag(1e-5), [2.0, 0.0, 0.0]),
        ];
        for_each_setting(|test| {
            for (ties, expected) in cases {
                let to = test.result(3, 1);
                test.run(row_argmax(
                    test.context,
                    test.operand(&x),
                    ties,
                    to.clone(),
                    &test.options,
                ));
                assert_eq!(test.fetch(to).cells, expected);
            }
        });
    }
}
