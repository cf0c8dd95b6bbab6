// Sorts a tile with one move, where its keys are spread out: each goes to a bin near its final
// place, and is then compared with the few others there.
//
// A coarse histogram estimates each key's rank. The estimate never falls as keys rise, so the
// result is exact. It only decides how full the bins get, and a tile with a crowded bin is refused.
#pragma once
#include "collective/radix.cuh"
#include "common/key.cuh"

constexpr u32 COARSE_BITS = 10;
constexpr u32 FULLEST_BIN = 32;

// A tile of keys, in pieces of `pitch` that are sorted apart. A tag's upper half is unique and
// orders equal keys. Its lower half is free.
struct TaggedKeys {
  Key* keys;
  u32* tags;
  u32 pieces;
  u32 pitch;
  Range<Key> range;

  DEVICE u32 len() const { return pieces * pitch; }
};

// Finds the piece that a place in the tile lies in.
class PieceFinder {
 public:
  DEVICE explicit PieceFinder(const TaggedKeys& tile) : multiplier(tile.pieces > 1 ? ~0u / tile.pitch + 1 : 0) {}

  DEVICE u32 operator()(u32 at) const { return __umulhi(at, multiplier); }

 private:
  u32 multiplier;
};

// Calls `visit(item, at)` for this thread's places in a tile, and for a few past its end.
template <class Visit>
DEVICE void each_striped(u32 len, Visit visit) {
#pragma unroll
  for (u32 item = 0; item < THREAD_ITEMS; ++item) {
    if (item % 4 == 0 && item * blockDim.x >= len) break;
    visit(item, item * blockDim.x + threadIdx.x);
  }
}

// Puts each bin's first place in its upper half, above its count. Gives the largest count that
// this thread saw. A thread takes QUADS quads, an odd number to spread over the banks.
template <u32 QUADS>
DEVICE u32 place_bins(u32* bins, u32 len) {
  const u32 first = 4 * QUADS * threadIdx.x;
  Quad<u32>* const own = reinterpret_cast<Quad<u32>*>(bins + first);
  u32 sum = 0, most = 0;
#pragma unroll
  for (u32 quad = 0; quad < QUADS; ++quad) {
    const Quad<u32> counts = first + 4 * quad < len ? own[quad] : Quad<u32>{};
#pragma unroll
    for (const u32 count : counts.at) sum += count, most = greater(most, count);
  }
  u32 next = block_prefix(sum).before;
#pragma unroll
  for (u32 quad = 0; quad < QUADS; ++quad) {
    if (first + 4 * quad >= len) break;
    Quad<u32> counts = own[quad];
#pragma unroll
    for (u32& bin : counts.at) {
      const u32 count = bin;
      bin += next << 16;
      next += count;
    }
    own[quad] = counts;
  }
  return most;
}

DEVICE bool precedes(u32 key, u32 tag, u32 other_key, u32 other_tag) {
  return (u64(key) << 32 | tag) < (u64(other_key) << 32 | other_tag);
}

DEVICE bool precedes(u64 key, u32 tag, u64 other_key, u32 other_tag) {
  return (key < other_key) | (key == other_key & tag < other_tag);
}

// Orders the members of each bin. The lower half of a tag holds its bin's count, and above that
// how far into the bin it lies.
DEVICE void order_bins(const TaggedKeys& tile) {
  const u32 len = tile.len();
  Key keys[THREAD_ITEMS] = {};
  u32 tags[THREAD_ITEMS] = {};
  each_striped(len, [&](u32 item, u32 at) {
    if (at < len) keys[item] = tile.keys[at], tags[item] = tile.tags[at];
  });
  each_striped(len, [&](u32 item, u32 at) {
    const u32 tag = tags[item], first = at - u8(tag >> 8);
    float earlier = 0;
    // The loop counts in bytes, which the loads can add for free.
    const u32 end = 4 * (first + u8(tag));
#pragma unroll 1
    for (u32 offset = held(4 * first); offset != end; offset += 4) {
      const Key other_key =
          *reinterpret_cast<const Key*>(reinterpret_cast<const u8*>(tile.keys) + offset * (KEY_BITS / 32));
      const u32 other_tag = *reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(tile.tags) + offset);
      add_if(earlier, precedes(other_key, other_tag, keys[item], tag), 1);
    }
    tags[item] = tag & 0xffff0000 | first + u32(earlier);
  });
  __syncthreads();
  each_striped(len, [&](u32 item, u32 at) {
    if (at < len) tile.keys[u16(tags[item])] = keys[item], tile.tags[u16(tags[item])] = tags[item];
  });
}

