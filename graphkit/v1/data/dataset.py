"""`tf.data.Dataset`. A method adds a `Dataset` node, whose `stage` names a class in `ops.data.pipeline`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphkit.graph import dtypes, folding, nest, shapes
from graphkit.graph.build import node, raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic, string_array
from graphkit.graph.graph import control_dependencies, get_default_graph, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Region, Tensor
from graphkit.ops import callbacks
from graphkit.v1.api import export
from graphkit.v1.autograph import effects
from graphkit.v1.data import decoding, eager_stages, iterators, structure
from graphkit.v1.data.options import AUTOTUNE, Options
from graphkit.v1.data.vectorize import vectorized
from graphkit.v1.tensors import arrays, control_flow, random, strings
from graphkit.v1.tensors.specs import TensorSpec, TypeSpec

Function = Callable[..., Any]
_PYTHON_OPS = frozenset({"PyFunc", "PyFuncStateless", "EagerPyFunc"})


def long(value: Any, name: str, default: int | None = None) -> Tensor:
    """An int64 argument."""
    return convert_to_tensor(default if value is None else value, dtypes.int64, name)


def seed_pair(seed: Any) -> list[Tensor]:
    if not is_symbolic(seed):
        return [long(value, name) for name, value in random.seeds(seed).items()]
    return [long(random.seeds(0)["seed"], "seed"), long(seed, "seed2")]


def _holds(region: Region, is_wanted: Callable[[Any], bool]) -> bool:
    return any(is_wanted(op) or any(_holds(inner, is_wanted) for inner in op.regions) for op in region.ops)


@export("data.Dataset", "compat.v2.data.Dataset")
class Dataset(structure.Described):
    """A sequence of elements, described by a graph and read through an iterator."""

    _variant_tensor: Tensor
    _options: Options

    def _become(self, kind: str, specs: Any, *inputs: Any, **attrs: Any) -> Any:
        """Make this the dataset of a new node. Inputs may be datasets, whose options it takes over."""
        given = [x._variant_tensor if isinstance(x, Dataset) else x for x in inputs]
        build = functools.partial(raw.Dataset, *given, stage=kind, **attrs, name=f"{kind}Dataset")
        has_regions = any(isinstance(value, Region) for value in attrs.values())
        self._variant_tensor = eager_stages.with_functions(build) if has_regions else build()
        self._options = functools.reduce(
            Options.merge, [x._options for x in inputs if isinstance(x, Dataset)], Options()
        )
        self.element_spec = specs
        return self

    def _then(self, kind: str, *inputs: Any, specs: Any = None, **attrs: Any) -> Dataset:
        return Dataset()._become(kind, self.element_spec if specs is None else specs, self, *inputs, **attrs)

    @property
    def _type_spec(self) -> DatasetSpec:
        return DatasetSpec(self.element_spec)

    def __repr__(self) -> str:
        sizes = str(nest.map_structure(str, self.output_shapes)).replace("'", "")
        types = str(nest.map_structure(repr, self.output_types)).replace("'", "")
        return f"<{type(self).__name__} shapes: {sizes}, types: {types}>"

    def __iter__(self) -> Any:
        if get_default_graph().eager is None:
            raise RuntimeError(
                "Iterating over a dataset needs eager execution; use make_one_shot_iterator()."
            )
        return iterators.EagerIterator(self)

    # Sources

    @staticmethod
    def from_tensors(tensors: Any) -> Dataset:
        """A dataset of one element, which is the whole of `tensors`."""
        value = structure.normalized(tensors)
        return Dataset()._become("Tensors", structure.specs_of(value), *structure.carriers(value))

    @staticmethod
    def from_tensor_slices(tensors: Any) -> Dataset:
        """A dataset of the rows of an array, or of a tuple or dict of arrays of one length.

        The data becomes a constant in the graph.
        """
        if isinstance(tensors, list) and tensors and all(isinstance(item, Dataset) for item in tensors):
            return functools.reduce(Dataset.concatenate, map(Dataset.from_tensors, tensors))
        value = structure.normalized(tensors)
        specs = structure.reshaped(structure.specs_of(value), structure.without_first_axis)
        functools.reduce(TensorShape.merge_with, [leaf.shape[:1] for leaf in nest.flatten(value)])
        return Dataset()._become("Slices", specs, *structure.carriers(value, by_row=True))

    @staticmethod
    def from_sparse_tensor_slices(sparse_tensor: Any) -> Dataset:
        return Dataset.from_tensor_slices(sparse_tensor).map(lambda row: tuple(row.parts()))

    @staticmethod
    def from_generator(
        generator: Function, output_types: Any, output_shapes: Any = None, args: Any = None
    ) -> Dataset:
        """A dataset of what `generator()` yields; it is called anew for each pass.

        Shapes are unknown without `output_shapes`.
        """
        if not callable(generator):
            raise TypeError("`generator` must be callable.")
        specs = structure.from_legacy(output_types, output_shapes)
        convert = functools.partial(_generated, specs, structure.carrier_specs(specs))

        def build() -> Tensor:
            token = callbacks.register(lambda *values: map(convert, generator(*values)), get_default_graph())
            return (
                Dataset()
                ._become("Generator", specs, *(() if args is None else args), token=token)
                ._variant_tensor
            )

        return from_variant(eager_stages.with_functions(build), specs)

    @staticmethod
    def range(*args: Any) -> Dataset:
        """A dataset of int64 scalars, from the arguments of Python's `range`."""
        if not 1 <= len(args) <= 3:
            raise ValueError(f"Dataset.range takes 1 to 3 arguments, not {len(args)}")
        bounds = (0, *args, 1) if len(args) == 1 else (*args, 1)
        return Dataset()._become(
            "Range", TensorSpec([], dtypes.int64), *map(long, bounds, ("start", "stop", "step"))
        )

    @staticmethod
    def zip(datasets: Any) -> Dataset:
        """A dataset of tuples with an element of each dataset, which ends with the shortest."""

        def spec(dataset: Any) -> Any:
            if not isinstance(dataset, Dataset):
                raise TypeError(
                    f"Dataset.zip takes a tuple or dict of datasets, and no list; got {dataset!r:.200}"
                )
            return dataset.element_spec

        return Dataset()._become("Zip", structure.map_leaves(spec, datasets), *nest.flatten(datasets))

    @staticmethod
    def list_files(file_pattern: Any, shuffle: bool | None = None, seed: Any = None) -> Dataset:
        """A dataset of the paths that match a pattern, shuffled unless `shuffle` is false.

        It is an error if none match.
        """
        with name_scope("list_files"):
            pattern = decoding.paths(file_pattern, "file_pattern")
            found = decoding.matching_files(pattern)
            count = arrays.size(found, out_type=dtypes.int64)
            message = "No files matched pattern: " + strings.reduce_join(pattern, separator=", ")
            with control_dependencies([control_flow.Assert(count > 0, [message], summarize=1)]):
                dataset = Dataset.from_tensor_slices(arrays.identity(found))
            return dataset.shuffle(count, seed) if shuffle or shuffle is None else dataset

    # Order

    def concatenate(self, dataset: Dataset) -> Dataset:
        """This dataset's elements and then another's, which must have the same structure and dtypes."""
        return self._then(
            "Concatenate", dataset, specs=structure.most_specific(self.element_spec, dataset.element_spec)
        )

    def enumerate(self, start: Any = 0) -> Dataset:
        return Dataset.zip((Dataset.range(start, np.iinfo(np.int64).max), self))

    def repeat(self, count: Any = None) -> Dataset:
        """Goes through the dataset `count` times, or forever by default."""
        return self._then("Repeat", long(count, "count", -1))

    def shuffle(
        self, buffer_size: Any, seed: Any = None, reshuffle_each_iteration: bool | None = None
    ) -> Dataset:
        """Draws each element at random from a buffer of the next `buffer_size`.

        Only a buffer as large as the dataset shuffles it fully.
        """
        reshuffle = reshuffle_each_iteration is None or bool(reshuffle_each_iteration)
        return self._then("Shuffle", long(buffer_size, "buffer_size"), *seed_pair(seed), reshuffle=reshuffle)

    def take(self, count: Any) -> Dataset:
        """The first `count` elements, or all if there are fewer or `count` is -1."""
        return self._then("Take", long(count, "count"))

    def skip(self, count: Any) -> Dataset:
        """The elements after the first `count`."""
        return self._then("Skip", long(count, "count"))

    def shard(self, num_shards: Any, index: Any) -> Dataset:
        """Every `num_shards`-th element, starting at `index`."""
        return self._then("Shard", long(num_shards, "num_shards"), long(index, "index"))

    def cache(self, filename: Any = "") -> Dataset:
        """Keeps the elements of the first whole pass for later ones, in memory or in a file.

        Shuffle and augment after it, or each pass is the same.
        """
        return self._then("Cache", decoding.paths(filename), width=len(nest.flatten(self.element_spec)))

    def prefetch(self, buffer_size: Any) -> Dataset:
        """Prepares up to `buffer_size` elements ahead of their use. After `batch`, an element is a batch."""
        return self._then("Prefetch", long(buffer_size, "buffer_size", AUTOTUNE))

    # Batches

    def batch(self, batch_size: Any, drop_remainder: Any = False) -> Dataset:
        """Stacks consecutive elements of one shape.

        The last batch may be smaller, unless `drop_remainder` is set.
        """
        size, drop = long(batch_size, "batch_size"), convert_to_tensor(drop_remainder, dtypes.bool)
        first = TensorShape([structure.batch_size_of(size, drop)])
        return self._then("Batch", size, drop, specs=structure.reshaped(self.element_spec, first.concatenate))

    def padded_batch(
        self, batch_size: Any, padded_shapes: Any, padding_values: Any = None, drop_remainder: Any = False
    ) -> Dataset:
        """Stacks consecutive elements after padding them to `padded_shapes`, where None is the longest in the
        batch.
        """
        specs = nest.flatten(self.element_spec)
        if not all(isinstance(spec, TensorSpec) for spec in specs):
            raise TypeError("Only dense tensors can be padded; use batch for sparse ones.")
        size, drop = long(batch_size, "batch_size"), convert_to_tensor(drop_remainder, dtypes.bool)
        wanted = list(map(_padded_shape, specs, nest.flatten_up_to(self.element_spec, padded_shapes, False)))
        if padding_values is None:
            fillers = [arrays.zeros([], spec.dtype) for spec in specs]
        else:
            fillers = list(map(_filler, specs, nest.flatten_up_to(self.element_spec, padding_values, False)))
        first = TensorShape([structure.batch_size_of(size, drop)])
        batched = [
            TensorSpec(first.concatenate(known), spec.dtype) for spec, (_, known) in zip(specs, wanted)
        ]
        padding = [*[sizes for sizes, _ in wanted], *fillers]
        return self._then(
            "PaddedBatch", size, drop, *padding, specs=nest.pack_sequence_as(self.element_spec, batched)
        )

    def unbatch(self) -> Dataset:
        specs, batches = structure.reshaped(self.element_spec, structure.without_first_axis), self
        functools.reduce(TensorShape.merge_with, [spec.shape[:1] for spec in nest.flatten(self.element_spec)])
        if not all(isinstance(spec, TensorSpec) for spec in nest.flatten(specs)):
            batches = self._then("Map", f=structure.traced(lambda x: x, (self.element_spec,), by_row=True)[0])
        return batches._then("Unbatch", specs=specs)

    def window(self, size: Any, shift: Any = None, stride: Any = 1, drop_remainder: Any = False) -> Dataset:
        layout = long(size, "size"), long(size if shift is None else shift, "shift"), long(stride, "stride")
        return self._then(
            "Window", *layout, drop_remainder, specs=nest.map_structure(DatasetSpec, self.element_spec)
        )

    # Functions

    def map(self, map_func: Function, num_parallel_calls: Any = None) -> Dataset:
        """Applies `map_func` to each element, with a tuple's parts as its arguments.

        It is called once, on tensors; Python code for each element needs `tf.py_func`.
        """
        f, specs = structure.traced(map_func, self.element_spec)
        threads = [] if num_parallel_calls is None else [num_parallel_calls]
        attrs: dict[str, Any] = {"f": f, "waits": _holds(f, lambda op: op.type in _PYTHON_OPS)}
        if (batched := vectorized(f)) is not None:
            attrs["batched"] = batched
        return self._then("Map", *threads, specs=specs, **attrs)

    def filter(self, predicate: Function) -> Dataset:
        """Keeps the elements for which `predicate` gives a true scalar tensor."""
        return self._then(
            "Filter", f=structure.traced_scalar(predicate, self.element_spec, dtypes.bool, "predicate")
        )

    map_with_legacy_function = map
    filter_with_legacy_function = filter

    def flat_map(self, map_func: Function) -> Dataset:
        """Maps each element to a dataset, and gives the elements of those one after the other."""
        return self.interleave(map_func, 1)

    def interleave(
        self,
        map_func: Function,
        cycle_length: Any = AUTOTUNE,
        block_length: Any = 1,
        num_parallel_calls: Any = None,
    ) -> Dataset:
        """Maps each element to a dataset, and takes `block_length` elements from each of `cycle_length` in
        turn.
        """
        f, specs = traced_dataset(map_func, self.element_spec, "map_func")
        # Threads pay where the inner datasets compute; plain records are read faster than handed over.
        computes = _holds(f, lambda op: op.type in _PYTHON_OPS or bool(op.regions) or "token" in op.attrs)
        lengths = long(cycle_length, "cycle_length"), long(block_length, "block_length")
        return self._then(
            "Interleave", *lengths, specs=specs, f=f, ahead=computes and num_parallel_calls is not None
        )

    def reduce(self, initial_state: Any, reduce_func: Function) -> Any:
        state = structure.normalized(initial_state)
        f, specs, _ = structure.traced_with_state(
            reduce_func, structure.specs_of(state), self.element_spec, lambda x: x
        )
        inputs = [self._variant_tensor, *structure.carriers(state)]
        return structure.rebuilt(
            specs, node("DatasetFold", inputs, "ReduceDataset", f=f, **structure.output_attrs(specs)).outputs
        )

    def _scan(self, initial_state: Any, function: Function, new_state: Function) -> Dataset:
        state = structure.normalized(initial_state)
        f, _, found = structure.traced_with_state(
            function, structure.specs_of(state), self.element_spec, new_state
        )
        return self._then("Scan", *structure.carriers(state), specs=found[1], f=f)

    def _fold_while(self, state: tuple[Any, ...], step: Function, going: Function | None) -> Any:
        """AutoGraph's `for`: a `reduce` that ends once `going(state)` is false."""
        if going is None:
            return self.reduce(state, step)

        def guarded(state: Any, element: Any) -> Any:
            goes = going(state)
            after = control_flow.cond(goes, lambda: step(state, element), lambda: state, strict=True)
            effects.note(after[0])
            return after, (goes, after)

        states = self._scan(state, guarded, lambda found: found[0])
        test = structure.traced(lambda goes, _: goes, states.element_spec)[0]
        return states._then("TakeWhile", f=test).reduce(state, lambda _, found: found[1])

    def apply(self, transformation_func: Function) -> Dataset:
        """`transformation_func(self)`, so that a function of datasets fits in a chain of calls."""
        dataset = transformation_func(self)
        if not isinstance(dataset, Dataset):
            raise TypeError(f"`transformation_func` must return a Dataset. Got {dataset}.")
        return dataset

    # Options and iterators

    def options(self) -> Options:
        return self._options.merge(Options())

    def with_options(self, options: Options) -> Dataset:
        dataset = from_variant(self._variant_tensor, self.element_spec)
        dataset._options = self._options.merge(options)
        return dataset

    def _fresh_iterator(self) -> iterators.Iterator:
        """AutoGraph's `iter`: an iterator that starts again in each run."""
        resource = raw.IteratorV2(**structure.output_attrs(self.element_spec), shared_name="")
        with control_dependencies([raw.MakeIterator(self._variant_tensor, resource)]):
            ready = raw.Identity(resource)
        iterator = iterators.Iterator(ready, None, self.output_types, self.output_shapes, self.output_classes)
        ready.graph.get_collection_ref(iterators.ITERATORS).remove(ready)  # It has no state to save.
        return iterator

    def make_one_shot_iterator(self) -> iterators.Iterator:
        """An iterator that needs no initializer, and goes through the dataset once in each session."""
        return iterators.make_one_shot_iterator(self)

    def make_initializable_iterator(self, shared_name: str | None = None) -> iterators.Iterator:
        """An iterator that starts over whenever its `initializer` is run, which may feed the dataset's
        placeholders.
        """
        return iterators.make_initializable_iterator(self, shared_name)


