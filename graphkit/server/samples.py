"""Makes up inputs for a signature, for a version that brings no warm-up records."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphkit.compiler.ir import Constant
from graphkit.formats import images, protos, tensor_proto
from graphkit.graph import dtypes, shapes
from graphkit.server.signatures import Arrays, Signature, Slot

_ROWS = 2
_OPEN_SIZE = 64  # Enough for most networks' strides and windows.


def guesses(signature: Signature) -> Iterator[Arrays]:
    """Inputs that it may accept. Strings are most often examples, text or images."""
    texts = [b""]
    if any(slot.dtype == dtypes.string for slot in signature.inputs.values()):
        image = images.encode_jpeg(np.zeros((_OPEN_SIZE, _OPEN_SIZE, 3), np.uint8))
        texts = [*dict.fromkeys([_example(signature, b""), image, _example(signature, image)])]
    for text in texts:
        yield {name: _array(slot, text) for name, slot in signature.inputs.items()}


def _array(slot: Slot, text: bytes) -> np.ndarray:
    sizes = (None,) if slot.shape is None else slot.shape
    shape = [(_OPEN_SIZE if axis else _ROWS) if size is None else size for axis, size in enumerate(sizes)]
    if slot.dtype == dtypes.string:
        return tensor_proto.string_array([text] * int(np.prod(shape)), shape)
    random = np.random.default_rng(0)
    return np.asarray(
        random.random(shape) if slot.dtype.is_floating else random.integers(2, size=shape)
    ).astype(slot.dtype.numpy)


def _example(signature: Signature, text: bytes) -> bytes:
    """One with every dense feature that the graph parses."""
    example = protos.Example()
    values = {"f": ("float_list", 0.0), "i": ("int64_list", 0), "S": ("bytes_list", text)}
    for node in (node for node in signature.nodes if node.op.name == "ParseExample"):
        dense = node.attrs["dense_shapes"]
        last = node.inputs[len(node.inputs) - 2 * len(dense) :]  # The dense keys, and then their defaults.
        for key, default, shape in zip(last, last[len(dense) :], dense):
            if isinstance(key, Constant):
                field, value = values[default.dtype.kind]
                feature = example.features.feature[key.array.item().decode(errors="replace")]
                getattr(feature, field).value.extend([value] * (shapes.size_of(shape) or 0))
    return example.SerializeToString()


def batch(sample: Arrays, size: int) -> Arrays:
    """The sample's first row at both ends, and between them rows that differ from it where they can."""
    chosen, found = np.append(np.arange(size - 1), 0), {}
    for name, array in sample.items():
        found[name] = array[chosen % len(array)]
        if array.dtype.kind == "f":
            found[name][1:-1] *= 0.5
    return found
