// How many elements are not 0, or whether enough are.
#include "reduce/engine.cuh"

struct Nonzeros {
  using Total = u64;
  const ReduceParams& params;

  DEVICE u64 empty() const { return 0; }
  DEVICE u32 of(Bits bits) const { return (bits & Bits(~params.sign)) != 0; }
  template <class T>
  DEVICE T merge(T a, T b) const {
    return a + b;
  }
  DEVICE void finish(u64 total, const Outputs& outputs) const { outputs.value(params.flag ? total >= params.at_least : total); }
};

KERNEL(nonzeros_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Nonzeros>(params).long_rows(); }
KERNEL(nonzeros_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<Nonzeros>(params).rows(); }
KERNEL(nonzeros_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Nonzeros>(params).packed(); }
KERNEL(nonzeros_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Nonzeros>(params).columns(); }
KERNEL(nonzeros_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Nonzeros>(params).join(); }
