// Max and average pools, and their gradients.
#include "elementary.h"
#include "epilogue.h"
#include "window.h"

namespace graphkit {
namespace {

// The part of one axis that a window covers.
struct Span {
  Index begin, end;

  Span(const Slide& s, Index place)
      : begin(std::max<Index>(0, place * s.stride - s.before)),
        end(std::min(s.size, place * s.stride - s.before + s.taps)) {}

  Index size() const { return end - begin; }
};

// The cells of a window, in row-major order. Where `Count` is a constant, loops over them are unrolled.
template <class Count>
struct Cells {
  Index corner;
  const Index* offsets;
  Count count;

  Index operator[](int i) const { return corner + offsets[i]; }
};

// The windows of one line of the output.
class WindowLine {
 public:
  explicit WindowLine(const Window& window) : window_(window) {}

  // Calls `visit(place, cells)` for each of them.
  template <class Visit>
  void each(Index line, Visit visit) {
    const auto& [d, h, w] = window_.slides;
    const Span deep(d, line / h.out % d.out), down(h, line % h.out);
    const Index channels = window_.channels,
                first = (line / h.out / d.out * d.size + deep.begin) * h.size + down.begin;
    for (Index place = 0; place < w.out;) {
      const Span across(w, place);
      // The windows from here on that lie whole inside the line share their offsets.
      const Index end =
          across.size() < w.taps ? place + 1 : std::min(w.out, (w.size + w.before - w.taps) / w.stride + 1);
      set_offsets({deep.size(), down.size(), across.size()});
      auto run = [&, step = w.stride * channels, corner = (first * w.size + across.begin) * channels,
                  at = (line * w.out + place) * channels](auto count) {
        for (Index i = 0, n = end - place; i < n; i++) {
          visit(at + i * channels, Cells<decltype(count)>{corner + i * step, offsets_.data(), count});
        }
      };
      if (offsets_.size() == 4) {
        run(std::integral_constant<int, 4>());
      } else if (offsets_.size() == 9) {
        run(std::integral_constant<int, 9>());
      } else {
        run(int(offsets_.size()));
      }
      place = end;
    }
  }

 private:
  void set_offsets(const Extent& extent) {
    if (std::exchange(extent_, extent) == extent) return;
    const auto strides = strides_of(window_.extent(&Slide::size), window_.channels);
    offsets_.clear();
    for (Index i = 0; i < extent[0]; i++) {
      for (Index j = 0; j < extent[1]; j++) {
        for (Index k = 0; k < extent[2]; k++) {
          offsets_.push_back(i * strides[1] + j * strides[2] + k * strides[3]);
        }
      }
    }
  }

