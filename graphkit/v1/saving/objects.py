"""The graph of Python objects that an object-based checkpoint describes, under TensorFlow's edge names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Any

from graphkit.formats import protos
from graphkit.graph import dtypes
from graphkit.graph.errors import user_line
from graphkit.graph.graph import get_default_graph
from graphkit.v1.api import export
from graphkit.v1.layers.module import Module
from graphkit.v1.layers.tracking import Tracking
from graphkit.v1.saving.parts import Part
from graphkit.v1.state.eager_variables import EagerVariable
from graphkit.v1.state.store import VariableStore
from graphkit.v1.state.trackable import PythonState, Trackable, TrackableReference, assigned, attached
from graphkit.v1.state.variables import Variable
from graphkit.v1.train.loss_scales import LossScale
from graphkit.v1.train.loss_scaling import WithLossScale
from graphkit.v1.train.optimizer import Optimizer

_VALUE, _PYTHON_STATE, _CONFIGURATION = "VARIABLE_VALUE", "py_state", "OBJECT_CONFIG_JSON"
_WEIGHTED, _ANY_LAYER = "layer_with_weights-", "layer-"


@export("python.training.tracking.tracking.AutoTrackable")
class AutoTrackable(Trackable):
    """An object whose attributes are saved with it."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, assigned(self, name, value))
        attached(self, value)

    @property
    def _checkpoint_dependencies(self) -> list[TrackableReference]:
        found = _attributes(self)
        named = self._named_dependencies()
        return [TrackableReference(name, x) for name, x in found.items() if name in named or is_trackable(x)]


def _attributes(item: Any) -> dict[str, Any]:
    """What an object holds by name, less what it has asked not to be saved."""
    own = vars(item)
    left_out = {"_dependencies", *own.get("_unsaved", ())}
    return own.get("_dependencies", {}) | {name: x for name, x in own.items() if name not in left_out}


def _is_keras_optimizer(item: Any) -> bool:
    return hasattr(item, "_slots_of")


def is_trackable(item: Any) -> bool:
    if isinstance(item, (list, tuple, dict)):
        return any(map(is_trackable, item.values() if isinstance(item, dict) else item))
    return isinstance(item, (Variable, Module, Optimizer, LossScale, Trackable)) or _is_keras_optimizer(item)


def values_of(item: Any) -> dict[str, Any]:
    """What is stored for an object itself, by the attribute's name."""
    if isinstance(item, (Variable, PythonState)):
        return {_VALUE if isinstance(item, Variable) else _PYTHON_STATE: item}
    gather = getattr(item, "_gather_saveables_for_checkpoint", dict)
    return {name: Part(item, name) for name in gather()}


def _numbers_layers(item: Any) -> bool:
    """Whether it is a functional or a Sequential model."""
    return isinstance(item, Tracking) and (
        getattr(item, "_is_graph_network", False) or any(c.__name__ == "Sequential" for c in type(item).mro())
    )


def _numbered(prefix: str, layers: Iterable[Any]) -> dict[str, Any]:
    return {f"{prefix}{i}": layer for i, layer in enumerate(layers)}


def _of_layer(layer: Tracking) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if _numbers_layers(layer):
        found = _numbered(_WEIGHTED, [inner for inner in layer._sublayers() if inner.weights])
        if get_default_graph().eager is not None:  # By these TensorFlow finds the layers that are not built.
            found |= _numbered(_ANY_LAYER, layer._sublayers())
    attributes = {
        name: x for name, x in _attributes(layer).items() if name not in (*layer._untracked, "_tracked")
    }
    if _ANY_LAYER + "0" in found:  # TensorFlow's `assert_consumed` fails for an edge that it does not have.
        attributes.pop("_added_layers", None)
    # A weight is known by the name that `add_weight` was given, which its variable's name ends with.
    for weight in layer._own_weights(True) + layer._own_weights(False):
        name = posixpath.basename(weight.op.name)
        stem = re.sub(r"_\d+$", "", name)
        if isinstance(weight, EagerVariable):  # Its name has no suffix, and others in a list may have it too.
            if attributes.get(name) is weight or not any(x is weight for x in layer._held()):
                found[name if name not in found else f"{name}_{len(found)}"] = weight
        elif attributes.get(stem) is weight or not any(x is weight for x in attributes.values()):
            found[stem if stem not in found else name] = weight
    return found | {name: x for name, x in attributes.items() if name not in found}


