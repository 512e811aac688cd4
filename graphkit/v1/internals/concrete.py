"""A `tf.function` for one signature, which knows the shapes and dtypes of its results."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.tensors.graphs import placeholder
from graphkit.v1.tensors.specs import TensorSpec

# What would make a later run need the placeholders of a trial call.
_RUN_LATER = (GraphKeys.UPDATE_OPS, GraphKeys.SUMMARIES, GraphKeys.LOSSES)


def _spec(value: Any) -> Any:
    if isinstance(value, (Tensor, np.ndarray)):
        value = convert_to_tensor(value)
        return TensorSpec(value.shape, value.dtype)
    return value


class ConcreteFunction:
    """Calls the function once on placeholders. Each later call builds its ops anew, on the given tensors."""

    def __init__(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        self._function = function
        self.structured_input_signature = nest.map_structure(_spec, (args, kwargs))
        self._specs = [x for x in nest.flatten(self.structured_input_signature) if isinstance(x, TensorSpec)]
        self.inputs = [placeholder(spec.dtype, spec.shape, spec.name) for spec in self._specs]
        graph = get_default_graph()
        counts = {key: len(graph.get_collection(key)) for key in _RUN_LATER}
        self.structured_outputs = self(*self.inputs)
        for key, count in counts.items():
            if graph.get_collection(key):
                del graph.get_collection_ref(key)[count:]
        self.outputs = [x for x in nest.flatten(self.structured_outputs) if isinstance(x, Tensor)]
        self.output_shapes, self.output_dtypes = (
            nest.map_structure(lambda x, key=key: getattr(x, key, None), self.structured_outputs)
            for key in ("shape", "dtype")
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Takes the tensor arguments, flattened: in order, or by the names of their specs."""
        given = [*args, *(kwargs.pop(spec.name) for spec in self._specs[len(args) :] if spec.name in kwargs)]
        if kwargs or len(given) != len(self._specs):
            raise TypeError(f"Expected tensors for {self._specs}, but got {len(given)} and {sorted(kwargs)}")
        tensors = iter(given)

        def filled(leaf: Any) -> Any:
            if not isinstance(leaf, TensorSpec):
                return leaf
            tensor = convert_to_tensor(next(tensors), leaf.dtype)
            leaf.shape.assert_is_compatible_with(tensor.shape)
            return tensor

        args, kwargs = nest.map_structure(filled, self.structured_input_signature)
        return self._function(*args, **kwargs)
