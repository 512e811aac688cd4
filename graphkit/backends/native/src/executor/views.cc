// Ops that measure their input, or give another view of its memory.
#include "slices.h"

namespace graphkit {
namespace {

const Op identity("Identity", [](Step& s) {
  for (Index i = 0; i < s.inputs(); i++) s.give(s.value(i), i);
});

// The attributes are a rank and the sizes, each negative if it is unknown.
void require_declared_shape(const Step& s, const Tensor& x) {
  require(s.attr(0) < 0 || s.attr(0) == x.rank(), "the rank is not the declared one");
  for (Index i = 0; i < s.attr(0); i++) {
    require(s.attr(1 + i) < 0 || s.attr(1 + i) == x.shape[i], "the shape is not the declared one");
  }
}

const Op ensure_shape("EnsureShape", [](Step& s) {
  require_declared_shape(s, s.array(0));
  s.give(s.array(0));
});

// The variable shares the value's memory, unless that is Python's or much more than it needs.
const Op assign("Assign", [](Step& s) {
  const Tensor& x = s.array(1);
  require_declared_shape(s, x);
  const bool is_shared = !x.storage->owner && x.is_dense() && x.storage->bytes <= 2 * x.bytes();
  s.give(is_shared ? x : s.copied(x));
});

const Op shape("Shape", [](Step& s) {
  const Tensor& x = s.array(0);
  s.give(Tensor::integers(s.type(0), x.shape, {x.rank()}));
});

const Op size("Size", [](Step& s) { s.give(Tensor::integers(s.type(0), {s.array(0).size()}, {})); });

const Op rank("Rank", [](Step& s) { s.give(Tensor::integers(s.type(0), {s.array(0).rank()}, {})); });

const Op reshape("Reshape", [](Step& s) {
  const Tensor& x = s.array(0);
  Sizes sizes = s.integers(1);
  if (const Index axis = std::find(sizes.begin(), sizes.end(), -1) - sizes.begin(); axis < sizes.rank()) {
    sizes[axis] = 1;
    require(sizes.volume(), "the open size could be any");
    sizes[axis] = x.size() / sizes.volume();
  }
  require(sizes.volume() == x.size(), "the numbers of elements differ");
  // Axes that are only split, or that lie evenly one after another, need no copy.
  const Runs runs(x.shape, x.strides, x.strides);
  Tensor view = {x.storage, x.data, x.type, sizes, sizes};
  Index run = runs.shape.rank() - 1, done = 1, axis = sizes.rank() - 1;
  for (; axis >= 0 && x.size(); axis--) {
    if (done == runs.shape[run] && run) run--, done = 1;
    view.strides[axis] = runs.a[run] * done;
    if (runs.shape[run] % (done *= sizes[axis])) break;
  }
  s.give(axis < 0 ? view : s.dense(0).reshaped(sizes));
});

const Op expand_dims("ExpandDims", [](Step& s) {
  const Tensor& x = s.array(0);
  const Sizes axes = s.axes(1);
  require(axes.rank() == 1, "there must be one axis");
  s.give(x.expanded(axis_in(axes[0], x.rank() + 1)));
});

const Op squeeze("Squeeze", [](Step& s) {
  Tensor x = s.array(0);
  int chosen = 0;
  for (Index i = 0; i < s.attrs(); i++) chosen |= 1 << axis_in(s.attr(i), x.rank());
  for (Index axis = x.rank() - 1; axis >= 0; axis--) {
    require(x.shape[axis] == 1 || !(chosen >> axis & 1), "a size is not 1");
    if (chosen ? chosen >> axis & 1 : x.shape[axis] == 1) x = x.at(axis, 0);
  }
  s.give(x);
});

const Op transposition("Transpose", [](Step& s) { s.give(s.array(0).transposed(s.integers(1))); });

const Op reverse("ReverseV2", [](Step& s) {
  Tensor x = s.array(0);
  int seen = 0;
  for (Index given : s.integers(1)) {
    const Index axis = axis_in(given, x.rank());
    require(!(std::exchange(seen, seen | 1 << axis) >> axis & 1), "an axis is given twice");
    x = x.narrowed(axis, x.shape[axis] - 1, x.shape[axis], -1);
  }
  s.give(x);
});

const Op broadcast_to("BroadcastTo", [](Step& s) { s.give(s.array(0).broadcast_to(s.sizes(1))); });

const Op fill("Fill", [](Step& s) {
  require(s.array(1).rank() == 0, "the value must be a scalar");
  s.give(s.array(1).broadcast_to(s.sizes(0)));
});

const Op full_like("FullLike", [](Step& s) {
  s.give(Tensor::scalar(s.array(0).type, s.number(0)).broadcast_to(s.array(0).shape));
});

// By one condition for all elements.
const Op choice("Choose", [](Step& s) {
  const Tensor& condition = s.array(0);
  require(condition.type == Type::kBool && !condition.rank() && s.array(1).shape == s.array(2).shape,
          "bad shapes");
  s.give(s.array(*condition.data ? 1 : 2));
});

const Op slice("Slice", [](Step& s) { s.give(sliced(s.array(0), s.integers(1), s.integers(2))); });

const Op strided_slice("StridedSlice", [](Step& s) { s.give(strided(s, s.array(0))); });

const Op unpack("Unpack", [](Step& s) {
  const Tensor& x = s.array(0);
  const Index axis = axis_in(s.attr(0), x.rank());
  require(x.shape[axis] == s.outputs(), "the size is not the number of outputs");
  for (Index i = 0; i < s.outputs(); i++) s.give(x.at(axis, i), i);
});

const Op split("Split", [](Step& s) {
  const Tensor& x = s.array(1);
  const Index axis = axis_in(s.integer(0), x.rank());
  require(s.outputs() && x.shape[axis] % s.outputs() == 0, "the size is not a multiple");
  const Index size = x.shape[axis] / s.outputs();
  for (Index i = 0; i < s.outputs(); i++) s.give(x.narrowed(axis, i * size, size), i);
});

const Op split_unevenly("SplitV", [](Step& s) {
  const Tensor &x = s.array(0), given = s.dense(1);
  const Index axis = axis_in(s.integer(2), x.rank());
  require(given.shape == Sizes{s.outputs()}, "each output needs a size");
  for_integers(given.type, [&](auto zero) {
    const auto* sizes = given.as<decltype(zero)>();
    Index rest = x.shape[axis], open = 0;
    for (Index i = 0; i < s.outputs(); i++) {
      require(sizes[i] >= -1 && sizes[i] <= rest, "a size is out of range");
      sizes[i] < 0 ? open++ : rest -= sizes[i];
    }
    require(open == 1 || (!open && !rest), "the sizes do not add up");
    for (Index i = 0, start = 0; i < s.outputs(); i++) {
      const Index size = sizes[i] < 0 ? rest : sizes[i];
      s.give(x.narrowed(axis, std::exchange(start, start + size), size), i);
    }
  });
});

}  // namespace

Tensor sliced(Tensor x, const Sizes& begin, const Sizes& sizes) {
  require(begin.rank() == x.rank() && sizes.rank() == x.rank(), "each axis needs a start and a size");
  for (int axis = 0; axis < x.rank(); axis++) {
    require(begin[axis] >= 0 && begin[axis] <= x.shape[axis], "a start is out of range");
    x = x.narrowed(axis, begin[axis], sizes[axis] == -1 ? x.shape[axis] - begin[axis] : sizes[axis]);
  }
  return x;
}

Tensor strided(const Step& s, Tensor x) {
  const Sizes begin = s.integers(1), end = s.integers(2), steps = s.integers(3);
  const int count = steps.rank();
  require(begin.rank() == count && end.rank() == count, "the bounds differ in length");
  const Index all = (1 << count) - 1, ellipsis = s.attr(2) & all, added = s.attr(3) & all & ~ellipsis;
  const Index skipped = x.rank() - __builtin_popcountll(all & ~ellipsis & ~added);
  require(skipped >= 0 && __builtin_popcountll(ellipsis) <= 1, "the slice does not fit the rank");
  for (Index i = 0, axis = 0; i < count; i++) {
    if (ellipsis >> i & 1) {
      axis += skipped;
    } else if (added >> i & 1) {
      x = x.expanded(axis++);
    } else if (s.attr(4) >> i & 1) {
      x = x.at(axis, axis_in(begin[i], x.shape[axis]));
    } else {
      const Index size = x.shape[axis], step = std::clamp(steps[i], -size - 1, size + 1);
      require(step, "a stride is zero");
      const Index low = step > 0 ? 0 : -1, high = low + size;
      const auto bound = [&](Index given) { return std::clamp(given < 0 ? given + size : given, low, high); };
      const Index first = s.attr(0) >> i & 1 ? (step > 0 ? low : high) : bound(begin[i]);
      const Index last = s.attr(1) >> i & 1 ? (step > 0 ? high : low) : bound(end[i]);
      const Index span = std::max<Index>(0, step > 0 ? last - first : first - last);
      x = x.narrowed(axis++, first, ceil_div(span, std::abs(step)), step);
    }
  }
  return x;
}

}  // namespace graphkit
