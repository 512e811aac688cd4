"""Importing, writing, cutting and freezing GraphDefs."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from graphkit.formats import messages, protos, tensor_proto
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import Graph, get_default_graph, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Operation
from graphkit.graphdef import op_defs
from graphkit.graphdef.private_attributes import STAND_IN
from graphkit.graphdef.reading import from_graph_def
from graphkit.graphdef.signatures import signature
from graphkit.v1.api import export
from graphkit.v1.saving import import_rules  # noqa: F401
from graphkit.v1.saving.transfer import raw_session, read_tensors

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")


def _text(name: Any, what: str) -> str:
    if not isinstance(name, (str, bytes)):
        raise TypeError(f"{what} must be strings, not {name!r}")
    return name.decode() if isinstance(name, bytes) else name


def _require_graph_def(graph_def: Any) -> None:
    if not isinstance(graph_def, protos.GraphDef):
        raise TypeError(f"graph_def must be a GraphDef proto, not {type(graph_def).__name__}")


def import_nodes(
    graph_def: Any,
    input_map: Mapping[Any, Any] | None,
    return_elements: Sequence[Any] | None,
    name: str | None,
    keep_devices: bool = True,
    op_list: Any = None,
) -> tuple[str, list[Any] | None]:
    """The scope that the nodes went into, and the elements that were asked for."""
    _require_graph_def(graph_def)
    if op_list is not None:
        graph_def = op_defs.without_newer_defaults(graph_def, op_list)
    if not isinstance(input_map or {}, Mapping):
        raise TypeError("input_map must be a dictionary from names to tensors")
    given = {_text(key, "The keys of input_map"): value for key, value in (input_map or {}).items()}
    wanted = [_text(element, "return_elements") for element in return_elements or ()]
    with name_scope(name, "import", list(given.values())) as scope:
        mapped = {key: x if isinstance(x, Operation) else convert_to_tensor(x) for key, x in given.items()}
        found = from_graph_def(get_default_graph(), graph_def, scope, mapped, wanted, keep_devices)
    return scope.rstrip("/"), None if return_elements is None else found


@export("import_graph_def")
def import_graph_def(
    graph_def: Any,
    input_map: Mapping[Any, Any] | None = None,
    return_elements: Sequence[Any] | None = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Adds a `GraphDef`'s nodes to the default graph, under "import/" unless `name` says otherwise.

    An op that graphkit lacks fails only a run that needs it.
    """
    return import_nodes(graph_def, input_map, return_elements, name, op_list=producer_op_list)[1]


@export("io.write_graph")
def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    is_graph = isinstance(graph_or_graph_def, Graph)
    path = os.path.join(logdir, name)
    messages.write(path, graph_or_graph_def.as_graph_def() if is_graph else graph_or_graph_def, as_text)
    return path


@export("python.framework.graph_util_impl._node_name")
def _node_name(n: str) -> str:
    return n.lstrip("^").partition(":")[0]


def _like(graph_def: Any) -> Any:
    return protos.GraphDef(versions=graph_def.versions, library=graph_def.library)


@export("graph_util.extract_sub_graph")
def extract_sub_graph(graph_def: Any, dest_nodes: Sequence[str]) -> Any:
    _require_graph_def(graph_def)
    if isinstance(dest_nodes, str):
        raise TypeError("dest_nodes must be a list.")
    nodes = {node.name: node for node in graph_def.node}
    for name in dest_nodes:
        if name not in nodes:
            raise AssertionError(f"{name} is not in graph")
    needed, pending = set(), list(dest_nodes)
    while pending:
        if (name := pending.pop()) not in needed and name in nodes:
            needed.add(name)
            pending += map(_node_name, nodes[name].input)
            pending.append(
                f"{name}/dataset" if nodes[name].op == STAND_IN else name
            )  # A one-shot iterator's.
            if "_class" in nodes[name].attr:
                pending += [text.decode().removeprefix("loc:@") for text in nodes[name].attr["_class"].list.s]
    cut = _like(graph_def)
    cut.node.extend(node for node in graph_def.node if node.name in needed)
    return cut


@export("graph_util.convert_variables_to_constants")
def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> Any:
    """The nodes that the outputs need, with each variable as a constant of its value in the session."""
    frozen, session = extract_sub_graph(input_graph_def, output_node_names), raw_session(sess)
    chosen = [
        node
        for node in frozen.node
        if node.op in _VARIABLES
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    ]
    tensors = [session.graph.get_tensor_by_name(node.name + ":0") for node in chosen]
    types = {}
    for node, tensor, value in zip(chosen, tensors, read_tensors(session, tensors)):
        types[node.name] = tensor.dtype.as_datatype_enum
        node.CopyFrom(protos.NodeDef(name=node.name, op="Const"))
        node.attr["dtype"].type = types[node.name]
        node.attr["value"].tensor.CopyFrom(tensor_proto.array_to_proto(value, tensor.dtype))
    _read_constants(frozen, types)
    return frozen


