// Ranges and random numbers, as `Series` defines them.
//
// A thread makes four consecutive elements from their index, and stores them together.
#include "map/numbers.cuh"
#include "params/generate.cuh"

using Group = Items<Word, GENERATE_ITEMS>;

template <class Make>
DEVICE void generate(const GenerateParams& params, Make make) {
  using Stored = Bundle<Word, GENERATE_ITEMS>;
  const bool is_aligned = u64(params.output) % alignof(Stored) == 0;
  const u64 step = u64(gridDim.x) * GENERATE_THREADS * GENERATE_ITEMS;
  for (u64 first = (u64(blockIdx.x) * GENERATE_THREADS + threadIdx.x) * GENERATE_ITEMS; first < params.count; first += step) {
    const Group group = make(first);
    Word* const place = global<Word>(params.output) + first;
    if (is_aligned && first + GENERATE_ITEMS <= params.count) {
      *reinterpret_cast<Stored*>(place) = Stored::of(group.at);
      continue;
    }
#pragma unroll
    for (u32 i = 0; i < GENERATE_ITEMS; ++i) {
      if (first + i < params.count) place[i] = group.at[i];
    }
  }
}

DEVICE u64 integer_at(const GenerateParams& params, u64 index) {
  const u64 stepped = params.start + params.whole * index;
  if (params.numerator == 0) return stepped;
  // The nearest quotient is the floor or 1 more, so the remainder is small though its terms wrap.
  const u64 estimate = u64(rint(f64(index) * params.step));
  const i64 rest = params.numerator * index - estimate * params.denominator;
  const u64 floor = stepped + estimate - (rest < 0);
  return floor + (params.is_signed && i64(floor) < 0 && rest != 0);
}

SHARED_ROUTINE f64 power(f64 base, f64 exponent) { return pow(base, exponent); }

// `index` and `last` are whole numbers.
DEVICE Word point_at(const GenerateParams& params, f64 index, f64 last) {
  const bool is_early = index < f64(params.middle);
  f64 point = fma(is_early ? index : index - last, params.step, is_early ? params.ends[0] : params.ends[1]);
  if (params.has_base) point = power(params.base, point);
  point = index == 0 ? params.exact[0] : index == last ? params.exact[1] : point;
  if (params.snap > 0) {
    const f64 whole = rint(point);
    point = fabs(whole - point) <= fabs(whole) * params.snap ? whole : point;
    return params.is_signed ? Word(cast<Signed<WIDTH>>(point)) : cast<Word>(point);
  }
  if constexpr (WIDTH == 2) return DType(params.dtype) == DType::F16 ? cast<f16>(point).bits : cast<bf16>(point).bits;
  else return reread<Unsigned<sizeof(Real)>>(Real(point));
}

// Philox4x32-10.
DEVICE Items<u32, 4> philox(u64 counter, u64 seed) {
  u32 a = counter, b = counter >> 32, c = 0, d = 0, low_key = seed, high_key = seed >> 32;
#pragma unroll
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = u64(a) * 0xd2511f53u, second = u64(c) * 0xcd9e8d57u;
    a = u32(second >> 32) ^ b ^ low_key, b = second, c = u32(first >> 32) ^ d ^ high_key, d = first;
    low_key += 0x9e3779b9u, high_key += 0xbb67ae85u;
  }
  return {{a, b, c, d}};
}

constexpr u32 REAL_BITS = 8 * sizeof(Real);
// What the lowest bit of a word is worth.
constexpr Real UNIT = WIDTH == 8 ? 0x1p-64 : 0x1p-32;

// The top `bits` of the words of four elements, as fractions.
DEVICE Items<Real, 4> fractions(u64 first, u64 seed, u32 bits) {
  Items<Unsigned<sizeof(Real)>, 4> words;
  if constexpr (WIDTH == 8) {
    const Items<u32, 4> groups[] = {philox(first / 2, seed), philox(first / 2 + 1, seed)};
    FOR_EACH(words, u64(groups[i / 2].at[i % 2 * 2 + 1]) << 32 | groups[i / 2].at[i % 2 * 2]);
  } else {
    const Items<u32, 4> group = philox(first / 4, seed);
    FOR_EACH(words, group.at[i]);
  }
  Items<Real, 4> reals;
  FOR_EACH(reals, Real(words.at[i] & ~Unsigned<sizeof(Real)>(0) << (REAL_BITS - bits)) * UNIT);
  return reals;
}

DEVICE void sine_and_cosine(f64 turns, f64& sine, f64& cosine) { sincospi(2 * turns, &sine, &cosine); }

// From -pi to pi, the fast functions are within 2^-21, about the rounding of such an angle.
DEVICE void sine_and_cosine(f32 turns, f32& sine, f32& cosine) {
  const f32 opposite = (turns - 0.5f) * 6.2831853f;
  sine = -__sinf(opposite), cosine = -__cosf(opposite);
}

KERNEL(generate_steps, GENERATE_THREADS, 1, GenerateParams) {
  generate(params, [&](u64 first) {
    Group group;
    FOR_EACH(group, integer_at(params, first + i));
    return group;
  });
}

KERNEL(generate_line, GENERATE_THREADS, 1, GenerateParams) {
  generate(params, [&](u64 first) {
    Group group;
    FOR_EACH(group, point_at(params, f64(first) + i, f64(params.count - 1)));
    return group;
  });
}

KERNEL(generate_uniform, GENERATE_THREADS, 1, GenerateParams) {
  generate(params, [&](u64 first) { return to_words(params.dtype, fractions(first, params.seed, params.bits)); });
}

KERNEL(generate_normal, GENERATE_THREADS, 1, GenerateParams) {
  generate(params, [&](u64 first) {
    Items<Real, 4> reals = fractions(first, params.seed, REAL_BITS);
#pragma unroll
    for (u32 i = 0; i < 4; i += 2) {
      const Real radius = sqrt(log(reals.at[i] + UNIT / 2) * -2);
      Real sine, cosine;
      sine_and_cosine(reals.at[i + 1], sine, cosine);
      reals.at[i] = radius * cosine, reals.at[i + 1] = radius * sine;
    }
    return to_words(params.dtype, reals);
  });
}
