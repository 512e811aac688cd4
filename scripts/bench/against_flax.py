"""The resnet and transformer workloads beside hand-written Flax and Optax versions, taking turns.

    graphkit run against_flax.py

A ratio above 1 means that graphkit leads. Both sides take NumPy batches and fetch the loss at every step.
"""

import statistics
import time

import jax
import numpy as np
import optax
import tensorflow as tf
from flax import nnx
from workloads import WORKLOADS


class ResNet(nnx.Module):
    def __init__(self, rngs):
        conv = lambda inputs, filters, size, stride=1: nnx.Conv(
            inputs, filters, (size, size), stride, rngs=rngs
        )
        unit = lambda inputs, filters, stride=1: nnx.Sequential(
            conv(inputs, filters, 3, stride), nnx.BatchNorm(filters, rngs=rngs)
        )
        sizes = [(16, 16, 1), (16, 32, 2), (32, 64, 2)]
        self.stem = unit(3, 16)
        self.blocks = nnx.List([nnx.Sequential(unit(i, f, s), nnx.relu, unit(f, f)) for i, f, s in sizes])
        self.shortcuts = nnx.List([nnx.identity if s == 1 else conv(i, f, 1, s) for i, f, s in sizes])
        self.head = nnx.Linear(64, 10, rngs=rngs)

    def __call__(self, x):
        x = nnx.relu(self.stem(x))
        for block, shortcut in zip(self.blocks, self.shortcuts):
            x = nnx.relu(block(x) + shortcut(x))
        return self.head(x.mean((1, 2)))


class Encoder(nnx.Module):
    def __init__(self, rngs):
        self.attention = nnx.MultiHeadAttention(
            4, 128, dropout_rate=0.2, decode=False, broadcast_dropout=False, deterministic=False, rngs=rngs
        )
        self.mlp = nnx.Sequential(
            nnx.Linear(128, 512, rngs=rngs),
            nnx.gelu,
            nnx.Linear(512, 128, rngs=rngs),
            nnx.Dropout(0.2, rngs=rngs),
        )
        self.norms = nnx.List([nnx.LayerNorm(128, use_bias=False, rngs=rngs) for _ in range(2)])

    def __call__(self, x):
        x = self.norms[0](x + self.attention(x))
        return self.norms[1](x + self.mlp(x))


def transformer(rngs):
    layers = [nnx.Embed(1000, 128, rngs=rngs), Encoder(rngs), Encoder(rngs), nnx.Linear(128, 1000, rngs=rngs)]
    return nnx.Sequential(*layers, lambda logits: logits.reshape(-1, 1000))


def flax_step(model, transformation, inputs, labels):
    """Plain jax.jit over a flat list of donated state, which has the least overhead per call."""
    definition, state = nnx.split((model, nnx.Optimizer(model, transformation, wrt=nnx.Param)))
    leaves, structure = jax.tree.flatten(state)

    @jax.jit(donate_argnums=0)
    def update(leaves, inputs, labels):
        model, optimizer = nnx.merge(definition, structure.unflatten(leaves))
        loss_of = lambda model: optax.softmax_cross_entropy_with_integer_labels(model(inputs), labels).mean()
        loss, gradients = nnx.value_and_grad(loss_of)(model)
        optimizer.update(model, gradients)
        return jax.tree.leaves(nnx.state((model, optimizer))), loss

    def step():
        leaves[:], loss = update(leaves, inputs, labels)
        return float(loss)

    return step


def seconds(step):
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < 0.25:
        step()
        count += 1
    return (time.perf_counter() - start) / count


def compare(name, model, transformation):
    keep_prob = tf.placeholder(tf.float32, [])
    loss, train, feed = WORKLOADS[name](keep_prob)
    theirs = flax_step(model, transformation, *feed.values())
    session, feed = tf.Session(), {**feed, keep_prob: 0.8}
    session.run(tf.global_variables_initializer())
    ours = lambda: session.run([loss, train], feed)
    assert np.isfinite([ours()[0], theirs()]).all()
    ours, theirs = map(statistics.median, zip(*[(seconds(ours), seconds(theirs)) for _ in range(7)]))
    print("%-12s %10.2f %10.2f %7.2f" % (name, 1000 * ours, 1000 * theirs, theirs / ours))


print("ms on %-6s %10s %10s %7s" % (jax.default_backend(), "graphkit", "Flax", "ratio"))
compare("resnet", ResNet(nnx.Rngs(0)), optax.sgd(0.01, 0.9))
compare("transformer", transformer(nnx.Rngs(0)), optax.adam(0.001))
