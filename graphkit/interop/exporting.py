"""`graphkit.export`: a graph's inference part as StableHLO or ONNX, checked before it is written."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphkit.formats import exports, files
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.interop.export_folder import ExportFolder
from graphkit.interop.function import named_tensors, tensor_in
from graphkit.interop.inference import Inference
from graphkit.interop.samples import find_samples, open_shapes
from graphkit.interop.serving import as_array
from graphkit.v1.saving.transfer import raw_session
from graphkit.v1.tools import detaching

_FORMATS = ("stablehlo", "onnx")


def export(
    session: Any,
    inputs: Any = None,
    outputs: Any = None,
    path: Any = None,
    *,
    fixed: Mapping[Any, Any] | None = None,
    batch: int | None = None,
    shapes: Mapping[str, Any] | None = None,
    samples: Mapping[str, Any] | None = None,
    method: str | None = None,
    format: str = "stablehlo",
) -> None:
    """Write the folder `path`, for `graphkit.load`, for JAX alone and for TensorFlow's SavedModel loader.

    inputs, outputs: tensors or their names, in dicts under the names that callers will use.
    fixed: values for placeholders such as `keep_prob` and `is_training`.
    batch: a size for each input's first dimension, in place of the symbol "batch".
    shapes: per input, its sizes as numbers or as names of symbols.
    samples: per input, an array to check the export with, in place of made-up values.
    method: the signature's method name, such as "tensorflow/serving/classify".
    format: "onnx" writes one ONNX file in place of the folder.

    Under eager execution, `export(model, path)` takes a Keras model, a tf.function or a concrete function.
    `export(model, inputs, path)` describes its inputs, by TensorSpecs or examples.
    """
    if detaching.is_traceable(session):
        if path is None:
            inputs, outputs, path = (None, None, inputs) if outputs is None else (inputs, None, outputs)
        if outputs is not None:
            raise ValueError(f"A model or a function is exported with all its outputs (at {user_line()})")
        detached = detaching.Detached()
        signature = detached.add(detaching.signature_of(session, inputs))
        session, inputs, outputs = detached.session, signature.inputs, signature.named_outputs
    if path is None or inputs is None or outputs is None:
        raise TypeError(f"An export needs a path, and of a session its inputs and outputs (at {user_line()})")
    session, path = raw_session(session), files.normalized(path)
    named_inputs = named_tensors(session.graph, inputs, "input")
    named_outputs = named_tensors(session.graph, outputs, "output")
    reserved = {exports.FAILED, *(name + exports.SHAPE for name in named_outputs)} & named_outputs.keys()
    if not named_inputs or not named_outputs or reserved:
        raise ValueError(
            f"An export needs inputs and outputs, none of them named {min(reserved or [exports.FAILED])!r} "
            f"(at {user_line()})"
        )
    if strangers := sorted({*(shapes or {}), *(samples or {})} - set(named_inputs)):
        raise ValueError(
            f"{strangers} are not among the inputs, which are {sorted(named_inputs)} (at {user_line()})"
        )
    if batch is not None and batch < 1:
        raise ValueError(f"The batch size must be positive, not {batch} (at {user_line()})")
    if format not in _FORMATS:
        raise ValueError(f"The format must be one of {_FORMATS}, not {format!r} (at {user_line()})")
    settled = {tensor_in(session.graph, key): value for key, value in (fixed or {}).items()}
    inference = Inference(session, named_inputs, named_outputs, {t: _fed(x, t) for t, x in settled.items()})
    given = {name: _fed(x, named_inputs[name]) for name, x in (samples or {}).items()}
    sizes = open_shapes(named_inputs, batch, shapes or {}, given)
    if format == "onnx":
        from graphkit.interop.onnx_file import write_onnx

        return write_onnx(inference, sizes, lambda: find_samples(inference, sizes, given), path)
    exports.require_replaceable(path)
    ExportFolder(inference, given, path, method or exports.PREDICT).write(sizes)


def _fed(value: Any, tensor: Tensor) -> np.ndarray:
    return (
        as_array(value, tensor.dtype, tensor.name)
        if tensor.dtype.kind == "S"
        else np.asarray(value, tensor.dtype.numpy)
    )
