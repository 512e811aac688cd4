// Non-max suppression, as ops/boxes.py defines it.
#include <limits>

#include "step.h"

namespace graphkit {
namespace {

struct Box {
  float top, left, bottom, right;

  explicit Box(const float* corners)
      : top(std::min(corners[0], corners[2])),
        left(std::min(corners[1], corners[3])),
        bottom(std::max(corners[0], corners[2])),
        right(std::max(corners[1], corners[3])) {}

  float area() const { return rounded((bottom - top) * (right - left)); }

  float overlap(const Box& other) const {
    const float height = std::min(bottom, other.bottom) - std::max(top, other.top);
    const float width = std::min(right, other.right) - std::max(left, other.left);
    const float shared = rounded(std::max(height, 0.f) * std::max(width, 0.f));
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }
};

float number_in(Step& s, Index i) {
  require(s.array(i).rank() == 0, "a threshold must be a scalar");
  return *s.dense(i, Type::kFloat32).as();
}

const Op suppress("NonMaxSuppression", [](Step& s) {
  const Tensor boxes = s.dense(0, Type::kFloat32), scores = s.dense(1, Type::kFloat32);
  require(scores.rank() == 1 && boxes.shape == Sizes{scores.size(), 4}, "each box needs a score");
  const size_t most = product({s.integer(2)});
  const float threshold = number_in(s, 3);
  const float least = s.inputs() > 4 ? number_in(s, 4) : -std::numeric_limits<float>::infinity();
  require(threshold >= 0 && threshold <= 1, "the threshold is out of range");
  require(std::all_of(boxes.as(), boxes.as() + boxes.size(), [](float x) { return x - x == 0; }),
          "not finite");
  s.expect(16 * scores.size());
  std::vector<std::pair<float, int32_t>> ranked;  // Of equal scores the first is the best.
  for (Index i = 0; i < scores.size(); i++) {
    if (const float score = scores.as()[i]; score > least) ranked.emplace_back(score, -i);
  }
  std::make_heap(ranked.begin(), ranked.end());
  std::vector<Box> kept;
  std::vector<int32_t> chosen;
  for (; !ranked.empty() && chosen.size() < most; ranked.pop_back()) {
    std::pop_heap(ranked.begin(), ranked.end());
    const Index i = -ranked.back().second;
    const Box box(boxes.as() + 4 * i);
    if (std::any_of(kept.rbegin(), kept.rend(),
                    [&](const Box& other) { return other.overlap(box) >= threshold; }))
      continue;
    kept.push_back(box), chosen.push_back(i);
  }
  const Tensor y = Tensor::empty(Type::kInt32, {Index(chosen.size())});
  std::copy(chosen.begin(), chosen.end(), y.as<int32_t>());
  s.give(y);
});

}  // namespace
}  // namespace graphkit
