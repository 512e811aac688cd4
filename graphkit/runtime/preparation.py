"""Keeps what a program makes of its weights alone, such as packed filters, until those weights change."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from graphkit.backends.native import library
from graphkit.compiler import kernels, structure
from graphkit.compiler.ir import Constant, Function, Node, Value
from graphkit.compiler.native import PACK
from graphkit.runtime.store import Store


class _Kept(NamedTuple):
    array: jax.Array
    sources: list[weakref.ref[object]]  # An array never changes, so a new value is another object.


class _Recipe(NamedTuple):
    """How a value follows from the weights."""

    key: bytes  # The same in every program of the session.
    params: dict[Value, None]
    nodes: dict[Node, None]  # In an order in which they can run.


def _digest(*description: object) -> bytes:
    return hashlib.sha256(repr(description).encode()).digest()


def _recipes(function: Function, weights: Sequence[Value]) -> list[_Recipe]:
    known = {
        param: _Recipe(
            _digest(id(w.array) if isinstance(w, Constant) else w.name, param.type), {param: None}, {}
        )
        for param, w in zip(function.params, weights, strict=True)
    }
    for node in function.nodes:
        operands = [
            _Recipe(_digest(structure.of_array(x.array)), {}, {}) if isinstance(x, Constant) else known[x]
            for x in node.inputs
        ]
        operation = node.attrs["packing"].layout if node.op is PACK else structure.of_operation(node)
        known[node.outputs[0]] = _Recipe(
            _digest(operation, *(operand.key for operand in operands)),
            {param: None for operand in operands for param in operand.params},
            {earlier: None for operand in operands for earlier in operand.nodes} | {node: None},
        )
    return [known[value] for value in function.results]


def _computed(nodes: Iterable[Node], values: dict[Value, np.ndarray]) -> np.ndarray:
    """The last node's result."""
    for node in nodes:
        operands = [x.array if isinstance(x, Constant) else values[x] for x in node.inputs]
        try:
            values[node.outputs[0]] = result = kernels.evaluate(node, operands, library.NUMPY)[0]
        except Exception as error:
            raise kernels.blame(error, node.origin)  # noqa: B904 `blame` sets the cause.
    return result


class Preparer:
    """All programs of a session share the results."""

    def __init__(
        self,
        function: Function,
        weights: Sequence[Value],
        store: Store,
        put: Callable[[np.ndarray], jax.Array],
    ) -> None:
        """`weights` are the session's variables and constants that the function's parameters stand for."""
        self._params, self._store, self._put = function.params, store, put
        self._recipes = _recipes(function, weights) if function.results else []
        self._constants = {p: w.array for p, w in zip(function.params, weights) if isinstance(w, Constant)}

    def results(self, weights: Sequence[jax.Array]) -> list[jax.Array]:
        """For the current values of the weights."""
        given = {**dict(zip(self._params, weights)), **self._constants} if self._recipes else {}
        found = []
        for key, params, nodes in self._recipes:
            sources, kept = [given[param] for param in params], self._store.prepared.get(key)
            if kept is None or any(old() is not new for old, new in zip(kept.sources, sources)):
                array = self._put(_computed(nodes, dict(zip(params, map(np.asarray, sources)))))
                kept = self._store.prepared[key] = _Kept(array, list(map(weakref.ref, sources)))
            found.append(kept.array)
        return found
