//! Layouts against a naive model: a shape, and the position of every element.

use std::collections::HashSet;

use ordinate_tensor::{Lanes, Layout, MergedDims, RawView, RawViewMut};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

#[derive(Clone, Debug, PartialEq)]
struct Model {
    shape: Vec<usize>,
    /// In row-major order.
    positions: Vec<i128>,
}

fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |all, &size| {
        all.iter().flat_map(|outer| (0..size).map(move |at| [outer, &[at][..]].concat())).collect()
    })
}

impl Model {
    fn new(shape: &[usize], strides: &[isize], offset: usize) -> Self {
        let position = |index: Vec<usize>| {
            let steps = index.iter().zip(strides).map(|(&at, &stride)| at as i128 * stride as i128);
            offset as i128 + steps.sum::<i128>()
        };
        Self {
            shape: shape.to_vec(),
            positions: indices(shape).into_iter().map(position).collect(),
        }
    }

    fn of(layout: &Layout) -> Self {
        Self::new(layout.shape(), layout.strides(), layout.offset())
    }

    /// A tensor of `shape`, whose element at an index is this one's at the index that `edit` leaves.
    fn gather(&self, shape: Vec<usize>, edit: impl Fn(&mut Vec<usize>)) -> Option<Self> {
        let position = |mut index: Vec<usize>| {
            edit(&mut index);
            self.positions
                [index.iter().zip(&self.shape).fold(0, |flat, (at, size)| flat * size + at)]
        };
        Some(Self { positions: indices(&shape).into_iter().map(position).collect(), shape })
    }

    fn with_size(&self, dim: usize, size: usize) -> Vec<usize> {
        [&self.shape[..dim], &[size], &self.shape[dim + 1..]].concat()
    }

    /// The given elements of a dim.
    fn take(&self, dim: usize, kept: &[usize]) -> Option<Self> {
        self.gather(self.with_size(dim, kept.len()), |index| index[dim] = kept[index[dim]])
    }

    fn reshape(&self, edit: impl FnOnce(&mut Vec<usize>)) -> Option<Self> {
        let mut model = self.clone();
        edit(&mut model.shape);
        Some(model)
    }

    /// Whether any strides give these positions.
    fn is_strided(&self) -> bool {
        let Some(&first) = self.positions.first() else { return true };
        let stride = |dim: usize| {
            let second = self.positions.get(self.shape[dim + 1..].iter().product::<usize>());
            second.map_or(0, |second| (second - first) as isize)
        };
        let strides: Vec<_> = (0..self.shape.len()).map(stride).collect();
        *self == Self::new(&self.shape, &strides, first as usize)
    }

