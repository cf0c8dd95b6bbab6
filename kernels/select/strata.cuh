// Where samples are drawn: one from each of some equal strata, at a pseudo-random place, so that
// neither sorted nor periodic data misleads them.
#pragma once
#include "common/integers.cuh"

class Strata {
 public:
  // `count` is from 1 to `len`. The strata are rounded down, so that the last ends within `len`.
  DEVICE Strata(u64 len, u32 count)
      : size(greater(u64(__fdividef(float(len), float(count)) * (0.99999f * ONE)), u64(ONE))) {}

  // Grows with the stratum.
  DEVICE u64 draw(u32 stratum) const {
    u32 random = (stratum + 1) * 0x9e3779b9u;
    random = (random ^ random >> 15) * 0x85ebca6bu;
    return stratum * size / ONE + __umulhi(random, u32(size / ONE));
  }

 private:
  static constexpr u32 ONE = 1 << 16;
  // A fixed-point number.
  u64 size;
};
