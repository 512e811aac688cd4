#include "tensor.h"

#include <cstdlib>

namespace graphkit {
namespace {

constexpr Index kAlignment = 64;

uint64_t next_version() {
  static std::atomic<uint64_t> latest{0};
  return latest.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

void give_up(_object* object);  // In python.cc.

Storage::Storage() : version(next_version()) {}

Storage::~Storage() {
  std::free(memory);
  if (owner) give_up(owner);
}

void Storage::renew() {
  version = next_version();
  layouts.clear();
}

Sizes broadcast(const Sizes& a, const Sizes& b) {
  if (a.rank() < b.rank()) return broadcast(b, a);
  Sizes found = a;
  for (int i = 0, skipped = a.rank() - b.rank(); i < b.rank(); i++) {
    Index& size = found[skipped + i];
    require(size == b[i] || size == 1 || b[i] == 1, "the shapes do not broadcast");
    if (size == 1) size = b[i];
  }
  return found;
}

Sizes dense_strides(const Sizes& shape) {
  Sizes strides = shape;
  for (Index i = shape.rank() - 1, step = 1; i >= 0; step *= shape[i--]) strides[i] = step;
  return strides;
}

Tensor Tensor::empty(Type type, const Sizes& shape) {
  require(type < Type::kStrings, "the type must be one of numbers");
  const Index bytes = shape.volume() * bytes_of(type);
  Tensor tensor = {std::make_shared<Storage>(), nullptr, type, shape, dense_strides(shape)};
  Storage& storage = *tensor.storage;
  storage.bytes = bytes;
#if defined(__SANITIZE_ADDRESS__)
  tensor.data = static_cast<char*>(storage.memory = std::malloc(bytes));
  if (!storage.memory) throw std::bad_alloc();
#else
  tensor.data = storage.few;
  if (bytes > Index(sizeof storage.few)) {
    if (!(storage.memory = std::malloc(bytes + kAlignment))) throw std::bad_alloc();
    tensor.data = static_cast<char*>(storage.memory) + -uintptr_t(storage.memory) % kAlignment;
  }
#endif
  return tensor;
}

Tensor Tensor::scalar(Type type, double value) {
  Tensor tensor = empty(type, {});
  if (bytes_of(type) == 1) {
    *tensor.as<uint8_t>() = uint8_t(value);
  } else {
    for_numbers(type, [&](auto zero) { *tensor.as<decltype(zero)>() = value; });
  }
  return tensor;
}

Tensor Tensor::integers(Type type, const Sizes& values, const Sizes& shape) {
  Tensor tensor = empty(type, shape);
  for_integers(type,
               [&](auto zero) { std::copy(values.begin(), values.end(), tensor.as<decltype(zero)>()); });
  return tensor;
}

Tensor Tensor::list(std::vector<Tensor> items) {
  Tensor tensor = {std::make_shared<Storage>(), nullptr, Type::kList, {}, {}};
  tensor.storage->items = std::move(items);
  return tensor;
}

bool Tensor::is_dense() const {
  bool holds = true;
  Index step = 1;
  for (int i = rank() - 1; i >= 0; step *= shape[i--]) holds &= shape[i] == 1 || strides[i] == step;
  return holds || !step;
}

bool Tensor::repeats() const {
  bool holds = false;
  for (int i = 0; i < rank(); i++) holds |= shape[i] > 1 && !strides[i];
  return holds;
}

Tensor Tensor::reshaped(const Sizes& sizes) const {
  require(sizes.volume() == size(), "the numbers of elements differ");
  return {storage, data, type, sizes, dense_strides(sizes)};
}

Tensor Tensor::expanded(Index axis) const {
  Tensor view = *this;
  view.shape.insert(axis, 1), view.strides.insert(axis, 0);
  return view;
}

Tensor Tensor::broadcast_to(const Sizes& sizes) const {
  require(rank() <= sizes.rank(), "the shape has too few axes");
  sizes.volume();
  Tensor view = {storage, data, type, sizes, sizes};
  for (int i = 0, own = rank() - sizes.rank(); i < sizes.rank(); i++, own++) {
    require(own < 0 || shape[own] == sizes[i] || shape[own] == 1, "the shapes do not broadcast");
    view.strides[i] = own < 0 || shape[own] == 1 ? 0 : strides[own];
  }
  return view;
}

Tensor Tensor::transposed(const Sizes& order) const {
  require(order.rank() == rank(), "the order must have a number for each axis");
  Tensor view = *this;
  for (int i = 0, seen = 0; i < rank(); seen |= 1 << order[i++]) {
    require(order[i] >= 0 && order[i] < rank() && !(seen >> order[i] & 1), "the order is no permutation");
    view.shape[i] = shape[order[i]], view.strides[i] = strides[order[i]];
  }
  return view;
}

Tensor Tensor::narrowed(Index axis, Index start, Index count, Index step) const {
  require(axis < rank() && count >= 0 && count <= shape[axis], "the slice is too long");
  Tensor view = *this;
  view.shape[axis] = count;
  if (!count) return view;
  if (count == 1) step = 1;
  require(start >= 0 && start < shape[axis] && step >= -shape[axis] && step <= shape[axis], "bad slice");
  const Index last = start + (count - 1) * step;
  require(last >= 0 && last < shape[axis], "the slice ends outside");
  view.data += start * strides[axis] * bytes_of(type);
  view.strides[axis] *= step;
  return view;
}

Tensor Tensor::at(Index axis, Index place) const {
  Tensor view = narrowed(axis, place, 1);
  view.shape.erase(axis), view.strides.erase(axis);
  return view;
}

Runs::Runs(const Sizes& sizes, const Sizes& first, const Sizes& second) {
  for (int i = 0; i < sizes.rank(); i++) {
    if (sizes[i] == 1) continue;
    const int last = shape.rank() - 1;
    if (last >= 0 && a[last] == sizes[i] * first[i] && b[last] == sizes[i] * second[i]) {
      shape[last] *= sizes[i], a[last] = first[i], b[last] = second[i];
    } else {
      shape.push_back(sizes[i]), a.push_back(first[i]), b.push_back(second[i]);
    }
  }
  if (!shape.rank()) shape = a = b = {1};
}

namespace {

// Runs of one pixel are too short to be visited one by one.
template <class T>
void copy_pixels(const Runs& runs, T* a, const T* b, Index first, Index count) {
  const Index step_a = runs.a.back(), step_b = runs.b.back();
  const auto part = [&](Index i, Index j, Index n) GRAPHKIT_INLINED {
    for (Index k = 0; k < n; k++) a[i + k * step_a] = b[j + k * step_b];
  };
  const Index head = std::min(count, round_up(first, kColours) - first), tail = (count - head) % kColours;
  runs.each(first, head, part), runs.each(first + count - tail, tail, part);
  Runs pixels = runs;
  for (Sizes* sizes : {&pixels.shape, &pixels.a, &pixels.b}) sizes->erase(runs.shape.rank() - 1);
  const Index next_a = pixels.a.back(), next_b = pixels.b.back();
  pixels.each((first + head) / kColours, (count - head) / kColours, [&](Index i, Index j, Index n) {
    for (Index k = 0; k < n; k++) part(i + k * next_a, j + k * next_b, kColours);
  });
}

}  // namespace

void copy_runs(const Runs& runs, Type type, char* to, const char* from, Index first, Index count) {
  for_widths(type, [&](auto zero) {
    using T = decltype(zero);
    T* a = reinterpret_cast<T*>(to);
    const T* b = reinterpret_cast<const T*>(from);
    const Index step_a = runs.a.back(), step_b = runs.b.back();
    if (runs.shape.rank() > 1 && runs.shape.back() == kColours) {
      copy_pixels(runs, a, b, first, count);
    } else if (step_a == 1 && step_b == kColours) {
      runs.each(first, count, [=](Index i, Index j, Index n) {
        for (Index k = 0; k < n; k++) a[i + k] = b[j + k * kColours];
      });
    } else if (sizeof(T) == 4 && step_a == 1 && (step_b == 1 || step_b == 0)) {
      runs.each(first, count, [=](Index i, Index j, Index n) GRAPHKIT_INLINED {
        float* out = reinterpret_cast<float*>(a + i);
        const float* in = reinterpret_cast<const float*>(b + j);
        const Vector same = (Vector)(int32_t(b[j]) + Integers{});
        for_vectors(n, [&](Index k, int lanes)
                           GRAPHKIT_INLINED { store(out + k, step_b ? load(in + k, lanes) : same, lanes); });
      });
    } else if (step_a == 1 && step_b == 1) {
      runs.each(first, count, [=](Index i, Index j, Index n) { std::copy_n(b + j, n, a + i); });
    } else if (step_a == 1 && step_b == 0) {
      runs.each(first, count, [=](Index i, Index j, Index n) { std::fill_n(a + i, n, T(b[j])); });
    } else {
      runs.each(first, count, [=](Index i, Index j, Index n) {
        for (Index k = 0; k < n; k++) a[i + k * step_a] = b[j + k * step_b];
      });
    }
  });
}

namespace {

// Where the source's elements are adjacent along the axis `across`, and the target's along the last.
void copy_transposing(const Runs& runs, int across, float* to, const float* from, const Threads& threads) {
  const Index height = runs.shape[across], width = runs.shape.back();
  const Index pitch_to = runs.a[across], pitch_from = runs.b.back(), bands = ceil_div(height, kLanes);
  Runs matrices = runs;
  matrices.shape[across] = matrices.shape[runs.shape.rank() - 1] = 1;
  threads.share(matrices.shape.volume() * bands, 2 * kMove * kLanes * width, [&](Index begin, Index end) {
    for (Index band = begin; band < end; band++) {
      const Index top = band % bands * kLanes;
      const int rows = int(std::min<Index>(kLanes, height - top));
      matrices.each(band / bands, 1, [&](Index at_to, Index at_from, Index) {
        for_vectors(width, [&](Index left, int columns) {
          Vector square[kLanes];
          GRAPHKIT_UNROLL for (int j = 0; j < kLanes; j++) {
            square[j] = j < columns ? load(from + at_from + (left + j) * pitch_from + top, rows) : Vector{};
          }
          transpose(square);
          GRAPHKIT_UNROLL for (int i = 0; i < kLanes; i++) {
            if (i < rows) store(to + at_to + (top + i) * pitch_to + left, square[i], columns);
          }
        });
      });
    }
  });
}

}  // namespace

void copy(const Tensor& to, const Tensor& from, const Threads& threads) {
  require(to.type == from.type && to.is_array() && to.shape == from.shape, "the arrays must be alike");
  const Index size = to.size();
  if (!size) return;
  const Runs runs(to.shape, to.strides, from.strides);
  if (bytes_of(to.type) == 4 && runs.a.back() == 1 && runs.b.back() > 1) {
    for (int axis = 0; axis < runs.shape.rank(); axis++) {
      if (runs.b[axis] == 1 && runs.shape[axis] * runs.shape.back() >= 4 * kLanes) {
        return copy_transposing(runs, axis, to.as(), from.as(), threads);
      }
    }
  }
  threads.share(size, 2 * kMove, [&](Index begin, Index end) {
    copy_runs(runs, to.type, to.data, from.data, begin, end - begin);
  });
}

}  // namespace graphkit
