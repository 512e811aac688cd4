"""One of an export's StableHLO programs, read and vetted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from graphkit.formats import exports, files
from graphkit.graph import errors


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


class StoredProgram:
    """Raises UnsupportedError if this JAX cannot read it, and PermissionDeniedError for an odd call."""

    def __init__(
        self, export: exports.Export, name: str, checks: Sequence[str], weights: Collection[str] = ()
    ) -> None:
        stored, self._path = export.read(name), export.path(name)
        try:
            exported: Any = jax.export.deserialize(bytearray(stored))
            text = exported.mlir_module()
        except Exception as error:  # JAX has no one class for this.
            written_by = export.manifest.get("jax_version")
            raise errors.UnsupportedError(
                f"This export needs a JAX close to {written_by}: {error}"
            ) from error
        if problem := _outside_calls(exported, text):
            raise errors.PermissionDeniedError.of(
                f"{self._path} calls code outside the model: {problem:.600}"
            )
        self._inputs = sorted(_specs(exported)[1])
        self._results = sorted(exported.out_tree.unflatten(exported.out_avals))
        self._compiled, self._checks, self._weights = (
            jax.jit(exported.call),
            dict(enumerate(checks, 1)),
            weights,
        )
        self._placed: dict[str, jax.Array] = {}

    def require(self, inputs: Collection[str], outputs: Collection[str]) -> None:
        if self._inputs != sorted(inputs) or not set(outputs) <= set(self._results):
            raise files.damaged(self._path, "its inputs or outputs are not those of the manifest")

    def __call__(self, arrays: Mapping[str, np.ndarray], outputs: Collection[str]) -> dict[str, np.ndarray]:
        with jax.enable_x64(True):
            if not self._placed:
                self._placed = {
                    name: jax.device_put(x) for name, x in arrays.items() if name in self._weights
                }
            found = self._compiled(**{**arrays, **self._placed})
        if failed := int(found.get(exports.FAILED, 0)):
            raise errors.InvalidArgumentError.of(self._checks.get(failed, f"Check {failed} failed"))

        def real(name: str) -> np.ndarray:
            shape = () if name + exports.SHAPE in outputs else found.get(name + exports.SHAPE, ())
            key: Any = (*map(slice, np.asarray(shape, int)), ...)
            return np.asarray(found[name])[key]

        return {name: real(name) for name in outputs}

    def in_order(self, *arrays: np.ndarray) -> list[np.ndarray]:
        """For a graph's node, whose inputs and outputs are in the order of their names."""
        outputs = [
            name for name in self._results if name != exports.FAILED and not name.endswith(exports.SHAPE)
        ]
        return list(self(dict(zip(self._inputs, arrays, strict=True)), outputs).values())
