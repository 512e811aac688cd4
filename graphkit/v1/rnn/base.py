"""What every RNN cell is, and its state of zeros."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.folding import constant_value
from graphkit.graph.graph import name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.layers import serialization
from graphkit.v1.layers.scoped import ScopedLayer
from graphkit.v1.state import scopes
from graphkit.v1.tensors import arrays

_IMPL = "python.ops.rnn_cell_impl."


@export(_IMPL + "assert_like_rnncell")
def assert_like_rnncell(cell_name: str, cell: Any) -> None:
    faults = [f"'{name}' is missing" for name in ("output_size", "state_size") if not hasattr(cell, name)]
    if not (hasattr(cell, "zero_state") or hasattr(cell, "get_initial_state")):
        faults.append("it has neither 'zero_state' nor 'get_initial_state'")
    if not callable(cell):
        faults.append("it is not callable")
    if faults:
        raise TypeError(f"The argument {cell_name!r} ({cell}) is not an RNNCell: {', '.join(faults)}.")


def _sizes(shape: Any) -> list[Any]:
    """The entries of a size or a shape: ints, None, or scalar tensors where they are not constant."""
    if not is_symbolic(shape):
        return TensorShape(shape).as_list()
    shape = convert_to_tensor(shape)
    known = constant_value(shape)
    if known is not None:
        return np.ravel(known).tolist()
    return arrays.unstack(shape) if shape.spec.rank == 1 else [arrays.cast(shape, dtypes.int32)]


def batch_shape(batch_size: Any, size: Any) -> TensorShape:
    """The static shape of a batch of items of some size."""
    sizes = ([None] if batch_size is None else _sizes(batch_size)) + _sizes(size)
    return TensorShape([None if is_symbolic(entry) else entry for entry in sizes])


@export(_IMPL + "_concat")
def concat_sizes(prefix: Any, suffix: Any, static: bool = False) -> Any:
    if static:
        return batch_shape(prefix, suffix).as_list()
    sizes = _sizes(prefix) + _sizes(suffix)
    if any(size is None for size in sizes):
        raise ValueError(f"The batch size and the cell's sizes must be defined, got {prefix} and {suffix}")
    return arrays.stack(sizes)


@export(_IMPL + "_zero_state_tensors")
def zero_state_tensors(state_size: Any, batch_size: Any, dtype: Any) -> Any:
    def zeros(size: Any) -> Any:
        tensor = arrays.zeros(concat_sizes(batch_size, size), dtype)
        tensor.set_shape(batch_shape(batch_size, size))
        return tensor

    return nest.map_structure(zeros, state_size)


@export("nn.rnn_cell.LSTMStateTuple")
class LSTMStateTuple(NamedTuple):
    c: Any
    h: Any

    @property
    def dtype(self) -> Any:
        if self.c.dtype != self.h.dtype:
            raise TypeError(f"Inconsistent internal state: {self.c.dtype} vs {self.h.dtype}")
        return self.c.dtype


@export("nn.rnn_cell.RNNCell")
class RNNCell(ScopedLayer):
    """One step of a recurrent network: (inputs, state) to (outputs, new state).

    A subclass may define `call`, in which it can use `get_variable`, or replace `__call__` itself.
    """

    _is_tf_rnn_cell = True
    _config_keys: tuple[str, ...] = ()

    def __init__(self, trainable: bool = True, name: Any = None, dtype: Any = None, **kwargs: Any) -> None:
        super().__init__(trainable=trainable, name=name, dtype=dtype, **kwargs)

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> Any:
        if self._scope is not None:
            return super().__call__(inputs, state)
        around = scopes.get_variable_scope() if scope is None else scope
        with scopes.variable_scope(around, custom_getter=self._rnn_get_variable) as opened:
            return super().__call__(inputs, state, scope=None if scope is None else opened)

    def _rnn_get_variable(self, getter: Any, *args: Any, **kwargs: Any) -> Any:
        variable = getter(*args, **kwargs)
        self._keep_weight(variable, True)
        return variable

    @property
    def state_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define state_size")

    @property
    def output_size(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define output_size")

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        with name_scope(type(self).__name__ + "ZeroState", values=[batch_size]):
            return zero_state_tensors(self.state_size, batch_size, dtype)

    def get_initial_state(self, inputs: Any = None, batch_size: Any = None, dtype: Any = None) -> Any:
        if inputs is not None:
            inputs = convert_to_tensor(inputs, name="inputs")
            if dtype is not None and inputs.dtype != dtype:
                raise ValueError(f"dtype {dtype} differs from the inputs' {inputs.dtype.name}")
            if batch_size is not None and batch_shape(batch_size, []).as_list() != [inputs.shape[0].value]:
                raise ValueError(f"batch_size {batch_size} differs from the inputs' {inputs.shape[0]}")
            batch_size, dtype = arrays.sizes_of(inputs)[0], inputs.dtype
        if batch_size is None or dtype is None:
            raise ValueError("An initial state needs `inputs`, or both `batch_size` and `dtype`.")
        return self.zero_state(batch_size, dtype)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for key in self._config_keys:
            value = getattr(self, f"_{key}")
            config[key] = serialization.serialize_keras_object(value) if callable(value) else value
        return config


@export(_IMPL + "LayerRNNCell")
class LayerRNNCell(RNNCell):
    """A cell that makes its weights in `build`."""

    def __call__(self, inputs: Any, state: Any, scope: Any = None, *args: Any, **kwargs: Any) -> Any:
        return ScopedLayer.__call__(self, inputs, state, *args, scope=scope, **kwargs)