// Gives false if a bin is crowded, and then leaves the tile as it was, but not what lies behind it.
// The keys are not all equal. The caller passes a barrier before and after.
DEVICE bool sort_by_spreading(const TaggedKeys& tile) {
  static_assert(THREAD_QUADS % 2 == 1 && 1 << COARSE_BITS <= 4 * DIGITS);
  __shared__ Quad<u32> coarse_quads[(1 << COARSE_BITS) / 4];
  u32* const coarse = coarse_quads->at;
  u32* const bins = reinterpret_cast<u32*>(tile.keys);
  const u32 len = tile.len();
  const u32 unused = KEY_BITS - bit_length(Key(tile.range.most - tile.range.least));
  const auto scaled = [&](Key key) { return u32((key - tile.range.least) << unused >> (KEY_BITS - 32)); };

  Key keys[THREAD_ITEMS] = {};
  each_striped(len, [&](u32 item, u32 at) { keys[item] = tile.keys[lesser(at, len - 1)]; });
  clear_bins(coarse, 1 << COARSE_BITS);
  __syncthreads();
  clear_bins(bins, len);
  each_striped(len, [&](u32 item, u32 at) {
    if (at < len) atomicAdd(coarse + (scaled(keys[item]) >> (32 - COARSE_BITS)), 1u);
  });
  __syncthreads();
  place_bins<1>(coarse, 1 << COARSE_BITS);
  __syncthreads();

  // First each key's bin, with the order of arrival above it. Then its place, and its tag's lower half.
  u32 slots[THREAD_ITEMS] = {};
  const PieceFinder piece_of(tile);
  const u32 per_piece = (1 << 16) / tile.pieces;
  each_striped(len, [&](u32 item, u32 at) {
    const u32 distance = scaled(keys[item]), entry = coarse[distance >> (32 - COARSE_BITS)];
    // With 16 bits after the point. An even fraction leaves room for the count in `entry`.
    const u32 rank = entry + u16(entry) * (distance >> (16 - COARSE_BITS) & 0xfffe);
    slots[item] = piece_of(at) * tile.pitch + __umulhi(rank, per_piece);
  });
  each_striped(len, [&](u32 item, u32 at) {
    slots[item] = at < len ? slots[item] + (atomicAdd(bins + slots[item], 1u) << 16) : 0;
  });
  __syncthreads();
  if (__syncthreads_or(place_bins<THREAD_QUADS>(bins, len) > FULLEST_BIN)) {
    each_striped(len, [&](u32 item, u32 at) {
      if (at < len) tile.keys[at] = keys[item];
    });
    return false;
  }
  each_striped(len, [&](u32 item, u32) { slots[item] = bins[u16(slots[item])] + (slots[item] >> 16) * 0x10100; });
  __syncthreads();

  u32 tags[THREAD_ITEMS] = {};
  each_striped(len, [&](u32 item, u32 at) {
    if (at < len) tile.keys[slots[item] >> 16] = keys[item], tags[item] = tile.tags[at];
  });
  __syncthreads();
  each_striped(len, [&](u32 item, u32 at) {
    if (at < len) tile.tags[slots[item] >> 16] = tags[item] | u16(slots[item]);
  });
  __syncthreads();
  order_bins(tile);
  return true;
}
