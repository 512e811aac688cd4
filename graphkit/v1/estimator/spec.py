"""What a model function gives back."""

from __future__ import annotations

import collections
from collections.abc import Iterable
from typing import Any, Self

from graphkit.graph import nest
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Operand, Operation
from graphkit.v1.api import export, export_value
from graphkit.v1.estimator import signatures
from graphkit.v1.monitoring.preparation import Scaffold
from graphkit.v1.monitoring.protocol import SessionRunHook

LOSS_METRIC_KEY = export_value("python.estimator.model_fn.LOSS_METRIC_KEY", "loss")


@export("estimator.ModeKeys")
class ModeKeys:
    """The values of a `model_fn`'s `mode`: `TRAIN`, `EVAL` and `PREDICT`."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


def checked(items: Iterable[Any] | None, kind: type = SessionRunHook) -> list[Any]:
    """Hooks, or the like, as a list."""
    found = list(items or ())
    for item in found:
        if not isinstance(item, kind):
            raise TypeError(f"Expected a {kind.__name__}, got {item!r} (at {user_line()})")
    return found


def _require_nodes(what: str, values: Iterable[Any]) -> None:
    for value in values:
        if not isinstance(value, (Operand, Operation, SparseTensor)):
            raise TypeError(f"{what} must be made of tensors or ops, not {value!r:.200} (at {user_line()})")
        if getattr(value, "graph", None) is not get_default_graph():
            raise ValueError(
                f"{what} holds {value!r}, which is from another graph. Build everything inside "
                f"the input function and the model function (at {user_line()})"
            )


def _metric_nodes(key: str, metric: Any) -> list[Any]:
    if hasattr(metric, "update_state"):
        if not metric.updates:
            raise ValueError(f"Call update_state on the metric '{key}' first (at {user_line()})")
        return list(metric.updates)
    if not isinstance(metric, tuple) or len(metric) != 2:
        raise TypeError(
            f"The metric '{key}' must be a (value, update) tuple, not {metric!r} (at {user_line()})"
        )
    return nest.flatten(metric)


_Fields = collections.namedtuple(
    "_Fields",
    "mode predictions loss train_op eval_metric_ops export_outputs training_chief_hooks training_hooks "
    "scaffold evaluation_hooks prediction_hooks",
)
_REQUIRED = {
    ModeKeys.TRAIN: ("loss", "train_op"),
    ModeKeys.EVAL: ("loss",),
    ModeKeys.PREDICT: ("predictions",),
}


@export("estimator.EstimatorSpec")
class EstimatorSpec(_Fields):
    """What a `model_fn` returns.

    Training needs `loss` and `train_op`, evaluation `loss`, and prediction `predictions`.
    """

    def __new__(
        cls,
        mode: str,
        predictions: Any = None,
        loss: Any = None,
        train_op: Any = None,
        eval_metric_ops: Any = None,
        export_outputs: Any = None,
        training_chief_hooks: Any = None,
        training_hooks: Any = None,
        scaffold: Scaffold | None = None,
        evaluation_hooks: Any = None,
        prediction_hooks: Any = None,
    ) -> Self:
        for key, value in {"predictions": predictions, "loss": loss, "train_op": train_op}.items():
            if value is not None:
                _require_nodes(
                    key, value.values() if key == "predictions" and isinstance(value, dict) else [value]
                )
            elif key in _REQUIRED.get(mode, ()):
                raise ValueError(f"Missing {key}, which the mode '{mode}' needs (at {user_line()})")
        if loss is not None and loss.shape.num_elements() not in (None, 1):
            raise ValueError(f"The loss must be a scalar, but has the shape {loss.shape} (at {user_line()})")
        if not isinstance(eval_metric_ops, dict | None):
            raise TypeError(f"eval_metric_ops must be a dictionary (at {user_line()})")
        for key, metric in (eval_metric_ops or {}).items():
            _require_nodes(f"The metric '{key}'", _metric_nodes(key, metric))
        return super().__new__(
            cls,
            mode,
            {} if predictions is None else predictions,
            loss if loss is None or loss.shape.rank == 0 else raw.Reshape(loss, []),
            train_op,
            eval_metric_ops or {},
            signatures.with_default(export_outputs, predictions)
            if mode == ModeKeys.PREDICT
            else export_outputs,
            tuple(checked(training_chief_hooks)),
            tuple(checked(training_hooks)),
            checked([scaffold or Scaffold()], Scaffold)[0],
            tuple(checked(evaluation_hooks)),
            tuple(checked(prediction_hooks)),
        )
