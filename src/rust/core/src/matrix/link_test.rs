//! Checks and times the path from one device to another.

use std::sync::mpsc::channel;
use std::sync::Arc;
use std::time::Instant;

use super::Scope;
use crate::runtime::{Chunk, Device, Stream, View};
use crate::{Error, Precision, Result};

pub struct LinkTest {
    pub wrong_bytes: usize,
    /// For one copy.
    pub seconds: f64,
}

/// The words of a chunk of a pattern in which no two of the first 2^32 words are equal.
fn pattern(chunk: &Chunk, flip: u32) -> impl Iterator<Item = [u8; 4]> {
    let word = move |at: usize| (at as u32).wrapping_add(1).wrapping_mul(2_654_435_761) ^ flip;
    chunk.rows.clone().map(move |at| word(at).to_le_bytes())
}

fn fill(stream: &Stream, view: &View, flip: u32) -> Result<()> {
    stream.upload_with(view, &|chunk, bytes| {
        let words = bytes.chunks_exact_mut(4).zip(pattern(chunk, flip));
        words.for_each(|(to, word)| to.copy_from_slice(&word));
        Ok(())
    })
}

fn wrong_bytes(stream: &Stream, view: &View) -> Result<usize> {
    let mut wrong = 0;
    stream.download_with(view, &mut |chunk, bytes| {
        let expected = pattern(chunk, 0).flatten();
        wrong += bytes
            .iter()
            .zip(expected)
            .filter(|(found, expected)| *found != expected)
            .count();
        Ok(())
    })?;
    Ok(wrong)
}

/// Makes `copies` timed copies of `words` 4-byte words.
pub async fn link_test(
    scope: &Scope<'_>,
    [from, to]: [&Arc<Device>; 2],
    words: usize,
    copies: usize,
) -> Result<LinkTest> {
    let (token, (outcome, found)) = (scope.token, channel());
    let source = View::alloc(from.memory(token), words, 1, Precision::F32)?;
    let target = View::alloc(to.memory(token), words, 1, Precision::F32)?;
    from.bridge(
        to,
        token,
        &target.buffer.clone(),
        move |sender, receiver| {
            fill(sender, &source, 0)?;
            // The first copy allocates the rings. The target then starts wrong in every byte.
            sender.send(&source, receiver, &target)?;
            fill(receiver, &target, u32::MAX)?;
            receiver.drain()?;
            let started = Instant::now();
            (0..copies).try_for_each(|_| sender.send(&source, receiver, &target))?;
            receiver.drain()?;
            let seconds = started.elapsed().as_secs_f64() / copies as f64;
            let _ = outcome.send(LinkTest {
                wrong_bytes: wrong_bytes(receiver, &target)?,
                seconds,
            });
            Ok(())
        },
    );
    for device in [from, to] {
        token.note_band(device.id, 0..0, Precision::F32);
    }
    scope.finish().await;
    found.try_recv().map_err(Error::internal)
}
