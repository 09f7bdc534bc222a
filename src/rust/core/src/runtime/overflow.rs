//! The words in host memory through which kernels tell of results too large for their precision.

use std::sync::OnceLock;

use super::{Device, Stream};
use crate::log::{self, Level};
use crate::vulkan::{Allocation, Place};
use crate::{Precision, Result};

/// A word for each lower precision, then the notes that `kernels/overflow.glsl` keeps.
const BYTES: usize = 64;

#[derive(Default)]
pub(super) struct OverflowFlags(OnceLock<Allocation>);

impl Stream {
    /// The address of the flags. A kernel sets the word that has the number of its [`Precision`].
    pub fn overflow_flags(&self) -> Result<u64> {
        let flags = &self.device().overflow.0;
        if let Some(memory) = flags.get() {
            return Ok(memory.address);
        }
        let memory = Allocation::new(&self.device().raw, BYTES, Place::Staging)?;
        memory.with_mapped(0..BYTES, |bytes| {
            bytes.fill(0);
            Ok(())
        })?;
        Ok(flags.get_or_init(|| memory).address)
    }
}

impl Device {
    /// Warns of the overflows that kernels have flagged since the last call.
    pub(super) fn warn_of_overflows(&self) {
        let Some(memory) = self.overflow.0.get() else {
            return;
        };
        for prec in [Precision::F16, Precision::F32] {
            if memory.take_word(prec as usize) != 0 {
                log::write(Level::Overflow, || prec.name().into());
            }
        }
    }
}
