"""`tf.data.Iterator` in its four kinds, and optional values."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes, errors, nest
from graphkit.graph.build import node, raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly, get_default_graph, init_scope
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export
from graphkit.v1.data import eager_stages, structure
from graphkit.v1.state.saveable import SaveableObject, SaveSpec
from graphkit.v1.state.trackable import Trackable
from graphkit.v1.tensors.specs import TypeSpec

ITERATORS = "iterators"
"""The collection of every iterator's resource."""
_NEED_INITIALIZING = frozenset({"Placeholder", "VariableV2", "HashTableV2"})


class IteratorSaveable(SaveableObject):
    """How an iterator is stored: as one string, under TensorFlow's name for it."""

    def __init__(self, resource: Tensor, name: str | None = None) -> None:
        key = f"{resource.name}-state" if name is None else f"{name}_STATE"
        state = raw.IteratorState(resource, name="SerializeIterator")
        super().__init__(resource, [SaveSpec(state, "", key)], name or resource.name)

    def restore(self, restored_tensors: Any, restored_shapes: Any = None) -> Operation:
        return raw.RestoreIterator(self.op, restored_tensors[0], name="DeserializeIterator")


@export("data.Iterator")
class Iterator(structure.Described, Trackable):
    """Gives the elements of a dataset, one for each run."""

    def __init__(
        self,
        iterator_resource: Tensor,
        initializer: Any,
        output_types: Any,
        output_shapes: Any,
        output_classes: Any,
    ) -> None:
        self._iterator_resource, self._initializer = iterator_resource, initializer
        self.element_spec = structure.from_legacy(output_types, output_shapes, output_classes)
        self._string_handle = raw.IteratorToStringHandle(iterator_resource)
        iterator_resource.graph.add_to_collection(ITERATORS, iterator_resource)

    @staticmethod
    def from_structure(
        output_types: Any,
        output_shapes: Any = None,
        shared_name: str | None = None,
        output_classes: Any = None,
    ) -> Iterator:
        """An iterator that `make_initializer` can point at any dataset of these dtypes and shapes."""
        attrs = structure.output_attrs(structure.from_legacy(output_types, output_shapes, output_classes))
        resource = raw.IteratorV2(**attrs, shared_name=shared_name or "")
        return Iterator(resource, None, output_types, output_shapes, output_classes)

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator that reads from whichever iterator's `string_handle` is fed, each keeping its place."""
        attrs = structure.output_attrs(structure.from_legacy(output_types, output_shapes, output_classes))
        resource = raw.IteratorFromStringHandleV2(convert_to_tensor(string_handle, dtypes.string), **attrs)
        return Iterator(resource, None, output_types, output_shapes, output_classes)

    @property
    def initializer(self) -> Operation:
        if self._initializer is None:
            raise ValueError("Iterator does not have an initializer.")
        return self._initializer

    def make_initializer(self, dataset: Any, name: str | None = None) -> Operation:
        """An op that makes this iterator start at the beginning of `dataset`."""
        nest.assert_same_structure(self.element_spec, dataset.element_spec)
        for ours, theirs in zip(nest.flatten(self.element_spec), nest.flatten(dataset.element_spec)):
            if not ours.is_compatible_with(theirs):
                raise TypeError(f"Expected {self.element_spec}, but got a dataset of {dataset.element_spec}.")
        return raw.MakeIterator(
            dataset._variant_tensor, self._iterator_resource, name=name or "make_initializer"
        )

    def get_next(self, name: str | None = None) -> Any:
        """Tensors for the next element: each run that needs them advances, and at the end raises
        `OutOfRangeError`.

        Call it once, outside the loop.
        """
        attrs = structure.output_attrs(self.element_spec)
        return structure.rebuilt(
            self.element_spec, node("IteratorGetNext", [self._iterator_resource], name, **attrs).outputs
        )

    def _next_optional(self) -> Optional:
        """For AutoGraph's `for`."""
        return get_next_as_optional(self)

    def string_handle(self, name: str | None = None) -> Tensor:
        """A string tensor that stands for this iterator, to feed to one made by `from_string_handle`."""
        return raw.IteratorToStringHandle(self._iterator_resource, name=name) if name else self._string_handle

    def _gather_saveables_for_checkpoint(self) -> dict[str, Any]:
        return {"ITERATOR": lambda name=None: IteratorSaveable(self._iterator_resource, name)}


@export("contrib.eager.Iterator", "python.data.ops.iterator_ops.IteratorV2")
class EagerIterator(Iterator):
    """Python's iterator. Its threads and buffers go with it."""

    _initializer = None
    _reading: eager_stages.Reading | None = None

    def __init__(self, dataset: Any) -> None:
        if get_default_graph().eager is None:
            raise RuntimeError(f"This iterator needs eager execution; use a one-shot one (at {user_line()})")
        self.element_spec = dataset.element_spec
        self._iterator_resource = raw.IteratorV2(**structure.output_attrs(self.element_spec))
        raw.MakeIterator(dataset._variant_tensor, self._iterator_resource)

    def reading(self, resource: Tensor) -> EagerIterator:
        """The same iterator, as a function that is given its resource sees it."""
        other = object.__new__(EagerIterator)
        other.element_spec, other._iterator_resource = self.element_spec, resource
        return other

    def __iter__(self) -> EagerIterator:
        return self

    def __next__(self) -> Any:
        if not executing_eagerly():
            return super().get_next()
        if self._reading is None:
            self._reading = eager_stages.Reading(self._iterator_resource.computed())  # type: ignore[attr-defined]
        if (carriers := self._reading.next()) is None:
            raise StopIteration
        return structure.rebuilt(self.element_spec, carriers)

    next = __next__

    def get_next(self, name: str | None = None) -> Any:
        if not executing_eagerly():
            return super().get_next(name)
        try:
            return next(self)
        except StopIteration:
            raise errors.OutOfRangeError.of(f"End of sequence (at {user_line()})") from None

    def string_handle(self, name: str | None = None) -> Tensor:
        return raw.IteratorToStringHandle(self._iterator_resource, name=name)


