#include "pairs.h"

namespace graphkit {

Stretches::Stretches(const Index* offsets, Index count) {
  for (int i = 0; i < count; i++) {
    if (!i || offsets[i] != offsets[i - 1] + 1) found_.push_back({offsets[i], i, 0});
    found_.back().count++;
  }
}

void pair_along(const float* line, const Stretches& depth, float* out) {
  for (const auto& [offset, first, count] : depth) {
    const float* from = line + offset;
    char* to = reinterpret_cast<char*>(out) + 2 * first;
    const auto put = [&](Vector a, Vector b) GRAPHKIT_INLINED {
      const Vector pairs = paired_in_order(a, b);
      std::memcpy(to, &pairs, sizeof pairs);
    };
    int left = count;
    for (; left >= 2 * kLanes; left -= 2 * kLanes, from += 2 * kLanes, to += sizeof(Vector)) {
      put(load(from), load(from + kLanes));
    }
    if (left > kLanes) {
      put(load(from), load(from + kLanes, left - kLanes));
    } else if (left || (first + count) % 2) {
      put(load(from, left), Vector{});
    }
  }
}

void pair_across(const float* lines, Index count, const Index* offsets, Index depth, Index step, float* out) {
  for (Index k = 0; k + 1 < depth; k += 2, out += step) {
    const float *even = lines + offsets[k], *odd = lines + offsets[k + 1];
    for_vectors(count, [&](Index j, int lanes) GRAPHKIT_INLINED {
      store(out + j, paired(load(even + j, lanes), load(odd + j, lanes)));
    });
  }
  if (depth % 2 == 0) return;
  const float* last = lines + offsets[depth - 1];
  for_vectors(count, [&](Index j, int lanes) { store(out + j, paired(load(last + j, lanes), Vector{})); });
}

}  // namespace graphkit
