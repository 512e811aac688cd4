// Winograd's F(2x2, 3x3): a square of four results from 16 products per channel, in place of 36.
//
// In this size, and in no larger one, each result is made only of the cells in its own window. So a window
// of zeros gives an exact zero, and a NaN spreads no further than in a direct convolution. Taps along the
// first of the three axes count as more channels.
#include "convolution.h"
#include "scratch.h"

namespace graphkit {
namespace {

constexpr int kPoints = 16;
constexpr Index kMostSquares = 120;  // Of a block.

// One-dimensional transforms, of vectors that lie `n` apart.
template <int n>
GRAPHKIT_INLINE void of_cells(Vector* v) {
  const Vector a = v[0], b = v[n], c = v[2 * n], d = v[3 * n];
  v[0] = a - c, v[n] = b + c, v[2 * n] = c - b, v[3 * n] = b - d;
}

template <int n>
GRAPHKIT_INLINE void of_taps(Vector* v) {
  const Vector ends = v[0] + v[2 * n], middle = v[n];
  v[3 * n] = v[2 * n], v[n] = (ends + middle) * .5f, v[2 * n] = (ends - middle) * .5f;
}

template <int n>
GRAPHKIT_INLINE void to_results(Vector* v) {
  v[0] = v[0] + v[n] + v[2 * n], v[n] = v[n] - v[2 * n] - v[3 * n];
}

// The transposes of the last two.
template <int n>
GRAPHKIT_INLINE void of_results(Vector* v) {
  const Vector a = v[0], b = v[n];
  v[n] = a + b, v[2 * n] = a - b, v[3 * n] = -b;
}

template <int n>
GRAPHKIT_INLINE void to_taps(Vector* v) {
  const Vector sum = (v[n] + v[2 * n]) * .5f, difference = (v[n] - v[2 * n]) * .5f;
  v[0] += sum, v[n] = difference, v[2 * n] = sum + v[3 * n];
}

// Applies a transform to the first rows of a square, and then to its first columns.
template <void across(Vector*), void down(Vector*), int rows, int columns>
GRAPHKIT_INLINE void transform(Vector (&v)[kPoints]) {
  GRAPHKIT_UNROLL for (int i = 0; i < rows; i++) across(v + 4 * i);
  GRAPHKIT_UNROLL for (int j = 0; j < columns; j++) down(v + j);
}

// Points are an odd number of cache lines apart, so that the 16 of a square fall into different sets.
Index spaced(Index floats) { return round_up(floats, 2 * kLine) + kLine; }

GRAPHKIT_INLINE void load_points(Vector (&v)[kPoints], const float* from, Index spacing) {
  GRAPHKIT_UNROLL for (int p = 0; p < kPoints; p++) v[p] = load(from + p * spacing);
}

GRAPHKIT_INLINE void store_points(float* to, Index spacing, const Vector (&v)[kPoints]) {
  GRAPHKIT_UNROLL for (int p = 0; p < kPoints; p++) store(to + p * spacing, v[p]);
}

// The squares of results, in row-major order.
class Squares {
 public:
  struct Place {
    Index image, d, h, w;
  };

  Squares(const Window& window, bool is_backward)
      : sweep_(checked(window), is_backward), walks_(sweep_.phases[0]) {}

  const Walks& walks() const { return walks_; }
  Index count() const { return sweep_.batch * sweep_.target[0] * down() * across(); }

  Place at(Index i) const {
    const Index plane = i / across() / down();
    return {plane / sweep_.target[0], plane % sweep_.target[0], i / across() % down() * 2, i % across() * 2};
  }

  void advance(Place& p) const {
    if ((p.w += 2) < sweep_.target[2]) return;
    if (p.w = 0, (p.h += 2) < sweep_.target[1]) return;
    if (p.h = 0, ++p.d < sweep_.target[0]) return;
    p.d = 0, p.image++;
  }

  // The numbers of a square's four results, or -1 for those past the edge.
  std::array<Index, 4> results(const Place& p) const {
    const auto& [depth, height, width] = sweep_.target;
    const Index first = ((p.image * depth + p.d) * height + p.h) * width + p.w;
    const bool right = p.w + 1 < width, below = p.h + 1 < height;
    return {first, right ? first + 1 : -1, below ? first + width : -1,
            right && below ? first + width + 1 : -1};
  }

