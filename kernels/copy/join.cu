// Many copies of up to three dims each, in one launch.
//
// Blocks take the pieces in turn. Pieces that interleave in the target then advance together, and
// their writes meet in the cache.
#include "copy/walk.cuh"

KERNEL(join, COPY_THREADS, 1, JoinParams) {
  follow_previous_kernel();
  const u32 number = blockIdx.x % params.count;
  const Piece& piece = params.pieces[number / 32][number % 32];
  const u32 first = blockIdx.x / params.count * (COPY_THREADS * COPY_ITEMS) + threadIdx.x;
  if (first >= piece.count) return;
  Address to[COPY_ITEMS], from[COPY_ITEMS];
#pragma unroll
  for (u32 i = 0; i < COPY_ITEMS; ++i) {
    u32 rest = first + i * COPY_THREADS;
    const bool inside = rest < piece.count;
    i64 target = 0, source = 0;
#pragma unroll
    for (u32 dim = 0; dim < PIECE_RANK; ++dim) {
      const bool is_last = dim + 1 == PIECE_RANK || piece.sizes[dim] == 0;
      const u32 above = is_last ? 0 : rest / piece.sizes[dim];
      const i32 index = is_last ? rest : rest - above * piece.sizes[dim];
      target += i64(index) * piece.target_bytes[dim];
      source += i64(index) * piece.source_bytes[dim];
      if (is_last) break;
      rest = above;
    }
    to[i] = inside ? piece.target + target : nullptr;
    from[i] = inside ? piece.source + source : nullptr;
  }
  move_units(piece.unit, to, from, 0);
}
