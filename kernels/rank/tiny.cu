// Ranks of rows of up to 40 elements: a thread per row, with a sorting network.
#include "rank/network.cuh"
#include "rank/on_chip.cuh"

template <u32 N>
DEVICE void answer_in_threads(const ChipParams& params) {
  answer_in_lanes<1, N>(params, [](const Keys& key_of, Spaced items, u32 len) { return SortedInThread<N>(key_of, items, len); });
}

KERNEL(rank_thread_4, CHIP_THREADS, 1, ChipParams) { answer_in_threads<4>(params); }
KERNEL(rank_thread_8, CHIP_THREADS, 1, ChipParams) { answer_in_threads<8>(params); }
KERNEL(rank_thread_12, CHIP_THREADS, 1, ChipParams) { answer_in_threads<12>(params); }
KERNEL(rank_thread_16, CHIP_THREADS, 1, ChipParams) { answer_in_threads<16>(params); }
KERNEL(rank_thread_20, CHIP_THREADS, 1, ChipParams) { answer_in_threads<20>(params); }
KERNEL(rank_thread_24, CHIP_THREADS, 1, ChipParams) { answer_in_threads<24>(params); }
KERNEL(rank_thread_28, CHIP_THREADS, 1, ChipParams) { answer_in_threads<28>(params); }
KERNEL(rank_thread_32, CHIP_THREADS, 1, ChipParams) { answer_in_threads<32>(params); }
KERNEL(rank_thread_36, CHIP_THREADS, 1, ChipParams) { answer_in_threads<36>(params); }
KERNEL(rank_thread_40, CHIP_THREADS, 1, ChipParams) { answer_in_threads<40>(params); }
