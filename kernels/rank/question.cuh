// Which rank a question asks of a row. `Interpolation::place` is the same on the host.
#pragma once
#include "common/rows.cuh"
#include "params/rank.cuh"

struct Wanted {
  // From 0. It is at least the row's length if there is no such element.
  u64 rank;
  // How far a quantile lies towards the next element, or NaN if its q is.
  double fraction;
};

// The k, from 1, of a question that has one.
DEVICE i64 k_of(const RankJob& ranks, u64 row, u64 len) {
  if (ranks.question.kind == ASKS_LAST_OF_TOP_K) return lesser(ranks.job.k, len);
  if (!ranks.question.ks.width) return ranks.job.k;
  return load_integer<i32, i64>(ranks.question.ks, row_address(ranks.question.ks, ranks.nesting, row), 0);
}

// The rank for one place of a row of `len` elements. `nans` is 0 unless the question minds them.
DEVICE Wanted wanted_at(const RankJob& ranks, u32 place, u64 row, u64 len, u64 nans) {
  const Question& question = ranks.question;
  if (question.kind < ASKS_MEDIAN) return {u64(k_of(ranks, row, len)) - 1, 0};
  const u64 numbers = len - nans;
  // The first NaN.
  if (nans && (!question.skips_nan || numbers == 0)) return {numbers, 0};
  if (question.kind == ASKS_MEDIAN) return {(numbers - 1) / 2, 0};

  const double q = question.device_q ? global<double>(question.device_q)[question.first_place + place] : __longlong_as_double(ranks.q[place]);
  if (q != q) return {0, q};
  const double exact = __dmul_rn(q, double(numbers - 1));
  const double low = floor(exact), fraction = __dsub_rn(exact, low);
  const double rank = question.kind == ASKS_HIGHER ? ceil(exact) : question.kind == ASKS_NEAREST ? rint(exact) : low;
  return {lesser(u64(rank), numbers - 1), question.kind == ASKS_LINEAR ? fraction : question.kind == ASKS_MIDPOINT && fraction > 0 ? 0.5 : 0};
}
