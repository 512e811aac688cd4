"""Mixed precision gives the same numbers on every way of running."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
from built import kernel_levels

import graphkit as tf
from graphkit.backends.native import library
from graphkit.runtime import settings


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float64)


@pytest.fixture(params=["no instructions", "XLA's dot", "pairs"])
def processor(request, monkeypatch):
    if request.param == "pairs" and not library.multiplies_pairs():
        kernel_levels()
        monkeypatch.setenv(library.VARIABLE, "portable")  # It imitates the instructions.
    monkeypatch.setattr(library, "has_bfloat16", lambda: request.param != "no instructions")
    monkeypatch.setattr(library, "multiplies_pairs", lambda: request.param == "pairs")
    library.load.cache_clear()
    yield request.param
    library.load.cache_clear()


ENGINES = pytest.mark.parametrize("engine", ["numpy", "native", "xla", "padded"])


@ENGINES
@pytest.mark.parametrize("size", [8, 96])
def test_factors_are_rounded_and_sums_are_not(engine, size, processor):
    a, b, g = np.random.default_rng(0).normal(size=(3, size, size)).astype("f")
    x, w = tf.placeholder(tf.float32, [None, size]), tf.Variable(b)
    convolved = tf.nn.conv2d(tf.reshape(x, [1, -1, 4, size]), w[None, None], 1, "SAME")
    products = [tf.matmul(x, w), tf.einsum("ij,jk->ik", x, w), tf.reshape(convolved, [-1, size])]
    with settings.using(engine=engine, bfloat16=True), tf.Session() as sess:
        sess.run(w.initializer)
        for y in products:
            fetches = [y, *tf.gradients(y, [x, w], tf.constant(g)[: tf.shape(x)[0]])]
            for rows in (size, size - 4):
                left, right, back = rounded(a[:rows]), rounded(b), rounded(g[:rows])
                found = sess.run(fetches, {x: a[:rows]})
                for got, want in zip(found, [left @ right, back @ right.T, left.T @ back]):
                    np.testing.assert_allclose(got, want, rtol=1e-5, atol=2e-5)
                    assert got.dtype == np.float32
        np.testing.assert_array_equal(sess.run(w), b)


@ENGINES
def test_sessions_of_both_precisions_share_no_program_and_no_packed_weights(engine, processor):
    x = tf.placeholder(tf.float32, [64, 64])
    y = tf.matmul(x, np.full((64, 64), 257, "f"))
    for is_mixed, wanted in [(False, 257), (True, 256), (False, 257)]:
        with settings.using(engine=engine, bfloat16=is_mixed), tf.Session() as sess:
            np.testing.assert_array_equal(sess.run(y, {x: np.eye(64)}), wanted)


@ENGINES
def test_a_depthwise_convolution_stays_in_float32(engine, processor):
    x = tf.placeholder(tf.float32, [2, 16, 16, 16])
    y = tf.nn.depthwise_conv2d(x, np.full((1, 1, 16, 1), 257, "f"), [1, 1, 1, 1], "SAME")
    with settings.using(engine=engine, bfloat16=True), tf.Session() as sess:
        np.testing.assert_array_equal(sess.run(y, {x: np.ones(x.shape)}), 257)


def test_kernels_that_take_pairs_get_no_casts(processor):
    kernel_levels()
    x, w = tf.placeholder(tf.float32, [64, 64]), tf.Variable(tf.ones([64, 64]))
    y, feed = tf.nn.relu(tf.matmul(x, w)), {x: np.ones((64, 64))}
    with settings.using(bfloat16=True), tf.Session() as sess:
        sess.run(w.initializer)
        for last in ("guard_writes", "executor.keep_handles"):
            text = str(tf.lower(sess, y, feed, after=last))
            assert ("Cast" in text) == (processor != "pairs")


def test_a_gpu_gets_bfloat16_products_and_convolutions():
    x = tf.placeholder(tf.float32, [8, 8, 8, 8])
    fetches = tf.matmul(x, x), tf.gradients(tf.nn.conv2d(x, x, 1, "SAME"), x, x)
    with settings.using(bfloat16=True), tf.Session() as sess:
        lines = tf.lower(sess, fetches, {x: np.ones((8, 8, 8, 8))}, platform="cuda").stablehlo.splitlines()
    heavy = [line for line in lines if "stablehlo.dot_general" in line or "stablehlo.convolution" in line]
    assert len(heavy) == 3 and all("bf16" in line for line in heavy)


@pytest.mark.parametrize("flags, wanted", [([], "257.0"), (["--precision", "bfloat16"], "256.0")])
def test_the_flag_turns_it_on(tmp_path, flags, wanted):
    script = tmp_path / "product.py"
    script.write_text("import tensorflow as tf\nprint(tf.Session().run(tf.matmul([[257.0]], [[1.0]]))[0, 0])")
    assert (
        subprocess.check_output([sys.executable, "-m", "graphkit", "run", *flags, script], text=True).strip()
        == wanted
    )
