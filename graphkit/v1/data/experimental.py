"""`tf.data.experimental` and `tf.contrib.data`. Most functions give a transformation for `Dataset.apply`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.build import node, raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.graph import control_dependencies
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.ops.data.pipeline import stage
from graphkit.v1.api import export, export_value
from graphkit.v1.data import parsing, structure
from graphkit.v1.data.dataset import Dataset, DatasetSpec, Function, long, seed_pair, traced_dataset
from graphkit.v1.tensors import arrays, checks, indexing, math, random, reductions
from graphkit.v1.tensors.specs import SparseTensorSpec, TensorSpec

Transformation = Callable[[Dataset], Dataset]
_KEY = TensorSpec([], dtypes.int64)

export_value("data.experimental.INFINITE_CARDINALITY", stage.INFINITE)
export_value("data.experimental.UNKNOWN_CARDINALITY", stage.UNKNOWN)
export_value("python.data.experimental.ops.cardinality.INFINITE", stage.INFINITE)
export_value("python.data.experimental.ops.cardinality.UNKNOWN", stage.UNKNOWN)
export_value("contrib.data.AUTOTUNE", -1)


def _public(function: Any) -> Any:
    """Export under the function's own name, in both modules."""
    return export(f"data.experimental.{function.__name__}", f"contrib.data.{function.__name__}")(function)


@export("data.experimental.TensorStructure")
def _tensor_structure(dtype: Any, shape: Any) -> TensorSpec:
    return TensorSpec(shape, dtype)


@export("data.experimental.SparseTensorStructure")
def _sparse_structure(dtype: Any, shape: Any) -> SparseTensorSpec:
    return SparseTensorSpec(shape, dtype)


# Sources and sinks


@_public
def Counter(start: Any = 0, step: Any = 1, dtype: Any = dtypes.int64) -> Dataset:
    start, step = convert_to_tensor(start, dtype), convert_to_tensor(step, dtype)
    return Dataset.range(np.iinfo(np.int64).max).map(lambda i: start + arrays.cast(i, dtype) * step)


@_public
class RandomDataset(Dataset):
    def __init__(self, seed: Any = None) -> None:
        self._become("Random", _KEY, *seed_pair(seed))


@export("data.experimental.cardinality")
def cardinality(dataset: Dataset) -> Tensor:
    return raw.DatasetCardinality(dataset._variant_tensor)


@_public
def get_single_element(dataset: Dataset) -> Any:
    attrs = structure.output_attrs(dataset.element_spec)
    return structure.rebuilt(
        dataset.element_spec, node("DatasetToSingleElement", [dataset._variant_tensor], **attrs).outputs
    )


@_public
def choose_from_datasets(datasets: Sequence[Dataset], choice_dataset: Dataset) -> Dataset:
    if not _KEY.is_compatible_with(choice_dataset.element_spec):
        raise TypeError("`choice_dataset` must be a dataset of scalar `tf.int64` tensors.")
    specs = datasets[0].element_spec
    for dataset in datasets[1:]:
        specs = structure.most_specific(specs, dataset.element_spec)
    return choice_dataset._then("Choose", *datasets, specs=specs)


@_public
def sample_from_datasets(datasets: Sequence[Dataset], weights: Any = None, seed: Any = None) -> Dataset:
    if isinstance(weights, Dataset):
        logits = weights.map(math.log)
    else:
        given = None if weights is None else convert_to_tensor(weights)
        if given is not None and not (
            given.dtype.is_floating and given.shape.is_compatible_with([len(datasets)])
        ):
            raise ValueError(f"`weights` must be a vector of {len(datasets)} floats, not {given}")
        if len(datasets) == 1:
            return datasets[0]
        logits = Dataset.from_tensors([1.0] * len(datasets) if given is None else math.log(given)).repeat()

    def choice(row: Tensor, seeds: Tensor) -> Tensor:
        return random.stateless_multinomial(row[None], 1, seeds)[0, 0]

    return choose_from_datasets(datasets, Dataset.zip((logits, RandomDataset(seed).batch(2))).map(choice))


# Other names for what a dataset's methods do


@_public
def enumerate_dataset(start: Any = 0) -> Transformation:
    return lambda dataset: dataset.enumerate(start)


@_public
def unbatch() -> Transformation:
    return Dataset.unbatch


