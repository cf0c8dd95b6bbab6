//! A random top-k with hostile data, its right answer, and running it on the GPU.

use std::cmp::Ordering;

use fastrand::Rng;
use ordinate_kernels_cuda::{TopKProblem, TopKStrategy, topk_with};
use ordinate_storage::{Context, Device, DeviceLimits, Storage, StorageMut, StorageRef, copy};
use ordinate_tensor::{
    DType, Data, Encoding, Layout, Order, RawTensor, TopKSpec, Windows, bf16, f16, window,
};

#[derive(Clone, Copy, Debug)]
enum Pattern {
    Random,
    /// Zeros, infinities, NaNs and the ends of each integer range.
    Extremes,
    Narrow,
    Constant,
    Ascending,
    Descending,
    Masked,
    /// Short runs of equal values, which a sample takes for many.
    Runs,
    Periodic,
    /// A few values whose bytes are all alike, which each digit takes for many.
    Echoes,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub rows: usize,
    pub len: usize,
    pub k: usize,
    pub dtype: DType,
    pub order: Order,
    sorted: bool,
    ragged: bool,
    pattern: Pattern,
    /// The distance between elements of a row, or 0 for rows that lie side by side.
    stride: isize,
}

impl Case {
    pub fn random(rng: &mut Rng, rows: usize, len: usize, k: usize) -> Self {
        use Pattern::*;
        let patterns = [
            Random, Random, Extremes, Narrow, Constant, Ascending, Descending, Masked, Runs,
            Periodic, Echoes,
        ];
        let floats = [DType::F16, DType::BF16, DType::F32];
        Self {
            rows,
            len,
            k,
            dtype: *rng.choice(DType::ALL.iter().chain(&floats).collect::<Vec<_>>()).unwrap(),
            order: Order { descending: rng.bool(), by_magnitude: rng.u8(..4) == 0 },
            sorted: rng.bool(),
            ragged: rng.u8(..4) == 0,
            pattern: rng.choice(patterns).unwrap(),
            stride: rng.choice([1, 1, 1, 1, 0, -1, 3]).unwrap(),
        }
    }

    pub fn problem(&self) -> TopKProblem {
        let [rows, len, k] = [self.rows, self.len, self.k].map(|n| n as u64);
        TopKProblem {
            rows,
            len,
            k,
            width: self.dtype.size(),
            sorted: self.sorted,
            dense: self.stride == 1,
            adjacent_rows: 1,
        }
    }

    fn mask(&self) -> u64 {
        if self.dtype == DType::Bool { 1 } else { u64::MAX >> (64 - 8 * self.dtype.size()) }
    }

    pub fn row(&self, rng: &mut Rng) -> Vec<u64> {
        let sign = self.mask() / 2 + 1;
        let infinity =
            if let Encoding::Float { infinity } = self.dtype.encoding() { infinity } else { 2 };
        let sizes = [0, 1, infinity - 1, infinity, infinity + 1, sign - 1];
        let extreme = |rng: &mut Rng| rng.choice(sizes).unwrap() | (sign * u64::from(rng.bool()));
        let (usual, period, mut run) =
            (if rng.bool() { extreme(rng) } else { rng.u64(..) }, 8 << rng.u8(..5), 0);
        let element = |at: usize| match self.pattern {
            Pattern::Extremes => extreme(rng),
            Pattern::Narrow => usual.wrapping_add(rng.u64(..20)),
            Pattern::Constant => usual,
            Pattern::Echoes if rng.bool() => rng.u64(..8) * 0x1111_1111_1111_1111,
            Pattern::Masked if rng.u8(..100) > 0 => usual,
            Pattern::Periodic if at.is_multiple_of(period) => usual,
            Pattern::Runs => {
                run = if at.is_multiple_of(8) { rng.u64(..) } else { run };
                run
            }
            _ => rng.u64(..),
        };
        let mut row: Vec<_> = (0..self.len).map(element).map(|bits| bits & self.mask()).collect();
        match self.pattern {
            Pattern::Ascending => row.sort_by(|&a, &b| self.compare(a, b)),
            Pattern::Descending => row.sort_by(|&a, &b| self.compare(b, a)),
            _ => {}
        }
        row
    }

    /// The order of two elements, by their values and with no keys.
    pub fn compare(&self, a: u64, b: u64) -> Ordering {
        let unused = 64 - 8 * self.dtype.size();
        let ascending = if self.dtype.is_float() {
            let [a, b] = [a, b].map(|bits| match self.dtype {
                DType::F16 => f16::from_bits(bits as u16).to_f64(),
                DType::BF16 => bf16::from_bits(bits as u16).to_f64(),
                DType::F32 => f32::from_bits(bits as u32).into(),
                _ => f64::from_bits(bits),
            });
            let [a, b] = if self.order.by_magnitude { [a.abs(), b.abs()] } else { [a, b] };
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        } else if self.dtype.encoding() == Encoding::Signed {
            let [a, b] = [a, b].map(|bits| (bits << unused) as i64 >> unused);
            if self.order.by_magnitude {
                a.unsigned_abs().cmp(&b.unsigned_abs())
            } else {
                a.cmp(&b)
            }
        } else {
            a.cmp(&b)
        };
        if self.order.descending { ascending.reverse() } else { ascending }
    }

