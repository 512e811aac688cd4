// Working memory. Each thread keeps what it has used, as fresh pages cost more than most kernels.
#pragma once

#include <cstdlib>
#include <memory>

#include "vector.h"

namespace graphkit {

// The bytes of a core's own cache that one operand's block may take.
Index block_bytes();

class Scratch {
 public:
  explicit Scratch(Index floats);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  float* data() const { return block_.data.get(); }

  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  struct Block {
    std::unique_ptr<float[], Free> data;
    Index size = 0;
  };

 private:
  Block block_;
};

}  // namespace graphkit
