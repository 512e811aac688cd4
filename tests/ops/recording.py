"""How an op is described for the generic tests, and what is observed of it. Runs on Python 3.7 too.

python recording.py records/*.py        # under TensorFlow 1.15.5: write records/*.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "conformance"))
import check  # noqa: E402


class Record:
    """One use of the public API. `covers` names the primitive ops that it tests, separated by spaces.

    Each input is fed through a placeholder. `build` returns a tensor, or a nest of them.
    """

    def __init__(self, covers, build, *inputs, grad=True, rtol=check.RTOL, atol=check.ATOL):
        self.covers = covers.split()
        self.build = build
        self.inputs = [np.asarray(x) for x in inputs]
        self.grad = grad
        self.rtol, self.atol = rtol, atol


def floats(*shape, low=-1.0, high=1.0, seed=0, dtype=np.float32):
    return np.asarray(np.random.RandomState(seed).uniform(low, high, shape), dtype)


def ints(*shape, low=0, high=5, seed=0, dtype=np.int32):
    return np.asarray(np.random.RandomState(seed).randint(low, high, shape), dtype)


def _upstream(y):
    """An uneven gradient for an output."""
    return tf.reshape(tf.cast(tf.cos(tf.cast(tf.range(tf.size(y)), tf.float64)), y.dtype), tf.shape(y))


def _differentiable(tensors):
    return [t for t in tensors if isinstance(t, tf.Tensor) and (t.dtype.is_floating or t.dtype.is_complex)]


def _build(record):
    inputs = [tf.placeholder(tf.as_dtype(x.dtype), x.shape) for x in record.inputs]
    outputs = tf.nest.flatten(record.build(*inputs))
    ys, xs = _differentiable(outputs), _differentiable(inputs)
    gradients = tf.gradients(ys, xs, [_upstream(y) for y in ys]) if record.grad and ys and xs else []
    return inputs, [outputs, [[] if g is None else tf.convert_to_tensor(g) for g in gradients]]


def prepare(record):
    """An initialised session on the default graph, the record's outputs and gradients, and its feed."""
    inputs, fetches = _build(record)
    session = tf.Session()
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    for initializer in tf.get_collection(tf.GraphKeys.TABLE_INITIALIZERS):
        session.run(initializer)
    return session, fetches, dict(zip(inputs, record.inputs))


def observe(record, graph=None):
    """A record's static shapes, values and gradients, encoded."""
    with (graph or tf.Graph()).as_default():
        session, fetches, feed = prepare(record)
        with session:
            values, slopes = session.run(fetches, feed)
    static = [str(y.shape) for y in fetches[0] if isinstance(y, tf.Tensor)]
    return check.encode({"static shapes": static, "values": values, "gradients": slopes})


def main(paths):
    if tf.__version__ != "1.15.5" or "graphkit" in sys.modules:
        sys.exit("answers are recorded from TensorFlow 1.15.5 alone")
    for path in map(Path, paths):
        records = check.load(path).RECORDS
        answers = {
            name: json.dumps(observe(record), separators=(",", ":")) for name, record in records.items()
        }
        lines = ["%s: %s" % (json.dumps(name), answer) for name, answer in answers.items()]
        path.with_suffix(".json").write_text("{\n%s\n}\n" % ",\n".join(lines))
        print("%s: %d recorded" % (path.name, len(lines)))


if __name__ == "__main__":
    main(sys.argv[1:])
