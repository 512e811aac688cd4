"""`graphkit.export`: a graph's inference part as StableHLO or ONNX, checked before it is written."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from graphkit.backends.xla.symbols import is_open
from graphkit.compiler.ir import Function
from graphkit.compiler.kernels import NeedsHost
from graphkit.formats import exports, files, protos, tensor_proto, xla_saved_model
from graphkit.graph import errors
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.tensor import Tensor
from graphkit.interop.checking import check
from graphkit.interop.function import named_tensors, tensor_in
from graphkit.interop.inference import TRAINING_ADVICE, Inference
from graphkit.interop.programs import PLATFORMS, Program, Signature, lower
from graphkit.interop.samples import BATCH, Sample, Shapes, find_samples, open_shapes
from graphkit.interop.segments import host_nodes
from graphkit.interop.serving import Model, as_array
from graphkit.interop.stepped import Stepped, foreign_ops
from graphkit.v1.saving.graphs import convert_variables_to_constants
from graphkit.v1.saving.transfer import raw_session

MOST_EMBEDDED_BYTES = 1_900_000_000
"""Of weights inside a program, as a protobuf holds at most 2 GB."""
_FORMATS = ("stablehlo", "onnx")


def export(
    session: Any,
    inputs: Any,
    outputs: Any,
    path: Any,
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
    """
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
    _Folder(
        inference, path, method or exports.PREDICT, functools.partial(find_samples, inference, given=given)
    ).write(sizes)


def _fed(value: Any, tensor: Tensor) -> np.ndarray:
    return (
        as_array(value, tensor.dtype, tensor.name)
        if tensor.dtype.kind == "S"
        else np.asarray(value, tensor.dtype.numpy)
    )


def _entries(tensors: Mapping[str, Tensor], shapes: Mapping[str, Sequence[Any]]) -> dict[str, Any]:
    return {
        name: {
            "dtype": tensor.dtype.name,
            "shape": [str(n) if isinstance(n, str) or is_open(n) else int(n) for n in shapes[name]],
            "tensor": tensor.name,
        }
        for name, tensor in tensors.items()
    }


def _serialized(message: Any) -> bytes:
    return message.SerializeToString(deterministic=True)


