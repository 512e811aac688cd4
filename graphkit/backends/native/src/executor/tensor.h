// The values of a run: strided arrays, lists of values, and Python's objects, which are only passed on.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "../call.h"

struct _object;  // Python's.

namespace graphkit {

// The arrays' types are those of `TYPES` in backends/native/executor/tracing.py. Strings are an array of
// Python's objects, of which there can be views but no copies.
enum class Type : uint8_t {
  kFloat32,
  kFloat64,
  kInt32,
  kInt64,
  kUint8,
  kBool,
  kStrings,
  kList,
  kObject,
  kNone
};

constexpr Index bytes_of(Type type) {
  return type == Type::kFloat64 || type == Type::kInt64 || type == Type::kStrings ? 8
         : type >= Type::kUint8                                                   ? 1
                                                                                  : 4;
}

// Calls `body` with a zero of the type.
template <class Body>
void for_floats(Type type, Body body) {
  require(type <= Type::kFloat64, "the type must be a float");
  type == Type::kFloat32 ? body(float{}) : body(double{});
}

template <class Body>
void for_integers(Type type, Body body) {
  require(type == Type::kInt32 || type == Type::kInt64, "the type must be int32 or int64");
  type == Type::kInt32 ? body(int32_t{}) : body(int64_t{});
}

template <class Body>
void for_numbers(Type type, Body body) {
  type <= Type::kFloat64 ? for_floats(type, body) : for_integers(type, body);
}

// For what only moves elements.
template <class Body>
void for_widths(Type type, Body body) {
  bytes_of(type) == 4 ? body(uint32_t{}) : bytes_of(type) == 8 ? body(uint64_t{}) : body(uint8_t{});
}

constexpr int kMostRank = 8;
constexpr Index kColours = 3;  // Images make this size common enough for loops of its own.

// A number for each axis.
class Sizes {
 public:
  Sizes() = default;
  Sizes(std::initializer_list<Index> sizes) {
    for (Index size : sizes) push_back(size);
  }

  int rank() const { return rank_; }
  Index& operator[](Index axis) { return items_[axis]; }
  Index operator[](Index axis) const { return items_[axis]; }
  Index back() const { return items_[rank_ - 1]; }
  const Index* begin() const { return items_; }
  const Index* end() const { return items_ + rank_; }

  void push_back(Index size) {
    require(rank_ < kMostRank, "there are too many axes");
    items_[rank_++] = size;
  }
  void insert(Index axis, Index size) {
    push_back(size);
    std::rotate(items_ + axis, items_ + rank_ - 1, items_ + rank_);
  }
  void erase(Index axis) { std::copy(items_ + axis + 1, items_ + rank_--, items_ + axis); }

  Sizes part(Index first, Index last) const {
    Sizes found;
    while (first < last) found.push_back(items_[first++]);
    return found;
  }
  Sizes from(Index first) const { return part(first, rank_); }
  Sizes operator+(const Sizes& others) const {
    Sizes found = *this;
    for (Index size : others) found.push_back(size);
    return found;
  }

  bool operator==(const Sizes& other) const {
    bool is_same = rank_ == other.rank_;
    for (int i = 0; is_same && i < rank_; i++) is_same = items_[i] == other.items_[i];
    return is_same;
  }
  bool operator!=(const Sizes& other) const { return !(*this == other); }

  // The number of elements. Zeros hide no overflow, so any part of a shape that has one has one too.
  Index volume() const {
    Index total = 1;
    bool is_empty = false;
    for (Index size : *this) total = size ? product({total, size}) : total, is_empty |= !size;
    return is_empty ? 0 : total;
  }

 private:
  Index items_[kMostRank] = {};
  int rank_ = 0;
};

// An axis that may count from the end.
inline Index axis_in(Index axis, Index rank) {
  require(axis >= -rank && axis < rank, "the axis is out of range");
  return axis < 0 ? axis + rank : axis;
}

Sizes broadcast(const Sizes& a, const Sizes& b);

struct Storage;

struct Tensor {
  std::shared_ptr<Storage> storage;
  char* data = nullptr;
  Type type = Type::kNone;
  Sizes shape, strides;  // Strides count elements.

  static Tensor empty(Type type, const Sizes& shape);
  static Tensor scalar(Type type, double value);
  static Tensor integers(Type type, const Sizes& values, const Sizes& shape);
  static Tensor list(std::vector<Tensor> items);

  void clear() { storage.reset(), type = Type::kNone; }

  bool is_array() const { return type < Type::kList; }
  int rank() const { return shape.rank(); }
  Index size() const { return shape.volume(); }
  Index bytes() const { return size() * bytes_of(type); }
  bool is_dense() const;  // Whether the elements are adjacent, in row-major order.
  bool repeats() const;   // Whether it was broadcast.
  Buffer buffer() const { return {data, bytes()}; }

  template <class T = float>
  T* as() const {
    return reinterpret_cast<T*>(data);
  }

  // These give views.
  Tensor reshaped(const Sizes& sizes) const;  // Of a dense tensor.
  Tensor expanded(Index axis) const;
  Tensor broadcast_to(const Sizes& sizes) const;
  Tensor transposed(const Sizes& order) const;
  Tensor narrowed(Index axis, Index start, Index count, Index step = 1) const;
  Tensor at(Index axis, Index place) const;
};

struct Storage {
  Storage();
  ~Storage();

  // Call this before changing the elements.
  void renew();

  alignas(16) char few[64];
  void* memory = nullptr;
  Index bytes = 0;
  _object* owner = nullptr;   // An object, or an array whose memory this is and which must not change.
  std::vector<Tensor> items;  // Of a list.
  uint64_t version;           // No other storage has had it.
  std::vector<std::pair<std::string, Tensor>> layouts;  // Copies that are laid out for some kernel.
};

// The elements of two views of one shape, in row-major order, as runs with a constant step.
class Runs {
 public:
  Runs() = default;
  Runs(const Sizes& shape, const Sizes& a, const Sizes& b);

  // Calls `visit(offset_a, offset_b, count)` for each run, from the element `first` on.
  template <class Visit>
  GRAPHKIT_INLINE void each(Index first, Index count, Visit visit) const {
    const int last = shape.rank() - 1;
    Index place[kMostRank], at_a = 0, at_b = 0;
    for (int i = last; i >= 0; first /= shape[i--]) {
      place[i] = first % shape[i];
      at_a += place[i] * a[i], at_b += place[i] * b[i];
    }
    for (Index skipped = place[last]; count > 0; skipped = 0) {
      const Index run = std::min(count, shape[last] - skipped);
      visit(at_a, at_b, run);
      count -= run;
      at_a -= skipped * a[last], at_b -= skipped * b[last];
      for (int i = last - 1; i >= 0; i--) {
        at_a += a[i], at_b += b[i];
        if (++place[i] < shape[i]) break;
        at_a -= shape[i] * a[i], at_b -= shape[i] * b[i], place[i] = 0;
      }
    }
  }

  Sizes shape, a, b;
};

Sizes dense_strides(const Sizes& shape);

// Copies `count` elements, from the number `first` on, from the view `b` of some runs to the view `a`.
void copy_runs(const Runs& runs, Type type, char* to, const char* from, Index first, Index count);

void copy(const Tensor& to, const Tensor& from, const Threads& threads);

}  // namespace graphkit
