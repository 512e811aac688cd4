"""Ops as `OpDef` messages, and the default attributes that those give to nodes."""

from __future__ import annotations

import contextlib
from typing import Any

from graphkit.formats import protos
from graphkit.graphdef import attributes, signatures


def _describe(target: Any, argument: signatures.Argument) -> None:
    target.name, target.is_ref, target.number_attr = argument.name, argument.is_ref, argument.repeats or ""
    if not isinstance(argument.type, str):
        target.type = argument.type.as_datatype_enum
    elif argument.repeats == "":
        target.type_list_attr = argument.type
    else:
        target.type_attr = argument.type


def op_def(op_type: str) -> Any:
    described = signatures.signature(op_type)
    assert described is not None
    message = protos.OpDef(name=op_type, is_stateful=signatures.is_stateful(op_type))
    for argument in described.inputs:
        _describe(message.input_arg.add(), argument)
    for argument in described.outputs:
        _describe(message.output_arg.add(), argument)
    for name, kind in described.kinds.items():
        attribute = message.attr.add(name=name, type=kind)
        if name in described.defaults:
            with contextlib.suppress(
                TypeError, ValueError
            ):  # Defaults of tensors and functions are not kept.
                attributes.write(attribute.default_value, kind, described.defaults[name])
    return message


def add_defaults(node: Any) -> None:
    known = signatures.signature(node.op)
    for name, default in known.defaults.items() if known else ():
        if known and name not in node.attr and (default is not None or known.kinds[name] == "shape"):
            attributes.write(node.attr[name], known.kinds[name], default)


def without_newer_defaults(graph_def: Any, op_list: Any) -> Any:
    """The graph without the attributes that only its writer knew, where they have that writer's default."""
    newer = {
        op.name: [a for a in op.attr if a.name not in known.kinds and a.HasField("default_value")]
        for op in op_list.op
        if (known := signatures.signature(op.name))
    }
    if not any(newer.values()):
        return graph_def
    trimmed = protos.GraphDef()
    trimmed.CopyFrom(graph_def)
    for nodes in (trimmed.node, *(function.node_def for function in trimmed.library.function)):
        for node in nodes:
            for attribute in newer.get(node.op, ()):
                if attribute.name in node.attr and node.attr[attribute.name] == attribute.default_value:
                    del node.attr[attribute.name]
    return trimmed
