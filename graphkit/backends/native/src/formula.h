// Elementwise arithmetic that is given as a list of steps. Each step stores its result, in memory that stays
// in the cache, so the numbers are those of separate ops.
#pragma once

#include "call.h"
#include "elementary.h"

namespace graphkit {

// As in compiler/formula.py.
enum class Operation { kAdd, kSub, kMul, kDiv, kMulNoNan, kSqrt, kRsqrt, kNeg, kSum };

constexpr Index kMostValues = 96;

// Values are numbered: the inputs, and then the result of each step.
struct Step {
  Operation operation;
  Index a, b;
};

inline std::vector<Step> read_steps(Call& call, Index inputs, Operation last) {
  std::vector<Step> steps(call.integer(0, kMostValues - inputs));
  Index latest = inputs - 1;
  for (Step& step : steps) {
    step = {Operation(call.integer(0, int(last))), call.integer(0, latest), call.integer(0, latest)};
    latest++;
  }
  return steps;
}

// Calls `loop` with the function of two vectors that an elementwise operation stands for.
template <class Loop>
GRAPHKIT_INLINE void dispatch(Operation operation, Loop loop) {
  switch (operation) {
    case Operation::kAdd: return loop([](Vector x, Vector y) { return x + y; });
    case Operation::kSub: return loop([](Vector x, Vector y) { return x - y; });
    case Operation::kMul: return loop([](Vector x, Vector y) { return x * y; });
    case Operation::kDiv: return loop([](Vector x, Vector y) { return x / y; });
    case Operation::kMulNoNan: return loop([](Vector x, Vector y) { return y == 0 ? Vector{} : x * y; });
    case Operation::kSqrt: return loop([](Vector x, Vector) { return root(x); });
    case Operation::kRsqrt: return loop([](Vector x, Vector) { return 1 / root(x); });
    case Operation::kNeg: return loop([](Vector x, Vector) { return -x; });
    case Operation::kSum: return;
  }
}

}  // namespace graphkit
