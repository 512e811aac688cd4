"""Graphs as Flax modules, and Flax modules and Optax optimizers in graphs."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import graphkit as tf


def values(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def start():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def close(found, wanted):
    np.testing.assert_allclose(found, wanted, 1e-4, 1e-5)


def test_a_graph_as_a_module_under_jit_grad_and_vmap():
    ids = tf.placeholder(tf.int32, [None, 4])
    x = tf.nn.embedding_lookup(tf.get_variable("items", [5, 3]), ids)
    y = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), x, dtype=tf.float32)[1].h
    session, batch = start(), np.arange(8).reshape(2, 4) % 5
    module = tf.to_flax(session, ids, {"y": y, "best": tf.argmax(y, 1)})
    wanted = session.run(y, {ids: batch})
    found = nnx.jit(lambda module, ids: module(ids))(module, batch)
    close(found["y"], wanted)
    assert found["best"].tolist() == wanted.argmax(1).tolist()
    close(jax.vmap(lambda row: module(row[None])["y"][0])(batch), wanted)
    grads = nnx.jit(nnx.grad(lambda module: jnp.sum(module(batch)["y"] ** 2)))(module)
    for variable in tf.trainable_variables():
        gradient = tf.convert_to_tensor(tf.gradients(y**2, variable)[0])
        close(grads["variables"][variable.name][...], session.run(gradient, {ids: batch}))


def test_train_mode_updates_statistics_and_draws_new_masks():
    x, training = tf.placeholder(tf.float32, [None, 6, 6, 2]), tf.placeholder(tf.bool, [])
    hidden = tf.layers.max_pooling2d(tf.layers.conv2d(x, 3, 3), 2, 2)
    normal = tf.layers.batch_normalization(hidden, training=training, momentum=0.5, name="bn")
    dropped = tf.layers.dropout(normal, training=training)
    session, batch = start(), values(4, 6, 6, 2)
    module = tf.to_flax(session, [x], [normal, dropped])
    assert isinstance(module.variables["bn/moving_mean:0"], nnx.BatchStat)
    assert isinstance(module.variables["bn/gamma:0"], nnx.Param)
    module.train()
    call = nnx.jit(nnx.grad(lambda module: (lambda y: (y[1].sum(), y))(module(batch)), has_aux=True))
    (_, first), (_, second) = call(module), call(module)
    for _ in range(2):
        wanted, _ = session.run(
            [normal, tf.get_collection(tf.GraphKeys.UPDATE_OPS)], {x: batch, training: True}
        )
    close(first[0], wanted)
    assert not np.array_equal(first[1], second[1])
    module.eval()
    close(module(batch)[1], session.run(normal, {x: batch, training: False}))


def test_stopped_gradients_stay_stopped_and_custom_ones_are_refused():
    x = tf.placeholder(tf.float32, [])
    flipped = tf.custom_gradient(lambda x: (x * 1, lambda g: -g))
    assert jax.grad(tf.to_flax(start(), x, x * tf.stop_gradient(x)))(3.0) == 3
    module = tf.to_flax(start(), x, flipped(x))
    assert module(3.0) == 3
    with pytest.raises(tf.UnsupportedError, match="custom gradient"):
        jax.grad(module)(3.0)


class Block(nnx.Module):
    def __init__(self, rngs):
        self.linear = nnx.Linear(3, 16, rngs=rngs)
        self.norm = nnx.BatchNorm(16, momentum=0.5, rngs=rngs)
        self.drop = nnx.Dropout(0.5, rngs=rngs)

    def __call__(self, x):
        return self.drop(self.norm(self.linear(x)))


def test_a_module_as_a_layer_keeps_its_state_in_variables():
    module, batch = Block(nnx.Rngs(0)), values(4, 3)
    layer = tf.from_flax(module)
    x, training = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.bool, [])
    y = layer(x, training=training)
    assert y.shape.as_list() == [None, 16]
    assert {v.op.name for v in tf.trainable_variables()} == {
        "Block/linear/kernel",
        "Block/linear/bias",
        "Block/norm/scale",
        "Block/norm/bias",
    }
    (shift,) = tf.gradients(y, tf.trainable_variables("Block/norm/bias"))
    session = start()
    (first, slope), (second, _) = (session.run([y, shift], {x: batch, training: True}) for _ in range(2))
    assert not np.array_equal(first == 0, second == 0)
    close(slope, 2 * (first != 0).sum(0))
    module(batch), module(batch)
    module.eval()
    close(session.run(y, {x: batch, training: False}), module(batch))


@pytest.mark.parametrize(
    "make",
    [
        lambda: optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(optax.linear_schedule(0.1, 0.01, 4))),
        lambda: optax.sgd(0.1),
    ],
)
def test_an_optax_optimizer_follows_optax_across_a_checkpoint(tmp_path, make):
    w, step = tf.Variable(values(3), name="w"), tf.train.create_global_step()
    train = tf.OptaxOptimizer(make()).minimize(tf.reduce_sum(tf.gather(w, [0, 2, 2]) ** 2), step)
    session, saver = start(), tf.train.Saver()
    params, optimizer = jnp.asarray(values(3)), make()
    state = optimizer.init(params)
    for i in range(4):
        if i == 2:
            prefix, session = saver.save(session, str(tmp_path / "model")), tf.Session()
            saver.restore(session, prefix)
        session.run(train)
        updates, state = optimizer.update(2 * params * jnp.array([1, 0, 2]), state, params)
        params = optax.apply_updates(params, updates)
    close(session.run(w), params)
    assert session.run(step) == 4
