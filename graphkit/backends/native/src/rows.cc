// A formula with sums along the rows of a matrix, such as a layer normalization, a few rows at a time.
#include "formula.h"
#include "scratch.h"

namespace graphkit {
namespace {

constexpr Index kBlock = 512;  // The elements that each step takes at once, unless one row has more.

// Whether a value differs from row to row, and from column to column.
struct Varies {
  bool down, across;

  static Varies read(Call& call) { return {call.flag(), call.flag()}; }
};

// A value for one block. One that does not vary across has a whole vector for each row.
struct View {
  float* data;
  Index pitch, mask;

  GRAPHKIT_INLINE float* at(Index row, Index column) const { return data + row * pitch + (column & mask); }
};

void sum_rows(const View x, const View out, Index rows, Index columns) {
  for (Index i = 0; i < rows; i++) {
    Vector sum = {};
    for_vectors(columns, [&](Index j, int lanes) GRAPHKIT_INLINED { sum += load(x.at(i, j), lanes); });
    store(out.at(i, 0), splat(sum_of(sum)));
  }
}

void apply(Operation operation, const View a, const View b, const View out, Index rows, Index columns) {
  dispatch(operation, [=](auto function) GRAPHKIT_INLINED {
    for (Index i = 0; i < rows; i++) {
      for_vectors(columns, [&](Index j, int lanes) GRAPHKIT_INLINED {
        store(out.at(i, 0) + j, function(load(a.at(i, j), lanes), load(b.at(i, j), lanes)), lanes);
      });
    }
  });
}

struct Array {
  float* data;
  Varies varies;
  Index value;
};

const Kernel formula("rows", [](Call& call) {
  const Index rows = call.size(), columns = call.size(), pitch = round_up(columns, kLanes);
  std::vector<Array> inputs(call.integer(1, kMostValues));
  std::vector<bool> is_wide;
  for (Array& input : inputs) {
    const Varies varies = Varies::read(call);
    const float* data = call.input({varies.down ? rows : 1, varies.across ? columns : 1});
    input = {const_cast<float*>(data), varies, Index(is_wide.size())};
    is_wide.push_back(varies.across);
  }
  const std::vector<Step> steps = read_steps(call, inputs.size(), Operation::kSum);
  for (const Step& step : steps) {
    is_wide.push_back(step.operation != Operation::kSum && (is_wide[step.a] || is_wide[step.b]));
  }
  const Index count = is_wide.size(), height = std::clamp<Index>(kBlock / pitch, 1, rows);
  std::vector<Array> outputs(call.integer(1, kMostValues));
  for (Array& output : outputs) {
    const Varies varies = {true, call.flag()};
    output = {call.output({rows, varies.across ? columns : 1}), varies, call.integer(0, count - 1)};
  }

  const double work = height * pitch * (kMove * outputs.size() + 4 * count);
  call.threads.share(ceil_div(rows, height), work, [&](Index begin, Index end) {
    Scratch blocks(product({count, height, pitch + kLine}));
    View views[kMostValues];
    float* next = blocks.data();
    for (Index i = 0; i < count; next += height * views[i++].pitch) {
      views[i] = is_wide[i] ? View{next, pitch, -1} : View{next, kLanes, 0};
    }
    for (Index top = begin * height; top < std::min(rows, end * height); top += height) {
      const Index used = std::min(height, rows - top);
      for (const auto& [data, varies, value] : inputs) {
        if (varies.across) {
          views[value] = {data + top * columns * varies.down, columns * varies.down, -1};
        } else {
          for (Index i = 0; i < used; i++) store(views[value].at(i, 0), splat(data[(top + i) * varies.down]));
        }
      }
      const View* out = views + inputs.size();
      for (const auto& [operation, a, b] : steps) {
        if (operation == Operation::kSum) {
          sum_rows(views[a], *out, used, columns);
        } else {
          apply(operation, views[a], views[b], *out, used, out->mask ? columns : kLanes);
        }
        out++;
      }
      for (const Array& output : outputs) {
        const Index width = output.varies.across ? columns : 1;
        const View from = views[output.value];
        for (Index i = 0; i < used; i++) {
          for_vectors(width, [&, to = output.data + (top + i) * width](Index j, int lanes)
                                 GRAPHKIT_INLINED { store(to + j, load(from.at(i, j), lanes), lanes); });
        }
      }
    }
  });
});

}  // namespace
}  // namespace graphkit
