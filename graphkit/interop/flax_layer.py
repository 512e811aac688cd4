"""`graphkit.from_flax`: a Flax module as a layer of a graph."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np
from flax import nnx

from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.convert import is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, name_scope
from graphkit.interop.calls import call_jax
from graphkit.v1.state.scopes import get_variable, variable_scope
from graphkit.v1.tensors.control_flow import smart_cond


def _is_key(value: Any) -> bool:
    return jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key)


def _bits(value: Any) -> Any:
    return jax.random.key_data(value) if _is_key(value) else value


class FlaxLayer:
    """A Flax NNX module as a layer of a graph, which `from_flax` makes.

    Calling it builds nodes. Every call shares `variables`, which a Saver holds like any others.
    """

    def __init__(self, module: nnx.Module, name: str | None) -> None:
        self._module = nnx.clone(module)
        state = nnx.state(self._module)
        self._structure = jax.tree.structure(state)
        self._first = jax.tree.leaves(state)
        with variable_scope(name, type(module).__name__) as scope:
            self.name = scope.name
            self.variables = [
                get_variable(
                    "/".join(map(str, path)),
                    initializer=np.asarray(_bits(value)),
                    trainable=isinstance(held, nnx.Param),
                )
                for (path, held), value in zip(nnx.to_flat_state(state), self._first, strict=True)
            ]

    @property
    def trainable_variables(self) -> list[Any]:
        """The variables that optimizers update, without statistics and counters."""
        return [variable for variable in self.variables if variable.trainable]

    def __call__(self, *args: Any, training: Any = None, **kwargs: Any) -> Any:
        """Builds the nodes that apply the module to tensors, and gives their outputs.

        `training` is a bool or a bool tensor, for the module's `train()` or `eval()`; None keeps its mode.

        State that the module changes, such as statistics and random counters, is updated whenever an
        output is computed.
        """
        with name_scope(self.name.rpartition("/")[2]):
            if training is None:
                return self._call(args, kwargs, None)
            return smart_cond(
                training, lambda: self._call(args, kwargs, True), lambda: self._call(args, kwargs, False)
            )

    def _call(self, args: Any, kwargs: Any, training: bool | None) -> Any:
        module = nnx.clone(self._module)
        if training is not None:
            module.train() if training else module.eval()
        definition, leaves = nnx.graphdef(module), nest.flatten((args, kwargs))
        symbolic = {i: leaf for i, leaf in enumerate(leaves) if is_symbolic(leaf)}

        def apply(arrays: list[Any], inputs: dict[int, Any]) -> Any:
            before = [
                jax.random.wrap_key_data(x, impl=jax.random.key_impl(first)) if _is_key(first) else x
                for x, first in zip(arrays, self._first)
            ]
            live = nnx.merge(definition, jax.tree.unflatten(self._structure, before), copy=True)
            given, named = nest.pack_sequence_as(
                (args, kwargs), [inputs.get(i, x) for i, x in enumerate(leaves)]
            )
            outputs = live(*given, **named)
            after = jax.tree.leaves(nnx.state(live))
            return outputs, {
                i: _bits(new).astype(arrays[i].dtype) for i, new in enumerate(after) if new is not before[i]
            }

        # The gradient must see the state that the call saw, and not the state after its updates.
        state = [v if v.trainable else raw.Identity(v) for v in self.variables]
        outputs, changed = call_jax(apply, state, symbolic)
        with control_dependencies([self.variables[i].assign(value) for i, value in changed.items()]):
            return jax.tree.map(raw.Identity, outputs)


def from_flax(module: nnx.Module, name: str | None = None) -> FlaxLayer:
    """Wraps a Flax NNX module as a layer to call on tensors, and to train with any optimizer.

    A layer with variables that start from the module's state, named by their paths in it.
    """
    if not isinstance(module, nnx.Module):
        raise TypeError(
            f"from_flax takes a flax.nnx.Module, not {type(module).__name__}; "
            f"wrap a Linen module in nnx.bridge.ToNNX (at {user_line()})"
        )
    return FlaxLayer(module, name)