def children(item: Any) -> dict[str, Any]:
    return {name: child for name, child in _held_by(item).items() if is_trackable(child)}


def _held_by(item: Any) -> dict[str, Any]:
    found: Any
    if isinstance(item, (list, tuple)):
        found = dict(enumerate(item))
    elif isinstance(item, dict):
        found = item
    elif isinstance(item, Variable):
        found = {}
    elif isinstance(item, LossScale):
        found = item._named_weights()
    elif isinstance(item, WithLossScale):
        found = {"base_optimizer": item._optimizer, "loss_scale": item._loss_scale}
    elif isinstance(item, Optimizer):
        found = {name: variable for (name, _), variable in item._non_slot_dict.items()}
    elif _is_keras_optimizer(item) and hasattr(item, "_hyper"):
        found = {"iter": item._iterations, **item._hyper}
    elif isinstance(item, AutoTrackable):
        found = _attributes(item) | dict(item._checkpoint_dependencies)
    elif isinstance(item, Trackable) and not isinstance(item, Module):
        found = dict(item._checkpoint_dependencies)
    else:
        found = _of_layer(item) if isinstance(item, Tracking) else _attributes(item)
    return {str(name): child for name, child in found.items()}


def children_so_far(item: Any) -> tuple[dict[str, Any], Any]:
    """For a restore that waits: with the containers that are still empty, and a model's first unbuilt layer.

    Layers after that one do not know their numbers among those with weights yet.
    """
    found = {k: x for k, x in _held_by(item).items() if isinstance(x, (list, tuple, dict)) or is_trackable(x)}
    if not _numbers_layers(item):
        return found, None
    layers = list(getattr(item, "layers", ()))
    unbuilt = next((layer for layer in layers if not layer.built), None)
    known = layers if unbuilt is None else layers[: layers.index(unbuilt) + 1]
    found = {name: x for name, x in found.items() if not name.startswith((_WEIGHTED, _ANY_LAYER))}
    weighted = [layer for layer in known if layer.weights]
    return found | _numbered(_WEIGHTED, weighted) | _numbered(_ANY_LAYER, layers), unbuilt


def stored_edges(item: Any, node: Any, valued: set[int]) -> dict[str, int]:
    """Those to follow from an object's node. Only one numbering of a model's layers is.

    TensorFlow leaves out of `layer_with_weights` the layers that a Sequential model built when it was called.
    """
    edges = {edge.local_name: edge.node_id for edge in node.children}
    if not _numbers_layers(item):
        return edges
    weighted, every = (
        {child for name, child in edges.items() if name.startswith(prefix)}
        for prefix in (_WEIGHTED, _ANY_LAYER)
    )
    ignored = _ANY_LAYER if every & valued <= weighted else _WEIGHTED
    return {name: child for name, child in edges.items() if not name.startswith((ignored, "_added_layers"))}


def nodes_with_values(graph: Any) -> set[int]:
    """Those of a stored graph that have a value, or lead to one. A layer's configuration is none."""
    parents: dict[int, list[int]] = {}
    for number, node in enumerate(graph.nodes):
        for edge in node.children:
            parents.setdefault(edge.node_id, []).append(number)
    found = {
        number
        for number, node in enumerate(graph.nodes)
        if node.slot_variables or any(x.name != _CONFIGURATION for x in node.attributes)
    }
    pending = list(found)
    while pending:
        pending += (new := set(parents.get(pending.pop(), ())) - found)
        found |= new
    return found


def slots_of(optimizer: Any, variable: Variable) -> dict[str, Any]:
    if isinstance(optimizer, WithLossScale):  # They are stored with its `base_optimizer`.
        return {}
    if isinstance(optimizer, Optimizer):
        found = {name: optimizer.get_slot(variable, name) for name in optimizer.get_slot_names()}
        return {name: slot for name, slot in found.items() if slot is not None}
    return optimizer._slots_of(variable) if hasattr(optimizer, "_hyper") else {}


