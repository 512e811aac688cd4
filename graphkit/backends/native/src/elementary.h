// Elementary functions of a vector, each within a few units of the last place.
#pragma once

#include <limits>

#include "vector.h"

namespace graphkit {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLog2High = 0x1.62e4p-1f, kLog2Low = 0x1.7f7d1cp-20f;

// The highest power comes first.
GRAPHKIT_INLINE Vector polynomial(Vector x, std::initializer_list<float> terms) {
  Vector sum = splat(*terms.begin());
  GRAPHKIT_UNROLL for (size_t i = 1; i < terms.size(); i++) sum = sum * x + terms.begin()[i];
  return sum;
}

GRAPHKIT_INLINE Vector magnitude(Vector x) { return (Vector)((Integers)x & 0x7fffffff); }
GRAPHKIT_INLINE Vector with_sign_of(Vector x, Vector size) {
  return (Vector)((Integers)size | ((Integers)x & INT32_MIN));
}

GRAPHKIT_INLINE Vector root(Vector v) {
  GRAPHKIT_UNROLL for (int i = 0; i < kLanes; i++) v[i] = __builtin_sqrtf(v[i]);
  return v;
}

// exp(x) as 2^n (1 + rest). With x = n log(2) + r, `rest` is the Taylor series of exp(r) - 1.
struct Power {
  Integers n;
  Vector rest;

  GRAPHKIT_INLINE explicit Power(Vector x) {
    constexpr float kRounder = 0x1.8p23f;  // Adding it leaves the nearest integer in the last bits.
    const Vector shifted = x * 0x1.715476p0f + kRounder, whole = shifted - kRounder;
    const Vector r = x - whole * kLog2High - whole * kLog2Low;
    n = (Integers)shifted - (Integers)splat(kRounder);
    rest = polynomial(r, {1.f / 5040, 1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, .5f}) * r * r + r;
  }

  static GRAPHKIT_INLINE Vector two_to(Integers n) { return (Vector)(((n + 127) & 255) << 23); }
};

// For x <= 0 or NaN.
GRAPHKIT_INLINE Vector decay(Vector x) {
  const Power power(x);
  return x < -87.33654f ? Vector{} : (power.rest + 1) * Power::two_to(power.n);
}

GRAPHKIT_INLINE Vector exponential(Vector x) {
  const Power power(x > 89 ? splat(89) : x);
  const Integers half = power.n >> 1;
  return x < -87.33654f ? Vector{} : (power.rest + 1) * Power::two_to(half) * Power::two_to(power.n - half);
}

// For |x| below 80, or NaN.
GRAPHKIT_INLINE Vector growth(Vector x) {
  const Power power(x);
  const Vector scale = Power::two_to(power.n);
  return power.rest * scale + (scale - 1);
}

GRAPHKIT_INLINE Vector exponential_minus_one(Vector x) {
  return magnitude(x) > 20 ? exponential(x) - 1 : x == 0 ? x : growth(x);
}

// With x = 2^n m and m near 1, this is n log(2) + 2 atanh((m - 1) / (m + 1)).
GRAPHKIT_INLINE Vector logarithm(Vector x) {
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  const Integers n = ((Integers)x - kRootOfHalf) >> 23;
  const Vector f = (Vector)((Integers)x - (n << 23)) - 1, s = f / (f + 2), square = s * s;
  const Vector tail = polynomial(square, {2.f / 9, 2.f / 7, 2.f / 5, 2.f / 3}) * square;
  const Vector whole = __builtin_convertvector(n, Vector);
  const Vector found = whole * kLog2High + (f - s * (f - tail) + whole * kLog2Low);
  const Vector odd = x == 0 ? splat(-kInfinity) : x < 0 ? splat(std::numeric_limits<float>::quiet_NaN()) : x;
  return x > 0 ? (x < kInfinity ? found : x) : odd;
}

GRAPHKIT_INLINE Vector logarithm_of_one_plus(Vector x) {
  const Vector sum = x + 1, found = logarithm(sum);
  return sum == 1 ? x : sum > 0x1p24f ? found : found * (x / (sum - 1));
}

// As in TensorFlow, it is exactly 1 from 9 on, and not before.
GRAPHKIT_INLINE Vector hyperbolic_tangent(Vector x) {
  const Vector size = magnitude(x), grown = growth(size + size), found = grown / (grown + 2);
  return with_sign_of(x, size >= 9 ? splat(1) : found > 0x1.fffffep-1f ? splat(0x1.fffffep-1f) : found);
}

// As in TensorFlow, it is exactly 0 below -18.
GRAPHKIT_INLINE Vector sigmoid(Vector x) {
  const Power power(x > 80 ? splat(-80) : -x);
  return x < -18 ? Vector{} : 1 / (1 + (power.rest + 1) * Power::two_to(power.n));
}

// Least-squares fits of erf(x) / x below 1, and of log(erfc(x)) from 1 to 4.
GRAPHKIT_INLINE Vector error_function(Vector x) {
  const Vector size = magnitude(x), beyond = (size > 4 ? splat(4) : size) - 1;
  const Vector near = size * polynomial(x * x, {7.88249711e-5f, -8.01885499e-4f, 5.18931194e-3f,
                                                -0.0268543288f, 0.112835975f, -0.376126269f, 1.12837917f});
  const Vector far =
      1 - decay(polynomial(beyond, {-1.81733614e-5f, 2.69120496e-4f, -1.96865e-3f, 0.0100043647f,
                                    -0.0415442009f, -0.843110922f, -2.63896725f, -1.84960551f}));
  return with_sign_of(x, size < 1 ? near : far);
}

}  // namespace graphkit
