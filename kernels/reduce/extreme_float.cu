// The first NaN, or else the first best float, and its position.
#include "reduce/extreme.cuh"
#include "reduce/real.cuh"

struct FloatOrder {
  using Value = Real;
  const ReduceParams& params;

  // The bits of -inf.
  DEVICE Bits worst() const { return Bits(~0ull << (IS_SAME<Element, f16> ? 10 : WIDTH == 2 ? 7 : WIDTH == 4 ? 23 : 52)); }
  DEVICE Real value(Bits bits) const { return real_of(bits); }
  DEVICE bool beats(Real a, Real b) const { return !(a <= b) & (b == b); }

  template <u32 COUNT>
  DEVICE Real largest(const Items<COUNT>& items) const {
    if constexpr (HAS_FLOAT_MAX && COUNT > 1 && WIDTH <= 4) {
      constexpr Floats KIND = WIDTH == 4 ? Floats::F32 : IS_SAME<Element, f16> ? Floats::F16 : Floats::BF16;
      u32 word = items.words[0];
#pragma unroll
      for (u32 at = 1; at < Items<COUNT>::WORDS; ++at) word = float_max<KIND>(word, items.words[at]);
      return real_of(WIDTH == 4 ? word : float_max<KIND>(word, word >> 16));
    } else {
      Real most = real_of(items[0]);
#pragma unroll
      for (u32 at = 1; at < COUNT; ++at) most = beats(real_of(items[at]), most) ? real_of(items[at]) : most;
      return most;
    }
  }

  DEVICE Key rank(Real value) const {
    Key bits;
    memcpy(&bits, &value, sizeof(Key));
    return value != value ? ~Key(0) : value < 0 ? ~bits : bits | SIGN_BIT;
  }
};

using Fold = Extreme<FloatOrder>;

KERNEL(extreme_float_long, REDUCE_THREADS, 3, ReduceParams) { Engine<Fold>(params).long_rows(); }
KERNEL(extreme_float_rows, REDUCE_THREADS, 4, ReduceParams) { Engine<Fold>(params).rows(); }
KERNEL(extreme_float_packed, REDUCE_THREADS, 4, ReduceParams) { Engine<Fold>(params).packed(); }
KERNEL(extreme_float_columns, REDUCE_THREADS, 3, ReduceParams) { Engine<Fold>(params).columns(); }
KERNEL(extreme_float_join, REDUCE_MOST_THREADS, 1, ReduceParams) { Engine<Fold>(params).join(); }
