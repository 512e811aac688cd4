// Ops that copy their inputs into a larger array, and those that make one from a few numbers.
#include "slices.h"

namespace graphkit {
namespace {

const Op concat("ConcatV2", [](Step& s) {
  const Index count = s.inputs() - 1, axis = axis_in(s.integer(count), s.array(0).rank());
  Sizes shape = s.array(0).shape;
  for (Index i = 1; i < count; i++) {
    require(s.array(i).rank() == shape.rank(), "the ranks differ");
    shape[axis] += s.array(i).shape[axis];
  }
  const Tensor y = s.allocate(s.array(0).type, shape);
  for (Index i = 0, start = 0; i < count; start += s.array(i++).shape[axis]) {
    copy(y.narrowed(axis, start, s.array(i).shape[axis]), s.array(i), s.threads);
  }
  s.give(y);
});

void interleave(const float* r, const float* g, const float* b, Index count, float* __restrict out) {
  for (Index i = 0; i < count; i++) out[3 * i] = r[i], out[3 * i + 1] = g[i], out[3 * i + 2] = b[i];
}

const Op pack("Pack", [](Step& s) {
  Sizes shape = s.array(0).shape;
  const Index axis = axis_in(s.attr(0), shape.rank() + 1);
  if (s.inputs() == 1) return s.give(s.array(0).expanded(axis));
  shape.insert(axis, s.inputs());
  const Tensor y = s.allocate(s.array(0).type, shape);
  if (s.inputs() == kColours && axis == y.rank() - 1 && y.type == Type::kFloat32) {
    const Tensor r = s.dense(0), g = s.dense(1, y.type), b = s.dense(2, y.type);
    require(r.shape == g.shape && r.shape == b.shape, "the shapes differ");
    interleave(r.as(), g.as(), b.as(), r.size(), y.as());
  } else {
    for (Index i = 0; i < s.inputs(); i++) copy(y.at(axis, i), s.array(i), s.threads);
  }
  s.give(y);
});

const Op tile("Tile", [](Step& s) {
  Tensor x = s.array(0);
  const Sizes counts = s.sizes(1);
  require(counts.rank() == x.rank(), "each axis needs a count");
  Sizes shape = x.shape;
  for (int axis = x.rank() - 1; axis >= 0; axis--) {
    shape[axis] = product({shape[axis], counts[axis]});
    if (counts[axis] == 1) continue;
    if (x.shape[axis] != 1) x = x.expanded(axis);
    x.shape[axis] = counts[axis], x.strides[axis] = 0;
  }
  s.give(x.shape == shape ? x.broadcast_to(shape) : s.copied(x).reshaped(shape));
});

// The third input, if there is one, fills the borders. The attribute, if there is one, is the number of cells
// that mirrored borders skip.
const Op pad("Pad", [](Step& s) {
  const Tensor &x = s.array(0), given = s.dense(1);
  require(given.shape == Sizes{x.rank(), 2}, "each axis needs two paddings");
  const Tensor filler = s.inputs() > 2 ? s.array(2) : Tensor::scalar(x.type, 0);
  require(filler.rank() == 0, "the filler must be a scalar");
  Sizes before = x.shape, shape = x.shape;
  for_integers(given.type, [&](auto zero) {
    const auto* pairs = given.as<decltype(zero)>();
    for (int i = 0; i < x.rank(); i++)
      shape[i] += (before[i] = product({pairs[2 * i]})) + product({pairs[2 * i + 1]});
  });
  const Tensor y = s.allocate(x.type, shape);
  copy(sliced(y, before, x.shape), x, s.threads);
  for (int axis = x.rank() - 1; axis >= 0; axis--) {
    const Tensor band = sliced(y, before.part(0, axis) + Sizes{0, 0, 0, 0, 0, 0, 0, 0}.part(axis, x.rank()),
                               x.shape.part(0, axis) + shape.from(axis));
    const Index end = before[axis] + x.shape[axis];
    for (const auto& [start, count] : {std::pair{Index{0}, before[axis]}, {end, shape[axis] - end}}) {
      const Tensor border = band.narrowed(axis, start, count);
      if (!count) continue;
      if (!s.attrs()) {
        copy(border, filler.broadcast_to(border.shape), s.threads);
        continue;
      }
      const Tensor inside = band.narrowed(axis, before[axis], x.shape[axis]);
      const Index first = start ? x.shape[axis] - 1 - s.attr(0) : count - 1 + s.attr(0);
      require(count <= x.shape[axis] - s.attr(0), "a padding is too large to mirror");
      copy(border, inside.narrowed(axis, first, count, -1), s.threads);
    }
  }
  s.give(y);
});

const Op unslice("SliceGrad", [](Step& s) {
  const Tensor &g = s.array(2), y = s.zeros(g.type, s.sizes(0));
  copy(sliced(y, s.integers(1), g.shape), g, s.threads);
  s.give(y);
});

const Op unstride("StridedSliceGrad", [](Step& s) {
  const Tensor &g = s.array(4), y = s.zeros(g.type, s.sizes(0));
  copy(strided(s, y), g, s.threads);
  s.give(y);
});

const Op range("Range", [](Step& s) {
  const Index start = s.integer(0), limit = s.integer(1), step = s.integer(2);
  for (Index bound : {start, limit, step}) product({std::abs(bound)});
  require(step && (step > 0 ? start <= limit : start >= limit), "the step leads away from the limit");
  const Index count = ceil_div(std::abs(limit - start), std::abs(step));
  const Tensor y = s.allocate(s.array(0).type, {count});
  for_integers(y.type, [&](auto zero) {
    for (Index i = 0; i < count; i++) y.as<decltype(zero)>()[i] = start + i * step;
  });
  s.give(y);
});

const Op invert_permutation("InvertPermutation", [](Step& s) {
  const Sizes order = s.integers(0);
  Sizes inverse = order;
  for (int i = 0; i < order.rank(); i++) {
    inverse[i] = std::find(order.begin(), order.end(), i) - order.begin();
    require(inverse[i] < order.rank(), "it is no permutation");
  }
  s.give(Tensor::integers(s.array(0).type, inverse, {order.rank()}));
});

}  // namespace
}  // namespace graphkit
