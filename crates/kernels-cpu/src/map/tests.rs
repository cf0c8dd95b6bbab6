//! The instruction sets against each other. The facade's tests check the results themselves.

use ordinate_tensor::{Operand, Pointwise::*, RawView, RawViewMut};

use super::*;
use crate::testing::levels;

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let mut rng = fastrand::Rng::with_seed(0);
    let [a, b] = [(); 2].map(|()| (0..1003).map(|_| 8.0 * rng.f32() - 1.0).collect::<Vec<_>>());
    let operands =
        [&a, &b, &a].map(|row| Operand::Tensor(RawView::from_slice(row, &[1003]).unwrap()));
    for op in [AddScaled, Asin, Atan2, DivFloor, Exp, Lerp, Log1p, Pow, Round, Sinh, Tan] {
        let results = levels().map(|level| {
            let mut row = vec![0f32; 1003];
            let output = RawViewMut::from_slice(&mut row, &[1003]).unwrap();
            let request = MapRequest::new(op, &operands[..op.operands().len()], output).unwrap();
            map_at(level, request).unwrap();
            row.iter().map(|x| (!x.is_nan()).then_some(x.to_bits())).collect::<Vec<_>>()
        });
        assert!(results.collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1]), "{op:?}");
    }
}
