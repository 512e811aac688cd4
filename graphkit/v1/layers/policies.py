"""Dtype policies: a layer may compute in one dtype and keep its weights in float32."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from graphkit.graph import dtypes
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays

_PUBLIC, _PRIVATE = "keras.mixed_precision.experimental.", "python.keras.mixed_precision.experimental.policy."
_SUFFIX = "_with_float32_vars"
_SPELLINGS = {"infer_float32_vars": "infer" + _SUFFIX, "float32" + _SUFFIX: "float32"}
_MIXED = {"mixed_float16": "float16" + _SUFFIX, "mixed_bfloat16": "bfloat16" + _SUFFIX}


@export(_PUBLIC + "Policy")
class Policy:
    """A dtype that is None is taken from the layer's first input."""

    def __init__(self, name: str, loss_scale: Any = "USE_DEFAULT") -> None:
        if not isinstance(name, str):
            raise TypeError(f"The name of a policy is a string, such as 'float32', not {name!r}")
        self.name = _SPELLINGS.get(name, name)
        spelled = _MIXED.get(name, self.name)
        base = spelled.removesuffix(_SUFFIX)
        try:
            self.compute_dtype = None if base == "infer" else dtypes.as_dtype(base).name
        except TypeError:
            raise ValueError(
                f"There is no policy {name!r}. Give 'infer' or a dtype, alone or followed by {_SUFFIX!r}."
            ) from None
        self.variable_dtype = self.compute_dtype if base == spelled else "float32"
        self.should_cast_variables = self.variable_dtype != self.compute_dtype
        if loss_scale == "USE_DEFAULT":
            loss_scale = "dynamic" if name == "mixed_float16" else None
        if loss_scale:
            from graphkit.v1.train import loss_scales  # Upward: a policy only holds it for the optimizer.

            loss_scale = loss_scales.get(loss_scale)
        self.loss_scale = loss_scale

    def __repr__(self) -> str:
        return f'<Policy "{self.name}", loss_scale={self.loss_scale}>'


_INFER = _global = Policy("infer")


@export(_PUBLIC + "global_policy")
def global_policy() -> Policy:
    return _global


@export(_PUBLIC + "set_policy")
def set_policy(policy: Any) -> None:
    global _global
    chosen = _INFER if policy is None else policy if isinstance(policy, Policy) else Policy(policy)
    if chosen.compute_dtype:
        raise ValueError(
            f"In TensorFlow 1 the global policy is 'infer' or 'infer{_SUFFIX}', not {chosen.name!r}. Give "
            "other policies to layers, as their `dtype`."
        )
    _global = chosen


@export(_PRIVATE + "policy_scope")
@contextlib.contextmanager
def policy_scope(policy: Any) -> Iterator[None]:
    before = _global
    set_policy(policy)
    try:
        yield
    finally:
        set_policy(before)


@contextlib.contextmanager
def weights_cast(layer: Any) -> Iterator[None]:
    """Within the block, a layer's attributes hold its castable weights in its compute dtype."""
    attributes = vars(layer)
    held = {name: value for name, value in attributes.items() if any(value is w for w in layer._castable)}
    attributes.update({name: arrays.cast(value, layer._compute_dtype) for name, value in held.items()})
    try:
        yield
    finally:
        attributes.update(held)