    /// What an operation gives, or `None` if it is an error. The rank is at least 1.
    fn apply(&self, op: &Op) -> Option<Self> {
        let rank = self.shape.len();
        let sized = |dim: isize| wrap(dim, rank).map(|dim| (dim, self.shape[dim]));
        match *op {
            Op::Narrow(dim, start, len) => {
                let (dim, size) = sized(dim)?;
                let start = if start == size as isize { size } else { wrap(start, size)? };
                let end = start.checked_add(len).filter(|&end| end <= size)?;
                self.take(dim, &Vec::from_iter(start..end))
            }
            Op::Select(dim, index) => {
                let (dim, size) = sized(dim)?;
                self.take(dim, &[wrap(index, size)?])?.reshape(|shape| _ = shape.remove(dim))
            }
            Op::Slice(dim, start, end, step) => {
                let (dim, size) = sized(dim).filter(|_| step > 0)?;
                let bound = |at: isize| if at < 0 { at + size as isize } else { at };
                let inside =
                    (0..size).filter(|&at| (bound(start)..bound(end)).contains(&(at as isize)));
                self.take(dim, &Vec::from_iter(inside.step_by(step)))
            }
            Op::Flip(dim) => {
                let (dim, size) = sized(dim)?;
                self.take(dim, &Vec::from_iter((0..size).rev()))
            }
            Op::Transpose(first, second) => {
                let mut dims = Vec::from_iter(0..rank as isize);
                dims.swap(wrap(first, rank)?, wrap(second, rank)?);
                self.apply(&Op::Permute(dims))
            }
            Op::Permute(ref dims) => {
                let dims: Vec<_> =
                    dims.iter().map(|&dim| wrap(dim, rank)).collect::<Option<_>>()?;
                let places = (0..rank).map(|dim| dims.iter().position(|&other| other == dim));
                let places = places.collect::<Option<Vec<_>>>().filter(|_| dims.len() == rank)?;
                let shape = dims.iter().map(|&dim| self.shape[dim]).collect();
                self.gather(shape, |index| *index = places.iter().map(|&at| index[at]).collect())
            }
            Op::Unfold(dim, window, step) => {
                let (dim, size) = sized(dim).filter(|_| step > 0)?;
                let count = (0..=size.checked_sub(window)?).step_by(step).count();
                self.gather([self.with_size(dim, count), vec![window]].concat(), |index| {
                    index[dim] = index[dim] * step + index.pop().unwrap();
                })
            }
            Op::Expand(ref sizes) => {
                let added = sizes.len().checked_sub(rank)?;
                let size = |(dim, &size): (usize, &isize)| match dim
                    .checked_sub(added)
                    .map(|dim| self.shape[dim])
                {
                    Some(old) if size == -1 || size == old as isize => Some(old),
                    Some(1) | None => usize::try_from(size).ok(),
                    Some(_) => None,
                };
                self.gather(sizes.iter().enumerate().map(size).collect::<Option<_>>()?, |index| {
                    *index = index[added..]
                        .iter()
                        .zip(&self.shape)
                        .map(|(at, size)| at % size)
                        .collect();
                })
            }
            Op::Squeeze(dim) => {
                let (dim, size) = sized(dim)?;
                self.reshape(|shape| _ = (size == 1).then(|| shape.remove(dim)))
            }
            Op::SqueezeAll => self.reshape(|shape| shape.retain(|&size| size != 1)),
            Op::Unsqueeze(dim) => {
                let dim = wrap(dim, rank + 1)?;
                self.reshape(|shape| shape.insert(dim, 1))
            }
            Op::View(ref sizes) => {
                let count = self.positions.len();
                let with = |inferred: usize| -> Option<Vec<usize>> {
                    let size = |&size: &isize| {
                        if size == -1 { Some(inferred) } else { size.try_into().ok() }
                    };
                    sizes.iter().map(size).collect()
                };
                let unknowns = sizes.iter().filter(|&&size| size == -1).count();
                if unknowns > 1 || unknowns == 1 && sizes.contains(&0) {
                    return None;
                }
                let wanted = (0..=count)
                    .filter_map(with)
                    .find(|shape| shape.iter().product::<usize>() == count)?;
                self.reshape(|shape| *shape = wanted).filter(Self::is_strided)
            }
        }
    }
}

fn wrap(index: isize, len: usize) -> Option<usize> {
    (-(len as isize)..len as isize)
        .contains(&index)
        .then(|| index.rem_euclid(len as isize) as usize)
}

#[derive(Clone, Debug)]
enum Op {
    Narrow(isize, isize, usize),
    Select(isize, isize),
    Slice(isize, isize, isize, usize),
    Flip(isize),
    Transpose(isize, isize),
    Permute(Vec<isize>),
    Unfold(isize, usize, usize),
    Expand(Vec<isize>),
    Squeeze(isize),
    SqueezeAll,
    Unsqueeze(isize),
    View(Vec<isize>),
}

impl Op {
    fn apply(&self, layout: &Layout) -> Option<Layout> {
        let result = match *self {
            Op::Narrow(dim, start, len) => layout.narrow(dim, start, len),
            Op::Select(dim, index) => layout.select(dim, index),
            Op::Slice(dim, start, end, step) => layout.slice(dim, start..end, step),
            Op::Flip(dim) => layout.flip(dim),
            Op::Transpose(first, second) => layout.transpose(first, second),
            Op::Permute(ref dims) => layout.permute(dims),
            Op::Unfold(dim, size, step) => layout.unfold(dim, size, step),
            Op::Expand(ref sizes) => layout.expand(sizes),
            Op::Squeeze(dim) => layout.squeeze(dim),
            Op::SqueezeAll => Ok(layout.squeeze_all()),
            Op::Unsqueeze(dim) => layout.unsqueeze(dim),
            Op::View(ref sizes) => layout.view(sizes),
        };
        // Writing the message must not panic either.
        result.map_err(|error| error.to_string()).ok()
    }
}

