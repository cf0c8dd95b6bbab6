// A stable counting sort of a tile in shared memory by one digit, for a block of 256 threads or more.
//
// Each lane number owns one thirty-second of the tile, and a column of counters in a bank of its
// own. So no two lanes of a warp ever meet at a counter, whatever the digits are, and no votes are
// needed. The warps split each lane's stretch, and take their places from the counters in turn.
// The earlier and the later warps have half of each counter, and take their turns side by side.
#pragma once
#include "collective/block.cuh"
#include "params/sort.cuh"

constexpr u32 MOST_TILE_THREADS = WIDTH == 8 ? MOST_WIDE_THREADS : MOST_NARROW_THREADS;
constexpr u32 THREAD_ITEMS = 4 * THREAD_QUADS;

template <class T>
struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) Quad {
  T at[4];
};

// Clears whole quads.
DEVICE void clear_bins(u32* bins, u32 len) {
#pragma unroll 1
  for (u32 at = 4 * threadIdx.x; at < len; at += 4 * blockDim.x) *reinterpret_cast<Quad<u32>*>(bins + at) = {};
}

// The consecutive elements of a tile that one thread holds in registers: up to QUADS groups of four.
template <u32 QUADS>
class Share {
 public:
  // The tile with its padding, which the caller must give the last digit.
  u32 padded_len;
  u32 first;

  DEVICE explicit Share(u32 len) {
    // An odd count spreads the lanes' quads over all banks.
    const u32 lane_quads = (len + 4 * WARP - 1) / (4 * WARP) | 1;
    const u32 warp_quads = (lane_quads + warp_count() - 1) / warp_count();
    const u32 before = lesser(warp_id() * warp_quads, lane_quads);
    padded_len = 4 * WARP * lane_quads;
    first = 4 * (lane_id() * lane_quads + before);
    quads = lesser(lane_quads - before, warp_quads);
  }

  template <class Visit>
  DEVICE void each(Visit visit) const {
#pragma unroll
    for (u32 quad = 0; quad < QUADS; ++quad) {
      if (quad >= quads) break;
#pragma unroll
      for (u32 i = 0; i < 4; ++i) visit(4 * quad + i);
    }
  }

  // The same with no branch between the items of a full share, so that their latencies overlap.
  template <class Visit>
  DEVICE void each_at_once(Visit visit) const {
    if (quads < QUADS) return each(visit);
#pragma unroll
    for (u32 item = 0; item < 4 * QUADS; ++item) visit(item);
  }

  // Calls `visit(item, value)` with this thread's values of `plane`.
  template <class T, class Visit>
  DEVICE void read(const T* plane, Visit visit) const {
    Quad<T> quad;
    each([&](u32 item) {
      if (item % 4 == 0) quad = *reinterpret_cast<const Quad<T>*>(plane + first + item);
      visit(item, quad.at[item % 4]);
    });
  }

 private:
  u32 quads;
};

// The elements of a tile that have one digit.
struct DigitRun {
  u32 first;
  u32 len;
};

// Where each of a thread's elements goes. Call `set_digit` for all of them, `count`, then `settle`.
template <u32 QUADS>
class Ranking {
 public:
  // The counters take COUNTER_BYTES. They may lie over a plane that is in registers by `count`.
  DEVICE Ranking(const Share<QUADS>& share, void* counters) : share(share), counters(static_cast<u8*>(counters)) {}

  DEVICE void set_digit(u32 item, u32 digit) {
    slots[item / 2] = __byte_perm(slots[item / 2], digit * WARP * sizeof(u32) + column, item % 2 ? 0x5410 : 0x3254);
  }

  // Gives each of the first DIGITS threads the run of its digit. They call `counted` with its
  // length as soon as that is known.
  template <class Counted>
  DEVICE DigitRun count(Counted counted) {
    __syncthreads();
    if (threadIdx.x < DIGITS) {
#pragma unroll
      for (u32 i = 0; i < DIGIT_QUADS; ++i) reinterpret_cast<Quad<u32>*>(counters)[i * DIGITS + threadIdx.x] = {};
    }
    __syncthreads();
    const u32 one = 1 << half_shift();
    share.each([&](u32 item) { atomicAdd(counter(item), one); });
    __syncthreads();
    return scan(counted);
  }

