"""The native kernels against the reference kernels, on seeded random shapes, at each instruction level.

Small integers make every sum exact in any order, so a wrong cell cannot hide in a tolerance.
"""

import itertools
import types
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from built import kernel_levels

from graphkit.backends.native import library, products, reductions, routines
from graphkit.compiler.formula import ROWS, UPDATE, Formula
from graphkit.compiler.native import ACTIVATIONS, Epilogue
from graphkit.compiler.primitives import mixed
from graphkit.graph import dtypes, evaluation
from graphkit.graph.registry import OPS, Bilinear
from graphkit.ops.nn import windows
from graphkit.ops.nn.convolution import DEPTHWISE, PLANAR, VOLUMETRIC

LEVELS = kernel_levels()
CHANNELS = (1, 2, 3, 7, 8, 16, 17, 24, 33, 48, 64, 70, 130)
MODE = {"pairs": False}


@pytest.fixture(
    params=[*((level, 0) for level in LEVELS), (LEVELS[0], 1), (LEVELS[0], 23)], ids=str, autouse=True
)
def level(request, monkeypatch):
    """Each level, and the best one again with its work cut for one core and for many."""
    monkeypatch.setenv(library.VARIABLE, request.param[0])
    monkeypatch.setattr(library.NUMPY, "threads", request.param[1])
    for module, name in [
        (products, "_LEAST_PRODUCT"),
        (products, "_LEAST_PACKED"),
        (reductions, "_LEAST_ELEMENTS"),
        (reductions, "_LEAST_COLUMNS"),
    ]:
        monkeypatch.setattr(module, name, 1)
    library.load.cache_clear()
    yield
    library.load.cache_clear()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[False, True], ids=["float32", "bfloat16"])
def pairs(request, monkeypatch):
    """The builds without the instructions imitate them."""
    if request.param and library.load().__name__.endswith("avx512") and not library.has_bfloat16():
        pytest.skip("this processor has no bfloat16 instructions")
    monkeypatch.setattr(library, "multiplies_pairs", lambda: request.param)
    monkeypatch.setitem(MODE, "pairs", request.param)
    return request.param


def integers(rng, *shapes):
    return [rng.integers(-3, 4, shape).astype(np.float32) for shape in shapes]


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def reference(name, *args, **attrs):
    with evaluation.arithmetic():
        found = OPS[name].kernel(evaluation.NUMPY, *args, **OPS[name].complete(attrs))
    return [np.asarray(x, np.float32) for x in (found if isinstance(found, tuple) else [found])]


def with_epilogue(rng, y):
    """A random epilogue, its operands, and what it makes of `y`."""
    activation = pick(rng, *ACTIVATIONS)
    bias, addend, gate = (bool(flag) for flag in rng.integers(0, 2, 3) * [1, 1, bool(activation)])
    operands = [
        3 * x
        for x in integers(rng, *itertools.compress([y.shape[-1], y.shape, y.shape], [bias, addend, gate]))
    ]
    y = sum(operands[: bias + addend], y)
    if activation:
        attrs = {"alpha": 0.25} if activation == "LeakyRelu" else {}
        (y,) = reference(activation + "Grad" * gate, y, *operands[bias + addend :], **attrs)
    return Epilogue(bias, addend, gate, activation, 0.25), operands, y


def check(rng, name, *args, tolerance=0, **attrs):
    """Gives the name of the kernel that ran."""
    op = OPS[name]
    wanted, case = reference(name, *args, **attrs), f"{name} {[x.shape for x in args]} {attrs}"
    if MODE["pairs"] and op.bilinear in (Bilinear.PRODUCT, Bilinear.CONVOLUTION):
        # Rounding gives the same whole numbers back.
        op, args = mixed(op), [x * np.float32(1.001) if x.dtype == np.float32 else x for x in args]
    routine = routines.for_arrays(op, args, op.complete(attrs))

    def agree(found, wanted):
        for got, want in zip(found, wanted, strict=True):
            np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=case, strict=True)

    with evaluation.arithmetic():
        agree(routine.run(library.NUMPY, args), wanted)
    if routine.takes_epilogue:
        epilogue, operands, y = with_epilogue(rng, wanted[0])
        if packing := routine.packing:
            (packed,) = library.NUMPY.call_native(
                packing.kernel, args[1:2], [(packing.size,)], packing.parameters
            )
            args = args[0], packed, *args[2:]
        agree(routine.run(library.NUMPY, [*args, *operands], epilogue, bool(packing))[:1], [y])
    return routine.kernel


