"""The executor's ops against the reference kernels, on seeded random arguments in any layout.

Half of the cases are spoiled on purpose. The executor must then refuse just what the reference does.
"""

import math

import numpy as np
import pytest
from built import kernel_levels

import graphkit as tf
from graphkit.backends.native import library
from graphkit.backends.native.executor import ops
from graphkit.graph.build import node
from graphkit.graph.registry import OPS
from graphkit.runtime import policy, settings, stretch

LEVELS = kernel_levels()
F32, F64, I32, I64 = np.float32, np.float64, np.int32, np.int64


@pytest.fixture(params=[*((level, 0) for level in LEVELS), (LEVELS[0], 23)], ids=str, autouse=True)
def level(request, monkeypatch):
    """Each level, and the best one again with its work cut for many cores."""
    monkeypatch.setenv(library.VARIABLE, request.param[0])
    monkeypatch.setattr(policy, "threads", lambda conditions: request.param[1])
    library.load.cache_clear()
    yield
    library.load.cache_clear()


@pytest.fixture
def in_python(monkeypatch):
    """The ops that the executor has handed to Python."""
    found, apply = [], stretch._Program.apply
    spy = lambda self, frame, number, args: (
        found.append(self.nodes[number].op.name) or apply(self, frame, number, args)
    )
    monkeypatch.setattr(stretch._Program, "apply", spy)
    return found


