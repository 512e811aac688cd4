// A window that slides over images of three axes, with the channels last. Fewer axes are given sizes of 1.
#pragma once

#include <array>
#include <numeric>

#include "call.h"

namespace graphkit {

// Along one axis. `Slide` in ops/nn/windows.py has the same fields.
struct Slide {
  Index size, out, taps, stride, dilation, before;
};

struct Line {
  Index start, step;
  Index operator[](Index i) const { return start + i * step; }
};

// Along one axis: the result at `target[i]` sums, over u, the source at `source[i] + u * reach` times the
// filter at `tap[u]`. Cells outside the source are zero.
struct Walk {
  Index count, taps;
  Line target, source, tap;
  Index reach;

  Index last() const { return source[count - 1] + (taps - 1) * reach; }
};

using Walks = std::array<Walk, 3>;
using Extent = std::array<Index, 3>;

inline Walk forward(const Slide& s) {
  return {s.out, s.taps, {0, 1}, {-s.before, s.stride}, {0, 1}, s.dilation};
}

// The gradient for the cells at `phase` plus a multiple of the stride, which the same few taps reach.
inline Walk backward(const Slide& s, Index phase) {
  const Index shared = std::gcd(s.stride, s.dilation), step = s.stride / shared;
  Index last = s.taps - 1;
  while (last >= 0 && (phase + s.before - last * s.dilation) % s.stride) last--;
  const Line source = {(phase + s.before - last * s.dilation) / s.stride, 1};
  return {ceil_div(s.size - phase, s.stride),
          last < 0 ? 0 : last / step + 1,
          {phase, s.stride},
          source,
          {last, -step},
          s.dilation / shared};
}

struct Window {
  Index batch, channels;
  std::array<Slide, 3> slides;

  static Window read(Call& call) {
    Window window = {call.size(), call.size(), {}};
    for (Slide& s : window.slides) {
      s = {call.size(), call.size(), call.size(), call.size(), call.size(), call.integer(0, Index{1} << 40)};
      product({s.out, s.stride});
      product({s.taps, s.dilation});
    }
    return window;
  }

  Extent extent(Index Slide::* field) const { return {slides[0].*field, slides[1].*field, slides[2].*field}; }
  Index volume(Index Slide::* field) const {
    return product({slides[0].*field, slides[1].*field, slides[2].*field});
  }
  Index cells() const { return product({batch, volume(&Slide::size)}); }
  Index places() const { return product({batch, volume(&Slide::out)}); }
  Index taps() const { return volume(&Slide::taps); }
};

// A convolution or the gradient for its input, as walks that together give each result once.
struct Sweep {
  Index batch;
  Extent source, target, filter;
  std::vector<Walks> phases;

  Sweep(const Window& window, bool is_backward)
      : batch(window.batch),
        source(window.extent(is_backward ? &Slide::out : &Slide::size)),
        target(window.extent(is_backward ? &Slide::size : &Slide::out)),
        filter(window.extent(&Slide::taps)) {
    const auto& [d, h, w] = window.slides;
    if (!is_backward) {
      phases.push_back({forward(d), forward(h), forward(w)});
      return;
    }
    for (Index i = 0; i < std::min(d.stride, d.size); i++) {
      for (Index j = 0; j < std::min(h.stride, h.size); j++) {
        for (Index k = 0; k < std::min(w.stride, w.size); k++) {
          phases.push_back({backward(d, i), backward(h, j), backward(w, k)});
        }
      }
    }
  }
};

// The distances between neighbours along the batch and each axis.
inline std::array<Index, 4> strides_of(const Extent& extent, Index channels) {
  return {product({extent[0], extent[1], extent[2], channels}), extent[1] * extent[2] * channels,
          extent[2] * channels, channels};
}

inline bool is_inside(Index place, Index size) { return place >= 0 && place < size; }

}  // namespace graphkit
