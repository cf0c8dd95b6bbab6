//! Positions that sample a sequence fairly, even a periodic or a sorted one.

/// One pseudo-random position in each of `count` equal parts of `0..len`, the same on every call.
#[inline]
pub fn scattered(len: usize, count: usize) -> impl Iterator<Item = usize> {
    // Positions have 32 bits after the point.
    let part = (len as f64 / count as f64 * (1u64 << 32) as f64) as u128;
    let mut state = len as u64;
    (0..count).map(move |index| {
        // Knuth's MMIX generator, whose high bits are good.
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let position = part * index as u128 + ((part * u128::from(state >> 48)) >> 16);
        ((position >> 32) as usize).min(len - 1)
    })
}
