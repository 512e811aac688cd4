// Products of matrices and of stacks of them. Transposed factors, such as attention's heads, are read in
// place.
#include "../contraction.h"
#include "heavy.h"

namespace graphkit {
namespace {

constexpr Index kLeastPacked = 1 << 12;              // Elements of a weight.
constexpr Index kFewRows = 4, kSmallCopy = 1 << 22;  // As in backends/native/products.py.

Tensor factor(const Step& s, Index i) {
  Tensor x = s.array(i);
  const int rank = x.rank();
  require(x.type == Type::kFloat32 && rank >= 2 && x.size(), "a factor must hold float32 matrices");
  if (s.attr(kOwnAttrs + i))
    std::swap(x.shape[rank - 1], x.shape[rank - 2]), std::swap(x.strides[rank - 1], x.strides[rank - 2]);
  return x;
}

// The kernels want adjacent elements along one axis of a matrix.
Tensor readable(Step& s, const Tensor& x) {
  const int last = x.rank() - 1;
  return x.strides[last] == 1 || x.strides[last - 1] == 1 ? x : s.copied(x);
}

// The own attributes say whether each factor is transposed, and whether there are stacks: 0 for none, 1 for
// equal ones, and 2 for those that broadcast. The last says whether to multiply in pairs.
const Op matmul("MatMul", [](Step& s) {
  Tensor a = readable(s, factor(s, 0)), b = readable(s, factor(s, 1));
  const Sizes stack_a = a.shape.part(0, a.rank() - 2), stack_b = b.shape.part(0, b.rank() - 2);
  const Index kind = s.attr(kOwnAttrs + 2), depth = a.shape.back(), columns = b.shape.back();
  require(b.shape[b.rank() - 2] == depth && (kind == 2 || stack_a == stack_b) && (kind || !stack_a.rank()),
          "the factors do not fit");
  Sizes stack = broadcast(stack_a, stack_b);
  Index rows = a.shape[a.rank() - 2];
  const Sizes shape = stack + Sizes{rows, columns};
  if (stack.rank() && !stack_b.rank() && a.is_dense())
    rows *= stack.volume(), a = a.reshaped({rows, depth}), stack = {};
  a = a.broadcast_to(stack + Sizes{rows, depth}), b = b.broadcast_to(stack + Sizes{depth, columns});

  const bool is_in_place = may_overwrite_addend(s);
  const std::vector<Tensor> operands =
      epilogue_operands(s, shape, [&](Index i) { return s.dense(i, Type::kFloat32); });
  const Index count = stack.volume(), last = stack.rank() + 1;
  Factor right = {b.as(), {{depth, b.strides[last - 1]}}, columns, columns > 1 ? b.strides[last] : 1};
  if (right.step != 1 && b.strides[last - 1] != 1)
    b = s.copied(b), right = {b.as(), {{depth, columns}}, columns, 1};
  right.in_pairs = s.attr(kOwnAttrs + 3);
  require(!right.in_pairs || can_pair(), "the processor must have bfloat16 instructions");
  s.expect(0, double(count) * rows * depth * columns);
  Tensor packed;
  const bool gains = right.in_pairs || rows > kFewRows || right.step != 1 || b.size() <= kSmallCopy;
  if (s.attr(kKeepsLayout) && count == 1 && b.size() >= kLeastPacked && gains) {
    const Index key[] = {depth, columns, b.strides[last - 1], right.step, right.in_pairs};
    packed = laid_out(s, b, {reinterpret_cast<const char*>(key), sizeof key}, right.packed_size(),
                      [&](const Tensor& out) { pack(right, out.as(), s.threads); });
    right.data = packed.as(), right.is_packed = true;
  }

  Call call(s.threads);
  call.parameters = s.instruction.attrs;
  for (const Tensor& operand : operands) call.inputs.push_back(operand.buffer());
  const Epilogue epilogue = Epilogue::read(call, count * rows, columns);
  const Tensor c = is_in_place ? s.overwrite(own_inputs(s) + s.attr(0)) : s.allocate(Type::kFloat32, shape);
  const Contraction first = {
      a.as(),  {{rows, a.strides[last - 1]}}, {{depth, a.strides[last]}}, right, c.as(), {{rows, columns}}, 0,
      epilogue};
  const Runs runs(stack, a.strides, b.strides);
  const auto multiply = [&](Index begin, Index end, const Threads& threads) {
    runs.each(begin, end - begin, [&](Index at_a, Index at_b, Index n) {
      Contraction p = first;
      p.a += at_a, p.b.data += at_b, p.c_start = std::exchange(begin, begin + n) * rows * columns;
      p.batch = n, p.a_batch = runs.a.back(), p.b_batch = runs.b.back(), p.c_batch = rows * columns;
      contract(p, threads);
    });
  };
  if (runs.shape.rank() == 1 || count < 4 * s.threads.count()) {
    multiply(0, count, s.threads);
  } else {
    s.threads.share(count, double(rows + kMove) * (depth + kMove) * round_up(columns, kLanes),
                    [&](Index begin, Index end) { multiply(begin, end, Threads::own(1)); });
  }
  s.give(c);
});

}  // namespace
}  // namespace graphkit
