//! The rows of a selection, with their windows and the places for their results.

use std::{marker::PhantomData, mem, ops::Range, ptr::NonNull};

use ordinate_tensor::{DType, LaneMut, MergedDims, RawView, RawViewMut, Result, window};

use crate::{
    buffer::Fallible,
    panel::{Axis, Origin, Panel, PanelMut},
    parallel,
    simd::Word,
};

/// Something that is made of 4-byte or of 8-byte integers.
#[derive(Clone, Copy)]
pub enum Either<Narrow, Wide> {
    Narrow(Narrow),
    Wide(Wide),
}

/// Applies the same expression to whichever width an [`Either`] holds, and wraps the result alike.
macro_rules! map_either {
    ($either:expr, $inner:ident => $body:expr) => {
        match $either {
            Either::Narrow($inner) => Either::Narrow($body),
            Either::Wide($inner) => Either::Wide($body),
        }
    };
}

/// The tensors of a checked request, which have the same rank and the same sizes outside `dim`.
pub struct Tensors<'a, 'b> {
    pub input: &'a RawView<'b>,
    pub dim: usize,
    /// The start, the length and the k of each row.
    pub per_row: [Option<&'a RawView<'b>>; 3],
    pub values: Option<&'a mut RawViewMut<'b>>,
    /// Any output of 4 or 8 bytes.
    pub indices: Option<&'a mut RawViewMut<'b>>,
}

/// All the rows of a request, in the input's memory order.
pub struct Rows<'a, B> {
    input: Origin<B>,
    values: Option<Origin<B>>,
    indices: Option<Either<Origin<u32>, Origin<u64>>>,
    per_row: [Option<Either<Origin<i32>, Origin<i64>>>; 3],
    /// The lanes of the input, the values and the indices.
    along: [Axis; 3],
    /// The dim that batches run along, with the strides of the six tensors above.
    inner: (usize, [isize; 6]),
    outer: MergedDims<6>,
    borrow: PhantomData<&'a mut [B]>,
}

/// Evenly spaced rows.
pub struct Batch<'a, B> {
    pub input: Panel<'a, B>,
    pub values: Option<PanelMut<'a, B>>,
    pub indices: Option<Either<PanelMut<'a, u32>, PanelMut<'a, u64>>>,
    per_row: [Option<Either<Panel<'a, i32>, Panel<'a, i64>>>; 3],
}

/// Evenly spaced places for results.
#[derive(Default)]
pub struct Output<'a, B> {
    pub values: Option<LaneMut<'a, B>>,
    pub indices: Option<Either<LaneMut<'a, u32>, LaneMut<'a, u64>>>,
}

impl<'a, B: Word> Rows<'a, B> {
    /// Batches run along the innermost dim, unless it is shorter than `wanted_run` and another.
    ///
    /// # Safety
    ///
    /// The tensors are those of one request, and only values of its dtype may be written as values.
    #[inline]
    pub unsafe fn new(tensors: Tensors<'a, '_>, wanted_run: usize) -> Result<Self> {
        let Tensors { input, dim, per_row: [starts, lengths, k], values, indices } = tensors;
        let layouts = [
            Some(input.layout()),
            values.as_deref().map(RawViewMut::layout),
            indices.as_deref().map(RawViewMut::layout),
            starts.map(RawView::layout),
            lengths.map(RawView::layout),
            k.map(RawView::layout),
        ];
        let along = [0, 1, 2].map(|i| layouts[i].map_or((0, 0), |layout| layout.lane(dim)));
        let mut shape = ordinate_tensor::Dims::from_slice(input.shape());
        shape[dim] = 1;
        let mut outer = MergedDims::in_memory_order(&shape, layouts);
        let run = (0..outer.dims().len()).max_by_key(|&dim| outer.dims()[dim].0.min(wanted_run));
        Ok(Self {
            input: Origin(input.bits()?.as_ptr()),
            // SAFETY: the caller only writes values of this dtype.
            values: values.map(|values| unsafe { writable(values) }).transpose()?,
            indices: indices.map(index_origin).transpose()?,
            per_row: [
                starts.map(bound_origin).transpose()?,
                lengths.map(bound_origin).transpose()?,
                k.map(bound_origin).transpose()?,
            ],
            along,
            inner: run.map_or((1, [1; 6]), |dim| outer.remove(dim)),
            outer,
            borrow: PhantomData,
        })
    }

