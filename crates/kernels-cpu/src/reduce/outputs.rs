//! From a batch's totals to its places in the outputs.

use std::marker::PhantomData;

use ordinate_tensor::{DType, Fold, Number, RawViewMut, Result, bf16, f16, with_bits};

use super::{fold::Kernel, plan::Batch};
use crate::{panel::Origin, simd::Word};

/// The values and the indices, which threads share to write their own batches.
#[derive(Clone, Copy)]
pub struct Outputs<'a> {
    values: Option<Output>,
    indices: Option<Output>,
    /// Whether values come as the bits of an f64. Otherwise their low bits are written.
    rounds: bool,
    borrow: PhantomData<&'a ()>,
}

#[derive(Clone, Copy)]
struct Output {
    first: Origin<u8>,
    dtype: DType,
}

impl<'a> Outputs<'a> {
    pub fn new(
        values: Option<&'a mut RawViewMut<'_>>,
        indices: Option<&'a mut RawViewMut<'_>>,
        fold: Fold,
    ) -> Result<Self> {
        let values = values.map(Output::new).transpose()?;
        let is_float = values.is_some_and(|values| values.dtype.is_float());
        let rounds = is_float && !matches!(fold, Fold::Extreme(_));
        Ok(Self {
            values,
            indices: indices.map(Output::new).transpose()?,
            rounds,
            borrow: PhantomData,
        })
    }

    /// # Safety
    ///
    /// The batch lies within the outputs, and no other thread writes it.
    pub unsafe fn write(
        &self,
        kernel: &dyn Kernel,
        batch: Batch,
        totals: &[u8],
        spare: &mut [u64],
    ) {
        let results = &mut spare[..batch.count];
        let place = |space: usize| (batch.offsets[space], batch.strides[space]);
        if let Some(values) = self.values {
            kernel.values(totals, results);
            // SAFETY: passed on to the caller.
            unsafe { values.write(place(1), results, self.rounds) };
        }
        if let Some(indices) = self.indices {
            kernel.positions(totals, results);
            // SAFETY: passed on to the caller.
            unsafe { indices.write(place(2), results, false) };
        }
    }
}

impl Output {
    fn new(tensor: &mut RawViewMut<'_>) -> Result<Self> {
        let dtype = tensor.dtype();
        // SAFETY: a fold gives a bool only as 0 or 1, or as an element of its input.
        let first = with_bits!(dtype, B => unsafe { tensor.bits_mut::<B>() }?.as_mut_ptr().cast());
        Ok(Self { first: Origin(first), dtype })
    }

    /// # Safety
    ///
    /// From this offset and at this stride, each result has an element that nothing else reaches.
    unsafe fn write(self, place: (isize, isize), results: &[u64], rounds: bool) {
        fn rounded<T: Number>(bits: u64) -> T {
            f64::from_bits(bits).cast()
        }
        // SAFETY: each type is as wide as the dtype, and the caller vouches for the rest.
        unsafe {
            match self.dtype {
                DType::F16 if rounds => self.put(place, results, rounded::<f16>),
                DType::BF16 if rounds => self.put(place, results, rounded::<bf16>),
                DType::F32 if rounds => self.put(place, results, rounded::<f32>),
                dtype => with_bits!(dtype, B => self.put(place, results, B::truncate)),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`write`](Self::write), and `T` is as wide as the dtype.
    unsafe fn put<T: Copy>(
        self,
        (offset, stride): (isize, isize),
        results: &[u64],
        convert: impl Fn(u64) -> T,
    ) {
        let first = Origin::<T>(self.first.0.cast());
        // SAFETY: passed on to the caller.
        let mut panel = unsafe { first.panel_mut(offset, (1, 0), (results.len(), stride)) };
        let (mut lane, results) = (panel.lane(0), results.iter().map(|&bits| convert(bits)));
        match lane.as_mut_slice() {
            Some(slice) => slice.iter_mut().zip(results).for_each(|(to, result)| *to = result),
            None => lane.iter_mut().zip(results).for_each(|(to, result)| *to = result),
        }
    }
}
