// The mode of rows that several blocks share.
//
// `mode_list` sums up each segment of a row as a list of keys and counts, or gives up as soon as it has
// too many keys. `mode_partition` joins the lists and the segments that have none, so a row with few
// values is read about once. If that is too much work it hands the row to the sort, and `mode_runs`
// looks for the longest run. Either leaves some candidates, of which `mode_finish` picks the winner and
// finds its last place.
#include "mode/table.cuh"

using SegmentTile = KeyTile<MODE_ITEMS>;

// In place of the ends of a list's groups.
constexpr u32 UNLISTED = ~0u;
// A small table is full enough when this many probes fail, and a large one is too full.
constexpr u32 LIST_PROBES = 12;
constexpr u32 PARTITION_PROBES = 64;

// Lists are grouped by hash, so that a partition reads only its own share of each.
DEVICE u32 group_of(Key hash) { return hash >> (KEY_BITS - LIST_GROUP_BITS); }

// The row of a block, where each row has `blocks` of them, and that row's scratch.
class Share {
 public:
  // Among the rows of this launch, and among the row's blocks.
  const u32 index, block;

  DEVICE Share(const ModeParams& params, u32 blocks)
      : index(blockIdx.x / blocks), block(blockIdx.x % blocks), params(params) {}

  DEVICE Row row() const { return open_row(params.source, params.nesting, params.first_row + index); }
  DEVICE Row segment(u32 which) const { return row().part(u64(which) * params.segment_len, params.segment_len); }

