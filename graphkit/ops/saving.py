"""The ops that write and read checkpoints. A Saver reads their wiring and goes to the files directly."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.graph import errors
from graphkit.graph.backend import Backend
from graphkit.graph.dtypes import DType, string
from graphkit.graph.reach import reads, writes
from graphkit.graph.registry import Array, Runs, Spec, op
from graphkit.ops import rules
from graphkit.ops.values import file_name

# Under an outer scope, TensorFlow names an optimizer's slot by the tail of one part's name, as in
# `kernel/t_0/Adagrad`. Only that part is ever read from it.
_SLOT_OF_A_PART = r"/(part_|art_|rt_|t_|_)?\d+/[^/]+$"


class Slot(NamedTuple):
    """A tensor's place in a checkpoint: all of a variable there, or with `whole` a part of it."""

    name: str
    whole: tuple[int, ...] | None = None
    part: tuple[slice, ...] = ()

    @classmethod
    def parse(cls, name: bytes, spec: bytes) -> Slot:
        """From a slice specification such as `4 6 0,2:-`: the whole shape, then a start and size per axis."""
        if not spec:
            return cls(name.decode())
        *sizes, extents = spec.decode().split()
        whole = tuple(map(int, sizes))
        pairs = [
            (0, size) if extent == "-" else tuple(map(int, extent.split(",")))
            for extent, size in zip(extents.split(":"), whole, strict=True)
        ]
        if any(not 0 <= start <= start + count <= size for (start, count), size in zip(pairs, whole)):
            raise ValueError(f"The slice {spec!r} lies outside its variable")
        return cls(name.decode(), whole, tuple(slice(start, start + count) for start, count in pairs))

    @property
    def shape(self) -> tuple[int, ...] | None:
        return None if self.whole is None else tuple(axis.stop - axis.start for axis in self.part)

    def take(self, stored: np.ndarray) -> np.ndarray:
        return stored if self.whole is None else stored[self.part].copy()


def slots(names: np.ndarray, specs: np.ndarray) -> list[Slot]:
    return [Slot.parse(name, spec) for name, spec in zip(names.ravel(), specs.ravel(), strict=True)]


def joined(values: Iterable[tuple[Slot, np.ndarray]]) -> dict[str, np.ndarray]:
    """Arrays by name, with the parts of each partitioned variable put together."""
    arrays: dict[str, np.ndarray] = {}
    unfilled: dict[str, int] = {}
    for slot, value in values:
        if slot.whole is None:
            arrays[slot.name] = value
            continue
        if slot.name not in arrays:
            arrays[slot.name] = np.full(slot.whole, b"" if value.dtype.hasobject else 0, value.dtype)
            unfilled[slot.name] = arrays[slot.name].size
        arrays[slot.name][slot.part] = value
        unfilled[slot.name] -= value.size
    if partial := [
        name for name, count in unfilled.items() if count and not re.search(_SLOT_OF_A_PART, name)
    ]:
        raise errors.UnsupportedError(f"Saving only some parts of the partitioned variables {partial}")
    return arrays


def stored_as(dtype: DType) -> DType:
    """An imported graph has an iterator's state as a variant, which here holds a string."""
    return string if dtype.name == "variant" else dtype.base_dtype


def require_match(reader: Any, wanted: Sequence[tuple[Slot, Spec]]) -> None:
    """Raise one error for all that a checkpoint lacks, or holds with another shape or dtype."""
    missing = list({slot.name: None for slot, _ in wanted if slot.name not in reader.variables})
    lines = []
    for slot, spec in wanted:
        if (stored := reader.variables.get(slot.name)) is None:
            continue
        shape = spec.shape if slot.whole is None else slot.whole
        fits = shape is None or (
            len(shape) == len(stored.shape) and all(a in (b, None) for a, b in zip(shape, stored.shape))
        )
        if not fits:
            lines.append(
                f"Assign requires shapes of both tensors to match: {slot.name} has shape {list(shape or ())} "
                f"in the graph, but {list(stored.shape)} in the checkpoint"
            )
        if stored.dtype.name == "variant":
            lines.append(
                f"{slot.name} is an iterator's state or another variant that TensorFlow wrote, which "
                "graphkit cannot read. Restore the variables without it"
            )
        elif stored.dtype != stored_as(spec.dtype):
            lines.append(
                f"{slot.name} is {spec.dtype.name} in the graph, but {stored.dtype.name} in the checkpoint"
            )
    if missing or lines:
        kind = errors.NotFoundError if missing else errors.InvalidArgumentError
        found = "\n".join([reader.describe_missing(missing), *dict.fromkeys(lines)]).strip()
        raise kind.of(f"Restoring from {reader.prefix} failed, and no variable was changed.\n{found}")


