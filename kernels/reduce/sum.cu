// The sum of floats, over a divisor.
#include "reduce/real.cuh"

struct Sum : Adding {
  DEVICE Real of(Bits bits) const { return real_of(bits); }
  DEVICE void finish(Real total, const Outputs& outputs) const { write(outputs, params.number == 1 ? total : total / Real(params.number)); }
};

KERNEL(sum_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Sum>(params).long_rows(); }
KERNEL(sum_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<Sum>(params).rows(); }
KERNEL(sum_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Sum>(params).packed(); }
KERNEL(sum_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Sum>(params).columns(); }
KERNEL(sum_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Sum>(params).join(); }
