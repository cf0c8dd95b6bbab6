// A block's steps in a radix select over keys, and then over the positions of the last key left.
//
// The block has a thread per THREAD_BINS bins, and a u32 per bin in its dynamic shared memory.
// All its threads hold the same `Search`, and call these together.
#pragma once
#include "collective/block.cuh"
#include "common/key.cuh"
#include "params/search.cuh"

struct alignas(16) Listed {
  u64 element;
  u64 position;
};

// A thread's consecutive bins.
template <class Count>
struct alignas(16) OwnBins {
  Count counts[THREAD_BINS];
};

DEVICE OwnBins<u32>& own_shared_bins() { return dynamic_shared<OwnBins<u32>>()[threadIdx.x]; }

DEVICE u32 bin_shift(const SearchParams& params, const Search& search) { return bit_length(search.span >> params.bin_bits); }

// Leaves the keys or positions from `least` to `most`. Once one key is left, it goes on with the positions.
DEVICE void confine(Search& search, u64 least, u64 most, u64 len) {
  search.least = least;
  search.span = most - least;
  if (search.by_position || search.span > 0) return;
  search.by_position = true;
  search.key = least;
  search.least = 0;
  search.span = len - 1;
}

// Finds the bins of the wanted elements, and counts from the first of them on. If the next element
// has a bin of its own, and the two hold more than `most_left`, it is left to a later search.
template <class Count>
DEVICE Range<u32> keep_bins(Search& search, const OwnBins<Count> own, u32 most_left) {
  __shared__ Bin<Count> found[2];
  Count sum = 0;
#pragma unroll
  for (const Count count : own.counts) sum += count;
  Count before = block_prefix(sum).before;
#pragma unroll
  for (u32 bin = 0; bin < THREAD_BINS; before += own.counts[bin++]) {
    const Bin<Count> here{threadIdx.x * THREAD_BINS + bin, before, own.counts[bin]};
    if (Count(search.rank) - before < here.inside) found[0] = here;
    if (Count(search.rank + search.with_next) - before < here.inside) found[1] = here;
  }
  __syncthreads();
  const Bin<Count> first = found[0];
  Bin<Count> last = found[1];
  if (last.index != first.index && first.inside + last.inside > most_left) last = first, search.with_next = false;
  search.rank -= first.before;
  search.left = last.before + last.inside - first.before;
  return {first.index, last.index};
}

// Ends a round that counted all that was left in even bins.
template <class Count>
DEVICE void narrow_search(const SearchParams& params, Search& search, const OwnBins<Count> own, u32 most_left, u64 len) {
  const u32 shift = bin_shift(params, search);
  const Range<u32> bins = keep_bins(search, own, most_left);
  const u64 through = lesser(u64(bins.most) << shift | (1ull << shift) - 1, search.span);
  confine(search, search.least + (u64(bins.least) << shift), search.least + through, len);
}

// Finishes a search on a list of all that it has left. Puts the wanted element in `found[search.side]`,
// which is in shared memory, and tells whether it has put the next one after it.
DEVICE bool select_listed(const SearchParams& params, Search search, const Listed* list, u64 len, Listed* found) {
  __shared__ Listed last_few[WARP];
  __shared__ u32 gathered;
  const Keys key_of(params.ranks.job.order);
  const auto key_at = [&](const Listed& listed) { return narrow(key_of(widen(Bits(listed.element)))); };
  for (const u32 count = u32(search.left);;) {
    const bool are_few = search.left <= WARP;
    const u32 shift = bin_shift(params, search);
    own_shared_bins() = {};
    if (threadIdx.x == 0) gathered = 0;
    __syncthreads();
#pragma unroll 1
    for (u32 at = threadIdx.x; at < count; at += blockDim.x) {
      const Listed listed = list[at];
      const u64 key = key_at(listed), distance = (search.by_position ? listed.position : key) - search.least;
      if (distance > search.span || (search.by_position && key != search.key)) continue;
      const u32 slot = atomicAdd(are_few ? &gathered : dynamic_shared<u32>() + (distance >> shift), 1u);
      if (are_few) last_few[slot] = listed;
    }
    __syncthreads();
    if (are_few) break;
    narrow_search(params, search, own_shared_bins(), WARP, len);
  }
  // A lane holds each of them, and the warps take turns to rank one.
  const u32 few = u32(search.left);
  const Listed own = last_few[lesser(lane_id(), few - 1)];
  const Key own_key = key_at(own);
#pragma unroll 1
  for (u32 ranked = warp_id(); ranked < few; ranked += warp_count()) {
    const Key key = from_lane(own_key, ranked);
    const u64 position = from_lane(own.position, ranked);
    const u32 past = __popc(ballot(lane_id() < few && (own_key < key || (own_key == key && own.position < position)))) - u32(search.rank);
    if (past <= search.with_next && lane_id() == ranked) found[search.side + past] = own;
  }
  __syncthreads();
  return search.with_next;
}
