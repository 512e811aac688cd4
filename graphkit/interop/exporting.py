"""`graphkit.export`: a graph's inference part as StableHLO, checked before it is written."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import numpy as np

from graphkit.formats import exports, protos
from graphkit.graph import errors
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.tensor import Tensor
from graphkit.interop.function import GraphFunction, named_tensors, tensor_in
from graphkit.runtime.session import Session
from graphkit.v1.saving.graphs import convert_variables_to_constants
from graphkit.v1.saving.transfer import raw_session

_PLATFORMS = ("cpu", "cuda")
_SAMPLE_BATCH = 3
_SAMPLE_SIZES = (8, 32, 224)  # For other unknown sizes: the first that the graph accepts.
Shapes = dict[str, list[Any]]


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
    samples: per input, an array to check the export with, in place of random numbers.
    """
    session = raw_session(session)
    named_inputs = named_tensors(session.graph, inputs, "input")
    named_outputs = named_tensors(session.graph, outputs, "output")
    if not named_inputs or not named_outputs or exports.FAILED in named_outputs:
        raise ValueError(
            f"An export needs inputs and outputs, none of them named {exports.FAILED!r} (at {user_line()})"
        )
    if strangers := sorted({*(shapes or {}), *(samples or {})} - set(named_inputs)):
        raise ValueError(
            f"{strangers} are not among the inputs, which are {sorted(named_inputs)} (at {user_line()})"
        )
    if batch is not None and batch < 1:
        raise ValueError(f"The batch size must be positive, not {batch} (at {user_line()})")
    if format == "onnx":
        from graphkit.interop.inference import Inference
        from graphkit.interop.onnx_file import write_onnx
        from graphkit.interop.samples import find_samples, open_shapes

        values = {tensor_in(session.graph, key): value for key, value in (fixed or {}).items()}
        values = {t: np.asarray(v, t.dtype.numpy) for t, v in values.items()}
        inference = Inference(session, named_inputs, named_outputs, values)
        given = {n: np.asarray(x, named_inputs[n].dtype.numpy) for n, x in (samples or {}).items()}
        sizes = open_shapes(named_inputs, batch, shapes or {}, given)
        return write_onnx(inference, sizes, lambda: find_samples(inference, sizes, given), str(path))
    exports.require_replaceable(path)
    settled = {tensor_in(session.graph, key): value for key, value in (fixed or {}).items()}
    job = _Export(
        session, named_inputs, named_outputs, {t: np.asarray(v, t.dtype.numpy) for t, v in settled.items()}
    )
    exported, chosen = job.lower(batch, shapes or {})
    job.verify(exported, chosen, samples or {})
    plain = job.lowered(chosen, ("cpu",)).mlir_module_serialized  # With no argument to choose the platform.
    exports.write(
        path,
        exported,
        plain,
        job.manifest(exported, chosen) | {"method": method or "tensorflow/serving/predict"},
        job.frozen_graph(),
    )


@contextlib.contextmanager
def _without_source_paths() -> Iterator[None]:
    before = jax.config.jax_traceback_in_locations_limit
    jax.config.update("jax_traceback_in_locations_limit", 0)
    try:
        yield
    finally:
        jax.config.update("jax_traceback_in_locations_limit", before)


def _shape(name: str, tensor: Tensor, batch: int | None, shared: bool) -> list[Any]:
    if tensor.spec.shape is None:
        raise ValueError(
            f"The input '{name}' has no known rank ({tensor.op.source}); give its shape, as in --shape "
            f"{name}=batch,784"
        )
    own = "size" if shared else "".join(c if c.isalnum() and c.isascii() else "_" for c in f"size_{name}")
    unknown = [batch or "batch", *[f"{own}_{axis}" for axis in range(1, len(tensor.spec.shape))]]
    return [symbol if size is None else size for size, symbol in zip(tensor.spec.shape, unknown)]


