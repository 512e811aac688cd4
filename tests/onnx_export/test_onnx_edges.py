"""Where ONNX's ops differ from TensorFlow's. The session is held to TensorFlow's answers elsewhere."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy import special, stats


def floats(*shape):
    return np.random.randn(*shape).astype(np.float32)


def given(*arrays):
    """Placeholders with all sizes open, and the export's options for these samples."""
    inputs = [tf.placeholder(tf.as_dtype(x.dtype), [None] * x.ndim) for x in arrays]
    shapes = {f"x{i}": [f"n{i}_{axis}" for axis in range(x.ndim)] for i, x in enumerate(arrays)}
    return inputs, {"samples": {f"x{i}": x for i, x in enumerate(arrays)}, "shapes": shapes}


FAILING = {
    "gather": lambda x, i: tf.gather(x, i),
    "batched gather": lambda x, i: tf.gather(x[:1], i[None], batch_dims=1),
    "gather_nd": lambda x, i: tf.gather_nd(x, i[:, None]),
    "scatter_nd": lambda x, i: tf.scatter_nd(i[:, None], x[:1], tf.shape(x)),
    "slice": lambda x, i: tf.slice(x, [i[0], 0], [1, -1]),
    "partition": lambda x, i: tf.dynamic_partition(x[:1], i, 3),
    "list": lambda x, i: tf.TensorArray(tf.float32, 3).unstack(x).read(i[0]),
    "written list": lambda x, i: tf.TensorArray(tf.float32, 3).write(i[0], x).stack(),
    "labels": lambda x, i: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=i, logits=x[:1]),
    "crop": lambda x, i: tf.image.crop_and_resize(x[..., None, None], [[0, 0, 1, 1]], i, [2, 2]),
    "division": lambda x, i: 7 // ((i + 1) * (i - 3)),
}


@pytest.mark.parametrize("name", FAILING)
def test_an_index_out_of_range_fails_and_does_not_wrap(name, exported):
    x = floats(3, 3)
    inputs, options = given(x, np.int32([1]))
    model = exported(inputs, FAILING[name](*inputs), **options)
    model.agrees(x, [2])
    for index in (-1, 3):
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            model(x, [index])


def test_one_hot_of_other_indices_is_off(exported):
    i = tf.placeholder(tf.int32, [None])
    assert exported([i], tf.one_hot(i, 2))([-2, -1, 0, 1, 2])[0].tolist() == [
        [0, 0],
        [0, 0],
        [1, 0],
        [0, 1],
        [0, 0],
    ]


def test_slices_with_fed_bounds_are_pythons(exported):
    (x, bounds), options = given(np.arange(4), np.int32([0, 2, 1]))
    start, stop, step = tf.unstack(bounds, 3)
    model = exported([x, bounds], [x[start:stop:step], x[start::step], x[:stop:step]], **options)
    for size, a, b, c in itertools.product([0, 4], [-9, -4, -1, 0, 2, 9], [-9, -1, 0, 3, 9], [-2, -1, 1, 3]):
        y = list(range(size))
        assert [found.tolist() for found in model(y, [a, b, c])] == [y[a:b:c], y[a::c], y[:b:c]]


@pytest.mark.parametrize(
    "equation", ["aib,ja->ji", "ab->", "ab,bc,ca", "...ab,...cb->c...a", "a,b,->ba", "abc,abc->b"]
)
def test_einsum(equation, exported):
    ranks = [len(term.replace("...", "xy")) for term in equation.partition("->")[0].split(",")]
    arrays = [np.asarray(np.random.randn(*[3] * rank), "f") for rank in ranks]
    inputs, options = given(*arrays)
    (found,) = exported(inputs, tf.einsum(equation, *inputs), **options)(*arrays)
    np.testing.assert_allclose(found, np.einsum(equation, *arrays), 1e-4, 1e-5)


EMPTY = {
    "flatten": lambda x: tf.reshape(x, [tf.shape(x)[0], -1]),
    "a size of 0": lambda x: tf.reshape(x, [6, tf.shape(x)[0]]),
    "reductions": lambda x: [
        f(x, axis) for f in (tf.reduce_mean, tf.reduce_max, tf.reduce_prod) for axis in (0, -1)
    ],
    "integers": lambda x: [f(tf.to_int32(9 * x), 0) for f in (tf.reduce_mean, tf.reduce_min, tf.reduce_sum)],
    "truth": lambda x: [
        tf.reduce_all(x > 0),
        tf.reduce_any(x > 0, 0),
        tf.where(x > 0),
        tf.boolean_mask(x, x[:, 0, 0] > 0),
    ],
    "order": lambda x: [
        tf.argmax(x, -1),
        tf.nn.top_k(x, 2),
        tf.sort(x, 0),
        tf.unique(x[:, 0, 0]),
        tf.cumsum(x),
    ],
    "products": lambda x: [
        tf.matmul(x[:, 0], x[:, 1], True),
        tf.einsum("bij,bkj->ik", x, x),
        tf.nn.softmax(x),
    ],
    "pads": lambda x: [tf.pad(x, [[1, 1], [0, 1], [0, 0]]), tf.tile(x, [2, 1, 2]), x[::-1], tf.roll(x, 1, 0)],
    "images": lambda x: [
        tf.nn.avg_pool(tf.nn.conv2d(x[..., None], floats(2, 2, 1, 2), 1, "SAME"), 2, 1, "SAME"),
        tf.image.resize_bilinear(x[..., None], [4, 4]),
    ],
}


