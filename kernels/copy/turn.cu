// Copies whose source and target run along different dims, through tiles in shared memory.
//
// A block reads its tile with neighbouring threads along the source, and writes it with them along
// the target. Where both dims are long the tile is square. Otherwise its sides are any powers of
// two, with a third across a batch, and the host works out where its units lie.
#include "copy/walk.cuh"

constexpr u32 TURN_ITEMS = (1 << TURN_BITS) / COPY_THREADS;
constexpr u32 THREAD_BITS = 8, SIDE = 1 << TURN_BITS / 2;
static_assert(1 << THREAD_BITS == COPY_THREADS);
constexpr u32 TARGET = 0, SOURCE = 1;

struct Corner {
  Address at[2];
  // Along each side, whether the tile is the first, and the units from it on, up to two tiles' worth.
  bool is_first[3];
  u32 left[3];
};

DEVICE Corner find_corner(const TurnParams& params) {
  Corner corner;
  u64 rest = blockIdx.x;
  i64 offsets[2] = {};
#pragma unroll
  for (u32 at = 0; at < 3; ++at) {
    const TurnSide& side = params.sides[at];
    const u64 first = take_remainder(rest, side.tiles) << side.bits;
    offsets[TARGET] += first * side.bytes[TARGET];
    offsets[SOURCE] += first * side.bytes[SOURCE];
    corner.is_first[at] = first == 0;
    corner.left[at] = lesser<u64>(side.size - first, 2 << side.bits);
  }
  Address origins[2][1];
  locate(params.outer, rest, 0, rest + 1, origins);
  corner.at[TARGET] = origins[TARGET][0] + offsets[TARGET];
  corner.at[SOURCE] = origins[SOURCE][0] + offsets[SOURCE];
  return corner;
}

// Memory is slow to take part of a sector. So with a margin, each row of the target moves back to
// the start of one, and the tile also holds the source's rows before its own. The side along the
// target then counts the margin too.
//
// A narrow unit takes a whole bank as its `Slot`.
template <class Unit, class Slot>
DEVICE void turn_square(const TurnParams& params) {
  constexpr u32 STEP = COPY_THREADS / SIDE, ROWS = SIDE + SECTOR_BYTES / sizeof(Unit);
  __shared__ Slot tile[ROWS][SIDE + 1];
  const Corner corner = find_corner(params);
  const u32 column = threadIdx.x % SIDE, row = threadIdx.x / SIDE, margin = params.margin;
  const u32 skipped = corner.is_first[TARGET] ? margin : 0;
  const u32 rows = lesser(corner.left[TARGET], SIDE + margin) - skipped;
  const i64 *along = params.sides[TARGET].bytes, *across = params.sides[SOURCE].bytes;

  const u32 loaded = column < corner.left[SOURCE] ? rows : 0;
  Address from = corner.at[SOURCE] + i32(row - margin) * along[SOURCE] + column * across[SOURCE];
  Slot units[ROWS / STEP];
#pragma unroll
  for (u32 i = 0; i < ROWS / STEP; ++i, from += STEP * along[SOURCE]) {
    units[i] = load_with_neighbours_if(row + i * STEP - skipped < loaded, global<Unit>(from));
  }
#pragma unroll
  for (u32 i = 0; i < ROWS / STEP; ++i) tile[row + i * STEP][column] = units[i];
  __syncthreads();

  const u32 sector_mask = margin ? SECTOR_BYTES - 1 : 0;
  Address to = corner.at[TARGET] + column * along[TARGET] + row * across[TARGET];
  u32 start = reinterpret_cast<u64>(corner.at[TARGET] + row * across[TARGET]);
#pragma unroll
  for (u32 i = 0; i < SIDE / STEP; ++i, to += STEP * across[TARGET], start += STEP * across[TARGET]) {
    const u32 back = start & sector_mask, at = column + margin - back / sizeof(Unit);
    if (at - skipped < rows && row + i * STEP < corner.left[SOURCE]) {
      *global<Unit>(to - back) = tile[at][row + i * STEP];
    }
  }
}

// The sum of what `count` bits of a unit's number add.
template <u32 COUNT>
DEVICE TurnItem item_of(const TurnItem* bits, u32 number) {
  TurnItem item{};
#pragma unroll
  for (u32 bit = 0; bit < COUNT; ++bit) {
    const TurnItem& more = bits[bit];
    if (number >> bit & 1) item = {item.bytes + more.bytes, item.slot ^ more.slot, item.spot + more.spot};
  }
  return item;
}

// Calls `visit(item, is_inside, address, slot)` for each of this thread's units in one layout.
//
// A spot holds three coordinates with a spare bit above each. Taken from the last spot inside, with
// the spare bits set, it borrows one of them if it lies outside.
template <u32 LAYOUT, class Visit>
DEVICE void for_units(const TurnParams& params, const Corner& corner, Visit visit) {
  u32 last = 0, spares = 0, shift = 0;
#pragma unroll
  for (u32 side = 0; side < 3; ++side) {
    const u32 bits = params.sides[side].bits;
    last |= (lesser(corner.left[side], 1u << bits) - 1) << shift;
    spares |= 1 << (shift + bits);
    shift += bits + 1;
  }
  const TurnItem own = item_of<THREAD_BITS>(params.items[LAYOUT], threadIdx.x);
  const Address first = corner.at[LAYOUT] + own.bytes;
  const u32 room = (last | spares) - own.spot;
#pragma unroll
  for (u32 i = 0; i < TURN_ITEMS; ++i) {
    const TurnItem shared = item_of<TURN_BITS - THREAD_BITS>(params.items[LAYOUT] + THREAD_BITS, i);
    visit(i, (~(room - shared.spot) & spares) == 0, first + shared.bytes, own.slot ^ shared.slot);
  }
}

template <class Unit, class Slot>
DEVICE void turn_thin(const TurnParams& params) {
  __shared__ Slot tile[1 << TURN_BITS];
  const Corner corner = find_corner(params);
  Slot units[TURN_ITEMS];
  for_units<SOURCE>(params, corner, [&](u32 i, bool is_inside, Address from, u32) {
    units[i] = load_with_neighbours_if(is_inside, global<Unit>(from));
  });
  for_units<SOURCE>(params, corner, [&](u32 i, bool, Address, u32 slot) { tile[slot] = units[i]; });
  __syncthreads();
  for_units<TARGET>(params, corner, [&](u32, bool is_inside, Address to, u32 slot) {
    if (is_inside) *global<Unit>(to) = tile[slot];
  });
}

KERNEL(turn_thin_1, COPY_THREADS, 5, TurnParams) { turn_thin<u8, u32>(params); }
KERNEL(turn_thin_2, COPY_THREADS, 5, TurnParams) { turn_thin<u16, u32>(params); }
KERNEL(turn_thin_4, COPY_THREADS, 5, TurnParams) { turn_thin<u32, u32>(params); }
KERNEL(turn_thin_8, COPY_THREADS, 4, TurnParams) { turn_thin<u64, u64>(params); }
KERNEL(turn_square_1, COPY_THREADS, 6, TurnParams) { turn_square<u8, u32>(params); }
KERNEL(turn_square_2, COPY_THREADS, 6, TurnParams) { turn_square<u16, u32>(params); }
KERNEL(turn_square_4, COPY_THREADS, 6, TurnParams) { turn_square<u32, u32>(params); }
KERNEL(turn_square_8, COPY_THREADS, 4, TurnParams) { turn_square<u64, u64>(params); }
