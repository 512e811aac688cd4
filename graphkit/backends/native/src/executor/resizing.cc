// Resizing and its gradient, as ops/resizing.py defines them. Unless an op says otherwise, the attributes are
// whether it is bilinear or takes the nearest neighbour, `align_corners` and `half_pixel_centers`.
#include <cmath>

#include "../scratch.h"
#include "step.h"

namespace graphkit {
namespace {

struct Tap {
  Index low, high;
  float share;  // Of `high`.
};

std::vector<Tap> taps_for(const Step& s, Index size, Index count) {
  const bool aligns = s.attr(1);
  require(size > 0 && count > 0 && std::max(size, count) < 1 << 24 && !(aligns && s.attr(2)), "bad sizes");
  const float scale = aligns && count > 1 ? float(size - 1) / float(count - 1) : float(size) / float(count);
  const float shift = s.attr(2) ? .5f : 0;
  const auto inside = [&](double place) { return std::clamp<Index>(Index(place), 0, size - 1); };
  std::vector<Tap> taps;
  for (Index i = 0; i < count; i++) {
    const float centre = rounded((float(i) + shift) * scale), place = centre - shift;
    const Index nearest = inside(std::floor(centre + .5 * aligns));
    taps.push_back(s.attr(0)
                       ? Tap{inside(std::floor(place)), inside(std::ceil(place)), place - std::floor(place)}
                       : Tap{nearest, nearest, 0});
  }
  return taps;
}

// It rounds as TensorFlow does, since those who cast the result to bytes see a last bit.
GRAPHKIT_INLINE Vector between(Vector low, Vector high, float share) {
  return low + rounded((high - low) * share);
}

template <class T>
void blend_across(const T* row, Index width, const std::vector<Tap>& taps, Index channels, float* out) {
  using Four = float __attribute__((vector_size(16), aligned(4)));
  for (const auto& [low, high, share] : taps) {
    const T *a = row + low * channels, *b = row + high * channels;
    if (channels == kColours && high + 1 < width) {  // The next pixel's result covers the fourth lane.
      const Four first = {float(a[0]), float(a[1]), float(a[2]), float(a[3])};
      const Four second = {float(b[0]), float(b[1]), float(b[2]), float(b[3])};
      *reinterpret_cast<Four*>(out) = first + rounded((second - first) * share);
    } else if constexpr (std::is_same_v<T, float>) {
      for_vectors(channels, [&, share = share](Index c, int lanes) GRAPHKIT_INLINED {
        store(out + c, between(load(a + c, lanes), load(b + c, lanes), share), lanes);
      });
    } else {
      for (Index c = 0; c < channels; c++)
        out[c] = float(a[c]) + rounded((float(b[c]) - float(a[c])) * share);
    }
    out += channels;
  }
}

const Op resize("Resize", [](Step& s) {
  const Tensor x = s.dense(0);
  const Sizes size = s.sizes(1);
  require(x.rank() == 4 && size.rank() == 2 && x.size(), "the input must be images");
  require(!s.attr(0) || x.type == Type::kFloat32 || x.type == Type::kUint8,
          "the images must be floats or bytes");
  const std::vector<Tap> down = taps_for(s, x.shape[1], size[0]), across = taps_for(s, x.shape[2], size[1]);
  const Index channels = x.shape[3], width = product({size[1], channels}),
              bytes = channels * bytes_of(x.type);
  const Tensor y = s.allocate(s.attr(0) ? Type::kFloat32 : x.type, {x.shape[0], size[0], size[1], channels});
  s.threads.share(x.shape[0] * size[0], 8 * kMove * width, [&](Index begin, Index end) {
    const Scratch lines(2 * (width + 1));
    Index held[2] = {-1, -1};
    // A line of the source, resized across. Neighbouring lines of the result share those.
    const auto line = [&](Index number) {
      float* out = lines.data() + number % 2 * (width + 1);
      if (std::exchange(held[number % 2], number) == number) return out;
      const Index start = number * x.shape[2] * channels;
      x.type == Type::kUint8 ? blend_across(x.as<uint8_t>() + start, x.shape[2], across, channels, out)
                             : blend_across(x.as() + start, x.shape[2], across, channels, out);
      return out;
    };
    for (Index i = begin; i < end; i++) {
      const Tap& tap = down[i % size[0]];
      const Index top = i / size[0] * x.shape[1];
      if (s.attr(0)) {
        const float *low = line(top + tap.low), *high = line(top + tap.high);
        for_vectors(width, [&](Index j, int lanes) GRAPHKIT_INLINED {
          store(y.as() + i * width + j, between(load(low + j, lanes), load(high + j, lanes), tap.share),
                lanes);
        });
      } else {
        const char* row = x.data + (top + tap.low) * x.shape[2] * bytes;
        for (Index j = 0; j < size[1]; j++)
          std::copy_n(row + across[j].low * bytes, bytes, y.data + (i * size[1] + j) * bytes);
      }
    }
  });
  s.give(y);
});

// Each result is the mean of the cells that it covers, in part or whole. The attribute is `align_corners`.
const Op resize_by_area("ResizeArea", [](Step& s) {
  const Tensor x = s.dense(0, Type::kFloat32);
  const Sizes size = s.sizes(1);
  require(x.rank() == 4 && size.rank() == 2 && x.size() && size.volume(), "the input must be images");
  const Index channels = x.shape[3], line = x.shape[2] * channels;
  const Tensor y = s.zeros(x.type, {x.shape[0], size[0], size[1], channels});
  const auto for_cells = [&](int axis, Index i, auto visit) {
    const Index total = x.shape[1 + axis], count = size[axis], corners = s.attr(0) && count > 1;
    const float scale = float(total - corners) / float(count - corners);
    const float start = rounded(float(i) * scale), stop = rounded(float(i + 1) * scale);
    for (Index cell = Index(start); float(cell) < stop; cell++) {
      visit(std::min(cell, total - 1),
            (std::min(float(cell + 1), stop) - std::max(float(cell), start)) / scale);
    }
  };
  require(x.shape[1] > 1 && x.shape[2] > 1 && x.size() + y.size() < Index{1} << 40, "the scale may be 0");
  s.expect(x.size());
  s.threads.share(x.shape[0] * size[0], 4 * kMove * (line + size[1] * channels), [&](Index begin, Index end) {
    std::vector<float> sums(line);
    for (Index i = begin; i < end; i++) {
      std::fill(sums.begin(), sums.end(), 0.f);
      for_cells(0, i % size[0], [&](Index cell, float weight) {
        const float* from = x.as() + (i / size[0] * x.shape[1] + cell) * line;
        for (Index k = 0; k < line; k++) sums[k] += weight * from[k];
      });
      for (Index j = 0; j < size[1]; j++) {
        for_cells(1, j, [&, to = y.as() + (i * size[1] + j) * channels](Index cell, float weight) {
          for (Index c = 0; c < channels; c++) to[c] += weight * sums[cell * channels + c];
        });
      }
    }
  });
  s.give(y);
});

const Op resize_gradient("ResizeGrad", [](Step& s) {
  const Tensor g = s.dense(0, Type::kFloat32);
  const Sizes size = s.sizes(1);
  require(g.rank() == 4 && size.rank() == 2, "the input must be images");
  const std::vector<Tap> down = taps_for(s, size[0], g.shape[1]), across = taps_for(s, size[1], g.shape[2]);
  const Index channels = g.shape[3];
  const Tensor y = s.zeros(Type::kFloat32, {g.shape[0], size[0], size[1], channels});
  s.expect(g.size());
  s.threads.share(g.shape[0], 8 * kMove * g.shape.from(1).volume(), [&](Index begin, Index end) {
    const float* from = g.as() + begin * g.shape.from(1).volume();
    const auto add = [&](Index row, Index column, float weight) {
      if (weight == 0) return;
      for_vectors(channels, [&, to = y.as() + (row * size[1] + column) * channels](Index c, int lanes) {
        store(to + c, load(to + c, lanes) + load(from + c, lanes) * weight, lanes);
      });
    };
    for (Index image = begin; image < end; image++) {
      for (const Tap& i : down) {
        for (const Tap& j : across) {
          for (const auto& [row, weight] : {std::pair{i.low, 1 - i.share}, {i.high, i.share}}) {
            add(image * size[0] + row, j.low, weight * (1 - j.share));
            add(image * size[0] + row, j.high, weight * j.share);
          }
          from += channels;
        }
      }
    }
  });
  s.give(y);
});

}  // namespace
}  // namespace graphkit
