// The mode of rows that several blocks share.
//
// `mode_list` sums up each segment of a row as a list of keys and counts, or gives up as soon as it has
// too many keys. Then either `mode_partition`, or `mode_clear` and `mode_insert`, join the lists and
// the segments that have none, and leave some candidates per row. Their work follows the number of
// keys that the lists allow, so a row with few values is read about once. `mode_finish` picks the
// winner and finds its last place.
#include "mode/table.cuh"

// In place of the length of a list.
constexpr u32 UNLISTED = ~0u;
// A small table is full enough when this many probes fail, and a large one is too full.
constexpr u32 LIST_PROBES = 16;
constexpr u32 PARTITION_PROBES = 64;

// The row of a block, where each row has `blocks` of them, and that row's scratch.
class Share {
 public:
  // Among the rows of this launch, and among the row's blocks.
  const u32 index, block;

  DEVICE Share(const ModeParams& params, u32 blocks)
      : index(blockIdx.x / blocks), block(blockIdx.x % blocks), params(params) {}

  DEVICE Row row() const { return open_row(params.source, params.nesting, params.first_row + index); }
  DEVICE Row segment(u32 which) const { return row().part(u64(which) * params.segment_len, params.segment_len); }

  DEVICE u32& list_len(u32 which) const { return global<u32>(params.list_lens)[list(which)]; }
  DEVICE Key* list_keys(u32 which) const { return global<Key>(params.list_keys) + list(which) * params.list_slots; }
  DEVICE u32* list_counts(u32 which) const { return global<u32>(params.list_counts) + list(which) * params.list_slots; }
  DEVICE ModeFinish& finish() const { return global<ModeFinish>(params.finishes)[index]; }
  DEVICE ModeCandidate* candidates() const { return global<ModeCandidate>(params.candidates) + u64(index) * params.joiners; }

  // No fewer than the row's distinct values. All threads call this.
  DEVICE u64 most_keys() const {
    u64 keys = 0;
    for (u32 which = threadIdx.x; which < params.segments; which += blockDim.x) {
      keys += list_len(which) == UNLISTED ? params.segment_len : list_len(which);
    }
    return most_values(lesser(block_prefix(keys).total, params.source.len));
  }

  // As much of the row's table as its keys need. All threads call this.
  DEVICE GlobalTable global_table() const {
    const u64 first = index * params.global_slots, keys = most_keys();
    return {global<Key>(params.global_keys) + first, global<u64>(params.global_repeats) + first,
            lesser(4 * keys + 2, params.global_slots)};
  }

  // All threads call this.
  template <class Count>
  DEVICE void nominate(Leader<Count> own) const {
    const Leader<Count> leader = own.of_block();
    if (threadIdx.x == 0) candidates()[block] = {leader.count, leader.key};
  }

 private:
  const ModeParams& params;

  DEVICE u64 list(u32 which) const { return u64(index) * params.segments + which; }
};

// A block per segment.
KERNEL(mode_list, MODE_SEGMENT_BLOCK, 2, ModeParams) {
  __shared__ u32 listed;
  __shared__ volatile bool gave_up;
  follow_previous_kernel();
  const Share share(params, params.segments);
  const Row segment = share.segment(share.block);
  const Keys key_of(params.order);
  const SharedTable table(params.list_slots);
  if (threadIdx.x == 0) listed = 0, gave_up = false;
  if (threadIdx.x == 0 && share.block == 0) share.finish() = {};
  table.clear();
#pragma unroll 1
  for (u32 from = 0; from < u32(segment.len) && !any_lane(gave_up); from += tile_len()) {
    visit_tile(segment, key_of, from, [&](Key key, u32) {
      if (!table.add<LIST_PROBES>(key, hash_of(key, params.seed), 1)) gave_up = true;
    });
  }
  __syncthreads();
  if (!gave_up) {
    table.for_each([&](Key key, u32 count) {
      const u32 at = atomicAdd(&listed, 1u);
      share.list_keys(share.block)[at] = key;
      share.list_counts(share.block)[at] = count;
    });
    __syncthreads();
  }
  if (threadIdx.x == 0) share.list_len(share.block) = gave_up ? UNLISTED : listed;
}

