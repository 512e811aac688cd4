"""Setting chosen variables from arrays or from a checkpoint."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from graphkit.graph import nest
from graphkit.graph.tensor import Operation, Tensor
from graphkit.v1.api import export, export_value
from graphkit.v1.contrib.framework.variables import get_unique_variable, get_variable_full_name, get_variables
from graphkit.v1.platform import logging
from graphkit.v1.saving import reading, warm_start
from graphkit.v1.saving.saver import Saver
from graphkit.v1.tensors.control_flow import group
from graphkit.v1.tensors.graphs import placeholder

export_value("contrib.framework.load_checkpoint", lambda filepattern: reading.load_checkpoint(filepattern))


@export("contrib.framework.list_variables")
def list_variables(checkpoint_dir: Any) -> list[Any]:
    return reading.list_variables(checkpoint_dir)


@export("contrib.framework.load_variable")
def load_variable(checkpoint_dir: Any, name: str) -> Any:
    return reading.load_variable(checkpoint_dir, name)


@export("contrib.framework.init_from_checkpoint")
def init_from_checkpoint(checkpoint_dir: Any, assignment_map: Any) -> None:
    warm_start.init_from_checkpoint(checkpoint_dir, assignment_map)


def _fed_assignments(values: Iterable[tuple[Any, Any]]) -> tuple[Operation, dict[Tensor, Any]]:
    assignments, feeds = [], {}
    for variable, value in values:
        feed = placeholder(variable.dtype, variable.shape, f"placeholder/{variable.op.name}")
        assignments.append(variable.assign(feed))
        feeds[feed] = value
    return group(*assignments), feeds


@export("contrib.framework.assign_from_values")
def assign_from_values(var_names_to_values: Mapping[str, Any]) -> tuple[Operation, dict[Tensor, Any]]:
    """An op that sets the named variables, and the feeds that it needs."""
    pairs = []
    for name, value in var_names_to_values.items():
        matches = get_variables(name)
        variable = matches[0] if len(matches) == 1 else get_unique_variable(name)
        pairs.append((variable, np.reshape(value, variable.shape.as_list())))
    return _fed_assignments(pairs)


@export("contrib.framework.assign_from_values_fn")
def assign_from_values_fn(var_names_to_values: Mapping[str, Any]) -> Callable[[Any], Any]:
    op, feeds = assign_from_values(var_names_to_values)
    return lambda session: session.run(op, feeds)


def _by_stored_name(var_list: Any) -> dict[str, list[Any]]:
    if isinstance(var_list, Mapping):
        return {name: nest.flatten(variables) for name, variables in var_list.items()}
    grouped: dict[str, list[Any]] = {}
    for variable in var_list:
        grouped.setdefault(get_variable_full_name(variable), []).append(variable)
    return grouped


def _stored_only(model_path: Any, wanted: dict[str, list[Any]]) -> dict[str, list[Any]]:
    reader = reading.NewCheckpointReader(model_path)
    stored = {name: variables for name, variables in wanted.items() if reader.has_tensor(name)}
    for name in sorted(wanted.keys() - stored.keys()):
        logging.warning("Variable %s is missing in checkpoint %s", name, model_path)
    return stored


def _part_for(variable: Any, value: Any, name: str) -> Any:
    if part := variable._save_slice_info:
        value = value[tuple(slice(at, at + size) for at, size in zip(part.var_offset, part.var_shape))]
    if not variable.shape.is_compatible_with(np.shape(value)):
        raise ValueError(
            f"{name} is stored with shape {np.shape(value)}, but {variable.name} has {variable.shape}"
        )
    return value


@export("contrib.framework.assign_from_checkpoint")
def assign_from_checkpoint(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False
) -> tuple[Operation, dict[Tensor, Any]]:
    """An op that sets variables to their stored values, and the feeds that hold those."""
    wanted = _by_stored_name(var_list)
    stored = _stored_only(model_path, wanted)
    if len(stored) < len(wanted) and not ignore_missing_vars:
        raise ValueError(f"Checkpoint {model_path} lacks {sorted(wanted.keys() - stored.keys())}")
    reader, pairs = reading.NewCheckpointReader(model_path), []
    for name, variables in stored.items():
        value = reader.get_tensor(name)
        pairs += [(variable, _part_for(variable, value, name)) for variable in variables]
    return _fed_assignments(pairs)


@export("contrib.framework.assign_from_checkpoint_fn")
def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[[Any], None] | None:
    """A function of a session that restores the variables, or None if none of them is stored."""
    if not var_list:
        raise ValueError("assign_from_checkpoint_fn needs at least one variable")
    if ignore_missing_vars:
        stored = _stored_only(model_path, _by_stored_name(var_list))
        if not stored:
            return None
        var_list = {name: parts if parts[0]._save_slice_info else parts[0] for name, parts in stored.items()}
    saver = Saver(var_list, reshape=reshape_variables)
    return lambda session: saver.restore(session, model_path)
