"""Makes up inputs for a signature, for a version that brings no warm-up records."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from graphkit.formats import tensor_proto
from graphkit.graph import dtypes
from graphkit.interop.texts import Text, texts_for
from graphkit.server.signatures import Arrays, Signature, Slot

_ROWS = 2
_TEXT_SIZE = 16
_OPEN_SIZE = 64  # Enough for most networks' strides and windows.


def guesses(signature: Signature) -> Iterator[Arrays]:
    """Inputs that it may accept."""
    has_text = any(slot.dtype == dtypes.string for slot in signature.inputs.values())
    for text in texts_for(signature.nodes)[: None if has_text else 1]:
        yield {name: _array(slot, text) for name, slot in signature.inputs.items()}


def _array(slot: Slot, text: Text) -> np.ndarray:
    sizes, random = (None,) if slot.shape is None else slot.shape, np.random.default_rng(0)
    shape = [(_OPEN_SIZE if axis else _ROWS) if size is None else size for axis, size in enumerate(sizes)]
    if slot.dtype == dtypes.string:
        return tensor_proto.string_array([text(random, _TEXT_SIZE)] * int(np.prod(shape)), shape)
    return np.asarray(
        random.random(shape) if slot.dtype.is_floating else random.integers(2, size=shape)
    ).astype(slot.dtype.numpy)


def batch(sample: Arrays, size: int) -> Arrays:
    """The sample's first row at both ends, and between them rows that differ from it where they can."""
    chosen, found = np.append(np.arange(size - 1), 0), {}
    for name, array in sample.items():
        found[name] = array[chosen % len(array)]
        if array.dtype.kind == "f":
            found[name][1:-1] *= 0.5
    return found
