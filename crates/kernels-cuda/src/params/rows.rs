//! Where the rows of each tensor lie.

use ordinate_storage::Launch;
use ordinate_tensor::{Data, MAX_RANK, MergedDims, RawTensor, RawView, RawViewMut};

use super::{Address, divisor::Divisor};
use crate::Result;

/// The most tensors that one operation walks.
const SLOTS: usize = 6;

shared_with_device! {
    includes: ["divisor"];
    structs {
        /// The rows of one tensor. It is absent if its width is 0.
        struct Operand {
            /// Of the first element of row 0.
            address: Address,
            /// Along a row, in elements.
            stride: i64,
            /// The stride of the outermost batch dim.
            row_bytes: i64,
            /// Bytes per element.
            width: u32,
            /// How many dims of the `Nesting` lie within that one, and which strides are theirs.
            inner_dims: u16,
            slot: u16,
        }
        /// The inner batch dims, innermost first. Most merge away, so this is seldom read.
        struct Nesting {
            sizes: Divisor[MAX_RANK - 2],
            /// In bytes.
            strides: i64[SLOTS][MAX_RANK - 2],
        }
        /// The dims of a row that has several, innermost first. It has none if it has only one.
        struct Pieces {
            dims: u32,
            sizes: Divisor[MAX_RANK],
            /// In elements.
            strides: i64[MAX_RANK],
        }
        /// Rows to read, each cut to its window.
        struct Source {
            data: Operand,
            starts: Operand,
            lengths: Operand,
            len: u64,
        }
        /// Rows to write.
        struct Sink {
            values: Operand,
            indices: Operand,
        }
    }
}

impl Pieces {
    /// A row of pieces that start at the steps of `starts`, and have this length and stride.
    pub fn new(starts: &MergedDims<1>, (len, stride): (usize, isize)) -> Self {
        let mut pieces = Self::default();
        if !starts.dims().is_empty() {
            for (dim, &(size, [stride])) in
                [(len, [stride])].iter().chain(starts.dims().iter().rev()).enumerate()
            {
                (pieces.sizes[dim], pieces.strides[dim]) =
                    (Divisor::new(size as u64), stride as i64);
                pieces.dims += 1;
            }
        }
        pieces
    }
}

impl Operand {
    /// Scratch whose rows are `row_bytes` apart, and whose first row is number `first_row`.
    pub fn scratch(address: u64, width: usize, row_bytes: u64, first_row: u64) -> Self {
        let address = address.wrapping_sub(first_row.wrapping_mul(row_bytes));
        Self {
            address,
            stride: 1,
            row_bytes: row_bytes as i64,
            width: width as u32,
            ..Self::default()
        }
    }
}

/// How many consecutive rows of the first tensor lie closer together than `stride`, its own.
pub fn adjacent_rows<const N: usize>(dims: &MergedDims<N>, stride: isize) -> u64 {
    match dims.dims().last() {
        Some(&(size, strides)) if strides[0].unsigned_abs() < stride.unsigned_abs() => size as u64,
        _ => 1,
    }
}

/// Declares an operation's tensors to its launch, and describes their rows along one dim.
pub struct Rows<'a, const N: usize> {
    pub launch: &'a mut Launch,
    pub dims: &'a MergedDims<N>,
    pub dim: usize,
    pub nesting: &'a mut Nesting,
}

impl<const N: usize> Rows<'_, N> {
    /// `slot` is the tensor's place among the layouts of `dims`.
    pub fn read(&mut self, slot: usize, tensor: Option<&RawView<'_>>) -> Result<Operand> {
        let Some(tensor) = tensor else { return Ok(Operand::default()) };
        let storage = self.launch.read(*tensor.data())?;
        Ok(self.describe(slot, storage, tensor))
    }

    /// Kernels must write only valid values of the tensor's dtype through the result.
    pub fn write(&mut self, slot: usize, tensor: Option<&mut RawViewMut<'_>>) -> Result<Operand> {
        let Some(tensor) = tensor else { return Ok(Operand::default()) };
        // SAFETY: nothing is written here, and launching a kernel is unsafe in itself.
        let storage = self.launch.write(&mut unsafe { tensor.bytes_mut() })?;
        Ok(self.describe(slot, storage, tensor))
    }

    fn describe(&mut self, slot: usize, storage: u64, tensor: &RawTensor<impl Data>) -> Operand {
        const { assert!(N <= SLOTS) };
        let width = tensor.dtype().size();
        let bytes = |strides: &[isize; N]| (strides[slot] * width as isize) as i64;
        let (outermost, inner) = self.dims.dims().split_first().unwrap_or((&(1, [0; N]), &[]));
        for (dim, (size, strides)) in inner.iter().rev().enumerate() {
            self.nesting.sizes[dim] = Divisor::new(*size as u64);
            self.nesting.strides[slot][dim] = bytes(strides);
        }
        Operand {
            address: storage + (tensor.layout().offset() * width) as u64,
            stride: tensor.layout().lane(self.dim).1 as i64,
            row_bytes: bytes(&outermost.1),
            width: width as u32,
            inner_dims: inner.len() as u16,
            slot: slot as u16,
        }
    }
}
