// Ops that choose rows by index, and those that find indices.
#include <unordered_map>

#include "indices.h"

namespace graphkit {
namespace {

// Copies the rows `places` of each of `outer` tables, which have `rows` rows of `width` elements.
void gather(Step& s, const Tensor& x, const std::vector<Index>& places, Index outer, Index rows, Index width,
            const Sizes& shape) {
  const Tensor y = s.allocate(x.type, shape);
  const Index count = places.size();
  for_widths(x.type, [&](auto zero) {
    using T = decltype(zero);
    s.threads.share(y.size() ? outer * count : 0, 2 * kMove * (width + 4), [&](Index begin, Index end) {
      for (Index i = begin, table = begin / count, place = begin % count; i < end; i++) {
        const T* row = x.as<T>() + (table * rows + places[place]) * width;
        width == 1 ? void(y.as<T>()[i] = *row) : void(std::copy_n(row, width, y.as<T>() + i * width));
        if (++place == count) place = 0, table++;
      }
    });
  });
  s.give(y);
}

const Op gather_along("GatherV2", [](Step& s) {
  const Tensor x = s.dense(0), indices = s.dense(1);
  const Index axis = axis_in(s.integer(2), x.rank());
  const Sizes before = x.shape.part(0, axis), after = x.shape.from(axis + 1);
  gather(s, x, indices_in(indices, x.shape[axis]), before.volume(), x.shape[axis], after.volume(),
         before + indices.shape + after);
});

const Op gather_by_coordinates("GatherNd", [](Step& s) {
  const Tensor x = s.dense(0), indices = s.dense(1);
  require(indices.rank() && indices.shape.back() && indices.shape.back() <= x.rank() && x.size(),
          "bad ranks");
  const Index depth = indices.shape.back();
  const std::vector<Index> coordinates = indices_of(indices);
  std::vector<Index> places(coordinates.size() / depth);
  for (size_t i = 0; i < places.size(); i++) {
    for (Index axis = 0; axis < depth; axis++) {
      const Index place = coordinates[i * depth + axis];
      require(place >= 0 && place < x.shape[axis], "an index is out of range");
      places[i] = places[i] * x.shape[axis] + place;
    }
  }
  const Sizes after = x.shape.from(depth);
  gather(s, x, places, 1, 0, after.volume(), indices.shape.part(0, indices.rank() - 1) + after);
});

const Op one_hot("OneHot", [](Step& s) {
  const Tensor indices = s.dense(0), &on = s.array(2), &off = s.array(3);
  require(on.rank() == 0 && off.rank() == 0 && on.type == off.type, "the values must be scalars");
  const Index depth = product({s.integer(1)});
  const Tensor y = s.copied(off.broadcast_to(indices.shape + Sizes{depth}));
  const std::vector<Index> places = indices_of(indices);
  for_widths(y.type, [&](auto zero) {
    using T = decltype(zero);
    for (size_t i = 0; i < places.size(); i++) {
      if (places[i] >= 0 && places[i] < depth) y.as<T>()[i * depth + places[i]] = *on.as<T>();
    }
  });
  s.give(y);
});

const Op where("Where", [](Step& s) {
  const Tensor x = s.dense(0, Type::kBool);
  const Index size = x.size(), rank = x.rank();
  s.expect(size);
  std::vector<Index> places(size + 1);
  Index count = 0;
  for (Index i = 0; i < size; i++) places[count] = i, count += x.data[i] != 0;
  const Tensor y = s.allocate(Type::kInt64, {count, rank});
  for (Index i = 0; i < count && rank; i++) {
    Index *coordinates = y.as<Index>() + i * rank, rest = places[i];
    for (Index axis = rank - 1; axis > 0; rest /= x.shape[axis--]) coordinates[axis] = rest % x.shape[axis];
    coordinates[0] = rest;
  }
  s.give(y);
});

const Op unique("Unique", [](Step& s) {
  require(s.array(0).rank() == 1, "the input must be a vector");
  s.expect(16 * s.array(0).size());
  std::vector<Index> places = indices_of(s.dense(0)), distinct;
  std::unordered_map<Index, Index> numbers(places.size());
  for (Index& place : places) {
    const auto [entry, is_new] = numbers.try_emplace(place, distinct.size());
    if (is_new) distinct.push_back(place);
    place = entry->second;
  }
  for (int i = 0; i < 2; i++) {
    const std::vector<Index>& found = i ? places : distinct;
    const Tensor y = Tensor::empty(i ? s.type(0) : s.array(0).type, {Index(found.size())});
    for_integers(y.type, [&](auto zero) { std::copy(found.begin(), found.end(), y.as<decltype(zero)>()); });
    s.give(y, i);
  }
});

}  // namespace
}  // namespace graphkit
