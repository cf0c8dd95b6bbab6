// How the blocks of a search divide a row, and where they keep their work.
#pragma once
#include "common/tile.cuh"
#include "params/search.cuh"

DEVICE RowState& row_state(const SearchParams& params, u32 row) { return global<RowState>(params.states)[row]; }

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

// A block's share of a row: one tile in every `blocks` of a section. Sharing out tiles, and not
// ranges, gives each block as many candidates however the row is ordered.
//
// Offsets count from the 16-byte boundary at or before the section's first element.
class Chunk {
 public:
  Row row;
  // The window's position at offset 0, which wraps if that lies before the window.
  u64 origin;
  Row section;
  AlignedSpan span;

  DEVICE Chunk(const SearchParams& params, u32 row_index, u32 chunk)
      : row(searched_row(params, row_index)),
        origin(u64(chunk / params.blocks) * params.section_len - AlignedSpan(row).begin),
        section(section_of(row, chunk < params.blocks ? 0 : origin, origin + params.section_len)),
        span(section),
        params(params),
        row_index(row_index),
        turn(chunk % params.blocks),
        index(u64(row_index) * params.chunks + chunk) {}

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

  // Keeps memory busy while the warp works on the tile before.
  DEVICE void prefetch_tile(u32 from) const {
    const u32 offset = from + lane_id() * LANE_LEN;
    if (span.stride == 1 && offset < span.end) prefetch(span.origin + offset);
  }

  // The bitmap of a top-k, from this section on.
  DEVICE u32* marks() const { return global<u32>(params.marks) + row_index * params.marks_per_row + (origin + VECTOR_LEN) / TILE_LEN * LANE_LEN; }

  // What lies within one bracket: how many elements, the elements, and their offsets.
  DEVICE u32& candidate_count(u32 bracket) const { return global<u32>(params.candidate_counts)[list(bracket)]; }
  DEVICE Bits* candidates(u32 bracket) const { return global<Bits>(params.candidates) + list(bracket) * params.capacity; }
  DEVICE u32* candidate_offsets(u32 bracket) const { return global<u32>(params.candidate_offsets) + list(bracket) * params.capacity; }

 private:
  const SearchParams& params;
  u32 row_index;
  u32 turn;
  u64 index;

  DEVICE u64 list(u32 bracket) const { return index * params.ranks.question.places + bracket; }

  // Its `start` counts from the window's.
  static DEVICE Row section_of(Row row, u64 from, u64 end) {
    row.start = 0;
    return row.part(from, end - from);
  }
};
