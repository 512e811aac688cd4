"""Makes the files of an export: around one program if the model can be one, and otherwise in steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from graphkit.backends.xla.symbols import is_open
from graphkit.compiler.ir import Constant, Function
from graphkit.compiler.kernels import NeedsHost
from graphkit.formats import exports, xla_saved_model
from graphkit.graph import errors
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.interop.checking import check
from graphkit.interop.inference import TRAINING_ADVICE, Arrays, Inference
from graphkit.interop.programs import PLATFORMS, Program, Signature, lower
from graphkit.interop.samples import BATCH, Sample, Shapes, find_samples
from graphkit.interop.segments import host_nodes
from graphkit.interop.serving import Model
from graphkit.interop.stepped import Stepped, foreign_ops

MOST_EMBEDDED_BYTES = 1_900_000_000
"""Of weights inside a program, as a protobuf holds at most 2 GB."""
_CHECKED = 2  # Each sample costs a compile.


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


class ExportFolder:
    def __init__(self, inference: Inference, given: Arrays, path: str, method: str) -> None:
        """`given` are the user's samples."""
        self._inference, self._given, self._path, self._method = inference, given, path, method

    def write(self, shapes: Shapes) -> None:
        """As one program if it can be, and otherwise in steps."""
        inference, function = self._inference, self._inference.settled()
        arrays = [
            *inference.weights.values(),
            *(x.array for x in function.captures if isinstance(x, Constant)),
        ]
        is_numeric = all(x.dtype.kind not in "SO" for x in (*function.params, *function.results))
        if not is_numeric or host_nodes(function) or sum(x.nbytes for x in arrays) > MOST_EMBEDDED_BYTES:
            return self._in_steps(function, shapes)
        inputs = {name: (value, shapes[name]) for name, value in zip(inference.inputs, function.params)}
        signature = Signature(
            inputs, list(inference.outputs), dict([*inference.weights.items(), *inference.streams.items()])
        )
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
            check(
                self._inference,
                samples[:_CHECKED],
                lambda arrays: model(**arrays),
                exports.PROGRAM in contents,
            )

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
        samples = find_samples(self._inference, shapes, self._given)
        gives = {name: module.results[name][1] for name in inference.outputs}
        gives |= {
            n: self._sampled_shape(n, shapes, samples) for n in gives if n + exports.SHAPE in module.results
        }
        inputs, outputs = _entries(inference.inputs, shapes), _entries(inference.outputs, gives)
        plain = program.for_platforms("cpu")  # With no argument to choose the platform.
        contents = {
            exports.PROGRAM: bytes(program.exported.serialize()),
            exports.STABLEHLO: plain.mlir_module_serialized,
        }
        saved = xla_saved_model.of_program(module, inputs, outputs, self._method)
        if not any(node.op.name == "JaxCall" for node in function.walk()):
            contents[exports.GRAPH] = _serialized(frozen := inference.frozen_graph())
            if module.foreign_calls:
                fixed = {tensor.op.name: value for tensor, value in inference.fixed.items()}
                saved = xla_saved_model.of_graph(frozen, fixed, inputs, outputs, self._method)
        contents[exports.SAVED_MODEL] = _serialized(saved)
        self._finish({"inputs": inputs, "outputs": outputs, "checks": program.checks}, contents, {}, samples)
        if module.foreign_calls:
            errors.warn(_foreign(module.foreign_calls, exports.GRAPH in contents))
        if program.written:
            errors.warn(f"The export does not keep its updates of {program.written[:3]}. {TRAINING_ADVICE}")

    def _sampled_shape(self, name: str, shapes: Shapes, samples: Sequence[Sample]) -> list[Any]:
        """Of an output whose shape no program tells."""
        found = [sample.outputs[name].shape for sample in samples]
        batched = next((key for key, sizes in shapes.items() if sizes[:1] == [BATCH]), None)
        batches = batched and tuple(len(sample.inputs[batched]) for sample in samples)
        known = self._inference.outputs[name].spec.shape or [None] * len(found[0])
        symbols = [
            BATCH if x == batches and len(x) > 1 else f"size_{name}_{i}" for i, x in enumerate(zip(*found))
        ]
        return [symbol if size is None else size for size, symbol in zip(known, symbols)]

    def _in_steps(self, function: Function, shapes: Shapes) -> None:
        stepped = Stepped(self._inference, function, shapes)
        samples = find_samples(self._inference, shapes, self._given)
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
