//! A sparse matrix in the caller's memory, stored by columns.

use std::ops::Range;
use std::sync::Arc;

use crate::plan::overlap;
use crate::runtime::{try_collect, HostMatrix, Run};
use crate::{Error, Result};

/// Its columns' starts are known to be in order. Its row numbers are not known to be valid until
/// [`Sparse::check`] has seen them, which a routine does as it first reads them.
#[derive(Clone)]
pub struct Sparse {
    /// What errors call it.
    name: Arc<str>,
    rows: usize,
    starts: Arc<Vec<u32>>,
    indices: HostMatrix,
    values: HostMatrix,
}

fn invalid(name: &str, fault: &str) -> Error {
    Error::Input(format!("{name} is not a valid sparse matrix: {fault}.").into())
}

impl Sparse {
    /// `starts` has the first entry of each column, and then the number of entries. `indices` and
    /// `values` are columns with each entry's row and value. All count from 0.
    pub fn new(
        name: &str,
        [rows, cols]: [usize; 2],
        starts: &[i32],
        indices: HostMatrix,
        values: HostMatrix,
    ) -> Result<Self> {
        if starts.len() != cols + 1 || starts[0] != 0 || !starts.is_sorted() {
            return Err(invalid(name, "its column pointers are wrong"));
        }
        if indices.rows() > 0 && indices.holds_doubles() || !values.holds_doubles() {
            return Err(invalid(name, "its entries have the wrong type"));
        }
        if indices.shape() != values.shape() || indices.rows() < starts[cols] as usize {
            return Err(invalid(name, "it has the wrong number of entries"));
        }
        Ok(Self {
            name: name.into(),
            rows,
            starts: Arc::new(try_collect(starts.iter().map(|&start| start as u32))?),
            indices,
            values,
        })
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.rows, self.starts.len() - 1]
    }

    pub fn entries(&self) -> usize {
        self.starts[self.starts.len() - 1] as usize
    }

    pub(crate) fn starts(&self) -> &[u32] {
        &self.starts
    }

    /// Whether both are one matrix in the caller's memory.
    pub(crate) fn is_same(&self, other: &Self) -> Result<bool> {
        let places = |x: &Self| -> Result<[usize; 2]> {
            let indices = x.read_indices(|all| Ok(all.as_ptr() as usize))?;
            Ok([indices, x.read_values(|all| Ok(all.as_ptr() as usize))?])
        };
        let is_alike = self.rows == other.rows && self.starts == other.starts;
        Ok(is_alike && places(self)? == places(other)?)
    }

    /// The same pattern with other values.
    pub(crate) fn with_values(&self, values: Vec<f64>) -> Self {
        Self {
            values: HostMatrix::owned(values, self.entries(), 1),
            ..self.clone()
        }
    }

    /// Runs `work` with the rows of all entries. An interrupt waits for it, so keep it short.
    pub(crate) fn read_indices<T>(&self, work: impl FnOnce(&[i32]) -> Result<T>) -> Result<T> {
        self.indices.read(|reader| match reader.strided().0 {
            Run::Integer(indices) => work(indices),
            Run::Real(_) => work(&[]),
        })
    }

    /// As [`Sparse::read_indices`], for the values. Only the thread that may revoke the lease can
    /// hold both at once, since on any other the second would wait behind the revocation.
    pub(crate) fn read_values<T>(&self, work: impl FnOnce(&[f64]) -> Result<T>) -> Result<T> {
        self.values.read(|reader| match reader.strided().0 {
            Run::Real(values) => work(&values[..self.entries()]),
            Run::Integer(_) => Err(Error::internal("integers in a sparse matrix")),
        })
    }

    /// The column that has this entry.
    pub(crate) fn column_of(&self, entry: usize) -> usize {
        self.starts
            .partition_point(|&start| start as usize <= entry)
            - 1
    }

    /// The entries of one column.
    pub(crate) fn column(&self, col: usize) -> Range<usize> {
        self.starts[col] as usize..self.starts[col + 1] as usize
    }

    /// An error unless the rows of these `entries`, of which there are some, lie in the matrix and
    /// rise within each column.
    pub(crate) fn check(&self, indices: &[i32], entries: &Range<usize>) -> Result<()> {
        let linked = entries.start.saturating_sub(1)..entries.end;
        let is_valid = |col: usize| {
            let rows = &indices[overlap(&self.column(col), &linked)];
            let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
                return true;
            };
            // With no early exit, the loop has vector instructions.
            let pairs = rows.iter().zip(&rows[1..]);
            let rises = pairs.fold(true, |rises, (above, below)| rises & (above < below));
            rises && first >= 0 && (last as usize) < self.rows
        };
        let mut cols = self.column_of(entries.start)..=self.column_of(entries.end - 1);
        let fault = "its row numbers are out of range or out of order";
        (cols.all(is_valid).then_some(())).ok_or_else(|| invalid(&self.name, fault))
    }
}
