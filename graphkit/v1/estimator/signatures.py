"""What an exported Estimator receives and what it answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.composite import SparseTensor
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Operand, Tensor
from graphkit.v1.api import export
from graphkit.v1.data.parsing import parse_example
from graphkit.v1.platform import logging
from graphkit.v1.saving.saved_model import signatures

DEFAULT_SIGNATURE = "serving_default"


def _named(tensors: Any, default_key: str, what: str) -> dict[Any, Any]:
    """One tensor or a dictionary of them, as a dictionary."""
    named = tensors if isinstance(tensors, dict) else {default_key: tensors}
    for key, tensor in named.items():
        if not isinstance(tensor, (Operand, SparseTensor)):
            raise ValueError(f"{what} '{key}' must be a tensor, not {tensor!r:.200} (at {user_line()})")
    return named


def _only_string(receiver_tensors: Mapping[str, Any]) -> Any:
    if [tensor.dtype for tensor in receiver_tensors.values()] != [dtypes.string]:
        raise ValueError("it takes exactly one input, of serialized examples")
    return next(iter(receiver_tensors.values()))


def _require_kind(tensor: Any, kind: str, requirement: str) -> None:
    if not isinstance(tensor, Tensor) or tensor.dtype.kind != kind:
        raise ValueError(f"{requirement}, not {tensor!r:.200} (at {user_line()})")


@export("estimator.export.ExportOutput")
class ExportOutput:
    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        """Raises ValueError if this kind of signature cannot have those inputs."""
        raise NotImplementedError(f"{type(self).__name__} must define as_signature_def")


@export("estimator.export.PredictOutput")
class PredictOutput(ExportOutput):
    def __init__(self, outputs: Any) -> None:
        named = _named(outputs, "output", "The prediction")
        self.outputs = {
            "/".join(key) if isinstance(key, tuple) else key: value for key, value in named.items()
        }

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return signatures.predict_signature_def(receiver_tensors, self.outputs)


@export("estimator.export.ClassificationOutput")
class ClassificationOutput(ExportOutput):
    def __init__(self, scores: Any = None, classes: Any = None) -> None:
        if scores is not None or classes is None:
            _require_kind(scores, "f", "Scores must be a floating point tensor")
        if classes is not None:
            _require_kind(classes, "S", "Classes must be a string tensor")
        self.scores, self.classes = scores, classes

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return signatures.classification_signature_def(
            _only_string(receiver_tensors), self.classes, self.scores
        )


@export("estimator.export.RegressionOutput")
class RegressionOutput(ExportOutput):
    def __init__(self, value: Any) -> None:
        _require_kind(value, "f", "A regression's value must be a floating point tensor")
        self.value = value

    def as_signature_def(self, receiver_tensors: Mapping[str, Any]) -> Any:
        return signatures.regression_signature_def(_only_string(receiver_tensors), self.value)


@export("estimator.export.TensorServingInputReceiver")
class TensorServingInputReceiver:
    """The tensors that a server feeds, and the features made of them, which the model gets as they are."""

    def __init__(
        self, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None
    ) -> None:
        _named(features, "feature", "The feature")
        self.features = features
        self.receiver_tensors = _named(receiver_tensors, "input", "The receiver")
        self.receiver_tensors_alternatives = receiver_tensors_alternatives and {
            key: _named(tensors, "input", "The receiver")
            for key, tensors in receiver_tensors_alternatives.items()
        }


@export("estimator.export.ServingInputReceiver")
class ServingInputReceiver(TensorServingInputReceiver):
    """A receiver whose features are always a dictionary."""

    def __init__(
        self, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None
    ) -> None:
        super().__init__(
            _named(features, "feature", "The feature"), receiver_tensors, receiver_tensors_alternatives
        )


@export("estimator.export.build_raw_serving_input_receiver_fn")
def build_raw_serving_input_receiver_fn(
    features: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    def like(tensor: Any) -> Any:
        shape = (default_batch_size, *tensor.shape.as_list()[1:])
        return raw.Placeholder(dtype=tensor.dtype, shape=shape, name=tensor.op.name)

    def receiver() -> ServingInputReceiver:
        fed = {key: like(tensor) for key, tensor in features.items()}
        return ServingInputReceiver(fed, dict(fed))

    return receiver


@export("estimator.export.build_parsing_serving_input_receiver_fn")
def build_parsing_serving_input_receiver_fn(
    feature_spec: Mapping[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    def receiver() -> ServingInputReceiver:
        examples = raw.Placeholder(
            dtype=dtypes.string, shape=(default_batch_size,), name="input_example_tensor"
        )
        return ServingInputReceiver(parse_example(examples, feature_spec), {"examples": examples})

    return receiver


def with_default(export_outputs: Any, predictions: Any) -> dict[str, ExportOutput]:
    """A model's export outputs, checked, and with the default one among them."""
    outputs = {DEFAULT_SIGNATURE: PredictOutput(predictions)} if export_outputs is None else export_outputs
    if not isinstance(outputs, dict) or not all(
        isinstance(value, ExportOutput) for value in outputs.values()
    ):
        raise TypeError(f"export_outputs must be a dictionary of ExportOutput objects (at {user_line()})")
    if DEFAULT_SIGNATURE not in outputs and len(outputs) != 1:
        raise ValueError(f"One of the export_outputs must be named '{DEFAULT_SIGNATURE}' (at {user_line()})")
    return {DEFAULT_SIGNATURE: next(iter(outputs.values())), **outputs}


def signature_defs(
    receiver: TensorServingInputReceiver, outputs: Mapping[str, ExportOutput]
) -> dict[str, Any]:
    """A signature for each pair of inputs and outputs that can be served."""
    inputs = {f"{key}:": tensors for key, tensors in (receiver.receiver_tensors_alternatives or {}).items()}
    found = {}
    for prefix, tensors in {"": receiver.receiver_tensors, **inputs}.items():
        for key, output in outputs.items():
            try:
                found[prefix + key] = output.as_signature_def(tensors)
            except ValueError as reason:
                logging.warning("The signature '%s%s' is not exported: %s", prefix, key, reason)
    return found
