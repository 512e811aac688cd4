"""TensorFlow's update ops (ApplyAdam, SparseApplyAdagrad ...) as functions over the formulas."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export_as
from graphkit.v1.state.assignments import op_of, target
from graphkit.v1.tensors.arrays import cast
from graphkit.v1.train import formulas

_ADAM = "beta1_power beta2_power lr beta1 beta2 epsilon grad"
_RMS = "lr rho momentum epsilon grad"
_DA = "grad lr l1 l2 global_step"

# The op's name after "Apply": its formula, the slots after `var`, and its other inputs.
_OPS: dict[str, tuple[Callable[..., formulas.Formula], str, str]] = {
    "GradientDescent": (formulas.gradient_descent, "", "alpha delta"),
    "Momentum": (formulas.momentum, "accum", "lr grad momentum"),
    "KerasMomentum": (formulas.keras_momentum, "accum", "lr grad momentum"),
    "Adagrad": (formulas.adagrad, "accum", "lr grad"),
    "AdagradV2": (formulas.adagrad, "accum", "lr epsilon grad"),
    "Adadelta": (formulas.adadelta, "accum accum_update", "lr rho epsilon grad"),
    "RMSProp": (formulas.rms_prop, "ms mom", _RMS),
    "CenteredRMSProp": (formulas.rms_prop, "mg ms mom", _RMS),
    "Adam": (formulas.adam, "m v", _ADAM),
    "AdamWithAmsgrad": (formulas.adam, "m v vhat", _ADAM),
    "AdaMax": (formulas.ada_max, "m v", "beta1_power lr beta1 beta2 epsilon grad"),
    "AddSign": (formulas.add_sign, "m", "lr alpha sign_decay beta grad"),
    "PowerSign": (formulas.power_sign, "m", "lr logbase sign_decay beta grad"),
    "ProximalGradientDescent": (formulas.proximal_gradient_descent, "", "alpha l1 l2 delta"),
    "ProximalAdagrad": (formulas.proximal_adagrad, "accum", "lr l1 l2 grad"),
    "AdagradDA": (formulas.adagrad_da, "gradient_accumulator gradient_squared_accumulator", _DA),
    "Ftrl": (formulas.ftrl, "accum linear", "grad lr l1 l2 lr_power"),
    "FtrlV2": (formulas.ftrl, "accum linear", "grad lr l1 l2 l2_shrinkage lr_power"),
}
_DENSE_ONLY = {"GradientDescent", "Adam", "AdamWithAmsgrad", "AdaMax", "AddSign", "PowerSign"}

UPDATES: dict[str, Callable[..., Any]] = {}
"""By op type, the function of the op's inputs and then its attributes."""


def scalar(value: Any, var: Any, label: str) -> Tensor:
    """A hyperparameter in a variable's dtype."""
    dtype = var.dtype.base_dtype
    tensor = convert_to_tensor(value, preferred_dtype=dtype)
    if tensor.spec.rank:
        raise ValueError(f"{label} must be a scalar, but has the shape {tensor.shape} (at {user_line()})")
    return cast(tensor, dtype)


def _define(family: str, sparse: bool, resource: bool) -> None:
    make, slots, others = _OPS[family]
    kind = f"{'Resource' * resource}{'Sparse' * sparse}Apply{family}"
    inputs = (
        f"var {slots} {re.sub('grad$|grad |delta', 'grad indices ', others) if sparse else others}".split()
    )
    flags = {
        key: p.default for key, p in inspect.signature(make).parameters.items() if type(p.default) is bool
    }
    defaults = {**dict.fromkeys(inputs, inspect.Parameter.empty), "use_locking": False, **flags, "name": None}
    signature = inspect.Signature(
        [
            inspect.Parameter(key, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=d)
            for key, d in defaults.items()
        ]
    )

    def update(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        written = [target(given.pop(key)) for key in ("var", *slots.split())]
        gradient = [given.pop(key) for key in ("grad", "delta", "indices") if key in given]
        given.pop("use_locking", None)
        with name_scope(given.pop("name", None), kind, written):
            scalars = {
                key: scalar(value, written[0], key) for key, value in given.items() if key not in flags
            }
            apply: Any = formulas.apply_sparse if sparse else formulas.apply_dense
            result = apply(make(**{**given, **scalars}), *gradient, *written)
        return op_of(result) if resource else result

    label = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=RMS)", "_", kind).lower()
    vars(update)["__signature__"] = signature
    UPDATES[kind] = export_as(f"python.training.training_ops.{label}", update)


for _family in _OPS:
    for _resource in (False, True):
        _define(_family, False, _resource)
        if _family not in _DENSE_ONLY:
            _define(_family, True, _resource)
