// A kernel's arguments. It takes them in order, and gets no array without saying how large it must be.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "threads.h"

namespace graphkit {

inline void require(bool holds, const char* requirement) {
  if (!holds) throw std::invalid_argument(requirement);
}

// Small enough that sums of a few products cannot overflow either.
inline Index product(std::initializer_list<Index> sizes) {
  Index total = 1;
  for (Index size : sizes) {
    require(size >= 0 && !__builtin_mul_overflow(total, size, &total) && total < Index{1} << 48,
            "the sizes must have a product below 2^48");
  }
  return total;
}

struct Buffer {
  void* data;
  Index bytes;
};

class Call {
 public:
  std::vector<Buffer> inputs, outputs;
  std::vector<double> parameters;
  const Threads threads;

  explicit Call(Threads threads) : threads(std::move(threads)) {}

  double number() {
    require(parameters_taken_ < parameters.size(), "a parameter is missing");
    return parameters[parameters_taken_++];
  }

  Index integer(Index least, Index most) {
    double value = number();
    require(value >= least && value <= most && value == Index(value), "a parameter is out of range");
    return Index(value);
  }

  Index size() { return integer(1, Index{1} << 40); }
  bool flag() { return integer(0, 1); }

  template <class T = float>
  const T* input(std::initializer_list<Index> shape) {
    return take<T>(inputs, inputs_taken_, shape);
  }

  template <class T = float>
  T* output(std::initializer_list<Index> shape) {
    return take<T>(outputs, outputs_taken_, shape);
  }

 private:
  template <class T>
  static T* take(const std::vector<Buffer>& buffers, size_t& taken, std::initializer_list<Index> shape) {
    require(taken < buffers.size(), "an array is missing");
    const Buffer& buffer = buffers[taken++];
    require(buffer.bytes == product(shape) * Index(sizeof(T)), "an array does not have the stated size");
    require(reinterpret_cast<uintptr_t>(buffer.data) % alignof(T) == 0, "an array is not aligned");
    return static_cast<T*>(buffer.data);
  }

  size_t inputs_taken_ = 0, outputs_taken_ = 0, parameters_taken_ = 0;
};

// Defining one at namespace scope makes a kernel callable by name.
class Kernel {
 public:
  Kernel(std::string_view name, void (*function)(Call&)) : name_(name), function_(function), next_(last_) {
    last_ = this;
  }

  static void run(std::string_view name, Call& call) {
    const Kernel* kernel = last_;
    while (kernel && kernel->name_ != name) kernel = kernel->next_;
    require(kernel, "there is no such kernel");
    [[maybe_unused]] FlushDenormals flush;
    kernel->function_(call);
  }

 private:
  static inline const Kernel* last_ = nullptr;
  std::string_view name_;
  void (*function_)(Call&);
  const Kernel* next_;
};

}  // namespace graphkit
