//! The known-answer test of the sparse kernels.

use super::{reorder, upload_words, Entries, Lines, Sums, SEGMENT};
use crate::kernels::known_answers::Sample;
use crate::runtime::{Family, Stream, View};
use crate::{Precision, Result};

pub fn prove(stream: &Stream) -> Result<()> {
    stream.prove((Family::Products, Precision::F64), "sparse", || {
        Ok(is_right(stream, Precision::F32)? && is_right(stream, Precision::F64)?)
    })
}

/// Whether a matrix with a long row, an empty one and a short one is reordered and multiplied.
fn is_right(stream: &Stream, stored: Precision) -> Result<bool> {
    let (cols, width, prec) = (SEGMENT + 9, 3, Precision::F64);
    let has_entry = |i: usize, j: usize| i == 0 || i == 2 && j % 100 == 0;
    let random = Sample::random(3, cols, stored, 1);
    let a = Sample::from_fn(3, cols, |i, j| f64::from(has_entry(i, j)) * random.at(i, j));
    let (mut starts, mut places, mut values) = (vec![0], Vec::new(), Vec::new());
    for j in 0..cols {
        for i in (0..3).filter(|&i| has_entry(i, j)) {
            places.push(if i == 0 { j } else { cols + j / 100 } as u32);
            values.push(a.at(i, j));
        }
        starts.push(places.len() as u32);
    }
    let count = places.len();
    let room = || View::scratch(stream.memory(), count, 1, prec);
    let starts = upload_words(stream, &starts, &room()?)?;
    let places = upload_words(stream, &places, &room()?)?;
    let to = Entries {
        indices: room()?,
        values: room()?,
    };
    let entries = reorder(
        stream,
        [&starts, &places, &stream.column(&values, stored)?],
        &to,
    )?;
    let row_starts = [0, cols, cols, count].map(|start| start as u32);
    let lines = Lines::new(stream, &row_starts, &room()?, entries)?;

    let (b, before) = (
        Sample::random(cols, width, prec, 2),
        Sample::random(3, width, prec, 3),
    );
    let to = Sums {
        view: &before.upload(stream, prec)?,
        as_rows: true,
        adding: 3,
    };
    lines.multiply(
        stream,
        &b.transposed_if(true).upload(stream, prec)?,
        to,
        &room()?,
    )?;
    a.times(&b)
        .plus(&before)
        .is_in(stream, to.view, cols as f64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_known_answer_holds() {
        crate::testing::on_stream(None, super::prove);
    }
}