class _Export:
    def __init__(
        self,
        session: Session,
        inputs: dict[str, Tensor],
        outputs: dict[str, Tensor],
        fixed: dict[Tensor, Any],
    ) -> None:
        self.inputs, self.outputs, self.fixed = inputs, outputs, fixed
        self.function = GraphFunction([*inputs.values(), *fixed], list(outputs.values()))
        self.weights: dict[Any, Any] = dict(
            zip(self.function.variables, session.snapshot(self.function.variables))
        )
        self.streams: dict[Any, Any] = {
            op: op.op_def.state(op.attrs) for op in self.function.random_nodes if op.op_def.state
        }
        # The check runs in a session of its own, so that the user's stays as it is.
        self.reference = Session(graph=session.graph, config=session._config)
        store = session.context.store
        self.reference.context.store.values.update({name: store.read(name) for name in list(store.values)})
        self.checks: list[Any] = []
        self.written: list[Tensor] = []
        self.draws = False

    def _call(self, **arrays: Any) -> dict[str, Any]:
        given = {self.inputs[name]: array for name, array in arrays.items()}
        result = self.function({**self.weights, **self.streams, **self.fixed, **given})
        self.checks, self.written, self.draws = result.checks, list(result.updates), result.draws
        found = dict(zip(self.outputs, result.outputs))
        return found if result.failed is None else found | {exports.FAILED: result.failed}

    def lower(self, batch: int | None, given: Mapping[str, Any]) -> tuple[Any, Shapes]:
        """Tries a symbol of its own for each unknown size, and then one per axis for all inputs."""
        attempts = [
            {
                name: list(given[name]) if name in given else _shape(name, t, batch, shared)
                for name, t in self.inputs.items()
            }
            for shared in (False, True)
        ]
        for shapes in attempts:
            try:
                return self.lowered(shapes), shapes
            except (errors.OpError, UnsupportedError, jax.errors.InconclusiveDimensionOperation) as error:
                failure = error
        samples = self._samples(shapes, {}, _SAMPLE_SIZES[-1])
        self.lowered(
            {name: list(array.shape) for name, array in samples.items()}
        )  # Raises if no shape would do.
        raise UnsupportedError(
            f"This graph cannot be exported for the unknown sizes in {shapes}. Fix them with --batch or "
            "--shape "
            f"(`batch=` or `shapes=` in Python). The cause: {failure}"
        )

    def lowered(self, shapes: Shapes, platforms: tuple[str, ...] = _PLATFORMS) -> Any:
        scope = jax.export.SymbolicScope()
        specs = {
            name: jax.ShapeDtypeStruct(
                jax.export.symbolic_shape(",".join(map(str, sizes)), scope=scope),
                self.inputs[name].dtype.numpy,
            )
            for name, sizes in shapes.items()
        }
        with jax.enable_x64(True), _without_source_paths():
            function = jax.jit(lambda **arrays: self._call(**arrays), keep_unused=True)
            return jax.export.export(function, platforms=platforms)(**specs)

    def _samples(
        self, shapes: Shapes, given: Mapping[str, Any], size: int, seed: int = 0
    ) -> dict[str, np.ndarray]:
        random, found = np.random.default_rng(seed), {}
        for name, tensor in self.inputs.items():
            sizes = [
                n if not isinstance(n, str) else _SAMPLE_BATCH if n == "batch" else size for n in shapes[name]
            ]
            drawn = random.random(sizes) if tensor.dtype.kind in "fc" else random.integers(0, 2, sizes)
            found[name] = np.asarray(given.get(name, drawn), tensor.dtype.numpy)
        return found

    def _run_graph(self, arrays: Mapping[str, Any], fresh_draws: bool = False) -> dict[str, Any]:
        self.reference.load(self.weights)
        if not fresh_draws:
            self.reference.context.store.streams.update(
                {op.name: state for op, state in self.streams.items()}
            )
        return self.reference.run(
            self.outputs, {self.inputs[name]: x for name, x in arrays.items()} | self.fixed
        )

    def verify(self, exported: Any, shapes: Shapes, given: Mapping[str, Any]) -> None:
        for size in _SAMPLE_SIZES:
            samples = self._samples(shapes, given, size)
            try:
                wanted = self._run_graph(samples)
                break
            except errors.InvalidArgumentError as error:
                if size == _SAMPLE_SIZES[-1]:
                    raise ValueError(
                        f"The graph refuses the inputs to check it with; give some with --sample: {error}"
                    ) from None
        with jax.enable_x64(True):
            found = jax.export.deserialize(exported.serialize()).call(**samples)
        if differing := _differing(wanted, found):
            raise errors.InternalError.of(
                f"Nothing was written: the export and the graph give different {differing}."
            )
        self._warn_of_training_mode(samples, self._samples(shapes, {}, size, seed=1), wanted)

    def _warn_of_training_mode(
        self, samples: dict[str, Any], others: dict[str, Any], wanted: dict[str, Any]
    ) -> None:
        advice = "If the graph is in training mode, switch that off with --set (`fixed=` in Python)."
        if self.written:
            errors.warn(
                f"The export does not keep its updates of {[v.op.name for v in self.written[:3]]}. {advice}"
            )
        if self.draws and (noisy := _differing(wanted, self._run_graph(samples, fresh_draws=True))):
            errors.warn(
                f"{noisy} depend on random numbers, as with dropout; the export always draws the same "
                f"ones. {advice}"
            )
        rows = next((len(x) for x in samples.values() if x.ndim), 0)
        mixed = {
            name: np.concatenate([x[:1], others[name][1:]])
            if x.shape == others[name].shape and x.shape[:1] == (rows,)
            else x
            for name, x in samples.items()
        }
        first = {name: y[0] for name, y in wanted.items() if y.shape[:1] == (rows,)}
        if rows > 1 and (
            coupled := _differing(first, {n: y[0] for n, y in self._run_graph(mixed).items() if n in first})
        ):
            errors.warn(
                f"In {coupled}, one example depends on the others in its batch, as with batch statistics. "
                f"{advice}"
            )

    def manifest(self, exported: Any, shapes: Shapes) -> dict[str, Any]:
        found = exported.out_tree.unflatten(exported.out_avals)

        def entry(tensor: Tensor, sizes: Any) -> dict[str, Any]:
            return {
                "dtype": tensor.dtype.name,
                "shape": [n if isinstance(n, int) else str(n) for n in sizes],
                "tensor": tensor.name,
            }

        return {
            "inputs": {name: entry(tensor, shapes[name]) for name, tensor in self.inputs.items()},
            "outputs": {name: entry(tensor, found[name].shape) for name, tensor in self.outputs.items()},
            "fixed": {tensor.name: value.tolist() for tensor, value in self.fixed.items()},
            "checks": [
                f"{c.message.format(*'?' * len(c.dtypes))} (node {c.origin and c.origin.name})"
                for c in self.checks
            ],
            "platforms": list(_PLATFORMS),
            "jax_version": jax.__version__,
        }

    def frozen_graph(self) -> Any:
        """The graph behind the export, from which any later graphkit can compile it again."""
        if any(node.op.name == "JaxCall" for node in self.function.function.walk()):
            return None
        graph_def, cut = (
            self.reference.graph.as_graph_def(),
            {t.op.name: t for t in (*self.inputs.values(), *self.fixed)},
        )
        for node in graph_def.node:
            if node.name in cut and len(cut[node.name].op.outputs) == 1 and node.op != "Placeholder":
                node.CopyFrom(protos.NodeDef(name=node.name, op="Placeholder"))
                node.attr["dtype"].type = cut[node.name].dtype.as_datatype_enum
        self.reference.load(self.weights)
        kept = [tensor.op.name for tensor in (*self.outputs.values(), *cut.values())]
        return convert_variables_to_constants(self.reference, graph_def, list(dict.fromkeys(kept)))


def _differing(wanted: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    """The outputs that differ by more than rounding."""

    def agree(a: np.ndarray, b: np.ndarray) -> bool:
        if a.shape != b.shape or a.dtype.kind in "biu":
            return np.array_equal(a, b)
        a, b, tolerance = a.astype(complex), b.astype(complex), 1e-3 if a.dtype.itemsize > 2 else 3e-2
        return np.allclose(
            a, b, tolerance, tolerance * np.abs(a[np.isfinite(a)]).max(initial=0), equal_nan=True
        )

    return [name for name, value in wanted.items() if not agree(np.asarray(value), np.asarray(found[name]))]
