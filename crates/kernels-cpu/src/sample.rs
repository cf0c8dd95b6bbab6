//! Positions that sample a sequence fairly, even a periodic or a sorted one.

/// One pseudo-random position in each of `count` equal parts of `0..len`, the same on every call.
#[inline]
pub fn scattered(len: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(sampler(len, count))
}

/// Gives any one of the positions of [`scattered`] by its number.
#[inline]
pub fn sampler(len: usize, count: usize) -> impl Fn(usize) -> usize + Copy {
    let part = u64::MAX / count as u64;
    let scale =
        |fraction: u64, whole: u64| ((u128::from(fraction) * u128::from(whole)) >> 64) as u64;
    move |index| {
        // A step of SplitMix64, whose high bits are good.
        let state = (len as u64).wrapping_add(index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let random = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        scale(index as u64 * part + scale(random, part), len as u64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_sampled_and_no_phase_is_favoured() {
        for len in [1 << 20, 1 << 36] {
            let (count, mut phases) = (1 << 14, [0; 64]);
            for (index, position) in scattered(len, count).enumerate() {
                assert_eq!(position / (len / count), index);
                phases[position % 64] += 1;
            }
            assert!(phases.iter().all(|hits| (190..330).contains(hits)), "{phases:?}");
        }
    }
}
