"""`graphkit.OptaxOptimizer`: any Optax transformation as a `tf.train.Optimizer`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import jax
import optax

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import graph_of, init_scope, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation
from graphkit.interop.calls import call_jax
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.train.optimizer import Optimizer


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


class OptaxOptimizer(Optimizer):
    """A `tf.train.Optimizer` whose steps come from an Optax transformation, such as `optax.adam(1e-3)`.

    The transformation sees a dict from each variable's name to its value; sparse gradients become dense.

    Its state is variables, named `NAME/PATH` by their place in it, so a Saver holds them.
    """

    def __init__(self, transformation: optax.GradientTransformation, name: str = "Optax") -> None:
        if not (hasattr(transformation, "init") and hasattr(transformation, "update")):
            raise TypeError(
                f"Expected an Optax transformation such as optax.adam(0.1), not {transformation!r} (at "
                f"{user_line()})"
            )
        super().__init__(False, name)
        self._transformation = transformation
        self._states: dict[frozenset[Variable], tuple[Any, Any]] = {}

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        """An op that takes one step of the transformation for all the pairs that have a gradient.

        It adds 1 to `global_step` if that is given.
        """
        pairs = [(grad, variable) for grad, variable in grads_and_vars if grad is not None]
        if not pairs:
            raise ValueError(f"No gradients provided for any variable (at {user_line()})")
        params = {variable.op.name: variable for _, variable in pairs}
        graph = graph_of(params.values())
        with graph.as_default():
            state, layout = self._state(params)

            def step(grads: Any, state: Any, params: Any) -> Any:
                state = jax.tree.map(
                    lambda x, like: jax.random.wrap_key_data(x) if _is_key(like) else x, state, layout
                )
                updates, following = self._transformation.update(grads, state, params)
                following = jax.tree.map(
                    lambda new, old: new if _is_key(old) else new.astype(old.dtype), following, state
                )
                return optax.apply_updates(params, updates), _without_keys(following)

            with name_scope(name, self._name) as scope:
                grads = {variable.op.name: convert_to_tensor(grad) for grad, variable in pairs}
                values = jax.tree.leaves(call_jax(step, grads, state, params))
                writes = [
                    variable.assign(variable.constraint(value) if variable.constraint else value)
                    for variable, value in zip(jax.tree.leaves((params, state)), values, strict=True)
                ]
                with graph.control_dependencies(writes):
                    done = group([] if global_step is None else global_step.assign_add(1), name=scope)
        graph.add_to_collection(GraphKeys.TRAIN_OP, done)
        return done

    def _state(self, params: dict[str, Variable]) -> tuple[Any, Any]:
        """The state for these variables, as variables and as shapes."""
        key = frozenset(params.values())
        if key not in self._states:
            with init_scope(), name_scope(None), name_scope(self._name):
                first = {name: variable.initial_value for name, variable in params.items()}
                values = call_jax(lambda params: _without_keys(self._transformation.init(params)), first)
                state = jax.tree.map_with_path(
                    lambda path, value: Variable(
                        value,
                        trainable=False,
                        name=jax.tree_util.keystr(path, simple=True, separator="/") or "state",
                    ),
                    values,
                )
            specs = {
                name: jax.ShapeDtypeStruct(v.shape.as_list(), v.dtype.numpy) for name, v in params.items()
            }
            self._states[key] = state, jax.eval_shape(self._transformation.init, specs)
            self._non_slot_dict.update({variable: variable for variable in jax.tree.leaves(state)})
        return self._states[key]


def _without_keys(state: Any) -> Any:
    return jax.tree.map(
        lambda leaf: jax.random.key_data(leaf) if _is_key(jax.numpy.asarray(leaf)) else leaf, state
    )
