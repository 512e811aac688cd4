// What a kernel does to each result before it stores it: a bias, an addend, and then an activation.
#pragma once

#include "call.h"

namespace graphkit {

enum class Activation { kNone, kRelu, kRelu6, kLeakyRelu };

// Some vectors of some rows, in registers.
template <int kRows, int kVectors>
struct Results {
  Vector (&values)[kRows][kVectors];
  const Index* rows;  // Where each starts in the result.
  Index start;        // The first column.
  int last;           // The lanes of each row's last vector.

  GRAPHKIT_INLINE int lanes(int j) const { return j + 1 < kVectors ? kLanes : last; }

  template <class Visit>
  GRAPHKIT_INLINE void each(Visit visit) const {
    GRAPHKIT_UNROLL for (int i = 0; i < kRows; i++) {
      GRAPHKIT_UNROLL for (int j = 0; j < kVectors; j++) visit(values[i][j], i, j);
    }
  }

  template <class Step>
  GRAPHKIT_INLINE void alone(Step step) const {
    each([&](Vector& v, int, int) GRAPHKIT_INLINED { v = step(v); });
  }

  template <class Step>
  GRAPHKIT_INLINE void by_column(const float* operand, Step step) const {
    Vector row[kVectors];
    GRAPHKIT_UNROLL for (int j = 0; j < kVectors; j++) row[j] = load(operand + start + j * kLanes, lanes(j));
    each([&](Vector& v, int, int j) GRAPHKIT_INLINED { v = step(v, row[j]); });
  }

  template <class Step>
  GRAPHKIT_INLINE void by_place(const float* operand, Step step) const {
    each([&](Vector& v, int i, int j)
             GRAPHKIT_INLINED { v = step(v, load(operand + start + rows[i] + j * kLanes, lanes(j))); });
  }

  GRAPHKIT_INLINE void store_in(float* result) const {
    float* starts[kRows];
    GRAPHKIT_UNROLL for (int i = 0; i < kRows; i++) starts[i] = result + rows[i] + start;
    each([&](Vector& v, int i, int j) GRAPHKIT_INLINED { store(starts[i] + j * kLanes, v, lanes(j)); });
  }
};

struct Epilogue {
  const float* bias = nullptr;    // One per column.
  const float* addend = nullptr;  // Shaped like the result, and perhaps the same memory.
  const float* gate = nullptr;  // An activation's output. The result is then a gradient that goes through it.
  Activation activation = Activation::kNone;
  float slope = 0;

  static Epilogue read(Call& call, Index rows, Index columns) {
    Epilogue epilogue;
    if (call.flag()) epilogue.bias = call.input({columns});
    if (call.flag()) epilogue.addend = call.input({rows, columns});
    if (call.flag()) epilogue.gate = call.input({rows, columns});
    epilogue.activation = Activation(call.integer(0, int(Activation::kLeakyRelu)));
    epilogue.slope = float(call.number());
    return epilogue;
  }

  bool is_empty() const { return !bias && !addend && activation == Activation::kNone; }

  template <int kRows, int kVectors>
  GRAPHKIT_INLINE void operator()(const Results<kRows, kVectors>& results) const {
    const Vector zero = {}, six = splat(6), leak = splat(slope);
    if (bias) results.by_column(bias, [](Vector v, Vector b) { return v + b; });
    if (addend) results.by_place(addend, [](Vector v, Vector a) { return v + a; });
    if (activation == Activation::kNone) return;
    if (activation == Activation::kLeakyRelu) {
      if (gate) return results.by_place(gate, [=](Vector v, Vector y) { return y > 0 ? v : v * leak; });
      return results.alone([=](Vector v) { return v > 0 ? v : v * leak; });
    }
    const bool has_ceiling = activation == Activation::kRelu6;
    if (gate) {
      results.by_place(gate, [=](Vector v, Vector y) { return y > 0 ? v : zero; });
      if (has_ceiling) results.by_place(gate, [=](Vector v, Vector y) { return y < six ? v : zero; });
    } else {
      results.alone([=](Vector v) { return zero > v ? zero : v; });  // NaN stays.
      if (has_ceiling) results.alone([=](Vector v) { return six < v ? six : v; });
    }
  }

  // For one vector, whose place in the result is `at`.
  GRAPHKIT_INLINE Vector operator()(Vector v, Index at, Index column, int lanes) const {
    Vector values[1][1] = {{v}};
    const Index row = at - column;
    (*this)(Results<1, 1>{values, &row, column, lanes});
    return values[0][0];
  }

  // For whole rows that have been stored already.
  void apply(float* result, Index begin, Index end, Index columns) const {
    if (is_empty()) return;
    const Epilogue local = *this;
    if (!bias) columns = end - begin;
    for (Index at = begin; at < end; at += columns) {
      for_vectors(columns, [&](Index c, int lanes) GRAPHKIT_INLINED {
        store(result + at + c, local(load(result + at + c, lanes), at + c, c, lanes), lanes);
      });
    }
  }
};

}  // namespace graphkit
