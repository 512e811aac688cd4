// Mixed precision. Two neighbours along the depth, rounded to bfloat16, take the place of one float in both
// factors, and one instruction adds both their products to a float32 sum.
//
// Only the AVX-512 build has that instruction. The others imitate it slowly, so that any machine can test the
// code around it.
#pragma once

#include <vector>

#include "vector.h"

namespace graphkit {

#if defined(__AVX512F__)

// The build does not assume these instructions, so the compiler gets them as text.
inline bool can_pair() { return __builtin_cpu_supports("avx512bf16"); }

// The lanes of `first` and then those of `second`, two to a lane.
GRAPHKIT_INLINE Vector paired_in_order(Vector first, Vector second) {
  Vector pairs;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(pairs) : "v"(first), "v"(second));
  return pairs;
}

// Each lane of `even` with that of `odd`.
GRAPHKIT_INLINE Vector paired(Vector even, Vector odd) {
  const Integers places = lane_numbers() * 0x10001 + (kLanes << 16);
  return (Vector)_mm512_permutexvar_epi16((__m512i)places, (__m512i)paired_in_order(even, odd));
}

GRAPHKIT_INLINE Vector add_pairs(Vector sum, Vector a, Vector b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

#else

inline bool can_pair() { return true; }

GRAPHKIT_INLINE Vector paired(Vector even, Vector odd) {
  const auto high_half = [](Vector v) {
    const Integers bits = (Integers)v;
    return (v == v ? bits + 0x7fff + (bits >> 16 & 1) : bits | 0x400000) & ~0xffff;
  };
  return (Vector)((high_half(even) >> 16 & 0xffff) | high_half(odd));
}

GRAPHKIT_INLINE Vector paired_in_order(Vector first, Vector second) {
  Vector even, odd;
  for (int i = 0; i < kLanes; i++) {
    const Vector& from = 2 * i < kLanes ? first : second;
    even[i] = from[2 * i % kLanes], odd[i] = from[2 * i % kLanes + 1];
  }
  return paired(even, odd);
}

GRAPHKIT_INLINE Vector add_pairs(Vector sum, Vector a, Vector b) {
  const Integers x = (Integers)a, y = (Integers)b;
  return sum + (Vector)(x & ~0xffff) * (Vector)(y & ~0xffff) + (Vector)(x << 16) * (Vector)(y << 16);
}

#endif

// `splat` for a pair, whose bits no arithmetic on floats may touch.
GRAPHKIT_INLINE Vector splat_pair(const float* pair) {
  int32_t bits;
  std::memcpy(&bits, pair, 4);
  return (Vector)(Integers{} + bits);
}

// An odd number of cache lines, with room for a vector more, so that lines of pairs fall into different sets.
constexpr Index pitch_for(Index pairs) { return (ceil_div(pairs + kLanes, kLine) | 1) * kLine; }

// Writes the pairs of neighbours among `count` floats, and nothing past them.
void pair_neighbours(const float* from, Index count, float* out);

// The stretches of adjacent places in a table of offsets.
class Stretches {
 public:
  struct Stretch {
    Index offset;
    int first, count;  // In the table.
  };

  Stretches(const Index* offsets, Index count);

  const Stretch* begin() const { return found_.data(); }
  const Stretch* end() const { return found_.data() + found_.size(); }

 private:
  std::vector<Stretch> found_;
};

// Writes the pairs of one line, and up to a vector past them. A last float without a partner gets a zero.
void pair_along(const float* line, const Stretches& depth, float* out);

// The same for `count` adjacent lines, whose k-th pairs go side by side to `out + k * step`.
void pair_across(const float* lines, Index count, const Index* offsets, Index depth, Index step, float* out);

}  // namespace graphkit
