#include "step.h"

namespace graphkit {
namespace {

constexpr double kWorthReleasing = 1 << 20;  // Multiply-adds: about as long as waking another thread takes.

Sizes read_integers(const Tensor& tensor) {
  Sizes found;
  for_integers(tensor.type, [&](auto zero) {
    for (Index i = 0; i < tensor.size(); i++)
      found.push_back(tensor.as<decltype(zero)>()[i * tensor.strides[0]]);
  });
  return found;
}

}  // namespace

Tensor Step::dense(Index i) {
  const Tensor& tensor = array(i);
  if (tensor.is_dense()) return tensor;
  Tensor found = copied(tensor);
  const int place = instruction.inputs[i];
  if (place >= 0 && !run.is_variable(place) && !tensor.repeats())
    run.at(place) = found;  // For its next user.
  return found;
}

Index Step::integer(Index i) const {
  require(array(i).rank() == 0, "an input must be a scalar");
  return read_integers(array(i))[0];
}

Sizes Step::integers(Index i) const {
  require(array(i).rank() == 1, "an input must be a vector");
  return read_integers(array(i));
}

Sizes Step::sizes(Index i) const {
  const Sizes found = integers(i);
  found.volume();
  return found;
}

Sizes Step::axes(Index i) const { return array(i).rank() ? integers(i) : Sizes{integer(i)}; }

bool Step::may_overwrite(Index i) const {
  const int place = instruction.inputs[i];
  const Tensor& tensor = value(i);
  if (!instruction.is_spent[i] || tensor.storage->owner || !tensor.is_dense()) return false;
  const Tensor* stored =
      run.is_variable(place) && run.held_[place].get() ? held_by(run.held_[place].get()) : nullptr;
  const bool is_stored = stored && stored->storage == tensor.storage;
  if (tensor.storage.use_count() != 1 + is_stored || (is_stored && !instruction.is_final)) return false;
  std::atomic_thread_fence(std::memory_order_acquire);  // Another thread may just have stopped reading it.
  return true;
}

Tensor Step::overwrite(Index i) {
  const Tensor& tensor = value(i);
  is_committed = true;
  run.has_overwritten_ |= run.is_variable(instruction.inputs[i]) && tensor.storage.use_count() > 1;
  tensor.storage->renew();
  return tensor;
}

Tensor Step::take(Index i) {
  const Tensor& tensor = value(i);
  const int place = instruction.inputs[i];
  if (!instruction.is_spent[i] || run.is_variable(place)) return tensor;
  is_committed = true;
  return std::exchange(run.at(place), {});
}

Tensor Step::allocate(Type type, const Sizes& shape) {
  Tensor tensor = Tensor::empty(type, shape);
  expect(tensor.size());
  return tensor;
}

Tensor Step::copied(const Tensor& tensor) {
  Tensor found = allocate(tensor.type, tensor.shape);
  copy(found, tensor, threads);
  return found;
}

Tensor Step::sum(const Tensor& a, const Tensor& b) {
  require(a.type == b.type && a.shape == b.shape, "the terms must be alike");
  const Tensor total = copied(a), term = b.is_dense() ? b : copied(b);
  for_numbers(a.type, [&](auto zero) {
    auto *to = total.as<decltype(zero)>(), *from = term.as<decltype(zero)>();
    for (Index i = 0, size = total.size(); i < size; i++) to[i] += from[i];
  });
  return total;
}

void Step::expect(double elements, double multiply_adds) {
  run.work.elements += elements, run.work.multiply_adds += multiply_adds;
  if (2 * kMove * elements + multiply_adds >= kWorthReleasing) release_interpreter();
}

void Step::call(std::string_view kernel, std::vector<double> parameters, std::vector<Buffer> inputs,
                std::vector<Buffer> outputs) {
  Call call(threads);
  call.parameters = std::move(parameters), call.inputs = std::move(inputs), call.outputs = std::move(outputs);
  Kernel::run(kernel, call);
}

}  // namespace graphkit
