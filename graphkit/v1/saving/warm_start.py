"""Initializers that take their values from a checkpoint."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats import checkpoints, files
from graphkit.graph import dtypes, shapes
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.graph import get_default_graph
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.ops.saving import Slot
from graphkit.v1.api import export
from graphkit.v1.saving.reading import keys_by_variable_name, prefix_of
from graphkit.v1.saving.saveables import op_list_to_dict
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.store import default_store
from graphkit.v1.state.variables import Variable


def _parts(target: Any) -> list[Variable]:
    return list(target) if isinstance(target, (list, PartitionedVariable)) else [target]


def _slice_spec(variable: Variable) -> str:
    return variable._save_slice_info.spec if variable._save_slice_info else ""


def _full_shape(variable: Variable) -> shapes.Shape:
    info = variable._save_slice_info
    return shapes.plain(info.full_shape if info else variable.shape)


def _start_from(variable: Variable, value: Tensor) -> None:
    """Change the initializer in place, so that groups which already hold it take the new value too."""
    value.set_shape(variable.shape)
    variable.initializer._update_input(1, value)
    variable._initial_value = value


def _initialize(target: Any, reader: checkpoints.CheckpointReader, name: str) -> None:
    if name not in reader.variables:
        raise ValueError(f"Tensor {name} is not found in the checkpoint. {reader.describe_missing([name])}")
    for variable in _parts(target):
        stored = reader.variables[name].shape
        if not shapes.compatible(_full_shape(variable), stored):
            raise ValueError(
                f"Shape of variable {variable.name} ({shapes.show(_full_shape(variable))}) doesn't match "
                f"with shape of tensor {name} ({list(stored)}) from checkpoint reader."
            )
        graph = variable.graph
        with graph.as_default(), graph.control_dependencies(None), graph.name_scope("checkpoint_initializer"):
            names, specs = (constant([text], dtypes.string) for text in (name, _slice_spec(variable)))
            types = (variable.dtype.base_dtype,)
            _start_from(variable, raw.RestoreV2(constant(reader.prefix), names, specs, dtypes=types))


def _variables_by_name() -> dict[str, Any]:
    graph = get_default_graph()
    keys = GraphKeys.GLOBAL_VARIABLES, GraphKeys.LOCAL_VARIABLES
    return op_list_to_dict([item for key in keys for item in graph.get_collection(key)], False)


@export("train.init_from_checkpoint")
def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: Mapping[str, Any]) -> None:
    """Maps names or scopes (`scope/`) of a checkpoint to variables, their names or their scopes."""
    reader, known = checkpoints.open_checkpoint(prefix_of(ckpt_dir_or_file)), _variables_by_name()
    for source, target in sorted(assignment_map.items()):
        if not isinstance(target, str) or target in known:
            _initialize(known[target] if isinstance(target, str) else target, reader, source)
            continue
        if not source.endswith("/"):
            raise ValueError(
                f"There is no variable {target!r}. To map a scope, end both names with a slash, "
                f"as in 'scope/': 'other_scope/'; got {source!r}."
            )
        scope = target[: target.rfind("/") + 1].lstrip("/")
        for name in sorted(_made_by_get_variable(known)):
            if name.startswith(scope):
                _initialize(known[name], reader, source.lstrip("/") + name[len(scope) :])


def _made_by_get_variable(known: Mapping[str, Any]) -> list[str]:
    stored = set(default_store()._vars.values())
    return [name for name, target in known.items() if _parts(target)[0] in stored]


class _VocabFields(NamedTuple):
    new_vocab: Any
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: Any
    old_vocab_size: int = -1
    backup_initializer: Any = None
    axis: int = 0


@export("train.VocabInfo")
class VocabInfo(_VocabFields):
    """How the rows (axis 0) or columns (axis 1) of a variable follow a changed vocabulary."""


def _words(path: Any, count: int) -> list[bytes]:
    words = files.read_bytes(path).splitlines()
    if count > len(words):
        raise ValueError(f"The vocabulary {path} has {len(words)} entries, not {count}")
    return words if count < 0 else words[:count]


def _initialize_by_vocabulary(target: Any, stored: np.ndarray, info: VocabInfo) -> None:
    if info.axis not in (0, 1):
        raise ValueError(f"A vocabulary's axis must be 0 or 1, not {info.axis}")
    old = {word: i for i, word in enumerate(_words(info.old_vocab, info.old_vocab_size))}
    new = [old.get(word, -1) for word in _words(info.new_vocab, info.new_vocab_size)]
    sources = np.array(new + [-1] * info.num_oov_buckets)
    values = np.take(stored, sources, info.axis)
    other_axes = [axis for axis in range(values.ndim) if axis != info.axis % values.ndim]
    is_known = np.broadcast_to(np.expand_dims(sources >= 0, other_axes), values.shape)
    for variable in _parts(target):
        if _full_shape(variable) != values.shape:
            raise ValueError(f"The vocabulary gives the shape {values.shape}, which {variable.name} lacks")
        slot, graph = Slot.parse(b"", _slice_spec(variable).encode()), variable.graph
        with graph.as_default(), graph.control_dependencies(None):
            kept = constant(slot.take(values), variable.dtype.base_dtype)
            backup = info.backup_initializer
            others = raw.ZerosLike(kept) if backup is None else backup(kept.shape.as_list(), dtype=kept.dtype)
            _start_from(variable, raw.Select(constant(slot.take(is_known)), kept, others))


def _chosen(vars_to_warm_start: Any) -> list[Any]:
    graph = get_default_graph()
    if vars_to_warm_start is None or isinstance(vars_to_warm_start, str):
        return graph.get_collection(GraphKeys.TRAINABLE_VARIABLES, vars_to_warm_start)
    if isinstance(vars_to_warm_start, list):
        if all(isinstance(item, str) for item in vars_to_warm_start):
            key = GraphKeys.GLOBAL_VARIABLES
            return [item for pattern in vars_to_warm_start for item in graph.get_collection(key, pattern)]
        if all(isinstance(item, (Variable, PartitionedVariable)) for item in vars_to_warm_start):
            return vars_to_warm_start
    raise ValueError(
        f"vars_to_warm_start must be a string, or a list of strings or variables, not {vars_to_warm_start!r}"
    )


@export("train.warm_start")
def warm_start(
    ckpt_to_initialize_from: Any,
    vars_to_warm_start: str | Sequence[Any] | None = ".*",
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    vocabularies, renames = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}
    chosen = op_list_to_dict(_chosen(vars_to_warm_start), False)
    if unused := sorted({*vocabularies, *renames} - set(chosen)):
        raise ValueError(f"These names are not among the variables to warm-start: {unused}")
    reader = checkpoints.open_checkpoint(prefix_of(ckpt_to_initialize_from))
    keys = keys_by_variable_name(reader)
    for name, target in chosen.items():
        source = renames.get(name, name)
        source = source if source in reader.variables else keys.get(source, source)
        if name in vocabularies:
            _initialize_by_vocabulary(target, reader.read(source), vocabularies[name])
        elif vars_to_warm_start:
            _initialize(target, reader, source)
