// Lists of values, as ops/lists.py describes them. An element that has not been written has no type.
#include "indices.h"

namespace graphkit {
namespace {

using Items = std::vector<Tensor>;

const Items& items_of(const Step& s, Index i) {
  require(s.value(i).type == Type::kList, "an input is no list");
  return s.value(i).storage->items;
}

// Gives the first input with some elements set, or added to.
void put(Step& s, std::vector<std::pair<Index, Tensor>> changes, bool grows, bool accumulates) {
  const Items& old = items_of(s, 0);
  std::stable_sort(changes.begin(), changes.end(), [](auto& a, auto& b) { return a.first < b.first; });
  Index length = old.size();
  for (size_t i = 0; i < changes.size(); i++) {
    auto& [place, item] = changes[i];
    require(place >= 0 && (place < length || grows || accumulates), "an index is out of range");
    length = std::max(length, product({place + 1}));
    const Tensor* before = i && changes[i - 1].first == place ? &changes[i - 1].second
                           : place < Index(old.size())        ? &old[place]
                                                              : nullptr;
    if (!before || before->type == Type::kNone) continue;
    require(accumulates, "an element has been written already");
    item = item.type == Type::kNone ? *before : s.sum(*before, item);
  }
  const Tensor list = s.may_overwrite(0) ? s.overwrite(0) : Tensor::list(old);
  list.storage->items.resize(length);
  for (auto& [place, item] : changes) list.storage->items[place] = std::move(item);
  s.give(list);
}

// What an element that was never written reads as. The input `shape` is the elements' shape, if it is known.
Tensor blank(const Step& s, Index shape, const Items& others) {
  const Sizes sizes = s.array(shape).rank() ? s.integers(shape) : Sizes{-1};
  const Tensor zero = Tensor::scalar(s.type(0), 0);
  if (std::all_of(sizes.begin(), sizes.end(), [](Index size) { return size >= 0; }))
    return zero.broadcast_to(sizes);
  const auto other =
      std::find_if(others.begin(), others.end(), [](auto& x) { return x.type != Type::kNone; });
  require(other != others.end() && other->is_array(), "the elements' shape is unknown");
  return zero.broadcast_to(other->shape);
}

Tensor stacked(Step& s, const Items& items, const std::vector<Index>& places, Index shape) {
  require(!places.empty(), "the elements' shape may be unknown");
  Tensor y, zeros;
  for (size_t i = 0; i < places.size(); i++) {
    const Tensor& item = items.at(places[i]);
    if (item.type == Type::kNone && zeros.type == Type::kNone) zeros = blank(s, shape, items);
    const Tensor& row = item.type == Type::kNone ? zeros : item;
    if (!i) y = s.allocate(s.type(0), Sizes{Index(places.size())} + row.shape);
    copy(y.at(0, i), row, s.threads);
  }
  return y;
}

std::vector<Index> first_places(Index count) {
  std::vector<Index> places(count);
  for (Index i = 0; i < count; i++) places[i] = i;
  return places;
}

void scatter(Step& s, const std::vector<Index>& places, const Tensor& rows) {
  require(rows.rank() && rows.shape[0] == Index(places.size()), "each row needs an index");
  std::vector<std::pair<Index, Tensor>> changes;
  for (Index place : places) changes.emplace_back(place, rows.at(0, changes.size()));
  put(s, std::move(changes), s.attr(0), s.attr(1));
}

std::vector<Index> places_in(Step& s, Index i) {
  require(s.array(i).rank() == 1, "the indices must be a vector");
  return indices_of(s.dense(i));
}

const Op reserve("ListReserve", [](Step& s) { s.give(Tensor::list(Items(product({s.integer(0)})))); });

const Op length("ListLength", [](Step& s) { s.give(Tensor::scalar(Type::kInt32, items_of(s, 0).size())); });

const Op zeros_like("ListZerosLike", [](Step& s) { s.give(Tensor::list(Items(items_of(s, 0).size()))); });

const Op add("ListAdd", [](Step& s) {
  std::vector<std::pair<Index, Tensor>> changes;
  for (const Tensor& item : items_of(s, 1)) changes.emplace_back(changes.size(), item);
  put(s, std::move(changes), true, true);
});

const Op set("ListSet", [](Step& s) { put(s, {{s.integer(1), s.value(2)}}, s.attr(0), s.attr(1)); });

const Op get("ListGet", [](Step& s) {
  const Items& items = items_of(s, 0);
  const Index place = s.integer(1), count = items.size();
  require(place >= 0 && (place < count || !s.attr(1)), "the index is out of range");
  s.give(place < count && items[place].type != Type::kNone ? items[place] : blank(s, 2, items));
});

const Op stack("ListStack",
               [](Step& s) { s.give(stacked(s, items_of(s, 0), first_places(items_of(s, 0).size()), 1)); });

const Op gather("ListGather", [](Step& s) { s.give(stacked(s, items_of(s, 0), places_in(s, 1), 2)); });

const Op unstack("ListUnstack", [](Step& s) { scatter(s, first_places(s.array(1).shape[0]), s.array(1)); });

const Op scatter_rows("ListScatter", [](Step& s) { scatter(s, places_in(s, 1), s.array(2)); });

}  // namespace
}  // namespace graphkit
