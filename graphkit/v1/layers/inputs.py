"""Where a functional model starts."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.composite import Composite
from graphkit.graph.convert import is_symbolic
from graphkit.graph.graph import executing_eagerly, graph_of
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.layers import backend, config, nodes
from graphkit.v1.layers.base import Layer
from graphkit.v1.layers.standard import keras_layer
from graphkit.v1.tensors import graphs
from graphkit.v1.tensors.ragged.factories import placeholder as ragged_placeholder
from graphkit.v1.tensors.sparse import sparse_placeholder


def placeholder_for(dtype: Any, shape: Any, name: Any, sparse: bool, ragged: bool) -> Any:
    if executing_eagerly():
        with backend.get_graph().as_default():
            return placeholder_for(dtype, shape, name, sparse, ragged)
    if not ragged:
        return (sparse_placeholder if sparse else graphs.placeholder)(dtype, shape, name)
    if sparse or shape is None:
        raise ValueError("A ragged input needs a shape, and cannot be sparse too.")
    sizes = TensorShape(shape).as_list()
    last = max((axis for axis, size in enumerate(sizes) if size is None), default=0)
    return ragged_placeholder(dtype, last, sizes[last + 1 :] if last else sizes, name)


@keras_layer
class InputLayer(Layer):
    def __init__(
        self,
        input_shape: Any = None,
        batch_size: Any = None,
        dtype: Any = None,
        input_tensor: Any = None,
        sparse: bool = False,
        name: Any = None,
        ragged: bool = False,
        **kwargs: Any,
    ) -> None:
        shape = kwargs.pop("batch_input_shape", None)
        if shape and input_shape:
            raise ValueError("Give InputLayer only one of input_shape and batch_input_shape.")
        if kwargs:
            raise ValueError(f"Unrecognized keyword arguments: {sorted(kwargs)}")
        if input_shape is not None and not shape:
            shape = TensorShape([batch_size]).concatenate(input_shape)
        if input_tensor is not None:
            is_tensor = is_symbolic(input_tensor) or isinstance(input_tensor, Composite)
            if not is_tensor or graph_of([input_tensor]).is_eager:
                raise ValueError(
                    f"input_tensor must be a tensor of the graph, got {type(input_tensor).__name__}"
                )
            if dtype and input_tensor.dtype.base_dtype != dtypes.as_dtype(dtype):
                raise ValueError(f"input_tensor has dtype {input_tensor.dtype.name}, not {dtype}")
            dtype, shape = input_tensor.dtype.base_dtype, input_tensor.shape
        super().__init__(dtype=dtype or config.floatx(), name=name or f"input_{backend.get_uid('input')}")
        self.built = self.supports_masking = True
        self.sparse = sparse
        self.ragged = ragged
        self._batch_input_shape = shapes.plain(shape)
        self.batch_size = self._batch_input_shape[0] if self._batch_input_shape else batch_size
        self.is_placeholder = input_tensor is None
        if input_tensor is None:
            input_tensor = placeholder_for(self.dtype, self._batch_input_shape, self.name, sparse, ragged)
        input_tensor._keras_history = nodes.KerasHistory(self, 0, 0)
        input_tensor._keras_mask = None
        backend.state(input_tensor.graph).has_inputs = True
        nodes.Node(self, [], [], [], [input_tensor], [input_tensor])

    def get_config(self) -> dict[str, Any]:
        return {
            "batch_input_shape": self._batch_input_shape,
            "dtype": self.dtype,
            "sparse": self.sparse,
            "ragged": self.ragged,
            "name": self.name,
        }


@export("keras.Input")
def Input(
    shape: Any = None,
    batch_size: Any = None,
    name: Any = None,
    dtype: Any = None,
    sparse: bool = False,
    tensor: Any = None,
    ragged: bool = False,
    **kwargs: Any,
) -> Any:
    batch_shape = kwargs.pop("batch_input_shape", kwargs.pop("batch_shape", None))
    if shape is None and batch_shape is None and tensor is None:
        raise ValueError("Give Input a `shape`, which leaves out the batch dimension, or a `tensor`.")
    return InputLayer(
        shape, batch_size, dtype, tensor, sparse, name, ragged, batch_input_shape=batch_shape, **kwargs
    ).output
