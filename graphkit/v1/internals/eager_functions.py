"""A `tf.function` under eager execution: a trace for each signature that it is called with."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.eager.functions import Traced
from graphkit.eager.graph import EAGER
from graphkit.eager.tensors import EagerTensor
from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.composite import Composite, convert_to_tensor_or_composite
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import graph_of
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Reference, Tensor
from graphkit.v1.data.dataset import Dataset, from_variant
from graphkit.v1.data.iterators import EagerIterator
from graphkit.v1.state.variables import variable_creator_scope
from graphkit.v1.tensors.program_order import in_program_order
from graphkit.v1.tensors.specs import TensorSpec

_BY_VALUE = (type(None), bool, int, float, complex, str, bytes, range, dtypes.DType)


def _parts(leaf: Any) -> list[Any]:
    """The tensors in an argument or a result."""
    if isinstance(leaf, (Tensor, TensorSpec)):
        return [leaf]
    if isinstance(leaf, Dataset):
        return [leaf._variant_tensor]
    if isinstance(leaf, EagerIterator):
        return [leaf._iterator_resource]
    return leaf.parts() if isinstance(leaf, Composite) else []


def _with_parts(leaf: Any, parts: Iterator[Tensor]) -> Any:
    given = [next(parts) for _ in _parts(leaf)]
    if isinstance(leaf, Dataset):
        return from_variant(given[0], leaf.element_spec).with_options(leaf.options())
    if isinstance(leaf, EagerIterator):
        return leaf.reading(given[0])
    return leaf.with_parts(given) if isinstance(leaf, Composite) else given[0] if given else leaf


def _filled(structure: Any, tensors: Sequence[Tensor]) -> Any:
    parts = iter(tensors)
    return nest.map_structure(lambda leaf: _with_parts(leaf, parts), structure)


def _key(value: Any, tensors: list[Any]) -> object:
    """What tells an argument from another, but for its tensors, which are added to the list."""
    if isinstance(value, _BY_VALUE):
        return type(value), value
    if parts := _parts(value):
        tensors += parts
        if isinstance(value, (Dataset, EagerIterator)):
            return repr(value.element_spec)
        if isinstance(value, TensorSpec):
            return value.name
        return (type(value), len(parts)) if isinstance(value, Composite) else None
    if nest.is_nested(value):
        return type(value), *[(name, _key(child, tensors)) for name, child in nest.children(value)]
    try:
        hash(value)
    except TypeError:
        return Reference(value)
    try:
        return weakref.ref(value)
    except TypeError:
        return value


def _as_argument(leaf: Any) -> Any:
    return constant(leaf) if isinstance(leaf, (np.ndarray, np.generic)) else leaf


def _as_result(leaf: Any) -> Any:
    if leaf is None or isinstance(leaf, (Operation, Dataset)):
        return None if isinstance(leaf, Operation) else leaf
    try:
        return convert_to_tensor_or_composite(leaf)
    except (TypeError, ValueError):
        raise TypeError(f"A function returns tensors, and {leaf!r:.200} is none (at {user_line()})") from None


def _spec(part: Any) -> Spec:
    return Spec(part.dtype, part.shape.plain if isinstance(part, TensorSpec) else part.spec.shape)


class Concrete:
    """One trace. Its call takes the tensors of the arguments, flattened."""

    def __init__(
        self, name: str, function: Callable[..., Any], arguments: Any, specs: Sequence[Spec]
    ) -> None:
        given = [part for leaf in nest.flatten(arguments) for part in _parts(leaf)]
        self.input_names = [
            getattr(part, "name", None) if isinstance(part, TensorSpec) else None for part in given
        ]
        self._function, self.name = function, name

        def body(params: list[Tensor]) -> None:
            self._arguments = args, kwargs = _filled(arguments, params)
            self.structured_outputs = nest.map_structure(_as_result, function(*args, **kwargs))

        def build(params: list[Tensor]) -> tuple[list[Tensor], list[Operation]]:
            self.inputs = params
            done = in_program_order(lambda: body(params))
            self.outputs = [part for leaf in nest.flatten(self.structured_outputs) for part in _parts(leaf)]
            return self.outputs, [done]

        first = given if all(isinstance(part, EagerTensor) for part in given) else ()
        self._traced = Traced(name, build, specs, first, is_function=True)
        self.graph = self._traced.graph
        described = lambda x: TensorSpec(x.shape, x.dtype) if isinstance(x, Tensor) else x
        self.structured_input_signature = nest.map_structure(described, self._arguments)
        self.output_shapes, self.output_dtypes = (
            nest.map_structure(lambda x, key=key: getattr(x, key, None), self.structured_outputs)
            for key in ("shape", "dtype")
        )

    def name_inputs(self, parameters: Sequence[str]) -> None:
        """An input whose spec has no name takes its parameter's, with a number if that has several."""
        args, kwargs = self._arguments
        labels = [*parameters[: len(args)], *[f"args_{i}" for i in range(len(args) - len(parameters))]]
        named = [*zip(labels, args), *sorted(kwargs.items())]
        own = [
            f"{label}_{i}" if i else label
            for label, value in named
            for i in range(sum(len(_parts(leaf)) for leaf in nest.flatten(value)))
        ]
        self.input_names = [given or label for given, label in zip(self.input_names, own)]

    @property
    def variables(self) -> list[Any]:
        return [handle.owner() for handle in self._traced.handles]

    def run(self, tensors: Sequence[Any]) -> Any:
        results = self._traced(tensors)
        outputs = self.structured_outputs
        return results[0] if isinstance(outputs, Tensor) else _filled(outputs, results)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = [*args, *(kwargs.pop(name) for name in self.input_names[len(args) :] if name in kwargs)]
        if kwargs or len(given) != len(self.inputs):
            raise TypeError(f"Expected tensors for {self.inputs}, but got {len(given)} and {sorted(kwargs)}")
        tensors = [convert_to_tensor(x, param.dtype) for x, param in zip(given, self.inputs)]
        for tensor, param in zip(tensors, self.inputs):
            param.shape.assert_is_compatible_with(tensor.shape)
        if graph_of(tensors).is_eager:
            return self.run(tensors)
        args, kwargs = _filled(self._arguments, tensors)
        return in_program_order(lambda: self._function(*args, **kwargs))


