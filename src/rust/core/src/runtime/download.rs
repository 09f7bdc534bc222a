//! From a device to the host, or through the host to another device.

use std::collections::VecDeque;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use super::lanes::{Note, DOWNLOAD};
use super::staging::{Ring, CHUNKS_PER_RING};
use super::{parallel, trace, Buffer, Chunk, Device, HostResult, Scales, Stream, Token, View};
use crate::plan::cuts;
use crate::threads::lock;
use crate::Result;

type Take<'a> = &'a mut dyn FnMut(&Chunk, &[u8]) -> Result<()>;

impl Stream {
    /// Hands each chunk of `view`, which must be transferable, to `take`, and returns when done.
    pub fn download_with(&self, view: &View, take: Take<'_>) -> Result<()> {
        view.buffer.check()?;
        let (device, block) = (self.device(), view.buffer.block());
        let staging = &device.staging;
        if !self.caps().unified && view.len() * view.prec.bytes() <= staging.small_bytes {
            return self.stage(
                view,
                self.lane(),
                (&staging.small_down, staging.small_bytes, 1),
                take,
            );
        }
        // Waiting here, and not on the device, keeps a shared transfer queue free for uploads.
        let written = lock(&block.hazards).written.clone();
        self.wait(&written)?;
        if !self.caps().unified {
            let ring = (&staging.down, staging.chunk_bytes, CHUNKS_PER_RING);
            return self.stage(view, DOWNLOAD, ring, take);
        }
        for chunk in Chunk::cut(view, staging.chunk_bytes) {
            self.check()?;
            block.allocation.with_mapped(chunk.bytes_in(view), |from| {
                trace::on_host(device.id, "download", from.len(), || take(&chunk, from))
            })?;
        }
        device.lanes.confirm()
    }

    /// Keeps up to `depth` chunks on their way through `ring` while `take` reads the oldest.
    fn stage(
        &self,
        view: &View,
        lane: usize,
        (ring, slot_bytes, depth): (&Mutex<Ring>, usize, usize),
        take: Take<'_>,
    ) -> Result<()> {
        let mut ring = lock(ring);
        let mut chunks = Chunk::cut(view, slot_bytes).into_iter();
        let mut arriving = VecDeque::new();
        loop {
            for chunk in chunks.by_ref().take(depth - arriving.len()) {
                // Whole slots, so that the ring cannot come round to a chunk that is still unread.
                let (memory, slot) = ring.claim(self, slot_bytes)?;
                let source = chunk.bytes_in(view);
                let (from, bytes) = (
                    (&view.buffer.block().allocation, source.start),
                    source.len(),
                );
                let note = Note {
                    kind: "download",
                    name: "download",
                    bytes,
                    work: None,
                };
                let done = self.record(lane, &[&view.buffer], &[], &note, |commands| {
                    commands.copy(from, (&memory, slot.start), bytes);
                })?;
                ring.lend(slot.clone(), done.clone());
                arriving.push_back((chunk, memory, slot.start..slot.start + bytes, done));
            }
            let Some((chunk, memory, range, done)) = arriving.pop_front() else {
                return Ok(());
            };
            self.wait(&done)?;
            memory.with_mapped(range, |from| {
                trace::on_host(self.device().id, "unpack", from.len(), || {
                    take(&chunk, from)
                })
            })?;
        }
    }

    /// Copies `view` into `to` as doubles, and returns when done.
    pub fn download(&self, view: &View, scales: &Scales, to: &HostResult) -> Result<()> {
        assert_eq!(to.shape(), [view.rows, view.cols]);
        self.download_with(view, &mut |chunk, from| {
            to.unpack(chunk, scales, view.prec, from)
        })
    }

    /// The cells of a transferable view as doubles, column by column. Returns when done.
    pub fn read(&self, view: &View) -> Result<Vec<f64>> {
        let to = HostResult::owned(view.rows, view.cols)?;
        self.download(view, &Scales::default(), &to)?;
        to.into_vec()
    }

    /// Downloads `view` once it has been written, without holding up the launches that follow.
    pub fn deliver(&self, view: View, to: HostResult) -> Result<()> {
        self.when_written(&view.clone(), move |stream| {
            stream.download(&view, &Scales::default(), &to)
        })
    }

