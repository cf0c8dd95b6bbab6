// The first best integer or bool, and its position.
#include "reduce/extreme.cuh"

struct IntegerOrder {
  using Value = Key;
  const ReduceParams& params;

  DEVICE Bits worst() const { return value(0); }
  // The bounds give all of a bool's true bytes one value.
  DEVICE Key value(Key bits) const { return WIDTH == 1 ? clamped<Key>(bits, params.least_byte, params.most_byte) : bits; }
  DEVICE bool beats(Key a, Key b) const { return a > b; }
  DEVICE Key rank(Key value) const { return value; }

  template <u32 COUNT>
  DEVICE Key largest(const Items<COUNT>& items) const {
    Key most = items[0];
#pragma unroll
    for (u32 at = 1; at < COUNT; ++at) most = greater<Key>(most, items[at]);
    return value(most);
  }
};

using Fold = Extreme<IntegerOrder>;

KERNEL(extreme_integer_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Fold>(params).long_rows(); }
KERNEL(extreme_integer_rows, REDUCE_THREADS, WIDTH == 8 ? 3 : 4, ReduceParams) { Engine<Fold>(params).rows(); }
KERNEL(extreme_integer_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Fold>(params).packed(); }
KERNEL(extreme_integer_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Fold>(params).columns(); }
KERNEL(extreme_integer_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Fold>(params).join(); }
