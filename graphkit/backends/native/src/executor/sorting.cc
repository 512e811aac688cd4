// The largest elements of each row. Of equal ones the earlier comes first, and NaN comes last.
#include "step.h"

namespace graphkit {
namespace {

template <class T>
void select(const T* row, Index columns, Index k, std::vector<int32_t>& places) {
  const auto is_better = [row](int32_t i, int32_t j) {
    const T a = row[i], b = row[j];
    return a > b || (b != b && a == a) || (i < j && (a == b || (a != a && b != b)));
  };
  places.resize(k);
  for (Index i = 0; i < k; i++) places[i] = i;
  std::make_heap(places.begin(), places.end(), is_better);  // The worst is on top.
  T worst = row[places[0]];
  for (Index i = k; i < columns; i++) {
    if (row[i] <= worst || !is_better(i, places[0])) continue;
    std::pop_heap(places.begin(), places.end(), is_better);
    places.back() = i;
    std::push_heap(places.begin(), places.end(), is_better);
    worst = row[places[0]];
  }
  std::sort_heap(places.begin(), places.end(), is_better);
}

const Op top_k("TopKV2", [](Step& s) {
  const Tensor x = s.dense(0);
  const Index k = s.integer(1);
  require(x.rank() && k >= 0 && k <= x.shape.back() && x.shape.back() <= INT32_MAX, "k is out of range");
  const Index columns = x.shape.back();
  const Sizes shape = x.shape.part(0, x.rank() - 1) + Sizes{k};
  const Tensor values = s.allocate(x.type, shape), indices = s.allocate(Type::kInt32, shape);
  s.expect(x.size());
  for_numbers(x.type, [&](auto zero) {
    using T = decltype(zero);
    s.threads.share(k ? values.size() / k : 0, 4 * kMove * (columns + 32 * k), [&](Index begin, Index end) {
      std::vector<int32_t> places;
      for (Index i = begin; i < end; i++) {
        const T* row = x.as<T>() + i * columns;
        select(row, columns, k, places);
        for (Index j = 0; j < k; j++)
          values.as<T>()[i * k + j] = row[indices.as<int32_t>()[i * k + j] = places[j]];
      }
    });
  });
  s.give(values), s.give(indices, 1);
});

}  // namespace
}  // namespace graphkit