def test_products(rng, pairs):
    sizes = (1, 2, 5, 13, 16, 31, 64, 100, 257, 1100)
    for _ in range(120):
        rows, depth, columns = (pick(rng, *sizes) for _ in range(3))
        batch = pick(rng, (), (), (3,), (2, 5)) if rows * depth * columns < 1e6 else ()
        flip_a, flip_b = (bool(flag) for flag in rng.integers(0, 2, 2))
        a, b = integers(
            rng,
            batch + ((depth, rows) if flip_a else (rows, depth)),
            (batch if flip_a else pick(rng, batch, ())) + ((columns, depth) if flip_b else (depth, columns)),
        )
        if batch:
            check(rng, "BatchMatMulV2", a, b, adj_x=flip_a, adj_y=flip_b)
        else:
            check(rng, "MatMul", a, b, transpose_a=flip_a, transpose_b=flip_b)


def test_a_long_sum_is_cut_into_parts(rng, pairs):
    check(rng, "MatMul", *integers(rng, (40000, 9), (40000, 20)), transpose_a=True)
    check(rng, "MatMul", *integers(rng, (3, 70001), (70001, 33)))


def test_wide_transposed_factors_are_copied(rng, pairs):
    check(rng, "MatMul", *integers(rng, (300, 528), (300, 700)), transpose_a=True)
    check_family(rng, PLANAR, 3, 144, 200, [(9, 3, 2, 1)] * 2, "SAME")


def check_family(rng, family, batch, channels, features, axes, padding, first=False):
    """Each axis is a size, taps, a stride and a dilation."""
    order = lambda *items: windows.from_last(items, first)
    sizes, taps, strides, dilations = zip(*axes)
    attrs = {
        "strides": order(1, *strides, 1),
        "dilations": order(1, *dilations, 1),
        "padding": padding,
        "data_format": windows.FORMATS[family.rank][first],
    }
    if padding == "EXPLICIT":
        pads = [tuple(rng.integers(0, 4, 2).tolist()) for _ in axes]
        attrs["explicit_paddings"] = sum(order((0, 0), *pads, (0, 0)), ())
    x, w = integers(rng, order(batch, *sizes, channels), (*taps, channels, features))
    (g,) = integers(rng, reference(family.forward, x, w, **attrs)[0].shape)
    return {
        check(rng, family.forward, x, w, **attrs),
        check(rng, family.backprop_input, np.array(x.shape), w, g, **attrs),
        check(rng, family.backprop_filter, x, np.array(w.shape), g, **attrs),
    }


def random_axis(rng, longest):
    taps, stride, dilation = (
        pick(rng, 1, 1, 2, 3, 3, 4, 5),
        pick(rng, 1, 1, 2, 3, 4),
        pick(rng, 1, 1, 1, 2, 3),
    )
    return (taps - 1) * dilation + int(rng.integers(1, longest)), taps, stride, dilation


@pytest.mark.parametrize(
    "family, longest", [(PLANAR, 14), (VOLUMETRIC, 4), (DEPTHWISE, 24)], ids=["2d", "3d", "depthwise"]
)
def test_convolutions(rng, pairs, family, longest):
    for _ in range(60 if family.rank == 4 else 20):
        axes = [random_axis(rng, longest) for _ in range(family.rank - 2)]
        padding = pick(rng, "SAME", "VALID", *["EXPLICIT"] * (family is PLANAR))
        if padding == "SAME":  # The window may then be larger than the image.
            axes = [(int(rng.integers(1, size + 1)), *rest) for size, *rest in axes]
        channels, features = pick(rng, *CHANNELS), 1 if family.depthwise else pick(rng, *CHANNELS)
        check_family(rng, family, pick(rng, 1, 2, 3), channels, features, axes, padding, rng.random() < 0.2)


def test_few_channels_on_either_side_and_windows_that_fill_the_image(rng, pairs):
    for channels, features, size, padding in [
        (3, 20, 13, "SAME"),
        (20, 3, 13, "SAME"),
        (20, 2, 13, "EXPLICIT"),
        (24, 40, 5, "VALID"),
    ]:
        assert "scatter" in check_family(
            rng, PLANAR, 3, channels, features, [(size, 5, 1, 1), (size, 4, 1, 1)], padding
        )


