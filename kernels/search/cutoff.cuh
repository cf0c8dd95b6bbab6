// Picks from a row's sample the two cutoffs around each wanted rank.
#pragma once
#include "rank/question.cuh"
#include "search/chunk.cuh"
#include "select/filter.cuh"
#include "select/planes.cuh"
#include "select/strata.cuh"

DEVICE u32 sample_len(const SearchParams& params, const Row& row) { return u32(lesser(u64(params.sample_len), row.len)); }
DEVICE u32* sample_of(const SearchParams& params, u32 row) { return global<u32>(params.samples) + u64(row) * (params.sample_len / 4 * WIDTH); }

// The team has as many members as the sample fills. An odd `which` is an upper end, of place `which / 2`.
template <class Team>
DEVICE BracketEnd choose_end(const SearchParams& params, u32 row_index, const Row& row, u32 which) {
  const RankJob& ranks = params.ranks;
  const u32 len = sample_len(params, row);
  const Key nan_key = Key(ranks.job.order.nan_key);
  Planes<Team> planes({}, sample_of(params, row_index), len);
  const u32 nans = ranks.question.minds_nan ? planes.count_of_last(nan_key) : 0;

  // Where the rank is expected in the sample, and how far it may stray from there.
  const u64 number = ranks.job.first_row + row_index;
  const float numbers = len - nans;
  const float expected = ranks.question.kind < ASKS_MEDIAN
                             ? float(greater(k_of(ranks, number, row.len), 0ll)) / float(greater(row.len, 1ull)) * numbers
                             : float(wanted_at(ranks, which / 2, number, len, nans).rank);
  const float middle = fminf(expected, numbers), variance = middle * (numbers - middle) / fmaxf(numbers, 1);
  const u32 spread = u32(params.deviations * (variance * rsqrtf(variance + 1e-6f) + 1)), tolerance = spread / 8 + 1;
  const i32 rank = i32(middle) + (which % 2 ? 1 : -1) * i32(spread + tolerance);

  const i32 nearest = clamped(rank, 0, i32(len - nans) - 1);
  Cutoff drawn = Cutoff::nothing();
  if (nearest >= 0) {
    const u64 position = Strata(row.len, len).draw(planes.position_of(nearest, nearest == rank ? tolerance : 1));
    drawn = {Keys(ranks.job.order)(widen(element_at(row, ranks.pieces, position))), position + 1};
  }
  const Cutoff all = ranks.question.minds_nan ? Cutoff{nan_key, 0} : Cutoff::everything();
  const Cutoff cutoff = rank < 0 ? Cutoff::nothing() : rank == nearest ? drawn : all;
  return {cutoff.key, cutoff.ties_end, drawn.key};
}
