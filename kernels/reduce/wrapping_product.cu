// The product of integers, which wraps.
#include "reduce/integer.cuh"

struct WrappingProduct : Integers {
  DEVICE u64 empty() const { return 1; }
  DEVICE u64 of(Bits bits) const { return extended(bits); }
  DEVICE u64 merge(u64 a, u64 b) const { return a * b; }
};

KERNEL(wrapping_product_long, REDUCE_THREADS, 3, ReduceParams) { Engine<WrappingProduct>(params).long_rows(); }
KERNEL(wrapping_product_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<WrappingProduct>(params).rows(); }
KERNEL(wrapping_product_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<WrappingProduct>(params).packed(); }
KERNEL(wrapping_product_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<WrappingProduct>(params).columns(); }
KERNEL(wrapping_product_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<WrappingProduct>(params).join(); }
