"""Checks the arrays that a user gives a model, and lines them up with its placeholders."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import errors, nest, shapes
from graphkit.graph.composite import SparseTensorValue
from graphkit.v1.keras import losses
from graphkit.v1.keras.engine.batches import rows_of, shape_of
from graphkit.v1.keras.engine.objective import Endpoint, per_output
from graphkit.v1.layers import backend
from graphkit.v1.tensors.graphs import is_tensor
from graphkit.v1.tensors.ragged.values import RaggedTensorValue

_NEED_EQUAL_SHAPES = (losses.mean_squared_error, losses.binary_crossentropy, losses.categorical_crossentropy)


class Batch(NamedTuple):
    """Inputs, then targets, then the sample weights of the outputs that are `weighted`."""

    values: list[Any]
    weighted: tuple[bool, ...] = ()

    @property
    def size(self) -> int:
        return shape_of(self.values[0])[0] if self.values else 1

    def rows(self, index: Any) -> Batch:
        return Batch([rows_of(value, index) for value in self.values], self.weighted)


def as_array(value: Any) -> Any:
    """An array, or something that has a shape and is read by rows, such as a sparse matrix or an HDF5 one."""
    if type(value) is np.ndarray or isinstance(value, (SparseTensorValue, RaggedTensorValue)):
        return value
    if backend.has_value(value):
        return as_array(backend.value_of(value))
    if hasattr(value, "tocsr"):
        return value.tocsr()
    stays_on_disk = type(value).__name__ in ("HDF5Matrix", "Dataset") and len(value.shape) > 1
    return value if stays_on_disk else np.asarray(value)


def is_single(data: Any) -> bool:
    """Whether some data is one array, which may be written as nested lists of numbers."""
    if isinstance(data, SparseTensorValue) or not isinstance(data, (list, tuple, Mapping)):
        return True
    return not isinstance(data, Mapping) and bool(data) and np.isscalar(data[0])


def _listed(data: Any, names: list[str], what: str) -> list[Any]:
    if isinstance(data, Mapping):
        if missing := [name for name in names if name not in data]:
            raise ValueError(f"No data provided for the {what} {missing}. The dict has {list(data)}.")
        return [data[name] for name in names]
    items = [] if data is None else [data] if is_single(data) else list(data)
    if len(names) == 1 and len(items) > 1 and isinstance(items[0], (list, tuple)):
        return [items]
    if len(items) != len(names):
        raise ValueError(
            f"Error when checking model {what}: expected {len(names)} array(s), for {names}, "
            f"but got {len(items)}."
        )
    return items


def _with_column(array: Any, rank: int | None = None) -> Any:
    is_flat = isinstance(array, np.ndarray) and array.ndim == 1
    return array[:, None] if is_flat and rank != 1 else array


def first_rows(value: Any, rank: int | None) -> Any:
    return _with_column(rows_of(as_array(value), slice(0, 32)), rank)


def _inputs(model: Any, x: Any) -> list[Any]:
    tensors, names = model._feed_inputs, model._feed_input_names
    structure = model._nested_inputs
    if isinstance(x, Mapping) and isinstance(structure, Mapping) and x.keys() >= structure.keys():
        x = nest.flatten_up_to(structure, {key: x[key] for key in structure}, check_types=False)
    arrays = []
    for name, tensor, value in zip(names, tensors, _listed(x, names, "input")):
        shape = shapes.plain(tensor.shape)
        array = _with_column(as_array(value), len(shape or ()))
        if shape and not shapes.compatible((None, *shape[1:]), shape_of(array)):
            raise ValueError(
                f"Error when checking input: expected {name} to have shape {shape}, "
                f"but got an array with shape {shape_of(array)}"
            )
        arrays.append(array)
    return arrays


def _target(endpoint: Endpoint, value: Any) -> Any:
    """Its placeholder has the output's rank, which class numbers may lack by their last axis."""
    array = _with_column(as_array(value))
    is_short = isinstance(array, np.ndarray) and array.ndim + 1 == endpoint.target.shape.rank
    return (
        array[..., None]
        if is_short and endpoint.function is losses.sparse_categorical_crossentropy
        else array
    )


