// What the kernels that hold whole rows in registers share: loading rows, and answering.
#pragma once
#include "common/tile.cuh"
#include "rank/results.cuh"
#include "select/planes.cuh"

// Moves `count` units, at most `MOST` per lane, with many loads in flight.
template <u32 MOST, class From, class To>
DEVICE void warp_move(u32 count, From from, To to) {
  constexpr u32 IN_FLIGHT = MOST < 20 ? MOST : 16;
#pragma unroll 1
  for (u32 first = lane_id(); first < count; first += IN_FLIGHT * WARP) {
    decltype(from(0)) units[IN_FLIGHT];
#pragma unroll
    for (u32 i = 0; i < IN_FLIGHT; ++i) {
      if (first + i * WARP < count) units[i] = from(first + i * WARP);
    }
#pragma unroll
    for (u32 i = 0; i < IN_FLIGHT; ++i) {
      if (first + i * WARP < count) to(first + i * WARP) = units[i];
    }
  }
}

// Copies a warp's `count` evenly spaced rows to shared memory with coalesced loads, `pitch` apart.
template <u32 ITEMS>
DEVICE const Bits* turn_rows(const ChipParams& params, u64 first_row, u32 count) {
  const Operand& data = params.ranks.job.source.data;
  const u32 len = u32(params.ranks.job.source.len), total = count * len;
  const Bits* const from = global<Bits>(data.address + i64(first_row) * data.row_bytes);
  Bits* const to = reinterpret_cast<Bits*>(dynamic_shared<u8>() + warp_id() * params.warp_bytes);
  const auto row_of = [&](u32 unit) { return __umulhi(unit, params.unit_reciprocal); };
  if (params.loader == LOADS_PACKED) {
    const u32 vectors = total / VECTOR_LEN;
    warp_move<(ITEMS + VECTOR_LEN - 1) / VECTOR_LEN>(
        vectors, [&](u32 i) { return reinterpret_cast<const Vector*>(from)[i]; },
        [&](u32 i) -> Vector& { return reinterpret_cast<Vector*>(to)[i + row_of(i)]; });
    if (const u32 i = vectors * VECTOR_LEN + lane_id(); i < total) to[i] = from[i];
  } else {
    const i64 gap = data.row_bytes / WIDTH - len;
    warp_move<ITEMS>(
        total, [&](u32 i) { return from[i + row_of(i) * gap]; }, [&](u32 i) -> Bits& { return to[i + row_of(i) * (params.pitch - len)]; });
  }
  __syncwarp();
  return to;
}

// A team's row, and where this member finds its items. Teams past the last row repeat it.
template <u32 ITEMS>
struct TeamRow {
  u64 number;
  bool writes;
  Row row;
  Spaced items;

  // `first` is the row of the warp's first team, and `own` of this one, within the job.
  template <class Team>
  DEVICE TeamRow(const ChipParams& params, const Team& team, u64 first, u64 own, Bits (&staged)[ITEMS]) {
    const RankJob& ranks = params.ranks;
    const Job& job = ranks.job;
    const u64 index = lesser(own, job.rows - 1);
    number = job.first_row + index;
    writes = own < job.rows && team.member() == 0;
    row = open_row(job.source, ranks.nesting, number);
    items = {row.first + team.member() * row.stride, team.size() * row.stride};
    if (params.loader == LOADS_PIECES) {
      const u32 count = share_of(team, u32(row.len));
#pragma unroll 4
      for (u32 i = 0; i < count; ++i) staged[i] = element_at(row, ranks.pieces, i * team.size() + team.member());
      items = {staged, 1};
    } else if (Team::LEAST_SIZE <= MOST_TURNED_LANES && params.loader != LOADS_DIRECTLY) {
      const Bits* const turned = turn_rows<ITEMS>(params, job.first_row + first, u32(lesser(u64(WARP / team.size()), job.rows - first)));
      items = {turned + u32(index - first) * params.pitch + u32(row.start) + team.member(), team.size()};
    }
  }

  template <class Selector>
  DEVICE void answer(const RankJob& ranks, Selector& selector) const {
    const u32 len = u32(row.len);
    const u32 nans = ranks.question.minds_nan ? selector.count_of_last(Key(ranks.job.order.nan_key)) : 0;
#pragma unroll 1
    for (u32 place = 0; place < ranks.question.places; ++place) {
      const Wanted wanted = wanted_at(ranks, place, number, len, nans);
      u32 rank = wanted.rank < len ? u32(wanted.rank) : 0, low, high;
#pragma unroll 1
      for (bool is_low = true;; is_low = false, rank += wanted.fraction > 0) {
        high = selector.position_of(rank);
        if (is_low) low = high;
        if (!is_low || !selector.any_team(wanted.fraction > 0)) break;
      }
      if (writes) write_answer(ranks, number, row, place, wanted, low, high);
    }
  }
};

// Runs `LANES` lanes per row. `make` turns a member's items into a selector.
template <u32 LANES, u32 ITEMS, class Make>
DEVICE void answer_in_lanes(const ChipParams& params, Make make) {
  const u64 first = (u64(blockIdx.x) * warp_count() + warp_id()) * (WARP / LANES);
  if (first >= params.ranks.job.rows) return;
  Bits staged[ITEMS];
  const TeamRow<ITEMS> own(params, LaneTeam<LANES>(), first, first + lane_id() / LANES, staged);
  auto selector = make(Keys(params.ranks.job.order), own.items, u32(own.row.len));
  own.answer(params.ranks, selector);
}