    pub fn expected(&self, row: &[u64], start: i64, length: i64) -> Vec<(u64, i64)> {
        let mut positions: Vec<_> =
            if self.ragged { window(self.len, Some(start), Some(length)) } else { 0..self.len }
                .collect();
        positions.sort_by(|&a, &b| self.compare(row[a], row[b]));
        positions.truncate(self.k);
        if !self.sorted {
            positions.sort();
        }
        positions
            .into_iter()
            .map(|at| (row[at], at as i64))
            .chain(std::iter::repeat((0, -1)))
            .take(self.k)
            .collect()
    }

    /// The same rows, to be sorted whole.
    pub fn whole(self) -> Self {
        Self { k: self.len, sorted: true, ragged: false, ..self }
    }

    /// Lays rows out with this case's stride, at a random offset.
    pub fn upload_rows(
        &self,
        rng: &mut Rng,
        context: &Context,
        data: &[Vec<u64>],
    ) -> (Storage, Layout) {
        let &Self { rows, len, .. } = self;
        let strides = if self.stride == 0 {
            [1, rows as isize]
        } else {
            [(len * self.stride.unsigned_abs()) as isize, self.stride]
        };
        let offset =
            Layout::spanning("test", &[rows, len], &strides).unwrap().offset() + rng.usize(..17);
        let layout = Layout::new("test", &[rows, len], &strides, offset).unwrap();
        let mut elements = vec![0; layout.storage_len()];
        for (row, at) in (0..rows).flat_map(|row| (0..len).map(move |at| (row, at))) {
            elements[(offset as isize + row as isize * strides[0] + at as isize * strides[1])
                as usize] = data[row][at];
        }
        (upload(context, elements, self.dtype), layout)
    }

    pub fn check(&self, rng: &mut Rng, limits: &DeviceLimits, strategy: Option<TopKStrategy>) {
        let &Self { rows, len, k, dtype, .. } = self;
        let context = Context::current(Device::Cuda(0)).unwrap();
        let data: Vec<_> = (0..rows).map(|_| self.row(rng)).collect();
        let starts: Vec<_> = (0..rows).map(|_| rng.i64(-3..len as i64 / 2 + 3)).collect();
        let lengths: Vec<_> = (0..rows)
            .map(|_| rng.i64(-1..if rng.clone().bool() { k + 3 } else { len + 3 } as i64))
            .collect();

        let (input, layout) = self.upload_rows(rng, &context, &data);
        let starts_gpu = upload(&context, starts.iter().map(|&start| start as u64), DType::I32);
        let lengths_gpu = upload(&context, lengths.iter().map(|&length| length as u64), DType::I64);
        let per_row = |storage, dtype| {
            self.ragged.then(|| tensor(Storage::as_ref(storage), dtype, packed(&[rows])))
        };
        let windows = Windows {
            starts: per_row(&starts_gpu, DType::I32),
            lengths: per_row(&lengths_gpu, DType::I64),
        };

        let index_dtype = if rng.bool() { DType::I32 } else { DType::I64 };
        let [mut values, mut indices] =
            [dtype, index_dtype].map(|dtype| upload(&context, vec![1; rows * k], dtype));
        let spec = TopKSpec::new(
            tensor(input.as_ref(), dtype, layout),
            k,
            1,
            self.order,
            self.sorted,
            windows,
        )
        .unwrap();
        let output =
            |storage, dtype| Some(tensor(Storage::as_mut(storage), dtype, packed(&[rows, k])));
        let request = spec
            .into_request(output(&mut values, dtype), output(&mut indices, index_dtype))
            .unwrap();
        let mut used = None;
        topk_with(&context, request, limits, |problem, limits| {
            *used.insert(strategy.unwrap_or_else(|| TopKStrategy::choose(problem, limits)))
        })
        .unwrap();

        let (values, indices) =
            (download(&context, &values, dtype), download(&context, &indices, index_dtype));
        for row in 0..rows {
            for (place, expected) in
                self.expected(&data[row], starts[row], lengths[row]).into_iter().enumerate()
            {
                let found = (values[row * k + place], i64::from(indices[row * k + place] as i32));
                assert_eq!(found, expected, "row {row}, place {place} of {self:?} by {used:?}");
            }
        }
    }
}

pub fn packed(shape: &[usize]) -> Layout {
    Layout::contiguous("test", shape).unwrap()
}

pub fn tensor<D: Data>(data: D, dtype: DType, layout: Layout) -> RawTensor<D> {
    // SAFETY: `upload` wrote every byte, and bools are masked to one bit.
    unsafe { RawTensor::new("test", data, dtype, layout) }.unwrap()
}

pub fn upload(context: &Context, elements: impl IntoIterator<Item = u64>, dtype: DType) -> Storage {
    let bytes: Vec<_> = elements
        .into_iter()
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(dtype.size()))
        .collect();
    let mut storage = Storage::zeroed(context, bytes.len()).unwrap();
    copy(context, storage.as_mut(), StorageRef::from_slice(&bytes)).unwrap();
    storage
}

pub fn download(context: &Context, storage: &Storage, dtype: DType) -> Vec<u64> {
    let mut bytes = vec![0; storage.len()];
    copy(context, StorageMut::from_slice(&mut bytes), storage.as_ref()).unwrap();
    bytes
        .chunks(dtype.size())
        .map(|element| element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
        .collect()
}
