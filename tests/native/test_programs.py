"""Whole steps that call the native kernels, against the same steps on the reference kernels."""

import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest
from built import kernel_levels

import graphkit as tf
from graphkit.backends.native import library
from graphkit.runtime import settings

kernel_levels()
nn = tf.nn
ACTIVATIONS = nn.relu, nn.relu6, nn.leaky_relu, lambda x: nn.leaky_relu(x, -0.5), tf.tanh, tf.identity
OPTIMIZERS = (
    lambda: tf.train.GradientDescentOptimizer(0.01),
    lambda: tf.train.MomentumOptimizer(0.01, 0.9, use_nesterov=True),
    lambda: tf.train.AdamOptimizer(1e-3, epsilon=1e-2),
    lambda: tf.train.RMSPropOptimizer(1e-3, momentum=0.5, centered=True),
    lambda: tf.train.AdagradOptimizer(0.01),
    lambda: tf.train.AdadeltaOptimizer(0.1),
    lambda: tf.train.FtrlOptimizer(0.01),
)


def random_network(rng, x, training):
    pick = lambda *choices: choices[rng.integers(len(choices))]
    earlier = []
    for _ in range(4):
        earlier.append(x)
        width, size, stride = pick(16, 16, 24), pick(1, 2, 3, 3), pick(1, 1, 1, 2)
        layer = pick(
            tf.layers.conv2d, tf.layers.conv2d, tf.layers.conv2d_transpose, tf.layers.separable_conv2d
        )
        x = layer(
            x, width, size, 1 if "transpose" in layer.__name__ else stride, "same", use_bias=pick(True, False)
        )
        if pick(True, False):
            x = tf.layers.batch_normalization(x, training=training, fused=pick(True, False), momentum=0.5)
        x = sum([y for y in earlier if y.shape[1:] == x.shape[1:]][: pick(0, 1, 2)], x)
        x = pick(*ACTIVATIONS)(x)
        if rng.random() < 0.2:
            x = tf.layers.max_pooling2d(x, pick(2, 3), pick(1, 2), "same")
    x = tf.layers.dense(tf.layers.dense(x, 256, pick(*ACTIVATIONS)), 20)
    return tf.layers.dense(tf.layers.dropout(tf.layers.flatten(x), 0.2, training=training), 10)


@pytest.mark.parametrize("seed", range(len(OPTIMIZERS)))
def test_random_networks_train_and_predict_as_on_the_reference_kernels(seed):
    rng = np.random.default_rng(seed)
    tf.set_random_seed(seed)
    x, training = tf.placeholder(tf.float32, [None, 12, 12, 16]), tf.placeholder(tf.bool, [])
    logits = random_network(rng, x, training)
    loss = tf.reduce_mean(nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=[1, 2, 3]))
    train = [OPTIMIZERS[seed]().minimize(loss), tf.get_collection("update_ops")]
    images, results = rng.normal(size=(3, 12, 12, 16)), []
    for engine in ("numpy", "native", "always"):
        with settings.using(engine=engine), tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            found = []
            for flag in (True, True, False):
                found.append(sess.run(logits, {x: images, training: False}))
                found.append(sess.run([loss, train], {x: images, training: flag})[0])
            results.append([*found, *sess.run(tf.global_variables())])
    for want, *found in zip(*results):
        np.testing.assert_allclose(found, [want] * 2, rtol=1e-3, atol=1e-4)