  const Window& window_;
  Extent extent_ = {};
  std::vector<Index> offsets_;
};

Window read_pool(Call& call) {
  const Window window = Window::read(call);
  for (const Slide& s : window.slides) {
    require(s.dilation == 1, "a pool has no gaps");
    require(s.before < s.taps && (s.out - 1) * s.stride - s.before < s.size, "each window must hold a cell");
  }
  require(window.taps() <= std::numeric_limits<int>::max(), "the window is too large");
  return window;
}

GRAPHKIT_INLINE Vector maximum(Vector best, Vector v) { return v != v ? v : (v > best ? v : best); }

const Kernel max_pool("max_pool", [](Call& call) {
  const Window window = read_pool(call);
  const float least = call.flag() ? std::numeric_limits<float>::lowest() : -kInfinity;
  const Index channels = window.channels, width = window.slides[2].out;
  const float* x = call.input({window.cells(), channels});
  float* y = call.output({window.places(), channels});
  call.threads.share(window.places() / width, kMove * window.taps() * width * channels,
                     [&](Index begin, Index end) {
                       WindowLine windows(window);
                       for (Index line = begin; line < end; line++) {
                         windows.each(line, [=](Index place, auto cells) GRAPHKIT_INLINED {
                           for_vectors(channels, [&](Index c, int lanes) GRAPHKIT_INLINED {
                             Vector best = splat(least);
                             for (int i = 0; i < cells.count; i++) {
                               best = maximum(best, load(x + cells[i] + c, lanes));
                             }
                             store(y + place + c, best, lanes);
                           });
                         });
                       }
                     });
});

// Each window's gradient goes to the first of its largest cells. Windows overlap, so a task takes whole
// images.
const Kernel max_pool_gradient("max_pool_gradient", [](Call& call) {
  const Window window = read_pool(call);
  const Index channels = window.channels;
  const float* x = call.input({window.cells(), channels});
  const float* g = call.input({window.places(), channels});
  const Epilogue epilogue = Epilogue::read(call, window.cells(), channels);
  float* gradient = call.output({window.cells(), channels});
  require(epilogue.addend != gradient, "the addend cannot be the result");

  const auto& [d, h, w] = window.slides;
  const Index lines = d.out * h.out, image_size = window.volume(&Slide::size) * channels;
  call.threads.share(
      window.batch, 4 * kMove * image_size, [&, &d = d, &h = h, &w = w](Index begin, Index end) {
        // Cells are cleared just before the first window reaches them and finished after the last, while
        // cached.
        WindowLine windows(window);
        Index cleared = begin * image_size, finished = cleared;
        auto clear_to = [&](Index stop) {
          if (cleared < stop) std::fill(gradient + std::exchange(cleared, stop), gradient + stop, 0.f);
        };
        auto finish_to = [&](Index stop) {
          clear_to(stop);
          if (finished < stop) epilogue.apply(gradient, std::exchange(finished, stop), stop, channels);
        };
        for (Index line = begin * lines; line < end * lines; line++) {
          const Index image = line / lines * image_size, line_size = w.size * channels;
          const Span deep(d, line / h.out % d.out), down(h, line % h.out);
          const bool is_flat = d.size == 1 && d.out == 1;
          const Index first = is_flat ? std::min(down.begin, h.size) : std::min(deep.begin, d.size) * h.size;
          finish_to(image + first * line_size);
          clear_to(image + (is_flat ? down.end : deep.end * h.size) * line_size);
          windows.each(line, [=](Index place, auto cells) GRAPHKIT_INLINED {
            for_vectors(channels, [&](Index c, int lanes) GRAPHKIT_INLINED {
              Vector best = splat(-kInfinity);
              Integers winner = {};
              for (int i = 0; i < cells.count; i++) {
                const Vector v = load(x + cells[i] + c, lanes);
                winner = v > best ? i + Integers{} : winner;
                best = maximum(best, v);
              }
              const Vector share = load(g + place + c, lanes);
              for (int i = 0; i < cells.count; i++) {
                float* cell = gradient + cells[i] + c;
                store(cell, load(cell, lanes) + (winner == i ? share : Vector{}), lanes);
              }
            });
          });
        }
        finish_to(end * image_size);
      });
});

// Padding does not count.
const Kernel average_pool("average_pool", [](Call& call) {
  const Window window = read_pool(call);
  const Index channels = window.channels, width = window.slides[2].out;
  const float* x = call.input({window.cells(), channels});
  float* y = call.output({window.places(), channels});
  const double work = kMove * window.taps() * width * channels;
  call.threads.share(window.places() / width, work, [&](Index begin, Index end) {
    WindowLine windows(window);
    for (Index line = begin; line < end; line++) {
      windows.each(line, [=](Index place, auto cells) GRAPHKIT_INLINED {
        for_vectors(channels, [&](Index c, int lanes) GRAPHKIT_INLINED {
          Vector total = {}, sum = {};
          for (int i = 0; i < cells.count; i++) {
            sum += load(x + cells[i] + c, lanes);
            if (i % 256 == 255) total += std::exchange(sum, Vector{});
          }
          store(y + place + c, (total + sum) / float(cells.count), lanes);
        });
      });
    }
  });
});

const Kernel average_pool_gradient("average_pool_gradient", [](Call& call) {
  const Window window = read_pool(call);
  const Index channels = window.channels;
  const float* g = call.input({window.places(), channels});
  float* gradient = call.output({window.cells(), channels});
  const Index lines = window.slides[0].out * window.slides[1].out,
              image_size = window.volume(&Slide::size) * channels;
  call.threads.share(window.batch, 3 * kMove * image_size, [&](Index begin, Index end) {
    WindowLine windows(window);
    for (Index line = begin * lines; line < end * lines; line++) {
      if (line % lines == 0) std::fill_n(gradient + line / lines * image_size, image_size, 0.f);
      windows.each(line, [=](Index place, auto cells) GRAPHKIT_INLINED {
        for_vectors(channels, [&](Index c, int lanes) GRAPHKIT_INLINED {
          const Vector share = load(g + place + c, lanes) / float(cells.count);
          for (int i = 0; i < cells.count; i++) {
            store(gradient + cells[i] + c, load(gradient + cells[i] + c, lanes) + share, lanes);
          }
        });
      });
    }
  });
});

}  // namespace
}  // namespace graphkit
