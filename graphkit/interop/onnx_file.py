"""An export as one ONNX file, checked in ONNX Runtime before it is written."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Sequence

import numpy as np

from graphkit.compiler import pipeline
from graphkit.compiler.passes.drop_unused import drop_unused
from graphkit.compiler.passes.fold import fold
from graphkit.compiler.passes.name_sizes import name_sizes
from graphkit.compiler.passes.widen_sums import widen_sums
from graphkit.formats import files
from graphkit.graph import errors
from graphkit.interop.checking import check
from graphkit.interop.inference import Arrays, Inference
from graphkit.interop.samples import Sample, Shapes

try:
    import onnx
    import onnxruntime
except ImportError as error:
    raise errors.UnsupportedError(f"ONNX needs `pip install 'graphkit-xla[onnx]'`: {error}") from None

from graphkit.backends.onnx.emit import Converted, convert

MOST_INLINE_BYTES = 1_900_000_000
"""Larger weights go to a file beside the model."""
_LEAST_EXTERNAL_BYTES = 1024


def require_replaceable(path: str) -> None:
    if files.isdir(path) or (files.exists(path) and not path.endswith(".onnx")):
        raise errors.AlreadyExistsError.of(f"{path} exists and is no .onnx file, so it is left as it is.")


def write_onnx(
    inference: Inference, shapes: Shapes, find_samples: Callable[[], Sequence[Sample]], path: str
) -> None:
    """The samples are found last, so that unsupported ops are listed even if the graph accepts none."""
    require_replaceable(path)
    if both := sorted(inference.inputs.keys() & inference.outputs.keys()):
        raise ValueError(f"In ONNX, {both} cannot name an input and an output (at {errors.user_line()})")
    converted, samples = to_onnx(inference, shapes), find_samples()
    for output in converted.model.graph.output:  # ONNX requires a rank, which the graph may not tell.
        if not output.type.tensor_type.HasField("shape"):
            like = samples[0].outputs[output.name]
            output.CopyFrom(
                onnx.helper.make_tensor_value_info(
                    output.name, output.type.tensor_type.elem_type, [None] * like.ndim
                )
            )
    if converted.narrowed:
        errors.warn(
            f"ONNX Runtime has {converted.narrowed} only for float32, so the export computes them in that."
        )
    with tempfile.TemporaryDirectory() as folder:
        names = save(converted, folder, os.path.basename(path))
        check(inference, samples, runner(os.path.join(folder, names[-1])), repeats_draws=False)
        files.makedirs(os.path.dirname(path) or ".")
        for name in names:
            with open(os.path.join(folder, name), "rb") as draft:
                with files.replacing(os.path.join(os.path.dirname(path), name)) as file:
                    file.writelines(iter(lambda: draft.read(1 << 24), b""))  # noqa: B023


def to_onnx(inference: Inference, shapes: Shapes) -> Converted:
    # Without `dedupe`, which would give lists of two dtypes one start. The builder merges equal nodes.
    function = pipeline.run(inference.settled(), [widen_sums, fold, name_sizes])
    inference.require_no_writes(function)
    function = drop_unused(function, lambda node: True)  # ONNX has no way to raise.
    return convert(function, inference.weights | inference.streams, shapes, list(inference.outputs))


def save(converted: Converted, folder: str, name: str) -> list[str]:
    """Gives the names of the files, the model's last."""
    model, arrays = converted.model, converted.initializers
    is_large = sum(array.nbytes for array in arrays.values()) > MOST_INLINE_BYTES
    with open(os.path.join(folder, f"{name}.data"), "wb") as data:
        for key, array in arrays.items():
            if not is_large or array.nbytes < _LEAST_EXTERNAL_BYTES or array.dtype.hasobject:
                model.graph.initializer.append(onnx.numpy_helper.from_array(array, key))
                continue
            kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = model.graph.initializer.add(name=key, data_type=kind, dims=array.shape)
            tensor.data_location = tensor.EXTERNAL
            for field, value in (
                ("location", f"{name}.data"),
                ("offset", data.tell()),
                ("length", array.nbytes),
            ):
                tensor.external_data.add(key=field, value=str(value))
            array.tofile(data)
    onnx.save_model(model, os.path.join(folder, name), "protobuf")
    return [*[f"{name}.data"] * is_large, name]


def runner(path: str) -> Callable[[Arrays], Arrays]:
    def call(arrays: Arrays) -> Arrays:
        text = np.frompyfunc(lambda item: item.decode(errors="replace"), 1, 1)
        raw = np.frompyfunc(str.encode, 1, 1)
        try:
            found = session.run(
                None, {n: np.asarray(text(x), object) if x.dtype == object else x for n, x in arrays.items()}
            )
        except Exception as error:  # ONNX Runtime's errors have no class in common.
            raise errors.InternalError.of(f"Nothing was written: ONNX Runtime failed: {error}") from None
        named = zip((output.name for output in session.get_outputs()), found)
        return {name: np.asarray(raw(y), object) if y.dtype == object else y for name, y in named}

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:
        raise errors.UnsupportedError(f"Nothing was written, as ONNX Runtime refuses it: {error}") from None
    return call
