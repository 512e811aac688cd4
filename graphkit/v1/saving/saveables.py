"""What a Saver can save, and the nodes that save and restore it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from graphkit.formats import protos
from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.build import node, raw
from graphkit.graph.convert import constant
from graphkit.graph.errors import user_line
from graphkit.graph.graph import control_dependencies, executing_eagerly, name_scope
from graphkit.graph.tensor import Tensor, variable_written
from graphkit.v1.api import export
from graphkit.v1.state import dependencies
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.saveable import SaveableObject, SaveSpec
from graphkit.v1.state.variables import Variable
from graphkit.v1.tensors.control_flow import group


class _VariableSaveable(SaveableObject):
    def __init__(self, variable: Tensor, slice_spec: str, name: str) -> None:
        super().__init__(variable, [SaveSpec(variable, slice_spec, name)], name)

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Any:
        (value,) = restored_tensors
        if restored_shapes is not None:
            value = raw.Reshape(value, restored_shapes[0])
        return raw.Assign(self.op, value, validate_shape=shapes.is_known(self.op.spec.shape))


def variable_tensor(item: Any) -> Tensor:
    """The VariableV2 tensor of a Variable, or of a tensor that reads one."""
    tensor = item._ref() if isinstance(item, Variable) else item
    found = variable_written(tensor) if isinstance(tensor, Tensor) else None
    if found is None:
        raise TypeError(f"Variable to save is not a Variable: {item!r} (at {user_line()})")
    return found


def slice_info(item: Any) -> Any:
    variable = item if isinstance(item, Variable) else dependencies.owner(variable_tensor(item))
    return None if variable is None else variable._save_slice_info


def _own_parts(item: Any) -> dict[str, Any] | None:
    """For an object that says how it is saved, such as a table: each part, or a function that makes it."""
    is_own = hasattr(item, "_gather_saveables_for_checkpoint") and not isinstance(item, Variable)
    return item._gather_saveables_for_checkpoint() if is_own else None


@export("python.training.saving.saveable_object_util.op_list_to_dict")
def op_list_to_dict(op_list: Any, convert_variable_to_tensor: bool = True) -> dict[str, Any]:
    """Variables by their names in a checkpoint. The parts of a partitioned one make a list."""
    if not isinstance(op_list, (list, tuple, set)):
        raise TypeError(f"Variables to save should be passed in a dict or a list: {op_list!r}")
    named: dict[str, Any] = {}
    for item in dict.fromkeys(nest.flatten(list(op_list))):
        if isinstance(item, (SaveableObject, PartitionedVariable)):
            name = item.name
        elif (parts := _own_parts(item)) is not None:
            made = [make() if callable(make) else make for make in parts.values()]
            named |= op_list_to_dict(made, False)
            continue
        elif (info := slice_info(item)) is not None:
            if not isinstance(named.setdefault(info.full_name, []), list):
                raise ValueError(f"Mixing slices and non-slices with the same name: {info.full_name}")
            named[info.full_name].append(item)
            continue
        else:
            name = variable_tensor(item).op.name
        if named.setdefault(name, item) is not item:
            raise ValueError(f"At least two variables have the same name: {name}")
    if convert_variable_to_tensor and not executing_eagerly():
        return {name: item._ref() if isinstance(item, Variable) else item for name, item in named.items()}
    return named


def _saveables_of(name: str, item: Any) -> Iterator[SaveableObject]:
    if not isinstance(name, str):
        raise TypeError(f"The names in var_list must be strings, not {name!r} (at {user_line()})")
    if isinstance(item, SaveableObject):
        yield item
    elif isinstance(item, (list, tuple, PartitionedVariable)):
        infos = [slice_info(part) for part in item]
        if None in infos or len({info.full_name for info in infos}) > 1:
            raise ValueError(
                f"The list under {name!r} must hold the slices of one variable (at {user_line()})"
            )
        for part, info in zip(item, infos):
            yield _VariableSaveable(variable_tensor(part), info.spec, name)
    elif (parts := _own_parts(item)) is not None:
        for key, make in parts.items():
            label = name if key == "VARIABLE_VALUE" else f"{name}_{key}"
            yield from _saveables_of(label, make(label) if callable(make) else make)
    else:
        yield _VariableSaveable(variable_tensor(item), "", name)


def saveables_of(var_list: Any) -> list[SaveableObject]:
    named = var_list if isinstance(var_list, dict) else op_list_to_dict(var_list, False)
    found: dict[int, SaveableObject] = {}
    for name in sorted(named):
        for saveable in _saveables_of(name, named[name]):
            owner = saveable.op if isinstance(saveable, _VariableSaveable) else saveable
            if id(owner) in found:
                first = found[id(owner)].name
                raise ValueError(f"The same saveable will be restored with two names: {first} and {name}")
            found[id(owner)] = saveable
    return list(found.values())


@export("python.training.saver.BaseSaverBuilder", "python.training.saver.BulkSaverBuilder")
class BaseSaverBuilder:
    """Builds TensorFlow's save and restore nodes, so that an exported graph restores there too."""

    SaveSpec = SaveSpec
    SaveableObject = SaveableObject
    OpListToDict = staticmethod(op_list_to_dict)

    def __init__(self, write_version: int = 2) -> None:
        self._write_version = write_version

    def build(
        self,
        names_to_saveables: Any,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        filename: str | None = "model",
    ) -> Any:
        """Adds the nodes, and gives the `SaverDef` that names them."""
        saveables = saveables_of(names_to_saveables)
        with name_scope(name, "save", [saveable.op for saveable in saveables]), control_dependencies(None):
            default = constant(filename or "model", name="filename")
            prefix = raw.PlaceholderWithDefault(default, shape=(), name="Const")
            specs = [spec for saveable in saveables for spec in saveable.specs]
            tensors = [spec.tensor for spec in specs]
            names = constant([spec.name for spec in specs], dtypes.string, name="tensor_names")
            parts = constant([spec.slice_spec for spec in specs], dtypes.string, name="shape_and_slices")
            with control_dependencies([raw.SaveV2(prefix, names, parts, *tensors)]):
                saved = raw.Identity(prefix, name="control_dependency")
            types = tuple(tensor.dtype.base_dtype for tensor in tensors)
            restored = iter(node("RestoreV2", [prefix, names, parts], dtypes=types).outputs)
            assignments = []
            for saveable in saveables:
                sizes = [_sizes(spec.tensor) for spec in saveable.specs] if reshape else None
                assignments.append(saveable.restore([next(restored) for _ in saveable.specs], sizes))
            restore_all = group(assignments, name="restore_all")
        return protos.SaverDef(
            filename_tensor_name=prefix.name,
            save_tensor_name=saved.name,
            restore_op_name=restore_all.name,
            max_to_keep=max_to_keep,
            sharded=sharded,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            version=protos.SaverDef.V2,
        )


def _sizes(tensor: Tensor) -> Any:
    return list(tensor.spec.shape or ()) if shapes.is_known(tensor.spec.shape) else raw.Shape(tensor)
