//! The operands and results of routines, on the host or on devices.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Placement, Resident, Scope};
use crate::kernels::copy::Mode;
use crate::runtime::{HostMatrix, HostResult, Token};
use crate::{Error, Precision, Result};

/// An operand.
#[derive(Clone)]
pub enum MatrixRef {
    Host(HostMatrix),
    Resident(Resident),
}

/// Where a result goes.
#[derive(Clone)]
pub enum MatrixMut {
    Host(HostResult),
    Resident(NewResident),
}

/// Receives a resident matrix that a routine makes. Clones share it.
#[derive(Clone, Default)]
pub struct NewResident(Arc<OnceLock<Resident>>);

impl NewResident {
    /// The matrix, if the routine has made it.
    pub fn get(&self) -> Option<Resident> {
        self.0.get().cloned()
    }
}

impl MatrixRef {
    pub fn shape(&self) -> [usize; 2] {
        match self {
            Self::Host(matrix) => matrix.shape(),
            Self::Resident(matrix) => matrix.shape(),
        }
    }

    pub fn resident(&self) -> Option<&Resident> {
        match self {
            Self::Host(_) => None,
            Self::Resident(matrix) => Some(matrix),
        }
    }

    /// The matrix in `prec`: on its own devices if it is resident, or else on those of `placement`.
    pub(crate) fn on_devices(
        &self,
        placement: &Placement,
        prec: Precision,
        token: &Token,
    ) -> Result<Resident> {
        match self {
            Self::Host(matrix) => Resident::upload(matrix, prec, placement, token),
            Self::Resident(matrix) => matrix.moved(&matrix.placement, prec, token),
        }
    }
}

impl MatrixMut {
    /// An error unless a result of this shape fits.
    pub(crate) fn require_shape(&self, [rows, cols]: [usize; 2]) -> Result<()> {
        match self {
            Self::Host(to) if to.shape() != [rows, cols] => Err(Error::Input(
                format!("The result must have {rows} rows and {cols} columns.").into(),
            )),
            _ => Ok(()),
        }
    }

    /// Hands `matrix` over, or queues its download.
    pub(crate) fn deliver(&self, matrix: Resident, token: &Token) -> Result<()> {
        self.require_shape(matrix.shape())?;
        match self {
            Self::Host(to) => {
                matrix.download(to, token);
                Ok(())
            }
            Self::Resident(to) => {
                to.0.set(matrix)
                    .map_err(|_| Error::Input("A resident result can be made only once.".into()))
            }
        }
    }
}

impl Scope<'_> {
    /// The devices that the caller has named, or else those of the first resident operand.
    pub fn placement<'m>(
        &self,
        operands: impl IntoIterator<Item = &'m MatrixRef>,
    ) -> Result<Placement> {
        let first = operands.into_iter().find_map(MatrixRef::resident);
        let found = self
            .devices
            .as_ref()
            .or(first.map(|matrix| &matrix.placement));
        found.cloned().ok_or_else(|| {
            Error::Input("A call with no resident operand must name its devices.".into())
        })
    }

    /// The precision that the caller has named, or else the highest of the resident operands.
    pub fn precision<'m>(&self, operands: impl IntoIterator<Item = &'m MatrixRef>) -> Precision {
        let residents = operands.into_iter().filter_map(MatrixRef::resident);
        self.prec
            .or(residents.map(Resident::prec).max())
            .unwrap_or(Precision::F64)
    }
}

/// Copies these rows of `from`. A resident copy has the scope's devices and precision.
pub fn copy(scope: &Scope<'_>, from: &MatrixRef, rows: Range<usize>, to: &MatrixMut) -> Result<()> {
    let ([height, width], token) = (from.shape(), scope.token);
    if rows.start > rows.end || rows.end > height {
        return Err(Error::Input("The rows lie outside the matrix.".into()));
    }
    to.require_shape([rows.len(), width])?;
    let prec = scope.precision([from]);
    let made = match (from, to) {
        (MatrixRef::Host(x), MatrixMut::Host(to)) => {
            return to.assign(&x.window(rows, 0..width).to_vec()?)
        }
        (MatrixRef::Host(x), _) => Resident::upload(
            &x.window(rows, 0..width),
            prec,
            &scope.placement([from])?,
            token,
        )?,
        (MatrixRef::Resident(x), _) if rows.len() == height => {
            x.moved(&scope.placement([from])?, prec, token)?
        }
        (MatrixRef::Resident(x), _) => {
            let made = Resident::alloc(rows.len(), width, prec, &scope.placement([from])?, token)?;
            for band in &made.bands {
                let rows = rows.start + band.rows.start..rows.start + band.rows.end;
                x.read(rows, 0..width, &band.view, Mode::PLAIN, token);
            }
            made
        }
    };
    if matches!(to, MatrixMut::Resident(_)) {
        made.note(token);
    }
    to.deliver(made, token)
}
