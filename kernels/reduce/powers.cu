// The norm of floats, for a finite order.
#include "reduce/real.cuh"

SHARED_ROUTINE Real power(Real size, Real p) { return pow(size, p); }

// The root divides the error of a term by p again.
DEVICE f32 term_power(f32 size, f32 p) { return exp2f(p * __log2f(size)); }
DEVICE f64 term_power(f64 size, f64 p) { return power(size, p); }

struct Powers : Adding {
  const Real p = params.number;

  DEVICE Real of(Bits bits) const {
    const Real size = fabs(real_of(bits));
    if (params.flag) return size * (p == 2 ? size : 1);
    return p == 0 ? size != 0 : term_power(size, p);
  }
  DEVICE void finish(Real total, const Outputs& outputs) const {
    write(outputs, p == 2 ? sqrt(total) : p == 1 || p == 0 ? total : power(total, 1 / p));
  }
};

KERNEL(powers_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Powers>(params).long_rows(); }
KERNEL(powers_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<Powers>(params).rows(); }
KERNEL(powers_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Powers>(params).packed(); }
KERNEL(powers_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Powers>(params).columns(); }
KERNEL(powers_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Powers>(params).join(); }
