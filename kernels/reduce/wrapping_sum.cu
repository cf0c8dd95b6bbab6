// The sum of integers, which wraps.
#include "reduce/integer.cuh"

struct WrappingSum : Integers {
  DEVICE u64 empty() const { return 0; }
  DEVICE auto of(Bits bits) const { return extended(bits); }
  template <class T>
  DEVICE T merge(T a, T b) const {
    return a + b;
  }
};

KERNEL(wrapping_sum_long, REDUCE_THREADS, 3, ReduceParams) { Engine<WrappingSum>(params).long_rows(); }
KERNEL(wrapping_sum_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<WrappingSum>(params).rows(); }
KERNEL(wrapping_sum_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<WrappingSum>(params).packed(); }
KERNEL(wrapping_sum_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<WrappingSum>(params).columns(); }
KERNEL(wrapping_sum_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<WrappingSum>(params).join(); }