@export("data.experimental.from_variant")
def from_variant(variant: Tensor, structure: Any) -> Dataset:
    dataset = Dataset()
    dataset._variant_tensor, dataset.element_spec, dataset._options = variant, structure, Options()
    return dataset


@export("data.experimental.to_variant")
def to_variant(dataset: Dataset) -> Tensor:
    return dataset._variant_tensor


@export("data.DatasetSpec")
class DatasetSpec(TypeSpec):
    value_type = Dataset

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        self._element_spec, self._dataset_shape = element_spec, TensorShape(dataset_shape)

    @staticmethod
    def from_value(value: Dataset) -> DatasetSpec:
        return value._type_spec

    def _serialize(self) -> tuple[Any, ...]:
        return self._element_spec, self._dataset_shape

    def _from_variant(self, tensor: Tensor) -> Dataset:
        return from_variant(tensor, self._element_spec)


def traced_dataset(function: Function, specs: Any, what: str) -> tuple[Region, Any]:
    """A function that gives a dataset, and the specs of that dataset's elements."""
    region, found = structure.traced(function, specs)
    if not isinstance(found, DatasetSpec):
        raise TypeError(f"`{what}` must return a `Dataset` object, not {found}.")
    return region, found._element_spec


def _generated(specs: Any, flat_specs: Sequence[Any], item: Any) -> list[np.ndarray]:
    """What a generator yielded as an element, in arrays that it cannot change later."""
    try:
        values = nest.flatten_up_to(specs, item, False)
        found = [
            string_array(value) if spec.dtype.kind == "S" else np.array(value, spec.dtype.numpy)
            for value, spec in zip(values, flat_specs)
        ]
    except (TypeError, ValueError) as error:
        raise TypeError(f"`generator` yielded {item!r:.300}, which does not fit {specs}: {error}") from None
    for array, spec in zip(found, flat_specs):
        if not shapes.compatible(array.shape, spec.shape):
            raise ValueError(
                f"`generator` yielded an element of shape {array.shape} where an element of shape "
                f"{TensorShape(spec.shape)} was expected."
            )
    return found


