// An optimizer's update of a variable and its slots, in one pass over memory.
#include "formula.h"
#include "scratch.h"

namespace graphkit {
namespace {

constexpr Index kSpan = 8 * kLanes;  // The elements that each step takes at once.

GRAPHKIT_INLINE void apply(Operation operation, const float* a, const float* b, float* out) {
  dispatch(operation, [=](auto function) GRAPHKIT_INLINED {
    GRAPHKIT_UNROLL for (Index i = 0; i < kSpan; i += kLanes) {
      store(out + i, function(load(a + i), load(b + i)));
    }
  });
}

// The first arrays are the variables. They keep their values unless the first input is true.
const Kernel update("update", [](Call& call) {
  const Index size = call.size();
  const bool takes_effect = *call.input<uint8_t>({1});
  std::vector<const float*> arrays(call.integer(1, kMostValues));
  for (auto& array : arrays) array = call.input({size});
  std::vector<float> scalars(call.integer(0, kMostValues - arrays.size()));
  for (float& scalar : scalars) scalar = *call.input({1});
  const Index given = arrays.size() + scalars.size();
  const std::vector<Step> steps = read_steps(call, given, Operation::kNeg);
  const Index count = given + steps.size();
  std::vector<std::pair<Index, float*>> writes(call.integer(1, arrays.size()));
  for (Index i = 0; i < Index(writes.size()); i++) {
    const Index value = call.integer(given, count - 1);
    writes[i] = {takes_effect ? value : i, call.output({size})};
  }

  const double work = kSpan * (kMove * (arrays.size() + writes.size()) + 4 * steps.size());
  call.threads.share(ceil_div(size, kSpan), work, [&](Index begin, Index end) {
    Scratch spans(count * kSpan);
    const float* values[kMostValues];
    for (Index i = 0; i < count; i++) values[i] = spans.data() + i * kSpan;
    for (size_t i = 0; i < scalars.size(); i++) {
      std::fill_n(spans.data() + (arrays.size() + i) * kSpan, kSpan, scalars[i]);
    }
    for (Index at = begin * kSpan; at < end * kSpan; at += kSpan) {
      const Index used = std::min(kSpan, size - at);
      for (size_t i = 0; i < arrays.size(); i++) {
        values[i] = arrays[i] + at;
        for (Index j = 0; j < kSpan; j += kLine) __builtin_prefetch(values[i] + 512 + j);
        if (used == kSpan) continue;
        float* padded = spans.data() + i * kSpan;
        std::fill(std::copy_n(values[i], used, padded), padded + kSpan, 1.f);
        values[i] = padded;
      }
      float* out = spans.data() + given * kSpan;
      for (const Step& step : steps) {
        apply(step.operation, values[step.a], values[step.b], std::exchange(out, out + kSpan));
      }
      for (const auto& [value, variable] : writes) {
        for_vectors(used, [from = values[value], to = variable + at](Index j, int lanes) {
          store(to + j, load(from + j, lanes), lanes);
        });
      }
    }
  });
});

}  // namespace
}  // namespace graphkit