@export("data.experimental.make_saveable_from_iterator", "contrib.data.make_saveable_from_iterator")
def make_saveable_from_iterator(iterator: Iterator) -> SaveableObject:
    return IteratorSaveable(iterator._iterator_resource)


def _require_current_graph(dataset: Any) -> Tensor:
    if dataset._variant_tensor.graph is not get_default_graph():
        raise ValueError(f"The dataset belongs to another graph than its iterator (at {user_line()})")
    return dataset._variant_tensor


@export("data.make_initializable_iterator")
def make_initializable_iterator(dataset: Any, shared_name: str | None = None) -> Iterator:
    """An iterator that starts over whenever its `initializer` is run."""
    if executing_eagerly():
        raise RuntimeError(f"Under eager execution, iterate over the dataset itself (at {user_line()})")
    variant = _require_current_graph(dataset)
    resource = raw.IteratorV2(**structure.output_attrs(dataset.element_spec), shared_name=shared_name or "")
    described = dataset.output_types, dataset.output_shapes, dataset.output_classes
    return Iterator(resource, raw.MakeIterator(variant, resource), *described)


def _require_self_contained(variant: Tensor) -> None:
    seen, pending = {variant.op}, [variant.op]
    while pending:
        if (op := pending.pop().built).type in _NEED_INITIALIZING:
            raise ValueError(
                f"A one-shot iterator cannot use {op.describe()}, which must be fed or initialized. "
                f"Use make_initializable_iterator() (at {user_line()})"
            )
        pending += (found := {tensor.op for tensor in op.inputs} - seen)
        seen |= found


@export("data.make_one_shot_iterator")
def make_one_shot_iterator(dataset: Any) -> Iterator:
    """An iterator that needs no initializer, and goes through the dataset once in each session."""
    if get_default_graph().eager is not None:
        return EagerIterator(dataset)
    _require_self_contained(variant := _require_current_graph(dataset))
    with init_scope():
        resource = raw.LazyIterator(**structure.output_attrs(dataset.element_spec), name="OneShotIterator")
        raw.Identity(variant, name=f"{resource.op.name}/dataset/")
    return Iterator(resource, None, dataset.output_types, dataset.output_shapes, dataset.output_classes)


@export("data.get_output_types")
def get_output_types(dataset_or_iterator: Any) -> Any:
    return dataset_or_iterator.output_types


@export("data.get_output_shapes")
def get_output_shapes(dataset_or_iterator: Any) -> Any:
    return dataset_or_iterator.output_shapes


@export("data.get_output_classes")
def get_output_classes(dataset_or_iterator: Any) -> Any:
    return dataset_or_iterator.output_classes


@export("data.experimental.get_structure")
def get_structure(dataset_or_iterator: Any) -> Any:
    return dataset_or_iterator.element_spec


@export("data.experimental.Optional")
class Optional:
    """A value that may be absent."""

    def __init__(self, variant_tensor: Tensor, value_structure: Any) -> None:
        self._variant_tensor, self.value_structure = variant_tensor, value_structure
        self._type_spec = OptionalSpec(value_structure)

    @staticmethod
    def from_value(value: Any) -> Optional:
        value = structure.normalized(value)
        return Optional(raw.OptionalFromValue(*structure.carriers(value)), structure.specs_of(value))

    @staticmethod
    def none_from_structure(value_structure: Any) -> Optional:
        return Optional(raw.OptionalNone(), value_structure)

    def has_value(self, name: str | None = None) -> Tensor:
        return raw.OptionalHasValue(self._variant_tensor, name=name)

    def get_value(self, name: str | None = None) -> Any:
        attrs = structure.output_attrs(self.value_structure)
        return structure.rebuilt(
            self.value_structure, node("OptionalGetValue", [self._variant_tensor], name, **attrs).outputs
        )


@export("OptionalSpec")
class OptionalSpec(TypeSpec):
    value_type = Optional

    def __init__(self, value_structure: Any) -> None:
        self._value_structure = value_structure

    @staticmethod
    def from_value(value: Optional) -> OptionalSpec:
        return value._type_spec

    def _serialize(self) -> tuple[Any, ...]:
        return (self._value_structure,)

    def _from_variant(self, tensor: Tensor) -> Optional:
        return Optional(tensor, self._value_structure)


@export("data.experimental.get_next_as_optional")
def get_next_as_optional(iterator: Iterator) -> Optional:
    return Optional(raw.IteratorGetNextAsOptional(iterator._iterator_resource), iterator.element_spec)
