// The threads that share a row: some lanes of a warp, or a whole block. Code is written once for both.
#pragma once
#include "collective/block.cuh"

// Runs of `LANES` lanes, a power of two. The whole warp makes every call together.
template <u32 LANES>
struct LaneTeam {
  static constexpr u32 LEAST_SIZE = LANES;

  DEVICE u32 size() const { return LANES; }
  DEVICE u32 member() const { return threadIdx.x % LANES; }

  DEVICE u32 sum(u32 value) {
    if constexpr (LANES == WARP) {
      value = warp_sum(value);
    } else {
#pragma unroll
      for (u32 step = 1; step < LANES; step *= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
    }
    return value;
  }

  // How many earlier members vote yes.
  DEVICE u32 votes_before(bool vote) { return lanes_before(ballot(vote) & ALL_LANES << (lane_id() - member())); }

  // Whether something that a team agrees on holds for any of the teams that run in step.
  DEVICE bool any_team(bool holds) const { return any_lane(holds); }
};

class BlockTeam {
 public:
  static constexpr u32 LEAST_SIZE = WARP;

  DEVICE u32 size() const { return blockDim.x; }
  DEVICE u32 member() const { return threadIdx.x; }

  DEVICE u32 sum(u32 value) {
    // Two sets take turns, so that one barrier does.
    __shared__ u32 sums[2 * WARP];
    turn ^= WARP;
    value = warp_sum(value);
    if (lane_id() == 0) sums[turn + warp] = value;
    __syncthreads();
    return warp_sum(lane_id() < warp_count() ? sums[turn + lane_id()] : 0);
  }

  DEVICE u32 votes_before(bool vote) { return block_prefix<u32>(vote).before; }
  DEVICE bool any_team(bool holds) const { return holds; }

 private:
  u32 warp = warp_id();
  u32 turn = 0;
};
