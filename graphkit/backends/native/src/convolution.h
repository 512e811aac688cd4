// What the direct convolutions and Winograd's share.
#pragma once

#include "contraction.h"
#include "window.h"

namespace graphkit {

// A convolution, or the gradient for its input, which takes `features` to the window's channels.
struct Convolution {
  Window window;
  Index features;
  bool is_backward, in_pairs;

  static Convolution read(Call& call) {
    return {Window::read(call), call.size(), call.flag(), read_pairing(call)};
  }

  Index depth() const { return is_backward ? features : window.channels; }
  Index columns() const { return is_backward ? window.channels : features; }
  Index sources() const { return is_backward ? window.places() : window.cells(); }
  Index targets() const { return is_backward ? window.cells() : window.places(); }

  struct Operands {
    bool is_packed;
    const float *source, *filter;
    Epilogue epilogue;
    float* target;
  };

  Operands operands(Call& call, Index packed_size) const {
    const bool is_packed = call.flag();
    return {is_packed, call.input({sources(), depth()}),
            is_packed ? call.input({packed_size}) : call.input({window.taps(), depth(), columns()}),
            Epilogue::read(call, targets(), columns()), call.output({targets(), columns()})};
  }

  // The taps that the walks use, as a matrix with a row for each tap and each channel of the source.
  Factor filter(const float* w, const Walks& walks) const {
    const auto strides = strides_of(window.extent(&Slide::taps), window.channels * features);
    auto along = [&](int i) { return Axes::Axis{walks[i].taps, walks[i].tap.step * strides[i + 1]}; };
    const Axes rows = {along(0), along(1), along(2), {depth(), is_backward ? 1 : features}};
    for (int i = 0; i < 3 && rows.count(); i++) w += walks[i].tap.start * strides[i + 1];
    return {w, rows, columns(), is_backward ? features : 1, in_pairs};
  }
};

}  // namespace graphkit
