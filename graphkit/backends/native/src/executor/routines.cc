// Runs the kernel that Python chooses for a node's shapes, such as a convolution's, and remembers the choice.
#include <map>

#include "heavy.h"

namespace graphkit {
namespace {

constexpr size_t kMostPlans = 128;

// `Plan` in backends/native/executor/plans.py describes the fields.
struct Plan {
  std::string kernel;
  std::vector<double> parameters;
  std::vector<int> operands, images;
  std::vector<Sizes> shapes;
  std::vector<std::pair<int, Tensor>> results;
  bool gives_image, has_epilogue, overwrites, packs;
  double multiply_adds;
  std::string pack_kernel, layout;
  std::vector<double> pack_parameters;
  Index pack_size;

  Plan(const Run& run, const Object& fields)
      : kernel(fields[0].text()),
        parameters(fields[1].numbers()),
        operands(fields[2].numbers<int>()),
        images(fields[3].numbers<int>()),
        shapes(fields[4].map([](const Object& sizes) {
          Sizes shape;
          for (Index size : sizes.numbers<Index>()) shape.push_back(size);
          return shape;
        })),
        results(fields[5].map([&](const Object& result) {
          return PyLong_Check(result.get()) ? std::pair{int(result.number()), Tensor()}
                                            : std::pair{-1, run.tensor(result)};
        })),
        gives_image(fields[6].number()),
        has_epilogue(fields[7].number()),
        overwrites(fields[8].number()),
        packs(fields[9].number()),
        multiply_adds(fields[10].number()),
        pack_kernel(fields[11].text()),
        layout(fields[12].text()),
        pack_parameters(fields[13].numbers()),
        pack_size(Index(fields[14].number())) {}
};

// Moves the axis `from` to the place `to`.
Tensor moved(const Tensor& x, int from, int to) {
  Sizes order;
  for (int axis = 0; axis < x.rank(); axis++) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(to, from);
  return x.transposed(order);
}

// An image with its channels first is a view of one with its channels last, so the next kernel copies
// nothing.
void follow(Step& s, const Plan& plan) {
  const bool is_first = !plan.images.empty();
  const bool is_in_place = plan.overwrites && !is_first && may_overwrite_addend(s);
  require(plan.has_epilogue ? !(is_first && s.attr(0)) : own_inputs(s) == s.inputs() && !s.attr(3),
          "no epilogue");
  const auto fetch = [&](Index i, bool is_image) {
    if (!is_image) return s.dense(i, Type::kFloat32);
    const Tensor x = moved(s.array(i), 1, s.array(i).rank() - 1);
    return x.is_dense() ? x : s.copied(x);
  };
  std::vector<Tensor> inputs, outputs;
  for (int i : plan.operands)
    inputs.push_back(fetch(i, std::count(plan.images.begin(), plan.images.end(), i)));
  s.expect(inputs.at(0).size(), plan.multiply_adds);
  std::vector<double> parameters = plan.parameters;
  const bool is_packed = plan.pack_size && s.attr(kKeepsLayout);
  if (plan.packs) parameters.push_back(is_packed);
  if (is_packed) {
    inputs.at(1) = laid_out(s, inputs.at(1), plan.layout, plan.pack_size, [&](const Tensor& out) {
      s.call(plan.pack_kernel, plan.pack_parameters, {inputs[1].buffer()}, {out.buffer()});
    });
  }
  if (plan.has_epilogue) {
    Sizes shape = plan.shapes.at(0);
    if (is_first) shape.insert(1, shape.back()), shape.erase(shape.rank() - 1);
    for (Tensor& x : epilogue_operands(s, shape, [&](Index i) { return fetch(i, is_first); }))
      inputs.push_back(x);
    parameters.insert(parameters.end(), s.instruction.attrs.begin(),
                      s.instruction.attrs.begin() + kEpilogueAttrs);
  }
  for (const Sizes& shape : plan.shapes) {
    outputs.push_back(is_in_place && outputs.empty() ? s.overwrite(own_inputs(s) + s.attr(0))
                                                     : s.allocate(Type::kFloat32, shape));
  }
  const auto buffers = [](const std::vector<Tensor>& tensors) {
    std::vector<Buffer> found;
    for (const Tensor& tensor : tensors) found.push_back(tensor.buffer());
    return found;
  };
  s.call(plan.kernel, std::move(parameters), buffers(inputs), buffers(outputs));
  if (is_first && plan.gives_image) outputs[0] = moved(outputs[0], outputs[0].rank() - 1, 1);
  for (Index i = 0; i < s.outputs(); i++) {
    const auto& [number, constant] = plan.results.at(i);
    s.give(number < 0 ? constant : outputs.at(number), i);
  }
}

// The own attributes name the inputs that are sizes.
const Op routine("Routine", [](const Instruction&) -> Action {
  struct Known {
    std::mutex mutex;
    std::map<std::vector<Index>, std::shared_ptr<const Plan>> plans;  // Null where Python runs the node.
  };
  return [known = std::make_shared<Known>()](Step& s) {
    std::vector<Index> key;
    std::vector<const Tensor*> inputs;
    const auto note = [&](const Sizes& sizes) {
      key.insert(key.end(), sizes.begin(), sizes.end()), key.push_back(-1);
    };
    for (Index i = 0; i < own_inputs(s); i++) note(inputs.emplace_back(&s.array(i))->shape);
    for (Index i = kOwnAttrs; i < s.attrs(); i++) note(s.axes(s.attr(i)));
    std::unique_lock lock(known->mutex);
    const auto entry = known->plans.find(key);
    const bool is_new = entry == known->plans.end();
    std::shared_ptr<const Plan> plan = is_new ? nullptr : entry->second;
    lock.unlock();
    if (is_new) {
      const Object fields = s.run.ask(Run::Question::kPlan, s.instruction,
                                      [&] { return s.run.objects(inputs.data(), inputs.size()); });
      if (fields.get() != Py_None) plan = std::make_shared<Plan>(s.run, fields);
      decltype(known->plans) dropped;  // Their arrays go only once the lock is free.
      const std::lock_guard guard(known->mutex);
      if (known->plans.size() >= kMostPlans) dropped.swap(known->plans);
      known->plans.emplace(key, plan);
    }
    plan ? follow(s, *plan) : void(s.is_declined = true);
  };
});

}  // namespace
}  // namespace graphkit
