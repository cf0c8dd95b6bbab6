use super::{Launch, driver::call, usage::Access};
use crate::{Context, Result, StorageMut, StorageRef};

pub(crate) fn transfer(context: &Context, to: StorageMut<'_>, from: StorageRef<'_>) -> Result<()> {
    let mut launch = Launch::begin(context)?;
    let queue = launch.stream().queue;
    let source = launch.declare(from, Access::Read)?;
    let target = launch.declare(to.0, Access::Write)?;
    // SAFETY: both spans hold this many bytes, and host memory is done with before returning.
    unsafe { call!(cuMemcpyAsync(target, source, from.len(), queue.handle))? };
    if to.host_ptr().is_some() || from.host_ptr().is_some() { queue.synchronize() } else { Ok(()) }
}
