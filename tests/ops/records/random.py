import numpy as np
import tensorflow as tf
from recording import Record, floats

R = tf.random
SEED = np.int32([3, -4])
LOGITS = np.float32([[0, 1, -np.inf, 2], [3, 3, 1, 0]])


def widths(function, *dtypes):
    return lambda: [function([3, 7], dtype=dtype, seed=1) for dtype in dtypes]


RECORDS = {
    "uniform": Record("RandomUniform", widths(R.uniform, tf.float16, tf.float32, tf.float64)),
    "normal": Record("RandomStandardNormal", widths(R.normal, tf.float32, tf.float64)),
    "truncated": Record("TruncatedNormal", widths(R.truncated_normal, tf.float32, tf.float64)),
    "integers": Record(
        "RandomUniformInt", lambda: [R.uniform([7], -5, 2**31 - 1, t, 2) for t in (tf.int32, tf.int64)]
    ),
    "shuffle": Record("RandomShuffle", lambda x: R.shuffle(x, 3), floats(9, 2), grad=False),
    "classes": Record(
        "Multinomial",
        lambda x: [R.categorical(x, 3, seed=1), R.multinomial(x, 11, 2, output_dtype=tf.int32)],
        LOGITS,
    ),
    "gamma": Record(
        "RandomGamma RandomGammaGrad", lambda a: R.gamma([9], a, 2.0, seed=1), np.float32([0.3, 1, 1.1, 9])
    ),
    "poisson": Record(
        "RandomPoissonV2", lambda r: R.poisson(r, [9], seed=1), np.float32([0, 0.5, 7, 10, 300]), grad=False
    ),
    "stateless": Record(
        "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal",
        lambda s: [
            f([9], s) for f in (R.stateless_uniform, R.stateless_normal, R.stateless_truncated_normal)
        ],
        SEED,
    ),
    "stateless_integers": Record(
        "StatelessRandomUniformInt StatelessMultinomial",
        lambda s: [R.stateless_uniform([5], s, 2, 90, tf.int32), R.stateless_categorical(LOGITS, 5, s)],
        SEED,
    ),
    "crop": Record("RandomUniformInt", lambda x: tf.random_crop(x, [2, 3], seed=5), floats(6, 7)),
}