@pytest.mark.parametrize("pairs", [True], indirect=True)
@pytest.mark.parametrize("flips", [*itertools.product([False, True], repeat=2)], ids=str)
def test_pairs_round_to_even_and_keep_a_nan_in_its_row_and_column(rng, pairs, flips):
    ties = 1 + np.arange(1, 37 * 2, 2, dtype="f") / 256
    a, b = np.diag(ties), np.diag(-ties[::-1])
    a[3, 36], b[36, 5] = np.uint32(0x7F800001).view("f"), np.inf  # Cutting that NaN short would give Inf.
    args = [np.ascontiguousarray(x.T if flip else x) for x, flip in zip((a, b), flips)]
    routine = routines.for_arrays(
        mixed(OPS["MatMul"]), args, dict(zip(["transpose_a", "transpose_b"], flips))
    )
    with np.errstate(invalid="ignore"):
        a, b = (x.astype(ml_dtypes.bfloat16).astype("f") for x in (a, b))
        np.testing.assert_array_equal(routine.run(library.NUMPY, args)[0], (a[:, :, None] * b).sum(1))


def test_winograd(rng, monkeypatch):
    monkeypatch.setattr(products, "_WINOGRAD_SQUARES", 1)
    monkeypatch.setattr(products, "_WINOGRAD_CHANNELS", 1)
    ran = set()
    for _ in range(50):
        axes = [(int(rng.integers(3, 22)), 3, 1, 1) for _ in range(2)]
        family, padding = PLANAR, pick(rng, "SAME", "VALID", "EXPLICIT")
        if rng.random() < 0.2:
            family, padding, axes = (
                VOLUMETRIC,
                pick(rng, "SAME", "VALID"),
                [(5, pick(rng, 1, 2, 3), 1, 2), *axes],
            )
        ran |= check_family(
            rng, family, pick(rng, 1, 3), pick(rng, *CHANNELS), pick(rng, *CHANNELS), axes, padding
        )
    assert ran >= {"winograd", "winograd_filter_gradient"}
    assert "winograd" in check_family(rng, PLANAR, 2, 260, 200, [(14, 3, 1, 1)] * 2, "SAME")


def test_winograd_keeps_exact_zeros_and_does_not_spread_nan(rng):
    x, w = rng.normal(size=(1, 16, 16, 16)).astype("f"), rng.normal(size=(3, 3, 16, 16)).astype("f")
    x[0, 3:8, 4:9], x[0, 12, 11, 5] = 0, np.nan
    attrs = OPS["Conv2D"].complete({"strides": (1, 1, 1, 1), "padding": "SAME"})
    routine, (wanted,) = routines.for_arrays(OPS["Conv2D"], [x, w], attrs), reference("Conv2D", x, w, **attrs)
    (found,) = routine.run(library.NUMPY, [x, w])
    assert routine.kernel == "winograd" and (wanted == 0).sum() == 9 * 16
    np.testing.assert_array_equal(found == 0, wanted == 0)
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=2e-5)


@pytest.mark.parametrize("name, rank, longest", [("MaxPool", 4, 20), ("MaxPool3D", 5, 6)])
def test_max_pools(rng, name, rank, longest):
    for _ in range(40):
        first = rng.random() < 0.2
        order = lambda *items, first=first: windows.from_last(items, first)
        sizes, taps, strides, _ = zip(*[random_axis(rng, longest) for _ in range(rank - 2)])
        attrs = {
            "ksize": order(1, *taps, 1),
            "strides": order(1, *strides, 1),
            "padding": pick(rng, "SAME", "VALID"),
            "data_format": windows.FORMATS[rank][first],
        }
        (x,) = integers(rng, order(pick(rng, 1, 5), *sizes, pick(rng, *CHANNELS)))
        (y,) = reference(name, x, **attrs)
        check(rng, name + "Grad", x, y, *integers(rng, y.shape), **attrs)
        x.flat[::11] = pick(rng, np.nan, np.inf, -np.inf)
        check(rng, name, x, **attrs)


def test_batch_norm(rng):
    for _ in range(30):
        channels, layout = pick(rng, *CHANNELS), pick(rng, "NHWC", "NHWC", "NCHW")
        shape = windows.from_last([*rng.integers(1, 14, 3).tolist(), channels], layout == "NCHW")
        x, g, scale, offset, mean = integers(rng, shape, shape, channels, channels, channels)
        attrs, nothing = {"epsilon": 0.01, "data_format": layout, "tolerance": 1e-4}, np.zeros(0, "f")
        check(
            rng, pick(rng, "FusedBatchNorm", "FusedBatchNormV3"), x, scale, offset, nothing, nothing, **attrs
        )
        check(
            rng,
            "FusedBatchNormGrad",
            g,
            x,
            scale,
            mean,
            offset**2 + 1,
            is_training=rng.random() < 0.7,
            **attrs,
        )


