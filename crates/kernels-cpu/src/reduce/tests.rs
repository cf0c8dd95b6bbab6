//! Results depend on neither the instruction set nor the thread count. The facade's tests check
//! that they are right.

use fearless_simd::Level;
use ordinate_tensor::{
    DType, Number, RawView, RawViewMut, ReduceSpec, Reduction, RowDims, bf16, f16, with_element,
};

use super::run;
use crate::testing::levels;

/// The bytes of the values, and the indices if there are any.
fn results(
    input: RawView<'_>,
    reduction: Reduction,
    dims: &[isize],
    (level, threads): (Level, usize),
) -> (Vec<u8>, Vec<i64>) {
    let spec = ReduceSpec::new("test", input, reduction, RowDims::Some(dims), false, None).unwrap();
    let (shape, has_indices) =
        (spec.output_shape().to_vec(), spec.check_index_dtype(DType::I64).is_ok());
    let mut indices = vec![0i64; shape.iter().product()];
    with_element!(spec.values_dtype(), T => {
        let mut values = vec![T::default(); indices.len()];
        let request = spec.into_request(
            Some(RawViewMut::from_slice(&mut values, &shape).unwrap()),
            has_indices.then(|| RawViewMut::from_slice(&mut indices, &shape).unwrap()),
        );
        run(request.unwrap().into_parts().unwrap(), level, threads).unwrap();
        (bytemuck::cast_slice(&values).to_vec(), indices)
    })
}

fn is_repeatable<T: Number>(reductions: &[Reduction]) {
    let mut rng = fastrand::Rng::with_seed(0);
    let cases: [(&[usize], &[isize]); 6] = [
        (&[100_003], &[0]),
        (&[3, 4096], &[1]),
        (&[700, 23], &[1]),
        (&[1500, 37], &[0]),
        (&[9000, 3], &[0]),
        (&[21, 5, 301], &[0, 2]),
    ];
    for (shape, dims) in cases {
        let elements: Vec<T> =
            (0..shape.iter().product()).map(|_| (200.0 * rng.f64() - 100.0).cast()).collect();
        for &reduction in reductions {
            let on = |machine| {
                results(RawView::from_slice(&elements, shape).unwrap(), reduction, dims, machine)
            };
            let wanted = on((Level::baseline(), 1));
            for machine in levels().flat_map(|level| [1, 2, 5].map(|threads| (level, threads))) {
                assert!(on(machine) == wanted, "{reduction:?} of {} {shape:?}", T::DTYPE);
            }
        }
    }
}

#[test]
fn every_machine_gives_the_same_bits() {
    use Reduction::*;
    let of_floats = [Sum, NanMean, Var(1.0), Norm(2.0), Norm(1.5), Max, Min, All];
    is_repeatable::<f16>(&of_floats);
    is_repeatable::<bf16>(&of_floats);
    is_repeatable::<f32>(&of_floats);
    is_repeatable::<f64>(&of_floats);
    is_repeatable::<i8>(&[Sum, Prod, Max, Min, All]);
}