def _checked_slots(xp: Backend, names: Array, specs: Array, count: int) -> list[Slot]:
    xp.check(
        names.size == specs.size == count,
        f"There are {names.size} names and {specs.size} slice specifications for {count} tensors",
    )
    with errors.as_invalid_argument("A name or a slice specification is not valid"):
        return slots(names, specs)


@op("SaveV2", rules.no_outputs, kinds="S", grad=None, runs=Runs.HOST, stateful=True, reach=writes(0))
def _save(xp: Backend, prefix: Array, tensor_names: Array, shape_and_slices: Array, *tensors: Array) -> Any:
    from graphkit.formats import checkpoints

    places = _checked_slots(xp, tensor_names, shape_and_slices, len(tensors))
    for slot, value in zip(places, tensors):
        fits = slot.shape in (None, value.shape)
        xp.check(
            fits, "The slice of {} has shape {}, but its value has {}", slot.name, slot.shape, value.shape
        )
    checkpoints.write_checkpoint(file_name(prefix), joined(zip(places, tensors, strict=True)))
    return ()


def _restore_rule(prefix: Spec, names: Spec, specs: Spec, *, dtypes: Sequence[DType]) -> list[Spec]:
    if specs.value is None:
        return [Spec(dtype, None) for dtype in dtypes]
    places = [Slot.parse(b"", spec) for spec in specs.value.ravel()]
    return [Spec(dtype, slot.shape) for dtype, slot in zip(dtypes, places, strict=True)]


@op(
    "RestoreV2",
    _restore_rule,
    static=[2],
    kinds="S",
    grad=None,
    runs=Runs.HOST,
    stateful=True,
    reach=reads(0),
)
def _restore(
    xp: Backend, prefix: Array, tensor_names: Array, shape_and_slices: Array, *, dtypes: Sequence[DType]
) -> Any:
    from graphkit.formats import checkpoints

    places = _checked_slots(xp, tensor_names, shape_and_slices, len(dtypes))
    reader = checkpoints.open_checkpoint(file_name(prefix))
    require_match(reader, [(slot, Spec(dtype, None)) for slot, dtype in zip(places, dtypes, strict=True)])
    stored = reader.read_many({slot.name for slot in places})
    return [slot.take(stored[slot.name]) for slot in places]


@op(
    "MergeV2Checkpoints",
    rules.no_outputs,
    kinds="S",
    grad=None,
    runs=Runs.HOST,
    stateful=True,
    reach=writes(1, 0),
)
def _merge(xp: Backend, prefixes: Array, destination: Array, *, delete_old_dirs: bool = True) -> Any:
    from graphkit.formats import checkpoints

    paths, target = [file_name(np.asarray(path, object)) for path in prefixes.flat], file_name(destination)
    readers = [checkpoints.open_checkpoint(path) for path in paths]
    arrays = {name: x for reader in readers for name, x in reader.read_many(set(reader.variables)).items()}
    types = {name: info.dtype for reader in readers for name, info in reader.variables.items()}
    checkpoints.write_checkpoint(target, arrays, dtypes=types)
    for path in set(paths) - {target}:
        checkpoints.remove_checkpoint(path)
        if delete_old_dirs:
            with contextlib.suppress(OSError):  # It holds something else.
                os.rmdir(os.path.dirname(path))
    return ()
