"""Flax and Optax versions of the workloads in full_size.py and of four in workloads.py, to time against.

`NETWORKS[name](*arrays)` takes the workload's fed arrays, in order, and returns `step`. Each `step()` feeds
those arrays anew and returns, without waiting, `(loss,)`, or `(max probability, probabilities)` if it serves.
"""

import dataclasses
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn

DROPOUT = 0.2

# The epsilon is that of tf.nn.fused_batch_norm.
batch_norm = lambda x: nn.BatchNorm(use_running_average=False, epsilon=1e-3)(x)
frozen_norm = lambda x: nn.BatchNorm(use_running_average=True, epsilon=1e-3)(x)
layer_norm = lambda x: nn.LayerNorm(epsilon=1e-6, use_bias=False)(x)
dropout = lambda x, rate: nn.Dropout(rate, deterministic=False)(x)
dense = lambda x, units: nn.Dense(units)(x)
flatten = lambda x: x.reshape(len(x), -1)
halve = lambda x: nn.max_pool(x, (2, 2), (2, 2))


def conv(x, size, filters, stride=1, padding="SAME", **options):
    return nn.Conv(filters, (size, size), stride, padding, **options)(x)


plain_conv = partial(conv, use_bias=False)


def attend(x, heads, rate):
    return nn.MultiHeadDotProductAttention(
        heads, dropout_rate=rate, broadcast_dropout=False, deterministic=False
    )(x)


class LSTMCell(nn.Module):
    """One matmul for all gates and both inputs, where Flax's cells have at least two."""

    @nn.compact
    def __call__(self, state, x):
        c, h = state
        i, j, f, o = jnp.split(dense(jnp.concatenate([x, h], 1), 4 * h.shape[1]), 4, 1)
        c = nn.sigmoid(f + 1.0) * c + nn.sigmoid(i) * jnp.tanh(j)
        return c, nn.sigmoid(o) * jnp.tanh(c)


def resnet50(x, norm):
    x = nn.max_pool(nn.relu(norm(plain_conv(x, 7, 64, 2))), (3, 3), (2, 2), "SAME")
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = nn.relu(norm(plain_conv(x, 1, width)))
            y = norm(plain_conv(nn.relu(norm(plain_conv(y, 3, width, stride))), 1, 4 * width))
            x = nn.relu(y + (norm(plain_conv(x, 1, 4 * width, stride)) if block == 0 else x))
    return dense(x.mean((1, 2)), 1000)


def mobilenet_v2(x, norm):
    x = nn.relu6(norm(plain_conv(x, 3, 32, 2)))
    stages = [
        (1, 16, 1, 1),
        (6, 24, 2, 2),
        (6, 32, 3, 2),
        (6, 64, 4, 2),
        (6, 96, 3, 1),
        (6, 160, 3, 2),
        (6, 320, 1, 1),
    ]
    for expansion, width, blocks, first_stride in stages:
        for block in range(blocks):
            stride, channels = first_stride if block == 0 else 1, expansion * x.shape[-1]
            y = x if expansion == 1 else nn.relu6(norm(plain_conv(x, 1, channels)))
            y = plain_conv(y, 3, channels, stride, feature_group_count=channels)
            y = norm(plain_conv(nn.relu6(norm(y)), 1, width))
            x = x + y if block else y
    return dense(nn.relu6(norm(plain_conv(x, 1, 1280))).mean((1, 2)), 1000)