  // Transforms `count` channels of the cells that a square reads with one tap of the first axis.
  void read(const Place& p, Index tap, const float* source, Index channels, Index count, float* to,
            Index spacing) const {
    const auto& [depth, height, width] = sweep_.source;
    const Index d = walks_[0].source[p.d] + tap * walks_[0].reach, h = walks_[1].source[p.h],
                w = walks_[2].source[p.w];
    const Index first = (((p.image * depth + d) * height + h) * width + w) * channels,
                line = width * channels;
    auto each = [&](auto has) GRAPHKIT_INLINED {
      for_vectors(count, [&](Index c, int lanes) GRAPHKIT_INLINED {
        Vector v[kPoints];
        GRAPHKIT_UNROLL for (int i = 0; i < kPoints; i++) {
          v[i] = has(i / 4, i % 4) ? load(source + (first + i / 4 * line + i % 4 * channels + c), lanes)
                                   : Vector{};
        }
        transform<of_cells<1>, of_cells<4>, 4, 4>(v);
        store_points(to + c, spacing, v);
      });
    };
    if (is_inside(d, depth) && is_inside(h, height - 3) && is_inside(w, width - 3)) {
      each([](int, int) { return true; });
    } else {
      unsigned rows = 0, columns = 0;
      for (int i = 0; i < 4; i++) {
        rows |= (is_inside(d, depth) && is_inside(h + i, height)) << i;
        columns |= is_inside(w + i, width) << i;
      }
      each([=](int i, int j) { return rows >> i & columns >> j & 1; });
    }
  }

 private:
  static const Window& checked(const Window& window) {
    for (const Slide& s : {window.slides[1], window.slides[2]}) {
      require(s.taps == 3 && s.stride == 1 && s.dilation == 1, "the filter must be 3 by 3, with no gaps");
    }
    require(window.slides[0].stride == 1, "the strides must be 1");
    return window;
  }

  Index down() const { return ceil_div(sweep_.target[1], 2); }
  Index across() const { return ceil_div(sweep_.target[2], 2); }

