// One stable pass over long rows by one digit, which reads and writes each element once.
//
// Blocks claim tiles by ticket. A block publishes how many of each digit its tile holds, orders
// the tile in shared memory, and then adds up what earlier tiles of the row have published.
#pragma once
#include "collective/radix.cuh"
#include "sort/plane.cuh"
#include "sort/survey.cuh"

constexpr u32 PASS_QUADS = WIDTH == 8 ? PASS_QUADS_8 : WIDTH == 4 ? PASS_QUADS_4 : PASS_QUADS_2;
constexpr u32 MOST_PASS_THREADS = WIDTH >= 4 ? MOST_WIDE_THREADS : MOST_NARROW_THREADS;

// What the tiles of a row tell each other about one digit. A word holds a count, whether that
// includes all before the tile, and the number of the launch, so nothing is cleared between passes.
class Chain {
 public:
  DEVICE Chain(const LongSortParams& params, u32 row, u32 tile)
      : own(global<u64>(params.chains) + (u64(row) * params.tiles + tile) * DIGITS + threadIdx.x),
        tile(tile),
        stamp(u64(params.launch + 1) << STAMP_SHIFT) {}

  DEVICE void announce(u32 count) const {
    if (tile > 0) store_relaxed(own, stamp | count);
  }

  // The place of the tile's first element with this digit. `row_place` is that of the row's first.
  DEVICE u64 resolve(u32 count, const u64* row_place) const {
    u64 place = tile == 0 ? *row_place : 0;
    for (u32 back = 1, done = tile == 0; !done; back += WINDOW) {
      const auto earlier = [&](u32 i) { return own - lesser(back + i, tile) * u64(DIGITS); };
      u64 words[WINDOW];
#pragma unroll
      for (u32 i = 0; i < WINDOW; ++i) words[i] = load_relaxed(earlier(i));
#pragma unroll
      for (u32 i = 0; i < WINDOW && !done; ++i) {
        while (words[i] < stamp) words[i] = load_relaxed(earlier(i));
        place += words[i] % COMPLETE;
        done = bool(words[i] & COMPLETE);
      }
    }
    store_relaxed(own, stamp | COMPLETE | (place + count));
    return place;
  }

 private:
  static constexpr u32 WINDOW = 4;
  static constexpr u32 STAMP_SHIFT = 56;
  static constexpr u64 COMPLETE = 1ull << (STAMP_SHIFT - 1);

  u64* own;
  u32 tile;
  u64 stamp;
};

// One tile's pass. It lies in shared memory, since the registers are full of elements.
struct Task {
  u32 row, tile, len;
  // The rest holds for the whole row. Its length is 0 if it has no work in this launch.
  u64 row_len, row_start;
  Plane values_in, positions_in, values_out, positions_out;
  u32 digit, bias;
  // Null unless digits are looked up.
  const u8* table;
  // Whether each value goes with its position in one word of 8 bytes.
  bool pairs_in, pairs_out;
  u32 positions_in_width, values_out_width, positions_out_width;
};

constexpr u32 NO_ROW = ~0u;

DEVICE void describe_row(const LongSortParams& params, u32 batch_row, Task& task) {
  const SortJob& job = params.job;
  const RowPlan plan = plan_of(params, batch_row);
  u32 digits = params.round == FULL_ROUND ? plan.digits[FULL_ROUND] : plan.digits[LEADING_ROUND];
#pragma unroll 1
  for (u32 step = 0; step < params.step; ++step) digits &= digits - 1;
  task.row = batch_row;
  task.row_len = 0;
  if (!digits) return;

  // The buffers take turns, so that the last move is from the first buffer to the sink.
  const u32 moves_left = __popc(digits) - (params.round == FULL_ROUND);
  const Sink& from = params.buffers[moves_left % 2];
  const Sink& to = moves_left ? params.buffers[1 - moves_left % 2] : job.sink;
  const Operand& positions = params.step ? from.indices : job.positions;
  const u64 row = job.first_row + batch_row;
  const Row window = open_row(job.source, params.nesting, row);
  const u64 first = params.step ? 0 : window.start;
  task.row_len = window.len;
  task.row_start = window.start;
  task.values_in = Plane(params.step ? from.values : job.source.data, params.nesting, row, first);
  task.positions_in = Plane(positions, params.nesting, row, first);
  task.values_out = Plane(to.values, params.nesting, row, 0);
  task.positions_out = Plane(to.indices, params.nesting, row, 0);
  task.digit = lowest_bit(digits);
  task.bias = lowest_bit(digits) == plan.top ? plan.bias : 0;
  task.table = plan.by_table ? reinterpret_cast<const u8*>(table_of(params, batch_row)) : nullptr;
  task.pairs_in = params.step && params.pairs[moves_left % 2];
  task.pairs_out = moves_left && params.pairs[1 - moves_left % 2];
  task.positions_in_width = to.indices.width ? positions.width : 0;
  task.values_out_width = to.values.width;
  task.positions_out_width = to.indices.width;
}

