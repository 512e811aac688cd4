// Products of matrices, and of stacks of them.
#include "contraction.h"

namespace graphkit {
namespace {

Factor read_matrix(Call& call) {
  const Index depth = call.size(), columns = call.size();
  const bool is_transposed = call.flag();
  return {nullptr,
          {{depth, is_transposed ? 1 : columns}},
          columns,
          is_transposed ? depth : 1,
          read_pairing(call)};
}

const Kernel matmul("matmul", [](Call& call) {
  const Index batch = call.size(), rows = call.size();
  const bool flips_a = call.flag();
  Factor b = read_matrix(call);
  const Index depth = b.depth.count(), columns = b.columns;
  const bool is_packed = call.flag();
  const float* a = call.input({batch, rows, depth});
  const Index b_size = is_packed ? b.packed_size() : product({depth, columns});
  b.data = call.input({batch, b_size});
  b.is_packed = is_packed;
  const Epilogue epilogue = Epilogue::read(call, batch * rows, columns);
  float* c = call.output({batch, rows, columns});
  const Axes a_rows = {{rows, flips_a ? 1 : depth}}, a_depth = {{depth, flips_a ? rows : 1}};
  contract({a,
            a_rows,
            a_depth,
            b,
            c,
            {{rows, columns}},
            0,
            epilogue,
            false,
            batch,
            rows * depth,
            b_size,
            rows * columns},
           call.threads);
});

const Kernel pack_matrix("pack_matrix", [](Call& call) {
  Factor b = read_matrix(call);
  b.data = call.input({b.depth.count(), b.columns});
  pack(b, call.output({b.packed_size()}), call.threads);
});

}  // namespace
}  // namespace graphkit
