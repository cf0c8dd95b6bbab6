//! Every path, at every level, against the runs of a plain stable sort.

use fastrand::Rng;
use ordinate_tensor::{Element, ModeSpec, Order, with_element};

use super::*;
use crate::{
    rank::tests::{BLANK, check_paths, for_each_shape},
    testing::{any_layout, compare, from_bits, hostile_bits, position, view},
};

fn check<T: Element>(seed: u64, shape: [usize; 3]) {
    let (random, [outer, len, inner]) = (&mut Rng::with_seed(seed), shape);
    let input_layout = any_layout(random, shape, true);
    let mut bits = hostile_bits(random, T::DTYPE, input_layout.storage_len());
    if random.bool() {
        // Values of any number, with close counts.
        let values = bits[..(bits.len() >> random.u32(..8)).max(1)].to_vec();
        bits.fill_with(|| values[random.usize(..values.len())]);
    }
    let layouts = [(); 2].map(|()| any_layout(random, [outer, 1, inner], false));
    let [mut values, mut indices] =
        layouts.each_ref().map(|layout| vec![BLANK; layout.storage_len()]);
    let order = |a: &(usize, u64), b: &(usize, u64)| compare(T::DTYPE, Order::default(), a.1, b.1);
    for row in 0..outer * inner {
        let at = |layout, index| position(layout, [row / inner, index, row % inner]);
        let mut sorted: Vec<_> =
            (0..len).map(|index| (index, bits[at(&input_layout, index)])).collect();
        sorted.sort_by(order);
        let runs = sorted.chunk_by(|a, b| order(a, b).is_eq());
        let &(index, value) = runs.rev().max_by_key(|run| run.len()).unwrap().last().unwrap();
        (values[at(&layouts[0], 0)], indices[at(&layouts[1], 0)]) = (value, index as u64);
    }
    let omitted = random.u8(..6);
    let expected = [(omitted != 0).then_some(values), (omitted != 1).then_some(indices)];
    let (input, case) = (from_bits::<T>(&bits), format!("seed {seed}, {}, {shape:?}", T::DTYPE));
    check_paths::<T, i64>(
        random,
        &case,
        &layouts,
        expected,
        |[values, indices], level, tuning, threads| {
            let spec = ModeSpec::new(view(&input, &input_layout), 1, true).unwrap();
            run(
                spec.into_request(values, indices).unwrap().into_parts().unwrap(),
                level,
                tuning,
                threads,
            )
            .unwrap();
        },
    );
}

#[test]
fn modes_match_a_stable_sort() {
    for_each_shape(|seed, dtype, shape| with_element!(dtype, T => check::<T>(seed, shape)));
}
