#include "contraction.h"

#include "scratch.h"

namespace graphkit {

Axes::Axes(std::initializer_list<Axis> axes) {
  for (const Axis& axis : axes) {
    count_ = product({count_, axis.size});
    if (axis.size <= 1) continue;
    if (rank_ && inner().stride == axis.size * axis.stride) {
      axes_[rank_ - 1] = {inner().size * axis.size, axis.stride};
    } else {
      axes_[rank_++] = axis;
    }
  }
  rank_ = std::max(rank_, 1);
}

void Axes::offsets(Index first, Index count, Index* out) const {
  Index place[4], offset = 0;
  for (int i = rank_ - 1; i >= 0; first /= axes_[i--].size) {
    place[i] = first % axes_[i].size;
    offset += place[i] * axes_[i].stride;
  }
  const int last = rank_ - 1;
  const Index stride = inner().stride;
  while (count > 0) {
    const Index run = std::min(count, inner().size - place[last]);
    for (Index i = 0; i < run; i++) *out++ = offset + i * stride;
    count -= run;
    offset -= std::exchange(place[last], 0) * stride;
    for (int i = last - 1; i >= 0; i--) {
      offset += axes_[i].stride;
      if (++place[i] < axes_[i].size) break;
      offset -= std::exchange(place[i], 0) * axes_[i].stride;
    }
  }
}

namespace {

constexpr Index kMostPanels = 32, kMostRows = 480;  // Of a block.
constexpr Index kBand = 8;  // Rows of B that are copied for all panels before the next ones.

// Where B's columns are adjacent. Whole rows are read in order, which memory serves fastest.
void copy_rows(const float* b, const Index* rows, Index depth, Index columns, Index width, float* out) {
  for (Index k = 0; k < depth; k++) {
    for_vectors(columns,
                [&](Index j, int lanes) { store(out + k * width + j, load(b + rows[k] + j, lanes)); });
  }
}

// Up to a square of B whose rows are adjacent, and whose columns lie `step` apart.
void copy_transposed(const float* b, Index step, int rows, int columns, Index width, float* out) {
  Vector square[kLanes];
  GRAPHKIT_UNROLL for (int j = 0; j < kLanes; j++) square[j] =
      j < columns ? load(b + j * step, rows) : Vector{};
  transpose(square);
  GRAPHKIT_UNROLL for (int k = 0; k < kLanes; k++) {
    if (k < rows) store(out + k * width, square[k]);
  }
}

struct Range {
  Index begin, end;
  Index size() const { return end - begin; }
  Range part(Index i, Index parts) const {
    return {begin + size() * i / parts, begin + size() * (i + 1) / parts};
  }
};

// The indices along the depth that some steps take.
Range terms_of(const Factor& b, Range steps) {
  return {steps.begin * b.per_step(), std::min(steps.end * b.per_step(), b.depth.count())};
}

// `pack_block` for pairs.
void pack_pairs(const Factor& b, Range steps, Range chosen, Index panel_depth, float* out) {
  const Panels panels(b.columns);
  const Range terms = terms_of(b, steps);
  Index rows[2 * kMostDepth];
  b.depth.offsets(terms.begin, terms.size(), rows);
  const auto each_panel = [&](auto copy) {
    for (Index panel = chosen.begin; panel < chosen.end; panel++) {
      const Index start = panels.start(panel);
      copy(b.data + start * b.step, panels.columns(panel), panels.width(panel),
           out + (start - panels.start(chosen.begin)) * panel_depth);
    }
  };
  if (b.step == 1) {
    for (Index top = 0; top < terms.size(); top += kBand) {
      each_panel([&](const float* from, Index columns, Index width, float* to) {
        pair_across(from, columns, rows + top, std::min(kBand, terms.size() - top), width,
                    to + top / 2 * width);
      });
    }
    return;
  }
  const Stretches depth(rows, terms.size());
  constexpr Index kPitch = pitch_for(kMostDepth);
  Scratch lines(kLanes * kPitch);
  each_panel([&](const float* from, Index columns, Index width, float* to) {
    for_vectors(columns, [&](Index j, int lanes) {
      for (int i = 0; i < lanes; i++) pair_along(from + (j + i) * b.step, depth, lines.data() + i * kPitch);
      for_vectors(steps.size(), [&](Index k, int taken) {
        copy_transposed(lines.data() + k, kPitch, taken, lanes, width, to + k * width + j);
      });
    });
  });
}

// Into how many parts the tasks cut each index.
struct Grid {
  Index rows = 1, panels = 1, depth = 1;
  Index tasks() const { return rows * panels * depth; }
};

// Cutting the rows repeats the packing of B, cutting the columns the reading of A, and cutting the depth the
// writing of C. So the longest index is cut, with weights for those costs.
Grid grid_for(const Contraction& p, const Panels& panels, Index tasks) {
  Grid grid;
  const Index rows = p.a_rows.count(), depth = p.b.steps();
  while (grid.tasks() < tasks) {
    const Index down = rows >= 2 * grid.rows ? rows / grid.rows : 0;
    const Index across = panels.count() > grid.panels ? 2 * p.b.columns / grid.panels : 0;
    const Index deep = p.batch == 1 && depth >= 128 * grid.depth ? depth / grid.depth / 6 : 0;
    if (!down && !across && !deep) break;
    if (across >= std::max(down, deep)) {
      grid.panels = std::min(2 * grid.panels, panels.count());
    } else {
      (down >= deep ? grid.rows : grid.depth) *= 2;
    }
  }
  return grid;
}

// Packing does not repay itself for a few rows, and changes nothing for one whole panel.
bool reads_in_place(const Factor& b, const Panels& panels, Index rows) {
  const bool is_matrix = b.step == 1 && b.depth.is_flat() && b.columns % kLanes == 0;
  return is_matrix && !b.in_pairs && (rows <= 2 * panels.rows() || panels.count() == 1);
}

// A transposed A takes a cache line at each step, and lines that lie far apart compete for a few places in
// the cache. So where several panels will use it, its rows are copied in groups that fill a line.
bool copies_a(const Contraction& p, Index columns) {
  return !p.pairs_a() && p.a_rows.inner().stride == 1 && p.a_rows.inner().size % kLine == 0 &&
         p.a_depth.inner().stride >= 128 && columns >= 64;
}

// Points the block at the copy. Its first row is the number `first` of A's.
void copy_a(Block& block, Index first, Index* a_rows, float* copy) {
  static const auto steps = multiples(kMostDepth, kLine);
  const Index skipped = first % kLine, groups = ceil_div(skipped + block.rows, kLine),
              size = (block.depth | 1) * kLine;
  Index starts[kMostRows / kLine + 2];
  for (Index g = 0; g < groups; g++) starts[g] = g ? a_rows[g * kLine - skipped] : a_rows[0] - skipped;
  for (Index k = 0; k < block.depth; k++) {
    const float *from = block.a + block.a_depth[k],
                *later = block.a + block.a_depth[std::min(k + 4, block.depth - 1)];
    for (Index g = 0; g < groups; g++) {
      __builtin_prefetch(later + starts[g], 0, 2);
      std::memcpy(copy + g * size + k * kLine, from + starts[g], 4 * kLine);
    }
  }
  for (Index i = 0; i < block.rows; i++) a_rows[i] = (i + skipped) / kLine * size + (i + skipped) % kLine;
  block.a = copy;
  block.a_depth = steps.data();
}

// Where a block's panel lies, if that is regular enough to fetch while the block before it is multiplied.
Ahead ahead_of(const Factor& b, const Panels& panels, Index panel, Range ks, Index tiles) {
  const Index start = panels.start(panel), width = panels.width(panel), depth = b.steps();
  if (b.is_packed) return Ahead::adjacent(b.data + start * depth + ks.begin * width, width, ks.size(), tiles);
  if (!b.depth.is_flat() || b.in_pairs) return {};
  const Index stride = b.depth.inner().stride;
  if (b.step == 1) return {b.data + ks.begin * stride + start, ceil_div(width, kLine), kLine, stride};
  return ks.size() == b.step ? Ahead::adjacent(b.data + start * b.step, width, ks.size(), tiles) : Ahead{};
}

// One task. A block of B stays in the core's cache while all the rows pass it.
void run(const Contraction& p, const Panels& panels, Range rows, Range chosen, Range depth) {
  const Index widest = panels.widest();
  const bool packs = !p.b.is_packed && !reads_in_place(p.b, panels, rows.size());
  const bool copies = copies_a(p, chosen.size() * widest);
  // With few rows, reading B takes much of the time. The next block then shares the cache.
  const bool looks_ahead = p.b.is_packed || (rows.size() <= 256 && p.b.packed_size() * 2 > block_bytes());
  const Index floats = block_bytes() / (looks_ahead ? 8 : 4);
  Index deepest =
      std::clamp<Index>(floats / (chosen.size() * widest), looks_ahead && packs ? 128 : 384, kMostDepth);
  if (looks_ahead && packs && p.b.step != 1) deepest = kMostDepth;
  const bool is_transposed = p.a_depth.inner().stride != 1;
  if (is_transposed) deepest = 256;
  const Index depth_blocks = std::max<Index>(1, ceil_div(depth.size(), deepest));
  const Index block_depth = std::max<Index>(1, ceil_div(depth.size(), depth_blocks));
  const Index most_panels = std::clamp<Index>(floats / (block_depth * widest), 1, kMostPanels);
  const Index panel_blocks = ceil_div(chosen.size(), most_panels), blocks = panel_blocks * depth_blocks;
  const Index most_rows = copies || (is_transposed && p.pairs_a()) ? kMostRows / 5 : kMostRows,
              row_blocks = ceil_div(rows.size(), most_rows);
  const Index tiles = ceil_div(rows.size() / row_blocks, panels.rows());
  Scratch packed(packs ? block_depth * ceil_div(chosen.size(), panel_blocks) * widest : 0);
  Scratch copy(copies ? (most_rows + 2 * kLine) * (block_depth | 1) : 0);

  Index a_rows[kMostRows], c_rows[kMostRows], a_depth[2 * kMostDepth];
  Panel views[kMostPanels];
  const auto kernel = p.pairs_a() ? pair_and_multiply : p.b.in_pairs ? multiply_pairs : multiply;
  for (Index i = 0; i < blocks; i++) {
    const Range js = chosen.part(i / depth_blocks, panel_blocks),
                ks = depth.part(i % depth_blocks, depth_blocks);
    const Range next_js = chosen.part((i + 1) / depth_blocks, panel_blocks);
    const Range next_ks = depth.part((i + 1) % depth_blocks, depth_blocks);
    if (packs) pack_block(p.b, ks.begin, ks.size(), js.begin, js.size(), ks.size(), packed.data());
    for (Index j = 0; j < js.size(); j++) {
      const Index panel = js.begin + j, start = panels.start(panel);
      Panel& view = views[j] = {nullptr, panels.width(panel), panels.columns(panel), start};
      if (packs) {
        view.b = packed.data() + (start - panels.start(js.begin)) * ks.size();
      } else if (p.b.is_packed) {
        view.b = p.b.data + start * p.b.steps() + ks.begin * view.step;
      } else {
        view.step = p.b.depth.inner().stride;
        view.b = p.b.data + ks.begin * view.step + start;
      }
      if (looks_ahead && next_js.begin + j < panels.count()) {
        view.ahead = ahead_of(p.b, panels, next_js.begin + j, next_ks, tiles);
      }
    }

    Epilogue epilogue = ks.end == depth.end ? p.epilogue : Epilogue{};
    epilogue.addend = ks.begin == depth.begin ? p.epilogue.addend : p.c;
    const bool is_cached =
        ks.begin != depth.begin && !epilogue.gate && rows.size() * js.size() * widest <= floats;
    const Range terms = p.pairs_a() ? terms_of(p.b, ks) : ks;
    p.a_depth.offsets(terms.begin, terms.size(), a_depth);
    for (Index r = 0; r < row_blocks; r++) {
      const Range is = rows.part(r, row_blocks);
      p.a_rows.offsets(is.begin, is.size(), a_rows);
      p.c_rows.offsets(is.begin, is.size(), c_rows);
      for (Index row = 0; row < is.size(); row++) c_rows[row] += p.c_start;
      Block block = {is.size(), terms.size(), p.a, a_rows, a_depth, p.c, c_rows, epilogue, is_cached};
      if (copies) copy_a(block, is.begin, a_rows, copy.data());
      kernel(block, views, js.size(), panels.rows());
      for (Index j = 0; j < js.size(); j++) views[j].ahead = {};
    }
  }
}

// Each block of B's columns would pair the rows of a matrix again.
bool pairs_a_first(const Contraction& p) {
  const bool is_matrix = p.batch == 1 && p.a_depth.is_flat() && p.a_depth.inner().stride == 1;
  return p.pairs_a() && is_matrix && p.b.columns > 64 && p.b.packed_size() > block_bytes() / 16;
}

void pair_and_contract(Contraction p, const Threads& threads) {
  const Index rows = p.a_rows.count(), depth = p.a_depth.count(), pitch = pitch_for(p.b.steps());
  Scratch pairs(product({rows, pitch}));
  threads.share(rows, kMove * depth, [&](Index begin, Index end) {
    std::vector<Index> starts(end - begin);
    p.a_rows.offsets(begin, end - begin, starts.data());
    for (Index i = begin; i < end; i++)
      pair_neighbours(p.a + starts[i - begin], depth, pairs.data() + i * pitch);
  });
  p.a = pairs.data(), p.a_rows = {{rows, pitch}}, p.a_depth = {{p.b.steps(), 1}}, p.a_is_paired = true;
  contract(p, threads);
}

}  // namespace

void pack_block(const Factor& b, Index first, Index depth, Index first_panel, Index count, Index panel_depth,
                float* out) {
  if (b.in_pairs)
    return pack_pairs(b, {first, first + depth}, {first_panel, first_panel + count}, panel_depth, out);
  const Panels panels(b.columns);
  Index rows[kMostDepth];
  b.depth.offsets(first, depth, rows);
  const Index band = b.step == 1 ? kBand : depth;
  const Index run = b.depth.inner().stride == 1 ? b.depth.inner().size : 1;
  for (Index top = 0; top < depth; top += band) {
    for (Index panel = first_panel, start = panels.start(panel), done = 0; panel < first_panel + count;
         panel++) {
      const Index end = panels.start(panel + 1), width = end - start,
                  columns = std::min(end, b.columns) - start;
      const float* from = b.data + start * b.step;
      float* to = out + done * panel_depth + top * width;
      if (b.step == 1) {
        copy_rows(from, rows + top, std::min(band, depth - top), columns, width, to);
      } else {
        for_vectors(columns, [&](Index j, int lanes) {
          for (Index k = 0, left = run - first % run, taken; k < depth; k += taken) {
            taken = std::min({Index{kLanes}, left, depth - k});
            copy_transposed(from + j * b.step + rows[k], b.step, int(taken), lanes, width,
                            to + k * width + j);
            left = left == taken ? run : left - taken;
          }
        });
      }
      done += width;
      start = end;
    }
  }
}

void pack(const Factor& b, float* out, const Threads& threads) {
  const Panels panels(b.columns);
  const Index depth = b.steps();
  threads.share(panels.count(), 2 * kMove * depth * panels.widest(), [&](Index begin, Index end) {
    for (Index panel = begin; panel < end; panel++) {
      for (Index k = 0; k < depth; k += kMostDepth) {
        float* to = out + panels.start(panel) * depth + k * panels.width(panel);
        pack_block(b, k, std::min(kMostDepth, depth - k), panel, 1, depth, to);
      }
    }
  });
}

void add_parts(const float* parts, Index count, Index columns, float* c, const Axes& c_rows, Index c_start,
               const Epilogue& epilogue, const Threads& threads) {
  const Index size = c_rows.count() * columns;
  threads.share(c_rows.count(), kMove * count * columns, [&](Index begin, Index end) {
    std::vector<Index> rows(end - begin);
    c_rows.offsets(begin, end - begin, rows.data());
    for (Index i = begin; i < end; i++) {
      for_vectors(columns, [&](Index j, int lanes) {
        Vector sum = {};
        for (Index part = 0; part < count; part++) sum += load(parts + part * size + i * columns + j, lanes);
        const Index at = c_start + rows[i - begin] + j;
        store(c + at, epilogue(sum, at, j, lanes), lanes);
      });
    }
  });
}

void contract(const Contraction& whole, const Threads& threads) {
  const Index rows = whole.a_rows.count(), depth = whole.b.steps(), columns = whole.b.columns;
  if (!rows) return;
  if (pairs_a_first(whole)) return pair_and_contract(whole, threads);
  const Panels panels(columns);
  const double work = double(whole.batch) * (rows + kMove) * (depth + kMove) * round_up(columns, kLanes);
  const Index tasks = threads.tasks_for(work);
  const Grid grid = grid_for(whole, panels, ceil_div(tasks, whole.batch));
  Scratch parts(grid.depth > 1 ? product({grid.depth, rows, columns}) : 0);
  const Index count = whole.batch * grid.tasks();
  threads.share(count, work / count * (grid.tasks() > 1 ? count : 1), [&](Index begin, Index end) {
    for (Index task = begin; task < end; task++) {
      const Index item = task / grid.tasks(), part = task / grid.panels / grid.rows % grid.depth;
      Contraction p = whole;
      p.a += item * p.a_batch;
      p.b.data += item * p.b_batch;
      p.c_start += item * p.c_batch;
      if (grid.depth > 1) {
        p.c = parts.data();
        p.c_rows = {{rows, columns}};
        p.c_start = part * rows * columns;
        p.epilogue = {};
      }
      run(p, panels, Range{0, rows}.part(task / grid.panels % grid.rows, grid.rows),
          Range{0, panels.count()}.part(task % grid.panels, grid.panels),
          Range{0, depth}.part(part, grid.depth));
    }
  });
  if (grid.depth > 1) {
    add_parts(parts.data(), grid.depth, columns, whole.c, whole.c_rows, whole.c_start, whole.epilogue,
              threads);
  }
}

}  // namespace graphkit
