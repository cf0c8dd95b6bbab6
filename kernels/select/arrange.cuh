// Puts the best k entries of a block's pool in order, by key or by position.
#pragma once
#include "collective/bitonic.cuh"
#include "collective/block.cuh"
#include "select/pool.cuh"

// Up to here, counting each entry's predecessors beats a sorting network.
constexpr u32 COUNTED_ENTRIES = 128;

// The pool's entries by rank. The pool has room for 2k entries, and for 2 * COUNTED_ENTRIES.
class Arranged {
 public:
  // The entries' positions lie in `start .. start + len`.
  DEVICE Arranged(u32 count, u32 k, bool by_key, u32 start, u32 len, u32 capacity) {
    if (!by_key || count > COUNTED_ENTRIES) {
      const u32 room = k <= COUNTED_ENTRIES ? lesser(COUNTED_ENTRIES, k + k / 2) : lesser(next_power_of_two(k), k + k / 8);
      count = trim_pool(count, k, by_key ? room - k : 0);
    }
    slots = reinterpret_cast<u16*>(pool() + count + RANKED_GROUP);
    u32* const spare = reinterpret_cast<u32*>(slots + (count + 1) / 2 * 2);
    const u32 spare_words = reinterpret_cast<u32*>(pool() + capacity) - spare, words = (len + 31) / 32;
    if (count <= COUNTED_ENTRIES) {
      by_counting(count, by_key);
    } else if (!by_key && 2 * words <= spare_words) {
      by_bitmap(count, start, spare, words);
    } else if (!by_buckets(count, by_key, spare, spare_words)) {
      by_network(count, by_key);
    }
  }

  DEVICE Entry operator[](u32 rank) const {
    const Entry entry = pool()[slots ? slots[rank] : bitonic_slot(rank)];
    return exchanged ? exchange(entry) : entry;
  }

 private:
  // The slot of each rank, if the entries stayed where they were.
  u16* slots;
  // Whether tags and keys have changed places, so that the network sorts by position.
  bool exchanged = false;

  static DEVICE Entry exchange(Entry entry) {
    constexpr u32 LOW_BITS = KEY_BITS - 32;
    const Key low = entry.key & ((Key(1) << LOW_BITS) - 1);
    return {u32(entry.key >> LOW_BITS), Key(entry.tag) << LOW_BITS | low};
  }

  DEVICE void by_counting(u32 count, bool by_key) {
    pad_for_ranking(pool(), count, threadIdx.x);
    __syncthreads();
    const u32 share_bits = blockDim.x >= 4 * COUNTED_ENTRIES ? 2 : 0, shares = 1 << share_bits;
#pragma unroll 1
    for (u32 first = warp_id() * WARP >> share_bits; first < count; first += blockDim.x >> share_bits) {
      const u32 slot = first + (lane_id() >> share_bits), share = lane_id() & (shares - 1);
      const Entry entry = pool()[lesser(slot, count)];
      u32 rank = by_key ? rank_among<true>(pool(), count, entry, share, shares) : rank_among<false>(pool(), count, entry, share, shares);
      rank = combined_over(shares, rank, [](u32 a, u32 b) { return a + b; });
      if (slot < count && share == 0) slots[rank] = slot;
    }
    __syncthreads();
  }

  // Writes to each of `len` places the sum of `value(place)` over those before it.
  template <class Value>
  static DEVICE void sums_before(u32 len, u32* sums, Value value) {
    // An odd share spreads the threads over the banks.
    const u32 share = (len + blockDim.x - 1) / blockDim.x | 1;
    const u32 first = threadIdx.x * share, end = lesser(first + share, len);
    u32 own = 0;
#pragma unroll 1
    for (u32 place = first; place < end; ++place) own += value(place);
    u32 before = block_prefix(own).before;
#pragma unroll 1
    for (u32 place = first; place < end; ++place) {
      const u32 next = before + value(place);
      sums[place] = before;
      before = next;
    }
    __syncthreads();
  }

