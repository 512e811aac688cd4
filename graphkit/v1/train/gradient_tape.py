"""GradientTape, Jacobians and Hessians."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphkit.graph import nest
from graphkit.graph.build import raw, shape_of, zeros_like
from graphkit.graph.convert import constant, convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph, name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors import functional
from graphkit.v1.tensors.gradients import gradients
from graphkit.v1.train.tapes import Differentiate, EagerTape, GraphTape


def _element(value: Any) -> Tensor:
    if not isinstance(value, (Tensor, Variable)):
        raise ValueError(f"Expected a tensor or a variable, got {value!r:.200} (at {user_line()})")
    if isinstance(value, Variable):
        return value._ref()
    return value.graph.reach(value) if value.is_eager and not value.graph.is_eager else value


def _target(value: Any) -> Tensor:
    """Reading a variable now would be an op that an eager tape has not seen."""
    return value._ref() if isinstance(value, Variable) and value.graph.is_eager else convert_to_tensor(value)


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
    """Differentiates through the ops that it recorded, from the tensors that it watches."""

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent, self._watch_accessed_variables = persistent, watch_accessed_variables
        self._recording = False
        self.reset()

    def reset(self) -> None:
        graph, watches = get_default_graph(), self._watch_accessed_variables
        if self._recording:
            self._tape.stop()
        self._tape: EagerTape | GraphTape = (
            EagerTape(watches) if graph.is_eager else GraphTape(graph, watches)
        )
        self._spent = False
        if self._recording:
            self._tape.start()

    def __enter__(self) -> GradientTape:
        if self._recording:
            raise ValueError(f"This tape is already recording (at {user_line()})")
        if self._tape.graph is not get_default_graph() or (self._spent and self._tape.graph.is_eager):
            self.reset()
        self._tape.start()
        self._recording = True
        return self

    def __exit__(self, *error: Any) -> None:
        self._tape.stop()
        self._recording = False

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        if not self._recording:
            raise RuntimeError(f"This tape is not recording (at {user_line()})")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def watch(self, tensor: Any) -> None:
        """Records what is computed from a tensor from now on.

        Trainable variables are watched without it by default.
        """
        for item in nest.flatten(tensor):
            self._tape.watch(_element(item))

    def watched_variables(self) -> tuple[Variable, ...]:
        return tuple(sorted(self._tape.variables(), key=lambda variable: variable.op._id))

    @contextlib.contextmanager
    def _differentiating(self) -> Iterator[Differentiate]:
        if self._spent:
            raise RuntimeError(f"Only a persistent tape gives gradients more than once (at {user_line()})")
        self._spent = not self._persistent
        if self._spent:
            self._tape.stop()
        try:
            yield self._tape.differentiator()
        finally:
            if self._spent:
                self._tape.release()

    def gradient(
        self, target: Any, sources: Any, output_gradients: Any = None, unconnected_gradients: Any = "none"
    ) -> Any:
        """The gradients of the sum of `target`, in the structure of `sources`, with None where it does not
        depend on one.

        A tape allows one call unless it is `persistent`.
        """
        ys, xs = list(map(_target, nest.flatten(target))), list(map(_element, nest.flatten(sources)))
        cotangents = [None] * len(ys) if output_gradients is None else nest.flatten(output_gradients)
        with self._differentiating() as differentiate:
            return _packed(sources, differentiate(ys, xs, cotangents), unconnected_gradients)

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        y, xs = _target(target), map(_element, nest.flatten(sources))
        with self._differentiating() as confined:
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
        y, x = _target(target), _element(source)
        y.shape.with_rank_at_least(2)[0].assert_is_compatible_with(x.shape.with_rank_at_least(2)[0])
        inner = shape_of(y)[1:]

        def of_all_examples(example: Tensor, x: Tensor, g: Tensor | None) -> Any:
            return confined([y], [x], [g if g is None else raw.BroadcastTo(g, shape_of(y))])[0]

        with self._differentiating() as confined:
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