fn signed() -> BoxedStrategy<isize> {
    let extreme =
        select(&[isize::MIN, isize::MIN + 1, -(1 << 32), 1 << 31, 1 << 62, isize::MAX][..]);
    prop_oneof![8 => -2..3isize, 3 => -6..7isize, 1 => extreme].boxed()
}

fn unsigned() -> BoxedStrategy<usize> {
    let extreme = select(&[1 << 31, 1 << 62, (1 << 63) - 1, 1 << 63, usize::MAX][..]);
    prop_oneof![10 => 0..5usize, 1 => extreme].boxed()
}

/// Any operation. `size` gives the arguments that decide how many elements there are.
fn op(size: BoxedStrategy<isize>) -> impl Strategy<Value = Op> {
    let shuffled = (1..5isize).prop_flat_map(|rank| Just(Vec::from_iter(0..rank)).prop_shuffle());
    prop_oneof![
        (signed(), signed(), unsigned()).prop_map(|(dim, start, len)| Op::Narrow(dim, start, len)),
        (signed(), signed()).prop_map(|(dim, index)| Op::Select(dim, index)),
        (signed(), signed(), signed(), unsigned())
            .prop_map(|(dim, a, b, step)| Op::Slice(dim, a, b, step)),
        signed().prop_map(Op::Flip),
        (signed(), signed()).prop_map(|(first, second)| Op::Transpose(first, second)),
        prop_oneof![shuffled, vec(signed(), 0..4)].prop_map(Op::Permute),
        (signed(), unsigned(), unsigned())
            .prop_map(|(dim, size, step)| Op::Unfold(dim, size, step)),
        vec(size.clone(), 0..5).prop_map(Op::Expand),
        signed().prop_map(Op::Squeeze),
        Just(Op::SqueezeAll),
        signed().prop_map(Op::Unsqueeze),
        vec(size, 0..4).prop_map(Op::View),
    ]
}

fn small_size() -> BoxedStrategy<isize> {
    select(&[-2, -1, -1, -1, -1, 0, 1, 1, 2, 2, 3, 4, 6][..]).boxed()
}

fn small_shape() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1 => Just(0), 20 => 1..5usize], 1..5)
}

/// A row-major layout or one with any small strides.
fn layout_of(shape: Vec<usize>) -> impl Strategy<Value = Layout> {
    let row_major = Just(Layout::contiguous("test", &shape).unwrap());
    let strides = vec(-9..13isize, shape.len());
    prop_oneof![row_major, strides.prop_map(move |s| Layout::spanning("test", &shape, &s).unwrap())]
}

fn small_layout() -> impl Strategy<Value = Layout> {
    small_shape().prop_flat_map(layout_of)
}

