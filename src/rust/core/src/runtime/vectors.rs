//! Wider vector instructions than every processor of the architecture has.

/// Runs `work`, which must be marked `#[inline(always)]` to gain anything. No result depends on it.
#[inline(always)]
pub fn with_wide_vectors<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2")]
        unsafe fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has these instructions.
            return unsafe { wide(work) };
        }
    }
    work()
}
