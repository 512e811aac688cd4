"""`graphkit.load`: an export as a Python function."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.formats import exports
from graphkit.graph import dtypes, errors
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph
from graphkit.ops.jax_call import program_key
from graphkit.runtime.confinement import Confinement, confine
from graphkit.runtime.session import Session
from graphkit.v1.saving.graphs import import_graph_def

Call = Callable[[dict[str, np.ndarray]], Mapping[str, Any]]


def open_graph(export: exports.Export, session: Session, name: str = exports.GRAPH) -> None:
    """Fills an empty session with one of an export's graphs, and with its weights and tables."""
    prefix = export.path(exports.VARIABLES)
    confine(session.graph, Confinement(export.path(name), prefix))
    with session.graph.as_default():
        import_graph_def(export.graph_def(name), name="")
    if export.has(exports.INDEX):
        export.read(exports.INDEX)
        session.run(exports.RESTORE, {f"{exports.PREFIX}:0": prefix})
    if export.has(exports.STEPS):
        session.run(exports.INITIALIZE)


def as_array(value: Any, dtype: dtypes.DType, name: str) -> np.ndarray:
    """Refuses what the dtype cannot hold. Text becomes UTF-8."""
    if dtype.kind == "S":
        array = np.asarray(value, object)  # NumPy's own strings lose their last zeros.
        if all(isinstance(item, str | bytes) for item in array.flat):
            items = [item.encode() if isinstance(item, str) else item for item in array.flat]
            return np.array(items, object).reshape(array.shape)
        array = np.asarray(value)
    elif (array := np.asarray(value)).dtype.kind in "biuf" + dtype.kind + "V":
        converted = array.astype(dtype.numpy, copy=False)
        if dtype.kind not in "biu" or np.array_equal(converted, array):
            return converted
    raise TypeError(
        f"The input '{name}' is {dtype.name}, which cannot hold these {array.dtype} values (at {user_line()})"
    )


class Model:
    """An exported model, which `graphkit.load` opens.

    Call it with an array per input, by name. It gives a dict with an array per output.
    """

    def __init__(self, path: Any, may_use_graph: bool = True) -> None:
        """The graph stands in for programs that this JAX cannot read."""
        self._export = export = exports.Export(path)
        self.inputs: dict[str, Any] = export.manifest["inputs"]
        self.outputs: dict[str, Any] = export.manifest["outputs"]
        has_graph, compiled = may_use_graph and export.has(exports.GRAPH), None
        try:
            compiled = self._from_programs()
        except (errors.UnsupportedError, errors.PermissionDeniedError):
            if not has_graph:
                raise
        self.compiles = compiled is not None
        """Whether it runs the StableHLO, so that each new shape costs a compile."""
        self._call = compiled or self._from_graph(exports.GRAPH)

    def _from_programs(self) -> Call:
        from graphkit.interop.stored_program import StoredProgram

        export = self._export
        if not export.has(exports.STEPS):
            program = StoredProgram(export, exports.PROGRAM, export.manifest["checks"])
            program.require(self.inputs, self.outputs)
            return lambda arrays: program(arrays, self.outputs)
        programs = [
            StoredProgram(export, exports.program_file(number), entry["checks"], entry["weights"])
            for number, entry in enumerate(export.manifest.get("programs", ()))
        ]
        return self._from_graph(exports.STEPS, [program.in_order for program in programs])

    def _from_graph(self, name: str, programs: Sequence[Callable[..., Any]] = ()) -> Call:
        session = Session(graph=Graph())
        open_graph(self._export, session, name)
        for number, program in enumerate(programs):
            session.context.store.resource(program_key(number), lambda: program)  # noqa: B023
        fetches = {name: entry["tensor"] for name, entry in self.outputs.items()}
        fixed = self._export.fixed
        tensors = {name: entry["tensor"] for name, entry in self.inputs.items()}
        return lambda arrays: session.run(fetches, fixed | {tensors[n]: x for n, x in arrays.items()})

    def __call__(self, /, **inputs: Any) -> dict[str, np.ndarray]:
        """Runs the model on an array per input, by name, and gives a dict with an array per output."""
        if inputs.keys() != self.inputs.keys():
            raise TypeError(
                f"This model takes the inputs {sorted(self.inputs)}, but got {sorted(inputs)} (at "
                f"{user_line()})"
            )
        symbols: dict[str, int] = {}
        found = self._call({name: self._checked(name, value, symbols) for name, value in inputs.items()})
        is_text = lambda name: self.outputs[name]["dtype"] == dtypes.string.name
        return {name: np.array(found[name], object if is_text(name) else None) for name in self.outputs}

    def _checked(self, name: str, value: Any, symbols: dict[str, int]) -> np.ndarray:
        entry = self.inputs[name]
        array, shape = as_array(value, dtypes.as_dtype(entry["dtype"]), name), entry["shape"]
        if self._export.has(exports.STEPS):  # Its graph takes whatever sizes the original took.
            fits, rule = all(isinstance(n, str) or n == size for n, size in zip(shape, array.shape)), ""
        else:
            pairs = zip(shape, array.shape)
            wanted = [symbols.setdefault(n, size) if isinstance(n, str) else n for n, size in pairs]
            fits = list(array.shape) == wanted and 0 not in symbols.values()
            rule = "; each name stands for one size of at least 1"
        if array.ndim != len(shape) or not fits:
            raise ValueError(
                f"The input '{name}' must have shape {shape}, but has {array.shape}{rule} (at {user_line()})"
            )
        return array


def load(path: Any) -> Model:
    """Opens a folder that `graphkit.export` wrote, as a model to call with NumPy arrays by name."""
    return Model(path)