/// The lowest and highest position, unless there are no elements.
fn extent(layout: &Layout) -> Option<(i128, i128)> {
    let dims = layout.shape().iter().zip(layout.strides());
    let reaches = dims.map(|(&size, &stride)| (size as i128 - 1) * stride as i128);
    let first = layout.offset() as i128;
    let widen = |(low, high): (i128, i128), reach: i128| (low + reach.min(0), high + reach.max(0));
    (!layout.shape().contains(&0)).then(|| reaches.fold((first, first), widen))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn views_match_the_model(mut layout in small_layout(), ops in vec(op(small_size()), 1..10)) {
        for op in ops {
            if layout.rank() == 0 || layout.rank() > 8 || layout.numel() > 500 {
                break;
            }
            let result = op.apply(&layout);
            prop_assert_eq!(result.as_ref().map(Model::of), Model::of(&layout).apply(&op), "{:?} of {:?}", op, layout);
            layout = result.unwrap_or(layout);
        }
    }

    #[test]
    fn no_arguments_panic_or_leave_the_storage(
        dims in vec((unsigned(), signed()), 0..4),
        offset in prop_oneof![unsigned(), Just(100)],
        ops in vec(op(signed()), 1..12),
    ) {
        let (shape, strides): (Vec<_>, Vec<_>) = dims.into_iter().unzip();
        let made = Layout::new("test", &shape, &strides, offset).or_else(|_| Layout::spanning("test", &shape, &strides));
        let Ok(mut layout) = made else { return Ok(()) };
        let capacity = layout.storage_len();
        for op in ops {
            let (low, end) = extent(&layout).map_or((0, 0), |(low, high)| (low, high + 1));
            prop_assert!(low >= 0 && end == layout.storage_len() as i128 && end <= capacity as i128);
            prop_assert!(!(layout.is_contiguous() && layout.may_overlap()));
            let merged = MergedDims::in_memory_order(layout.shape(), [Some(&layout)]);
            prop_assert_eq!(merged.count(), layout.numel());
            let last = merged.offsets(layout.numel().saturating_sub(2)..usize::MAX);
            prop_assert!(last.map(|[at]| layout.offset() as i128 + at as i128).all(|at| (low..end).contains(&at)));
            layout = op.apply(&layout).unwrap_or(layout);
        }
    }

    #[test]
    fn overlap_is_never_missed_and_contiguity_is_exact(layout in small_layout()) {
        let positions = Model::of(&layout).positions;
        prop_assert!(layout.may_overlap() || HashSet::<_>::from_iter(&positions).len() == positions.len());
        prop_assert_eq!(layout.is_contiguous(), positions.windows(2).all(|pair| pair[1] == pair[0] + 1));
    }

    #[test]
    fn views_that_repeat_nothing_stay_writable(shape in small_shape(), ops in vec(op(small_size()), 1..10)) {
        let mut layout = Layout::contiguous("test", &shape).unwrap();
        for op in ops.iter().filter(|op| !matches!(op, Op::Expand(_) | Op::Unfold(..))) {
            layout = op.apply(&layout).unwrap_or(layout);
            prop_assert!(!layout.may_overlap(), "{:?}", layout);
        }
    }

    #[test]
    fn merged_dims_visit_the_same_positions(
        (a, b) in small_shape().prop_flat_map(|shape| (layout_of(shape.clone()), layout_of(shape))),
        middle in 0..40usize,
    ) {
        let mut wanted = Vec::from_iter(Model::of(&a).positions.into_iter().zip(Model::of(&b).positions));
        let walk = |merged: MergedDims<2>| {
            let (head, rest) = merged.offsets(0..usize::MAX).split_at(middle);
            let from = |layout: &Layout, by: isize| layout.offset() as i128 + by as i128;
            Vec::from_iter(head.chain(rest).map(|[x, y]| (from(&a, x), from(&b, y))))
        };
        prop_assert_eq!(&walk(MergedDims::new(a.shape(), [Some(&a), Some(&b)], None)), &wanted);
        let mut reordered = walk(MergedDims::in_memory_order(a.shape(), [Some(&a), Some(&b)]));
        reordered.sort_unstable();
        wanted.sort_unstable();
        prop_assert_eq!(reordered, wanted);
    }

    #[test]
    fn lanes_are_the_rows_along_a_dim(layout in small_layout(), dim in 0..4usize, middle in 0..20usize) {
        let (dim, model) = (dim % layout.rank(), Model::of(&layout));
        // Each element holds its own position.
        let storage = Vec::from_iter(0..layout.storage_len() as i64);
        let input = RawView::from_slice(&storage, &[storage.len()]).unwrap().with_layout("test", layout).unwrap();
        let mut copied = vec![-1i64; model.positions.len()];
        let mut output = RawViewMut::from_slice(&mut copied, &model.shape).unwrap();

        let operands = (input.elements::<i64>().unwrap(), output.elements_mut::<i64>().unwrap());
        let (head, rest) = Lanes::new(dim as isize, operands).unwrap().split_at(middle);
        prop_assert_eq!(head.len() + rest.len(), model.with_size(dim, 1).iter().product::<usize>());
        for (from, mut to) in head.chain(rest) {
            prop_assert_eq!([from.len(), to.len()], [model.shape[dim]; 2]);
            to.iter_mut().zip(from.iter().rev()).for_each(|(to, from)| *to += from + 1);
        }
        let flipped = model.apply(&Op::Flip(dim as isize)).unwrap();
        prop_assert_eq!(Vec::from_iter(copied.into_iter().map(i128::from)), flipped.positions);
    }
}
