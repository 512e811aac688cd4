// Softmax along the rows of a matrix.
#include <limits>

#include "call.h"

namespace graphkit {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

// For x <= 0 or NaN. With x = n log(2) + r, this is 2^n times the Taylor series of exp(r).
GRAPHKIT_INLINE Vector exponential(Vector x) {
  constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the last bits.
  constexpr float kLog2High = 0x1.62e4p-1f, kLog2Low = 0x1.7f7d1cp-20f, kUnderflow = -87.33654f;
  const Vector rounded = x * 0x1.715476p0f + kRounder, n = rounded - kRounder;
  const Vector r = x - n * kLog2High - n * kLog2Low;
  Vector series = splat(1.f / 5040);
  for (float term : {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, .5f, 1.f, 1.f}) series = series * r + term;
  const Vector power = (Vector)((((Integers)rounded + 127) & 255) << 23);
  return x < kUnderflow ? Vector{} : series * power;
}

GRAPHKIT_INLINE Vector load_logits(const float* from, int lanes) {
  return lanes == kLanes ? load(from) : (lane_numbers() < lanes ? load(from, lanes) : splat(kLowest));
}

// Also gives each row's maximum, and the sum of its exponentials.
const Kernel softmax("softmax", [](Call& call) {
  const Index rows = call.size(), columns = call.size();
  const float* logits = call.input({rows, columns});
  float *probabilities = call.output({rows, columns}), *peaks = call.output({rows}),
        *totals = call.output({rows});
  call.threads.share(rows, 3 * kMove * round_up(columns, kLanes), [&](Index begin, Index end) {
    for (Index row = begin; row < end; row++) {
      const float* x = logits + row * columns;
      float* y = probabilities + row * columns;
      Vector best = splat(kLowest), sum = {};
      for_vectors(columns, [&](Index c, int lanes) {
        const Vector v = load_logits(x + c, lanes);
        best = v > best ? v : best;
      });
      float peak = kLowest;
      for (int i = 0; i < kLanes; i++) peak = std::max(peak, best[i]);
      for_vectors(columns, [&](Index c, int lanes) GRAPHKIT_INLINED {
        const Vector power = exponential(load_logits(x + c, lanes) - peak);
        store(y + c, power, lanes);
        sum += power;
      });
      const float total = sum_of(sum), inverse = 1 / total;
      for_vectors(columns, [&](Index c, int lanes) { store(y + c, load(y + c, lanes) * inverse, lanes); });
      peaks[row] = peak, totals[row] = total;
    }
  });
});

}  // namespace
}  // namespace graphkit