  template <class Visit>
  static DEVICE void for_each_slot(u32 count, Visit visit) {
#pragma unroll 1
    for (u32 slot = threadIdx.x; slot < count; slot += blockDim.x) visit(slot, pool()[slot]);
  }

  // Deals the entries into buckets by value, and counts predecessors within each. Several times
  // as quick as the network, but gives up if a bucket is crowded.
  DEVICE bool by_buckets(u32 count, bool by_key, u32* spare, u32 spare_words) {
    constexpr u32 CROWDED = 64;
    u16* const members = reinterpret_cast<u16*>(spare);
    const u32 member_words = (count + 1) / 2;
    if (spare_words < member_words + count / 4) return false;
    u32* const ends = spare + member_words;
    const u32 bucket_bits = bit_length(lesser(spare_words - member_words, 2 * count)) - 1, buckets = 1 << bucket_bits;

    const auto word = [&](Entry entry) { return by_key ? entry.key : Key(entry.tag); };
    Range<Key> range;
    for_each_slot(count, [&](u32, Entry entry) { range.include(word(entry)); });
#pragma unroll 1
    for (u32 bucket = threadIdx.x; bucket < buckets; bucket += blockDim.x) ends[bucket] = 0;
    range = block_range(range);
    const u32 shift = bit_length(Key((range.most - range.least) >> bucket_bits));
    const auto bucket_of = [&](Entry entry) { return u32((word(entry) - range.least) >> shift); };

    bool crowded = false;
    for_each_slot(count, [&](u32, Entry entry) { crowded |= atomicAdd(&ends[bucket_of(entry)], 1u) >= CROWDED; });
    if (__syncthreads_or(crowded)) return false;
    sums_before(buckets, ends, [&](u32 bucket) { return ends[bucket]; });
    for_each_slot(count, [&](u32 slot, Entry entry) { members[atomicAdd(&ends[bucket_of(entry)], 1u)] = slot; });
    __syncthreads();
    // In bucket order, so that the lanes of a warp have alike work.
#pragma unroll 1
    for (u32 member = threadIdx.x; member < count; member += blockDim.x) {
      const u32 slot = members[member];
      const Entry entry = pool()[slot];
      const u32 bucket = bucket_of(entry), first = bucket ? ends[bucket - 1] : 0, end = ends[bucket];
      u32 rank = first;
#pragma unroll 1
      for (u32 at = first; at < end; ++at) {
        const Entry other = pool()[members[at]];
        rank += by_key ? other < entry : other.tag < entry.tag;
      }
      slots[rank] = slot;
    }
    __syncthreads();
    return true;
  }

  // Marks each position in a bitmap. An entry's rank is the number of marks before its own.
  DEVICE void by_bitmap(u32 count, u32 start, u32* marks, u32 words) {
    u32* const marks_before = marks + words;
#pragma unroll 1
    for (u32 word = threadIdx.x; word < words; word += blockDim.x) marks[word] = 0;
    __syncthreads();
    for_each_slot(count, [&](u32, Entry entry) {
      const u32 at = entry.position() - start;
      atomicOr(&marks[at / 32], 1u << at % 32);
    });
    __syncthreads();
    sums_before(words, marks_before, [&](u32 word) { return __popc(marks[word]); });
    for_each_slot(count, [&](u32 slot, Entry entry) {
      const u32 at = entry.position() - start;
      slots[marks_before[at / 32] + __popc(marks[at / 32] & ((1u << at % 32) - 1))] = slot;
    });
    __syncthreads();
  }

  DEVICE void by_network(u32 count, bool by_key) {
    slots = nullptr;
    exchanged = !by_key;
    const u32 padded = next_power_of_two(count);
#pragma unroll 1
    for (u32 slot = threadIdx.x; slot < padded; slot += blockDim.x) {
      const Entry entry = slot < count ? pool()[slot] : Entry::padding();
      pool()[slot] = exchanged ? exchange(entry) : entry;
    }
    __syncthreads();
    block_bitonic_sort(pool(), padded);
  }
};
