//! The work of routines with a sparse matrix.

use super::Work;
use crate::blas::sparse::SLAB_CELLS;
use crate::runtime::parallel::DEFAULT_MAX_THREADS;

/// A stored entry has a row number and a value.
const ENTRY_BYTES: f64 = 12.0;
const CELL_BYTES: f64 = 8.0;
/// What one of the host's threads spends on an entry, and on each of its terms.
const ENTRY_STEPS: f64 = 2.0;
const TERM_STEPS: f64 = 0.4;
/// One thread copies each dense cell to fresh memory.
const DENSE_CELL_STEPS: f64 = 6.0;
/// What a thread spends on a term of two sparse factors, and on a cell of their product.
const SCATTERED_STEPS: f64 = 1.0;
/// A cell that is spread out is cleared, read again and uploaded.
const SPREAD_PASSES: f64 = 3.0;
/// A device reads a dense cell for each term, mostly from its cache, which is this much faster than
/// its memory.
const CACHE_GAIN: f64 = 6.0;
/// The products with one vector that a restarted iteration usually takes, for each vector of its
/// bases. Values that lie close together take several times as many, on either side.
const PRODUCTS_PER_VECTOR: f64 = 6.0;
const LAUNCHES_PER_PRODUCT: f64 = 14.0;

/// How many threads the host has, if the caller allows up to `limit`.
fn host_threads(limit: Option<usize>) -> f64 {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    cores.min(limit.unwrap_or(DEFAULT_MAX_THREADS)) as f64
}

impl Work {
    /// The product of a sparse matrix that has so many `entries`, `lines` and such a `depth` with
    /// dense `vectors`. Its rival is the host's own threads, of which there may be a limit.
    pub fn sparse_product(entries: usize, extents: [usize; 3], threads: Option<usize>) -> Self {
        let ([lines, vectors, depth], entries) = (extents.map(|n| n as f64), entries as f64);
        // Short columns leave too little to share, unless there are many vectors.
        let sharing = (entries * vectors / lines.max(depth).max(1.0) / 64.0).max(1.0);
        let threads = host_threads(threads).min(sharing);
        let (terms, cells) = (entries * vectors, (lines + depth) * vectors);
        Self {
            flops: 2.0 * terms,
            native_flops: 2.0 * terms,
            products: extents,
            bytes_read: ENTRY_BYTES * entries + CELL_BYTES * depth * vectors,
            bytes_written: CELL_BYTES * lines * vectors,
            bytes_reread: CELL_BYTES * terms / CACHE_GAIN,
            launches: 20.0,
            scalar_steps: (ENTRY_STEPS * entries + TERM_STEPS * terms) / threads
                + DENSE_CELL_STEPS * cells,
            ..Self::default()
        }
    }

    /// The product of two sparse matrices with so many `entries`. A device multiplies by the zeros
    /// of one too, and the host's threads do not. Their terms are counted for entries that lie
    /// evenly, which is usually too few, so they keep any product that is a close call.
    pub fn two_sparse(entries: [usize; 2], [m, n, k]: [usize; 3], threads: Option<usize>) -> Self {
        let (kept, extents) = match entries[1].saturating_mul(m) < entries[0].saturating_mul(n) {
            true => (entries[1], [n, m, k]),
            false => (entries[0], [m, n, k]),
        };
        let spread = extents[1] as f64 * k as f64;
        let slabs = (spread / SLAB_CELLS as f64).ceil();
        let terms = entries[0] as f64 * entries[1] as f64 / k.max(1) as f64;
        let mixed = Self::sparse_product(kept, extents, threads);
        Self {
            bytes_read: slabs * ENTRY_BYTES * kept as f64 + SPREAD_PASSES * CELL_BYTES * spread,
            launches: slabs * mixed.launches,
            scalar_steps: ENTRY_STEPS * kept as f64
                + SCATTERED_STEPS * (terms + m as f64 * n as f64) / host_threads(threads),
            ..mixed
        }
    }

    /// A restarted decomposition with bases of this `size`, of a matrix that is sparse if it has a
    /// number of `entries`. Its rival multiplies by the BLAS, or by a sparse matrix on one thread.
    pub fn restarted_svd(shape: [usize; 2], entries: Option<usize>, size: usize) -> Self {
        let ([rows, cols], size) = (shape.map(|n| n as f64), size as f64);
        let (products, bases) = (PRODUCTS_PER_VECTOR * size, size * (rows + cols));
        let (terms, bytes, copies) = match entries {
            Some(entries) => (entries as f64, ENTRY_BYTES * entries as f64, 2.4),
            None => (rows * cols, CELL_BYTES * rows * cols, 1.0),
        };
        let flops = 2.0 * products * (terms + bases);
        Self {
            flops,
            native_flops: flops,
            products: [shape[0], 1, shape[1]],
            bytes_held: copies * bytes + 2.0 * CELL_BYTES * bases,
            bytes_read: bytes,
            bytes_written: CELL_BYTES * bases,
            bytes_reread: products * (bytes + CELL_BYTES * bases),
            launches: LAUNCHES_PER_PRODUCT * products,
            scalar_steps: entries.map_or(0.0, |_| products * (terms + TERM_STEPS * bases)),
            ..Self::default()
        }
    }
}
