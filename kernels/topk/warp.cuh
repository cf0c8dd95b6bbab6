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
  // this one at most `k * ITEMS` keys below the cutoff and `k + 32` at it. Each list is padded.
  DEVICE WarpList(Entry* room, u32 k) : ranked(room), pending(room + (k + 1) / 2 * 2 + RANKED_GROUP), k(k) {}

  // Keys past the row's end must be LAST_KEY. Their positions then rank them last.
  DEVICE void offer(const Key (&keys)[ITEMS], u32 from) {
    Key best = keys[0];
#pragma unroll
    for (u32 i = 1; i < ITEMS; ++i) best = lesser(best, keys[i]);
    u32 hopeful = WARP + 1;
    if (from > 0) {
      hopeful = __popc(ballot(best < cutoff));
      if (hopeful == 0) return;
      if (count >= 2 * k) shorten();
      if (cutoff == 0) return;
    }
    // Ties with a cutoff from an earlier tile come too late.
    Key admitted = from == 0 ? LAST_KEY : cutoff - 1;
    if (hopeful > k) {
      const Key kth = from_lane(warp_sorted(best), k - 1);
      if (kth <= admitted) cutoff = admitted = kth;
    }

    u32 passing = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) passing |= keys[i] <= admitted ? 1u << i : 0;
    u32 through = warp_running_sum<u32>(__popc(passing));
    if (from_lane(through, WARP - 1) > 2 * k) {
      passing = without_late_ties(keys, passing, admitted);
      through = warp_running_sum<u32>(__popc(passing));
    }
    Entry* slot = pending + count + through - __popc(passing);
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) {
      if (passing >> i & 1) *slot++ = {from + i * WARP + lane_id(), keys[i]};
    }
    count += from_lane(through, WARP - 1);
  }

  DEVICE void write(const Row& row, bool by_key, const RowWriter& writer) {
    rank_pending();
    const u32 found = lesser(k, u32(row.len));
    u32 place = lane_id();
    if (!by_key) {
      pad_for_ranking(ranked, found, lane_id());
      __syncwarp();
      if (place < found) place = rank_among<false>(ranked, found, ranked[place]);
    }
    if (place < found) {
      writer.write_from(place, row, ranked[lane_id()].tag);
    } else if (place < k) {
      writer.pad(place);
    }
  }

 private:
  Entry* ranked;
  Entry* pending;
  u32 k;
  u32 count = 0;
  // At least k of the pending entries do not exceed it.
  Key cutoff;

  // Drops the ties with `admitted` that have k passing keys before them.
  DEVICE u32 without_late_ties(const Key (&keys)[ITEMS], u32 passing, Key admitted) const {
    u32 ties = 0, earlier = 0, item = 0;
#pragma unroll
    for (u32 i = 0; i < ITEMS; ++i) ties |= keys[i] == admitted ? 1u << i : 0;
#pragma unroll 1
    for (; earlier < k; ++item) earlier += __popc(ballot(passing >> item & 1));
    return passing & ~(ties >> item << item);
  }

  DEVICE void rank_pending() {
    pad_for_ranking(pending, count, lane_id());
    __syncwarp();
#pragma unroll 1
    for (u32 first = 0; first < count; first += WARP) {
      const Entry entry = pending[lesser(first + lane_id(), count)];
      const u32 rank = rank_among<true>(pending, count, entry);
      if (rank < k) ranked[rank] = entry;
    }
    __syncwarp();
  }

  DEVICE void shorten() {
    rank_pending();
    if (lane_id() < k) pending[lane_id()] = ranked[lane_id()];
    cutoff = from_lane(ranked[k - 1].key, 0);
    count = k;
  }
};
