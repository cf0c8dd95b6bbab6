//! Runs a kernel of your own on two streams, with memory from the caching allocator. The launches
//! are ordered, and the memory is kept, without any event in this program.

use ordinate_storage::{
    Context, Device, DeviceAllocator, Launch, LaunchShape, Module, Result, Storage, StorageMut,
    StorageRef, Stream, copy,
};

/// `extern "C" __global__ void square(float* x) { x[threadIdx.x] *= x[threadIdx.x]; }`
const SQUARE: &std::ffi::CStr = c"
    .version 7.0
    .target sm_75
    .address_size 64
    .visible .entry square(.param .u64 x) {
        .reg .b32 %thread;
        .reg .b64 %at;
        .reg .f32 %value;
        ld.param.u64 %at, [x];
        mov.u32 %thread, %tid.x;
        mad.wide.u32 %at, %thread, 4, %at;
        ld.global.f32 %value, [%at];
        mul.f32 %value, %value, %value;
        st.global.f32 [%at], %value;
        ret;
    }";

fn main() -> Result<()> {
    let Some(&gpu) = Device::gpus().first() else {
        println!("This example needs an NVIDIA GPU, and there is none.");
        return Ok(());
    };
    // SAFETY: the PTX ends in a NUL.
    let square = unsafe { Module::load(gpu, SQUARE.to_bytes_with_nul()) }?.function("square")?;

    let mut values = [1.0_f32, 2.0, 3.0, 4.0];
    let context = Context::current(gpu)?;
    let mut storage = Storage::zeroed(&context, size_of_val(&values))?;
    copy(&context, storage.as_mut(), StorageRef::from_slice(bytemuck::bytes_of(&values)))?;

    for stream in [Stream::new(gpu)?, Stream::new(gpu)?] {
        let mut launch = Launch::begin(&Context::new(stream))?;
        let address = launch.write(&mut storage.as_mut())?;
        // SAFETY: each thread touches one float of the storage that was declared.
        unsafe { launch.kernel(&square, LaunchShape::new(1, values.len() as u32), &address)? };
    }

    copy(&context, StorageMut::from_slice(bytemuck::bytes_of_mut(&mut values)), storage.as_ref())?;
    println!("fourth powers: {values:?}");
    println!("{:#?}", DeviceAllocator::of(gpu)?.stats()?);
    Ok(())
}
