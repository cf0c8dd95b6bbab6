use fastrand::Rng;
use ordinate_tensor::{Element, RawViewMut};

use super::*;
use crate::testing::levels;

fn bits_never_vary<T: Element + bytemuck::Pod>(op: ScanOp, element: fn(f32) -> T) {
    let mut rng = Rng::with_seed(0);
    for (shape, dim) in
        [([1, 140_003], 1), ([700, 211], 1), ([700, 211], 0), ([100, 1301], 0), ([50_000, 3], 0)]
    {
        let input: Vec<_> =
            (0..shape[0] * shape[1]).map(|_| element(0.9 + rng.f32() / 5.0)).collect();
        let scanned = |level, threads| {
            let mut values = input.clone();
            let view = RawViewMut::from_slice(&mut values, &shape).unwrap();
            run(
                ScanRequest::in_place(op, view, dim, false).unwrap().into_parts().unwrap(),
                level,
                threads,
            )
            .unwrap();
            bytemuck::cast_slice::<T, u8>(&values).to_vec()
        };
        let wanted = scanned(Level::new(), 1);
        for (level, threads) in levels().flat_map(|level| [(level, 1), (level, 2), (level, 4)]) {
            assert!(
                scanned(level, threads) == wanted,
                "{op:?} of {shape:?}, {threads} at {level:?}"
            );
        }
    }
}

#[test]
fn bits_depend_on_neither_the_threads_nor_the_instruction_set() {
    for op in [ScanOp::Sum, ScanOp::Product, ScanOp::Softmax] {
        bits_never_vary(op, f32::from);
        bits_never_vary(op, |value| f64::from(value) / 1.0001);
        bits_never_vary(op, ordinate_tensor::f16::from_f32);
    }
}
