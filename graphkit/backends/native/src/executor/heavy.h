// What products and convolutions share: an epilogue, and weights that are laid out once.
//
// Their first attributes are an epilogue's parameters and whether to keep the weights' layout. The epilogue's
// operands are their last inputs.
#pragma once

#include "step.h"

namespace graphkit {

constexpr Index kEpilogueAttrs = 5, kKeepsLayout = 5, kOwnAttrs = 6;

inline Index own_inputs(const Step& s) { return s.inputs() - s.attr(0) - s.attr(1) - s.attr(2); }

// `fetch(i)` gives an input as a dense array, and `shape` is the result's as the program sees it.
template <class Fetch>
std::vector<Tensor> epilogue_operands(const Step& s, const Sizes& shape, Fetch fetch) {
  std::vector<Tensor> operands;
  for (Index i = own_inputs(s); i < s.inputs(); i++) {
    const Tensor& x = s.array(i);
    const bool fits = s.attr(0) && operands.empty()
                          ? x.rank() && x.rank() <= shape.rank() && x.shape.back() == shape.back() &&
                                x.size() == shape.back()
                          : x.shape == shape;
    require(fits && x.type == Type::kFloat32, "an operand does not fit the result");
    operands.push_back(fetch(i));
  }
  return operands;
}

// The addend's memory, if nothing else needs that.
inline bool may_overwrite_addend(const Step& s) {
  return s.attr(1) && s.may_overwrite(own_inputs(s) + s.attr(0));
}

// The weights in another layout of `size` floats, which `fill` makes when the weights are new.
inline Tensor laid_out(Step& s, const Tensor& weights, std::string key, Index size,
                       const std::function<void(const Tensor&)>& fill) {
  static std::mutex& mutex = *new std::mutex;
  key += " at " + std::to_string(uintptr_t(weights.data));
  auto& layouts = weights.storage->layouts;
  const auto known = [&] {
    return std::find_if(layouts.begin(), layouts.end(),
                        [&](const auto& entry) { return entry.first == key; });
  };
  std::unique_lock lock(mutex);
  if (known() != layouts.end()) return known()->second;
  lock.unlock();
  const Tensor packed = s.allocate(Type::kFloat32, {size});
  fill(packed);
  lock.lock();
  if (layouts.size() >= 8) layouts.erase(layouts.begin());  // Slices of changing size have a layout each.
  layouts.emplace_back(key, packed);
  return packed;
}

}  // namespace graphkit
