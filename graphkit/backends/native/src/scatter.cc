// The gradient for a convolution's input by overlapping and adding. One product gives every tap's share of
// some lines of the gradient, and the shares are added where they fall.
//
// It serves where the input has too few channels to fill a vector, as an image has, and where most windows
// of the direct method would lie in the padding.
#include "contraction.h"
#include "scratch.h"
#include "window.h"

namespace graphkit {
namespace {

const Kernel scatter("scatter", [](Call& call) {
  const Window window = Window::read(call);
  const Index features = call.size(), channels = window.channels,
              columns = product({window.taps(), channels});
  const float* g = call.input({window.places(), features});
  const Factor filter = {
      call.input({columns, features}), {{features, 1}}, columns, features, read_pairing(call)};
  const Epilogue epilogue = Epilogue::read(call, window.cells(), channels);
  float* gradient = call.output({window.cells(), channels});
  require(epilogue.addend != gradient, "the addend cannot be the result");
  const Slide &d = window.slides[0], &h = window.slides[1], &w = window.slides[2];
  require(d.size == 1 && d.out == 1 && d.taps == 1 && w.dilation == 1,
          "the filter must be a plane of whole rows");

  Scratch packed(filter.packed_size());
  pack(filter, packed.data(), call.threads);
  const Panels panels(columns);
  std::vector<Panel> views;
  for (Index i = 0; i < panels.count(); i++) {
    views.push_back({packed.data() + panels.start(i) * filter.steps(), panels.width(i), panels.width(i),
                     panels.start(i)});
  }
  const Index pitch = round_up(columns, kLanes), line = w.size * channels, run = w.taps * channels;
  const Index together = ceil_div(48, w.out), rows = together * w.out;  // Lines, and their places.
  const auto a_rows = multiples(rows, features), c_rows = multiples(rows, pitch),
             a_depth = multiples(features, 1);
  // Windows this many places apart do not overlap, so that no addition waits for the one before it.
  const Index apart = std::min(w.out, ceil_div(round_up(run, kLanes), w.stride * channels));

  auto add_shares = [=](const float* shares, Index phase, float* cells) {
    for (Index place = phase; place < w.out; place += apart) {
      const Index start = (place * w.stride - w.before) * channels, left = std::max<Index>(start, 0);
      for_vectors(std::min(start + run, line) - left, [&](Index j, int lanes) {
        const Vector share = load(shares + place * pitch + (left - start) + j, lanes);
        store(cells + left + j, load(cells + left + j, lanes) + share, lanes);
      });
    }
  };

  const double work = double(window.places()) * (features + 4 * kMove) * pitch / (window.batch * h.size);
  call.threads.share(window.batch * h.size, work, [&](Index begin, Index end) {
    Scratch shares(product({rows, pitch}));
    std::fill(gradient + begin * line, gradient + end * line, 0.f);
    auto top_of = [&](Index i) { return i / h.out * h.size + i % h.out * h.stride - h.before; };
    Index first = begin / h.size * h.out, last = ceil_div(end, h.size) * h.out;
    while (first < last && top_of(first) + (h.taps - 1) * h.dilation < begin) first++;
    while (first < last && top_of(last - 1) >= end) last--;
    for (Index i = first; i < last; i++) {
      if ((i - first) % together == 0) {
        const Block block = {std::min(together, last - i) * w.out,
                             features,
                             g + i * w.out * features,
                             a_rows.data(),
                             a_depth.data(),
                             shares.data(),
                             c_rows.data()};
        if (filter.in_pairs) {
          pair_and_multiply(block, views.data(), views.size(), panels.rows());
        } else {
          for (const Panel& view : views) multiply(block, &view, 1, panels.rows());
        }
      }
      const Index image = i / h.out * h.size, low = std::max(begin, image),
                  high = std::min(end, image + h.size);
      for (Index phase = 0; phase < apart; phase++) {
        for (Index tap = 0, row = top_of(i); tap < h.taps; tap++, row += h.dilation) {
          if (row < low || row >= high) continue;
          add_shares(shares.data() + (i - first) % together * w.out * pitch + tap * run, phase,
                     gradient + row * line);
        }
      }
    }
    epilogue.apply(gradient, begin * line, end * line, channels);
  });
});

}  // namespace
}  // namespace graphkit
