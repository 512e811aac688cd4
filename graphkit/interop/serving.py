"""`graphkit.load`: an export as a Python function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from graphkit.formats import exports, files
from graphkit.graph import dtypes, errors
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph
from graphkit.runtime.confinement import Confinement, confine
from graphkit.runtime.session import Session
from graphkit.v1.saving.graphs import import_graph_def

Call = Callable[[dict[str, np.ndarray]], dict[str, Any]]


def _specs(exported: Any) -> Any:
    return exported.in_tree.unflatten([jax.ShapeDtypeStruct(x.shape, x.dtype) for x in exported.in_avals])


def _outside_calls(exported: jax.export.Exported, text: str) -> str | None:
    """A custom call can name any routine of the process, such as the one that calls Python.

    JAX exports a program only if its custom calls are among those that it has vetted, which compute.
    """
    if "mhlo.custom_call" in text:
        return "it has a custom call outside StableHLO, where JAX does not look"
    args, named = _specs(exported)
    try:
        with jax.enable_x64(True):
            jax.export.export(jax.jit(exported.call), platforms=exported.platforms)(*args, **named)
    except (ValueError, NotImplementedError) as error:
        return str(error)
    return None


class Model:
    """Call it with an array per input, by name. It gives a dict with an array per output."""

    def __init__(self, path: Any, from_graph: bool = False) -> None:
        self._export = exports.Export(path)
        self.inputs: dict[str, Any] = self._export.manifest["inputs"]
        self.outputs: dict[str, Any] = self._export.manifest["outputs"]
        self.method: str = self._export.manifest.get("method", "tensorflow/serving/predict")
        compiled = None if from_graph and self._export.has(exports.GRAPH) else self._from_stablehlo()
        self.compiles = compiled is not None
        self._call = compiled or self._from_graph()

    def _from_stablehlo(self) -> Call | None:
        """None if this JAX cannot read the stored program, or does not allow its calls."""
        stored = self._export.read(exports.PROGRAM)
        try:
            exported: Any = jax.export.deserialize(bytearray(stored))
            text = exported.mlir_module()
        except Exception as error:  # JAX has no one class for this.
            if self._export.has(exports.GRAPH):
                return None
            written_by = self._export.manifest.get("jax_version")
            raise errors.UnsupportedError(
                f"This export needs a JAX close to {written_by}: {error}"
            ) from error
        path = self._export.path(exports.PROGRAM)
        if problem := _outside_calls(exported, text):
            if self._export.has(exports.GRAPH):  # A later JAX may have retired a call.
                return None
            raise errors.PermissionDeniedError.of(f"{path} calls code outside the model: {problem:.600}")
        taken, given = _specs(exported)[1], exported.out_tree.unflatten(exported.out_avals)
        if taken.keys() != self.inputs.keys() or not all(name in given for name in self.outputs):
            raise files.damaged(path, "its inputs or outputs are not those of the manifest")
        compiled = jax.jit(exported.call)

        def call(arrays: dict[str, np.ndarray]) -> dict[str, Any]:
            with jax.enable_x64(True):
                found = compiled(**arrays)
            if failed := int(found.get(exports.FAILED, 0)):
                checks = dict(enumerate(self._export.manifest["checks"], 1))
                raise errors.InvalidArgumentError.of(checks.get(failed, f"Check {failed} failed"))
            return found

        return call

    def _from_graph(self) -> Call:
        with Graph().as_default() as graph:
            confine(graph, Confinement(self._export.path(exports.GRAPH)))
            import_graph_def(self._export.graph_def(), name="")
            session = Session()
        fetches = {name: entry["tensor"] for name, entry in self.outputs.items()}
        fixed = self._export.manifest["fixed"]
        return lambda arrays: session.run(
            fetches, fixed | {self.inputs[n]["tensor"]: x for n, x in arrays.items()}
        )

    def __call__(self, /, **inputs: Any) -> dict[str, np.ndarray]:
        if inputs.keys() != self.inputs.keys():
            raise TypeError(
                f"This model takes the inputs {sorted(self.inputs)}, but got {sorted(inputs)} (at "
                f"{user_line()})"
            )
        symbols: dict[str, int] = {}
        found = self._call({name: self._checked(name, value, symbols) for name, value in inputs.items()})
        return {name: np.array(found[name]) for name in self.outputs}

    def _checked(self, name: str, value: Any, symbols: dict[str, int]) -> np.ndarray:
        array, shape = np.asarray(value), self.inputs[name]["shape"]
        dtype = dtypes.as_dtype(self.inputs[name]["dtype"])
        converted = (
            array.astype(dtype.numpy, copy=False) if array.dtype.kind in "biuf" + dtype.kind + "V" else None
        )
        if converted is None or (dtype.kind in "biu" and not np.array_equal(converted, array)):
            raise TypeError(
                f"The input '{name}' is {dtype.name}, which cannot hold these {array.dtype} values (at "
                f"{user_line()})"
            )
        wanted = [
            symbols.setdefault(n, size) if isinstance(n, str) else n for n, size in zip(shape, array.shape)
        ]
        if array.ndim != len(shape) or list(array.shape) != wanted or 0 in symbols.values():
            raise ValueError(
                f"The input '{name}' must have shape {shape}, but has {array.shape}; "
                f"each name stands for one size of at least 1 (at {user_line()})"
            )
        return converted


def load(path: Any) -> Model:
    """Open a folder that `graphkit.export` wrote."""
    return Model(path)
