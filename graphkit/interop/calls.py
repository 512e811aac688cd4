"""A JAX function as a node of a graph."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax

from graphkit.graph import dtypes, shapes
from graphkit.graph.build import node
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.registry import Spec

_STAND_INS = (120, 240)  # For unknown sizes. An output's size is known if both give the same.


def call_jax(function: Callable[..., Any], *args: Any) -> Any:
    """Apply a pure function to pytrees of tensors, and give its result as a pytree of tensors."""
    leaves, structure = jax.tree.flatten(args)
    rebuilt = functools.partial(jax.tree.unflatten, structure)
    tensors = [convert_to_tensor(leaf) for leaf in leaves]
    if unranked := [tensor.name for tensor in tensors if tensor.spec.shape is None]:
        raise ValueError(f"JAX needs to know the rank of {unranked}; use set_shape (at {user_line()})")

    def result_for(size: int) -> Any:
        specs = [
            jax.ShapeDtypeStruct([size if n is None else n for n in t.shape.as_list()], t.dtype.numpy)
            for t in tensors
        ]
        with jax.enable_x64(any(t.dtype.size == 8 for t in tensors)):
            return jax.eval_shape(function, *rebuilt(specs))

    first = result_for(_STAND_INS[0])
    second = (
        first if all(tensor.shape.is_fully_defined() for tensor in tensors) else result_for(_STAND_INS[1])
    )
    outputs = tuple(
        Spec(dtypes.as_dtype(a.dtype), shapes.common(a.shape, b.shape))
        for a, b in zip(jax.tree.leaves(first), jax.tree.leaves(second))
    )
    flat = lambda *arrays: jax.tree.leaves(function(*rebuilt(arrays)))
    return jax.tree.unflatten(
        jax.tree.structure(first), node("JaxCall", tensors, function=flat, outputs=outputs).outputs
    )
