// The widest vector of floats that this build may use. Nothing else depends on the instruction set.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#define GRAPHKIT_INLINED __attribute__((always_inline))
#define GRAPHKIT_INLINE inline GRAPHKIT_INLINED
#define GRAPHKIT_UNROLL _Pragma("GCC unroll 16")

namespace graphkit {

using Index = int64_t;

#if defined(__AVX512F__)
constexpr int kLanes = 16, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kLanes = 8, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kRegisters = 32;
#else
constexpr int kLanes = 4, kRegisters = 16;
#endif

constexpr Index kLine = 16;  // The floats in a cache line.

using Vector = float __attribute__((vector_size(4 * kLanes)));
using Integers = int32_t __attribute__((vector_size(4 * kLanes)));
using Unaligned = float __attribute__((vector_size(4 * kLanes), aligned(4)));

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

GRAPHKIT_INLINE Vector splat(float x) { return x - Vector{}; }
GRAPHKIT_INLINE Vector load(const float* from) { return *reinterpret_cast<const Unaligned*>(from); }
GRAPHKIT_INLINE void store(float* to, Vector v) { *reinterpret_cast<Unaligned*>(to) = v; }

// A product that the compiler may not fuse with the sum that takes it.
template <class T>
GRAPHKIT_INLINE T rounded(T x) {
#if defined(__x86_64__)
  asm("" : "+v"(x));
#elif defined(__aarch64__)
  asm("" : "+w"(x));
#endif
  return x;
}

template <int... i>
GRAPHKIT_INLINE Integers counting(std::integer_sequence<int, i...>) {
  return Integers{i...};
}
GRAPHKIT_INLINE Integers lane_numbers() { return counting(std::make_integer_sequence<int, kLanes>()); }

// The first `lanes` floats, and then zeros. AddressSanitizer does not see masked moves, so it gets copies.
GRAPHKIT_INLINE Vector load(const float* from, int lanes) {
  if (lanes == kLanes) return load(from);
#if defined(__AVX512F__) && !defined(__SANITIZE_ADDRESS__)
  return _mm512_maskz_loadu_ps((1u << lanes) - 1, from);
#elif defined(__AVX2__) && !defined(__SANITIZE_ADDRESS__)
  return _mm256_maskload_ps(from, (__m256i)(lane_numbers() < lanes));
#else
  Vector v = {};
  std::memcpy(&v, from, 4 * lanes);
  return v;
#endif
}

GRAPHKIT_INLINE void store(float* to, Vector v, int lanes) {
  if (lanes == kLanes) return store(to, v);
#if defined(__AVX512F__) && !defined(__SANITIZE_ADDRESS__)
  _mm512_mask_storeu_ps(to, (1u << lanes) - 1, v);
#elif defined(__AVX2__) && !defined(__SANITIZE_ADDRESS__)
  __m128 part = _mm256_castps256_ps128(v);  // AMD's processors take long over a masked store.
  if (lanes & 4) _mm_storeu_ps(to, part), part = _mm256_extractf128_ps(v, 1), to += 4;
  if (lanes & 2) _mm_storel_pi(reinterpret_cast<__m64*>(to), part), part = _mm_movehl_ps(part, part), to += 2;
  if (lanes & 1) _mm_store_ss(to, part);
#else
  std::memcpy(to, &v, 4 * lanes);
#endif
}

// Calls `body(start, lanes)` for each vector of a row. The last may be short.
template <class Body>
GRAPHKIT_INLINE void for_vectors(Index count, Body body) {
  Index start = 0;
  for (; start + kLanes <= count; start += kLanes) body(start, kLanes);
  if (start < count) body(start, int(count - start));
}

GRAPHKIT_INLINE float sum_of(Vector v) {
  float lanes[kLanes];
  store(lanes, v);
  GRAPHKIT_UNROLL for (int half = kLanes / 2; half > 0; half /= 2) {
    GRAPHKIT_UNROLL for (int i = 0; i < half; i++) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

// The lanes of `a` and `b` in turn, from the lane `first` of each.
template <int first, int... i>
GRAPHKIT_INLINE Vector interleave(Vector a, Vector b, std::integer_sequence<int, i...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (first + i / 2 + i % 2 * kLanes)...);
#else
  return __builtin_shuffle(a, b, Integers{(first + i / 2 + i % 2 * kLanes)...});
#endif
}

GRAPHKIT_INLINE void transpose(Vector (&rows)[kLanes]) {
  constexpr auto lanes = std::make_integer_sequence<int, kLanes>();
  constexpr int half = kLanes / 2;
  GRAPHKIT_UNROLL for (int round = 1; round < kLanes; round *= 2) {
    Vector mixed[kLanes];
    GRAPHKIT_UNROLL for (int i = 0; i < half; i++) {
      mixed[2 * i] = interleave<0>(rows[i], rows[i + half], lanes);
      mixed[2 * i + 1] = interleave<half>(rows[i], rows[i + half], lanes);
    }
    GRAPHKIT_UNROLL for (int i = 0; i < kLanes; i++) rows[i] = mixed[i];
  }
}

// While it lives, this thread takes denormal numbers for zero, as TensorFlow's kernels do.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() { _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(before_); }

  // While this lives, the thread is as it was before.
  struct Pause {
    const unsigned flushing = _mm_getcsr();
    explicit Pause(const FlushDenormals& flush) { _mm_setcsr(flush.before_); }
    ~Pause() { _mm_setcsr(flushing); }
  };

 private:
  const unsigned before_ = _mm_getcsr();
#else
 public:
  struct Pause {
    explicit Pause(const FlushDenormals&) {}
  };
#endif
};

GRAPHKIT_INLINE void pause() {
#if defined(__x86_64__)
  _mm_pause();
#endif
}

}  // namespace graphkit
