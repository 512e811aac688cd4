"""Mixed precision gives the same numbers on every way of running."""

import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import graphkit as tf
from graphkit.backends.native import library
from graphkit.runtime import settings


def rounded(x):
    return x.astype(ml_dtypes.bfloat16).astype(np.float64)


@pytest.mark.parametrize("engine, has_instructions", [("numpy", False), ("xla", False), ("xla", True)])
def test_factors_are_rounded_and_sums_are_not(engine, has_instructions, monkeypatch):
    monkeypatch.setattr(library, "has_bfloat16", lambda: has_instructions)
    a, b, g = np.random.default_rng(0).normal(size=(3, 96, 96)).astype("f")
    x, w = tf.placeholder(tf.float32, [96, 96]), tf.Variable(b)
    convolved = tf.nn.conv2d(tf.reshape(x, [1, 8, 12, 96]), w[None, None], 1, "SAME")
    products = [tf.matmul(x, w), tf.einsum("ij,jk->ik", x, w), tf.reshape(convolved, [96, 96])]
    with settings.using(engine=engine, bfloat16=True), tf.Session() as sess:
        sess.run(w.initializer)
        for y in products:
            found = sess.run([y, *tf.gradients(y, [x, w], g)], {x: a})
            wanted = rounded(a) @ rounded(b), rounded(g) @ rounded(b).T, rounded(a).T @ rounded(g)
            np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=2e-5)
            assert found[0].dtype == np.float32
        np.testing.assert_array_equal(sess.run(w), b)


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
