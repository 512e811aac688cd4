"""`graphkit.to_flax`: part of a graph as a Flax module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from graphkit.graph.errors import user_line
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Operation, Tensor
from graphkit.interop.function import GraphFunction, named_tensors, tensor_in
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.tools import detaching


class _Model:
    """What a module computes. It holds no arrays, so Flax treats it as static."""

    def __init__(
        self, session: Any, inputs: Any, outputs: Any, training: Any, fixed: Mapping[Any, Any]
    ) -> None:
        graph = session.graph
        self.inputs = named_tensors(graph, inputs, "input")
        self.outputs = named_tensors(graph, outputs, "output")
        self.form = (
            dict
            if isinstance(outputs, Mapping)
            else type(outputs)
            if isinstance(outputs, (list, tuple))
            else None
        )
        settled = {tensor_in(graph, key): value for key, value in fixed.items()}
        self.fixed = {tensor: np.asarray(value, tensor.dtype.numpy) for tensor, value in settled.items()}
        fed, fetches = [*self.inputs.values(), *self.fixed], list(self.outputs.values())
        self.flag = _training_flag(fetches, fed) if training is None else tensor_in(graph, training)
        fed += [self.flag] if self.flag is not None else []
        self.inference = GraphFunction(dict.fromkeys(fed), fetches)
        updates = _updates(graph.get_collection(GraphKeys.UPDATE_OPS), self.inference)
        self.training = GraphFunction(self.inference.inputs, fetches, updates)

    def __deepcopy__(self, memo: Any) -> _Model:
        return self


def _training_flag(fetches: list[Tensor], fed: list[Tensor]) -> Tensor | None:
    """The one bool placeholder that the outputs depend on."""
    seen, pending = set(fetches), list(fetches)
    while pending:
        if (tensor := pending.pop()) not in fed:
            pending += (found := set(tensor.op.inputs) - seen)
            seen |= found
    flags = [t for t in seen if t.op.type.startswith("Placeholder") and t.dtype.is_bool and not t.spec.shape]
    return flags[0] if len(flags) == 1 else None


def _updates(candidates: list[Any], inference: GraphFunction) -> list[Operation]:
    """The update ops that follow from the same inputs, and write variables that the outputs read."""
    found = []
    for op in (getattr(item, "op", item) for item in candidates):
        try:
            if not set(GraphFunction(inference.inputs, [], [op]).variables).isdisjoint(inference.variables):
                found.append(op)
        except ValueError:
            continue  # It belongs to another use of the variables, with placeholders of its own.
    return found


class GraphModule(nnx.Module):
    """Part of a graph as a Flax NNX module, which `to_flax` makes.

    `variables` holds a Param or a BatchStat per TensorFlow variable, under its name.

    The module starts in inference mode. After `train()` it updates its statistics, and draws dropout
    masks from `rngs`.
    """

    def __init__(self, model: _Model, variables: dict[str, Any], rngs: nnx.Rngs) -> None:
        self._model = model
        self.variables = nnx.Dict(variables)
        self.deterministic = True  # `train()` and `eval()` set this.
        if model.training.random_nodes:
            self.rngs = rngs

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """The outputs for inputs given in order or by name, in the mode that `train()` or `eval()` set."""
        model = self._model
        given = dict(zip(model.inputs, args))
        if len(args) + len(kwargs) != len(model.inputs) or (given | kwargs).keys() != model.inputs.keys():
            raise TypeError(f"This module takes the inputs {list(model.inputs)} (at {user_line()})")
        fed = model.fixed | {model.inputs[name]: value for name, value in (given | kwargs).items()}
        mode = (
            not self.deterministic
            if model.flag is None
            else fed.setdefault(model.flag, not self.deterministic)
        )
        is_training = isinstance(mode, jax.Array) or bool(mode)
        function = model.training if is_training else model.inference
        # With no flag, dropout is up to an input such as keep_prob, so every call draws.
        draws = function.random_nodes and (is_training or model.flag is None and not model.fixed)
        size = (len(function.random_nodes), 2)
        words = jax.random.bits(self.rngs.dropout(), size, np.uint32) if draws else np.ones(size, np.uint32)
        with jax.enable_x64(True):
            values: dict[Any, Any] = {t: _typed(value, t) for t, value in fed.items()}
            values |= {v: _typed(self.variables[v.name][...], v) for v in function.variables}
            if function.random_nodes:
                values |= zip(function.random_nodes, jnp.pad(words.astype(np.uint64), [(0, 0), (0, 1)]))
            result = function(values, differentiable=True)
        for variable, value in result.updates.items() if is_training else ():
            self.variables[variable.name][...] = _in_callers_mode(jax.lax.stop_gradient(value))
        outputs = list(map(_in_callers_mode, result.outputs))
        return (
            dict(zip(model.outputs, outputs))
            if model.form is dict
            else model.form(outputs)
            if model.form
            else outputs[0]
        )


def _typed(value: Any, tensor: Tensor) -> Any:
    return (
        value.astype(tensor.dtype.numpy)
        if isinstance(value, jax.Array)
        else np.asarray(value, tensor.dtype.numpy)
    )


def _in_callers_mode(value: Any) -> Any:
    dtype = jax.dtypes.canonicalize_dtype(value.dtype)
    with jax.enable_x64(True):
        return value.astype(dtype)


def to_flax(
    session: Any,
    inputs: Any = None,
    outputs: Any = None,
    *,
    training: Any = None,
    fixed: Mapping[Any, Any] | None = None,
    rngs: nnx.Rngs | None = None,
) -> GraphModule:
    """Turns part of a graph into a Flax NNX module, for `jax.jit`, `jax.grad` and Optax.

    A module, with copies of the variables, from `inputs` to `outputs`: each a tensor, a list or a dict.

    training: the bool placeholder that `train()` and `eval()` set; found by itself if there is only one.
    fixed: values for other placeholders.

    Under eager execution, `to_flax(model)` takes a Keras model, a tf.function or a concrete function.
    `inputs` may describe its inputs, by TensorSpecs or examples.
    """
    if detaching.is_traceable(session):
        if outputs is not None:
            raise ValueError(f"A model or a function is converted with all its outputs (at {user_line()})")
        detached = detaching.Detached()
        signature = detached.add(detaching.signature_of(session, inputs, has_both_phases=True))
        detached.graph.get_collection_ref(GraphKeys.UPDATE_OPS).extend(signature.effects)
        session, inputs, outputs = detached.session, signature.inputs, signature.outputs
        training = signature.training if training is None else inputs[training]
    if inputs is None or outputs is None:
        raise TypeError(f"A module from a session needs inputs and outputs (at {user_line()})")
    session = raw_session(session)
    model = _Model(session, inputs, outputs, training, fixed or {})
    trainable = {v._as_graph_element() for v in session.graph.get_collection(GraphKeys.TRAINABLE_VARIABLES)}
    variables = {
        variable.name: (nnx.Param if variable in trainable else nnx.BatchStat)(jnp.array(value))
        for variable, value in zip(model.training.variables, session.snapshot(model.training.variables))
    }
    return GraphModule(model, variables, nnx.Rngs(0) if rngs is None else rngs)
