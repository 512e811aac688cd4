// C = A B, where the rows, and the depth that is summed over, may each run through several axes of an array.
#pragma once

#include "pairs.h"
#include "tile.h"

namespace graphkit {

// Nested axes, counted as one index in row-major order.
class Axes {
 public:
  struct Axis {
    Index size, stride;
  };

  Axes(std::initializer_list<Axis> axes);

  Index count() const { return count_; }
  const Axis& inner() const { return axes_[rank_ - 1]; }
  bool is_flat() const { return rank_ == 1; }

  // Writes the offsets of `count` indices from `first` on.
  void offsets(Index first, Index count, Index* out) const;

 private:
  Axis axes_[4] = {{1, 0}};
  int rank_ = 0;
  Index count_ = 1;
};

inline std::vector<Index> multiples(Index count, Index step) {
  std::vector<Index> offsets(count);
  Axes{{count, step}}.offsets(0, count, offsets.data());
  return offsets;
}

// B(k, j) is `data[depth[k] + j * step]`.
struct Factor {
  const float* data;
  Axes depth;
  Index columns, step;
  bool in_pairs = false;   // Both factors are rounded to bfloat16 (pairs.h).
  bool is_packed = false;  // Then `data` is what `pack` wrote.

  Index per_step() const { return in_pairs ? 2 : 1; }
  Index steps() const { return ceil_div(depth.count(), per_step()); }  // The rows of a packed panel.
  // The same for every instruction set, so that the caller can tell it from the shapes.
  Index packed_size() const { return product({steps(), round_up(columns, kLine)}); }
};

// Reads the parameter that says whether a kernel works in pairs.
inline bool read_pairing(Call& call) {
  const bool in_pairs = call.flag();
  require(!in_pairs || can_pair(), "the processor must have bfloat16 instructions");
  return in_pairs;
}

struct Contraction {
  const float* a;
  Axes a_rows, a_depth;
  Factor b;
  float* c;
  Axes c_rows;  // A row's columns are adjacent.
  Index c_start = 0;
  Epilogue epilogue = {};
  bool a_is_paired = false;  // Then `a_depth` counts pairs.
  // Independent products, and how far apart their operands lie.
  Index batch = 1, a_batch = 0, b_batch = 0, c_batch = 0;

  bool pairs_a() const { return b.in_pairs && !a_is_paired; }
};

void contract(const Contraction& contraction, const Threads& threads);

constexpr Index kMostDepth = 1024;  // Of a block, in steps.

// Copies `depth` steps of some panels, each panel to `out` plus `panel_depth` times its distance from the
// first.
void pack_block(const Factor& b, Index first, Index depth, Index first_panel, Index panels, Index panel_depth,
                float* out);

// Lays all of B out panel by panel, as the micro-kernel reads it.
void pack(const Factor& b, float* out, const Threads& threads);

// Sets C to the epilogue of the sum of dense matrices that lie one after another, added in their order.
void add_parts(const float* parts, Index count, Index columns, float* c, const Axes& c_rows, Index c_start,
               const Epilogue& epilogue, const Threads& threads);

}  // namespace graphkit