// Claims the next tile that has work in this launch. Its length is 0 if none is left.
DEVICE void claim(const LongSortParams& params, Task& task) {
  u32 len = 0;
  while (len == 0) {
    const u32 number = atomicAdd(global<SortProgress>(params.progress)->tickets + params.launch, 1u);
    if (number >= params.job.rows * params.tiles) break;
    const u32 divisor = params.across ? u32(params.job.rows) : params.tiles;
    const u32 quotient = number / divisor, remainder = number - quotient * divisor;
    const u32 row = params.across ? remainder : quotient, tile = params.across ? quotient : remainder;
    if (row != task.row) describe_row(params, row, task);
    task.tile = tile;
    len = clamped<i64>(task.row_len - u64(tile) * params.layout.len, 0, params.layout.len);
  }
  task.len = len;
}

// A tile's copy of its row's table lies behind the tile.
DEVICE u8* shared_table(const LongSortParams& params) { return dynamic_shared<u8>() + params.table_offset; }

// Calls `body` with the function that gives an element's digit.
template <class Body>
DEVICE void with_digit(const LongSortParams& params, const Task& task, Body body) {
  if (HAS_TABLE && task.table) {
    const Keys key_of(params.job.order);
    const u8* const table = shared_table(params);
    body([&](Bits bits) { return u32(table[key_of(widen(bits)) >> TABLE_SHIFT]); });
  } else {
    // The bias moves the keys, so that a digit is one of their bytes.
    const u32 shift = digit_shift(task.digit);
    KeyOrder order = params.job.order;
    order.origin -= u64(task.bias) << shift;
    order.nan_key -= u64(task.bias) << shift;
    const Keys key_of(order);
    const u32 selector = held(0x4440 | shift / 8 % 4);
    body([&](Bits bits) {
      const Key key = key_of(widen(bits));
      return __byte_perm(WIDTH == 8 && shift >= 32 ? u32(u64(key) >> 32) : u32(key), 0, selector);
    });
  }
}

// Starts to copy the tile to shared memory: the values as one group, and then the positions.
template <class Position>
DEVICE void load_tile(const LongSortParams& params, const Task& task, u64 skipped, Bits* values, Position* positions) {
  const Team team = Team::block();
  if (WIDTH == 4 && task.pairs_in) {
    const auto keep = [&](u32 at, Bits bits, u32 position) { values[at] = bits, positions[at] = position; };
    team.walk_pairs<2 * PASS_QUADS>(task.values_in.from(skipped).first, task.len, keep);
  } else {
    if (HAS_TABLE && task.table) {
      for (u32 at = 16 * threadIdx.x; at < TABLE_LEN; at += 16 * blockDim.x)
        copy_async<16>(shared_table(params) + at, task.table + at);
    }
    team.stage(values, task.values_in.from(skipped), task.len);
    close_copies();
    if (task.positions_in_width) team.stage(positions, task.positions_in.from(skipped), task.len);
    close_copies();
  }
}

// Gives the last digit to what lies past a tile of `len` elements.
DEVICE void pad_digits(Ranking<PASS_QUADS>& ranking, const Share<PASS_QUADS>& share, u32 len) {
  if (share.padded_len <= len) return;
  const i32 inside = len - share.first;
  share.each([&](u32 item) {
    if (i32(item) >= inside) ranking.set_digit(item, DIGITS - 1);
  });
}

// Orders the tile, and its positions if they are wanted, in shared memory. `skipped` elements lie before it.
template <class Position>
DEVICE DigitRun order_tile(const LongSortParams& params, const Task& task, u64 skipped, Bits* values,
                           Position* positions) {
  const Share<PASS_QUADS> share(task.len);
  Ranking ranking(share, values);
  Bits own[4 * PASS_QUADS] = {};
  await_copies<1>();
  __syncthreads();

  share.read(values, [&](u32 item, Bits bits) { own[item] = bits; });
  with_digit(params, task,
             [&](auto digit_of) { share.each([&](u32 item) { ranking.set_digit(item, digit_of(own[item])); }); });
  // Only a row's last tile has padding, so nobody reads the counts that it spoils.
  pad_digits(ranking, share, task.len);
  const DigitRun run = ranking.count([&](u32 len) { Chain(params, task.row, task.tile).announce(len); });
  await_copies();
  ranking.settle();
  ranking.scatter(values, [&](u32 item) { return own[item]; });
  if (!task.positions_out_width) return run;
  if (task.positions_in_width) {
    ranking.permute(positions);
  } else {
    const Position first = task.row_start + skipped + share.first;
    ranking.scatter(positions, [&](u32 item) { return first + item; });
  }
  return run;
}