class _Folder:
    def __init__(
        self, inference: Inference, path: str, method: str, find_samples: Callable[[Shapes], list[Sample]]
    ) -> None:
        self._inference, self._path, self._method, self._find_samples = inference, path, method, find_samples

    def write(self, shapes: Shapes) -> None:
        """As one program if it can be, and otherwise in steps."""
        inference, function = self._inference, self._inference.settled()
        arrays = [*inference.weights.values(), *(getattr(x, "array", np.empty(0)) for x in function.captures)]
        is_numeric = all(x.dtype.kind not in "SO" for x in (*function.params, *function.results))
        if not is_numeric or host_nodes(function) or sum(x.nbytes for x in arrays) > MOST_EMBEDDED_BYTES:
            return self._in_steps(function, shapes)
        inputs = {name: (value, shapes[name]) for name, value in zip(inference.inputs, function.params)}
        signature = Signature(inputs, list(inference.outputs), inference.weights | inference.streams)  # type: ignore[arg-type]
        try:
            program = lower(function, signature)
        except (NeedsHost, UnsupportedError, errors.OpError) as error:
            if any(node.writes_variables or node.op.name == "JaxCall" for node in function.walk()):
                raise _explained(error) from None
            self._in_steps(function, shapes)
            return errors.warn(
                f"The export has host steps, and so no {exports.PROGRAM}. {_explained(error).args[0]}"
            )
        self._whole(function, program)

    def _finish(
        self,
        manifest: Mapping[str, Any],
        contents: Mapping[str, bytes],
        weights: Mapping[str, np.ndarray],
        samples: Sequence[Sample],
    ) -> None:
        def check_draft(folder: str) -> None:
            model = Model(folder, may_use_graph=False)
            check(self._inference, samples, lambda arrays: model(**arrays), exports.PROGRAM in contents)

        fixed = {x.name: value.tolist() for x, value in self._inference.fixed.items() if x.dtype.kind != "S"}
        common = {
            "method": self._method,
            "fixed": fixed,
            "platforms": list(PLATFORMS),
            "jax_version": jax.__version__,
        }
        exports.write(self._path, {**manifest, **common}, contents, weights, check_draft)

    def _whole(self, function: Function, program: Program) -> None:
        inference, module = self._inference, program.module()
        shapes = {name: list(sizes) for name, (_, sizes) in program.signature.inputs.items()}
        samples = self._find_samples(shapes)
        gives = {name: module.results[name][1] for name in inference.outputs}
        for name in inference.outputs.keys() & {
            key.removesuffix(exports.SHAPE) for key in module.results if key not in gives
        }:
            gives[name] = self._sampled_shape(name, shapes, samples)
        inputs, outputs = _entries(inference.inputs, shapes), _entries(inference.outputs, gives)
        plain = program.for_platforms("cpu")  # With no argument to choose the platform.
        contents = {
            exports.PROGRAM: bytes(program.exported.serialize()),
            exports.STABLEHLO: plain.mlir_module_serialized,
        }
        saved = xla_saved_model.of_program(module, inputs, outputs, self._method)
        if not any(node.op.name == "JaxCall" for node in function.walk()):
            contents[exports.GRAPH] = _serialized(frozen := self._frozen_graph())
            if module.foreign_calls:
                saved = xla_saved_model.of_graph(
                    frozen,
                    {x.op.name: value for x, value in inference.fixed.items()},
                    inputs,
                    outputs,
                    self._method,
                )
        contents[exports.SAVED_MODEL] = _serialized(saved)
        self._finish({"inputs": inputs, "outputs": outputs, "checks": program.checks}, contents, {}, samples)
        if module.foreign_calls:
            errors.warn(_foreign(module.foreign_calls, exports.GRAPH in contents))
        if program.written:
            errors.warn(f"The export does not keep its updates of {program.written[:3]}. {TRAINING_ADVICE}")

    def _frozen_graph(self) -> Any:
        """The graph behind the export, from which any later graphkit can compile it again."""
        inference = self._inference
        graph_def, cut = inference.graph.as_graph_def(), {t.op.name: t for t in inference.inputs.values()}
        cut |= {tensor.op.name: tensor for tensor in inference.fixed}
        texts = {tensor.op.name: x for tensor, x in inference.fixed.items() if tensor.dtype.kind == "S"}
        for node in graph_def.node:
            if node.name in cut and len(cut[node.name].op.outputs) == 1 and node.op != "Placeholder":
                node.CopyFrom(protos.NodeDef(name=node.name, op="Placeholder"))
                node.attr["dtype"].type = cut[node.name].dtype.as_datatype_enum
            if node.name in texts:  # The manifest holds the other fixed values.
                node.CopyFrom(protos.NodeDef(name=node.name, op="Const", attr={"dtype": node.attr["dtype"]}))
                node.attr["value"].tensor.CopyFrom(tensor_proto.array_to_proto(texts[node.name]))
        inference.restore()
        kept = [tensor.op.name for tensor in (*inference.outputs.values(), *cut.values())]
        return convert_variables_to_constants(inference.reference, graph_def, list(dict.fromkeys(kept)))

    def _sampled_shape(self, name: str, shapes: Shapes, samples: Sequence[Sample]) -> list[Any]:
        """Of an output whose shape no program tells."""
        found = [sample.outputs[name].shape for sample in samples]
        batched = next((key for key, sizes in shapes.items() if sizes[:1] == [BATCH]), None)
        batches = batched and tuple(len(sample.inputs[batched]) for sample in samples)
        known = self._inference.outputs[name].spec.shape or [None] * len(found[0])
        return [
            size
            if size is not None
            else BATCH
            if sizes == batches and len(samples) > 1
            else f"size_{name}_{axis}"
            for axis, (size, sizes) in enumerate(zip(known, zip(*found)))
        ]

    def _in_steps(self, function: Function, shapes: Shapes) -> None:
        stepped = Stepped(self._inference, function, shapes)
        samples = self._find_samples(shapes)
        stepped.compile(samples)
        (graph, takes, gives), (steps, _, _) = stepped.graph_def(calls=False), stepped.graph_def(calls=True)
        inputs = _entries(takes, shapes)
        outputs = _entries(gives, {name: self._sampled_shape(name, shapes, samples) for name in gives})
        programs = list(stepped.programs.values())
        modules = [program.module() for program in programs]
        calls = sorted({call for module in modules for call in module.foreign_calls})
        parts = (graph, []) if calls else (steps, modules)
        saved = xla_saved_model.of_steps(*parts, inputs, outputs, self._method)
        contents = {exports.GRAPH: graph, exports.STEPS: steps, exports.SAVED_MODEL: saved}
        stored = {name: _serialized(message) for name, message in contents.items()}
        stored |= {exports.program_file(i): bytes(x.exported.serialize()) for i, x in enumerate(programs)}
        described = [
            {
                "checks": x.checks,
                "weights": [n for n, (v, _) in x.signature.inputs.items() if v in stepped.weights],
            }
            for x in programs
        ]
        hosted = sorted({node.origin.type for step in stepped.host_steps for node in step.walk()})
        manifest = {
            "inputs": inputs,
            "outputs": outputs,
            "checks": [],
            "programs": described,
            "host_ops": hosted,
        }
        self._finish(manifest, stored, {cell.name: x for cell, x in stepped.weights.items()}, samples)
        if calls:
            errors.warn(_foreign(calls, True))
        if lacking := foreign_ops(parts[0]):
            errors.warn(f"TensorFlow cannot run the SavedModel, as it has no op for graphkit's {lacking}.")
        if heavy := stepped.heavy_host_steps:
            errors.warn(
                f"{[origin.name for origin in heavy[:3]]} stay host steps, as StableHLO cannot hold them."
            )


def _foreign(calls: Sequence[str], has_graph: bool) -> str:
    saved = "holds TensorFlow's own ops instead" if has_graph else "does not run in TensorFlow"
    return f"The StableHLO calls {list(calls)}, which only JAX provides. The SavedModel {saved}."


def _explained(error: Exception) -> Exception:
    if not isinstance(error, NeedsHost):
        return error
    name, kind, source = error.origins[0]
    return UnsupportedError(
        f"The node '{name}' ({kind}) cannot be part of one XLA program: {error.reason}", source
    )
