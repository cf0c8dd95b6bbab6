// How the blocks of a search divide a row, and where they keep their work.
#pragma once
#include "common/tile.cuh"
#include "params/search.cuh"

DEVICE RowState& row_state(const SearchParams& params, u32 row) { return global<RowState>(params.states)[row]; }

// One place's part of scratch that has a `T` for every `BINS` bins.
template <class T, u32 BINS = 1>
DEVICE T* bins_of(const SearchParams& params, Address scratch, u32 row, u32 place) {
  return global<T>(scratch) + (u64(row * params.ranks.question.places + place) << params.bin_bits) / BINS;
}

DEVICE Row searched_row(const SearchParams& params, u32 row) {
  return open_row(params.ranks.job.source, params.ranks.nesting, params.ranks.job.first_row + row);
}

// Stores the lanes' bits as a bitmap in position order.
DEVICE void store_marks(u32* words, u32 mask) {
  constexpr u32 WORD_LANES = 32 / VECTOR_LEN;
  const u32 part = lane_id() % WORD_LANES;
  u32 own = 0;
#pragma unroll
  for (u32 vector = 0; vector < LANE_VECTORS; ++vector) {
    u32 word = (mask >> vector * VECTOR_LEN & VECTOR_MASK) << part * VECTOR_LEN;
#pragma unroll
    for (u32 step = 1; step < WORD_LANES; step *= 2) word |= __shfl_xor_sync(ALL_LANES, word, step);
    if (part == vector) own = word;
  }
  if (part < LANE_VECTORS) words[part * VECTOR_LEN + lane_id() / WORD_LANES] = own;
}

// The window's position at a chunk's offset 0, which wraps if that lies before the window.
DEVICE u64 origin_of(const SearchParams& params, const Row& row, u32 chunk) {
  return (chunk < params.blocks ? 0 : u64(chunk / params.blocks) * params.section_len) - AlignedSpan(row).begin;
}

// What a chunk has within one bracket. Those of the next bracket follow.
struct Candidates {
  u32* count;
  Bits* elements;
  u32* offsets;

  DEVICE Candidates(const SearchParams& params, u32 row, u32 chunk, u32 bracket) {
    const u32 list = (row * params.chunks + chunk) * params.ranks.question.places + bracket;
    count = global<u32>(params.candidate_counts) + list;
    elements = global<Bits>(params.candidates) + u64(list) * params.capacity;
    offsets = global<u32>(params.candidate_offsets) + u64(list) * params.capacity;
  }
};

// A block's share of a row: one tile in every `blocks` of a section. Sharing out tiles, and not
// ranges, gives each block as many candidates however the row is ordered.
//
// Offsets count from the 16-byte boundary at or before the section's first element.
class Chunk {
 public:
  Row row;
  u64 origin;
  Row section;
  AlignedSpan span;

  DEVICE Chunk(const SearchParams& params, u32 row_index, u32 chunk)
      : row(searched_row(params, row_index)),
        origin(origin_of(params, row, chunk)),
        section(section_of(row, chunk < params.blocks ? 0 : origin, origin + params.section_len)),
        span(section),
        params(params),
        row_index(row_index),
        turn(chunk % params.blocks),
        index(chunk) {}

  // In each round, the blocks of a section take the next tiles in turn.
  DEVICE bool has_round(u32 round) const { return round * params.blocks * TILE_LEN < span.end; }

  // In the last round it may lie past the span.
  DEVICE u32 tile_start(u32 round) const {
    // The turns shift from round to round, so that no period of the data favours one block.
    const u32 blocks = params.blocks, shifted = turn + __umulhi(round * 0x9e3779b9u, blocks);
    return (round * blocks + (shifted < blocks ? shifted : shifted - blocks)) * TILE_LEN;
  }

  DEVICE Bits element(u32 offset) const { return element_at(row, params.ranks.pieces, origin + offset); }

  DEVICE Tile tile(u32 from) const {
    if (params.ranks.pieces.dims == 0) return Tile(span, from);
    return Tile(from, span.end, [&](u32 offset) { return element(offset); });
  }

  // Starts to fetch each warp's first tiles, since memory is idle while the brackets are chosen.
  // During the read, fetching ahead only slows it.
  DEVICE void prefetch_first_tiles() const {
    constexpr u32 LINE_LEN = 128 / WIDTH;
#pragma unroll 1
    for (u32 ahead = 0; ahead < params.early_rounds && span.stride == 1; ++ahead) {
      const u32 from = tile_start(warp_id() + ahead * warp_count()), within = lane_id() * LINE_LEN;
      if (within < TILE_LEN && from + within < span.end) prefetch(span.origin + from + within);
    }
  }

  // The bitmap of a top-k, from this section on.
  DEVICE u32* marks() const { return global<u32>(params.marks) + row_index * params.marks_per_row + (origin + VECTOR_LEN) / TILE_LEN * LANE_LEN; }

  DEVICE Candidates candidates(u32 bracket) const { return Candidates(params, row_index, index, bracket); }

 private:
  const SearchParams& params;
  u32 row_index;
  u32 turn;
  u32 index;

  // Its `start` counts from the window's.
  static DEVICE Row section_of(Row row, u64 from, u64 end) {
    row.start = 0;
    return row.part(from, end - from);
  }
};
