// The pointwise operations that take many instructions and registers: divisions, powers and
// elementary functions. They have kernels of their own, so that the others keep their occupancy.
#include "map/numbers.cuh"

// Whether a quotient that was cut toward 0, and left `rest`, was rounded up.
template <class T>
DEVICE bool is_rounded_up(T divisor, T rest) {
  return rest != 0 && (divisor < 0) != (rest < 0);
}

SHARED_ROUTINE Real far_fmod(Real a, Real b) { return fmod(a, b); }

// `fmod`, with one division where the quotient's whole part is exact.
DEVICE Real truncated_remainder(Real a, Real b) {
  constexpr Real EPSILON = WIDTH == 8 ? 0x1p-52 : 0x1p-23;
  const Real dividend = fabs(a), divisor = fabs(b);
  if (!(dividend * EPSILON < divisor && divisor - divisor == 0)) return far_fmod(a, b);
  const Real rest = fma(trunc(dividend / divisor), -divisor, dividend);
  return copysign(rest < 0 ? rest + divisor : rest, a);
}

DEVICE Real floored_remainder(Real a, Real b) {
  const Real rest = truncated_remainder(a, b);
  return is_rounded_up(b, rest) ? rest + b : rest;
}

// Goes by the exact remainder, since `a / b` can be rounded up to a whole number.
DEVICE Real floored_quotient(Real a, Real b) {
  const Real rest = b == 0 ? 0 : truncated_remainder(a, b);
  return copysign(rint((a - rest) / b) - Real(is_rounded_up(b, rest)), a * copysign(Real(1), b));
}

DEVICE Real round_fine(Real a, Real scale) {
  const Real scaled = a * scale;
  return scaled - scaled == 0 ? rint(scaled) / scale : a;
}

DEVICE Real sigmoid(Real a) {
  const Real small = exp(-fabs(a));
  // The divisor is from 1 to 2, where the fast division is within 2 ulp.
  if constexpr (WIDTH == 8) return (a < 0 ? small : 1) / (1 + small);
  else return (a < 0 ? small : 1) * __fdividef(1, 1 + small);
}

struct Division {
  Word quotient, remainder;
};

// A divisor of 0 gives 0 for both. `flip` is the sign bit of a signed type.
DEVICE Division divide(Word a, Word b, Word flip, bool floors) {
  if (b == 0) a = 0, b = 1;
  const Word dividend = a & flip ? -a : a, divisor = b & flip ? -b : b;
  // For 16 bits, the half is far more than the error of the fast division.
  const Word whole = WIDTH <= 2 ? Word(u32(__fdividef(dividend + 0.5f, divisor))) : dividend / divisor;
  const Word rest = dividend - Wrapping(whole) * divisor;
  const bool is_negative = (a ^ b) & flip, steps_down = floors && is_negative && rest != 0;
  return {Word((is_negative ? -whole : whole) - steps_down), Word((a & flip ? -rest : rest) + (steps_down ? b : 0))};
}

// A negative exponent gives the power cut toward 0, and 0 for a base of 0.
DEVICE Word power(Word base, Word exponent, Word flip) {
  if (exponent & flip) return base == 1 || base == Word(-1) ? (exponent & 1 ? base : 1) : 0;
  Wrapping result = 1;
#pragma unroll 1
  for (Wrapping square = base; exponent; exponent >>= 1, square *= square) result *= exponent & 1 ? square : 1;
  return result;
}

struct Function : OnNumbers<Function, 1> {
  OF_REALS {
    switch (primitive) {
      CASE(Acos, acos(a));
      CASE(Asin, asin(a));
      CASE(Atan, atan(a));
      CASE(Cos, cos(a));
      CASE(Cosh, cosh(a));
      CASE(Exp, exp(a));
      CASE(InverseSquare, 1 / (a * a));
      CASE(Log, log(a));
      CASE(Log1p, log1p(a));
      CASE(Reciprocal, 1 / a);
      CASE(Rsqrt, rsqrt(a));
      CASE(Sigmoid, sigmoid(a));
      CASE(Sin, sin(a));
      CASE(Sinh, sinh(a));
      CASE(Sqrt, sqrt(a));
      CASE(Tan, tan(a));
      default:
      CASE(Tanh, tanh(a));
    }
  }
  // Only floats have these.
  OF_INTEGERS { results = as; }
};

struct Quotient : OnNumbers<Quotient, 2> {
  OF_REALS {
    switch (primitive) {
      CASE(Atan2, atan2(a, b));
      CASE(Div, a / b);
      CASE(DivFloor, floored_quotient(a, b));
      CASE(DivTrunc, trunc(a / b));
      CASE(Pow, pow(a, b));
      CASE(Remainder, floored_remainder(a, b));
      CASE(RoundCoarse, rint(a / b) * b);
      default:
      CASE(RoundFine, round_fine(a, b));
    }
  }
  OF_INTEGERS {
    // Signs cost as much as a narrow division, so unsigned types have lines without them.
    if (WIDTH <= 2 && !flip && primitive != Primitive::Pow) {
      switch (primitive) {
        CASE(Remainder, divide(a, b, 0, false).remainder);
        default:
        CASE(DivTrunc, divide(a, b, 0, false).quotient);
      }
    }
    switch (primitive) {
      CASE(Pow, power(a, b, flip));
      CASE(Remainder, divide(a, b, flip, true).remainder);
      default:
      CASE(DivFloor, divide(a, b, flip, primitive == Primitive::DivFloor).quotient);
    }
  }
};

KERNEL(map_function, MAP_THREADS, 8, MapParams) { map_elements<Function>(params); }
KERNEL(map_quotient, MAP_THREADS, 8, MapParams) { map_elements<Quotient>(params); }