def test_the_variance_of_numbers_far_from_zero_is_right():
    x = np.tile(np.float32([10000, 10001, 10002])[:, None], (1000, 8)).reshape(3, 10, 100, 8)
    args = x, np.ones(8, "f"), np.zeros(8, "f"), np.zeros(0, "f"), np.zeros(0, "f")
    routine = routines.for_arrays(OPS["FusedBatchNorm"], args, OPS["FusedBatchNorm"].complete({}))
    np.testing.assert_allclose(routine.run(library.NUMPY, args)[4], 2 / 3, rtol=1e-5)


def test_uniform_numbers(rng):
    for count in (1, 3, 31, 32, 33, 1000, 200001):
        stream = rng.integers(0, 2**64, 3, np.uint64)
        stream[2] = pick(rng, stream[2], 2**32 - 5, 2**64 - 5)  # The counter carries, and wraps.
        args, op = (stream, np.array([count])), OPS["RandomUniform"]
        attrs = op.complete({"dtype": dtypes.float32})
        found = routines.for_arrays(op, args, attrs).run(library.NUMPY, args)
        for got, want in zip(found, op.kernel(evaluation.NUMPY, *args, **attrs), strict=True):
            np.testing.assert_array_equal(got, want, strict=True)


def update(ok, v, m, g, rate):
    """m' = -(m * g + 1 / sqrt(g)) and v' = v - rate / sqrt(g), with each operation once."""
    steps = (
        ("Mul", 1, 2),
        ("Rsqrt", 2, 2),
        ("Add", 4, 5),
        ("Neg", 6, 6),
        ("Sqrt", 2, 2),
        ("Div", 3, 8),
        ("Sub", 0, 9),
    )
    xp = types.SimpleNamespace(ok=ok, asarray=np.asarray, call_native=library.NUMPY.call_native)
    return UPDATE.kernel(xp, v, m, g, rate, formula=Formula(steps, (10, 7)), arrays=3, scalars=1)


def test_an_update_rounds_as_separate_ops_do(rng):
    for size in (1, 31, 128, 129, 100003):
        (v, m, g), rate = rng.random((3, size), "f"), np.float32(0.3)
        np.testing.assert_array_equal(
            update(True, v, m, g, rate), [v - rate / np.sqrt(g), -(m * g + 1 / np.sqrt(g))]
        )
        np.testing.assert_array_equal(update(False, v, m, g, rate), [v, m])


def row_formula(x, per_row, per_column, scalar):
    """t = sum(x * per_column) and y = (x - t) * per_row, where that is not 0; and also scalar + per_row."""
    steps = ("Mul", 0, 2), ("Sum", 4, 4), ("Sub", 0, 5), ("MulNoNan", 6, 1), ("Add", 3, 1)
    varies = (1, 1), (1, 0), (0, 1), (0, 0), (1, 0), (1, 1), (1, 1)
    attrs = {"matrix": x.shape, "varies": varies, "shapes": (per_row.shape, x.shape, x.shape)}
    return ROWS.kernel(
        library.NUMPY, x, per_row, per_column, scalar, formula=Formula(steps, (5, 7, 8)), **attrs
    )


def test_formulas_over_rows(rng):
    for rows, columns in itertools.product((1, 7, 1001), (*CHANNELS, 700)):
        x, per_row, per_column, scalar = integers(rng, (rows, columns), (rows, 1), columns, 1)
        total = (x * per_column).sum(1, keepdims=True)
        wanted = total, (x - total) * per_row, np.broadcast_to(scalar + per_row, x.shape)
        for got, want in zip(row_formula(x, per_row, per_column, scalar), wanted):
            np.testing.assert_array_equal(got, want, strict=True)


def test_results_do_not_depend_on_timing(rng):
    a, b = rng.normal(size=(2, 30000, 40)).astype("f")
    routine = routines.for_arrays(OPS["MatMul"], [a, b], {"transpose_a": True, "transpose_b": False})
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda _: routine.run(library.NUMPY, [a, b])[0].tobytes(), range(20))
        assert len(set(results)) == 1


def test_sums_of_columns(rng):
    for rows, columns in itertools.product((2, 5, 513, 4001), CHANNELS[1:]):
        check(rng, "BiasAddGrad", *integers(rng, (rows, columns)))
    check(rng, "SumToShape", *integers(rng, (7, 3, 5, 9)), np.array([1, 5, 9]))


