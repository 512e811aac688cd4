// Convolutions and their gradients as contractions over a padded copy of the source.
#include "convolution.h"

#include "scratch.h"

namespace graphkit {
namespace {

// Which neighbours a copy of the source pairs, for all the taps that read them.
enum class Pairing { kNone, kChannels, kPlaces };

// It repays itself where the windows overlap, and needs an even number of neighbours.
Pairing pairing_for(const Window& window, bool in_pairs, Index neighbours, Pairing wanted) {
  const bool overlaps = window.taps() > window.volume(&Slide::stride);
  return in_pairs && overlaps && neighbours % 2 == 0 ? wanted : Pairing::kNone;
}

// The source of a sweep, with zeros wherever a walk leaves it. It is copied only if one does, or to pair it.
class Padded {
 public:
  Padded(const float* source, const Sweep& sweep, Index channels, Pairing pairing, const Threads& threads)
      : pairing_(pairing),
        batch_(sweep.batch),
        extent_(cover(sweep)),
        strides_(strides_of(extent_, pairing == Pairing::kChannels ? channels / 2 : channels)),
        copy_(is_copy(sweep) ? product({batch_, strides_[0]}) : 0),
        data_(is_copy(sweep) ? copy_.data() : source) {
    if (data_ == source) return;
    const Index line = strides_[2], left = before_[2] * strides_[3], inner = sweep.source[2] * strides_[3];
    // Each cell is paired with the one that the next place reads in its stead.
    const Index next = std::min(sweep.phases[0][2].source.step, extent_[2]) * channels;
    threads.share(batch_ * extent_[0] * extent_[1], 2 * kMove * line, [&](Index begin, Index end) {
      std::vector<float> floats(pairing == Pairing::kPlaces ? line + next : 0);
      for (Index i = begin; i < end; i++) {
        const Index h = i % extent_[1] - before_[1], d = i / extent_[1] % extent_[0] - before_[0];
        float* to = copy_.data() + i * line;
        if (!is_inside(h, sweep.source[1]) || !is_inside(d, sweep.source[0])) {
          std::fill_n(to, line, 0.f);
          continue;
        }
        const Index row = (i / extent_[1] / extent_[0] * sweep.source[0] + d) * sweep.source[1] + h;
        const float* from = source + row * sweep.source[2] * channels;
        if (pairing == Pairing::kPlaces) {
          std::copy_n(from, inner, floats.data() + left);
          for_vectors(line, [&](Index j, int lanes) {
            store(to + j, paired(load(&floats[j], lanes), load(&floats[j + next], lanes)), lanes);
          });
          continue;
        }
        std::fill_n(to, left, 0.f);
        is_paired() ? pair_neighbours(from, 2 * inner, to + left) : void(std::copy_n(from, inner, to + left));
        std::fill(to + left + inner, to + line, 0.f);
      }
    });
  }

  bool is_paired() const { return pairing_ != Pairing::kNone; }

  const float* origin(const Walks& walks) const {
    const float* first = data_;
    for (int i = 0; i < 3 && taps(walks).count(); i++) {
      first += (walks[i].source.start + before_[i]) * strides_[i + 1];
    }
    return first;
  }

  Axes places(const Walks& walks) const {
    auto along = [&](int i) { return Axes::Axis{walks[i].count, walks[i].source.step * strides_[i + 1]}; };
    const Index together = pairing_ == Pairing::kPlaces ? 2 : 1;
    return {
        {batch_, strides_[0]}, along(0), along(1), {along(2).size / together, along(2).stride * together}};
  }

  Axes taps(const Walks& walks) const {
    auto along = [&](int i) { return Axes::Axis{walks[i].taps, walks[i].reach * strides_[i + 1]}; };
    return {along(0), along(1), along(2), {strides_[3], 1}};
  }

 private:
  bool is_copy(const Sweep& sweep) const { return is_paired() || extent_ != sweep.source; }

  Extent cover(const Sweep& sweep) {
    Extent end = sweep.source;
    for (const Walks& walks : sweep.phases) {
      for (int i = 0; i < 3; i++) {
        if (!walks[i].taps) continue;
        before_[i] = std::max(before_[i], -walks[i].source.start);
        end[i] = std::max(end[i], walks[i].last() + 1);
      }
    }
    return {before_[0] + end[0], before_[1] + end[1], before_[2] + end[2]};
  }

  Pairing pairing_;
  Index batch_;
  Extent before_ = {}, extent_;
  std::array<Index, 4> strides_;
  Scratch copy_;
  const float* data_;
};

Index packed_size(const Convolution& c) {
  return product({c.window.taps(), ceil_div(c.depth(), c.in_pairs ? 2 : 1), round_up(c.columns(), kLine)});
}

const Kernel convolve("convolve", [](Call& call) {
  const Convolution c = Convolution::read(call);
  const Convolution::Operands given = c.operands(call, packed_size(c));

  const Sweep sweep(c.window, c.is_backward);
  const Pairing pairing = pairing_for(c.window, c.in_pairs, c.depth(), Pairing::kChannels);
  const Padded padded(given.source, sweep, c.depth(), pairing, call.threads);
  const auto strides = strides_of(sweep.target, c.columns());
  const float* packed = given.filter;
  for (const Walks& walks : sweep.phases) {
    Factor filter = c.filter(given.filter, walks);
    if (given.is_packed) {
      filter.data = std::exchange(packed, packed + filter.packed_size());
      filter.is_packed = true;
    }
    auto along = [&](int i) { return Axes::Axis{walks[i].count, walks[i].target.step * strides[i + 1]}; };
    const Axes rows = {{sweep.batch, strides[0]}, along(0), along(1), along(2)};
    Index start = 0;
    for (int i = 0; i < 3; i++) start += walks[i].target.start * strides[i + 1];
    contract({padded.origin(walks), padded.places(walks), padded.taps(walks), filter, given.target, rows,
              start, given.epilogue, padded.is_paired()},
             call.threads);
  }
});

const Kernel pack_filter("pack_convolve", [](Call& call) {
  const Convolution c = Convolution::read(call);
  const float* w = call.input({c.window.taps(), c.depth(), c.columns()});
  float* packed = call.output({packed_size(c)});
  for (const Walks& walks : Sweep(c.window, c.is_backward).phases) {
    const Factor filter = c.filter(w, walks);
    pack(filter, packed, call.threads);
    packed += filter.packed_size();
  }
});

const Kernel filter_gradient("convolve_filter_gradient", [](Call& call) {
  const Window window = Window::read(call);
  const Index features = call.size();
  const float* x = call.input({window.cells(), window.channels});
  const Factor g = {call.input({window.places(), features}),
                    {{window.places(), features}},
                    features,
                    1,
                    read_pairing(call)};
  float* gradient = call.output({window.taps(), window.channels, features});

  const Sweep sweep(window, false);
  const Pairing pairing = pairing_for(window, g.in_pairs, window.slides[2].out, Pairing::kPlaces);
  const Padded padded(x, sweep, window.channels, pairing, call.threads);
  const Walks& walks = sweep.phases[0];
  const Axes rows = {{window.taps() * window.channels, features}};
  contract({padded.origin(walks),
            padded.taps(walks),
            padded.places(walks),
            g,
            gradient,
            rows,
            0,
            {},
            padded.is_paired()},
           call.threads);
});

}  // namespace
}  // namespace graphkit
