// Ops that combine rows by index. Those that meet in one row do so in their order.
#include <cmath>
#include <limits>
#include <unordered_map>

#include "indices.h"

namespace graphkit {
namespace {

// As in backends/native/executor/ops.py.
enum class Combine { kSet, kAdd, kSubtract, kMaximum, kMinimum };

// The entry `i` takes the row `sources[i]`, or else `i`, to the row `targets[i]`, unless that is negative.
struct Entries {
  std::vector<Index> targets, sources = {};
  const char* weights = nullptr;
};

// Each thread takes a range of the target's rows.
template <class T, class Merge>
void scatter_with(Step& s, const Tensor& y, const Tensor& x, const Entries& entries, Merge merge) {
  const Index rows = y.shape[0], width = y.shape.from(1).volume(), count = entries.targets.size();
  const Index tasks = std::min(s.threads.tasks_for(3 * kMove * count * width), s.threads.count());
  s.expect(2 * count * width);
  s.threads.run(tasks, [&](Index task) {
    const Index first = rows * task / tasks, end = rows * (task + 1) / tasks;
    for (Index i = 0; i < count; i++) {
      const Index target = entries.targets[i];
      if (target < first || target >= end) continue;
      T* __restrict to = y.as<T>() + target * width;
      const T* __restrict from = x.as<T>() + (entries.sources.empty() ? i : entries.sources[i]) * width;
      const T weight = entries.weights ? reinterpret_cast<const T*>(entries.weights)[i] : 1;
      for (Index j = 0; j < width; j++) to[j] = merge(to[j], from[j], weight);
    }
  });
}

void scatter(Step& s, const Tensor& y, const Tensor& x, const Entries& entries, Combine how = Combine::kAdd) {
  for_numbers(y.type, [&](auto zero) {
    using T = decltype(zero);
    const auto with = [&](auto merge) { scatter_with<T>(s, y, x, entries, merge); };
    switch (how) {
      case Combine::kSet: return with([](T, T b, T) { return b; });
      case Combine::kAdd: return with([](T a, T b, T weight) { return a + weight * b; });
      case Combine::kSubtract: return with([](T a, T b, T) { return a - b; });
      case Combine::kMaximum: return with([](T a, T b, T) { return a >= b || a != a ? a : b; });
      case Combine::kMinimum: return with([](T a, T b, T) { return a <= b || a != a ? a : b; });
    }
  });
}

const Op update_rows("Scatter", [](Step& s) {
  const Tensor& variable = s.array(0);
  require(variable.rank() && variable.type <= Type::kInt64, "the variable must have rows of numbers");
  const Sizes shape = s.array(1).shape + variable.shape.from(1);
  const Tensor rows = s.array(2).rank() ? s.dense(2) : s.copied(s.array(2).broadcast_to(shape));
  require(rows.shape == shape && rows.type == variable.type, "each index needs a row");
  const Entries entries = {indices_in(s.dense(1), variable.shape[0])};
  const Tensor y = s.may_overwrite(0) ? s.overwrite(0) : s.copied(variable);
  scatter(s, y, rows, entries, Combine(s.attr(0)));
  s.give(y);
});

const Op unsorted_segments("UnsortedSegment", [](Step& s) {
  const Tensor x = s.dense(0), ids = s.dense(1), start = Tensor::scalar(x.type, 0);
  require(ids.rank() <= x.rank() && x.shape.part(0, ids.rank()) == ids.shape, "each row needs an id");
  const Index count = product({s.integer(2)});
  const Combine how = Combine(s.attr(0));
  for_numbers(x.type, [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    if (how != Combine::kAdd)
      *start.as<decltype(zero)>() = how == Combine::kMaximum ? Limits::lowest() : Limits::max();
  });
  const Tensor y = s.copied(start.broadcast_to(Sizes{count} + x.shape.from(ids.rank())));
  scatter(s, y, x, {indices_in(ids, count, std::numeric_limits<Index>::min())}, how);
  s.give(y);
});

// With three inputs, the second chooses the rows. Each sum is divided by its count to the power of the
// attribute.
const Op sorted_segments("SegmentSum", [](Step& s) {
  const Tensor x = s.dense(0), ids = s.dense(s.inputs() - 1);
  require(x.rank() && x.type <= Type::kFloat64, "the input must have rows of floats");
  const bool chooses = s.inputs() == 3;
  require(ids.rank() == 1 && ids.shape == (chooses ? s.array(1).shape : x.shape.part(0, 1)),
          "each row needs an id");
  Entries entries = {indices_in(ids, Index{1} << 40)};
  if (chooses) entries.sources = indices_in(s.dense(1), x.shape[0]);
  const std::vector<Index>& targets = entries.targets;
  require(std::is_sorted(targets.begin(), targets.end()), "the ids must be sorted");
  const Tensor y = s.zeros(x.type, Sizes{targets.empty() ? 0 : targets.back() + 1} + x.shape.from(1));
  scatter(s, y, x, entries);
  for_floats(x.type, [&, width = x.shape.from(1).volume()](auto zero) {
    for (auto first = targets.begin(), end = first; s.number(0) && first != targets.end(); first = end) {
      end = std::find_if(first, targets.end(), [&](Index id) { return id != *first; });
      const decltype(zero) divisor = std::pow(end - first, s.number(0));
      for (Index j = 0; j < width; j++) y.as<decltype(zero)>()[*first * width + j] /= divisor;
    }
  });
  s.give(y);
});

const Op sum_duplicates("SumDuplicates", [](Step& s) {
  const Tensor x = s.dense(0);
  require(x.rank() && s.array(1).shape == Sizes{x.shape[0]}, "each row needs an index");
  Entries entries = {indices_of(s.dense(1))};
  const Tensor y = s.zeros(x.type, x.shape), is_first = Tensor::empty(Type::kBool, {x.shape[0]});
  std::unordered_map<Index, Index> firsts(x.shape[0]);
  for (Index i = 0; i < x.shape[0]; i++) {
    entries.targets[i] = firsts.try_emplace(entries.targets[i], i).first->second;
    is_first.data[i] = entries.targets[i] == i;
  }
  scatter(s, y, x, entries);
  const Index bytes = x.shape.from(1).volume() * bytes_of(x.type);
  for (Index i = 0; i < x.shape[0]; i++) {
    if (!is_first.data[i]) std::copy_n(y.data + entries.targets[i] * bytes, bytes, y.data + i * bytes);
  }
  s.give(y), s.give(is_first, 1);
});

const Op sparse_product("SparseTensorDenseMatMul", [](Step& s) {
  const Tensor indices = s.dense(0, Type::kInt64), weights = s.dense(1);
  const Sizes shape = s.sizes(2);
  require(shape.rank() == 2 && s.array(3).rank() == 2 && weights.rank() == 1, "the factors must be matrices");
  const Tensor x = s.attr(1) ? s.copied(s.array(3).transposed({1, 0})) : s.dense(3);
  const Index count = weights.size(), row = s.attr(0) != 0, column = 1 - row;
  require(indices.shape == Sizes{count, 2} && x.shape[0] == shape[column] && x.type == weights.type,
          "the factors do not fit");
  const Entries entries = {indices_in(s.copied(indices.at(1, row)), shape[row]),
                           indices_in(s.copied(indices.at(1, column)), shape[column]), weights.data};
  const Tensor y = s.zeros(x.type, {shape[row], x.shape[1]});
  scatter(s, y, x, entries);
  s.give(y);
});

}  // namespace
}  // namespace graphkit