def random_rows(rng, shape):
    """Arithmetic on arrays, rows and columns, with other ops between. Equal sizes may confuse the axes."""
    pick = lambda *choices: choices[rng.integers(len(choices))]
    shapes = shape, shape, (*shape[:-1], 1), shape[-1:], (), shape[1:], (shape[0], 1, shape[2])
    values = [tf.placeholder(tf.float32, sizes) for sizes in shapes]
    feed = {x: rng.uniform(1, 2, sizes) for x, sizes in zip(values, shapes)}
    for _ in range(25):
        a, b = pick(*values[-3:], values[0]), pick(*values)
        axis, keep = pick(-1, -1, -1, 0), pick(True, True, False)
        with contextlib.suppress(ValueError):
            values.append(
                pick(
                    lambda: a + b, lambda: a * b, lambda: a / b, lambda: tf.squared_difference(a, -b) / 8,
                    lambda: tf.reduce_mean(a, axis, keep), lambda: tf.reduce_sum(a, axis, keep) / 32,
                    lambda: tf.rsqrt(a), lambda: tf.sqrt(a), lambda: tf.tanh(a), lambda: tf.transpose(a),
                    lambda: tf.nn.softmax(a) * 32, lambda: tf.expand_dims(tf.squeeze(a), pick(0, -1)),
                )()
            )  # fmt: skip
    results = [pick(*values), *values[-3:]]
    return results + [g for g in tf.gradients(results, list(feed)) if g is not None], feed


@pytest.mark.parametrize("seed", range(12))
def test_random_arithmetic_on_rows_agrees_with_the_reference_kernels(seed):
    fetches, feed = random_rows(np.random.default_rng(seed), (32, 32, 32))
    results = []
    for engine in ("numpy", "native", "xla"):
        with settings.using(engine=engine), tf.Session() as sess:
            results.append(sess.run(fetches, feed))
    for want, *found in zip(*results):
        for got in found:
            np.testing.assert_allclose(got, want, 1e-3, 1e-3 * max(1, np.abs(want).max()), strict=True)


def frozen_layer():
    x = tf.placeholder(tf.float32, [None, 4, 4, 64])
    w, scale = tf.Variable(tf.ones([1, 1, 64, 64])), tf.Variable(tf.ones([64]))
    y = nn.conv2d(x, w, 1, "SAME")
    y = nn.fused_batch_norm(
        y, scale, np.ones(64, "f"), np.ones(64, "f"), np.full(64, 3, "f"), 1.0, is_training=False
    )[0]
    return x, w, scale, tf.reduce_max(y)


@pytest.mark.usefixtures("on_either_device")
def test_prepared_weights_follow_every_change(tmp_path):
    x, w, scale, y = frozen_layer()
    saver, feed = tf.train.Saver(), {x: np.ones((1, 4, 4, 64))}
    step = tf.train.GradientDescentOptimizer(1).apply_gradients([(tf.ones_like(w), w)])
    wanted = lambda weight, scale: pytest.approx((64 * weight - 1) * scale / 2 + 1, rel=1e-6)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        path = saver.save(sess, str(tmp_path / "model"))
        assert "Prepared" in tf.lower(sess, y, feed).after("prepare_weights")
        assert [sess.run(y, feed) for _ in range(3)] == [wanted(1, 1)] * 3
        sess.run(scale.assign(np.full(64, 2)))
        assert sess.run(y, feed) == wanted(1, 2)
        w.load(np.full((1, 1, 64, 64), 5), sess)
        assert sess.run(y, feed) == wanted(5, 2)
        for weight in (4, 3, 2):
            sess.run(step)
            assert sess.run(y, feed) == wanted(weight, 2)
        assert sess.run(y, {**feed, w: np.full((1, 1, 64, 64), 7)}) == wanted(7, 2)
        assert "PackWeights" not in tf.lower(sess, y, feed).after("prepare_weights")  # It is being trained.
        saver.restore(sess, path)
        assert sess.run(y, feed) == wanted(1, 1)
    with tf.Session() as other:
        other.run([w.assign(np.full((1, 1, 64, 64), 9)), scale.initializer])
        assert other.run(y, feed) == wanted(9, 1)


@pytest.mark.usefixtures("as_on_a_gpu")
def test_programs_share_prepared_weights():
    x, _, _, y = frozen_layer()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        arrays = lambda: [kept.array for kept in sess.context.store.prepared.values()]
        sess.run(y, {x: np.ones((1, 4, 4, 64))})
        first = arrays()
        sess.run(-y, {x: np.ones((2, 4, 4, 64))})
        assert len(first) == 2 and list(map(id, arrays())) == list(map(id, first))


