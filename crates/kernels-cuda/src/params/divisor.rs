//! Division by a number that is fixed for a launch, as a multiplication and a shift.

shared_with_device! {
    includes: [];
    structs {
        /// For `n` below 2^63, `n / value` is `(high half of n * multiplier + n) >> shift`.
        struct Divisor {
            value: u64,
            multiplier: u64,
            shift: u64,
        }
    }
}

impl Divisor {
    /// `value` is from 1 to 2^63.
    pub fn new(value: u64) -> Self {
        let power = value.next_power_of_two();
        let multiplier = (u128::from(power - value) << 64) / u128::from(value) + 1;
        Self { value, multiplier: multiplier as u64, shift: power.ilog2().into() }
    }
}

#[cfg(test)]
mod tests {
    use super::Divisor;

    #[test]
    fn it_agrees_with_division() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..100_000 {
            let [value, n] = [(); 2].map(|()| rng.u64(..1 << 63) >> rng.u32(..63));
            let Divisor { value, multiplier, shift } = Divisor::new(value + 1);
            for n in [n, n / value * value, (n / value * value).saturating_sub(1)] {
                let high = ((u128::from(n) * u128::from(multiplier)) >> 64) as u64;
                assert_eq!((high + n) >> shift, n / value);
            }
        }
    }
}
