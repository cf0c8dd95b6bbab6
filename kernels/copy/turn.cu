// Copies whose source and target run along different dims, through tiles in shared memory.
//
// A block takes a tile of 2^TURN_BITS units, whose three sides are powers of two: along the
// target, along the source, and across a batch. It reads with neighbouring threads along the source,
// and writes with them along the target. A unit's number in the tile is its coordinates' bits side
// by side, so its offsets are the sum of a thread's part and a part that the whole block shares.
#include "copy/walk.cuh"

constexpr u32 TURN_ITEMS = (1 << TURN_BITS) / COPY_THREADS;
constexpr u32 TARGET = 0, SOURCE = 1, BATCH = 2;

struct Spot {
  u32 at[3];
};

struct Sides {
  u32 bits[2];

  // The coordinates of a unit's number, counted along one side first.
  DEVICE Spot spot(u32 first, u32 number) const {
    Spot spot;
    spot.at[first] = number & ((1 << bits[first]) - 1);
    spot.at[1 - first] = number >> bits[first] & ((1 << bits[1 - first]) - 1);
    spot.at[BATCH] = number >> (bits[TARGET] + bits[SOURCE]);
    return spot;
  }

  // Where a unit lies in shared memory. Either order of threads reaches 32 banks.
  DEVICE u32 slot(Spot spot) const {
    const u32 number = ((spot.at[BATCH] << bits[TARGET] | spot.at[TARGET]) << bits[SOURCE]) | spot.at[SOURCE];
    return number ^ (number >> greater(bits[SOURCE], 5u) << (5 - lesser(bits[TARGET], 5u)) & 31);
  }
};

// Calls `visit(item, address, slot)` for each of this thread's units in one of the two layouts.
template <u32 SIDE, bool WHOLE, class Visit>
DEVICE void for_units(const TurnParams& params, Sides sides, Address corner, Spot left, Visit visit) {
  const auto offset = [&](Spot spot) {
    i64 bytes = 0;
#pragma unroll
    for (u32 side = 0; side < 3; ++side) bytes += spot.at[side] * params.sides[side].bytes[SIDE];
    return bytes;
  };
  const Spot own = sides.spot(SIDE, threadIdx.x % COPY_THREADS);
  const Address first = corner + offset(own);
  const u32 slot = sides.slot(own);
#pragma unroll
  for (u32 i = 0; i < TURN_ITEMS; ++i) {
    const Spot shared = sides.spot(SIDE, i * COPY_THREADS);
    bool inside = true;
#pragma unroll
    for (u32 side = 0; side < 3; ++side) inside &= i32(shared.at[side]) < i32(left.at[side] - own.at[side]);
    if (WHOLE || inside) visit(i, first + offset(shared), slot ^ sides.slot(shared));
  }
}

template <class Unit, bool WHOLE, class Slot>
DEVICE void turn_tile(const TurnParams& params, Sides sides, Address target, Address source, Spot left, Slot* tile) {
  Unit units[TURN_ITEMS];
  for_units<SOURCE, WHOLE>(params, sides, source, left, [&](u32 i, Address from, u32) { units[i] = *global<Unit>(from); });
  for_units<SOURCE, true>(params, sides, source, left, [&](u32 i, Address, u32 slot) { tile[slot] = units[i]; });
  __syncthreads();
  for_units<TARGET, WHOLE>(params, sides, target, left, [&](u32, Address to, u32 slot) { *global<Unit>(to) = tile[slot]; });
}

// A narrow unit takes a whole bank as its `Slot`.
template <class Unit, class Slot, bool SQUARE>
DEVICE void turn(const TurnParams& params) {
  __shared__ Slot tile[1 << TURN_BITS];
  const Sides sides = SQUARE ? Sides{{TURN_BITS / 2, TURN_BITS / 2}} : Sides{{params.sides[TARGET].bits, params.sides[SOURCE].bits}};
  u64 rest = params.first_tile + blockIdx.x;
  i64 offsets[2] = {};
  Spot left;
#pragma unroll
  for (u32 at = 0; at < 3; ++at) {
    const TurnSide& side = params.sides[at];
    const u64 first = take_remainder(rest, side.tiles) << side.bits;
    offsets[TARGET] += first * side.bytes[TARGET];
    offsets[SOURCE] += first * side.bytes[SOURCE];
    left.at[at] = lesser<u64>(side.size - first, 1 << side.bits);
  }
  Address corners[2][1];
  locate(params.outer, rest, 0, rest + 1, corners);
  const Address target = corners[TARGET][0] + offsets[TARGET], source = corners[SOURCE][0] + offsets[SOURCE];
  if (SQUARE && left.at[TARGET] * left.at[SOURCE] == 1 << TURN_BITS) {
    turn_tile<Unit, true>(params, sides, target, source, left, tile);
  } else {
    turn_tile<Unit, false>(params, sides, target, source, left, tile);
  }
}

KERNEL(turn_1, COPY_THREADS, 4, TurnParams) { turn<u8, u32, false>(params); }
KERNEL(turn_2, COPY_THREADS, 4, TurnParams) { turn<u16, u32, false>(params); }
KERNEL(turn_4, COPY_THREADS, 4, TurnParams) { turn<u32, u32, false>(params); }
KERNEL(turn_8, COPY_THREADS, 3, TurnParams) { turn<u64, u64, false>(params); }
KERNEL(turn_square_1, COPY_THREADS, 6, TurnParams) { turn<u8, u32, true>(params); }
KERNEL(turn_square_2, COPY_THREADS, 6, TurnParams) { turn<u16, u32, true>(params); }
KERNEL(turn_square_4, COPY_THREADS, 6, TurnParams) { turn<u32, u32, true>(params); }
KERNEL(turn_square_8, COPY_THREADS, 4, TurnParams) { turn<u64, u64, true>(params); }
