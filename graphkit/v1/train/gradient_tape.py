"""GradientTape, Jacobians and Hessians, over `tf.gradients`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphkit.graph import nest
from graphkit.graph.build import raw, shape_of, zeros_like
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Operation, Tensor, variable_behind
from graphkit.v1.api import export
from graphkit.v1.state import dependencies
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import functional
from graphkit.v1.tensors.gradients import gradients


def _element(value: Any) -> Tensor:
    if not isinstance(value, (Tensor, Variable)):
        raise ValueError(f"Expected a tensor or a variable, got {value!r:.200} (at {user_line()})")
    return value._ref() if isinstance(value, Variable) else value


def _jacobian(y: Tensor, x: Tensor, gradient: Any) -> Tensor | None:
    """The array of shape y.shape + x.shape, one row at a time from `gradient(y, x, cotangent)`."""
    if gradient(y, x, None) is None:
        return None
    size, one, zero = raw.Size(y), constant(1, y.dtype), constant(0, y.dtype)

    def row(i: Tensor) -> Tensor:
        return convert_to_tensor(gradient(y, x, raw.Reshape(raw.OneHot(i, size, one, zero), shape_of(y))))

    rows = functional.map_fn(row, raw.Range(0, size, 1), x.dtype)
    return raw.Reshape(rows, raw.ConcatV2(shape_of(y), shape_of(x), 0))


@export("hessians")
def hessians(
    ys: Any,
    xs: Any,
    name: str = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
) -> list[Tensor]:
    """For each x, the second derivatives of the sum of `ys`, of shape x.shape + x.shape."""
    sources, found = [_element(x) for x in nest.flatten(xs)], []
    with name_scope(name, values=sources):
        for x, grad in zip(sources, gradients(ys, sources)):
            if grad is not None:
                grad = _jacobian(convert_to_tensor(grad), x, lambda y, x, g: gradients(y, x, g)[0])
            if grad is None:
                raise ValueError(
                    f"There is no second derivative with respect to '{x.name}' (at {user_line()})"
                )
            found.append(grad)
    return found


@export("python.ops.gradients_impl._hessian_vector_product")
def hessian_vector_product(ys: Any, xs: Any, v: Any) -> list[Any]:
    """The Hessian of `ys` times a vector that has a part per x, without building the Hessian."""
    if len(xs) != len(v):
        raise ValueError(f"v needs a part for each of the {len(xs)} xs, but has {len(v)} (at {user_line()})")
    pairs = zip(gradients(ys, xs), v)
    return gradients([raw.Mul(g, raw.StopGradient(part)) for g, part in pairs if g is not None], xs)


@export("GradientTape")
class GradientTape:
    """Differentiates through the nodes built while it recorded, from the tensors that it watches."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watch_accessed_variables = persistent, watch_accessed_variables
        self._graph = get_default_graph()
        self._since: int | None = None
        self.reset()

    def reset(self) -> None:
        self._ops: list[Operation] = []
        self._watched: dict[Tensor, None] = {}
        self._spent = False
        if self._since is not None:
            self._since = self._graph.version

    def __enter__(self) -> GradientTape:
        if self._since is not None:
            raise ValueError(f"This tape is already recording (at {user_line()})")
        self._graph = get_default_graph()
        self._since = self._graph.version
        return self

    def __exit__(self, *error: Any) -> None:
        self._ops, self._since = self._recorded(), None

    def _recorded(self) -> list[Operation]:
        return self._ops + ([] if self._since is None else self._graph.get_operations()[self._since :])

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        if self._since is None:
            raise RuntimeError(f"This tape is not recording (at {user_line()})")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def watch(self, tensor: Any) -> None:
        self._watched.update(dict.fromkeys(map(_element, nest.flatten(tensor))))

    def watched_variables(self) -> tuple[Variable, ...]:
        found = [dependencies.owner(tensor) for tensor in self._watched]
        if self._watch_accessed_variables:
            uses = [op for op in self._recorded() if all(variable_behind(y) is None for y in op.outputs)]
            read = (dependencies.owner(x) for op in uses for x in op.inputs[op.op_def.writes :])
            found += [variable for variable in read if variable is not None and variable.trainable]
        return tuple(sorted(set(found) - {None}, key=lambda variable: variable.op._id))

    def _differentiator(self) -> Any:
        """`tf.gradients`, confined to what is on the tape now."""
        if self._spent:
            raise RuntimeError(f"Only a persistent tape gives gradients more than once (at {user_line()})")
        self._spent = not self._persistent
        followed = {*self._watched, *(variable._ref() for variable in self.watched_variables())}
        ops = self._recorded()
        for op in ops:
            if any(x in followed or variable_behind(x) in followed for x in op.inputs):
                followed.update(op.outputs)
        inside = set(ops)
        edge = [x for op in ops for x in op.inputs if x.op not in inside and variable_behind(x) is None]

        def confined(ys: list[Tensor], xs: list[Tensor], cotangents: list[Any]) -> list[Any]:
            unrecorded = [y for y in ys if y.op not in inside and variable_behind(y) is None]
            found = gradients(ys, xs, cotangents, stop_gradients=edge + unrecorded)
            return [grad if x in followed else None for x, grad in zip(xs, found)]

        return confined

    def gradient(
        self, target: Any, sources: Any, output_gradients: Any = None, unconnected_gradients: Any = "none"
    ) -> Any:
        ys, xs = (
            list(map(convert_to_tensor, nest.flatten(target))),
            list(map(_element, nest.flatten(sources))),
        )
        cotangents = [None] * len(ys) if output_gradients is None else nest.flatten(output_gradients)
        return _packed(sources, self._differentiator()(ys, xs, cotangents), unconnected_gradients)

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        confined, y = self._differentiator(), convert_to_tensor(target)
        xs = map(_element, nest.flatten(sources))
        found = [_jacobian(y, x, lambda y, x, g: confined([y], [x], [g])[0]) for x in xs]
        return _packed(sources, found, unconnected_gradients, shape_of(y))

    def batch_jacobian(
        self,
        target: Any,
        source: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """Each example's Jacobian, for examples that do not affect one another."""
        confined, y, x = self._differentiator(), convert_to_tensor(target), _element(source)
        y.shape.with_rank_at_least(2)[0].assert_is_compatible_with(x.shape.with_rank_at_least(2)[0])
        inner = shape_of(y)[1:]

        def of_all_examples(example: Tensor, x: Tensor, g: Tensor | None) -> Any:
            return confined([y], [x], [g if g is None else raw.BroadcastTo(g, shape_of(y))])[0]

        found = _jacobian(raw.Fill(inner, constant(0, y.dtype)), x, of_all_examples)
        shape = raw.ConcatV2(shape_of(y), shape_of(x)[1:], 0)
        if found is None:
            return raw.Fill(shape, constant(0, x.dtype)) if _wants_zeros(unconnected_gradients) else None
        rows = raw.Reshape(found, [raw.Prod(inner, [0]), shape_of(x)[0], -1])
        return raw.Reshape(raw.Transpose(rows, [1, 0, 2]), shape)


def _wants_zeros(unconnected: Any) -> bool:
    choice = getattr(unconnected, "value", unconnected)
    if choice not in ("none", "zero"):
        raise ValueError(f"unconnected_gradients must be 'none' or 'zero', not {choice!r} (at {user_line()})")
    return choice == "zero"


def _packed(sources: Any, found: list[Any], unconnected: Any, leading: Tensor | None = None) -> Any:
    """Derivatives in the structure of their sources, with zeros for missing ones if they are asked for."""

    def zeros(x: Tensor) -> Tensor:
        blank = zeros_like(x)
        return blank if leading is None else raw.BroadcastTo(blank, raw.ConcatV2(leading, shape_of(x), 0))

    if _wants_zeros(unconnected):
        found = [
            zeros(_element(x)) if grad is None else grad for x, grad in zip(nest.flatten(sources), found)
        ]
    return nest.pack_sequence_as(sources, found)
