//! The one or two matrices whose columns are paired, and what is made of them.

use crate::blas::elementwise::Operand;
use crate::matrix::Resident;
use crate::{Precision, Result};

/// Without `y`, the columns of `x` are paired with each other.
pub struct Sides<T> {
    pub x: T,
    pub y: Option<T>,
}

impl<T> Sides<T> {
    pub fn both(&self) -> [&T; 2] {
        [&self.x, self.y.as_ref().unwrap_or(&self.x)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        [&self.x].into_iter().chain(&self.y)
    }

    pub async fn map<U>(&self, make: impl AsyncFn(&T) -> Result<U>) -> Result<Sides<U>> {
        let x = make(&self.x).await?;
        let y = match &self.y {
            Some(y) => Some(make(y).await?),
            None => None,
        };
        Ok(Sides { x, y })
    }
}

/// What is wanted of each pair.
#[derive(Clone, Copy)]
pub struct Goal {
    pub correlates: bool,
    pub symmetric: bool,
    /// The precision of the result.
    pub prec: Precision,
}

impl Goal {
    /// The operands by which the last kernel knows of this.
    pub fn flags(self) -> [(&'static str, Operand); 2] {
        [
            ("correlates", self.correlates),
            ("symmetric", self.symmetric),
        ]
        .map(|(name, on)| (name, Operand::Scalar(on.into())))
    }
}

pub struct Pairs {
    pub result: Resident,
    /// Whether some correlation is `NA` because a column is constant.
    pub zero_deviation: bool,
}
