//! Distribution functions and quantile functions of each cell of a matrix.

use std::sync::Arc;

use crate::blas::elementwise::{flagging, Elementwise, Operand};
use crate::kernels::distribution::Distribution;
use crate::kernels::elementwise::Access;
use crate::matrix::{MatrixMut, MatrixRef, Resident, Scope};
use crate::{Precision, Result};

pub struct Probabilities {
    pub distribution: Distribution,
    pub x: MatrixRef,
    /// They are recycled as the operands of an elementwise formula are.
    pub parameters: [Operand; 2],
    pub lower_tail: bool,
    pub in_logs: bool,
}

#[derive(Debug, PartialEq)]
pub enum Evaluation {
    Done,
    /// Some cell has no value, or none whose accuracy can be promised. There is no result.
    OutOfRange,
}

pub async fn distribution(
    scope: &Scope<'_>,
    job: Probabilities,
    to: &MatrixMut,
) -> Result<Evaluation> {
    let (distribution, shape, token) = (job.distribution, job.x.shape(), scope.token);
    to.require_shape(shape)?;
    let placement = scope.placement([&job.x])?;
    placement.require(Precision::F64)?;
    let stored = job.x.resident().map_or(Precision::F64, Resident::prec);
    let switches = [job.lower_tail, job.in_logs].map(|is_on| Operand::Scalar(is_on.into()));
    let operands = [Operand::Matrix(job.x)].into_iter().chain(job.parameters);
    let cells = Elementwise {
        formula: Arc::new(distribution.formula()),
        operands: operands.chain(switches).collect(),
        shape,
    };
    for device in placement.devices.iter() {
        let mut accesses = cells.accesses(Precision::F64);
        // A resident operand is read as it is stored.
        for (access, operand) in accesses.iter_mut().zip(&cells.operands) {
            match operand {
                Operand::Matrix(MatrixRef::Resident(x)) if device.caps().stores(x.prec()) => {
                    *access = Access::Aligned(x.prec());
                }
                _ => {}
            }
        }
        device.queue(token, &[], move |stream| {
            distribution.prove(stream, &accesses)
        });
    }
    if let MatrixMut::Host(to) = to {
        let to = to.clone();
        placement.devices[0].queue(token, &[], move |stream| {
            stream.prepare_downloads(to.rows() * to.cols());
            stream.touch_pages(to);
            Ok(())
        });
    }
    let in_doubles = Scope {
        token,
        devices: Some(placement.clone()),
        prec: Some(Precision::F64),
    };
    let (result, [is_out_of_range, _]) = flagging(&in_doubles, &cells).await?;
    if is_out_of_range {
        return Ok(Evaluation::OutOfRange);
    }
    let result = result.moved(&placement, stored, token)?;
    result.note(token);
    to.deliver(result, token).map(|()| Evaluation::Done)
}
