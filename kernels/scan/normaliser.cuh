// The arithmetic of a softmax.
#pragma once
#include "common/number.cuh"

using Real = Math<Element>;

DEVICE Real lowest() { return -__uint_as_float(0x7f800000); }

// The quick one is good to many more bits than a half has.
DEVICE Real exponential(Real x) {
  if constexpr (IS_HALF<Element>) return __expf(x);
  else return exp(x);
}

// The largest of some elements, and the sum of the exponentials of their distances from it.
struct Normaliser {
  Real most, sum;

  // Elements that are all -inf weigh nothing, and must not give inf - inf.
  DEVICE Real origin() const { return most == lowest() ? 0 : most; }
};