def test_softmax(rng):
    for columns, scale in itertools.product((*CHANNELS, 3001), (1, 40)):
        logits, labels = (scale * rng.normal(size=(9, columns))).astype("f"), rng.random((9, columns), "f")
        check(rng, "SparseSoftmaxCrossEntropyWithLogits", logits, rng.integers(0, columns, 9), tolerance=2e-6)
        check(rng, "SoftmaxCrossEntropyWithLogits", logits, labels, tolerance=2e-6)
        logits[:4, -1], logits[4] = (np.nan, np.inf, -np.inf, -1e30), -np.inf
        check(rng, "Softmax", logits, tolerance=1e-6)
        check(rng, "LogSoftmax", logits, tolerance=1e-6)


@pytest.mark.parametrize(
    "x, w", [((0, 4, 4, 8), (3, 3, 8, 8)), ((2, 0, 4, 8), (3, 3, 8, 8)), ((2, 4, 4, 8), (3, 3, 8, 0))]
)
def test_empty_arrays_are_left_to_the_reference_kernels(x, w):
    x, w, g = np.zeros(x, "f"), np.zeros(w, "f"), np.zeros((*x[:3], w[3]), "f")
    attrs = OPS["Conv2D"].complete({"strides": (1, 1, 1, 1), "padding": "SAME"})
    assert routines.for_arrays(OPS["Conv2D"], [x, w], attrs) is None
    assert routines.for_arrays(OPS["Conv2DBackpropInput"], [np.array(x.shape), w, g], attrs) is None
    assert routines.for_arrays(OPS["Conv2DBackpropFilter"], [x, np.array(w.shape), g], attrs) is None


def recorded_calls(rng, monkeypatch):
    """One valid call of each kernel."""
    calls, call_native = {}, library.NUMPY.call_native

    def record(kernel, inputs, shapes, parameters, overwritten=()):
        calls[kernel] = list(inputs), shapes, tuple(parameters)
        return call_native(kernel, inputs, shapes, parameters)

    with monkeypatch.context() as patch:
        patch.setattr(library.NUMPY, "call_native", record)
        check(rng, "MatMul", *integers(rng, (9, 20), (20, 18)))
        check_family(rng, PLANAR, 2, 16, 17, [(10, 3, 1, 1)] * 2, "SAME")
        check_family(rng, PLANAR, 2, 3, 17, [(7, 3, 2, 1)] * 2, "SAME")
        check_family(rng, PLANAR, 2, 9, 17, [(7, 3, 2, 1)] * 2, "SAME")
        update(True, *rng.random((3, 200), "f"), np.float32(1))
        row_formula(*integers(rng, (9, 20), (9, 1), 20, 1))
        test_uniform_numbers(rng)
        check_family(rng, DEPTHWISE, 2, 9, 1, [(7, 3, 2, 1)] * 2, "SAME")
        (
            test_batch_norm(rng),
            test_sums_of_columns(rng),
            test_softmax(rng),
            test_max_pools(rng, "MaxPool", 4, 5),
        )
    return calls


def test_kernels_check_their_sizes_again(rng, pairs, monkeypatch):
    """A changed parameter is refused or still stays inside the arrays, which AddressSanitizer would see."""
    for kernel, (inputs, shapes, parameters) in recorded_calls(rng, monkeypatch).items():
        for wrong_inputs, wrong_shapes, wrong_parameters, message in [
            (inputs[:-1], shapes, parameters, "an array is missing"),
            ([inputs[0].ravel()[1:], *inputs[1:]], shapes, parameters, "stated size"),
            (inputs, [(1, 1, 100003), *shapes[1:]], parameters, "stated size"),
            (inputs, shapes, parameters[:-1], "a parameter is missing"),
            (inputs, shapes, (0, *parameters[1:]), "out of range"),
            (inputs, shapes, (np.nan, *parameters[1:]), "out of range"),
        ]:
            with pytest.raises(ValueError, match=f"{kernel}: .*{message}"):
                library.NUMPY.call_native(kernel, wrong_inputs, wrong_shapes, wrong_parameters)
        for i, value in itertools.product(range(len(parameters)), (-1, 0, 1, 2, 5, 40, 2**39, 2**62)):
            try:
                library.NUMPY.call_native(
                    kernel, inputs, shapes, (*parameters[:i], value, *parameters[i + 1 :])
                )
            except (ValueError, MemoryError):
                pass
