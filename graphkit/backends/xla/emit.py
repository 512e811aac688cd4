"""Turns a specialized, pure Function into JAX operations. Every decision has been made by then."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from graphkit.backends.lists import DeviceList, PaddedList, type_of
from graphkit.backends.xla import symbols
from graphkit.backends.xla.failures import NO_FAILURE
from graphkit.backends.xla.namespace import XlaBackend
from graphkit.backends.xla.registry import GPUS
from graphkit.compiler import kernels
from graphkit.compiler.ir import Constant, Function, ListType, Node, Type, Undefined, Value, is_fixed
from graphkit.compiler.primitives import COND, POLL, WHILE
from graphkit.graph import evaluation
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.registry import Array, positions

Traced = Any
"""A JAX array or tracer, a NumPy array, or a DeviceList of those."""


def build(type: Type, leaf: Callable[[Any, np.dtype], Traced], outer: tuple[Any, ...] = ()) -> Traced:
    """A value of a type, with more leading axes, from a function of each array's shape and dtype."""
    if not isinstance(type, ListType):
        return leaf((*outer, *(type.shape or ())), type.dtype.numpy)
    outer = (*outer, type.length)
    buffer = type.element and build(type.element, leaf, outer)
    return (PaddedList if type.padded else DeviceList)(buffer, leaf(outer, np.dtype(bool)))


def _conformed(x: Traced, type: Type) -> Traced:
    """A value with the buffers that its type has and it does not have yet."""
    if isinstance(x, DeviceList) and type_of(x) != type:
        return build(type, jnp.zeros)._replace(written=x.written)
    return x


def _respelled(x: Traced, type: Type) -> Traced:
    """A value with its open sizes as its type spells them."""
    if is_fixed(type.shape) and not any(map(symbols.has_open_sizes, jax.tree.leaves(x))):
        return x
    return jax.tree.map(lambda x, like: symbols.refitted(x, like.shape), x, build(type, jax.ShapeDtypeStruct))


def _as_traced(constant: Constant) -> Traced:
    array = constant.array
    if array.dtype.hasobject:
        return array if constant.dtype.kind == "S" else symbols.as_array(array, constant.dtype.numpy)
    if array.size > 1 and not any(array.strides):
        return jnp.broadcast_to(array.flat[0], array.shape)
    return jnp.asarray(array)


def _typed(x: Traced, dtype: np.dtype) -> Traced:
    if isinstance(x, DeviceList):
        return x
    if not isinstance(x, jax.Array):
        return jnp.asarray(x, dtype)
    return x if x.dtype == dtype and not x.weak_type else jax.lax.convert_element_type(x, dtype)


def _with_gradient_of(node: Node, x: Traced) -> Traced:
    """Keep JAX from differentiating what TensorFlow does not, or does by a rule of the user's."""
    if isinstance(x, DeviceList):
        return x
    if not node.has_custom_gradient:
        return jax.lax.stop_gradient(x) if node.op.grad is None else x

    def refuse(primals: object, tangents: object) -> tuple[Array, Array]:
        name, _, source = node.origin
        raise UnsupportedError(f"JAX cannot apply the custom gradient of '{name}'", source)

    same: jax.custom_jvp[Array] = jax.custom_jvp(lambda y: y)
    same.defjvp(refuse)
    return same(x)


