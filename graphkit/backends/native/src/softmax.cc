// Softmax along the rows of a matrix.
#include "call.h"
#include "elementary.h"

namespace graphkit {
namespace {

GRAPHKIT_INLINE Vector load_logits(const float* from, int lanes) {
  return lanes == kLanes ? load(from) : (lane_numbers() < lanes ? load(from, lanes) : splat(-kInfinity));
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
      Vector best = splat(-kInfinity), sum = {};
      for_vectors(columns, [&](Index c, int lanes) {
        const Vector v = load_logits(x + c, lanes);
        best = v > best ? v : best;
      });
      float peak = -kInfinity;
      for (int i = 0; i < kLanes; i++) peak = std::max(peak, best[i]);
      for_vectors(columns, [&](Index c, int lanes) GRAPHKIT_INLINED {
        const Vector power = decay(load_logits(x + c, lanes) - peak);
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
