// A warp's share of a row, loaded into registers 16 bytes at a time.
#pragma once
#include "collective/warp.cuh"
#include "common/rows.cuh"

constexpr u32 VECTOR_LEN = 16 / WIDTH;
constexpr u32 VECTOR_WORDS = 16 / sizeof(Key);
constexpr u32 WORD_LEN = sizeof(Key) / WIDTH;
// A lane's elements must fit the bits of one mask.
constexpr u32 LANE_VECTORS = WIDTH == 1 ? 2 : 4;
constexpr u32 LANE_LEN = LANE_VECTORS * VECTOR_LEN;
constexpr u32 TILE_LEN = WARP * LANE_LEN;
constexpr u32 VECTOR_MASK = (1u << VECTOR_LEN) - 1;

struct alignas(16) Vector {
  Key words[VECTOR_WORDS];
};

// An element of some words in the top bits of one, with its lower neighbours below it.
DEVICE Key to_top(Key word, u32 element) { return word << (UNUSED_BITS - element % WORD_LEN * 8 * WIDTH); }

// The same for an index that is not a constant.
template <u32 COUNT>
DEVICE Key pick_element(const Key (&words)[COUNT], u32 element) {
  return to_top(pick<COUNT>(words, element / WORD_LEN), element);
}

// Up to 2^31 elements of a row, counted from the 16-byte boundary at or before the first.
struct AlignedSpan {
  const Bits* origin;
  i64 stride;
  u32 begin;
  u32 end;

  DEVICE explicit AlignedSpan(const Row& row) : stride(row.stride) {
    begin = stride == 1 ? u64(row.first) % 16 / WIDTH : 0;
    end = begin + u32(row.len);
    origin = row.first - begin;
  }
};

// TILE_LEN elements. Neighbouring lanes hold neighbouring vectors, so loads coalesce.
class Tile {
 public:
  Key words[LANE_VECTORS * VECTOR_WORDS];
  // One bit per element of this lane: whether it lies in the span.
  u32 valid;

  // Where the tile starts in the span.
  u32 from;

  // Takes the elements before `end` from `element(offset)`.
  template <class Element>
  DEVICE Tile(u32 from, u32 end, Element element) : valid(0), from(from), lane_start(from + lane_id() * VECTOR_LEN) {
    // Through local memory, so that `element` is compiled a few times and not for each register.
    Bits staged[LANE_LEN];
#pragma unroll 4
    for (u32 i = 0; i < LANE_LEN; ++i) {
      staged[i] = element(lesser(offset(i), end - 1));
      valid |= u32(offset(i) < end) << i;
    }
#pragma unroll
    for (u32 i = 0; i < LANE_LEN; ++i) words[i / WORD_LEN] = (i % WORD_LEN ? words[i / WORD_LEN] : 0) | Key(staged[i]) << i % WORD_LEN * 8 * WIDTH;
  }

  // From aligned scratch that this kernel has written, and that has room for whole vectors.
  DEVICE Tile(const Bits* scratch, u32 from, u32 end) : valid(0), from(from), lane_start(from + lane_id() * VECTOR_LEN) {
#pragma unroll
    for (u32 vector = 0; vector < LANE_VECTORS; ++vector) {
      const u32 first = offset(vector * VECTOR_LEN);
      const Vector loaded = *reinterpret_cast<const Vector*>(scratch + (first < end ? first : 0));
#pragma unroll
      for (u32 word = 0; word < VECTOR_WORDS; ++word) words[vector * VECTOR_WORDS + word] = loaded.words[word];
      valid |= ((1u << clamped<i32>(end - first, 0, VECTOR_LEN)) - 1) << vector * VECTOR_LEN;
    }
  }

  // Reads nothing outside the span.
  DEVICE Tile(const AlignedSpan& span, u32 from) : from(from), lane_start(from + lane_id() * VECTOR_LEN) {
    if (span.stride == 1 && from >= span.begin && from + TILE_LEN <= span.end) {
#pragma unroll
      for (u32 vector = 0; vector < LANE_VECTORS; ++vector) load_vector(span, vector);
      valid = ~0u >> (32 - LANE_LEN);
      return;
    }
    valid = 0;
#pragma unroll
    for (u32 vector = 0; vector < LANE_VECTORS; ++vector) load_edge(span, vector);
  }

  // Where one of this lane's elements lies in the span.
  DEVICE u32 offset(u32 element) const {
    return lane_start + element / VECTOR_LEN * (WARP * VECTOR_LEN) + element % VECTOR_LEN;
  }

  DEVICE Key fixed(u32 element) const { return to_top(words[element / WORD_LEN], element); }
  DEVICE Key pick(u32 element) const { return pick_element(words, element); }

 private:
  u32 lane_start;

  DEVICE void load_vector(const AlignedSpan& span, u32 vector) {
    load_once(span.origin + lane_start + vector * WARP * VECTOR_LEN, words + vector * VECTOR_WORDS);
  }

  DEVICE void load_edge(const AlignedSpan& span, u32 vector) {
    const u32 first = offset(vector * VECTOR_LEN);
    if (span.stride == 1 && first >= span.begin && first + VECTOR_LEN <= span.end) {
      load_vector(span, vector);
      valid |= VECTOR_MASK << vector * VECTOR_LEN;
      return;
    }
#pragma unroll
    for (u32 word = 0; word < VECTOR_WORDS; ++word) words[vector * VECTOR_WORDS + word] = 0;
    if (first >= span.end) return;
    const u32 skipped = first < span.begin ? span.begin - first : 0;
    const u32 inside = ((1u << lesser(span.end - first, VECTOR_LEN)) - 1) >> skipped << skipped;
    valid |= inside << vector * VECTOR_LEN;
    const Bits* next = span.origin + first * span.stride;
#pragma unroll
    for (u32 i = 0; i < VECTOR_LEN; ++i, next += span.stride) {
      const Key bits = inside >> i & 1 ? load_global(next) : 0;
      words[vector * VECTOR_WORDS + i / WORD_LEN] |= bits << i % WORD_LEN * 8 * WIDTH;
    }
  }
};