def _padded_shape(spec: TensorSpec, wanted: Any) -> tuple[Tensor, TensorShape]:
    """The sizes to pad to, with -1 for the largest in the batch, and what is known of them."""
    if is_symbolic(wanted):
        sizes = arrays.cast(
            [-1 if n is None else n for n in wanted] if isinstance(wanted, (list, tuple)) else wanted,
            dtypes.int64,
        )
        known = TensorShape(folding.constant_shape(sizes))
    else:
        given = (
            wanted.as_list() if isinstance(wanted, TensorShape) else np.atleast_1d(np.array(wanted, object))
        )
        known = TensorShape([None if isinstance(n, (int, np.integer)) and n < 0 else n for n in given])
        sizes = long([-1 if size is None else size for size in known.as_list()], "padded_shape")
    have, want = spec.shape.plain, known.plain
    if have is not None and want is not None:
        if len(have) != len(want) or any(None not in (a, b) and a > b for a, b in zip(have, want)):
            raise ValueError(
                f"The padded shape {known} is not compatible with the component's shape {spec.shape}."
            )
    return sizes, known


def _filler(spec: TensorSpec, value: Any) -> Tensor:
    filler = convert_to_tensor(value, preferred_dtype=spec.dtype)
    if not shapes.compatible(filler.spec.shape, ()):
        raise ValueError(f"Padding value should be a scalar, but is not: {filler}")
    if filler.dtype != spec.dtype:
        raise TypeError(f"Padding value tensor ({filler}) does not match output type: {spec.dtype}")
    return filler
