// The variance of floats, or its root. Totals keep their own mean, so nothing large cancels.
#include "reduce/real.cuh"

DEVICE f32 quick_ratio(f32 a, f32 b) { return __fdividef(a, b); }
DEVICE f64 quick_ratio(f64 a, f64 b) { return a / b; }

struct Deviations {
  struct Total {
    Real count, mean, squares;
  };
  const ReduceParams& params;

  DEVICE Total empty() const { return {0, 0, 0}; }
  DEVICE Total of(Bits bits) const {
    // An element that is not finite has no variance.
    const Real value = real_of(bits);
    return {1, value, value - value};
  }
  DEVICE Total merge(Total a, Total b) const {
    const Real count = a.count + b.count, gap = b.mean - a.mean;
    const Real move = gap * quick_ratio(b.count, greater<Real>(count, 1));
    return {count, a.count == 0 ? b.mean : a.mean + move, a.squares + b.squares + move * a.count * gap};
  }
  DEVICE void finish(Total total, const Outputs& outputs) const {
    const Real variance = total.squares / Real(params.number);
    write(outputs, params.flag ? sqrt(variance) : variance);
  }
};

KERNEL(deviations_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Deviations>(params).long_rows(); }
KERNEL(deviations_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<Deviations>(params).rows(); }
KERNEL(deviations_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Deviations>(params).packed(); }
KERNEL(deviations_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Deviations>(params).columns(); }
KERNEL(deviations_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Deviations>(params).join(); }