  DEVICE u32* list_ends(u32 which) const { return global<u32>(params.list_ends) + list(which) * LIST_GROUPS; }
  DEVICE u32 list_len(u32 which) const { return list_ends(which)[LIST_GROUPS - 1]; }
  DEVICE Key* list_keys(u32 which) const { return global<Key>(params.list_keys) + list(which) * params.list_slots; }
  DEVICE u32* list_counts(u32 which) const { return global<u32>(params.list_counts) + list(which) * params.list_slots; }
  DEVICE ModeProgress& progress() const { return global<ModeProgress>(params.progress)[index]; }
  DEVICE ModeCandidate* candidates() const {
    return global<ModeCandidate>(params.candidates) + u64(index) * greater(params.parts, params.segments);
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
  static_assert(LIST_GROUPS == WARP);
  __shared__ u32 places[LIST_GROUPS];
  __shared__ volatile bool gave_up;
  follow_previous_kernel();
  const Share share(params, params.segments);
  const Row segment = share.segment(share.block);
  const Keys key_of(params.order);
  const SharedTable<> table(params.list_slots, params.seed);
  if (threadIdx.x < LIST_GROUPS) places[threadIdx.x] = 0;
  if (threadIdx.x == 0) gave_up = false;
  if (threadIdx.x == 0 && share.block == 0) share.progress() = {};
  table.clear();
#pragma unroll 1
  for (u32 from = 0; from < u32(segment.len) && !any_lane(gave_up); from += SegmentTile::len()) {
    if (!table.add<LIST_PROBES>(SegmentTile(segment, key_of, from))) gave_up = true;
  }
  __syncthreads();
  if (gave_up) {
    if (threadIdx.x < LIST_GROUPS) share.list_ends(share.block)[threadIdx.x] = UNLISTED;
    return;
  }
  const auto take_place = [&](Key key) { return atomicAdd(places + group_of(hash_of(key, params.seed)), 1u); };
  table.for_each([&](Key key, u32) { take_place(key); });
  __syncthreads();
  if (warp_id() == 0) {
    const u32 len = places[threadIdx.x], end = warp_running_sum(len);
    places[threadIdx.x] = end - len;
    share.list_ends(share.block)[threadIdx.x] = end;
  }
  __syncthreads();
  table.for_each([&](Key key, u32 count) {
    const u32 at = take_place(key);
    share.list_keys(share.block)[at] = key;
    share.list_counts(share.block)[at] = count;
  });
}

// Counts the keys of a row whose hashes are from `first` to `first + span`. All threads call this, and
// learn whether the table had room.
template <class Table>
DEVICE bool count_hashes(const ModeParams& params, const Share& share, const Table& table, Key first, Key span,
                         bool has_unlisted) {
  const Keys key_of(params.order);
  const auto wanted = [&](Key hash) { return hash - first <= span; };
  bool has_room = true;
  table.clear();
#pragma unroll 1
  for (u32 which = warp_id(); which < params.segments; which += warp_count()) {
    const u32* const ends = share.list_ends(which);
    const u32 begin = group_of(first) ? ends[group_of(first) - 1] : 0, end = ends[group_of(first + span)];
    if (end == UNLISTED) continue;
#pragma unroll 2
    for (u32 at = begin + lane_id(); at < end; at += WARP) {
      const Key key = share.list_keys(which)[at];
      const u32 count = share.list_counts(which)[at];
      if (wanted(hash_of(key, params.seed))) has_room &= table.template add<PARTITION_PROBES>(key, count);
    }
  }
#pragma unroll 1
  for (u32 which = 0; has_unlisted && which < params.segments; ++which) {
    if (share.list_len(which) != UNLISTED) continue;
    const Row segment = share.segment(which);
#pragma unroll 1
    for (u32 from = 0; from < u32(segment.len); from += SegmentTile::len()) {
      has_room &= table.template add<PARTITION_PROBES>(SegmentTile(segment, key_of, from), wanted);
    }
  }
  return !__syncthreads_or(!has_room);
}

// A block per range of hashes, which reads its share of the lists and all that is unlisted. Only as many
// work as the entries can need.
template <class Count>
DEVICE void partition(const ModeParams& params) {
  follow_previous_kernel();
  const Share share(params, params.parts);
  u64 listed = 0, unlisted = 0;
  for (u32 which = threadIdx.x; which < params.segments; which += blockDim.x) {
    const u32 len = share.list_len(which);
    listed += len == UNLISTED ? 0 : len;
    unlisted += len == UNLISTED ? params.segment_len : 0;
  }
  unlisted = lesser(block_prefix(unlisted).total, params.source.len);
  if (unlisted > params.most_unlisted) {
    if (threadIdx.x == 0) share.progress().sorted_len = params.source.len;
    return;
  }

  const u64 entries = lesser(block_prefix(listed).total + unlisted, params.source.len);
  const u32 keys = u32(lesser(entries, 1ull << lesser(8 * WIDTH, 30)));
  const u32 working = lesser(u32(lesser(entries - 1, 1ull << 30)) / params.partition_keys + 1, params.parts);
  Leader<Count> leader;
  if (share.block < working) {
    const SharedTable<Count> table(u32(lesser(4ull * keys, u64(params.slots))), params.seed);
    Key span = ~Key(0) / working, first = share.block * (span + 1);
    const Key last = share.block + 1 == working ? ~Key(0) : first + span;
#pragma unroll 1
    for (;;) {
      span = lesser(span, last - first);
      if (!count_hashes(params, share, table, first, span, unlisted > 0)) {
        span /= 2;
        continue;
      }
      table.for_each([&](Key key, Count count) { leader.offer(key, count); });
      if (span == last - first) break;
      first += span + 1;
    }
  }
  share.nominate(leader);
}

KERNEL(mode_partition, 1024, 1, ModeParams) { partition<u32>(params); }
KERNEL(mode_partition_wide, 1024, 1, ModeParams) { partition<u64>(params); }

// The length of the run of `key` that starts at `first`, which is at least `known`.
DEVICE u64 run_len(const Row& sorted, const Keys& key_of, Key key, u64 first, u64 known) {
  const auto reaches = [&](u64 len) { return first + len <= sorted.len && key_of(widen(sorted[first + len - 1])) == key; };
  u64 step = 1;
  for (; reaches(known + step); step *= 2) known += step;
  while (step /= 2) known += reaches(known + step) ? step : 0;
  return known;
}

// A block per segment of a sorted row, which measures the runs that start there. A thread's later runs
// win only if they are longer, which one read tells.
KERNEL(mode_runs, MODE_SEGMENT_BLOCK, 2, ModeParams) {
  follow_previous_kernel();
  const Share share(params, params.segments);
  const Address address = row_address(params.sorted, params.nesting, params.first_row + share.index);
  const Row sorted{global<Bits>(address), 1, 0, share.progress().sorted_len};
  if (sorted.len == 0) return;
  const Row segment = sorted.part(u64(share.block) * params.segment_len, params.segment_len);
  const Keys key_of(params.order);
  Leader<u64> leader;
#pragma unroll 1
  for (u32 from = 0; from < u32(segment.len); from += SegmentTile::len()) {
    const SegmentTile tile(segment, key_of, from);
    const u64 first = segment.start + from + threadIdx.x, longest = leader.count;
    u32 promising = 0;
#pragma unroll
    for (u32 i = 0; i < MODE_ITEMS; ++i) {
      const u64 at = first + i * blockDim.x;
      const auto same = [&](u64 other) { return key_of(widen(sorted[lesser(other, sorted.len - 1)])) == tile.keys[i]; };
      promising |= u32(((at == 0) | !same(at - 1)) & (at + longest < sorted.len) & same(at + longest)) << i;
    }
#pragma unroll 1
    for (promising &= tile.valid; promising; promising &= promising - 1) {
      const u32 i = lowest_bit(promising);
      const Key key = pick<MODE_ITEMS>(tile.keys, i);
      leader.offer(key, run_len(sorted, key_of, key, first + i * blockDim.x, longest + 1));
    }
  }
  share.nominate(leader);
}

// A block per segment.
KERNEL(mode_finish, MODE_SEGMENT_BLOCK, 2, ModeParams) {
  follow_previous_kernel();
  const Share share(params, params.segments);
  ModeProgress& progress = share.progress();
  Leader<u64> leader;
  for (u32 at = threadIdx.x; at < (progress.sorted_len ? params.segments : params.parts); at += blockDim.x) {
    leader.offer(Key(share.candidates()[at].key), share.candidates()[at].count);
  }
  const Row segment = share.segment(share.block);
  const u32 end = block_find_last<MODE_ITEMS>(segment, Keys(params.order), leader.of_block().key);
  if (threadIdx.x == 0 && end > 0) atomicMax(&progress.last, segment.start + end - 1);
  if (is_last_block(&progress.arrivals, params.segments) && threadIdx.x == 0) {
    RowWriter(params.sink, params.nesting, params.first_row + share.index).write_from(0, share.row(), __ldcg(&progress.last));
  }
}
