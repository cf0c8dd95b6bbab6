// Ranks of rows that fit in registers as bit planes: some lanes or a block per row.
#include "rank/on_chip.cuh"

template <u32 LANES>
DEVICE void answer_in_planes(const ChipParams& params) {
  answer_in_lanes<LANES, PLANE_ITEMS>(params, [](const Keys& key_of, Spaced items, u32 len) {
    return Planes<LaneTeam<LANES>>({}, key_of, items, len);
  });
}

constexpr u32 RESIDENT_BLOCKS = WIDTH == 8 ? 4 : 6;

KERNEL(rank_lanes_1, CHIP_THREADS, RESIDENT_BLOCKS, ChipParams) { answer_in_planes<1>(params); }
KERNEL(rank_lanes_2, CHIP_THREADS, RESIDENT_BLOCKS, ChipParams) { answer_in_planes<2>(params); }
KERNEL(rank_lanes_4, CHIP_THREADS, RESIDENT_BLOCKS, ChipParams) { answer_in_planes<4>(params); }
KERNEL(rank_lanes_8, CHIP_THREADS, RESIDENT_BLOCKS, ChipParams) { answer_in_planes<8>(params); }
KERNEL(rank_lanes_16, CHIP_THREADS, RESIDENT_BLOCKS, ChipParams) { answer_in_planes<16>(params); }
KERNEL(rank_lanes_32, CHIP_THREADS, RESIDENT_BLOCKS, ChipParams) { answer_in_planes<32>(params); }

KERNEL(rank_block, PLANE_THREADS, 1, ChipParams) {
  const BlockTeam team;
  Bits staged[PLANE_ITEMS];
  const TeamRow<PLANE_ITEMS> own(params, team, blockIdx.x, blockIdx.x, staged);
  Planes<BlockTeam> planes(team, Keys(params.ranks.job.order), own.items, u32(own.row.len));
  own.answer(params.ranks, planes);
}
