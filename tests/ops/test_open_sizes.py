"""Every record's outputs, exported with open sizes, against TensorFlow 1.15.5's answers and the session.

Each axis of each input starts with a symbol of its own. A record may pin a size, as with a weight or a
reshape: the export then names the symbol, and the session must refuse another size there too.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import check
import jax
import numpy as np
import pytest
import tensorflow as tf
from opening import Opened, Refused, in_session

from graphkit.backends.xla.symbols import FixedSizeError, OpenSizeError
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.registry import OPS

pytestmark = pytest.mark.slow
FILES = sorted(Path(__file__).with_name("records").glob("*.py"))
RECORDS = {
    f"{path.stem}-{name}": (path, name, record)
    for path in FILES
    for name, record in check.load(path).RECORDS.items()
    if any(x.ndim and x.dtype.kind not in "SO" for x in record.inputs)
}

CLOSED = {
    "Squeeze": "names no axes",  # The rank would depend on the sizes.
    "GatherNd|ScatterNd": "needs a number",  # The length of an index decides the rank too.
    "I?R?FFT(2D|3D)?": "fixed length",  # An attribute of StableHLO's fft.
    "TridiagonalSolve": "fixed length",  # JAX chooses its method by it.
    "Conv[23]DBackpropInput(V2)?": "fixed size of the filter",  # JAX pads by it, with numbers only.
    "Qr|Svd": "tall or wide",
    "DepthwiseConv2dNative": "fixed number of channels",  # An attribute of StableHLO's convolution.
    "Dilation2D": "fixed size of the filter",  # Its taps are written out.
}
"""The ops that cannot leave every size open, each with words of its error."""


def built(record, axes):
    """The placeholders and outputs, in a new graph where these axes of the inputs are unknown."""
    tf.reset_default_graph()
    shapes = [
        [None if (i, a) in axes else n for a, n in enumerate(x.shape)] for i, x in enumerate(record.inputs)
    ]
    inputs = [tf.placeholder(tf.as_dtype(x.dtype), shape) for x, shape in zip(record.inputs, shapes)]
    return inputs, tf.nest.flatten(record.build(*inputs))


def unknown_axes(record):
    """Those that the API lets be unknown. An axis of one element is left alone, as it may be broadcast."""
    axes = [
        (i, axis)
        for i, x in enumerate(record.inputs)
        for axis, size in enumerate(x.shape)
        if x.dtype.kind not in "SO" and (size > 1 or (size == 1 and axis == 0 and x.ndim > 3))
    ]

    def builds(axes):
        try:
            built(record, axes)
        except (ValueError, TypeError, UnsupportedError):
            return False
        return True

    return axes if builds(axes) else [axis for axis in axes if builds([axis])]


def resized(feed, shapes, change):
    """The feed with `change(name, size)` elements along each open axis, in the same order."""
    found = dict(feed)
    for x, sizes in shapes.items():
        for axis, (name, size) in enumerate(zip(sizes, feed[x].shape)):
            if isinstance(name, str):
                count = change(name, size)
                found[x] = np.take(found[x], np.arange(count) * size // count, axis)
    return found


def replaced(shapes, symbol, value):
    return {x: tuple(value if n == symbol else n for n in sizes) for x, sizes in shapes.items()}


def fixed_inputs(y, feed):
    """The inputs that must be constants for an output to run in XLA at all; None if it never does."""
    strings = {x for x in feed if x.dtype.kind in "SO"}
    for fixed in (set(), {x for x in feed if x.dtype.is_integer}):
        try:
            Opened(
                {x: feed[x].shape for x in feed.keys() - fixed - strings}, [y], {x: feed[x] for x in fixed}
            )
        except (UnsupportedError, ValueError):
            continue
        return fixed
    return None


def most_open(y, feed, shapes, fixed):
    """The shapes, less the symbols that an output does not allow."""
    sizes = {name: n for x, names in shapes.items() for name, n in zip(names, feed[x].shape)}
    while True:
        try:
            Opened(shapes, [y], fixed)
            return shapes
        except FixedSizeError as error:
            symbol, value = error.symbol, error.value
            if sizes.get(value, value) == sizes[symbol]:
                grown = resized(feed, shapes, lambda name, n: n + (name == symbol))  # noqa: B023
                assert in_session(y, grown) is None, error
            else:
                symbol, value = (symbol if sizes[symbol] == 1 else value), 1  # It is broadcast.
            shapes = replaced(shapes, symbol, value)
        except OpenSizeError as error:
            if not any(re.search(rf"\(({ops})\).*{why}.*--shape", str(error)) for ops, why in CLOSED.items()):
                raise
            last = [n for names in shapes.values() for n in names if isinstance(n, str)][-1]
            shapes = replaced(shapes, last, sizes[last])


@pytest.mark.parametrize("key", RECORDS)
def test_record(key):
    if key == "edges-zero_is_quantized_to_zero" and jax.__version_info__ < (0, 11):
        pytest.xfail("In any export, this XLA sees through the barrier that keeps a product rounded")
    path, name, record = RECORDS[key]
    wanted = json.loads(path.with_suffix(".json").read_text())[name]["dict"]["values"]
    axes = unknown_axes(record)
    inputs, outputs = built(record, axes)
    feed, groups = dict(zip(inputs, record.inputs)), defaultdict(list)
    for k, y in enumerate(outputs):
        if (
            not isinstance(y, (tf.Tensor, tf.Variable))
            or (fixed := fixed_inputs(y := tf.convert_to_tensor(y), feed)) is None
        ):
            continue
        outputs[k] = y
        shapes = {
            x: tuple(f"n{i}_{a}" if (i, a) in axes else n for a, n in enumerate(feed[x].shape))
            for i, x in enumerate(inputs)
            if x not in fixed and x.dtype.kind not in "SO"
        }
        groups[tuple(most_open(y, feed, shapes, {x: feed[x] for x in fixed}).items())].append(k)
    for spec, chosen in groups.items():
        shapes, ys = dict(spec), [outputs[k] for k in chosen]
        fixed = {x: feed[x] for x in feed.keys() - shapes.keys() if x.dtype.kind not in "SO"}
        if not any(isinstance(n, str) for sizes in shapes.values() for n in sizes):
            continue
        export = Opened(shapes, ys, fixed)
        same = lambda want, got: check.difference(want, check.encode(got), record.rtol, record.atol)
        assert same([wanted[k] for k in chosen], export(feed)) is None
        if all(OPS[kind].elementwise for kind in record.covers):
            continue  # Their kernels never look at a size, and each size is another compile.
        for change in (lambda name, n: 2 * n + 1, lambda name, n: 1):
            other = resized(feed, shapes, change)
            if (values := in_session(ys, other)) is None:
                with pytest.raises(Refused):
                    export(other)
            else:
                assert same(check.encode(values), export(other)) is None
