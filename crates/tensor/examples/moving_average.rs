//! A moving average over overlapping windows that are only a layout.

use ordinate_tensor::{RawView, RawViewMut, Result, dim_apply};

fn main() -> Result<()> {
    let signal = [1.0f32, 2.0, 6.0, 4.0, 5.0, 9.0, 7.0];
    let view = RawView::from_slice(&signal, &[signal.len()])?;
    let layout = view.layout().unfold(0, 3, 1)?;
    let windows = view.with_layout("unfold", layout)?;

    let count = windows.shape()[0];
    let mut means = vec![0.0f32; count];
    let mut output = RawViewMut::from_slice(&mut means, &[count, 1])?;
    let operands = (windows.elements::<f32>()?, output.elements_mut::<f32>()?);
    dim_apply(1, operands, |(window, mut mean)| {
        mean[0] = window.iter().sum::<f32>() / window.len() as f32;
    })?;
    println!("{signal:?} -> {means:?}");
    Ok(())
}
