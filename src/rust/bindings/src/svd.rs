//! What the truncated singular value decomposition needs beyond R.

use extendr_api::prelude::*;
use ggmlvk_core::runtime::try_collect;

use crate::reply::reply;

/// Numbers spread evenly over (-1, 1), which depend on `seed` alone. This is SplitMix64: R's own
/// generator belongs to the user's script.
#[extendr]
fn svd_noise(length: f64, seed: i32) -> Robj {
    let draw = |index: u64| {
        let mut z = (((seed as u64) << 40) + index + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (z ^ (z >> 31)) as i64 as f64 / i64::MAX as f64
    };
    reply(|| try_collect((0..length as usize).map(|index| draw(index as u64))))
}

extendr_module! {
    mod svd;
    fn svd_noise;
}
