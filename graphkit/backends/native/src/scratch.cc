#include "scratch.h"

#include <unistd.h>

#include <new>

namespace graphkit {
namespace {

#if defined(__SANITIZE_ADDRESS__)
constexpr Index kMostKept = 0;  // Each block then has its exact size.
#else
constexpr Index kMostKept = 8 << 20;
#endif
constexpr int kMostNested = 6;

thread_local Scratch::Block kept[kMostNested];
thread_local int nested = 0;

}  // namespace

Index block_bytes() {
#if defined(_SC_LEVEL2_CACHE_SIZE)
  static const Index cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
  const Index cache = 0;
#endif
  return std::clamp<Index>(cache, 512 << 10, 2 << 20) / 3;
}

Scratch::Scratch(Index floats) {
  if (nested < kMostNested) block_ = std::exchange(kept[nested], {});
  if (block_.size < floats) {
    block_ = {};
    void* memory;
    if (posix_memalign(&memory, 4 * kLine, 4 * floats)) throw std::bad_alloc();
    block_.data.reset(static_cast<float*>(memory));
    block_.size = floats;
  }
  nested++;
}

Scratch::~Scratch() {
  if (--nested < kMostNested && block_.size <= kMostKept) kept[nested] = std::move(block_);
}

}  // namespace graphkit
