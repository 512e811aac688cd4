// Convolutions that keep the channels apart. They sum over no channels, so vectors run along those.
#include "contraction.h"
#include "scratch.h"
#include "window.h"

namespace graphkit {
namespace {

// The indices i below `count` for which `line[i]` and `line[i] + span` both lie inside `size`.
std::pair<Index, Index> inside(const Line& line, Index span, Index count, Index size) {
  const Index begin = std::min(count, ceil_div(std::max<Index>(0, -line.start), line.step));
  const Index room = size - span - line.start;
  return {begin, std::clamp(room > 0 ? ceil_div(room, line.step) : 0, begin, count)};
}

// Where a tap reads the source, from a result's first cell, and the filter.
struct Tap {
  Index source, filter, across;
};

struct Row {
  const float *source, *filter;
  float* target;
  Index channels, source_step, target_step;
};

template <int kPlaces>
void sum_taps(const Row& row, const Tap* taps, const Tap* end, Index from, Index to,
              const Epilogue epilogue) {
  const Index source_step = row.source_step, target_step = row.target_step;
  for_vectors(row.channels, [&](Index c, int lanes) GRAPHKIT_INLINED {
    Vector sums[kPlaces] = {};
    for (const Tap* tap = taps; tap != end; tap++) {
      const Vector weight = load(row.filter + tap->filter + c, lanes);
      const float* cells = row.source + (from + tap->source + c);
      GRAPHKIT_UNROLL for (int i = 0; i < kPlaces; i++) sums[i] +=
          load(cells + i * source_step, lanes) * weight;
    }
    GRAPHKIT_UNROLL for (int i = 0; i < kPlaces; i++) {
      const Index at = to + i * target_step + c;
      store(row.target + at, epilogue(sums[i], at, c, lanes), lanes);
    }
  });
}

Window read_plane(Call& call) {
  const Window window = Window::read(call);
  const Slide& s = window.slides[0];
  require(s.size == 1 && s.out == 1 && s.taps == 1 && s.before == 0, "the images must have two axes");
  return window;
}

const Kernel depthwise("depthwise", [](Call& call) {
  const Window window = read_plane(call);
  const bool is_backward = call.flag();
  const Index channels = window.channels, targets = is_backward ? window.cells() : window.places();
  const float* source = call.input({is_backward ? window.places() : window.cells(), channels});
  const float* filter = call.input({window.taps(), channels});
  const Epilogue epilogue = Epilogue::read(call, targets, channels);
  float* target = call.output({targets, channels});

  const Sweep sweep(window, is_backward);
  const Index height = sweep.target[1], width = sweep.target[2];
  call.threads.share(sweep.batch * height, 3 * kMove * width * channels, [&](Index begin, Index end) {
    std::vector<Tap> taps, kept;
    for (Index line = begin; line < end; line++) {
      for (const auto& [_, down, across] : sweep.phases) {
        if (line % height % down.target.step != down.target.start) continue;
        const Index h = down.source[line % height / down.target.step];
        taps.clear();
        for (Index u = 0; u < down.taps; u++) {
          if (!is_inside(h + u * down.reach, sweep.source[1])) continue;
          const Index first = (line / height * sweep.source[1] + h + u * down.reach) * sweep.source[2];
          for (Index v = 0; v < across.taps; v++) {
            const Index tap = down.tap[u] * sweep.filter[2] + across.tap[v], reach = v * across.reach;
            taps.push_back({(first + reach) * channels, tap * channels, reach});
          }
        }
        const Row row = {
            source, filter, target, channels, across.source.step * channels, across.target.step * channels};
        const auto [left, right] =
            inside(across.source, (across.taps - 1) * across.reach, across.count, sweep.source[2]);
        for (Index i = 0; i < across.count;) {
          auto sum = [&, w = across.source[i], to = line * width + across.target[i]](auto kernel,
                                                                                     auto& used) {
            kernel(row, used.data(), used.data() + used.size(), w * channels, to * channels, epilogue);
          };
          if (i >= left && i + 6 <= right) {
            sum(sum_taps<6>, taps), i += 6;
          } else if (i >= left && i + 2 <= right) {
            sum(sum_taps<2>, taps), i += 2;
          } else {
            kept.clear();
            for (const Tap& tap : taps) {
              if (is_inside(across.source[i] + tap.across, sweep.source[2])) kept.push_back(tap);
            }
            sum(sum_taps<1>, kept), i++;
          }
        }
      }
    }
  });
});

// Adds the products of `count` cells, which lie `step` apart, with as many adjacent gradients.
void add_products(const float* x, Index step, const float* g, Index count, Index channels, float* sums) {
  constexpr int kVectors = 4;
  Index c = 0;
  for (; c + kVectors * kLanes <= channels; c += kVectors * kLanes) {
    Vector sum[kVectors] = {};
    for (Index i = 0; i < count; i++) {
      GRAPHKIT_UNROLL for (int j = 0; j < kVectors; j++) {
        sum[j] += load(x + i * step + c + j * kLanes) * load(g + i * channels + c + j * kLanes);
      }
    }
    GRAPHKIT_UNROLL for (int j = 0; j < kVectors; j++) {
      store(sums + c + j * kLanes, load(sums + c + j * kLanes) + sum[j]);
    }
  }
  for_vectors(channels - c, [&](Index j, int lanes) GRAPHKIT_INLINED {
    auto term = [&](Index i) {
      return load(x + i * step + c + j, lanes) * load(g + i * channels + c + j, lanes);
    };
    Vector even = count % 2 ? term(count - 1) : Vector{}, odd = {};
    for (Index i = 0; i + 1 < count; i += 2) even += term(i), odd += term(i + 1);
    store(sums + c + j, load(sums + c + j, lanes) + (even + odd), lanes);
  });
}

const Kernel filter_gradient("depthwise_filter_gradient", [](Call& call) {
  const Window window = read_plane(call);
  const Index channels = window.channels, size = product({window.taps(), channels});
  const float* x = call.input({window.cells(), channels});
  const float* g = call.input({window.places(), channels});
  float* gradient = call.output({size});

  const Slide &down = window.slides[1], &across = window.slides[2];
  const Index lines = window.batch * down.out;
  const Index parts = std::min(lines, call.threads.tasks_for(4. * window.places() * size));
  Scratch partial(parts * size);
  call.threads.run(parts, [&](Index part) {
    float* sums = partial.data() + part * size;
    std::fill_n(sums, size, 0.f);
    for (Index line = lines * part / parts; line < lines * (part + 1) / parts; line++) {
      for (Index v = 0; v < across.taps; v++) {
        const Line cells = {v * across.dilation - across.before, across.stride};
        const auto [left, right] = inside(cells, 0, across.out, across.size);
        for (Index u = 0; u < down.taps && left < right; u++) {
          const Index h = line % down.out * down.stride + u * down.dilation - down.before;
          if (!is_inside(h, down.size)) continue;
          add_products(x + ((line / down.out * down.size + h) * across.size + cells[left]) * channels,
                       across.stride * channels, g + (line * across.out + left) * channels, right - left,
                       channels, sums + (u * across.taps + v) * channels);
        }
      }
    }
  });
  add_parts(partial.data(), parts, channels, gradient, {{window.taps(), channels}}, 0, {}, call.threads);
});

}  // namespace
}  // namespace graphkit
