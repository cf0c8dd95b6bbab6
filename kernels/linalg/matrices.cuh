// Batches of matrices with any strides: finding one, visiting all elements, and staging tiles.
#pragma once
#include "common/number.cuh"
#include "common/rows.cuh"
#include "params/matrices.cuh"

template <class T>
struct Matrix {
  T* first;
  i64 row_stride;
  i64 column_stride;

  DEVICE T& operator()(u64 row, u64 column) const { return first[i64(row) * row_stride + i64(column) * column_stride]; }
};

template <class T = Element>
DEVICE Matrix<T> matrix_at(const MatrixParams& params, const Matrices& matrices, u64 index) {
  return {global<T>(row_address(matrices.batch, params.nesting, index)), matrices.batch.stride, matrices.column_stride};
}

DEVICE bool is_present(const Matrices& matrices) { return matrices.batch.width; }

// Spreads `0..count` over the threads of the grid.
template <class Visit>
DEVICE void for_each_index(u64 count, Visit visit) {
  for (u64 at = u64(blockIdx.x) * blockDim.x + threadIdx.x; at < count; at += u64(gridDim.x) * blockDim.x) visit(at);
}

// Spreads the elements over the grid in their memory order, as (matrix, row, column).
template <class Visit>
DEVICE void for_each_element(const MatrixParams& params, const Matrices& matrices, Visit visit) {
  const bool down = matrices.runs_down_columns;
  for_each_index(params.count * matrices.rows.value * matrices.columns.value, [&](u64 index) {
    const u64 inner = take_remainder(index, down ? matrices.rows : matrices.columns);
    const u64 outer = take_remainder(index, down ? matrices.columns : matrices.rows);
    visit(index, down ? inner : outer, down ? outer : inner);
  });
}

// Consecutive matrices that one block works on.
struct Group {
  u64 first;
  u32 count;
};

// Spreads groups over the blocks, `parts` times each, with a barrier after each visit.
template <class Visit>
DEVICE void for_each_group(const MatrixParams& params, Visit visit) {
  for (u64 task = blockIdx.x; task < params.tasks; task += gridDim.x) {
    u64 group = task;
    const u64 part = take_remainder(group, params.parts), first = group * params.per_block;
    visit(Group{first, u32(lesser<u64>(params.per_block, params.count - first))}, part);
    __syncthreads();
  }
}

// Some columns of a group's matrices, in shared memory.
template <class T>
struct Tile {
  T* first;
  u32 rows;
  u32 columns;
  u32 row_pitch;
  u32 matrix_pitch;

  // One matrix after another, an odd distance apart, so that each thread can have its own.
  static DEVICE Tile packed(void* first, u32 rows, u32 columns) {
    return {static_cast<T*>(first), rows, columns, columns, rows * columns | 1};
  }

  DEVICE T& operator()(u32 row, u32 column) const { return first[row * row_pitch + column]; }
  DEVICE T* end(u32 matrices) const { return first + matrices * matrix_pitch; }

  // The tile from this matrix on.
  DEVICE Tile from(u32 matrix) const { return {end(matrix), rows, columns, row_pitch, matrix_pitch}; }
};

// Has the block pair each element of a tile with its place in global memory. Neighbouring threads
// take neighbours there, and a thread keeps its row and column from matrix to matrix.
template <class T, class Move>
DEVICE void pair_up(const MatrixParams& params, const Matrices& matrices, Group group, const Tile<T>& tile, u64 first_column, Move move) {
  const u32 size = tile.rows * tile.columns, abreast = greater(blockDim.x / size, 1u), own = threadIdx.x / size;
  if (own >= abreast) return;
  const bool down = matrices.runs_down_columns;
  const u32 run = down ? tile.rows : tile.columns;
  const Matrix<T> first = matrix_at<T>(params, matrices, group.first);
  const u32 inner_step = blockDim.x % run, outer_step = blockDim.x / run;
  u32 slot = threadIdx.x % size, inner = slot % run, outer = slot / run;
  for (; slot < size; slot += blockDim.x, inner += inner_step, outer += outer_step) {
    if (inner >= run) inner -= run, ++outer;
    const u32 row = down ? inner : outer, column = down ? outer : inner;
    const auto place = [&](u32 matrix) { return &matrix_at<T>(params, matrices, group.first + matrix)(row, first_column + column); };
    T* near = &tile.from(own)(row, column);
    if (group.count == 1) {
      if (own == 0) move(near, &first(row, first_column + column));
    } else if (matrices.batch.inner_dims == 0) {
      Address far = reinterpret_cast<Address>(place(own));
#pragma unroll 4
      for (u32 matrix = own; matrix < group.count; matrix += abreast) {
        move(near, global<T>(far));
        near += abreast * tile.matrix_pitch;
        far += abreast * matrices.batch.row_bytes;
      }
    } else {
#pragma unroll 1
      for (u32 matrix = own; matrix < group.count; matrix += abreast) move(&tile.from(matrix)(row, column), place(matrix));
    }
  }
}

// Starts to fill a tile. It is ready after `await_tiles`.
template <class T>
DEVICE void fetch_tile(const MatrixParams& params, const Matrices& matrices, Group group, const Tile<T>& tile, u64 first_column = 0) {
  pair_up(params, matrices, group, tile, first_column, [](T* near, const T* far) { copy_async<sizeof(T)>(near, far); });
}

DEVICE void await_tiles() {
  close_copies();
  await_copies();
  __syncthreads();
}

template <class T>
DEVICE void store_tile(const MatrixParams& params, const Matrices& matrices, Group group, const Tile<T>& tile, u64 first_column = 0) {
  pair_up(params, matrices, group, tile, first_column, [](const T* near, T* far) { store_global(far, *near); });
}

template <class T>
DEVICE void exchange(T& a, T& b) {
  const T old = a;
  a = b;
  b = old;
}

// A float's absolute value as an integer, which orders the same way, with NaNs last.
DEVICE u32 magnitude_bits(f32 value) { return __float_as_uint(value) & 0x7fffffff; }
DEVICE u64 magnitude_bits(f64 value) { return __double_as_longlong(value) & 0x7fffffffffffffff; }
