"""What `contrib.estimator` adds around an Estimator or its optimizer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from graphkit.graph.composite import SparseTensor
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.estimator.estimator import Estimator, call_with
from graphkit.v1.estimator.signatures import DEFAULT_SIGNATURE, PredictOutput
from graphkit.v1.estimator.spec import EstimatorSpec, ModeKeys
from graphkit.v1.tensors.clip import clip_by_global_norm
from graphkit.v1.tensors.sparse import sparse_tensor_to_dense
from graphkit.v1.train.optimizer import Optimizer

_MODULE = "contrib.estimator"


def _dense(key: str, feature: Any, defaults: Mapping[str, Any]) -> Tensor:
    if isinstance(feature, SparseTensor) != (key in defaults):
        raise ValueError(
            f"The feature '{key}' needs an entry in sparse_default_values if, and only if, it is sparse"
        )
    return sparse_tensor_to_dense(feature, defaults[key]) if key in defaults else convert_to_tensor(feature)


@export(f"{_MODULE}.forward_features")
def forward_features(estimator: Estimator, keys: Any = None, sparse_default_values: Any = None) -> Estimator:
    """The same model and folder, whose predictions also hold the named features, or all of them."""
    keys = [keys] if isinstance(keys, str) else keys
    if keys is not None and not (
        isinstance(keys, (list, tuple)) and all(isinstance(key, str) for key in keys)
    ):
        raise TypeError(f"keys must be a string or a list of strings, not {keys!r}")

    def model_fn(features: Any, labels: Any, mode: str, config: Any) -> EstimatorSpec:
        spec = estimator.model_fn(features, labels, mode, config)
        if spec.predictions is None:
            return spec
        if not isinstance(spec.predictions, dict):
            raise ValueError(
                f"Features can only be added to a dictionary of predictions, not {spec.predictions}"
            )
        chosen = list(features if keys is None else keys)
        if unfit := [key for key in chosen if key not in features or key in spec.predictions]:
            raise ValueError(
                f"Cannot forward {unfit}: each must be among the features {sorted(features)}, and not among "
                f"the predictions {sorted(spec.predictions)}"
            )
        forwarded = {key: _dense(key, features[key], sparse_default_values or {}) for key in chosen}
        for name in ("predict", DEFAULT_SIGNATURE):
            if isinstance(output := (spec.export_outputs or {}).get(name), PredictOutput):
                output.outputs.update(forwarded)
        return spec._replace(predictions=spec.predictions | forwarded)

    return Estimator(model_fn, config=estimator.config)


class _Wrapping(Optimizer):
    def __init__(self, optimizer: Optimizer, prefix: str) -> None:
        super().__init__(False, prefix + optimizer.get_name())
        self._optimizer = optimizer

    def compute_gradients(self, *args: Any, **kwargs: Any) -> Any:
        return self._optimizer.compute_gradients(*args, **kwargs)

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        return self._optimizer.apply_gradients(grads_and_vars, global_step, name)

    def get_slot(self, var: Any, name: str) -> Any:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()

    def variables(self) -> list[Any]:
        return self._optimizer.variables()


class _Clipping(_Wrapping):
    def __init__(self, optimizer: Optimizer, clip_norm: Any) -> None:
        super().__init__(optimizer, "ClipByNorm")
        self._clip_norm = clip_norm

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: Any = None, name: str | None = None
    ) -> Any:
        gradients, variables = zip(*grads_and_vars)
        clipped, _ = clip_by_global_norm(gradients, self._clip_norm)
        return super().apply_gradients(list(zip(clipped, variables)), global_step, name)


@export(f"{_MODULE}.clip_gradients_by_norm")
def clip_gradients_by_norm(optimizer: Optimizer, clip_norm: Any) -> Optimizer:
    """An optimizer that limits the norm of all the gradients together before it applies them."""
    return _Clipping(optimizer, clip_norm)


@export(f"{_MODULE}.replicate_model_fn")
def replicate_model_fn(
    model_fn: Callable[..., Any], loss_reduction: str = "weighted_sum_by_nonzero_weights", devices: Any = None
) -> Callable[..., Any]:
    """The model as one tower, on the whole batch."""
    if loss_reduction == "none":
        raise ValueError("loss_reduction must reduce the loss to a scalar")
    if devices is not None and len(devices) > 1:
        raise UnsupportedError(
            "replicate_model_fn takes one device; give RunConfig a MirroredStrategy instead"
        )

    def replicated(features: Any, labels: Any, mode: str, params: Any = None, config: Any = None) -> Any:
        return call_with(model_fn, features=features, labels=labels, mode=mode, params=params, config=config)

    return replicated


@export(f"{_MODULE}.TowerOptimizer")
class TowerOptimizer(_Wrapping):
    """With one tower there is nothing to gather."""

    def __init__(self, optimizer_or_optimizer_fn: Any) -> None:
        given = optimizer_or_optimizer_fn
        super().__init__(given() if callable(given) else given, "")


@export(f"{_MODULE}.call_logit_fn")
def call_logit_fn(logit_fn: Callable[..., Any], features: Any, mode: str, params: Any, config: Any) -> Any:
    logits = call_with(logit_fn, features=features, mode=mode, params=params, config=config)
    named = logits if isinstance(logits, dict) else {"": logits}
    if not all(isinstance(key, str) and isinstance(value, Tensor) for key, value in named.items()):
        raise ValueError(f"A logit function gives a tensor, or tensors by name, and not {logits!r:.300}")
    return logits


@export(f"{_MODULE}.export_saved_model_for_mode")
def export_saved_model_for_mode(
    estimator: Estimator,
    export_dir_base: Any,
    input_receiver_fn: Callable[[], Any],
    assets_extra: Any = None,
    as_text: bool = False,
    checkpoint_path: str | None = None,
    mode: str = ModeKeys.PREDICT,
) -> bytes:
    return estimator.export_saved_model(
        export_dir_base, input_receiver_fn, assets_extra, as_text, checkpoint_path, mode
    )