class Draw:
    """Small whole numbers make every sum exact in any order."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.dtype, self.real = self.pick(F32, F32, F64, I32, I64), self.pick(F32, F64)
        self.any = self.pick(F32, F64, I32, np.uint8, bool)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def shape(self, least=0, most=4):
        sizes = [self.pick(1, 2, 3, 3, 4, 5) for _ in range(self.rng.integers(least, most + 1))]
        if sizes:
            sizes[self.rng.integers(len(sizes))] = self.pick(0, 1, 3, 3, 7, 16, 33, 70, 300, 5000)
        return sizes

    def array(self, shape, dtype=None):
        return self.rng.integers(-3, 4, shape).astype(dtype or self.dtype)

    def indices(self, limit, shape):
        return self.rng.integers(0, max(limit, 1), shape).astype(self.pick(I32, I64))

    def axis(self, rank):
        return I32(self.rng.integers(-rank, rank))

    def smaller(self, shape):
        """A shape that broadcasts to this one."""
        return [self.pick(n, n, 1) for n in shape[self.pick(0, 0, 1, 2) :]]

    def laid_out(self, x):
        """The same elements with other strides."""
        order = self.rng.permutation(x.ndim)
        if self.flag() or not x.ndim:
            return x
        wide = np.repeat(np.flip(x, 0), self.pick(1, 1, 2), -1).transpose(order).copy()
        wide = np.flip(wide.transpose(np.argsort(order)), 0)
        return wide[..., :: wide.shape[-1] // x.shape[-1]] if x.shape[-1] else x

    def spoiled(self, x):
        if x.dtype.kind == "i" and x.size and self.flag():
            x = x.copy()
            x.flat[self.rng.integers(x.size)] += self.pick(-9, -2, -1, 1, 2, 9)
            return x
        return self.pick(
            lambda: x[None], lambda: x[..., 1:] if x.ndim else x[None], lambda: x.ravel()[:1], lambda: x.T
        )()


def sizes(values):
    return np.array(values, I32)


def reduction(d):
    shape = d.shape()
    return [d.array(shape), sizes([a - len(shape) * d.flag() for a in range(len(shape)) if d.flag()])], {
        "keep_dims": d.flag()
    }


def unreduce(d):
    shape, keeps = d.shape(), d.flag()
    axes = [a for a in range(len(shape)) if d.flag()]
    x = d.array(np.zeros(shape, bool).sum(tuple(axes), keepdims=keeps).shape, d.real)
    return [x, sizes(shape), sizes(axes)], {"keep_dims": keeps, "average": d.flag()}


def strided(d, shape):
    count = d.rng.integers(1, len(shape) + 1)
    bounds = [sizes([d.pick(-7, -2, -1, 0, 0, 1, 2, 9) for _ in range(count)]) for _ in "be"]
    masks = {f"{name}_mask": d.pick(0, 0, 1, 2, 5) for name in ("begin", "end", "new_axis", "shrink_axis")}
    return [*bounds, sizes([d.pick(1, 1, 2, -1, -3) for _ in range(count)])], masks | {
        "ellipsis_mask": d.pick(0, 0, 1, 2)
    }


def strided_slice(d):
    bounds, masks = strided(d, shape := d.shape(1))
    return [d.array(shape, d.any), *bounds], masks


def strided_slice_gradient(d):
    bounds, masks = strided(d, shape := d.shape(1))
    part = outcome("numpy", "StridedSlice", [d.array(shape), *bounds], masks)
    return [sizes(shape), *bounds, part[0] if isinstance(part, list) else d.array([1])], masks


def window(d):
    shape = d.shape()
    begin = [d.rng.integers(n + 1) for n in shape]
    return shape, sizes(begin), [d.rng.integers(n - start + 1) for n, start in zip(shape, begin)]


def concat(d):
    axis = d.axis(len(shape := d.shape(1)))
    resized = lambda: [d.pick(0, 1, 4) if i == axis % len(shape) else n for i, n in enumerate(shape)]
    return [*(d.array(resized(), d.any) for _ in range(d.pick(2, 3))), axis], {}


def split(d):
    axis, count = d.axis(len(shape := d.shape(1))), d.pick(1, 2, 3)
    shape[axis] *= count
    return [axis, d.array(shape)], {"num_split": count}


def split_unevenly(d):
    axis = d.axis(len(shape := d.shape(1)))
    first = d.rng.integers(shape[axis] + 1)
    return [d.array(shape), sizes([first, d.pick(-1, shape[axis] - first), 0]), axis], {"num_split": 3}


def reshape(d):
    shape = d.shape()
    new = [factor for n in shape for factor in ([2, n // 2] if n % 2 == 0 and d.flag() else [n])]
    new = d.pick(new, [-1, *new[2:]], [*new[:-2], -1], list(d.rng.permutation(new)))
    return [d.array(shape, d.any), sizes(new)], {}


def padding(d, *filler, **attrs):
    shape = d.shape()
    return [d.array(shape), d.rng.integers(0, 3, (len(shape), 2)).astype(I32), *filler], attrs


def gather(d):
    axis = d.axis(len(shape := d.shape(1, 3)))
    return [
        d.array(shape, d.any),
        d.indices(shape[axis], d.shape(0, 1) if max(shape) < 99 else [2, 2]),
        axis,
    ], {}


def gather_nd(d):
    shape = d.shape(1)
    columns = [d.indices(n, [6, 2]) for n in shape[: d.pick(1, 2)]]
    return [d.array(shape), np.stack(columns, -1)], {}


def unsorted(d):
    shape = d.shape(1)
    return [d.array(shape), d.indices(5, shape[: d.pick(1, 2)]) - 1, I32(4)], {}


def segments(d, chooses=False):
    shape = d.shape(1)
    ids = np.sort(d.indices(6, 9 if chooses else shape[0])).astype(I32)
    return [d.array(shape, d.real), *[d.indices(shape[0], 9)] * chooses, ids], {}


def product(d, stack, names=("adj_x", "adj_y"), broadcasts=False):
    rows, depth, columns = (d.pick(1, 2, 7, 16, 33, 70) for _ in range(3))
    flips = d.flag(), d.flag()
    stacks = [d.smaller(stack) if broadcasts else stack for _ in "ab"]
    a = d.array([*stacks[0], *[rows, depth][:: -1 if flips[0] else 1]], F32)
    b = d.array([*stacks[1], *[depth, columns][:: -1 if flips[1] else 1]], F32)
    return [a, b], dict(zip(names, flips))


def sparse_product(d):
    flips, count = (d.flag(), d.flag()), d.pick(0, 5, 4000)
    indices = np.stack([d.indices(4, count), d.indices(6, count)], 1).astype(I64)
    dense = d.array([4 if flips[0] else 6, d.pick(1, 20)][:: -1 if flips[1] else 1], d.real)
    return [indices, d.array([count], d.real), I64([4, 6]), dense], dict(
        zip(("adjoint_a", "adjoint_b"), flips)
    )


def resizing(d, dtype=F32, **attrs):
    mode = d.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    images = d.array([d.pick(1, 3), d.pick(1, 5, 40), d.pick(1, 6, 30), d.pick(1, 3, 3, 20)], dtype)
    return [images, sizes([d.pick(1, 4, 37), d.pick(1, 9, 50)])], mode | attrs


def pool(d, kind=""):
    attrs = {
        "ksize": [1, d.pick(1, 2, 3), 2, 1],
        "strides": [1, d.pick(1, 2), 2, 1],
        "padding": d.pick("SAME", "VALID"),
    }
    x = d.array([2, d.pick(3, 9), d.pick(2, 8), d.pick(1, 3, 20)], F32)
    if d.flag():
        x, attrs = (
            x.transpose(0, 3, 1, 2),
            {k: v if k == "padding" else [1, 1, *v[1:3]] for k, v in attrs.items()},
        )
        attrs["data_format"] = "NCHW"
    y = outcome("numpy", "MaxPool", [x], attrs)[0]
    return {"": [x], "max": [x, y, d.array(y.shape, F32)], "average": [sizes(x.shape), y]}[kind], attrs


def batch_norm(d):
    channels, layout = d.pick(1, 3, 20), d.pick("NHWC", "NCHW")
    x = d.array([2, 3, 5, channels] if layout == "NHWC" else [2, channels, 3, 5], F32)
    return [x, *(abs(d.array([channels], F32)) + 1 for _ in range(4))], {
        "data_format": layout,
        "is_training": d.flag(),
    }


def boxes(d):
    count = d.pick(0, 1, 40)
    return [
        d.array([count, 4], F32),
        d.array([count], F32),
        I32(d.pick(0, 5, 99)),
        F32(d.pick(0, 0.3, 0.5)),
        F32(-2),
    ], {}


def local_response(d, count=1):
    shape = [2, 3, 2, d.pick(1, 5, 16, 40)]
    attrs = {"depth_radius": d.pick(0, 2, 50), "bias": 2.0, "alpha": 0.25, "beta": d.pick(0.5, 0.75, 1.2)}
    return [d.array(shape, F32) for _ in range(count)], attrs


def crops(d):
    (images, size), count = resizing(d)[0], d.pick(0, 1, 6)
    corners = F32(d.rng.integers(-1, 10, (count, 4)) / 8)
    return [images, corners, I32(d.indices(len(images), count)), size], {
        "method": d.pick("bilinear", "nearest")
    }


def crops_gradient(d):
    (images, corners, owners, size), attrs = crops(d)
    g = d.array([len(owners), *np.minimum(size, 5), images.shape[3]], F32)
    return [g, corners, owners, sizes(images.shape)], attrs


def broadcasting(d, dtype=None):
    shape = d.shape()
    return [d.array(d.smaller(shape), dtype) for _ in "xy"], {}


def alike(d, count, dtype=None):
    shape = d.shape()
    return [d.array(shape, dtype) for _ in range(count)]


CASES = {
    **dict.fromkeys(("Sum", "Max", "Min"), reduction),
    "Mean": lambda d: setattr(d, "dtype", d.real) or reduction(d),
    "Prod": lambda d: ([d.array(s := d.shape(1)) // 3, d.axis(len(s))], {}),
    **dict.fromkeys(("All", "Any"), lambda d: setattr(d, "dtype", bool) or reduction(d)),
    **dict.fromkeys(("ArgMax", "ArgMin"), lambda d: ([d.array(s := d.shape(1)), d.axis(len(s))], {})),
    **dict.fromkeys(
        ("Cumsum", "Cumprod"),
        lambda d: (
            [d.array(s := d.shape(1)) // 3, d.axis(len(s))],
            {"exclusive": d.flag(), "reverse": d.flag()},
        ),
    ),
    "Unreduce": unreduce,
    "SumToShape": lambda d: ([d.array(s := d.shape()), sizes(d.smaller(s))], {}),
    "BroadcastTo": lambda d: ([d.array(d.smaller(s := d.shape())), sizes(s)], {}),
    "BiasAddGrad": lambda d: ([d.array(d.shape(2))], {"data_format": d.pick("NHWC", "NCHW")}),
    "BiasAdd": lambda d: ([d.array(s := d.shape(2)), d.array(s[-1:])], {}),
    **dict.fromkeys(
        ("Shape", "Size", "Rank", "ZerosLike", "OnesLike"), lambda d: ([d.array(d.shape(), d.any)], {})
    ),
    "Reshape": reshape,
    "ExpandDims": lambda d: ([d.array(s := d.shape()), d.axis(len(s) + 1)], {}),
    "Squeeze": lambda d: ([d.array([1, *d.shape(), 1])], {"squeeze_dims": d.pick((), (0,), (-1, 0), (1,))}),
    "Transpose": lambda d: ([d.array(s := d.shape()), sizes(d.rng.permutation(len(s)))], {}),
    "InvertPermutation": lambda d: ([sizes(d.rng.permutation(5))], {}),
    "ReverseV2": lambda d: ([d.array(s := d.shape()), sizes([a for a in range(len(s)) if d.flag()])], {}),
    "Fill": lambda d: ([sizes(d.shape()), d.array([])], {}),
    "Slice": lambda d: (lambda s, b, n: ([d.array(s), b, sizes([d.pick(k, -1) for k in n])], {}))(*window(d)),
    "SliceGrad": lambda d: (lambda s, b, n: ([sizes(s), b, d.array(n)], {}))(*window(d)),
    "StridedSlice": strided_slice,
    "StridedSliceGrad": strided_slice_gradient,
    "Pack": lambda d: (alike(d, d.pick(1, 3), d.any), {"axis": d.pick(0, -1, 1)}),
    "Unpack": lambda d: ([d.array([3, *d.shape(0, 3), 3])], {"num": 3, "axis": d.pick(0, -1)}),
    "ConcatV2": concat,
    "Split": split,
    "SplitV": split_unevenly,
    "Tile": lambda d: ([d.array(s := d.shape()), sizes([d.pick(0, 1, 1, 2, 3) for _ in s])], {}),
    "Pad": padding,
    "PadV2": lambda d: padding(d, d.array([])),
    "MirrorPad": lambda d: padding(d, mode=d.pick("REFLECT", "SYMMETRIC")),
    "Range": lambda d: ([I32(d.pick(-3, 0, 9)), I32(d.pick(-3, 4, 50)), I32(d.pick(1, 3, -2))], {}),
    "GatherV2": gather,
    "GatherNd": gather_nd,
    "OneHot": lambda d: ([d.indices(6, d.shape(0, 2)) - 1, I32(4), d.array([]), d.array([])], {}),
    "Where": lambda d: ([d.array(d.shape(), bool)], {}),
    "Unique": lambda d: ([d.indices(9, d.shape(1, 1))], {}),
    "SumDuplicates": lambda d: ([d.array(s := d.shape(1)), d.indices(4, s[:1])], {}),
    **dict.fromkeys(("UnsortedSegmentSum", "UnsortedSegmentMax", "UnsortedSegmentMin"), unsorted),
    **dict.fromkeys(("SegmentSum", "SegmentMean"), segments),
    **dict.fromkeys(
        ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"), lambda d: segments(d, True)
    ),
    "SparseTensorDenseMatMul": sparse_product,
    "MatMul": lambda d: product(d, [], ("transpose_a", "transpose_b")),
    "BatchMatMul": lambda d: product(d, [d.pick(1, 9), 3]),
    "BatchMatMulV2": lambda d: product(d, [d.pick(1, 40), 3], broadcasts=True),
    **dict.fromkeys(("Softmax", "LogSoftmax"), lambda d: ([d.array(d.shape(1), F32)], {})),
    "SoftmaxCrossEntropyWithLogits": lambda d: ([d.array(s := d.shape(2, 2), F32), F32(d.array(s) > 2)], {}),
    "SparseSoftmaxCrossEntropyWithLogits": lambda d: (
        [d.array(s := d.shape(2, 2), F32), d.indices(s[1], s[0])],
        {},
    ),
    "ResizeBilinear": lambda d: resizing(d, d.pick(F32, np.uint8)),
    "ResizeNearestNeighbor": lambda d: resizing(d, d.pick(F32, F64, np.uint8)),
    "ResizeGrad": lambda d: resizing(d, method=d.pick("Bilinear", "NearestNeighbor")),
    **dict.fromkeys(("MaxPool", "AvgPool"), pool),
    "MaxPoolGrad": lambda d: pool(d, "max"),
    "AvgPoolGrad": lambda d: pool(d, "average"),
    "FusedBatchNormV3": batch_norm,
    "FusedBatchNormGrad": lambda d: (lambda x, attrs: ([x[0] + 1, *x[:4]], attrs))(*batch_norm(d)),
    "NonMaxSuppressionV3": boxes,
    "TopKV2": lambda d: ([d.array(s := d.shape(1)), I32(d.rng.integers(s[-1] + 1))], {}),
    "LRN": local_response,
    "LRNGrad": lambda d: local_response(d, 3),
    "CropAndResize": crops,
    "CropAndResizeGradImage": crops_gradient,
    "ResizeArea": lambda d: (resizing(d)[0], {"align_corners": d.flag()}),
    **dict.fromkeys(("RGBToHSV", "HSVToRGB"), lambda d: ([abs(d.array([*d.shape(0, 2), 3], F32)) / 3], {})),
    **dict.fromkeys(
        ("RandomUniform", "RandomStandardNormal", "TruncatedNormal"),
        lambda d: ([sizes(d.shape())], {"dtype": tf.float32, "seed": 3, "seed2": -4}),
    ),
    "RandomUniformInt": lambda d: ([sizes(d.shape()), *d.pick(I32, I64)([-3, 10**6])], {"seed": 3}),
    **dict.fromkeys(("Add", "Sub", "Mul", "Maximum", "SquaredDifference", "Less", "NotEqual"), broadcasting),
    **dict.fromkeys(
        ("FloorDiv", "FloorMod", "Div"),
        lambda d: (lambda x, _: ([x[0], 2 * x[1] + 1], {}))(*broadcasting(d, I32)),
    ),
    "AddN": lambda d: (alike(d, 3), {}),
    "Select": lambda d: ([d.array(d.pick(s := d.shape(), s[:1], []), bool), d.array(s), d.array(s)], {}),
    "ClipByValue": lambda d: (alike(d, 3), {}),
    "Cast": lambda d: (
        [d.array(d.shape(), d.any)],
        {"DstT": d.pick(tf.float32, tf.int64, tf.bool, tf.uint8)},
    ),
}


def outcome(engine, name, arrays, attrs):
    """The results, or the class of the error. The graph knows no shape."""
    with tf.Graph().as_default(), settings.using(engine=engine), tf.Session() as session:
        inputs = [tf.placeholder(x.dtype) for x in arrays]
        try:
            return session.run(node(name, inputs, **attrs).outputs, dict(zip(inputs, arrays)))
        except tf.errors.OpError as error:
            return type(error)


def assert_same(found, wanted, case):
    assert type(found) is type(wanted) and (isinstance(found, list) or found is wanted), case
    for x, y in zip(found, wanted, strict=True) if isinstance(found, list) else ():
        tolerance = 1e-5 * y.dtype.kind.count("f")
        np.testing.assert_allclose(x, y, tolerance, tolerance, strict=True, err_msg=str(case))


@pytest.mark.parametrize("name", CASES)
def test_an_op_gives_what_its_reference_kernel_does(name, in_python):
    served = 0
    for seed in range(40):
        draw = Draw(seed)
        arrays, attrs = CASES[name](draw)
        arrays = [draw.laid_out(np.asarray(x)) for x in arrays]
        if seed % 2:
            place = draw.rng.integers(len(arrays))
            arrays[place] = draw.spoiled(arrays[place])
        before = [x.copy() for x in arrays]
        wanted = outcome("numpy", name, arrays, attrs)
        in_python.clear()
        assert_same(outcome("native", name, arrays, attrs), wanted, (seed, [x.shape for x in arrays], attrs))
        np.testing.assert_equal(arrays, before)
        served += isinstance(wanted, list) and not in_python
    assert served >= 8


@pytest.mark.parametrize("dtype", [np.uint8, I32, F64])
def test_decode_raw_takes_strings_of_one_length_that_hold_whole_numbers(dtype, in_python):
    numbers, data = np.arange(24, dtype=dtype).reshape(2, 3, 4), tf.placeholder(tf.string)
    strings = np.array([[row.tobytes() for row in rows] for rows in numbers], object)
    decoded, session = tf.decode_raw(data, dtype), tf.Session()
    np.testing.assert_array_equal(session.run(decoded, {data: strings}), numbers, strict=True)
    assert session.run(decoded, {data: b""}).shape == (0,) and not in_python
    np.testing.assert_array_equal(session.run(decoded, {data: strings.T}), numbers.swapaxes(0, 1))
    for bad in [[bytes(8), bytes(16)], *[bytes(9)] * (dtype is not np.uint8)]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="same size|not a multiple"):
            session.run(decoded, {data: bad})


def test_every_op_that_the_executor_names_exists():
    assert {*ops._ON_ARRAYS, *ops._ON_ANY} <= set(OPS)


EDGES = [
    0.0,
    -0.0,
    1e-30,
    1e-7,
    0.3,
    0.99999,
    1,
    8.9,
    9,
    17.9,
    18.1,
    20.1,
    87.3,
    88.7,
    89,
    1e30,
    np.inf,
    np.nan,
]


@pytest.mark.parametrize(
    "name, exact",
    [
        ("Exp", np.exp),
        ("Expm1", np.expm1),
        ("Log", np.log),
        ("Log1p", np.log1p),
        ("Tanh", np.tanh),
        ("Sigmoid", lambda x: (x >= -18) / (1 + np.exp(-x))),
        ("Erf", np.vectorize(math.erf)),
    ],
)
def test_elementary_functions_are_within_a_few_units_of_the_last_place(name, exact, in_python):
    sizes = np.concatenate([EDGES, np.geomspace(1e-20, 100, 20000), np.linspace(0, 10, 20000)]).astype(F32)
    x = np.concatenate([sizes, -sizes])
    with np.errstate(all="ignore"):
        wanted = exact(x.astype(F64)).astype(F32)
    wanted[abs(wanted) < np.finfo(F32).tiny] = 0
    np.testing.assert_allclose(outcome("native", name, [x], {})[0], wanted, 4e-7)
    assert not in_python


def random_formula(draw, shape):
    """Elementwise nodes over arrays that broadcast, with several results, and updates of two variables."""
    feed = {
        tf.placeholder(F32): draw.laid_out(draw.array(draw.pick(shape, draw.smaller(shape)), F32))
        for _ in range(4)
    }
    variables = [tf.Variable(draw.array(shape, F32), use_resource=draw.flag()) for _ in "vw"]
    values = [*feed, *(variable + 0 for variable in variables)]
    for _ in range(draw.pick(3, 10, 45)):
        a, b = draw.pick(*values[-3:]), draw.pick(*values)
        steps = (
            tf.add,
            tf.subtract,
            tf.minimum,
            lambda a, b: tf.where_v2(a < b, -a, b),
            lambda a, b: tf.nn.relu(a) * 0.5,
        )
        values.append(draw.pick(*steps)(a, b))
    with tf.control_dependencies(values):
        first = variables[0].assign(variables[0] * 2 + draw.pick(*values))
        second = variables[1].assign_sub(first - variables[1])
    return [draw.pick(*values), values[-1], second], feed


@pytest.mark.parametrize("seed", range(25))
def test_groups_of_elementwise_nodes_give_what_the_nodes_do(seed):
    draw, results = Draw(seed), []
    fetches, feed = random_formula(draw, draw.shape())
    for engine in ("numpy", "native"):
        with settings.using(engine=engine), tf.Session() as session:
            session.run(tf.global_variables_initializer())
            results.append(
                [x for _ in range(3) for x in session.run(fetches, feed) + session.run(tf.global_variables())]
            )
    assert_same(*results, seed)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_a_training_step_with_a_loop_leaves_nothing_to_python(layout, in_python):
    tf.set_random_seed(1)
    x, first = tf.placeholder(F32, [None, 8, 8, 8]), "channels_first" if layout == "NCHW" else "channels_last"
    h = tf.layers.conv2d(x, 16, 3, padding="same", activation=tf.nn.relu, data_format=first)
    h = tf.layers.batch_normalization(h, 1 if layout == "NCHW" else 3, training=True)
    h = tf.nn.relu(h + tf.layers.conv2d(h, 16, 3, padding="same", data_format=first))
    h = tf.reshape(tf.layers.max_pooling2d(h, 2, 2, data_format=first), [-1, 4, 64])
    outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(32), h, tf.fill(tf.shape(x)[:1], 3), dtype=F32)
    loss = tf.reduce_mean(tf.square(outputs - 1))
    train, results = tf.train.MomentumOptimizer(0.1, 0.9).minimize(loss), []
    for engine in ("numpy", "native"):
        with settings.using(engine=engine), tf.Session() as session:
            session.run(tf.global_variables_initializer())
            feeds = [{x: np.random.default_rng(n).normal(size=(n, 8, 8, 8))} for n in (3, 5, 3)]
            results.append(
                [session.run([loss, train], feed)[0] for feed in feeds] + session.run(tf.global_variables())
            )
    assert_same(*results, layout)
    assert in_python == []


def test_an_update_in_place_changes_no_array_that_was_handed_out():
    w, seen = tf.Variable(tf.ones([100])), []
    copy = tf.Variable(w.initialized_value())
    with tf.control_dependencies([tf.py_func(lambda x: seen.append(x), [w], [])]):
        step = w.assign_add(w * 2)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        session.run(copy.assign(w))
        snapshots = [session.run(step.op) or session.snapshot([w._as_graph_element()])[0] for _ in range(3)]
        assert [x[0] for x in (*seen, *snapshots, session.run(copy))] == [1, 3, 9, 3, 9, 27, 1]


def test_weights_from_a_compiled_step_are_prepared_once_and_go_back_without_a_copy(monkeypatch):
    x, w = tf.placeholder(F32, [None, 64]), tf.Variable(tf.ones([64, 64]))
    y, step = tf.matmul(x, tf.cast(tf.cast(w, tf.float16), F32)), w.assign_add(tf.ones([64, 64])).op
    session, feed, asked, apply = tf.Session(), {x: np.ones((9, 64))}, [], stretch._Program.apply
    session.run(w.initializer)
    session.run(step)
    tf.lower(session, y, feed)  # It hands the variable to XLA.
    on_device = session.context.store.values[w.op.name]
    monkeypatch.setattr(stretch._Program, "apply", lambda *args: asked.append(args[2]) or apply(*args))
    assert [session.run(y, feed)[0, 0] for _ in range(3)] == [128] * 3
    assert len(asked) == 2  # The casts, which the executor leaves to Python.
    tf.lower(session, y, feed)
    assert session.context.store.values[w.op.name] is on_device
    session.run(step)
    assert session.run(y, feed)[0, 0] == 192


def test_ctrl_c_between_updates_in_place_waits_for_the_others(monkeypatch):
    v, w = tf.Variable(tf.zeros([100])), tf.Variable(np.zeros(100, np.float16))
    with tf.control_dependencies([v.assign_add(tf.ones([100]))]):
        step = w.assign_add(np.ones(100, np.float16)).op  # The executor leaves float16 to Python.
    session, interrupts, apply = tf.Session(), [KeyboardInterrupt()], stretch._Program.apply

    def interrupted(*args):
        if interrupts:
            raise interrupts.pop()
        return apply(*args)

    session.run(tf.global_variables_initializer())
    session.run(step)
    monkeypatch.setattr(stretch._Program, "apply", interrupted)
    with pytest.raises(KeyboardInterrupt):
        session.run(step)
    assert [x[0] for x in session.run([v, w])] == [2, 2]
