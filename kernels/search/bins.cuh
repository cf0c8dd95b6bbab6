// The bins that a bracket's candidates are counted in during the read.
#pragma once
#include "common/key.cuh"
#include "params/search.cuh"

// They are spread over the keys that the sample suggests, since an open bracket spans far more keys than
// occur. The first and the last take what lies beyond.
class alignas(16) BracketBins {
 public:
  BracketBins() = default;

  DEVICE BracketBins(const SearchParams& params, const BracketEnd* ends) {
    least = Key(ends[0].drawn_key), most = greater(Key(ends[1].drawn_key), least);
    // At an open end, the rank can lie past every sample.
    const Key drawn = most - least;
    least -= lesser(drawn, least - lesser(Key(ends[0].key), least));
    most += lesser(drawn, greater(Key(ends[1].key), most) - most);
    gap_from = gap_to = least;
    // Around zero, nearly all keys belong to floats too small to be common. Those share a bin.
    constexpr u32 KEPT_EXPONENTS = 10;
    const Key zero = Key(params.ranks.job.order.origin), infinity = Key(params.ranks.job.order.largest_size);
    if (infinity != LAST_KEY && least <= zero && zero <= most) {
      const Key reach = greater(zero - least, most - zero), kept = KEPT_EXPONENTS * (infinity & -infinity);
      const Key tiny = reach - lesser(reach, kept);
      gap_from = greater(zero - tiny, least), gap_to = lesser(zero + tiny, most);
    }
    shift = greater(bit_length(Key(squeezed(most) >> params.bin_bits)), UNUSED_BITS);
  }

  DEVICE u32 bin_of(Key key) const { return u32(squeezed(clamped(key, least, most)) >> shift); }

  DEVICE Key first_key(u32 bin) const {
    const Key key = least + (Key(bin) << shift);
    return bin == 0 ? 0 : key > gap_from ? key + (gap_to - gap_from) : key;
  }

  DEVICE Key last_key(u32 bin) const { return bin == bin_of(most) ? LAST_KEY : first_key(bin + 1) - KEY_UNIT; }

 private:
  Key least, most, gap_from, gap_to;
  u32 shift;

  DEVICE Key squeezed(Key key) const { return key - least - (clamped(key, gap_from, gap_to) - gap_from); }
};
