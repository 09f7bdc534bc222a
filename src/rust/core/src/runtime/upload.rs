//! From the host to a device.

use super::lanes::{Note, UPLOAD};
use super::{trace, Chunk, HostMatrix, Scales, Stream, View};
use crate::threads::lock;
use crate::Result;

impl Stream {
    /// Writes `view`, which must be transferable, with the bytes that `fill` makes of each chunk.
    pub fn upload_with(
        &self,
        view: &View,
        fill: &dyn Fn(&Chunk, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let (device, block) = (self.device(), view.buffer.block());
        let staging = &device.staging;
        let small = view.len() * view.prec.bytes() <= staging.small_bytes;
        let lane = if small { self.lane() } else { UPLOAD };
        if self.caps().unified {
            let used = lock(&block.hazards).used.clone();
            self.wait(&used)?;
        }
        for chunk in Chunk::cut(view, staging.chunk_bytes) {
            self.check()?;
            let target = chunk.bytes_in(view);
            let bytes = target.len();
            let fill =
                |kind, to: &mut [u8]| trace::on_host(device.id, kind, bytes, || fill(&chunk, to));
            if self.caps().unified {
                block
                    .allocation
                    .with_mapped(target, |to| fill("upload", to))?;
                continue;
            }
            let mut ring = lock(&staging.up);
            let (memory, range) = ring.claim(self, bytes)?;
            memory.with_mapped(range.clone(), |to| fill("pack", to))?;
            let note = Note {
                kind: "upload",
                name: "upload",
                bytes,
                work: None,
            };
            let done = self.record(lane, &[], &[&view.buffer], &note, |commands| {
                commands.copy(
                    (&memory, range.start),
                    (&block.allocation, target.start),
                    bytes,
                );
            })?;
            ring.lend(range, done);
        }
        Ok(())
    }

    /// A copy of `values` in scratch memory.
    pub fn column(&self, values: &[f64], prec: crate::Precision) -> Result<View> {
        let view = View::scratch(self.memory(), values.len(), 1, prec)?;
        let from = HostMatrix::owned(values.into(), values.len(), 1);
        self.upload(&from, &Scales::default(), &view).map(|()| view)
    }

    /// Copies `from` into `view`, converting it to the view's precision.
    pub fn upload(&self, from: &HostMatrix, scales: &Scales, view: &View) -> Result<()> {
        assert_eq!(from.shape(), [view.rows, view.cols]);
        self.upload_with(view, &|chunk, to| from.pack(chunk, scales, view.prec, to))
    }
}
