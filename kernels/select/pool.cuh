// Radix select over a block's pool: the entries at the start of its dynamic shared memory.
//
// All threads call these together, once the whole block can see the entries.
#pragma once
#include "collective/warp.cuh"
#include "select/entry.cuh"

DEVICE Entry* pool() { return dynamic_shared<Entry>(); }

// The number of slots handed out, which can pass the pool's capacity.
__shared__ u32 pool_size;

// Adds the entries whose bits are set in `chosen`, for which there must be room.
template <u32 COUNT>
DEVICE void add_to_pool(const Entry (&entries)[COUNT], u32 chosen) {
  if (!any_lane(chosen)) return;
  u32 slot = warp_reserve(&pool_size, __popc(chosen));
#pragma unroll
  for (u32 i = 0; i < COUNT; ++i) {
    if (chosen >> i & 1) pool()[slot++] = entries[i];
  }
}

// A range of keys and a range of tags.
struct Box {
  Entry low;
  Entry high;

  static DEVICE Box empty() { return {Entry::padding(), {0, 0}}; }

  DEVICE bool holds(Entry entry) const {
    return entry.key >= low.key && entry.key <= high.key && entry.tag >= low.tag && entry.tag <= high.tag;
  }

  DEVICE void include(Entry entry) {
    low = {lesser(low.tag, entry.tag), lesser(low.key, entry.key)};
    high = {greater(high.tag, entry.tag), greater(high.key, entry.key)};
  }

  DEVICE Box over_warp() const {
    return {{warp_min(low.tag), warp_min(low.key)}, {warp_max(high.tag), warp_max(high.key)}};
  }
};

// An entry that between `rank` and `rank + slack` of the pool's first `count` do not exceed.
//
// Each pass spreads its bins over the range that the remaining entries really span, so shared
// leading bits cost nothing. Once one key is left, it goes on with the tags.
SHARED_ROUTINE Entry find_cutoff(u32 count, u32 rank, u32 slack) {
  constexpr u32 DIGIT_BITS = 8, BINS = 1 << DIGIT_BITS;
  __shared__ u32 histogram[BINS];
  __shared__ Box warp_boxes[WARP];
  __shared__ Bin<u32> found;

  const u32 warp = warp_id();
  Box box{{0, 0}, Entry::padding()};
  while (true) {
    Box tight = Box::empty();
#pragma unroll 2
    for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
      const Entry entry = pool()[i];
      if (box.holds(entry)) tight.include(entry);
    }
    tight = tight.over_warp();
    if (lane_id() == 0) warp_boxes[warp] = tight;
#pragma unroll 1
    for (u32 bin = threadIdx.x; bin < BINS; bin += blockDim.x) histogram[bin] = 0;
    __syncthreads();
    tight = warp_boxes[lesser(lane_id(), warp_count() - 1)].over_warp();

    const bool by_key = tight.low.key != tight.high.key;
    const auto word = [&](Entry entry) { return by_key ? entry.key : Key(entry.tag); };
    const Key least = word(tight.low), span = word(tight.high) - least;
    const u32 shift = bit_length(Key(span >> DIGIT_BITS));
#pragma unroll 2
    for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
      const Entry entry = pool()[i];
      if (box.holds(entry)) atomicAdd(&histogram[(word(entry) - least) >> shift], 1u);
    }
    __syncthreads();
    if (warp == 0) {
      const Bin<u32> bin = warp_find_bin<BINS>(histogram, rank);
      if (lane_id() == 0) found = bin;
    }
    __syncthreads();

    const Key skipped = Key(found.index) << shift;
    const Key from = least + skipped, to = from + lesser(span - skipped, (Key(1) << shift) - 1);
    box = by_key ? Box{{0, from}, {LAST_TAG, to & LAST_KEY}} : Box{{u32(from), tight.low.key}, {u32(to), tight.low.key}};
    rank -= found.before;
    if (found.inside <= rank + slack) return box.high;
  }
}

// Keeps those of the first `count` entries that do not exceed `cutoff`, in any order, and gives
// their number. No thread may still be reading `pool_size`.
SHARED_ROUTINE u32 keep_through(u32 count, Entry cutoff) {
  constexpr u32 COUNT = 4;
  if (threadIdx.x == 0) pool_size = 0;
#pragma unroll 1
  for (u32 from = 0; from < count; from += COUNT * blockDim.x) {
    Entry entries[COUNT];
    u32 kept = 0;
#pragma unroll
    for (u32 i = 0; i < COUNT; ++i) {
      const u32 at = from + i * blockDim.x + threadIdx.x;
      entries[i] = at < count ? pool()[at] : cutoff;
      kept |= u32(at < count && !(cutoff < entries[i])) << i;
    }
    // From here on, every slot that can be handed out has been read.
    __syncthreads();
    add_to_pool(entries, kept);
  }
  __syncthreads();
  return pool_size;
}

// Cuts the pool down to its best `k` entries and at most `slack` more. Gives how many remain.
DEVICE u32 trim_pool(u32 count, u32 k, u32 slack) {
  return count <= k + slack ? count : keep_through(count, find_cutoff(count, k, slack));
}