@pytest.mark.usefixtures("on_either_device")
def test_a_failed_check_leaves_a_fused_update_undone():
    ids, w = tf.placeholder(tf.int32, [1]), tf.Variable(tf.ones([200]))
    loss = tf.reduce_sum(w * w) * tf.gather([1.0, 2.0], ids)[0]
    train = tf.train.MomentumOptimizer(0.25, 0.5).minimize(loss)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert "Update(" in tf.lower(sess, train, {ids: [0]}).after("fuse_updates")
        sess.run(train, {ids: [0]})
        with pytest.raises(tf.errors.InvalidArgumentError):
            sess.run(train, {ids: [2]})
        np.testing.assert_array_equal(sess.run(tf.global_variables()), [[0.5] * 200, [2] * 200])


@pytest.mark.usefixtures("on_either_device")
def test_a_loop_adds_products_to_what_it_carries_without_touching_its_start():
    start, x = tf.placeholder(tf.float32, [64, 64]), tf.placeholder(tf.float32, [64, 64])
    _, total = tf.while_loop(lambda i, _: i < 3, lambda i, t: (i + 1, t + tf.matmul(x, x)), [0, start])
    given = np.ones((64, 64), "f")
    with tf.Session() as sess:
        found, twice = sess.run([total, start + total], {start: given, x: given})
    assert (found == 193).all() and (twice == 194).all() and (given == 1).all()


@pytest.mark.parametrize(
    "alias", [tf.stop_gradient, lambda h: tf.reshape(tf.reshape(h, [-1]), h.shape), lambda h: h * 1]
)
@pytest.mark.usefixtures("on_either_device")
def test_an_addend_that_is_also_the_source_is_not_overwritten(alias):
    x = tf.placeholder(tf.float32, [2, 20, 20, 80])
    h = tf.abs(x)
    y = alias(h) + nn.conv2d(h, tf.ones([3, 3, 80, 80]), 1, "SAME")
    found = tf.Session().run(y, {x: -np.ones(x.shape)})
    assert (found[:, 1:-1, 1:-1] == 721).all()


def test_only_programs_for_one_cpu_hold_native_calls():
    x, _, _, y = frozen_layer()
    feed = {x: np.ones((1, 4, 4, 64))}
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        assert "custom_call @graphkit_" in tf.lower(sess, y, feed).stablehlo
        assert "graphkit_" not in tf.lower(sess, y, feed, platform="cuda").stablehlo


def test_a_cpu_trains_at_any_shape_without_importing_jax():
    script = """
import graphkit as tf, numpy as np, sys
with tf.device("/cpu:0"):
    x = tf.placeholder(tf.float32, [None, None, None, 3])
train = tf.train.AdamOptimizer().minimize(tf.reduce_mean(tf.layers.conv2d(x, 8, 3, activation=tf.nn.relu)))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for n in range(4, 40):
        sess.run(train, {x: np.ones((2, n, 50 - n, 3))})
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "before, level, message",
    [
        ("", "xla", ""),
        ("import sys; sys.modules['graphkit.backends.native._portable'] = None", "", "those were not built"),
    ],
)
def test_without_the_kernels_xla_serves(before, level, message):
    script = f"""{before}
import graphkit as tf, numpy as np
x, sess = tf.placeholder(tf.float32), tf.Session()
y = tf.matmul(x, x)
print([float(sess.run(y, {{x: np.ones((n, n))}})[0, 0]) for n in range(60, 64)])
"""
    environment = {**os.environ, library.VARIABLE: level}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout.strip() == "[60.0, 61.0, 62.0, 63.0]", done.stderr
    assert [message in line for line in done.stderr.splitlines() if "graphkit" in line] == [True] * bool(
        message
    )