    pub fn count(&self) -> usize {
        self.inner.0 * self.outer.count()
    }

    /// The length and stride of each row of the input.
    pub fn along(&self) -> Axis {
        self.along[0]
    }

    /// The most rows that a batch can hold, and the distance between them in the input.
    pub fn across(&self) -> Axis {
        (self.inner.0, self.inner.1[0])
    }

    pub fn has_windows(&self) -> bool {
        self.per_row[..2].iter().any(Option::is_some)
    }

    /// Hands each row to `run` once, in batches of `width`, on up to `threads` threads.
    ///
    /// A remainder of fewer than `least` rows joins the batch before it.
    pub fn for_each_batch<State: Default>(
        &mut self,
        threads: usize,
        width: usize,
        least: usize,
        run: impl Fn(&mut State, &mut Batch<'_, B>) -> Fallible + Sync,
    ) -> Fallible {
        if self.inner.0 <= width && self.outer.dims().is_empty() {
            // SAFETY: this is the only batch.
            return run(&mut State::default(), &mut unsafe { self.batch([0; 6], 0..self.inner.0) });
        }
        let per_panel = (self.inner.0 + 1 - least).div_ceil(width);
        let batches = per_panel * self.outer.count();
        let tasks = parallel::ranges(batches, parallel::task_size(batches, threads));
        parallel::try_for_each(threads, tasks, |state, task| {
            parallel::for_each_tile(&self.outer, per_panel, task, |offsets, tile| {
                let end = if tile + 1 == per_panel { self.inner.0 } else { (tile + 1) * width };
                // SAFETY: each tile of each panel comes once.
                run(state, &mut unsafe { self.batch(offsets, tile * width..end) })
            })
        })
    }

    /// # Safety
    ///
    /// The offsets come from `outer`, and no other batch in use has these rows of `inner`.
    #[inline]
    unsafe fn batch(&self, offsets: [isize; 6], rows: Range<usize>) -> Batch<'_, B> {
        let offset = |i: usize| offsets[i] + rows.start as isize * self.inner.1[i];
        let across = |i: usize| (rows.len(), self.inner.1[i]);
        // SAFETY: these rows are part of each tensor, and the outputs do not overlap themselves.
        unsafe {
            Batch {
                input: self.input.panel(offset(0), across(0), self.along[0]),
                values: self.values.map(|values| values.panel_mut(offset(1), across(1), self.along[1])),
                indices: self.indices.map(|indices| {
                    map_either!(indices, origin => origin.panel_mut(offset(2), across(2), self.along[2]))
                }),
                per_row: [3, 4, 5].map(|i| {
                    let bounds = self.per_row[i - 3]?;
                    Some(map_either!(bounds, origin => origin.panel(offset(i), across(i), (1, 1))))
                }),
            }
        }
    }
}

/// # Safety
///
/// Only values of the tensor's dtype may be written.
unsafe fn writable<T: Word>(tensor: &mut RawViewMut<'_>) -> Result<Origin<T>> {
    // SAFETY: passed on to the caller.
    let first: NonNull<T> = unsafe { tensor.bits_mut() }?.as_mut_ptr();
    Ok(Origin(first))
}

fn index_origin(indices: &mut RawViewMut<'_>) -> Result<Either<Origin<u32>, Origin<u64>>> {
    // SAFETY: all bits of 4 or 8 bytes are values of every dtype that wide.
    unsafe {
        match indices.dtype().size() {
            4 => writable(indices).map(Either::Narrow),
            _ => writable(indices).map(Either::Wide),
        }
    }
}

fn bound_origin(bounds: &RawView<'_>) -> Result<Either<Origin<i32>, Origin<i64>>> {
    Ok(match bounds.dtype() {
        DType::I32 => Either::Narrow(Origin(bounds.elements()?.as_ptr())),
        _ => Either::Wide(Origin(bounds.elements()?.as_ptr())),
    })
}