def _check_target(endpoint: Endpoint, target: Any) -> None:
    shape = endpoint.output.shape.plain
    if endpoint.function is losses.categorical_crossentropy and target.shape[-1] == 1:
        raise ValueError(
            f"The target of {endpoint.name} has shape {target.shape}, but categorical_crossentropy needs "
            "one-hot rows. For class numbers, use sparse_categorical_crossentropy or to_categorical."
        )
    if shape and endpoint.function in _NEED_EQUAL_SHAPES:
        if any(wanted not in (None, size) for wanted, size in zip(shape[1:], target.shape[1:])):
            raise ValueError(
                f"A target array with shape {target.shape} was passed for the output {endpoint.name} of "
                f"shape {shape}, but {endpoint.function.__name__} needs the two to be equal."
            )


def _weights_by_output(given: Any, names: list[str], what: str) -> list[Any]:
    if given is None or (isinstance(given, (list, tuple)) and not given):
        return [None] * len(names)
    if len(names) > 1:
        if not isinstance(given, (list, tuple, Mapping)):
            raise TypeError(f"The model has several outputs, so `{what}` must be a list or a dict of them.")
        return per_output(given, names, what)
    if isinstance(given, Mapping):
        return [given.get(names[0], given)]
    return list(given) if not is_single(given) and len(given) == 1 else [given]


def _class_weights(target: Any, table: Any) -> np.ndarray:

    target = np.asarray(target.toarray() if hasattr(target, "toarray") else target)
    if target.ndim > 2:
        raise ValueError("`class_weight` cannot weight targets of rank 3 or more; use `sample_weight`.")
    classes, places = np.unique(
        target.argmax(1) if target.shape[1] > 1 else target[:, 0], return_inverse=True
    )
    if missing := [each for each in classes.tolist() if each not in table]:
        raise ValueError(f"`class_weight` lacks the classes {missing}, which the data holds.")
    return np.array([table[each] for each in classes.tolist()])[places]


def _sample_weight(endpoint: Endpoint, target: Any, by_sample: Any, by_class: Any) -> Any:
    if by_sample is not None:
        by_sample, rank = np.asarray(by_sample), 1 + endpoint.is_temporal
        if by_sample.shape != target.shape[:rank]:
            raise ValueError(
                f"The sample weights of {endpoint.name} must have shape {target.shape[:rank]}, not "
                f"{by_sample.shape}. For a weight at each step, compile with sample_weight_mode='temporal'."
            )
    if not isinstance(by_class, Mapping):
        if by_class is not None:
            errors.warn("As in TensorFlow, a `class_weight` that is no dict is ignored. Make it a dict.")
        return by_sample
    return _class_weights(target, by_class) * (1 if by_sample is None else by_sample)


def standardize(
    model: Any, mode: str, data: Sequence[Any], class_weight: Any = None, of_tensors: bool = False
) -> Batch:
    """`(x, y, sample_weight)` for "train", "test" or "predict". It builds a model with no inputs yet."""
    x, y, sample_weight = (*data, None, None)[:3]
    if not model.inputs:
        model._set_inputs(x)
    values = _inputs(model, x)
    weighted: tuple[bool, ...] = ()
    if mode != "predict":
        fed = model._require_compiled().fed
        names = [endpoint.name for endpoint in fed]
        targets = list(map(_target, fed, _listed(y, names, "target")))
        for endpoint, target in zip(fed, targets) if model._is_graph_network and not of_tensors else ():
            _check_target(endpoint, target)
            model._objective.accept(endpoint, target.shape)
        by_sample = _weights_by_output(sample_weight, names, "sample_weight")
        by_class = _weights_by_output(class_weight, names, "class_weight")
        weights = list(map(_sample_weight, fed, targets, by_sample, by_class))
        values += [*targets, *(weight for weight in weights if weight is not None)]
        weighted = tuple(weight is not None for weight in weights)
    return Batch(values, weighted)


def check_lengths(batch: Batch) -> None:
    lengths = [shape_of(value)[:1] for value in batch.values]
    if len(set(lengths)) > 1 or () in lengths:
        raise ValueError(
            "All inputs, targets and sample weights must have the same number of samples, but their "
            f"shapes are {[shape_of(value) for value in batch.values]}."
        )


def holds_tensors(data: Any) -> bool:
    """Whether a user's inputs or targets are a graph's tensors. Lists of numbers are not searched through."""
    parts = [data] if is_single(data) else data.values() if isinstance(data, Mapping) else data
    return any(is_tensor(part) and not backend.has_value(part) for part in parts)
