// The one reader and the one writer of rows: strides, batch dims, ragged windows, index widths.
#pragma once
#include "common/key.cuh"
#include "params/rows.cuh"

// The address of a row's first element.
DEVICE Address row_address(const Operand& operand, const Nesting& nesting, u64 row) {
  Address address = operand.address;
#pragma unroll 1
  for (u32 dim = 0; dim < operand.inner_dims; ++dim) {
    address += i64(take_remainder(row, nesting.sizes[dim])) * nesting.strides[operand.slot][dim];
  }
  return address + i64(row) * operand.row_bytes;
}

// Element `at` of a row of integers that are 4 or 8 bytes wide.
template <class Narrow, class Wide>
DEVICE Wide load_integer(const Operand& operand, Address row_start, u64 at) {
  const Address address = row_start + i64(at) * operand.stride * operand.width;
  return operand.width == 4 ? Wide(*global<Narrow>(address)) : *global<Wide>(address);
}

// Some consecutive elements of a row.
struct Row {
  const Bits* first;
  i64 stride;
  // The position of `first` in the whole row.
  u64 start;
  u64 len;

  DEVICE Bits operator[](u64 at) const { return load_global(first + i64(at) * stride); }

  // At most `count` elements from `from`, which may lie past the end.
  DEVICE Row part(u64 from, u64 count) const {
    from = lesser(from, len);
    return {first + i64(from) * stride, stride, start + from, lesser(count, len - from)};
  }
};

// The window of a row that counts.
DEVICE Row open_row(const Source& source, const Nesting& nesting, u64 row) {
  const Row whole{global<Bits>(row_address(source.data, nesting, row)), source.data.stride, 0, source.len};
  if (__builtin_expect(!(source.starts.width | source.lengths.width), true)) return whole;

  const auto read = [&](const Operand& operand) {
    return load_integer<i32, i64>(operand, row_address(operand, nesting, row), 0);
  };
  const i64 start = source.starts.width ? read(source.starts) : 0;
  i64 length = source.len;
  if (source.lengths.width) length = greater(greater(read(source.lengths), 0ll) + lesser(start, 0ll), 0ll);
  return whole.part(greater(start, 0ll), length);
}

// An element of a row that may span several dims. Such a row has no window.
DEVICE Bits element_at(const Row& row, const Pieces& pieces, u64 at) {
  if (pieces.dims == 0) return row[at];
  const Bits* element = row.first;
#pragma unroll 1
  for (u32 dim = 0; dim + 1 < pieces.dims; ++dim) element += i64(take_remainder(at, pieces.sizes[dim])) * pieces.strides[dim];
  return load_global(element + i64(at) * pieces.strides[pieces.dims - 1]);
}

// A row of results. Either half may be absent.
class RowWriter {
 public:
  DEVICE RowWriter(const Sink& sink, const Nesting& nesting, u64 row)
      : sink(sink), values(row_address(sink.values, nesting, row)), indices(row_address(sink.indices, nesting, row)) {}

  DEVICE bool wants_values() const { return sink.values.width; }

  DEVICE void write(u64 place, Bits value, u64 position) const {
    if (wants_values()) global<Bits>(values)[i64(place) * sink.values.stride] = value;
    if (!sink.indices.width) return;
    const i64 at = i64(place) * sink.indices.stride;
    if (sink.indices.width == 4) {
      global<u32>(indices)[at] = u32(position);
    } else {
      global<u64>(indices)[at] = position;
    }
  }

  // A value of a sink whose values are f64, whatever the elements' width.
  DEVICE void write_f64(u64 place, u64 bits) const { global<u64>(values)[i64(place) * sink.values.stride] = bits; }

  // Element `at` of `row`, read again.
  DEVICE void write_from(u64 place, const Row& row, u64 at) const {
    write(place, wants_values() ? row[at] : 0, row.start + at);
  }

  // A place that has no element.
  DEVICE void pad(u64 place) const { write(place, 0, ~0ull); }

 private:
  const Sink& sink;
  Address values;
  Address indices;
};
