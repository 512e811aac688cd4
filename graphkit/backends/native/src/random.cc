// TensorFlow's uniform numbers, from the Philox generator as ops/philox.py describes it.
#include "call.h"

namespace graphkit {
namespace {

using Words = uint64_t __attribute__((vector_size(sizeof(Vector))));  // One in the low half of each lane.
constexpr int kBlocks = kLanes / 2;

GRAPHKIT_INLINE Words times(Words words, uint32_t factor) {
#if defined(__AVX512F__)
  return (Words)_mm512_maskz_mul_epu32(0xff, (__m512i)words, _mm512_set1_epi64(factor));
#elif defined(__AVX2__)
  return (Words)_mm256_mul_epu32((__m256i)words, _mm256_set1_epi64x(factor));
#else
  return (words & 0xffffffff) * factor;
#endif
}

// Two numbers in [0, 1) for each lane.
GRAPHKIT_INLINE Vector pairs(Words first, Words second) {
  const Integers bits = (Integers)((first & 0xffffffff) | second << 32);
  return (Vector)((bits & 0x7fffff) | 0x3f800000) - 1;
}

const Kernel uniform("uniform", [](Call& call) {
  const Index count = call.size();
  const uint64_t* stream = call.input<uint64_t>({3});
  float* numbers = call.output({count});
  call.threads.share(ceil_div(count, 4 * kBlocks), 2 * kMove * 4 * kBlocks, [&](Index begin, Index end) {
    const uint64_t key = stream[0], high = stream[1];
    Words low;
    for (int i = 0; i < kBlocks; i++) low[i] = stream[2] + begin * kBlocks + i;
    for (Index at = begin * 4 * kBlocks; at < end * 4 * kBlocks; at += 4 * kBlocks, low += kBlocks) {
      Words a = low, b = low >> 32, c = Words{} + high, d = c >> 32;
      GRAPHKIT_UNROLL for (uint32_t round = 0; round < 10; round++) {
        const Words p = times(a, 0xD2511F53), q = times(c, 0xCD9E8D57);
        a = q >> 32 ^ b ^ (key + round * 0x9E3779B9), c = p >> 32 ^ d ^ ((key >> 32) + round * 0xBB67AE85);
        b = q, d = p;
      }
      const Words front = (Words)pairs(a, b), back = (Words)pairs(c, d);
      uint64_t blocks[2 * kBlocks];
      for (int i = 0; i < kBlocks; i++) blocks[2 * i] = front[i], blocks[2 * i + 1] = back[i];
      if (at + 4 * kBlocks <= count) {
        std::memcpy(numbers + at, blocks, sizeof blocks);
      } else {
        std::memcpy(numbers + at, blocks, 4 * (count - at));
      }
    }
  });
});

}  // namespace
}  // namespace graphkit
