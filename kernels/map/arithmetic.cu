// The pointwise operations that take a few instructions, so that memory sets their speed.
#include "map/numbers.cuh"

DEVICE Real minimum(Real a, Real b) { return b < a || b != b ? b : a; }
DEVICE Real maximum(Real a, Real b) { return b > a || b != b ? b : a; }
DEVICE Word minimum(Word a, Word b, Word flip) { return lesser<Word>(a ^ flip, b ^ flip) ^ flip; }
DEVICE Word maximum(Word a, Word b, Word flip) { return greater<Word>(a ^ flip, b ^ flip) ^ flip; }

// Starts from the nearer end, so that both ends are exact.
DEVICE Real interpolate(Real start, Real end, Real weight) {
  const bool is_early = fabs(weight) < Real(0.5);
  return fma(is_early ? weight : weight - 1, end - start, is_early ? start : end);
}

struct Binary : OnNumbers<Binary, 2> {
  OF_REALS {
    switch (primitive) {
      CASE(Abs, fabs(a));
      CASE(Add, a + b);
      CASE(Ceil, ceil(a));
      CASE(Cube, a * a * a);
      CASE(Floor, floor(a));
      CASE(Frac, a - trunc(a));
      CASE(Maximum, maximum(a, b));
      CASE(Minimum, minimum(a, b));
      CASE(Mul, a * b);
      CASE(Neg, -a);
      CASE(Round, rint(a));
      CASE(Sign, a > 0 ? Real(1) : a < 0 ? Real(-1) : Real(0));
      CASE(Square, a * a);
      CASE(Sub, a - b);
      default:
      CASE(Trunc, trunc(a));
    }
  }
  OF_INTEGERS {
    switch (primitive) {
      CASE(Abs, lesser<Word>(a, -a));
      CASE(Add, a + b);
      CASE(BitwiseAnd, a & b);
      CASE(BitwiseOr, a | b);
      CASE(BitwiseXor, a ^ b);
      CASE(Maximum, maximum(a, b, flip));
      CASE(Minimum, minimum(a, b, flip));
      CASE(Mul, Wrapping(a) * b);
      default:
      CASE(Sub, a - b);
    }
  }
};

struct Ternary : OnNumbers<Ternary, 3> {
  OF_REALS {
    switch (primitive) {
      CASE(AddScaled, fma(b, c, a));
      CASE(Clamp, minimum(maximum(a, b), c));
      CASE(Lerp, interpolate(a, b, c));
      default:
      CASE(SubScaled, fma(b, -c, a));
    }
  }
  OF_INTEGERS {
    switch (primitive) {
      CASE(AddScaled, a + Wrapping(b) * c);
      CASE(Clamp, minimum(maximum(a, b, flip), c, flip));
      default:
      CASE(SubScaled, a - Wrapping(b) * c);
    }
  }
};

#define EQUALITY_AND_LOGIC                \
  CASE(Eq, a == b);                       \
  CASE(LogicalAnd, (a != 0) & (b != 0));  \
  CASE(LogicalNot, a == 0);               \
  CASE(LogicalOr, (a != 0) | (b != 0));   \
  CASE(LogicalXor, (a != 0) != (b != 0)); \
  default:                                \
    CASE(Ne, a != b)

struct Test : OnNumbers<Test, 2, true> {
  OF_REALS {
    switch (primitive) {
      CASE(Le, a <= b);
      CASE(Lt, a < b);
      EQUALITY_AND_LOGIC;
    }
  }
  OF_INTEGERS {
    switch (primitive) {
      CASE(Le, (a ^ flip) <= (b ^ flip));
      CASE(Lt, (a ^ flip) < (b ^ flip));
      EQUALITY_AND_LOGIC;
    }
  }
};

struct Where {
  using First = u8;
  using Result = Word;
  static constexpr u32 INPUTS = 3;

  template <class Conditions, class Words>
  static DEVICE Words apply(const MapParams& params, const Conditions& conditions, Words a, const Words& b) {
    FOR_EACH(a, conditions.at[i] ? a.at[i] : b.at[i]);
    return to_integers(params, a);
  }
};

KERNEL(map_binary, MAP_THREADS, 1, MapParams) { map_elements<Binary>(params); }
KERNEL(map_ternary, MAP_THREADS, 1, MapParams) { map_elements<Ternary>(params); }
KERNEL(map_test, MAP_THREADS, 1, MapParams) { map_elements<Test>(params); }
KERNEL(map_where, MAP_THREADS, 1, MapParams) { map_elements<Where>(params); }
