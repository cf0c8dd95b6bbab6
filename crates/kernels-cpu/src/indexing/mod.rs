//! Moving elements by index, and finding indices.

mod bincount;
mod lookup;
mod nonzero;
mod searchsorted;

pub use bincount::bincount;
pub use lookup::{gather, scatter};
pub use nonzero::{nonzero, survey};
use ordinate_storage::Device;
use ordinate_tensor::{Element, Elements, RawViewMut, Result};
pub use searchsorted::searchsorted;

use crate::panel::Panel;

/// Evaluates an expression with a name bound to the unsigned integer as wide as an index dtype.
macro_rules! with_index {
    ($dtype:expr, $I:ident => $body:expr) => {
        if $dtype.size() == 4 {
            type $I = u32;
            $body
        } else {
            type $I = u64;
            $body
        }
    };
}
use with_index;

/// Writes a tensor of one element.
fn report<T: Element>(op: &'static str, mut output: RawViewMut<'_>, value: T) -> Result<()> {
    output.expect_device(op, "status", Device::Cpu)?;
    output.elements_mut::<T>()?.into_slice().into_iter().flatten().for_each(|only| *only = value);
    Ok(())
}

/// A tensor of one dim, as a panel of one lane.
fn row_of<T: Copy>(row: Elements<'_, T>) -> Panel<'_, T> {
    // SAFETY: these are the tensor's elements.
    unsafe { Panel::from_raw(row.as_ptr(), (1, 0), row.layout().lane(0)) }
}