@_public
def map_and_batch(
    map_func: Function,
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    """A function for `Dataset.apply` that maps each element, and then batches the results."""
    if num_parallel_batches is not None and num_parallel_calls is not None:
        raise ValueError(
            "The `num_parallel_batches` and `num_parallel_calls` arguments are mutually exclusive."
        )
    threads = -1 if num_parallel_calls is None else num_parallel_calls
    return lambda dataset: dataset.map(map_func, threads).batch(batch_size, drop_remainder).prefetch(1)


export("data.experimental.map_and_batch_with_legacy_function")(map_and_batch)


@export("contrib.data.batch_and_drop_remainder")
def batch_and_drop_remainder(batch_size: Any) -> Transformation:
    return lambda dataset: dataset.batch(batch_size, True)


@export("contrib.data.padded_batch_and_drop_remainder")
def padded_batch_and_drop_remainder(
    batch_size: Any, padded_shapes: Any, padding_values: Any = None
) -> Transformation:
    return lambda dataset: dataset.padded_batch(batch_size, padded_shapes, padding_values, True)


@_public
def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    return lambda dataset: dataset.shuffle(buffer_size, seed)._then(
        "Repeat", long(count, "count", -1), fused=True
    )


@_public
def parallel_interleave(
    map_func: Function,
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: Any = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """A function for `Dataset.apply` that maps elements to datasets, and reads `cycle_length` of them in
    turn.

    The order is the same with `sloppy`.
    """
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length, cycle_length)


@export("contrib.data.sloppy_interleave")
def sloppy_interleave(map_func: Function, cycle_length: Any, block_length: Any = 1) -> Transformation:
    return parallel_interleave(map_func, cycle_length, block_length)


@_public
def prefetch_to_device(device: Any, buffer_size: Any = None) -> Transformation:
    return lambda dataset: dataset.prefetch(buffer_size)


@_public
def copy_to_device(target_device: Any, source_device: Any = "/cpu:0") -> Transformation:
    return lambda dataset: dataset


@_public
def parse_example_dataset(features: dict[str, Any], num_parallel_calls: Any = 1) -> Transformation:
    return lambda dataset: dataset.map(lambda records: parsing.parse_example(records, features))


@export("contrib.data.assert_element_shape")
def assert_element_shape(expected_shapes: Any) -> Transformation:
    def transform(dataset: Dataset) -> Dataset:
        def check(*element: Any) -> Any:
            value = element if type(dataset.element_spec) is tuple else element[0]
            return nest.map_structure_up_to(
                value, arrays.ensure_shape, value, expected_shapes, check_types=False
            )

        return dataset.map(check)

    return transform


@export("contrib.data.sliding_window_batch")
def sliding_window_batch(
    window_size: Any, stride: Any = None, window_shift: Any = None, window_stride: Any = 1
) -> Transformation:
    shift = arrays.either("window_shift", window_shift, "stride", stride)

    def transform(dataset: Dataset) -> Dataset:
        def stack(*windows: Any) -> Dataset:
            value = windows if type(dataset.element_spec) is tuple else windows[0]
            return Dataset.zip(value).batch(window_size)

        return dataset.window(window_size, 1 if shift is None else shift, window_stride, True).flat_map(stack)

    return transform


@_public
def dense_to_sparse_batch(batch_size: Any, row_shape: Any) -> Transformation:
    def as_sparse(x: Tensor) -> SparseTensor:
        size = arrays.shape(x, out_type=dtypes.int64)
        known = not isinstance(row_shape, Tensor)
        wanted = long([-1 if n is None else int(n) for n in row_shape] if known else row_shape, "row_shape")
        wanted = indexing.where(wanted < 0, size, wanted)
        with control_dependencies(
            [checks.assert_less_equal(size, wanted, message="An element exceeds row_shape")]
        ):
            return SparseTensor(
                indexing.where(arrays.ones_like(x, dtypes.bool)), arrays.reshape(x, [-1]), wanted
            )

    return lambda dataset: dataset.map(as_sparse).batch(batch_size)


# Transformations with stages of their own


@_public
def ignore_errors() -> Transformation:
    return lambda dataset: dataset._then("IgnoreErrors")


@_public
def unique() -> Transformation:
    def transform(dataset: Dataset) -> Dataset:
        if dataset.output_types not in (dtypes.int32, dtypes.int64, dtypes.string):
            raise TypeError("`unique` needs elements that are one tf.int32, tf.int64 or tf.string tensor.")
        return dataset._then("Unique")

    return transform


@export("data.experimental.take_while")
def take_while(predicate: Function) -> Transformation:
    return lambda dataset: dataset._then(
        "TakeWhile", f=structure.traced_scalar(predicate, dataset.element_spec, dtypes.bool, "predicate")
    )


@_public
def scan(initial_state: Any, scan_func: Function) -> Transformation:
    def new_state(found: Any) -> Any:
        if not isinstance(found, tuple) or len(found) != 2:
            raise TypeError("The scan function must return a pair: the new state and the output value.")
        return found[0]

    return lambda dataset: dataset._scan(initial_state, scan_func, new_state)


@_public
def group_by_window(
    key_func: Function,
    reduce_func: Function,
    window_size: Any = None,
    window_size_func: Function | None = None,
) -> Transformation:
    if (window_size is None) == (window_size_func is None):
        raise ValueError("Must pass either window_size or window_size_func.")

    def transform(dataset: Dataset) -> Dataset:
        key = structure.traced_scalar(key_func, dataset.element_spec, dtypes.int64, "key_func")
        size = structure.traced_scalar(
            window_size_func or (lambda key: window_size), _KEY, dtypes.int64, "window_size_func"
        )
        reduce, specs = traced_dataset(reduce_func, (_KEY, DatasetSpec(dataset.element_spec)), "reduce_func")
        return dataset._then("GroupByWindow", specs=specs, f=key, size=size, reduce=reduce)

    return transform


@_public
class Reducer(NamedTuple):
    init_func: Function
    reduce_func: Function
    finalize_func: Function


@_public
def group_by_reducer(key_func: Function, reducer: Reducer) -> Transformation:
    def transform(dataset: Dataset) -> Dataset:
        key = structure.traced_scalar(key_func, dataset.element_spec, dtypes.int64, "key_func")
        start, state = structure.traced(reducer.init_func, _KEY)
        step, state, _ = structure.traced_with_state(
            reducer.reduce_func, state, dataset.element_spec, lambda x: x
        )
        finish, specs = structure.traced(reducer.finalize_func, state)
        return dataset._then("GroupByReducer", specs=specs, f=key, start=start, step=step, finish=finish)

    return transform


@export("contrib.data.reduce_dataset")
def reduce_dataset(dataset: Dataset, reducer: Reducer) -> Any:
    return reducer.finalize_func(dataset.reduce(reducer.init_func(np.int64(0)), reducer.reduce_func))


@_public
def bucket_by_sequence_length(
    element_length_func: Function,
    bucket_boundaries: Sequence[int],
    bucket_batch_sizes: Sequence[int],
    padded_shapes: Any = None,
    padding_values: Any = None,
    pad_to_bucket_boundary: bool = False,
    no_padding: bool = False,
    drop_remainder: bool = False,
) -> Transformation:
    if len(bucket_batch_sizes) != len(bucket_boundaries) + 1:
        raise ValueError("len(bucket_batch_sizes) must equal len(bucket_boundaries) + 1")

    def bucket(*element: Any) -> Tensor:
        length = arrays.cast(element_length_func(*element), dtypes.int64)
        return reductions.reduce_sum(
            arrays.cast(length >= long(list(bucket_boundaries), "boundaries"), dtypes.int64)
        )

    def size(key: Tensor) -> Tensor:
        return constant(bucket_batch_sizes, dtypes.int64)[key]

    def batch(key: Tensor, window: Dataset) -> Dataset:
        if no_padding:
            return window.batch(size(key), drop_remainder)
        wanted = window.output_shapes if padded_shapes is None else padded_shapes
        if pad_to_bucket_boundary:
            message = "With pad_to_bucket_boundary, every length must be less than the last boundary."
            with control_dependencies(
                [checks.assert_less(key, np.int64(len(bucket_boundaries)), message=message)]
            ):
                limit = constant(bucket_boundaries, dtypes.int64)[key] - 1

            def filled(shape: Any) -> list[Any]:
                return [limit if n is None else n for n in TensorShape(shape).as_list()]

            wanted = nest.map_structure_up_to(window.element_spec, filled, wanted, check_types=False)
        return window.padded_batch(size(key), wanted, padding_values, drop_remainder)

    return group_by_window(bucket, batch, window_size_func=size)