    /// Has the drainer get its pinned memory now, if a result of this many `cells` will need that.
    pub fn prepare_downloads(&self, cells: usize) {
        if !self.caps().unified && cells * size_of::<f32>() > self.device().staging.chunk_bytes {
            self.later(|stream| {
                lock(&stream.device().staging.down)
                    .claim(stream, 0)
                    .map(drop)
            });
        }
    }

    /// Has the drainer write a zero on each page of `to`. A download spends most of its time on the
    /// page faults of a fresh result, and those can be taken while the device computes.
    pub fn touch_pages(&self, to: HostResult) {
        const PAGE_CELLS: usize = 512;
        const PIECE_CELLS: usize = parallel::PIECE_BYTES / size_of::<f64>();
        const CELLS_AT_ONCE: usize = 256 * PIECE_CELLS;
        let [rows, cols] = to.shape();
        if !to.is_dense() || rows * cols <= PIECE_CELLS {
            return;
        }
        self.later(move |stream| {
            cuts(0..cols, CELLS_AT_ONCE.div_ceil(rows)).try_for_each(|cols| {
                stream.check()?;
                to.write(&(0..rows), &cols, |writer| {
                    // SAFETY: these columns are claimed, and this is their only run.
                    let cells = unsafe { writer.run(0, cols.start, rows * cols.len()) };
                    let bytes = size_of_val(cells);
                    parallel::for_each(cells.chunks_mut(PIECE_CELLS).collect(), bytes, |piece| {
                        for cell in piece.iter_mut().step_by(PAGE_CELLS) {
                            cell.write(0.0);
                        }
                    })
                })
            })
        });
    }

    /// Runs `work` on the drainer once `view` has been written, or here and now if `view` is so
    /// small that its download can share the submission that writes it.
    pub fn when_written(
        &self,
        view: &View,
        work: impl FnOnce(&Stream) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if view.len() * view.prec.bytes() <= self.device().staging.small_bytes {
            return work(self);
        }
        self.flush()?;
        self.later(work);
        Ok(())
    }
}

impl Stream {
    /// Streams a view with no gaps through both devices' staging into `to`, a view of the same
    /// shape and precision with no gaps on `receiver`'s device. See [`Device::bridge`].
    pub fn send(&self, from: &View, receiver: &Stream, to: &View) -> Result<()> {
        assert!((from.rows, from.cols, from.prec) == (to.rows, to.cols, to.prec));
        let (from, to) = (from.reshaped(from.len(), 1), to.reshaped(to.len(), 1));
        self.download_with(&from, &mut |chunk, bytes| {
            receiver.upload_with(&to.window(chunk.rows.clone(), 0..1), &|piece, into| {
                parallel::copy(
                    &bytes[piece.rows.start * to.prec.bytes()..][..into.len()],
                    into,
                )
            })
        })
    }
}

impl Device {
    /// Queues `work`, which uses this device and `other` at once, in the order of both queues.
    ///
    /// Later jobs on `other` wait for it, but later jobs here do not, so they must not change
    /// the cells that it reads. If it fails, `output`, a buffer of `other`, is poisoned.
    pub fn bridge(
        &self,
        other: &Arc<Device>,
        token: &Token,
        output: &Buffer,
        work: impl FnOnce(&Stream, &Stream) -> Result<()> + Send + 'static,
    ) {
        // Each half waits for the other. If two threads could queue their halves in opposite
        // orders, two devices would wait for each other for ever.
        static QUEUEING: Mutex<()> = Mutex::new(());
        let _in_order = lock(&QUEUEING);
        let ((ready, readiness), (arrived, arrival)) = (channel(), channel());
        let receiving = other.clone();
        self.queue(token, &[], move |stream| {
            stream.device().lanes.flush_all()?;
            stream.later(move |sender| {
                sender.receive(&readiness)?;
                let receiver = Stream::new(&receiving, sender.token().clone());
                work(sender, &receiver)?;
                let _ = arrived.send(receiver.finish().1);
                Ok(())
            });
            Ok(())
        });
        other.queue(token, &[output], move |stream| {
            let _ = ready.send(());
            stream
                .receive(&arrival)
                .map(|commands| stream.adopt(&commands))
        });
    }
}
