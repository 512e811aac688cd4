"""Making variables, placeholders and random tensors, and asking what a tensor is."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from graphkit.graph import convert, dtypes, shapes
from graphkit.graph.composite import Composite, SparseTensor
from graphkit.graph.graph import get_default_graph, init_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.layers import backend as state
from graphkit.v1.layers import nodes
from graphkit.v1.layers.config import floatx
from graphkit.v1.layers.inputs import placeholder_for
from graphkit.v1.state import assignments
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import arrays, diagonals, graphs, random
from graphkit.v1.tensors.sparse import sparse_tensor_to_dense
from graphkit.v1.train.moving_averages import assign_moving_average

F = TypeVar("F", bound=Callable[..., Any])


def public(function: F) -> F:
    return export(f"keras.backend.{function.__name__}")(function)


def internal(function: F) -> F:
    """Export a function that TensorFlow has in `tensorflow.python.keras.backend` alone."""
    return export(f"python.keras.backend.{function.__name__}")(function)


export_value("python.keras.backend.name_scope", graphs.name_scope)
export_value("python.keras.backend.track_variable", state.track_variable)


@public
def backend() -> str:
    return "tensorflow"


@public
def cast_to_floatx(x: Any) -> Any:
    return arrays.cast(x, floatx()) if convert.is_symbolic(x) else np.asarray(x, floatx())


@public
def variable(value: Any, dtype: Any = None, name: Any = None, constraint: Any = None) -> Any:
    if hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return SparseTensor(np.stack([matrix.row, matrix.col], 1), matrix.data, matrix.shape)
    dtype = dtypes.as_dtype(dtype or floatx())
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.astype(dtype.numpy)
    made = Variable(value, dtype=dtype, name=name, constraint=constraint, use_resource=True)
    state.track_variable(made)
    return made


@public
def constant(value: Any, dtype: Any = None, shape: Any = None, name: Any = None) -> Tensor:
    return convert.constant(value, dtype or floatx(), shape, name or "Const")


@public
def placeholder(
    shape: Any = None,
    ndim: Any = None,
    dtype: Any = None,
    sparse: bool = False,
    name: Any = None,
    ragged: bool = False,
) -> Any:
    if not shape and ndim:
        shape = [None] * ndim
    return placeholder_for(dtype or floatx(), shape, name, sparse, ragged)


@internal
def is_placeholder(x: Any) -> bool:
    return isinstance(x, (Tensor, Composite)) and nodes.parts(x)[0].op.type == "Placeholder"


@public
@internal
def is_keras_tensor(x: Any) -> bool:
    if not graphs.is_tensor(x):
        raise ValueError(f"Expected a symbolic tensor, got {type(x).__name__}")
    return nodes.has_history(x)


@public
def is_sparse(tensor: Any) -> bool:
    return isinstance(tensor, SparseTensor)


@public
def to_dense(tensor: Any) -> Any:
    return sparse_tensor_to_dense(tensor) if is_sparse(tensor) else tensor


@public
def shape(x: Any) -> Tensor:
    return arrays.shape(x)


@public
def int_shape(x: Any) -> Any:
    return shapes.plain(x.shape)


@public
def ndim(x: Any) -> Any:
    sizes = int_shape(x)
    return None if sizes is None else len(sizes)


@public
def dtype(x: Any) -> str:
    return x.dtype.base_dtype.name


@public
def count_params(x: Any) -> int:
    return math.prod(int_shape(x))


@public
def eval(x: Any) -> Any:
    return state.get_value(to_dense(x))


def _filled(make: Callable[..., Tensor], shape: Any, dtype: Any, name: Any) -> Any:
    """A variable, or a tensor where the shape is known only as the graph runs."""
    if any(map(convert.is_symbolic, shape if isinstance(shape, (list, tuple)) else [shape])):
        return make(shape, dtype or floatx(), name)
    with init_scope():
        return variable(make(shape, dtype or floatx(), name), dtype, name)


@public
def zeros(shape: Any, dtype: Any = None, name: Any = None) -> Any:
    return _filled(arrays.zeros, shape, dtype, name)


@public
def ones(shape: Any, dtype: Any = None, name: Any = None) -> Any:
    return _filled(arrays.ones, shape, dtype, name)


@public
def eye(size: Any, dtype: Any = None, name: Any = None) -> Any:
    return variable(diagonals.eye(size, dtype=dtype or floatx()), dtype, name)


@public
def zeros_like(x: Any, dtype: Any = None, name: Any = None) -> Tensor:
    return arrays.zeros_like(x, dtype, name)


@public
def ones_like(x: Any, dtype: Any = None, name: Any = None) -> Tensor:
    return arrays.ones_like(x, dtype, name)


@internal
def identity(x: Any, name: Any = None) -> Tensor:
    return arrays.identity(x, name)


@public
def cast(x: Any, dtype: Any) -> Tensor:
    return arrays.cast(x, dtype)


@public
def update(x: Any, new_x: Any) -> Tensor:
    return assignments.assign(x, new_x)


@public
def update_add(x: Any, increment: Any) -> Tensor:
    return assignments.assign_add(x, increment)


@public
def update_sub(x: Any, decrement: Any) -> Tensor:
    return assignments.assign_sub(x, decrement)


@public
def moving_average_update(x: Any, value: Any, momentum: Any) -> Tensor:
    graph = get_default_graph()
    count = len(graph.get_collection("variables"))
    updated = assign_moving_average(x, value, momentum, zero_debias=True)
    for helper in graph.get_collection("variables")[count:]:
        state.track_variable(helper)
    return updated


def seed_or_drawn(seed: Any) -> Any:
    """The seed, or one from NumPy's global generator, so that `np.random.seed` fixes it."""
    return np.random.randint(10**7) if seed is None else seed


@public
def random_normal(shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None) -> Any:
    return random.random_normal(shape, mean, stddev, dtype or floatx(), seed_or_drawn(seed))


@public
def truncated_normal(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    return random.truncated_normal(shape, mean, stddev, dtype or floatx(), seed_or_drawn(seed))


@public
def random_uniform(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: Any = None
) -> Tensor:
    return random.random_uniform(shape, minval, maxval, dtype or floatx(), seed_or_drawn(seed))


@public
def random_binomial(shape: Any, p: Any = 0.0, dtype: Any = None, seed: Any = None) -> Tensor:
    return arrays.cast(random_uniform(shape, dtype=dtype, seed=seed) <= p, dtype or floatx())


@public
def random_uniform_variable(
    shape: Any, low: Any, high: Any, dtype: Any = None, name: Any = None, seed: Any = None
) -> Any:
    seed = np.random.randint(10**9) if seed is None else seed
    return variable(random_uniform(shape, low, high, dtype, seed), dtype, name)


@public
def random_normal_variable(
    shape: Any, mean: Any, scale: Any, dtype: Any = None, name: Any = None, seed: Any = None
) -> Any:
    seed = np.random.randint(10**9) if seed is None else seed
    return variable(random_normal(shape, mean, scale, dtype, seed), dtype, name)
