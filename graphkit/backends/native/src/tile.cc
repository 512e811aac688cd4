#include "tile.h"

#include <array>
#include <numeric>

#include "pairs.h"
#include "scratch.h"

namespace graphkit {
namespace {

// For a tile whose last vector is short. Each row takes the epilogue in turn, which keeps the code small.
template <int kVectors>
void finish_ragged(const Block& block, const Panel& panel, const Index* c_rows, int rows,
                   Vector (*sums)[1][kVectors]) {
  const Epilogue epilogue = block.epilogue;
  for (int i = 0; i < rows; i++) {
    Vector row[1][kVectors];
    std::memcpy(row, sums[i], sizeof row);
    const Results<1, kVectors> results = {row, c_rows + i, panel.start, int(panel.columns % kLanes)};
    epilogue(results);
    results.store_in(block.c);
  }
}

template <int kRows, int kVectors>
GRAPHKIT_INLINE void prefetch_tile(const float* array, const Index* rows) {
  GRAPHKIT_UNROLL for (int i = 0; i < kRows; i++) {
    GRAPHKIT_UNROLL for (int j = 0; j < kVectors * kLanes; j += kLine) {
      __builtin_prefetch(array + rows[i] + j, 0, 2);
    }
  }
}

template <bool kPairs, int kRows, int kVectors>
void tile(const Block& block, const Panel& panel, Index first, const float* ahead) {
  const Index* const c_rows = block.c_rows + first;
  if (!block.is_cached) {
    const Epilogue& e = block.epilogue;
    prefetch_tile<kRows, kVectors>(block.c + panel.start, c_rows);
    if (e.addend && e.addend != block.c) prefetch_tile<kRows, kVectors>(e.addend + panel.start, c_rows);
    if (e.gate) prefetch_tile<kRows, kVectors>(e.gate + panel.start, c_rows);
  }
  const float* a[kRows];
  GRAPHKIT_UNROLL for (int i = 0; i < kRows; i++) a[i] = block.a + block.a_rows[first + i];

  Vector sums[kRows][kVectors] = {};
  const float* b = panel.b;
  const Index step = panel.step;
  auto add = [&](Index offset) GRAPHKIT_INLINED {
    Vector row[kVectors];
    GRAPHKIT_UNROLL for (int j = 0; j < kVectors; j++) row[j] = load(b + j * kLanes);
    GRAPHKIT_UNROLL for (int i = 0; i < kRows; i++) {
      const Vector factor = kPairs ? splat_pair(a[i] + offset) : splat(a[i][offset]);
      GRAPHKIT_UNROLL for (int j = 0; j < kVectors; j++) {
        sums[i][j] = kPairs ? add_pairs(sums[i][j], factor, row[j]) : sums[i][j] + factor * row[j];
      }
    }
    b += step;
  };
  const Index *k = block.a_depth, *const end = k + block.depth;
  if (ahead) {
    for (const Index stride = panel.ahead.step; k != end; k++, ahead += stride) {
      __builtin_prefetch(ahead, 0, 2);
      add(*k);
    }
  }
  for (; k != end; k++) add(*k);

  const Results<kRows, kVectors> results = {sums, c_rows, panel.start, kLanes};
  if (panel.columns == kVectors * kLanes) {
    block.epilogue(results);
    return results.store_in(block.c);
  }
  if (block.epilogue.is_empty()) {
    return Results<kRows, kVectors>{sums, c_rows, panel.start, int(panel.columns % kLanes)}.store_in(block.c);
  }
  Vector spilled[kRows][1][kVectors];
  results.each([&](Vector& v, int i, int j) GRAPHKIT_INLINED { spilled[i][0][j] = v; });
  finish_ragged<kVectors>(block, panel, c_rows, kRows, spilled);
}

using Tile = void (*)(const Block&, const Panel&, Index, const float*);
constexpr int kMostRows = most_rows(1);

template <bool kPairs, int... i>
constexpr std::array<Tile, sizeof...(i)> tiles_of(std::integer_sequence<int, i...>) {
  return {tile<kPairs, std::min(i % kMostRows + 1, most_rows(i / kMostRows + 1)), i / kMostRows + 1>...};
}

template <bool kPairs>
constexpr auto kTiles = tiles_of<kPairs>(std::make_integer_sequence<int, kMostRows * kMostVectors>());

// Calls `prepare(first, rows)` before the tiles of those rows.
template <bool kPairs, class Prepare>
GRAPHKIT_INLINE void each_tile(const Block& block, const Panel* panels, Index count, int tile_rows,
                               Prepare prepare) {
  const Index tiles = ceil_div(block.rows, tile_rows), least = block.rows / tiles,
              taller = block.rows % tiles;
  for (Index t = 0, first = 0; t < tiles; t++) {
    const Index rows = least + (t < taller);
    prepare(first, rows);
    for (const Panel* panel = panels; panel != panels + count; panel++) {
      const Ahead& ahead = panel->ahead;
      const Tile kernel = kTiles<kPairs>[(panel->columns - 1) / kLanes * kMostRows + rows - 1];
      kernel(block, *panel, first, t < ahead.runs ? ahead.data + t * ahead.spacing : nullptr);
    }
    first += rows;
  }
}

}  // namespace

void multiply(const Block& block, const Panel* panels, Index count, int tile_rows) {
  each_tile<false>(block, panels, count, tile_rows, [](Index, Index) {});
}

void multiply_pairs(const Block& block, const Panel* panels, Index count, int tile_rows) {
  each_tile<true>(block, panels, count, tile_rows, [](Index, Index) {});
}

void pair_and_multiply(const Block& given, const Panel* panels, Index count, int tile_rows) {
  const Index pairs = ceil_div(given.depth, 2);
  const bool is_transposed = given.rows > 1 && given.a_rows[1] == given.a_rows[0] + 1 && given.depth > 1 &&
                             given.a_depth[1] != given.a_depth[0] + 1;
  const Index pitch = pitch_for(is_transposed ? given.rows : pairs);
  Scratch copy(pitch * (is_transposed ? pairs : tile_rows));
  std::vector<Index> a_rows(given.rows), a_depth(pairs);
  for (Index k = 0; k < pairs; k++) a_depth[k] = is_transposed ? k * pitch : k;
  Block block = given;
  block.depth = pairs, block.a = copy.data(), block.a_rows = a_rows.data(), block.a_depth = a_depth.data();

  if (is_transposed) {
    for (const auto& [offset, first, rows] : Stretches(given.a_rows, given.rows)) {
      pair_across(given.a + offset, rows, given.a_depth, given.depth, pitch, copy.data() + first);
    }
    std::iota(a_rows.begin(), a_rows.end(), 0);
    return multiply_pairs(block, panels, count, tile_rows);
  }
  const Stretches depth(given.a_depth, given.depth);
  each_tile<true>(block, panels, count, tile_rows, [&](Index first, Index rows) {
    for (Index i = 0; i < rows; i++) {
      a_rows[first + i] = i * pitch;
      pair_along(given.a + given.a_rows[first + i], depth, copy.data() + i * pitch);
    }
  });
}

}  // namespace graphkit
