// Ops that reduce along axes. The order of a sum follows from the shape alone.
#include <limits>

#include "step.h"

namespace graphkit {
namespace {

// As in backends/native/executor/ops.py.
enum class Reduction { kSum, kMean, kProduct, kMaximum, kMinimum, kAll, kAny };

constexpr Index kLongestRun = 256;  // The terms that one running sum takes, which bounds its error.
constexpr Index kWidth = 16, kMostColumns = 1024;

template <class T, class Merge>
GRAPHKIT_INLINE T reduce_row(const T* x, Index count, T start, Merge merge) {
  Index i = 0;
  if (count >= kWidth) {
    T lanes[kWidth];
    std::copy_n(x, kWidth, lanes);
    for (Index j = 0; j < kWidth; j++) lanes[j] = merge(start, lanes[j]);
    for (i = kWidth; i + kWidth <= count; i += kWidth) {
      _Pragma("GCC unroll 1") for (Index j = 0; j < kWidth; j++) lanes[j] = merge(lanes[j], x[i + j]);
    }
    GRAPHKIT_UNROLL for (Index half = kWidth / 2; half; half /= 2) {
      for (Index j = 0; j < half; j++) lanes[j] = merge(lanes[j], lanes[j + half]);
    }
    start = lanes[0];
  }
  for (; i < count; i++) start = merge(start, x[i]);
  return start;
}

// Short rows are taken several at a time, so that they fill vectors.
template <class T, class Merge>
void reduce_columns(const T* __restrict x, Index rows, Index pitch, Index width, T* __restrict y, T start,
                    Merge merge) {
  std::fill_n(y, width, start);
  if (pitch < kWidth && rows >= 4 * kWidth) {
    T wide[kWidth * kWidth];
    reduce_columns(x, rows / kWidth, kWidth * pitch, kWidth * pitch, wide, start, merge);
    reduce_columns(wide, kWidth, pitch, pitch, y, start, merge);
    x += rows / kWidth * kWidth * pitch, rows %= kWidth;
  }
  for (Index i = 0; i < rows; i++) {
    for (Index j = 0; j < width; j++) y[j] = merge(y[j], x[i * pitch + j]);
  }
}

// Reduces the middle axis of [outer, count, inner].
template <class T, class Merge>
Tensor reduce_middle(Step& s, const Tensor& x, Index outer, Index count, Index inner, T start, Merge merge) {
  const Index run = inner < kWidth ? kLongestRun * kWidth : kLongestRun;
  const Index parts = std::max<Index>(1, ceil_div(count, run)), bands = ceil_div(inner, kMostColumns);
  const Tensor y = Tensor::empty(x.type, {outer, parts, inner});
  s.expect(x.size());
  const double work = kMove * std::min(count, run) * std::min(inner, kMostColumns);
  s.threads.share(outer * parts * bands, work, [&](Index begin, Index end) {
    if (inner == 1 && parts == 1) {
      for (Index i = begin; i < end; i++)
        y.as<T>()[i] = reduce_row(x.as<T>() + i * count, count, start, merge);
      return;
    }
    for (Index task = begin; task < end; task++) {
      const Index part = task / bands, top = part % parts * run, left = task % bands * kMostColumns;
      const T* from = x.as<T>() + (part / parts * count + top) * inner + left;
      const Index rows = std::min(run, count - top), width = std::min(kMostColumns, inner - left);
      T* to = y.as<T>() + part * inner + left;
      inner == 1 ? void(*to = reduce_row(from, rows, start, merge))
                 : reduce_columns(from, rows, inner, width, to, start, merge);
    }
  });
  return parts == 1 ? y : reduce_middle(s, y, outer, parts, inner, start, merge);
}

// NaN is skipped by a maximum and a minimum.
Tensor reduce_middle(Step& s, const Tensor& x, Index outer, Index count, Index inner, Reduction how) {
  Tensor y;
  const auto with = [&](auto start, auto merge) {
    y = reduce_middle(s, x, outer, count, inner, start, merge);
  };
  if (how >= Reduction::kAll) {
    require(x.type == Type::kBool, "the type must be bool");
    how == Reduction::kAll ? with(uint8_t{1}, [](uint8_t a, uint8_t b) -> uint8_t { return a & b; })
                           : with(uint8_t{0}, [](uint8_t a, uint8_t b) -> uint8_t { return a | b; });
    return y;
  }
  for_numbers(x.type, [&](auto zero) {
    using T = decltype(zero);
    using Limits = std::numeric_limits<T>;
    const T most = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T least = Limits::has_infinity ? -most : Limits::min();
    switch (how) {
      case Reduction::kProduct: return with(T{1}, [](T a, T b) { return a * b; });
      case Reduction::kMaximum: return with(least, [](T a, T b) { return b > a ? b : a; });
      case Reduction::kMinimum: return with(most, [](T a, T b) { return b < a ? b : a; });
      default: return with(T{0}, [](T a, T b) { return a + b; });
    }
  });
  return y;
}

// `chosen` has a bit for each axis. The result is dense, and its shape is for the caller to set.
Tensor reduce(Step& s, Tensor x, int chosen, Reduction how) {
  const Sizes shape = x.shape;
  for (Index end = shape.rank(), inner = 1; end > 0;) {
    Index first = end;
    while (first > 0 && (chosen >> (first - 1) & 1 || shape[first - 1] == 1)) first--;
    const Index count = shape.part(first, end).volume();
    if (count != 1) x = reduce_middle(s, x, shape.part(0, first).volume(), count, inner, how);
    end = first - 1;
    if (end >= 0) inner *= shape[end];
  }
  return x;
}

struct Reduced {
  int chosen = 0;
  Sizes kept, given;  // The result's shape with the axes kept, and as the op gives it.
  Index count = 1;