class Options(NamedTuple):
    input_signature: Sequence[Any] | None
    relaxes_shapes: bool
    makes_variables_once: bool  # As `tf.function` does, and `defun` does not.


class Traces:
    """Those of one function, or of one object's method."""

    def __init__(self, name: str, options: Options) -> None:
        self._name, self._options = name, options
        self._known: dict[Hashable, Concrete] = {}
        self._shapes: dict[
            Hashable, list[shapes.Shape]
        ] = {}  # The last that each kind of call was traced for.

    def _arguments(self, args: Any, kwargs: Any) -> tuple[Any, Any]:
        if (signature := self._options.input_signature) is not None:
            if len(args) != len(signature):
                raise ValueError(
                    f"The input_signature has {len(signature)} entries, but the call has {len(args)} "
                    f"(at {user_line()})"
                )
            return tuple(
                nest.map_structure_up_to(list(signature), fitted, list(signature), list(args))
            ), kwargs
        if not kwargs and all(type(x) is EagerTensor for x in args):
            return args, kwargs
        return nest.map_structure(_as_argument, (args, kwargs))

    def find(self, function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Concrete, list[Any]]:
        """The trace for a call, and the call's tensors. Arguments may be TensorSpecs."""
        arguments, tensors = self._arguments(args, kwargs), list[Any]()
        kind = _key(arguments, tensors), EAGER.blocks.devices
        if (signature := self._options.input_signature) is not None:
            described = [x for x in nest.flatten(signature) if isinstance(x, TensorSpec)]
            specs = list(map(_spec, described if len(described) == len(tensors) else tensors))
        else:
            specs = list(map(_spec, tensors))
        key = kind, *[(spec.dtype.name, spec.shape) for spec in specs]
        if key not in self._known and self._known and self._options.relaxes_shapes:
            family = kind, *[spec.dtype.name for spec in specs]
            earlier = self._shapes.get(family) or [spec.shape for spec in specs]
            specs = [spec.like(shapes.common(spec.shape, shape)) for spec, shape in zip(specs, earlier)]
            self._shapes[family] = [spec.shape for spec in specs]
            key = kind, *[(spec.dtype.name, spec.shape) for spec in specs]
        if key not in self._known:
            self._known[key] = self._trace(function, arguments, specs)
        return self._known[key], tensors

    def _trace(self, function: Callable[..., Any], arguments: Any, specs: Sequence[Spec]) -> Concrete:
        """A function that makes variables is traced again, to see that it does so only once."""
        made: list[Any] = []

        def create(next_creator: Callable[..., Any], **kwargs: Any) -> Any:
            made.append(next_creator(**kwargs))
            return made[-1]

        def refuse(next_creator: Callable[..., Any], **kwargs: Any) -> Any:
            raise ValueError(
                f"The tf.function '{self._name}' tried to create variables on non-first call. Make them "
                f"outside it, or only if they do not exist yet (at {user_line()})"
            )

        def traced(creator: Callable[..., Any] | None) -> Concrete:
            def watched(*args: Any, **kwargs: Any) -> Any:
                with variable_creator_scope(creator) if creator else contextlib.nullcontext():
                    return function(*args, **kwargs)

            concrete = Concrete(self._name, watched, arguments, specs)
            concrete._function = function
            return concrete

        if not self._options.makes_variables_once:
            return traced(None)
        concrete = traced(refuse if self._known else create)
        return traced(refuse) if made else concrete


def fitted(spec: Any, value: Any) -> Any:
    if isinstance(value, TensorSpec) or not isinstance(spec, TensorSpec):
        found = value
    else:
        found = convert_to_tensor(value, spec.dtype)
    if not spec.is_compatible_with(found):
        raise ValueError(f"An argument of shape {found.shape} does not fit the input_signature's {spec}")
    return found