def _escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def describe(root: Any) -> tuple[Any, dict[str, Variable]]:
    """The `TrackableObjectGraph` from a root, and each variable in it by its key in the checkpoint."""
    graph, _, keyed = survey(root)
    return graph, {key: item for key, item in keyed.items() if isinstance(item, Variable)}


def survey(root: Any) -> tuple[Any, list[Any], dict[str, Any]]:
    """The graph, all its objects, and by their keys what has a value: variables, Python state and parts."""
    graph = protos.TrackableObjectGraph()
    items, paths, numbers = [root], [""], {id(root): 0}

    def number_of(item: Any, path: str) -> int:
        if numbers.setdefault(id(item), len(items)) == len(items):
            items.append(item)
            paths.append(path)
        return numbers[id(item)]

    for item, path in zip(items, paths):
        node = graph.nodes.add()
        for name, child in children(item).items():
            node.children.add(local_name=name, node_id=number_of(child, posixpath.join(path, _escaped(name))))
    variables = [(i, item) for i, item in enumerate(items) if isinstance(item, Variable)]
    optimizers = [(i, x) for i, x in enumerate(items) if isinstance(x, Optimizer) or _is_keras_optimizer(x)]
    for i, optimizer in optimizers:
        for owner, variable in variables:
            for name, slot in slots_of(optimizer, variable).items():
                number = number_of(slot, f"{paths[owner]}/.OPTIMIZER_SLOT/{paths[i]}/{_escaped(name)}")
                graph.nodes[i].slot_variables.add(
                    original_variable_node_id=owner, slot_name=name, slot_variable_node_id=number
                )
    keyed = {}
    for i, (item, path) in enumerate(zip(items, paths)):
        node = graph.nodes[i] if i < len(graph.nodes) else graph.nodes.add()
        for name, value in values_of(item).items():
            key, full_name = (
                f"{path}/.ATTRIBUTES/{_escaped(name)}",
                item.op.name if isinstance(item, Variable) else "",
            )
            node.attributes.add(name=name, full_name=full_name, checkpoint_key=key)
            keyed[key] = value
    return graph, items, keyed


def value_keys(graph: Any) -> dict[int, str]:
    """The key of each variable of a stored graph, by its node."""
    return {
        i: value.checkpoint_key
        for i, node in enumerate(graph.nodes)
        for value in node.attributes
        if value.name == _VALUE
    }


def match(root: Any, graph: Any, kind: type = Variable) -> Iterator[tuple[str, Any]]:
    """Each variable, PythonState or Part that the same edges lead to in a stored graph, with its key."""
    found, order = {0: root}, [0] if graph.nodes else []
    for number in order:
        own = children(found[number])
        for edge in graph.nodes[number].children:
            if edge.local_name in own and edge.node_id not in found and 0 <= edge.node_id < len(graph.nodes):
                found[edge.node_id] = own[edge.local_name]
                order.append(edge.node_id)
    for number in order:
        for slot in graph.nodes[number].slot_variables:
            if isinstance(variable := found.get(slot.original_variable_node_id), Variable):
                found[slot.slot_variable_node_id] = slots_of(found[number], variable).get(slot.slot_name)
    for number, item in sorted(found.items()):
        values = values_of(item) if 0 <= number < len(graph.nodes) else {}
        for stored in graph.nodes[number].attributes if values else ():
            if isinstance(values.get(stored.name), kind):
                yield stored.checkpoint_key, values[stored.name]


@export("python.training.tracking.util.list_objects")
def list_objects(root_trackable: Any) -> list[Any]:
    return survey(root_trackable)[1]


@export("python.training.tracking.util.gather_initializers")
def gather_initializers(root_trackable: Any) -> list[Any]:
    return [variable.initializer for variable in describe(root_trackable)[1].values()]


@export("python.training.tracking.util.add_variable")
def add_variable(
    trackable: Trackable,
    name: str,
    shape: Any = None,
    dtype: Any = dtypes.float32,
    initializer: Any = None,
    trainable: bool = True,
) -> Variable:
    """A new resource variable that is saved with an object, whatever variable scope is open."""
    if trackable._lookup_dependency(name) is not None:
        raise ValueError(f"The object already has something named '{name}' (at {user_line()})")
    options = {"initializer": initializer, "trainable": trainable, "use_resource": True}
    return trackable._track_trackable(VariableStore().get_variable(name, shape, dtype, **options), name)