// Counts the keys of a row whose hashes are from `first` to `first + span`. All threads call this, and
// learn whether the table had room.
DEVICE bool count_hashes(const ModeParams& params, const Share& share, const SharedTable& table, Key first, Key span) {
  const Keys key_of(params.order);
  bool full = false;
  const auto add = [&](Key key, u32 count) {
    const Key hash = hash_of(key, params.seed);
    if (hash - first <= span && !table.add<PARTITION_PROBES>(key, hash, count)) full = true;
  };
  table.clear();
#pragma unroll 1
  for (u32 which = warp_id(); which < params.segments; which += warp_count()) {
    const u32 len = share.list_len(which) == UNLISTED ? 0 : share.list_len(which);
    for (u32 at = lane_id(); at < len; at += WARP) add(share.list_keys(which)[at], share.list_counts(which)[at]);
  }
#pragma unroll 1
  for (u32 which = 0; which < params.segments; ++which) {
    if (share.list_len(which) != UNLISTED) continue;
    const Row segment = share.segment(which);
#pragma unroll 1
    for (u32 from = 0; from < u32(segment.len); from += tile_len()) {
      visit_tile(segment, key_of, from, [&](Key key, u32) { add(key, 1); });
    }
  }
  return !__syncthreads_or(full);
}

// A block per range of hashes, which reads the whole row. Only as many work as the keys need.
KERNEL(mode_partition, 1024, 1, ModeParams) {
  follow_previous_kernel();
  const Share share(params, params.joiners);
  const u32 keys = u32(share.most_keys());
  const u32 working = lesser((keys - 1) / params.partition_keys + 1, params.joiners);
  Leader<u32> leader;
  if (share.block < working) {
    const SharedTable table(u32(lesser(4ull * keys, u64(params.slots))));
    Key span = ~Key(0) / working, first = share.block * (span + 1);
    const Key last = share.block + 1 == working ? ~Key(0) : first + span;
#pragma unroll 1
    for (;;) {
      span = lesser(span, last - first);
      if (!count_hashes(params, share, table, first, span)) {
        span /= 2;
        continue;
      }
      table.for_each([&](Key key, u32 count) { leader.offer(key, count); });
      if (span == last - first) break;
      first += span + 1;
    }
  }
  share.nominate(leader);
}

// A block per segment.
KERNEL(mode_clear, MODE_SEGMENT_BLOCK, 2, ModeParams) {
  follow_previous_kernel();
  const Share share(params, params.segments);
  const GlobalTable table = share.global_table();
  const u64 step = u64(params.segments) * blockDim.x;
  for (u64 slot = u64(share.block) * blockDim.x + threadIdx.x; slot < table.slots; slot += step) {
    table.keys[slot] = 0;
    table.repeats[slot] = 0;
  }
}

// A block per segment. One without a list is summed up tile by tile, so that a frequent key does not
// make all threads queue for one address.
KERNEL(mode_insert, MODE_SEGMENT_BLOCK, 2, ModeParams) {
  follow_previous_kernel();
  const Share share(params, params.segments);
  const GlobalTable table = share.global_table();
  Leader<u64> leader;
  const auto add = [&](Key key, u32 count) { leader.offer(key, table.add(key, hash_of(key, params.seed), count)); };
  if (const u32 len = share.list_len(share.block); len != UNLISTED) {
    for (u32 at = threadIdx.x; at < len; at += blockDim.x) {
      add(share.list_keys(share.block)[at], share.list_counts(share.block)[at]);
    }
  } else {
    const Row segment = share.segment(share.block);
    const Keys key_of(params.order);
    const SharedTable tile(params.slots);
#pragma unroll 1
    for (u32 from = 0; from < u32(segment.len); from += tile_len()) {
      tile.count(segment, key_of, params.seed, from, from + tile_len());
      tile.for_each(add);
    }
  }
  share.nominate(leader);
}

// A block per segment.
KERNEL(mode_finish, MODE_SEGMENT_BLOCK, 2, ModeParams) {
  follow_previous_kernel();
  const Share share(params, params.segments);
  Leader<u64> leader;
  for (u32 at = threadIdx.x; at < params.joiners; at += blockDim.x) {
    leader.offer(Key(share.candidates()[at].key), share.candidates()[at].count);
  }
  const Row segment = share.segment(share.block);
  const u32 end = block_find_last(segment, Keys(params.order), leader.of_block().key);
  ModeFinish& finish = share.finish();
  if (threadIdx.x == 0 && end > 0) atomicMax(&finish.last, segment.start + end - 1);
  if (is_last_block(&finish.arrivals, params.segments) && threadIdx.x == 0) {
    RowWriter(params.sink, params.nesting, params.first_row + share.index).write_from(0, share.row(), __ldcg(&finish.last));
  }
}
