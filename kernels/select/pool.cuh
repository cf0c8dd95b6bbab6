// Radix select over a block's pool: the entries at the start of its dynamic shared memory.
//
// All threads call these together, once the whole block can see the entries.
#pragma once
#include "collective/block.cuh"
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

// Calls `visit(word)` for the words that a pass of the radix select works on: the keys, or, once
// only `tied` is left, the tags that go with it.
template <class Visit>
DEVICE void for_each_word(u32 count, bool by_key, Key tied, Visit visit) {
  if (by_key) {
#pragma unroll 2
    for (u32 i = threadIdx.x; i < count; i += blockDim.x) visit(pool()[i].key);
  } else {
#pragma unroll 1
    for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
      const Entry entry = pool()[i];
      if (entry.key == tied) visit(entry.tag);
    }
  }
}

// An entry that between `rank` and `rank + slack` of the pool's first `count` do not exceed.
//
// The bins are spread over the range that the remaining words really span, so shared leading bits
// cost nothing.
SHARED_ROUTINE Entry find_cutoff(u32 count, u32 rank, u32 slack) {
  constexpr u32 DIGIT_BITS = 8, BINS = 1 << DIGIT_BITS, GROUP = BINS / WARP;
  alignas(16) __shared__ u32 histogram[BINS];
  __shared__ Bin<u32> found;

  const u32 warp = warp_id();
  bool by_key = true, measures = true;
  // The words that remain lie in `least ..= least + span`.
  Key least = 0, span = ~Key(0), tied = 0;
  for (u32 remaining = count;;) {
#pragma unroll 1
    for (u32 bin = threadIdx.x; bin < BINS; bin += blockDim.x) histogram[bin] = 0;
    if (measures) {
      Range<Key> range;
      for_each_word(count, by_key, tied, [&](Key word) {
        if (word - least <= span) range.include(word);
      });
      range = block_range(range);
      least = range.least, span = range.most - range.least;
    } else {
      __syncthreads();
    }

    const u32 shift = bit_length(Key(span >> DIGIT_BITS));
    for_each_word(count, by_key, tied, [&](Key word) {
      if (word - least <= span) atomicAdd(&histogram[(word - least) >> shift], 1u);
    });
    __syncthreads();
    if (warp == 0) {
      const Bin<u32> bin = warp_find_bin<GROUP>(rank, [](u32 lane, u32 bin) { return histogram[lane * GROUP + bin]; });
      if (lane_id() == 0) found = bin;
    }
    __syncthreads();

    const Key skipped = Key(found.index) << shift;
    least += skipped;
    span = lesser(span - skipped, (Key(1) << shift) - 1);
    rank -= found.before;
    if (found.inside <= rank + slack) return by_key ? Entry{LAST_TAG, (least + span) & LAST_KEY} : Entry{u32(least + span), tied};
    // A bin that took most of the words is likely to be far wider than they are.
    measures = 4 * found.inside > remaining;
    remaining = found.inside;
    if (by_key && span < KEY_UNIT) by_key = false, measures = true, tied = least, least = 0, span = LAST_TAG;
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