class Emitter:
    def __init__(self, xp: XlaBackend) -> None:
        self.xp = xp
        self._values: dict[Value, Traced] = {}

    def call(self, function: Function, args: Sequence[Traced]) -> list[Traced]:
        """The results of a function or a region. That of an `Undefined` is None."""
        self._values.update(zip(function.params, args, strict=True))
        for node in function.nodes:
            self.xp.origin, self.xp.is_in_update = node.origin, bool(node.unit and node.unit[0] == "update")
            try:
                with jax.named_scope(node.origin.name):
                    found = self._control(node) if node.regions else self._checked(node)
            except Exception as error:
                raise kernels.blame(error, node.origin)  # noqa: B904 `blame` sets the cause.
            self._values.update(zip(node.outputs, found, strict=True))
        return [None if isinstance(value, Undefined) else self._operand(value) for value in function.results]

    def apply(self, node: Node, args: Sequence[Traced]) -> list[Traced]:
        """The outputs of a node without regions, given its inputs other than the constants."""
        given, op = iter(args), node.op
        in_numpy = {*node.static_inputs, *positions(op.constant_if_known, len(node.inputs))}
        inputs = [
            next(given)
            if not isinstance(value, Constant)
            else value.array
            if i in node.static_inputs or (i in in_numpy and not symbols.holds_symbols(value.array))
            else _as_traced(value)
            for i, value in enumerate(node.inputs)
        ]
        found = evaluation.as_outputs(self.xp.apply(op, inputs, node.attrs), len(node.outputs))
        found = [_typed(x, value.dtype.numpy) for x, value in zip(found, node.outputs)]
        return [_with_gradient_of(node, x) for x in found] if self.xp.differentiable else found

    def _checked(self, node: Node) -> list[Traced]:
        found = self.apply(node, [self._values[v] for v in node.inputs if not isinstance(v, Constant)])
        if self.xp.platform == "export":
            found = [_respelled(x, value.type) for x, value in zip(found, node.outputs)]
        for x, value in zip(found, node.outputs):
            if is_fixed(value.type.shape) and not isinstance(x, DeviceList) and x.shape != value.type.shape:
                raise AssertionError(f"The kernel gave the shape {x.shape}, and the rule {value.type.shape}")
        return found

    def _operand(self, value: Value) -> Traced:
        return _as_traced(value) if isinstance(value, Constant) else self._values[value]

    def _control(self, node: Node) -> list[Traced]:
        assert node.op is COND or node.op is WHILE
        try:
            return self._branch(node) if node.op is COND else self._loop(node)
        except Exception as error:
            # The host runs only the branch taken and the turns made, so there the fault may not arise.
            raise kernels.NeedsHost(str(error)) if kernels.is_users(error) else error from error.__cause__

    @contextlib.contextmanager
    def _inside(self, failure: Traced) -> Iterator[None]:
        """For one of JAX's regions, out of which a failure can only come as a result."""
        before, self.xp.failure = self.xp.failure, failure
        try:
            yield
        finally:
            self.xp.failure = before

    @property
    def _failure(self) -> Traced:
        return NO_FAILURE if self.xp.failure is None else self.xp.failure

    def _branch(self, node: Node) -> list[Traced]:
        xp, checks, types = self.xp, len(self.xp.checks), [value.type for value in node.outputs]

        def branch(name: str) -> tuple[list[Traced], Traced]:
            with self._inside(xp.failure):
                pairs = zip(self.call(node.regions[name], ()), types)
                return [
                    build(t, jnp.zeros) if x is None else _conformed(x, t) for x, t in pairs
                ], self._failure

        predicate = self._operand(node.inputs[0]).reshape(())
        found, failure = jax.lax.cond(predicate, lambda: branch("then_branch"), lambda: branch("else_branch"))
        if len(xp.checks) > checks:
            xp.failure = failure
        return found

    def _loop(self, node: Node) -> list[Traced]:
        xp, bound, exact, size = self.xp, node.attrs["bound"], node.attrs["exact"], len(node.inputs)
        cond, body = node.regions["cond"], node.regions["body"]
        types, tape_types = (
            [value.type for value in body.params],
            [value.type for value in node.outputs[size + 1 :]],
        )

        def tested(values: list[Traced]) -> tuple[Traced, list[Traced]]:
            values = list(map(_conformed, values, types))
            if exact:
                return np.True_, values
            going, *changed = self.call(cond, values)
            return going.reshape(()), values[: size - len(changed)] + changed

        # A GPU must tell the host whether to go on, unless XLA can count the turns. So there a counted loop
        # takes all of them, and is told of a failure so that it writes nothing more. Others stop at one.
        is_counted = exact and xp.platform in GPUS and not any(inner.op is POLL for inner in node.walk())

        def turn(values: list[Traced], failure: Traced) -> tuple[Traced, list[Traced], list[Traced], Traced]:
            with self._inside(failure):
                found = self.call(body, values)
                return *tested(found[:size]), found[size:], self._failure

        going, initial = tested(list(map(self._operand, node.inputs)))
        # Traced ahead of the loop, to learn whether it can fail. JAX keeps that trace for the loop itself.
        checks, staged = len(xp.checks), jax.jit(turn, inline=True)
        is_told = is_counted and xp.failure is not None
        jax.eval_shape(staged, initial, NO_FAILURE if is_told else None)
        can_fail = len(xp.checks) > checks
        stops_early = (xp.failure is not None or can_fail) and not is_counted
        if is_counted and can_fail and not is_told:  # It is traced again, with the earlier turns' failure.
            is_told, xp.checks[checks:] = True, []

        def keep_going(carry: tuple[Traced, ...]) -> Traced:
            count, going, failure = carry[:3]
            going = count < bound if exact else going
            return going & (failure[0] == 0) if stops_early else going

        def step(carry: tuple[Traced, ...]) -> tuple[Traced, ...]:
            count, _, failure, values, tapes = carry
            going, values, taped, failed = staged(values, failure if is_told else None)
            tapes = jax.tree.map(lambda tape, x: symbols.with_row(tape, x, count), tapes, taped)
            return count + 1, going, failed if can_fail else failure, values, tapes

        tapes = [build(type, jnp.zeros) for type in tape_types]
        carry = np.int32(0), going, self._failure, initial, [tape.buffer for tape in tapes]
        if xp.differentiable and bound is not None:  # JAX differentiates a scan, but not a while loop.
            masked = lambda carry, _: (jax.lax.cond(keep_going(carry), step, lambda same: same, carry), None)
            carry, _ = jax.lax.scan(masked, carry, length=bound)
        else:
            carry = jax.lax.while_loop(keep_going, step, carry)
        count, _, failure, values, buffers = carry
        if can_fail:
            xp.failure = failure
        return [*values, count, *(type(tape)(x, jnp.ones(bound, bool)) for tape, x in zip(tapes, buffers))]
