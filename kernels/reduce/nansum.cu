// The sum or the mean of the floats that are not NaN.
#include "reduce/real.cuh"

struct NanSum {
  struct Total {
    Real sum, count;
  };
  const ReduceParams& params;

  DEVICE Total empty() const { return {0, 0}; }
  DEVICE Total of(Bits bits) const {
    const Real value = real_of(bits);
    return value == value ? Total{value, 1} : empty();
  }
  DEVICE Total merge(Total a, Total b) const { return {a.sum + b.sum, a.count + b.count}; }
  DEVICE void finish(Total total, const Outputs& outputs) const { write(outputs, params.flag ? total.sum / total.count : total.sum); }
};

KERNEL(nansum_long, REDUCE_THREADS, 3, ReduceParams) { Engine<NanSum>(params).long_rows(); }
KERNEL(nansum_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<NanSum>(params).rows(); }
KERNEL(nansum_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<NanSum>(params).packed(); }
KERNEL(nansum_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<NanSum>(params).columns(); }
KERNEL(nansum_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<NanSum>(params).join(); }
