"""Predict, Classify, Regress and MultiInference on one version, from a request to its response."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.formats import tensor_proto
from graphkit.graph import dtypes, errors
from graphkit.graph.errors import InvalidArgumentError
from graphkit.server import metrics, protos, tensors
from graphkit.server.signatures import Arrays, Signature
from graphkit.server.version import Version

PREDICT, CLASSIFY, REGRESS = (f"tensorflow/serving/{name}" for name in ("predict", "classify", "regress"))


def _listed(names: Collection[str]) -> str:
    return "{" + ",".join(sorted(names)) + "}"


def _require_method(version: Version, signature: Signature, *methods: str) -> None:
    if version.options.enable_signature_method_name_check and signature.method not in methods:
        raise InvalidArgumentError.of(
            f'The method_name of "{signature.name}" is {signature.method!r}, not {" or ".join(methods)}.'
        )


def _run(
    version: Version, api: str, signature: Signature, feeds: Arrays, outputs: Sequence[str], deadline: float
) -> Arrays:
    start = time.perf_counter()
    found = version.run(signature, feeds, outputs, deadline)
    if not version.on_run:
        metrics.runtime_latency.labels(version.name, api, "TF1").observe(1e6 * (time.perf_counter() - start))
    return found


def predict_arrays(
    version: Version, signature: Signature, feeds: Arrays, wanted: Sequence[str], deadline: float
) -> Arrays:
    """All outputs, if none is named."""
    _require_method(version, signature, PREDICT, CLASSIFY, REGRESS)
    if unknown := [name for name in wanted if name not in signature.outputs]:
        raise InvalidArgumentError.of(
            f"output tensor alias not found in signature: {unknown[0]}. It has {_listed(signature.outputs)}."
        )
    if len(set(wanted)) < len(wanted):
        raise InvalidArgumentError.of(f"duplicate output tensor alias: {max(wanted, key=wanted.count)}")
    return _run(version, "Predict", signature, feeds, sorted(wanted or signature.outputs), deadline)


def predict(version: Version, request: Any, deadline: float) -> Any:
    signature = version.signature(request.model_spec.signature_name, errors.FailedPreconditionError)
    given, taken, options = set(request.inputs), set(signature.inputs), version.options
    if given != taken:
        problem = "size does not match" if len(given) != len(taken) else "tensor alias not found in"
        raise InvalidArgumentError.of(
            f"input {problem} signature. Sent extra: {_listed(given - taken)}. "
            f"Missing but required: {_listed(taken - given)}."
        )
    feeds = {
        name: tensors.from_proto(name, request.inputs[name], slot.dtype, options.max_request_bytes)
        for name, slot in signature.inputs.items()
    }
    response = protos.PredictResponse(model_spec=version.spec(signature))
    for name, array in predict_arrays(version, signature, feeds, [*request.output_filter], deadline).items():
        dtype, as_content = signature.outputs[name].dtype, options.enable_serialization_as_tensor_content
        tensors.fill_proto(response.outputs[name], array, dtype, as_content)
    return response


def _on_examples(
    version: Version, request: Any, method: str, outputs: Mapping[str, dtypes.DType], deadline: float
) -> tuple[Signature, Arrays]:
    """Runs a signature that takes serialized examples, and gives one or more of `outputs`."""
    api, signature = method.rpartition("/")[2].title(), version.signature(request.model_spec.signature_name)
    _require_method(version, signature, method)
    taken, given = ({k: slot.dtype for k, slot in x.items()} for x in (signature.inputs, signature.outputs))
    if taken != {"inputs": dtypes.string} or not given.items() <= outputs.items():
        found, wanted = (_listed([f"{k}: {t.name}" for k, t in x.items()]) for x in (given, outputs))
        raise InvalidArgumentError.of(
            f"{api} needs a signature with one string input, named inputs, and outputs among {wanted}. "
            f'"{signature.name}" takes {_listed(taken)} and gives {found}; use Predict for it.'
        )
    listed = getattr(request.input, request.input.WhichOneof("kind") or "example_list")
    if not (count := len(listed.examples)):
        raise InvalidArgumentError.of("Input is empty.")
    context, most = listed.context, version.options.max_request_bytes
    if len(context) * count > most:
        raise errors.ResourceExhaustedError.of(
            f"{count} copies of the context are past the limit of {most:,} bytes (--max_request_bytes)."
        )
    # Joined messages parse as one, in which an example's own features replace those of the context.
    examples = tensor_proto.string_array([context + example for example in listed.examples], [count])
    if not version.on_run:
        metrics.examples.labels(version.name).inc(count)
    arrays = _run(version, api, signature, {"inputs": examples}, list(given), deadline)
    for name, array in arrays.items():
        fits = array.ndim == 2 if method == CLASSIFY else array.shape[1:] in ((), (1,))
        if not fits or array.shape != (count, *next(iter(arrays.values())).shape[1:]):
            raise InvalidArgumentError.of(
                f"{api} needs {'a row of equal length' if method == CLASSIFY else 'one value'} for each of "
                f"{count} examples, but the output '{name}' has the shape {list(array.shape)}."
            )
    return signature, arrays


def classify(version: Version, request: Any, deadline: float) -> Any:
    outputs = {"classes": dtypes.string, "scores": dtypes.float32}
    signature, found = _on_examples(version, request, CLASSIFY, outputs, deadline)
    shape = next(iter(found.values())).shape
    labels, scores = found.get("classes", np.full(shape, b"")), found.get("scores", np.zeros(shape))
    response = protos.ClassificationResponse(model_spec=version.spec(signature))
    for row in zip(labels.tolist(), scores.tolist()):
        classes = response.result.classifications.add().classes
        for label, score in zip(*row):
            classes.add(label=label.decode(errors="backslashreplace"), score=score)
    return response


def regress(version: Version, request: Any, deadline: float) -> Any:
    signature, found = _on_examples(version, request, REGRESS, {"outputs": dtypes.float32}, deadline)
    response = protos.RegressionResponse(model_spec=version.spec(signature))
    for value in found["outputs"].ravel().tolist():
        response.result.regressions.add(value=value)
    return response


_TASKS = {CLASSIFY: (classify, "classification_result"), REGRESS: (regress, "regression_result")}


def multi_inference(version: Version, request: Any, deadline: float) -> Any:
    if len({task.model_spec.name for task in request.tasks}) != 1:
        raise InvalidArgumentError.of("The tasks of a MultiInferenceRequest must all name the same model.")
    names = [version.signature(task.model_spec.signature_name).name for task in request.tasks]
    if len(set(names)) < len(names):
        raise InvalidArgumentError.of(
            f"Duplicate evaluation of signature: {max(set(names), key=names.count)}"
        )
    response = protos.MultiInferenceResponse()
    for task in request.tasks:
        if task.method_name not in _TASKS:
            raise errors.UnsupportedError(f"Unsupported signature method_name: {task.method_name}")
        answer, field = _TASKS[task.method_name]
        found = answer(
            version, protos.ExamplesRequest(model_spec=task.model_spec, input=request.input), deadline
        )
        response.results.add(model_spec=found.model_spec, **{field: found.result})
    return response