  Reduced(const Sizes& shape, const Sizes& axes, bool keeps_axes) : kept(shape) {
    for (Index axis : axes) chosen |= 1 << axis_in(axis, shape.rank());
    for (int axis = 0; axis < shape.rank(); axis++) {
      if (chosen >> axis & 1) count *= std::exchange(kept[axis], 1);
      if (keeps_axes || !(chosen >> axis & 1)) given.push_back(kept[axis]);
    }
  }
};

Tensor divided(Step& s, const Tensor& x, Index count) {
  const Tensor y = s.allocate(x.type, x.shape);
  for_floats(x.type, [&](auto zero) {
    using T = decltype(zero);
    std::transform(x.as<T>(), x.as<T>() + x.size(), y.as<T>(),
                   [divisor = T(count)](T v) { return v / divisor; });
  });
  return y;
}

const Op reduction("Reduce", [](Step& s) {
  const Reduced reduced(s.array(0).shape, s.axes(1), s.attr(1));
  const Reduction how = Reduction(s.attr(0));
  const Tensor y = reduce(s, s.dense(0), reduced.chosen, how).reshaped(reduced.given);
  s.give(how == Reduction::kMean ? divided(s, y, reduced.count) : y);
});

const Op unreduce("Unreduce", [](Step& s) {
  const Sizes shape = s.sizes(1);
  const Reduced reduced(shape, s.axes(2), s.attr(0));
  require(s.array(0).shape == reduced.given, "the input is not the reduction's result");
  Tensor x = s.attr(1) ? divided(s, s.dense(0), std::max<Index>(reduced.count, 1)) : s.array(0);
  for (int axis = 0; axis < shape.rank() && !s.attr(0); axis++) {
    if (reduced.chosen >> axis & 1) x = x.expanded(axis);
  }
  s.give(x.broadcast_to(shape));
});

const Op sum_to_shape("SumToShape", [](Step& s) {
  const Sizes given = s.array(0).shape, shape = s.sizes(1);
  if (given == shape) return s.give(s.array(0));
  require(broadcast(shape, given) == given, "the shape does not broadcast to the input's");
  int chosen = 0;
  for (int axis = 0, own = shape.rank() - given.rank(); axis < given.rank(); axis++, own++) {
    chosen |= (own < 0 || shape[own] != given[axis]) << axis;
  }
  s.give(reduce(s, s.dense(0), chosen, Reduction::kSum).reshaped(shape));
});

const Op bias_gradient("BiasAddGrad", [](Step& s) {
  const Tensor g = s.dense(0);
  require(g.rank() >= 2, "the input must have channels");
  const Index axis = axis_in(s.attr(0), g.rank());
  s.give(reduce(s, g, ~(1 << axis), Reduction::kSum).reshaped({g.shape[axis]}));
});

// The attributes are whether it is a product, exclusive and reversed.
const Op scan("Scan", [](Step& s) {
  const Tensor x = s.dense(0), y = s.allocate(x.type, x.shape);
  const Index axis = axis_in(s.integer(1), x.rank()), count = x.shape[axis],
              inner = x.shape.from(axis + 1).volume();
  for_numbers(x.type, [&, multiplies = s.attr(0) != 0](auto zero) {
    using T = decltype(zero);
    const Index step = s.attr(2) ? -inner : inner, lag = s.attr(1) ? step : 0;
    s.threads.share(x.size() ? x.shape.part(0, axis).volume() : 0, 4 * kMove * count * inner,
                    [&](Index begin, Index end) {
                      for (Index line = begin; line < end; line++) {
                        Index at = (line * count + (step < 0 ? count - 1 : 0)) * inner;
                        const auto merge = [=](T a, T b) { return multiplies ? a * b : a + b; };
                        for (Index j = at; j < at + inner; j++)
                          y.as<T>()[j] = lag ? T(multiplies) : merge(multiplies, x.as<T>()[j]);
                        for (Index i = 1; i < count; i++) {
                          at += step;
                          for (Index j = at; j < at + inner; j++)
                            y.as<T>()[j] = merge(y.as<T>()[j - step], x.as<T>()[j - lag]);
                        }
                      }
                    });
  });
  s.give(y);
});

// Of equal elements the first wins, and NaN counts as the worst.
const Op position("ArgMax", [](Step& s) {
  const Tensor x = s.dense(0);
  const Index axis = axis_in(s.integer(1), x.rank()), count = x.shape[axis],
              inner = x.shape.from(axis + 1).volume();
  require(count, "the axis is empty");
  Sizes shape = x.shape;
  shape.erase(axis);
  std::vector<Index> places(shape.volume());
  s.expect(x.size());
  for_numbers(x.type, [&, is_least = s.attr(1) != 0](auto zero) {
    using T = decltype(zero);
    using Limits = std::numeric_limits<T>;
    s.threads.share(places.size(), 4 * kMove * count, [&](Index begin, Index end) {
      for (Index i = begin; i < end; i++) {
        const T* line = x.as<T>() + i / inner * count * inner + i % inner;
        T best = *line == *line ? *line : is_least ? Limits::infinity() : -Limits::infinity();
        for (Index j = 1; j < count; j++) {
          if (is_least ? line[j * inner] < best : line[j * inner] > best)
            best = line[j * inner], places[i] = j;
        }
      }
    });
  });
  const Tensor y = Tensor::empty(s.type(0), shape);
  for_integers(y.type, [&](auto zero) { std::copy(places.begin(), places.end(), y.as<decltype(zero)>()); });
  s.give(y);
});

}  // namespace
}  // namespace graphkit
