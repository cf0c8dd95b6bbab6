//! Solves 2x + y = 5 and x + 3y = 10, over plain slices.

use ordinate_blas::{Result, Spec};
use ordinate_storage::Context;
use ordinate_tensor::{RawView, RawViewMut};

fn main() -> Result<()> {
    let matrix = RawView::from_slice(&[2.0, 1.0, 1.0, 3.0], &[2, 2])?;
    let side = RawView::from_slice(&[5.0, 10.0], &[2])?;
    let mut solution = [0.0; 2];
    let spec = Spec::solve(matrix, side, true)?.checked();
    spec.run(&Context::CPU, [RawViewMut::from_slice(&mut solution, &[2])?])?;
    println!("x = {}, y = {}", solution[0], solution[1]);
    Ok(())
}