  const Sweep sweep_;
  const Walks walks_;
};

Index depth_of(const Convolution& c) { return product({c.window.slides[0].taps, c.depth()}); }
Index packed_size(const Convolution& c) {
  require(!c.in_pairs, "the transforms need float32");
  return product({kPoints, depth_of(c), round_up(c.columns(), kLine)});
}

// For each panel and then each point, the rows of the transformed filter.
void transform_filter(const Convolution& c, const Squares& squares, const float* w, float* packed,
                      const Threads& threads) {
  constexpr Index kBand = 32;
  const Factor filter = c.filter(w, squares.walks());
  const Panels panels(c.columns());
  const Index depth = depth_of(c), bands = ceil_div(c.depth(), kBand), layers = c.window.slides[0].taps;
  threads.share(
      panels.count() * layers * bands, 25 * kMove * kBand * panels.widest(), [&](Index begin, Index end) {
        Scratch taps(9 * kBand * panels.widest());
        for (Index i = begin; i < end; i++) {
          const Index panel = i / bands / layers, layer = i / bands % layers, first = i % bands * kBand;
          const Index rows = std::min(kBand, c.depth() - first), width = panels.width(panel),
                      size = rows * width;
          for (Index tap = 0; tap < 9; tap++) {
            pack_block(filter, (layer * 9 + tap) * c.depth() + first, rows, panel, 1, rows,
                       taps.data() + tap * size);
          }
          float* to = packed + kPoints * depth * panels.start(panel) + (layer * c.depth() + first) * width;
          for (Index j = 0; j < size; j += kLanes) {
            Vector v[kPoints] = {};
            GRAPHKIT_UNROLL for (int tap = 0; tap < 9; tap++) v[tap / 3 * 4 + tap % 3] =
                load(taps.data() + tap * size + j);
            transform<of_taps<1>, of_taps<4>, 3, 4>(v);
            store_points(to + j, depth * width, v);
          }
        }
      });
}

const Kernel pack_winograd("pack_winograd", [](Call& call) {
  const Convolution c = Convolution::read(call);
  const float* w = call.input({c.window.taps(), c.depth(), c.columns()});
  float* packed = call.output({packed_size(c)});
  transform_filter(c, Squares(c.window, c.is_backward), w, packed, call.threads);
});

void write_results(const std::array<Index, 4>& results, const float* points, Index spacing, Index start,
                   Index count, Index columns, const Epilogue epilogue, float* target) {
  for_vectors(count, [&](Index j, int lanes) GRAPHKIT_INLINED {
    Vector v[kPoints];
    load_points(v, points + j, spacing);
    transform<to_results<1>, to_results<4>, 4, 2>(v);
    GRAPHKIT_UNROLL for (int i = 0; i < 4; i++) {
      const Index at = results[i] * columns + start + j;
      if (results[i] >= 0) store(target + at, epilogue(v[i / 2 * 4 + i % 2], at, start + j, lanes), lanes);
    }
  });
}

const Kernel winograd("winograd", [](Call& call) {
  const Convolution c = Convolution::read(call);
  const Convolution::Operands given = c.operands(call, packed_size(c));

  const Squares squares(c.window, c.is_backward);
  Scratch transformed(given.is_packed ? 0 : packed_size(c));
  if (!given.is_packed) transform_filter(c, squares, given.filter, transformed.data(), call.threads);
  const float* filter = given.is_packed ? given.filter : transformed.data();

  // A filter that does not stay in the cache is read again for each block, so the blocks are then large.
  const Panels panels(c.columns());
  const Index depth = depth_of(c), row = round_up(depth + kLanes - 1, kLanes), widest = panels.widest();
  const bool is_cached = 4 * packed_size(c) <= 3 * block_bytes() / 2;
  const Index fitting = 2 * block_bytes() / (4 * kPoints * (row + widest));
  const Index most =
      is_cached ? (depth > 64 ? 2 : 3) * panels.rows() : std::clamp<Index>(fitting, 54, kMostSquares);
  const Index blocks = ceil_div(squares.count(), most), block_size = ceil_div(squares.count(), blocks);
  const double work = double(squares.count()) * packed_size(c);
  const Index groups = std::min(panels.count(), ceil_div(ceil_div(call.threads.tasks_for(work), 2), blocks));
  const Index cell_spacing = spaced(block_size * row), sum_spacing = spaced(block_size * widest);
  const auto a_rows = multiples(block_size, row), c_rows = multiples(block_size, widest),
             a_depth = multiples(depth, 1);

  call.threads.share(blocks * groups, work / (blocks * groups), [&](Index begin, Index end) {
    Scratch cells(kPoints * cell_spacing), sums(kPoints * sum_spacing);
    for (Index task = begin; task < end; task++) {
      const Index first = squares.count() * (task / groups) / blocks, group = task % groups;
      const Index count = squares.count() * (task / groups + 1) / blocks - first;
      Squares::Place place = squares.at(first);
      for (Index i = 0; i < count; i++, squares.advance(place)) {
        for (Index tap = 0; tap < squares.walks()[0].taps; tap++) {
          squares.read(place, tap, given.source, c.depth(), c.depth(),
                       cells.data() + i * row + tap * c.depth(), cell_spacing);
        }
      }
      for (Index panel = panels.count() * group / groups; panel < panels.count() * (group + 1) / groups;
           panel++) {
        const Index start = panels.start(panel), width = panels.width(panel);
        for (Index p = 0; p < kPoints; p++) {
          const float* b = filter + (kPoints * start + p * width) * depth;
          Panel view = {b, width, width, 0};
          if (!is_cached) {
            view.ahead = Ahead::adjacent(b + width * depth, width, depth, ceil_div(count, panels.rows()));
          }
          multiply({count,
                    depth,
                    cells.data() + p * cell_spacing,
                    a_rows.data(),
                    a_depth.data(),
                    sums.data() + p * sum_spacing,
                    c_rows.data(),
                    {}},
                   &view, 1, panels.rows());
        }
        place = squares.at(first);
        for (Index i = 0, used = panels.columns(panel); i < count; i++, squares.advance(place)) {
          write_results(squares.results(place), sums.data() + i * widest, sum_spacing, start, used,
                        c.columns(), given.epilogue, given.target);
        }
      }
    }
  });
});

void read_results(const std::array<Index, 4>& results, const float* g, Index features, Index count, float* to,
                  Index spacing) {
  for_vectors(count, [&](Index j, int lanes) GRAPHKIT_INLINED {
    Vector v[kPoints] = {};
    GRAPHKIT_UNROLL for (int i = 0; i < 4; i++) {
      if (results[i] >= 0) v[i / 2 * 4 + i % 2] = load(g + results[i] * features + j, lanes);
    }
    transform<of_results<1>, of_results<4>, 2, 4>(v);
    store_points(to + j, spacing, v);
  });
}

// A task sums one part of the squares, for a band of channels and a panel of features.
const Kernel filter_gradient("winograd_filter_gradient", [](Call& call) {
  constexpr Index kSquares = 48, kBand = 64;
  const Window window = Window::read(call);
  const Index features = call.size(), channels = window.channels, layers = window.slides[0].taps;
  const float* x = call.input({window.cells(), channels});
  const float* g = call.input({window.places(), features});
  float* gradient = call.output({window.taps(), channels, features});

  const Squares squares(window, false);
  const Panels panels(features);
  const Index bands = ceil_div(channels, kBand), pieces = layers * bands * panels.count();
  const Index row = round_up(std::min(channels, kBand), kLanes), widest = panels.widest();
  const Index size = window.taps() * channels * features;
  const Index tasks = call.threads.tasks_for(2. * squares.count() * size);
  const Index parts = std::min(ceil_div(tasks, pieces), ceil_div(squares.count(), kSquares));
  Scratch partial(parts > 1 ? parts * size : 0);
  const Index cell_spacing = spaced(kSquares * row), g_spacing = spaced(kSquares * widest);
  const Index sum_spacing = spaced(row * widest);
  const auto a_rows = multiples(row, 1), a_depth = multiples(kSquares, row), c_rows = multiples(row, widest);

  call.threads.run(parts * pieces, [&](Index task) {
    const Index part = task / pieces, panel = task % panels.count(), band = task / panels.count() % bands;
    const Index layer = task % pieces / panels.count() / bands,
                rows = std::min(kBand, channels - band * kBand);
    const Index start = panels.start(panel), width = panels.width(panel), used = panels.columns(panel);
    const Index begin = squares.count() * part / parts, end = squares.count() * (part + 1) / parts;
    Scratch cells(kPoints * cell_spacing), results(kPoints * g_spacing), sums(kPoints * sum_spacing);
    Squares::Place place = squares.at(begin);
    for (Index first = begin; first < end; first += kSquares) {
      const Index count = std::min(kSquares, end - first);
      for (Index i = 0; i < count; i++, squares.advance(place)) {
        squares.read(place, layer, x + band * kBand, channels, rows, cells.data() + i * row, cell_spacing);
        read_results(squares.results(place), g + start, features, used, results.data() + i * width,
                     g_spacing);
      }
      for (Index p = 0; p < kPoints; p++) {
        const Panel view = {results.data() + p * g_spacing, width, width, 0};
        Block block = {rows,
                       count,
                       cells.data() + p * cell_spacing,
                       a_rows.data(),
                       a_depth.data(),
                       sums.data() + p * sum_spacing,
                       c_rows.data(),
                       {}};
        if (first != begin) block.epilogue.addend = block.c;
        multiply(block, &view, 1, panels.rows());
      }
    }
    float* to = (parts > 1 ? partial.data() + part * size : gradient) + start;
    for (Index i = 0; i < rows; i++) {
      for_vectors(used, [&](Index j, int lanes) {
        Vector v[kPoints];
        load_points(v, sums.data() + i * widest + j, sum_spacing);
        transform<to_taps<1>, to_taps<4>, 4, 3>(v);
        GRAPHKIT_UNROLL for (int tap = 0; tap < 9; tap++) {
          store(to + ((layer * 9 + tap) * channels + band * kBand + i) * features + j,
                v[tap / 3 * 4 + tap % 3], lanes);
        }
      });
    }
  });
  if (parts > 1) {
    add_parts(partial.data(), parts, features, gradient, {{size / features, features}}, 0, {}, call.threads);
  }
});

}  // namespace
}  // namespace graphkit