// Calls `write(place, bits, at)` for each element of an ordered tile.
//
// Writing part of a sector costs more than writing all of it, so where SECTOR elements fill one, no
// two warps share it. Their windows overlap, and each takes the sectors that start in its own stretch.
template <u32 SECTOR, class Position, class Digit, class Write>
DEVICE void each_move(u32 len, Digit digit_of, const Bits* values, const Position* moves, Write write) {
  constexpr u32 STRETCH = WARP + 1 - SECTOR;
  struct Move {
    Bits bits;
    Position place;
  };
  const Team team{threadIdx.x / WARP * STRETCH + lane_id(), warp_count() * STRETCH};
  team.walk<2>(
      len, [&](u32 at) { return Move{values[at], Position(moves[digit_of(values[at])] + at)}; },
      [&](u32 at, Move move) {
        if ((lane_id() - u32(move.place % SECTOR) < STRETCH) | (at < STRETCH)) write(move.place, move.bits, at);
      });
}

template <class Position, class Digit>
DEVICE void write_tile(const Task& task, Digit digit_of, const Bits* values, const Position* positions,
                       const Position* moves) {
  const Plane values_out = task.values_out, positions_out = task.positions_out;
  if (WIDTH == 4 && task.pairs_out) {
    each_move<SECTOR_BYTES / sizeof(u64)>(task.len, digit_of, values, moves, [&](Position place, Bits bits, u32 at) {
      store_global(global<u64>(values_out.first) + place, u64(positions[at]) << 32 | bits);
    });
  } else if (task.positions_out_width) {
    // Narrower values would leave half of each window unused.
    constexpr u32 SECTOR = WIDTH < 4 ? 1 : SECTOR_BYTES / sizeof(u32);
    const bool wants_values = task.values_out_width;
    with_index_type(task.positions_out_width, [&](auto zero) {
      each_move<SECTOR>(task.len, digit_of, values, moves, [&](Position place, Bits bits, u32 at) {
        if (wants_values) values_out.store(place, bits);
        positions_out.store(place, decltype(zero)(positions[at]));
      });
    });
  } else if (values_out.step_bytes == WIDTH) {
    each_move<1>(task.len, digit_of, values, moves,
                 [&](Position place, Bits bits, u32) { store_global(global<Bits>(values_out.first) + place, bits); });
  } else {
    each_move<1>(task.len, digit_of, values, moves,
                 [&](Position place, Bits bits, u32) { values_out.store(place, bits); });
  }
}

// `Position` holds any position, and any place in a row.
template <class Position>
DEVICE void pass(const LongSortParams& params) {
  __shared__ Task tasks[2];
  // From a place in the tile to its place in the row, by digit.
  __shared__ Position moves[DIGITS];
  Bits* const values = dynamic_shared<Bits>();
  Position* const positions = reinterpret_cast<Position*>(dynamic_shared<u8>() + params.layout.key_bytes);
  follow_previous_kernel();
  if (params.step >= global<SortProgress>(params.progress)->passes[params.round]) return;

  const bool claims = threadIdx.x == blockDim.x - 1;
  if (claims) tasks[0].row = tasks[1].row = NO_ROW;
  for (u32 turn = 0;; turn ^= 1) {
    // Other warps may still be writing the previous tile.
    Task& task = tasks[turn];
    if (claims) claim(params, task);
    __syncthreads();
    if (task.len == 0) return;
    const u64 skipped = u64(task.tile) * params.layout.len;
    load_tile(params, task, skipped, values, positions);
    const DigitRun run = order_tile(params, task, skipped, values, positions);
    if (threadIdx.x < DIGITS) {
      const u64* const row_place = histogram_of(params, task.row, task.digit) + threadIdx.x;
      moves[threadIdx.x] = Chain(params, task.row, task.tile).resolve(run.len, row_place) - run.first;
    }
    __syncthreads();
    with_digit(params, task, [&](auto digit_of) { write_tile(task, digit_of, values, positions, moves); });
  }
}
