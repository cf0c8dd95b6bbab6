// A warp's running list of the best k elements of a row, for k up to 32.
//
// The k-th best of the lanes' own best keys is a cutoff that cannot admit too few. What passes it
// is ranked by counting. Tags are plain positions, below 2^31.
#pragma once
#include "collective/warp.cuh"
#include "common/rows.cuh"
#include "select/entry.cuh"

// Takes a row in tiles of `ITEMS` keys per lane. Item i of lane l is element `32 * i + l`.
template <u32 ITEMS>
class WarpList {
 public:
  static constexpr u32 TILE = WARP * ITEMS;

  // `room` holds k ranked entries and the pending ones: under 2k from earlier tiles, and from
  // this one at most `k * ITEMS` keys below the cutoff and `k + 32` at it.
  DEVICE WarpList(Entry* room, u32 k) : ranked(room), pending(room + k), k(k) {}

  // Keys past the row's end must be LAST_KEY. Their positions then rank them last.
  DEVICE void offer(const Key (&keys)[ITEMS], u32 from) {
    Key best = keys[0];
#pragma unroll
    for (u32 i = 1; i < ITEMS; ++i) best = lesser(best, keys[i]);

    // A tie with the cutoff only counts until k entries come before it.
    u32 ties_until = 0;
    const u32 hopeful = from == 0 ? WARP + 1 : __popc(ballot(best < cutoff));
    if (hopeful == 0) return;
    if (count >= 2 * k) shorten();
    if (hopeful > k) {
      const Key kth = from_lane(warp_sorted(best), k - 1);
      if (from == 0 || kth < cutoff) cutoff = kth, ties_until = count + k;
    }
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      const bool passes = keys[i] < cutoff || (keys[i] == cutoff && count < ties_until);
      const u32 passing = ballot(passes);
      if (passes) pending[count + lanes_before(passing)] = {from + i * WARP + lane_id(), keys[i]};
      count += __popc(passing);
    }
  }

  DEVICE void write(const Row& row, bool by_key, const RowWriter& writer) {
    rank_pending();
    const u32 found = u32(lesser(u64(k), row.len));
    if (lane_id() < found) {
      const Entry entry = ranked[lane_id()];
      writer.write_from(by_key ? lane_id() : rank_by_position(ranked, found, entry), row, entry.tag);
    } else if (lane_id() < k) {
      writer.pad(lane_id());
    }
  }

 private:
  Entry* ranked;
  Entry* pending;
  u32 k;
  u32 count = 0;
  Key cutoff = LAST_KEY;

  DEVICE void rank_pending() {
    __syncwarp();
#pragma unroll 1
    for (u32 slot = lane_id(); slot < count; slot += WARP) {
      const Entry entry = pending[slot];
      const u32 rank = rank_among(pending, count, entry);
      if (rank < k) ranked[rank] = entry;
    }
    __syncwarp();
  }

  DEVICE void shorten() {
    rank_pending();
    if (lane_id() < k) pending[lane_id()] = ranked[lane_id()];
    cutoff = ranked[k - 1].key;
    count = k;
  }
};
