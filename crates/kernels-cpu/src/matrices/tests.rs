//! The facade's tests hold the best instruction set to a reference. These hold the others to it.

use fearless_simd::Level;
use ordinate_tensor::{Addend, Element, Product, RawView, RawViewMut};

use super::{lu, product, svd};
use crate::testing::levels;

const COUNT: usize = 37;
const SIZE: usize = 5;

fn read(elements: &[f32]) -> RawView<'_> {
    RawView::from_slice(elements, &[COUNT, SIZE, SIZE]).unwrap()
}

/// Square matrices, rows or numbers, by how many elements there are.
fn write<T: Element>(elements: &mut [T]) -> RawViewMut<'_> {
    let columns = SIZE.min(elements.len() / COUNT);
    RawViewMut::from_slice(elements, &[COUNT, elements.len() / COUNT / columns, columns]).unwrap()
}

fn every_result(level: Level, input: &[f32]) -> ([Vec<f32>; 6], Vec<i32>) {
    let mut floats = [SIZE, SIZE, SIZE, SIZE, SIZE, 1].map(|rows| vec![1.0; COUNT * rows * SIZE]);
    let [square, factors, sides, u, v, values] = &mut floats;
    let (mut pivots, mut status) = (vec![0; COUNT * SIZE], [0; COUNT]);
    let (left, right, addend, output) = (read(input), read(input), Addend::Output, write(square));
    let squaring = Product { left, right, addend, output, alpha: 2.0, beta: 3.0 };
    // SAFETY: the tensors are alike, tiny, and of the shapes that are asked for.
    unsafe {
        product::multiply::<f32>(level, "test", squaring).unwrap();
        let outputs = [write(factors), write(&mut pivots), write(&mut status)];
        lu::factor_as::<f32>(level, "test", read(input), outputs).unwrap();
        lu::substitute_as::<f32>(level, "test", read(factors), write(sides), false).unwrap();
        let (outputs, vectors) = ([write(values), write(&mut status)], Some([write(u), write(v)]));
        svd::svd_as::<f32>(level, "test", read(input), outputs, vectors).unwrap();
    }
    (floats, pivots)
}

#[test]
fn every_instruction_set_gives_the_same_results() {
    let mut rng = fastrand::Rng::with_seed(0);
    let input: Vec<_> = (0..COUNT * SIZE * SIZE).map(|_| rng.f32() - 0.5).collect();
    let best = every_result(Level::new(), &input);
    assert!(levels().all(|level| every_result(level, &input) == best));
}
