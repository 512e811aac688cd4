"""The keys of a `feed_dict` as tensors, and its values as arrays that fit them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from graphkit.graph import convert, nest, overwritten_shapes, shapes
from graphkit.graph.composite import Composite
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operand, Tensor
from graphkit.ops.data.session_tensors import TensorHandle
from graphkit.runtime.conversions import conversion_for

_FLOAT32 = np.dtype(np.float32)


def _flat(key: Any, value: Any) -> list[tuple[Any, Any]]:
    """Each tensor of a key that may hold several, with its value."""
    if isinstance(key, Composite):
        return list(zip(key.parts(), key.parts_fed(value)))
    if (conversion := conversion_for(key)) and conversion.feed:
        return list(conversion.feed(key, value))
    if isinstance(key, tuple):
        if not isinstance(value, Iterable) or len(value := list(value)) != len(key):
            raise ValueError(f"The value fed for {key} does not have its structure.")
        return [leaf for pair in zip(key, value) for leaf in _flat(*pair)]
    return [(key, value)]


def _parts(key: Any, value: Any) -> list[Any]:
    """The tensors of a key. Only a registered class needs a value to tell."""
    if any(map(conversion_for, nest.flatten(key))):
        return [part for part, _ in _flat(key, value)]
    leaves = nest.flatten(key)
    return [part for leaf in leaves for part in (leaf.parts() if isinstance(leaf, Composite) else [leaf])]


class Feeds:
    def __init__(self, graph: Graph, feed_dict: Mapping[Any, Any]) -> None:
        self._is_flat = not any(
            isinstance(key, (tuple, Composite)) or conversion_for(key) for key in feed_dict
        )
        parts = [part for key in feed_dict for part in _parts(key, feed_dict[key])]
        self.tensors = [self._tensor(graph, part) for part in parts]
        for tensor in self.tensors:
            overwritten_shapes.notice(tensor)
        # None where even an array of the right dtype needs converting, as one of objects does.
        self._dtypes = [None if t.dtype.numpy.hasobject else t.dtype.numpy for t in self.tensors]
        self._fitting: list[Any] = [None] * len(parts)  # The last shape that each tensor accepted.

    @staticmethod
    def _tensor(graph: Graph, key: Any) -> Tensor:
        try:
            tensor = graph.as_graph_element(key, allow_operation=False)
        except (TypeError, ValueError, KeyError) as error:
            raise TypeError(f"Cannot interpret feed_dict key as Tensor: {error.args[0]}") from None
        if not graph.is_feedable(tensor):
            raise ValueError(f"Tensor {tensor} may not be fed.")
        return tensor

    def arrays(self, feed_dict: Mapping[Any, Any]) -> list[np.ndarray]:
        """An array of the right dtype for each of `tensors`."""
        values = (
            [*feed_dict.values()] if self._is_flat else [v for x in feed_dict.items() for _, v in _flat(*x)]
        )
        for i, dtype in enumerate(self._dtypes):
            value = values[i]
            if type(value) is float and dtype is _FLOAT32:  # As a learning rate is.
                values[i] = np.asanyarray(value, dtype)
            elif type(value) is not np.ndarray or value.dtype is not dtype:
                values[i] = _converted(self.tensors[i], value)
        return values

    def checked(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """The arrays, once their shapes are found to fit."""
        for i, (tensor, value) in enumerate(zip(self.tensors, arrays)):
            if value.shape != self._fitting[i]:
                if not shapes.compatible(tensor.spec.shape, value.shape):
                    raise ValueError(
                        f"Cannot feed value of shape {value.shape} for Tensor '{tensor.name}', "
                        f"which has shape '{tensor.shape}' (at {user_line()})"
                    )
                self._fitting[i] = value.shape
        return arrays

    def bind(self, feed_dict: Mapping[Any, Any]) -> list[np.ndarray]:
        return self.checked(self.arrays(feed_dict))


def _converted(tensor: Tensor, value: Any) -> np.ndarray:
    if isinstance(value, TensorHandle):
        value = value.eval()
    if getattr(value, "is_eager", False):
        value = value.numpy()
    if isinstance(value, Operand):
        raise TypeError(
            f"The value of a feed cannot be a tf.Tensor object, but '{tensor.name}' was fed {value!r}. "
            f"Feed Python numbers, strings, lists or NumPy arrays (at {user_line()})"
        )
    try:
        if tensor.dtype.kind == "S":
            return convert.string_array(value)
        try:
            return np.asarray(value, tensor.dtype.numpy)
        except OverflowError:
            if not isinstance(value, (list, tuple)):
                raise
            return np.asarray(value, np.int64).astype(tensor.dtype.numpy)  # NumPy 1 let them wrap.
    except (TypeError, ValueError, OverflowError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(
            f"Cannot feed '{tensor.name}' of dtype {tensor.dtype.name}: {error} (at {user_line()})"
        ) from None