@pytest.mark.filterwarnings("ignore:.*depends on the others")
@pytest.mark.parametrize("name", EMPTY)
def test_an_empty_batch(name, exported):
    x = tf.placeholder(tf.float32, [None, 2, 3])
    model = exported([x], EMPTY[name](x))
    for rows in (0, 4):
        model.agrees(floats(rows, 2, 3))


def test_special_functions_over_their_range(exported):
    x, points = tf.placeholder(tf.float64, [None]), np.outer([1, -1], np.logspace(-6, 1.4, 200)).ravel()
    pairs = [
        (tf.erf, special.erf),
        (tf.erfc, special.erfc),
        (tf.lgamma, special.gammaln),
        (tf.digamma, special.digamma),
        (tf.math.bessel_i0e, special.i0e),
        (tf.math.bessel_i1e, special.i1e),
        (tf.expm1, np.expm1),
        (lambda x: tf.log1p(x * x), lambda x: np.log1p(x * x)),
        (
            lambda x: tf.distributions.Normal(0 * x, 1 + 0 * x).quantile(tf.exp(-25 * abs(x))),
            lambda x: special.ndtri(np.exp(-25 * abs(x))),
        ),
    ]
    for found, (_, function) in zip(exported([x], [op(x) for op, _ in pairs])(points), pairs):
        np.testing.assert_allclose(found, function(points), 1e-8)


def test_a_mel_spectrogram(exported):
    x = tf.placeholder(tf.float32, [None, None])
    spectra = tf.signal.stft(x, 20, 8)
    mel = tf.tensordot(abs(spectra), tf.signal.linear_to_mel_weight_matrix(6, 17), 1)
    outputs = [
        tf.signal.mfccs_from_log_mel_spectrograms(tf.log(mel + 1e-3)),
        tf.signal.inverse_stft(spectra, 20, 8),
    ]
    model = exported([x], outputs, samples={"x0": floats(2, 60)})
    for shape in [(1, 20), (3, 101)]:
        model.agrees(floats(*shape))


def test_random_ops_have_their_distributions(exported):
    count = tf.placeholder(tf.int32, [])
    outputs = [
        *(
            draw([count])
            for draw in (tf.random_uniform, tf.random_uniform, tf.random_normal, tf.truncated_normal)
        ),
        tf.random_uniform([count], -1, 3, tf.int32),
        tf.multinomial(tf.log([[0.2, 0.0, 0.8]]), count)[0],
        tf.random_shuffle(tf.range(count)),
    ]
    with pytest.warns(UserWarning, match="random numbers"):
        model = exported([count], outputs, samples={"x0": 50})
    first, second, normal, truncated, integers, classes, order = model(20000)
    for drawn, law in [(first, stats.uniform), (normal, stats.norm), (truncated, stats.truncnorm(-2, 2))]:
        assert stats.kstest(drawn, law.cdf).statistic < 0.02
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.04
    np.testing.assert_allclose(np.bincount(integers + 1) / 20000, [0.25] * 4, atol=0.02)
    np.testing.assert_allclose(np.bincount(classes) / 20000, [0.2, 0, 0.8], atol=0.02)
    assert sorted(order) == list(range(20000)) != order.tolist()
    assert not np.array_equal(model(20000)[0], first)


def test_large_integers_keep_their_order_and_their_bits(exported):
    values = [0, -1, 2**31, 3 * 2**30, -(2**32) + 5, 2**32 + 1, 2**53 + 1, -(2**62) - 1]
    x = tf.placeholder(tf.int64, [None, 2])
    a, b = tf.unstack(x, axis=1)
    outputs = [
        *(f(a, b) for f in (tf.maximum, tf.minimum, tf.less, tf.equal, tf.bitwise.bitwise_xor)),
        *(f(x, 1) for f in (tf.reduce_max, tf.reduce_min, tf.reduce_sum, tf.argmax, tf.cumsum, tf.sort)),
        *(f(x) for f in (tf.sign, tf.abs, tf.nn.relu, tf.nn.relu6)),
        tf.reduce_prod(x % (2**26 - 1), 1),
        tf.reduce_max(tf.transpose(x), 0),
        tf.reduce_min(tf.tile(x, [1, 8]), 1),
    ]
    exported([x], outputs).agrees(list(itertools.product(values, values)))


def test_quantized_weights_are_unpacked_ahead_of_time(exported):
    x = tf.placeholder(tf.float32, [None, 20])
    packed = tf.constant(np.random.randint(0, 256, (20, 20)).astype(np.uint8), tf.quint8)
    model = exported([x], tf.matmul(x, tf.dequantize(packed, -1.0, 2.0, "MIN_FIRST")))
    model.agrees(floats(2, 20))


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8", "int16", "int64"])
def test_dtypes_without_kernels(dtype, exported):
    x = tf.placeholder(dtype, [None, 4, 4, 2])
    outputs = [
        tf.where(x > 2, x * x, x + 1),
        tf.nn.max_pool(tf.pad(tf.nn.relu(x), [[0, 0], [1, 0], [0, 1], [0, 0]]), 2, 2, "SAME"),
        tf.space_to_depth(x, 2),
        tf.reduce_max(x, 1),
        tf.argmin(x, 3),
        tf.cumsum(x, 1),
        tf.map_fn(lambda row: row[::-1], x),
        tf.unsorted_segment_max(x[0], [0, 1, 0, 1], 2),
        tf.where(x > 2, x > 5, x < 1),
    ]
    exported([x], outputs).agrees(np.random.randint(0, 11, (3, 4, 4, 2)))
