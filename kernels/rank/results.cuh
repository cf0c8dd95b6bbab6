// Turns the elements found into results. `interpolate` on the host does the same operations.
#pragma once
#include "common/number.cuh"
#include "rank/question.cuh"

DEVICE double as_double(const Question& question, Bits bits) {
  const Key wide = widen(bits);
  double value;
  if (question.number == NUMBER_UNSIGNED) {
    value = double(u64(bits));
  } else if (question.number == NUMBER_SIGNED) {
    value = double(i64(u64(bits) << (64 - 8 * WIDTH)) >> (64 - 8 * WIDTH));
  } else if (WIDTH == 8) {
    value = __longlong_as_double(wide);
  } else {
    value = question.number == NUMBER_F16 ? f16_to_float(u16(bits)) : __uint_as_float(u32(wide));
  }
  return question.by_magnitude ? fabs(value) : value;
}

// The nearest float of the elements' type.
DEVICE Bits rounded(const Question& question, double value) {
  const bool is_nan = value != value;
  if constexpr (WIDTH == 8) return is_nan ? 0x7ff8ull << 48 : __double_as_longlong(value);
  if constexpr (WIDTH == 4) return is_nan ? 0x7fc00000 : __float_as_uint(float(value));
  if (question.number == NUMBER_F16) return Bits(is_nan ? 0x7e00 : cast<f16>(value).bits);
  return Bits(is_nan ? 0x7fc0 : cast<bf16>(value).bits);
}

DEVICE double interpolate(double low, double high, double fraction) {
  if (fraction != fraction) return fraction;
  if (fraction == 0 || low == high) return low;
  const double gap = __dsub_rn(high, low), rest = __dsub_rn(1, fraction);
  if (gap > 1.7976931348623157e308) return __dadd_rn(__dmul_rn(low, rest), __dmul_rn(high, fraction));
  return fraction < 0.5 ? __dadd_rn(low, __dmul_rn(gap, fraction)) : __dsub_rn(high, __dmul_rn(gap, rest));
}

// Writes one place of a row, given the wanted element and the next.
DEVICE void write_elements(const RankJob& ranks, u64 row_number, u64 place, Wanted wanted, u64 position, Bits element, Bits next) {
  const Question& question = ranks.question;
  const RowWriter writer(ranks.job.sink, ranks.nesting, row_number);
  place += question.first_place;
  if (question.kind <= ASKS_MEDIAN) return writer.write(place, element, position);

  const double value = interpolate(as_double(question, element), as_double(question, next), wanted.fraction);
  if (question.number <= NUMBER_SIGNED) return writer.write_f64(place, __double_as_longlong(value));
  writer.write(place, rounded(question, value), 0);
}

// The same, given the positions of the wanted element and of the next, if needed. Only a k-th value
// can be missing.
DEVICE void write_answer(const RankJob& ranks, u64 row_number, const Row& row, u32 place, Wanted wanted, u64 low, u64 high) {
  const bool is_missing = wanted.rank >= row.len;
  const Bits element = is_missing ? 0 : element_at(row, ranks.pieces, low);
  const Bits next = wanted.fraction > 0 ? element_at(row, ranks.pieces, high) : element;
  write_elements(ranks, row_number, place, wanted, is_missing ? ~0ull : row.start + low, element, next);
}