def bert(tokens, layers, width, rate):
    x = layer_norm(nn.Embed(30000, width)(tokens))
    for _ in range(layers):
        x = layer_norm(x + dropout(attend(x, width // 64, rate), rate))
        x = layer_norm(x + dropout(dense(nn.gelu(dense(x, 4 * width), approximate=False), width), rate))
    return dense(x[:, 0], 2)


def unet(x):
    skips = []
    for width in (32, 64, 128):
        skips.append(nn.relu(conv(nn.relu(conv(x, 3, width)), 3, width)))
        x = halve(skips[-1])
    x = nn.relu(conv(x, 3, 256))
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = nn.ConvTranspose(width, (4, 4), (2, 2), transpose_kernel=True)(x)
        x = nn.relu(conv(jnp.concatenate([x, skip], 3), 3, width))
    return conv(x, 1, 2).reshape(-1, 2)


def atari(frames):
    x = frames.astype(jnp.float32) / 255.0
    for size, filters, stride in [(8, 32, 4), (4, 64, 2), (3, 64, 1)]:
        x = nn.relu(conv(x, size, filters, stride, "VALID"))
    return dense(nn.relu(dense(flatten(x), 512)), 6)


def language_model(words):
    steps = jnp.unstack(nn.Embed(10000, 200)(words), axis=1)
    cells, outputs = [LSTMCell(), LSTMCell()], []
    states = [(jnp.zeros((len(words), 200), jnp.float32),) * 2] * 2
    for x in steps:
        for layer, cell in enumerate(cells):
            states[layer] = cell(states[layer], x)
            x = states[layer][1]
        outputs.append(x)
    return dense(jnp.concatenate(outputs), 10000)


def mnist_cnn(x):
    for size, filters in [(3, 32), (2, 64)]:
        x = halve(nn.relu(conv(x, size, filters, padding="VALID")))
    return dense(flatten(x), 10)


def resnet(x):
    x = nn.relu(batch_norm(conv(x, 3, 16)))
    for filters, stride in [(16, 1), (32, 2), (64, 2)]:
        y = batch_norm(conv(nn.relu(batch_norm(conv(x, 3, filters, stride))), 3, filters))
        x = nn.relu(y + (x if stride == 1 else conv(x, 1, filters, stride)))
    return dense(x.mean((1, 2)), 10)


def lstm(x, lengths):
    def advance(cell, state, x, running):
        return jax.tree.map(partial(jnp.where, running[:, None]), cell(state, x), state), None

    scan = nn.scan(advance, variable_broadcast="params", split_rngs={"params": False})
    zeros = jnp.zeros((len(x), 128), jnp.float32)
    running = jnp.arange(x.shape[1])[:, None] < lengths
    (_, h), _ = scan(LSTMCell(), (zeros, zeros), x.swapaxes(0, 1), running)
    return dense(h, 10)


def transformer(tokens):
    x = nn.Embed(1000, 128)(tokens)
    for _ in range(2):
        x = layer_norm(x + attend(x, 4, DROPOUT))
        x = layer_norm(x + dropout(dense(nn.gelu(dense(x, 512)), 128), DROPOUT))
    return dense(x, 1000).reshape(-1, 1000)


class Model(nn.Module):
    layers: object

    @nn.compact
    def __call__(self, *inputs):
        return self.layers(*inputs)


def shapes_of(layers, inputs):
    return jax.eval_shape(lambda *inputs: Model(layers).init(jax.random.key(0), *inputs), *inputs)


def draw(shapes, **fills):
    """Draws with NumPy, since Flax's initializers would cost compiles."""
    random, fills = np.random.default_rng(0), {"bias": 0.0, "scale": 1.0, **fills}

    def leaf(path, like):
        if path[-1].key in fills:
            return np.full(like.shape, fills[path[-1].key], np.float32)
        # These three keep their heads on an axis of their own.
        inputs = like.shape[:1] if path[-2].key in ("query", "key", "value") else like.shape[:-1]
        return random.standard_normal(like.shape, np.float32) / np.float32(np.sqrt(np.prod(inputs)))

    return jax.device_put(jax.tree.map_with_path(leaf, shapes))


@dataclasses.dataclass
class Serving:
    layers: object

    def shapes(self, *arrays):
        return shapes_of(self.layers, arrays)

    def __call__(self, *arrays):
        leaves, structure = jax.tree.flatten(draw(self.shapes(*arrays), scale=0.8, mean=0.1, var=1.0))

        @jax.jit
        def predict(leaves, *inputs):
            probabilities = nn.softmax(Model(self.layers).apply(structure.unflatten(leaves), *inputs))
            return probabilities.max(), probabilities

        return lambda: predict(leaves, *arrays)


@dataclasses.dataclass
class Training:
    layers: object
    optimizer: optax.GradientTransformation
    drops: bool = False

    def shapes(self, *arrays):
        return shapes_of(self.layers, arrays[:-1])["params"]

    def loss(self, params, rngs, *arrays):
        # The workloads keep no moving averages, so these are thrown away and never computed.
        logits, _ = Model(self.layers).apply(
            {"params": params}, *arrays[:-1], rngs=rngs, mutable="batch_stats"
        )
        return optax.softmax_cross_entropy_with_integer_labels(logits, arrays[-1]).mean()

    def __call__(self, *arrays):
        params = draw(self.shapes(*arrays))
        # A flat list of plain arrays, the key among them, has the least overhead per call.
        key = jax.random.PRNGKey(0) if self.drops else None
        leaves, structure = jax.tree.flatten((params, jax.jit(self.optimizer.init)(params), key))

        @partial(jax.jit, donate_argnums=0)
        def update(leaves, *arrays):
            params, slots, key = structure.unflatten(leaves)
            rngs = {}
            if self.drops:
                key, rngs["dropout"] = jax.random.split(key)
            loss, gradients = jax.value_and_grad(self.loss)(params, rngs, *arrays)
            updates, slots = self.optimizer.update(gradients, slots, params)
            return jax.tree.leaves((optax.apply_updates(params, updates), slots, key)), loss

        def step():
            leaves[:], loss = update(leaves, *arrays)
            return (loss,)

        return step


NETWORKS = {
    "resnet50_serve": Serving(partial(resnet50, norm=frozen_norm)),
    "mobilenet_serve": Serving(partial(mobilenet_v2, norm=frozen_norm)),
    "bert_serve": Serving(partial(bert, layers=12, width=768, rate=0.0)),
    "resnet50_train": Training(partial(resnet50, norm=batch_norm), optax.sgd(1e-6, 0.9)),
    "mobilenet_train": Training(partial(mobilenet_v2, norm=batch_norm), optax.sgd(1e-6, 0.9)),
    "bert_train": Training(partial(bert, layers=4, width=512, rate=DROPOUT), optax.adam(1e-6), drops=True),
    "unet_train": Training(unet, optax.adam(1e-5)),
    "atari_train": Training(atari, optax.rmsprop(1e-4, eps=1e-10, initial_scale=1.0)),
    "language_model": Training(language_model, optax.chain(optax.clip_by_global_norm(5.0), optax.sgd(0.1))),
    "mnist_cnn": Training(mnist_cnn, optax.adam(0.001)),
    "resnet": Training(resnet, optax.sgd(0.01, 0.9)),
    "lstm": Training(lstm, optax.adam(0.001)),
    "transformer": Training(transformer, optax.adam(0.001), drops=True),
}
