#include "pairs.h"

namespace graphkit {

void pair_neighbours(const float* from, Index count, float* out) {
  Index i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    store(out + i / 2, paired_in_order(load(from + i), load(from + i + kLanes)));
  }
  const int left = int(count - i);
  if (!left) return;
  const Vector second = left > kLanes ? load(from + i + kLanes, left - kLanes) : Vector{};
  store(out + i / 2, paired_in_order(load(from + i, std::min(left, kLanes)), second), (left + 1) / 2);
}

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
    const Index later = std::min(k + 8, depth - 2);
    for_vectors(count, [&](Index j, int lanes) GRAPHKIT_INLINED {
      __builtin_prefetch(lines + offsets[later] + j), __builtin_prefetch(lines + offsets[later + 1] + j);
      store(out + j, paired(load(even + j, lanes), load(odd + j, lanes)));
    });
  }
  if (depth % 2 == 0) return;
  const float* last = lines + offsets[depth - 1];
  for_vectors(count, [&](Index j, int lanes) { store(out + j, paired(load(last + j, lanes), Vector{})); });
}

}  // namespace graphkit
