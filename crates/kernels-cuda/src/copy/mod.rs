//! Strided copies, joins and fills.

mod join;
pub mod route;
mod turn;

pub use join::cat;
use ordinate_storage::Context;
use ordinate_tensor::{CopyRequest, FillRequest, MergedDims, RawView, RawViewMut};
use route::{Route, grid, repeated};

use crate::{
    Origin, Result,
    code::Kernel,
    params::copy::{COPY_ITEMS, CopyParams},
    sequence::Sequence,
};

/// Queues a copy between two tensors on the context's GPU.
pub fn copy(context: &Context, request: CopyRequest<'_>) -> Result<()> {
    let (target, source) = request.into_parts();
    write(context, target, Some(source), 0)
}

/// Queues the filling of a tensor on the context's GPU.
pub fn fill(context: &Context, request: FillRequest<'_>) -> Result<()> {
    let (target, bits) = request.into_parts();
    let filler = repeated(bits, target.dtype().size());
    write(context, target, None, filler)
}

fn write(
    context: &Context,
    mut target: RawViewMut<'_>,
    source: Option<RawView<'_>>,
    filler: u64,
) -> Result<()> {
    if target.layout().is_empty() {
        return Ok(());
    }
    let mut sequence = Sequence::begin(context, target.dtype(), context.device().limits()?)?;
    let to = Origin::write(&mut sequence.launch, &mut target)?;
    let from = Origin::read_if_given(&mut sequence.launch, source.as_ref())?;
    let layouts = [Some(target.layout()), source.as_ref().map(RawView::layout)];
    let mut route = Route::new(&MergedDims::in_memory_order(target.shape(), layouts), [to, from]);
    let unit = route.widen(to.width, [0; 2]);
    // SAFETY: the route walks exactly the elements of both layouts, and the filler is a value of
    // their dtype.
    unsafe { copy_along(&mut sequence, route, unit, filler) }
}

/// # Safety
///
/// The route is not empty, and walks aligned units of tensors of the sequence, with the target's
/// once each. The source or the filler holds valid elements for it.
pub unsafe fn copy_along(
    sequence: &mut Sequence,
    route: Route,
    unit: u64,
    filler: u64,
) -> Result<()> {
    if let Some(dim) = turn::turned_dim(&route, unit) {
        // SAFETY: passed on to the caller.
        return unsafe { turn::run(sequence, route, dim, unit) };
    }
    let kernel = [Kernel::Copy1, Kernel::Copy2, Kernel::Copy4, Kernel::Copy8, Kernel::Copy16]
        [unit.ilog2() as usize];
    let params = CopyParams { filler, walk: route.walk() };
    // SAFETY: passed on to the caller.
    unsafe { sequence.run(kernel, grid(params.walk.count, COPY_ITEMS), &params) }
}
