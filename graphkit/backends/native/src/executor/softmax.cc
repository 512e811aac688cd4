// Softmax, and the cross entropies that are built on it.
#include <cmath>

#include "indices.h"

namespace graphkit {
namespace {

struct Rows {
  Tensor logits, softmax, peaks, totals;
  Index count, columns;

  explicit Rows(Step& s) : logits(s.dense(0, Type::kFloat32)) {
    require(logits.rank() && logits.size(), "the logits must have rows");
    columns = logits.shape.back(), count = logits.size() / columns;
    softmax = s.allocate(Type::kFloat32, logits.shape);
    peaks = Tensor::empty(Type::kFloat32, {count}), totals = Tensor::empty(Type::kFloat32, {count});
    s.call("softmax", {double(count), double(columns)}, {logits.buffer()},
           {softmax.buffer(), peaks.buffer(), totals.buffer()});
  }

  // Calls `visit(row, logits, softmax, peak, log_total)` for each row.
  template <class Visit>
  void each(const Step& s, double work, Visit visit) const {
    s.threads.share(count, work + 32 * kMove, [&](Index begin, Index end) {
      for (Index i = begin; i < end; i++) {
        visit(i, logits.as() + i * columns, softmax.as() + i * columns, peaks.as()[i],
              std::log(totals.as()[i]));
      }
    });
  }
};

const Op softmax("Softmax", [](Step& s) { s.give(Rows(s).softmax); });

const Op log_softmax("LogSoftmax", [](Step& s) {
  const Rows rows(s);
  rows.each(s, 2 * kMove * rows.columns,
            [n = rows.columns](Index, const float* x, float* y, float peak, float log_total) {
              for (Index j = 0; j < n; j++) y[j] = x[j] - peak - log_total;
            });
  s.give(rows.softmax);
});

const Op cross_entropy("SoftmaxCrossEntropyWithLogits", [](Step& s) {
  const Tensor labels = s.dense(1, Type::kFloat32);
  require(labels.rank() == 2 && labels.shape == s.array(0).shape, "the labels must be like the logits");
  const Rows rows(s);
  const Tensor losses = Tensor::empty(Type::kFloat32, {rows.count});
  rows.each(s, 3 * kMove * rows.columns, [&](Index i, const float* x, float* y, float peak, float log_total) {
    Vector sum = {};
    for_vectors(rows.columns, [&](Index j, int lanes) {
      const Vector label = load(labels.as() + i * rows.columns + j, lanes);
      sum += lane_numbers() < lanes ? label * (log_total - (load(x + j, lanes) - peak)) : Vector{};
      store(y + j, load(y + j, lanes) - label, lanes);
    });
    losses.as()[i] = sum_of(sum);
  });
  s.give(losses), s.give(rows.softmax, 1);
});

const Op sparse_cross_entropy("SparseSoftmaxCrossEntropyWithLogits", [](Step& s) {
  const Sizes shape = s.array(0).shape;
  require(shape.rank() == 2 && s.array(1).shape == Sizes{shape[0]}, "each row needs a label");
  const std::vector<Index> labels = indices_in(s.dense(1), shape[1]);
  const Rows rows(s);
  const Tensor losses = Tensor::empty(Type::kFloat32, {rows.count});
  rows.each(s, 0, [&](Index i, const float* x, float* y, float peak, float log_total) {
    losses.as()[i] = log_total - (x[labels[i]] - peak);
    y[labels[i]] -= 1;
  });
  s.give(losses), s.give(rows.softmax, 1);
});

}  // namespace
}  // namespace graphkit