impl<'a, B: Word> Batch<'a, B> {
    /// The same rows, with other places for their results.
    pub fn with_outputs(
        &self,
        values: Option<PanelMut<'a, B>>,
        indices: Option<Either<PanelMut<'a, u32>, PanelMut<'a, u64>>>,
    ) -> Self {
        Self { values, indices, ..*self }
    }

    pub fn count(&self) -> usize {
        self.input.across().0
    }

    /// The positions of a row that count.
    #[inline]
    pub fn window(&self, row: usize) -> Range<usize> {
        window(self.input.along().0, self.number(0, row), self.number(1, row))
    }

    /// A row's own k, if rows have one.
    #[inline]
    pub fn k(&self, row: usize) -> Option<i64> {
        self.number(2, row)
    }

    #[inline]
    fn number(&self, which: usize, row: usize) -> Option<i64> {
        self.per_row[which].as_ref().map(|numbers| match numbers {
            Either::Narrow(numbers) => numbers.get(row, 0).into(),
            Either::Wide(numbers) => numbers.get(row, 0),
        })
    }

    /// The same place of every row.
    #[inline]
    pub fn output_across(&mut self, place: usize) -> Output<'_, B> {
        Output {
            values: self.values.as_mut().map(|values| values.lane_across(place)),
            indices: self
                .indices
                .as_mut()
                .map(|indices| map_either!(indices, panel => panel.lane_across(place))),
        }
    }

    /// The places of one row.
    #[inline]
    pub fn output(&mut self, row: usize) -> Output<'_, B> {
        Output {
            values: self.values.as_mut().map(|values| values.lane(row)),
            indices: self
                .indices
                .as_mut()
                .map(|indices| map_either!(indices, panel => panel.lane(row))),
        }
    }
}

impl<'a, B: Word> Output<'a, B> {
    /// Lends these places out for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> Output<'_, B> {
        Output {
            values: self.values.as_mut().map(LaneMut::reborrow),
            indices: self
                .indices
                .as_mut()
                .map(|indices| map_either!(indices, lane => lane.reborrow())),
        }
    }

    /// The number of places.
    #[inline]
    pub fn len(&self) -> usize {
        match (&self.values, &self.indices) {
            (Some(places), _) => places.len(),
            (_, Some(Either::Narrow(places))) => places.len(),
            (_, Some(Either::Wide(places))) => places.len(),
            (None, None) => 0,
        }
    }

    /// Takes off the first `count` places.
    #[inline]
    pub fn split_off(&mut self, count: usize) -> Self {
        fn front<'a, T>(lane: &mut LaneMut<'a, T>, count: usize) -> LaneMut<'a, T> {
            let front;
            (front, *lane) = mem::replace(lane, LaneMut::from(&mut [][..])).split_at(count);
            front
        }
        Self {
            values: self.values.as_mut().map(|values| front(values, count)),
            indices: self
                .indices
                .as_mut()
                .map(|indices| map_either!(indices, lane => front(lane, count))),
        }
    }

    /// Fills the places in order, until either they or the items run out.
    #[inline]
    pub fn write(&mut self, values: impl Iterator<Item = B>, indices: impl Iterator<Item = u64>) {
        if let Some(places) = &mut self.values {
            places.iter_mut().zip(values).for_each(|(place, value)| *place = value);
        }
        match &mut self.indices {
            Some(Either::Narrow(places)) => {
                places.iter_mut().zip(indices).for_each(|(place, index)| *place = index as u32);
            }
            Some(Either::Wide(places)) => {
                places.iter_mut().zip(indices).for_each(|(place, index)| *place = index);
            }
            None => {}
        }
    }

    /// Fills one place.
    #[inline]
    pub fn put(&mut self, place: usize, value: B, index: u64) {
        if let Some(places) = &mut self.values {
            places[place] = value;
        }
        match &mut self.indices {
            Some(Either::Narrow(places)) => places[place] = index as u32,
            Some(Either::Wide(places)) => places[place] = index,
            None => {}
        }
    }

    /// Marks every place as having no element.
    pub fn pad(&mut self) {
        self.write(std::iter::repeat(B::ZERO), std::iter::repeat(u64::MAX));
    }
}
