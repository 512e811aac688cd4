// The loops that formulas are made of, under the names of NumPy's functions.
#pragma once

#include "tensor.h"

namespace graphkit {

struct Loop {
  // It gives false if a requirement fails. The output may be the memory of an input of the same width.
  using Function = bool (*)(const void* const* operands, void* out, Index count);

  const char* name;
  int arity;
  Type takes, gives;  // The first of three operands is a condition.
  Function function;
  double work = 4;  // For an element, in the time of a multiply-add.
};

const std::vector<Loop>& loops();

}  // namespace graphkit
