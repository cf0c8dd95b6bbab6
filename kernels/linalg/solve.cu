// What is computed from LU factors: solutions and determinants.
#include "collective/warp.cuh"
#include "linalg/matrices.cuh"

// `target` takes the rows of `source`, or of the identity, that `order` names, or all in turn.
KERNEL(gather_rows, MATRIX_THREADS, 1, MatrixParams) {
  for_each_element(params, params.target, [&](u64 index, u64 row, u64 column) {
    const u64 from = is_present(params.order) ? matrix_at<i32>(params, params.order, index)(0, row) : row;
    matrix_at(params, params.target, index)(row, column) =
        is_present(params.source) ? matrix_at(params, params.source, index)(from, column) : Element(from == column);
  });
}

// A thread settles one row after another, from those before it.
DEVICE void settle_in_thread(const Tile<Element>& a, const Tile<Element>& x, u32 column, bool is_adjoint) {
  const auto settle = [&](u32 row, u32 from, u32 to, bool divides) {
    Element rest = x(row, column);
#pragma unroll 4
    for (u32 k = from; k < to; ++k) rest -= a(row, k) * x(k, column);
    x(row, column) = divides ? rest / a(row, row) : rest;
  };
  for (u32 row = 0; row < a.rows; ++row) settle(row, 0, row, is_adjoint);
  for (u32 row = a.rows; row-- > 0;) settle(row, row + 1, a.rows, !is_adjoint);
}

// A warp takes each row that is settled out of all those after it.
DEVICE void settle_in_warp(const Tile<Element>& a, const Tile<Element>& x, u32 column, bool is_adjoint) {
  const auto spread = [&](u32 k, u32 from, u32 to, bool divides) {
    const Element settled = divides ? x(k, column) / a(k, k) : x(k, column);
#pragma unroll 1
    for (u32 row = from + lane_id(); row < to; row += WARP) x(row, column) -= a(row, k) * settled;
    __syncwarp();
    if (divides && lane_id() == 0) x(k, column) = settled;
  };
  for (u32 k = 0; k < a.rows; ++k) spread(k, k + 1, a.rows, is_adjoint);
  __syncwarp();
  for (u32 k = a.rows; k-- > 0;) spread(k, 0, k, !is_adjoint);
}

// Solves in `target` with the lower triangle of `source`, and then with the upper. The diagonal
// belongs to the upper unless `is_adjoint`. Each column of each matrix has LANES threads.
template <u32 LANES>
DEVICE void substitute(const MatrixParams& params) {
  const u32 size = params.source.rows.value, width = params.part_columns;
  const Tile<Element> factors{dynamic_shared<Element>(), size, size, size | 1, size * (size | 1) | 1};
  for_each_group(params, [&](Group group, u64 part) {
    const u32 columns = lesser<u64>(width, params.target.columns.value - part * width);
    // Row by row across the whole group, so that neighbouring threads use neighbouring banks.
    const Tile<Element> sides{factors.end(params.per_block), size, columns, params.per_block * width | 1, width};
    fetch_tile(params, params.source, group, factors);
    fetch_tile(params, params.target, group, sides, part * width);
    await_tiles();
    const u32 own = threadIdx.x / LANES / width, column = threadIdx.x / LANES % width;
    if (own < group.count && column < columns) {
      if constexpr (LANES == 1) settle_in_thread(factors.from(own), sides.from(own), column, params.is_adjoint);
      else settle_in_warp(factors.from(own), sides.from(own), column, params.is_adjoint);
    }
    __syncthreads();
    store_tile(params, params.target, group, sides, part * width);
  });
}

KERNEL(substitute_thread, MATRIX_THREADS, 1, MatrixParams) { substitute<1>(params); }
KERNEL(substitute_warp, MATRIX_THREADS, 1, MatrixParams) { substitute<WARP>(params); }

// `target` takes the product of the diagonal of `source`, negated for each exchange in `order`.
KERNEL(determinant, MATRIX_THREADS, 1, MatrixParams) {
  for_each_index(params.count, [&](u64 index) {
    const auto factors = matrix_at(params, params.source, index);
    const auto pivots = matrix_at<i32>(params, params.order, index);
    f64 product = 1;
#pragma unroll 8
    for (u32 k = 0; k < params.source.rows.value; ++k) product *= pivots(0, k) == i32(k + 1) ? factors(k, k) : -factors(k, k);
    matrix_at(params, params.target, index)(0, 0) = product;
  });
}