  // Afterwards the counters' memory is free.
  DEVICE void settle() {
    const u32 shift = half_shift(), own_turn = warp_id() - (shift ? turns() : 0);
    const u32 own_halves = shift ? 0x7632 : 0x5410;
#pragma unroll 1
    for (u32 turn = 0; turn <= own_turn; ++turn) block_barrier();
    u32 earlier = 0;
    share.each_at_once([&](u32 item) {
      const u32 places = atomicAdd(counter(item), 1u << shift);
      if (item % 2) slots[item / 2] = __byte_perm(earlier, places, own_halves);
      earlier = places;
    });
#pragma unroll 1
    for (u32 turn = own_turn; turn < turns(); ++turn) block_barrier();
  }

  template <class T, class Value>
  DEVICE void scatter(T* plane, Value value) const {
    share.each([&](u32 item) { plane[slot(item)] = value(item); });
  }

  template <class T>
  DEVICE void permute(T* plane) const {
    T values[4 * QUADS] = {};
    share.read(plane, [&](u32 item, T value) { values[item] = value; });
    __syncthreads();
    scatter(plane, [&](u32 item) { return values[item]; });
  }

 private:
  static constexpr u32 DIGIT_QUADS = WARP / 4;

  const Share<QUADS>& share;
  u8* counters;
  u32 column = held(lane_id() * u32(sizeof(u32)));
  // First the offset of each element's counter, then its place. Two share a register.
  u32 slots[2 * QUADS] = {};

  static DEVICE u32 turns() { return (warp_count() + 1) / 2; }
  static DEVICE u32 half_shift() { return warp_id() < turns() ? 0 : 16; }
  static DEVICE u32 both_halves(u32 word) { return u16(word) + (word >> 16); }

  DEVICE u32 slot(u32 item) const { return __byte_perm(slots[item / 2], 0, item % 2 ? 0x4432 : 0x4410); }
  DEVICE u32* counter(u32 item) const { return reinterpret_cast<u32*>(counters + slot(item)); }

  // A thread sums up one digit. To spread over the banks it starts at a quad of its own, and wraps.
  template <class Counted>
  DEVICE DigitRun scan(Counted counted) {
    Quad<u32>* const own = reinterpret_cast<Quad<u32>*>(counters) + threadIdx.x * DIGIT_QUADS;
    const auto turned = [](u32 step) { return (threadIdx.x + step) % DIGIT_QUADS; };
    u32 len = 0, before_wrap = 0;
    if (threadIdx.x < DIGITS) {
#pragma unroll 4
      for (u32 step = 0; step < DIGIT_QUADS; ++step) {
        const Quad<u32> quad = own[turned(step)];
        len += quad.at[0] + quad.at[1] + quad.at[2] + quad.at[3];
        if (turned(step) == DIGIT_QUADS - 1) before_wrap = len;
      }
    }
    len = both_halves(len);
    if (threadIdx.x < DIGITS) counted(len);
    const u32 first = block_prefix(len).before;
    if (threadIdx.x < DIGITS) {
      // The next free place, in both halves.
      u32 next = (first + len - both_halves(before_wrap)) * 0x10001;
#pragma unroll 4
      for (u32 step = 0; step < DIGIT_QUADS; ++step) {
        if (turned(step) == 0) next = first * 0x10001;
        const Quad<u32> counts = own[turned(step)];
        Quad<u32> places;
#pragma unroll
        for (u32 i = 0; i < 4; ++i) {
          places.at[i] = next + (counts.at[i] << 16);
          next += counts.at[i] + __byte_perm(counts.at[i], 0, 0x1032);
        }
        own[turned(step)] = places;
      }
    }
    return {first, len};
  }
};
