// The micro-kernel under every product and convolution: a tile of C = A B, held in registers.
//
// A(i, k) is `a[a_rows[i] + a_depth[k]]`. With the right two tables that is a matrix, its transpose, the
// patches of an image or their transpose, so A is never copied. B is read in panels of a few vectors.
#pragma once

#include "epilogue.h"

namespace graphkit {

// Across a tile. With few registers, three serve only where pairs would leave a single vector beside them.
constexpr int kBestVectors = kRegisters == 32 ? 4 : 2, kMostVectors = std::max(kBestVectors, 3);

// The sums must fit in the vector registers, and the rows' addresses in the others.
constexpr int most_rows(int vectors) { return std::min(vectors == 1 ? 10 : 8, kRegisters * 3 / 4 / vectors); }

// B's columns, cut into panels of nearly equal widths.
class Panels {
 public:
  explicit Panels(Index columns)
      : columns_(columns),
        vectors_(ceil_div(columns, kLanes)),
        count_(ceil_div(vectors_, vectors_ == 3 || vectors_ == 5 ? kMostVectors : kBestVectors)) {}

  Index count() const { return count_; }
  Index start(Index panel) const { return vectors_ * panel / count_ * kLanes; }
  Index width(Index panel) const { return start(panel + 1) - start(panel); }  // With the padding.
  Index columns(Index panel) const { return std::min(start(panel + 1), columns_) - start(panel); }
  Index widest() const { return ceil_div(vectors_, count_) * kLanes; }
  int rows() const { return most_rows(int(widest() / kLanes)); }

 private:
  Index columns_, vectors_, count_;
};

// Memory to bring into the cache while a panel is multiplied: `runs` runs, which start `spacing` floats
// apart and take `step` floats for each row of the panel.
struct Ahead {
  const float* data = nullptr;
  Index runs = 0, spacing = 0, step = 0;

  // For `width` times `depth` adjacent floats, fetched evenly over some tiles.
  static Ahead adjacent(const float* data, Index width, Index depth, Index tiles) {
    const Index step = std::min(ceil_div(width, tiles), kLine);
    return {data, ceil_div(width, step), step * depth, step};
  }
};

struct Panel {
  const float* b;
  Index step;     // From one row of B to the next.
  Index columns;  // Whole vectors are read all the same.
  Index start;    // Its first column in C.
  Ahead ahead = {};
};

struct Block {
  Index rows, depth;
  const float* a;
  const Index *a_rows, *a_depth;
  float* c;
  const Index* c_rows;
  Epilogue epilogue = {};
  bool is_cached = true;  // Whether C and the epilogue's operands are likely to be in the cache already.
};

// Multiplies the block's rows with each of the panels, `tile_rows` at a time.
void multiply(const Block& block, const Panel* panels, Index count, int tile_rows);

// The same where both hold pairs (pairs.h).
void multiply_pairs(const Block& block, const Panel* panels, Index count, int tile_rows);

// The same where only the panels do. The block's floats are paired on the way.
void pair_and_multiply(const Block& block, const Panel* panels, Index count, int tile_rows);

}  // namespace graphkit