def _read_constants(frozen: Any, types: dict[str, int]) -> None:
    """Make the nodes that took a variable's handle or reference take its value."""
    readers: dict[str, list[Any]] = {}
    for node in frozen.node:
        if node.input:
            readers.setdefault(_node_name(node.input[0]), []).append(node)
    pending = list(types.items())
    while pending:
        name, dtype = pending.pop()
        for node in readers.pop(name, []):
            if node.op.removeprefix("Ref") in ("Identity", "Switch", "Enter"):
                node.op, node.attr["T"].type = node.op.removeprefix("Ref"), dtype
                node.attr.pop("_output_shapes", None)
                pending.append((node.name, dtype))
            elif node.op in ("ReadVariableOp", "ResourceGather", "ResourceGatherNd"):
                if node.op != "ResourceGather" or not node.attr.pop("batch_dims", protos.AttrValue()).i:
                    node.op = node.op.removeprefix("Resource").replace("ReadVariableOp", "Identity")
                    node.attr.pop("dtype")
                    node.attr["T" if node.op == "Identity" else "Tparams"].type = dtype


@export("graph_util.remove_training_nodes")
def remove_training_nodes(input_graph: Any, protected_nodes: Collection[str] | None = None) -> Any:
    """Without the CheckNumerics nodes, and the Identity nodes that take part in no control edge."""
    protected = set(protected_nodes or ())
    checks = {node.name for node in input_graph.node if node.op == "CheckNumerics"} - protected
    kept = [node for node in input_graph.node if node.name not in checks]
    awaited = {name[1:] for node in kept for name in node.input if name.startswith("^")}
    bypassed = {
        node.name: node.input[0]
        for node in input_graph.node
        if node.name in checks
        or (
            node.op == "Identity"
            and node.name not in protected
            and node.name not in awaited
            and not any(name.startswith("^") and name[1:] not in checks for name in node.input)
        )
    }

    def resolved(name: str) -> str:
        for _ in range(len(bypassed)):
            if _node_name(name) not in bypassed:
                break
            name = bypassed[_node_name(name)]
        return name

    output = _like(input_graph)
    output.node.extend(node for node in kept if node.name not in bypassed)
    for node in output.node:
        node.input[:] = [resolved(name) for name in node.input if name[0] != "^" or name[1:] not in checks]
    return output


@export("graph_util.tensor_shape_from_node_def_name")
def tensor_shape_from_node_def_name(graph: Graph, input_name: str) -> TensorShape:
    return graph.get_tensor_by_name(input_name if ":" in input_name else input_name + ":0").shape


@export("graph_util.must_run_on_cpu")
def must_run_on_cpu(node: Any, pin_variables_on_cpu: bool = False) -> bool:
    """TensorFlow's rule for the nodes that its GPU kernels could not run."""
    node = node.node_def if isinstance(node, Operation) else node
    types = {key: protos.DataType.Name(value.type) for key, value in node.attr.items()}
    return (
        (pin_variables_on_cpu and node.op in (*_VARIABLES, "Assign", "AssignAdd", "AssignSub"))
        or (node.op == "Const" and types["dtype"] in ("DT_STRING", "DT_INT32"))
        or (node.op in ("DynamicStitch", "ParallelDynamicStitch") and types["T"] == "DT_INT32")
        or (node.op == "Cast" and types["SrcT"] == "DT_INT32")
    )


@export("python.framework.meta_graph.ops_used_by_graph_def")
def ops_used_by_graph_def(graph_def: Any) -> list[str]:
    functions = {function.signature.name: function.node_def for function in graph_def.library.function}
    used, pending = set(), [node.op for node in graph_def.node]
    while pending:
        if (op_type := pending.pop()) not in used:
            used.add(op_type)
            pending += [node.op for node in functions.get(op_type, ())]
    return sorted(used - functions.keys())


@export("python.framework.meta_graph.stripped_op_list_for_graph")
def stripped_op_list_for_graph(graph_def: Any) -> Any:
    """An `OpList` of those of TensorFlow's ops that a graph uses."""
    return protos.OpList(op=map(op_defs.op_def, filter(signature, ops_used_by_graph_def(graph_def))))
