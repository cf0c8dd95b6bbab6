// Counts and sums per bin, with integer atomics alone, so that no result depends on their order.
//
// Weights take two passes. The first finds the largest exponent in each bin. The second adds each
// weight as a fixed-point number of two limbs under that exponent, each with room for all carries.
// A block keeps the bins in shared memory if the plan says so, and adds them to the whole at its end.
#include "common/number.cuh"
#include "copy/walk.cuh"
#include "params/index.cuh"

constexpr u32 ITEMS = BINCOUNT_ITEMS;
constexpr u32 NOT_FINITE = 0x7ff;

DEVICE void load_words(const Column& column, u64 first, u64 len, u64 (&words)[ITEMS]) {
  with_word(column.width, [&](auto word) {
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const u64 at = lesser(first + i * BINCOUNT_THREADS, len - 1);
      words[i] = *global<decltype(word)>(column.first + at * column.bytes);
    }
  });
}

DEVICE f64 to_weight(const BincountParams& params, u64 word) {
  const u32 width = params.weights.width, unused = 64 - 8 * width;
  switch (params.weight_kind) {
    case WEIGHT_FLOAT:
      return width == 4 ? __uint_as_float(word) : width == 8 ? __longlong_as_double(word) : f16_to_float(word);
    case WEIGHT_BF16: return to_math(bf16{u16(word)});
    case WEIGHT_SIGNED: return i64(word << unused) >> unused;
    case WEIGHT_BOOL: return word != 0;
    default: return word;
  }
}

// Calls `visit(bin, weight)` for each of this thread's elements that names a bin.
template <bool WEIGHTED, class Visit>
DEVICE void for_elements(const BincountParams& params, Visit visit) {
  constexpr u32 ROUND = BINCOUNT_THREADS * ITEMS;
  for (u64 first = u64(blockIdx.x) * ROUND + threadIdx.x; first < params.len; first += u64(gridDim.x) * ROUND) {
    u64 bins[ITEMS], weights[ITEMS];
    load_words(params.input, first, params.len, bins);
    if constexpr (WEIGHTED) load_words(params.weights, first, params.len, weights);
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      if (first + i * BINCOUNT_THREADS >= params.len) break;
      if (bins[i] < params.limit) visit(bins[i], WEIGHTED ? to_weight(params, weights[i]) : 1.0);
      else *global<u32>(params.status) = 1;
    }
  }
}

// Has `gather` fill `count` words of shared memory from zero, and gives `spill` each that is not.
template <class Word, class Gather, class Spill>
DEVICE void through_shared(u32 count, Gather gather, Spill spill) {
  Word* words = dynamic_shared<Word>();
  for (u32 at = threadIdx.x; at < count; at += BINCOUNT_THREADS) words[at] = 0;
  __syncthreads();
  gather(words);
  __syncthreads();
  for (u32 at = threadIdx.x; at < count; at += BINCOUNT_THREADS) {
    if (words[at]) spill(at, words[at]);
  }
}

// The output starts as zeros. No block has 2^32 elements.
KERNEL(bincount_counts, BINCOUNT_THREADS, 2, BincountParams) {
  const auto add = [&](u64 bin, u64 count) {
    atomicAdd(global<u64>(params.output.first + bin * params.output.bytes), count);
  };
  if (!params.is_on_chip) return for_elements<false>(params, [&](u64 bin, f64) { add(bin, 1); });
  through_shared<u32>(params.limit, [&](u32* counts) {
    for_elements<false>(params, [&](u64 bin, f64) { atomicAdd(counts + bin, 1u); });
  }, add);
}

DEVICE u32 exponent_of(f64 value) { return u64(__double_as_longlong(value)) >> 52 & NOT_FINITE; }

KERNEL(bincount_exponents, BINCOUNT_THREADS, 1, BincountParams) {
  follow_previous_kernel();
  u32* exponents = global<u32>(params.exponents);
  const auto raise = [&](u64 bin, u32 exponent) { atomicMax(exponents + bin, exponent); };
  if (!params.is_on_chip) {
    return for_elements<true>(params, [&](u64 bin, f64 weight) {
      if (__ldcg(exponents + bin) < exponent_of(weight)) raise(bin, exponent_of(weight));
    });
  }
  through_shared<u32>(params.limit, [&](u32* own) {
    for_elements<true>(params, [&](u64 bin, f64 weight) { atomicMax(own + bin, exponent_of(weight)); });
  }, raise);
}

// `value * 2^power`, for a power that may lie past the range of one f64.
DEVICE f64 scaled(f64 value, i32 power) {
  const auto two_to = [](i32 power) { return __longlong_as_double(i64(power + 1023) << 52); };
  return value * two_to(power / 2) * two_to(power - power / 2);
}

// The power of two that takes a bin's weights to below 2^limb_bits.
DEVICE i32 scale_of(const BincountParams& params, u32 exponent) { return params.limb_bits + 1022 - i32(exponent); }

// Calls `add(limb, term)`. In a bin that is not finite, the limbs count +inf and -inf, and a NaN is both.
template <class Add>
DEVICE void add_weights(const BincountParams& params, Add add) {
  for_elements<true>(params, [&](u64 bin, f64 weight) {
    const u32 exponent = global<u32>(params.exponents)[bin];
    i64 high, low;
    if (exponent == NOT_FINITE) {
      high = exponent_of(weight) == NOT_FINITE && !(weight < 0);
      low = exponent_of(weight) == NOT_FINITE && !(weight > 0);
    } else {
      const f64 fixed = scaled(weight, scale_of(params, exponent));
      high = i64(fixed);
      low = i64((fixed - f64(high)) * f64(1ll << params.limb_bits));
    }
    if (high) add(2 * bin, u64(high));
    if (low) add(2 * bin + 1, u64(low));
  });
}

// Shared memory has no native 64-bit addition.
DEVICE void add_by_halves(u64* sum, u64 term) {
  u32* halves = reinterpret_cast<u32*>(sum);
  const u32 low = term, carry = atomicAdd(halves, low) + low < low;
  atomicAdd(halves + 1, u32(term >> 32) + carry);
}

KERNEL(bincount_sums, BINCOUNT_THREADS, 1, BincountParams) {
  follow_previous_kernel();
  const auto add = [&](u64 limb, u64 term) { atomicAdd(global<u64>(params.limbs) + limb, term); };
  if (!params.is_on_chip) return add_weights(params, add);
  through_shared<u64>(2 * params.limit, [&](u64* limbs) {
    add_weights(params, [&](u64 limb, u64 term) { add_by_halves(limbs + limb, term); });
  }, add);
}

KERNEL(bincount_round, COPY_THREADS, 1, BincountParams) {
  follow_previous_kernel();
  const u64 bin = first_step<1>();
  if (bin >= params.bins) return;
  f64 sum = 0;
  if (bin < params.limit) {
    const u32 exponent = global<u32>(params.exponents)[bin];
    const i64 high = global<i64>(params.limbs)[2 * bin], low = global<i64>(params.limbs)[2 * bin + 1];
    const f64 infinity = __longlong_as_double(i64(NOT_FINITE) << 52);
    sum = exponent == NOT_FINITE ? (high ? infinity : 0) - (low ? infinity : 0)
                                 : scaled(f64(high) + scaled(f64(low), -params.limb_bits), -scale_of(params, exponent));
  }
  const Address to = params.output.first + bin * params.output.bytes;
  if (params.output.width == 4) *global<f32>(to) = sum;
  else *global<f64>(to) = sum;
}
