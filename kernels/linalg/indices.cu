// The integers that go with a batch of matrices.
#include "linalg/matrices.cuh"

// `target` takes the address of each matrix of `source`.
KERNEL(matrix_addresses, MATRIX_THREADS, 1, MatrixParams) {
  for_each_index(params.count, [&](u64 index) {
    matrix_at<Address>(params, params.target, index)(0, 0) = row_address(params.source.batch, params.nesting, index);
  });
}

// `target` takes the row that ends in each place after the exchanges in `source`, or after undoing
// them if `is_adjoint`. Each thread follows one row through them all. A pivot that names no row
// exchanges nothing, and `status` takes the position of the first such, from 1.
KERNEL(row_order, MATRIX_THREADS, 1, MatrixParams) {
  const u32 size = params.target.columns.value;
  for_each_element(params, params.target, [&](u64 index, u64, u64 place) {
    const auto pivots = matrix_at<i32>(params, params.source, index);
    u32 row = place, first_bad = ~0u;
#pragma unroll 8
    for (u32 step = 0; step < size; ++step) {
      const u32 k = params.is_adjoint ? step : size - 1 - step;
      u32 other = u32(pivots(0, k)) - 1;
      if (other >= size) other = k, first_bad = lesser(first_bad, k);
      row = row == k ? other : row == other ? k : row;
    }
    matrix_at<i32>(params, params.target, index)(0, place) = row;
    if (place == 0) matrix_at<i32>(params, params.status, index)(0, 0) = first_bad + 1;
  });
}
