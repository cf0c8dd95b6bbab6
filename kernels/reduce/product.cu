// The product of floats.
#include "reduce/real.cuh"

struct Product {
  using Total = Real;
  const ReduceParams& params;

  DEVICE Real empty() const { return 1; }
  DEVICE Real of(Bits bits) const { return real_of(bits); }
  DEVICE Real merge(Real a, Real b) const { return a * b; }
  DEVICE void finish(Real total, const Outputs& outputs) const { write(outputs, total); }
};

KERNEL(product_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Product>(params).long_rows(); }
KERNEL(product_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<Product>(params).rows(); }
KERNEL(product_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Product>(params).packed(); }
KERNEL(product_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Product>(params).columns(); }
KERNEL(product_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Product>(params).join(); }
