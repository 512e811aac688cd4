// Arrays of indices, copied so that they cannot change between their check and their use.
#pragma once

#include "step.h"

namespace graphkit {

// Of a dense array.
inline std::vector<Index> indices_of(const Tensor& tensor) {
  std::vector<Index> found;
  for_integers(tensor.type, [&](auto zero) {
    found.assign(tensor.as<decltype(zero)>(), tensor.as<decltype(zero)>() + tensor.size());
  });
  return found;
}

// Each is in [least, end).
inline std::vector<Index> indices_in(const Tensor& tensor, Index end, Index least = 0) {
  std::vector<Index> found = indices_of(tensor);
  int is_outside = 0;
  for (Index index : found) is_outside |= (index < least) | (index >= end);
  require(!is_outside, "an index is out of range");
  return found;
}

}  // namespace graphkit
