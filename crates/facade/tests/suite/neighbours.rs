//! Views from and to `ndarray`, and over cudarc's slices and raw device pointers.

use cudarc::driver::{CudaContext, DevicePtr};
use ndarray::{Array, Array2, array, s};
use ordinate::{DType, Device, Result, Stream, Tensor, TensorView, TensorViewMut};

use crate::support::{Pattern, Placement, for_seeds, small_shape};

#[test]
fn any_layout_goes_to_ndarray_and_back_without_a_copy() -> Result<()> {
    for_seeds(300, |rng| {
        let shape = small_shape(rng, 4);
        let bits = Pattern::AnyBits.generate(rng, DType::U64, shape.iter().product());
        let mut tensor = Placement::random(rng, &shape).tensor(&bits, DType::U64, Device::Cpu)?;
        let array = tensor.as_array::<u64>()?;
        assert_eq!(
            (array.shape(), Vec::from_iter(array.iter().copied())),
            (&shape[..], bits.clone())
        );
        let back = TensorView::try_from(array)?;
        assert_eq!(back.to_vec::<u64>()?, bits);
        assert_eq!(back.elements::<u64>()?.as_ptr(), tensor.elements::<u64>()?.as_ptr());

        let mut view = tensor.view_mut()?;
        view.as_array_mut::<u64>()?.iter_mut().zip(0..).for_each(|(element, at)| *element = at);
        assert_eq!(view.to_vec::<u64>()?, Vec::from_iter(0..bits.len() as u64));
        Ok(())
    })
}

#[test]
fn an_owned_array_is_taken_over() -> Result<()> {
    let array = Array::from_iter(0..12).into_shape_with_order((3, 4)).unwrap();
    let array = array.slice_move(s![1..;-1, 1..;2]).reversed_axes();
    let first = array.as_ptr();
    let tensor = Tensor::try_from(array)?;
    assert_eq!(tensor.to_vec::<i32>()?, [9, 5, 11, 7]);
    assert_eq!(tensor.elements::<i32>()?.as_ptr().as_ptr().cast_const(), first);
    assert_eq!(Tensor::try_from(Array2::<u8>::zeros((0, 3)))?.shape(), [0, 3]);
    assert!(tensor.as_array::<u32>().is_err());
    Ok(())
}

#[test]
fn interleaved_views_of_one_array_are_read_and_written() -> Result<()> {
    let mut array = array![3, 0, 1, 0, 2, 0];
    let (even, odd) = array.multi_slice_mut((s![..;2], s![1..;2]));
    let (even, odd) = (TensorView::try_from(even.view())?, TensorViewMut::try_from(odd)?);
    even.sort_into(0, Some(odd), None)?;
    assert_eq!(array, array![3, 1, 1, 2, 2, 3]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn cudarc_slices_are_ordered_with_their_streams() -> anyhow::Result<()> {
    const LEN: usize = 1 << 24;
    let driver = CudaContext::new(0)?;
    for theirs in [driver.new_stream()?, driver.default_stream(), driver.per_thread_stream()] {
        let scores = theirs.clone_htod(&Vec::from_iter((0..LEN as i32).rev()))?;
        let mut sorted = theirs.alloc_zeros::<i32>(LEN)?;
        let top = Stream::new(Device::Cuda(0))?.enter(|| {
            TensorView::with_cuda_slice(&scores.as_view(), &[LEN], |scores| {
                TensorViewMut::with_cuda_slice(&mut sorted.as_view_mut(), &[LEN], |sorted| {
                    scores.sort_into(0, Some(sorted), None)
                })?;
                scores.topk(2, 0)
            })
        })?;
        assert!(TensorView::with_cuda_slice(&scores.as_view(), &[3], |_| Ok(())).is_err());
        drop(scores);
        assert!(theirs.clone_dtoh(&sorted)?.into_iter().eq(0..LEN as i32));
        drop((sorted, theirs));
        assert_eq!(top.indices.to_vec::<i64>()?, [0, 1]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn device_pointers_take_any_strides() -> anyhow::Result<()> {
    let theirs = CudaContext::new(0)?.default_stream();
    let memory = theirs.clone_htod(&[1i32, 0, 5, 0, 3, 0])?;
    let address = memory.device_ptr(&theirs).0;
    // SAFETY: the default stream lasts, the two views share no element, and the memory outlives them.
    unsafe {
        let stream = Stream::borrow_raw(Device::Cuda(0), theirs.cu_stream().cast())?;
        let even = TensorView::from_device_pointer(address + 16, DType::I32, &[3], &[-2], &stream)?;
        TensorViewMut::from_device_pointer(address + 4, DType::I32, &[3], &[2], &stream)?
            .copy_from(&even)?;
    }
    assert_eq!(theirs.clone_dtoh(&memory)?, [1, 3, 5, 5, 3, 1]);
    Ok(())
}
