"""An export as a SavedModel, whose XlaCallModule nodes hold its programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphkit.formats import exports, protos, tensor_proto
from graphkit.graph import dtypes

_INT32 = dtypes.int32.as_datatype_enum
Type = tuple[np.dtype, Sequence[Any]]
Entries = Mapping[str, Mapping[str, Any]]
"""Inputs or outputs, as the manifest has them."""


class Module(NamedTuple):
    bytecode: bytes
    calling_convention: int
    platforms: Sequence[str]
    inputs: Mapping[str, Type]  # In the module's order, as are the results.
    results: Mapping[str, Type]
    outputs: Sequence[str]  # Those of the results that are the model's.
    foreign_calls: Sequence[str]  # Routines that only JAX has.


def _enum(dtype: Any) -> int:
    return dtypes.as_dtype(dtype).as_datatype_enum


def _shape(sizes: Sequence[Any]) -> Any:
    return tensor_proto.shape_to_proto([n if isinstance(n, int) else None for n in sizes])


class _Nodes:
    """Adds nodes under one name scope."""

    def __init__(self, graph: Any, scope: str, anchor: Sequence[str] = ()) -> None:
        """Constants wait for `anchor`, so that they are in its branch."""
        self._graph, self._scope, self._anchor = graph, scope, anchor

    def add(self, op: str, *inputs: str, name: str = "", **types: Any) -> Any:
        node = self._graph.node.add(
            name=name or f"{self._scope}/{op}_{len(self._graph.node)}", op=op, input=inputs
        )
        for key, value in types.items():
            node.attr[key].MergeFrom(
                protos.AttrValue(**{"list": {"type": value}} if isinstance(value, list) else {"type": value})
            )
        return node

    def constant(self, array: np.ndarray, name: str = "") -> str:
        node = self.add("Const", *self._anchor, name=name, dtype=_enum(array.dtype))
        node.attr["value"].tensor.CopyFrom(tensor_proto.array_to_proto(array))
        return node.name

    def call(self, module: Module, inputs: Sequence[str]) -> dict[str, str]:
        """The tensors of its outputs, without their spare room, and of `failed_check` if it has that."""
        takes, gives = ([_enum(x) for x, _ in side.values()] for side in (module.inputs, module.results))
        node = self.add("XlaCallModule", *inputs, Tin=takes, Tout=gives)
        node.attr["Sout"].list.shape.extend(_shape(sizes) for _, sizes in module.results.values())
        node.attr["version"].i = module.calling_convention
        node.attr["module"].s = module.bytecode
        node.attr["platforms"].list.s.extend(platform.encode() for platform in module.platforms)
        found = {name: f"{node.name}:{i}" for i, name in enumerate(module.results)}
        for name in module.outputs:
            if name + exports.SHAPE in found.keys() - module.outputs:
                dtype, sizes = module.results[name]
                start, real = self.constant(np.zeros(len(sizes), np.int32)), found.pop(name + exports.SHAPE)
                found[name] = self.add("Slice", found[name], start, real, T=_enum(dtype), Index=_INT32).name
        return found


def signature_def(inputs: Entries, outputs: Entries, method: str) -> Any:
    signature = protos.SignatureDef(method_name=method)
    for infos, entries in (signature.inputs, inputs), (signature.outputs, outputs):
        for name, entry in entries.items():
            info = infos[name]
            info.name, info.dtype = entry["tensor"], _enum(entry["dtype"])
            info.tensor_shape.CopyFrom(_shape(entry["shape"]))
    return signature


def _saved_model(graph: Any, inputs: Entries, outputs: Entries, method: str) -> Any:
    saved = protos.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add(graph_def=graph)
    meta.meta_info_def.tags.append("serve")
    meta.signature_def["serving_default"].CopyFrom(signature_def(inputs, outputs, method))
    return saved


def of_program(module: Module, inputs: Entries, outputs: Entries, method: str) -> Any:
    graph = protos.GraphDef()
    nodes, takes, gives = _Nodes(graph, "model"), {}, {}
    for i, (name, (dtype, sizes)) in enumerate(module.inputs.items()):
        nodes.add("Placeholder", name=f"input_{i}", dtype=_enum(dtype)).attr["shape"].shape.CopyFrom(
            _shape(sizes)
        )
        takes[name] = {**inputs[name], "tensor": f"input_{i}:0"}
    found = nodes.call(module, [entry["tensor"] for entry in takes.values()])
    if exports.FAILED in found:  # TensorFlow Serving splits every output along the batch.
        batched = next((entry for entry in takes.values() if entry["shape"]), None)
        size = nodes.constant(np.ones(1, np.int32))
        if batched:
            shape = nodes.add("Shape", batched["tensor"], T=_enum(batched["dtype"]), out_type=_INT32).name
            size = nodes.add(
                "Slice", shape, nodes.constant(np.zeros(1, np.int32)), size, T=_INT32, Index=_INT32
            ).name
        found[exports.FAILED] = nodes.add(
            "Fill", size, found[exports.FAILED], T=_INT32, index_type=_INT32
        ).name
        outputs = {
            **outputs,
            exports.FAILED: {"dtype": "int32", "shape": batched["shape"][:1] if batched else [1]},
        }
    for i, (name, tensor) in enumerate(found.items()):
        nodes.add("Identity", tensor, name=f"output_{i}", T=_enum(outputs[name]["dtype"]))
        gives[name] = {**outputs[name], "tensor": f"output_{i}:0"}
    return _saved_model(graph, takes, gives, method)


def of_graph(
    frozen: Any, fixed: Mapping[str, np.ndarray], inputs: Entries, outputs: Entries, method: str
) -> Any:
    """With no program. `fixed` has values for some of the graph's placeholders."""
    graph = protos.GraphDef(versions=frozen.versions, library=frozen.library)
    graph.node.extend(node for node in frozen.node if node.name not in fixed)
    for name, array in fixed.items():
        _Nodes(graph, name).constant(array, name)
    return _saved_model(graph, inputs, outputs, method)


def of_steps(steps: Any, modules: Sequence[Module], inputs: Entries, outputs: Entries, method: str) -> Any:
    """`steps` is a GraphDef that calls the modules. A failed check raises, as in a host step."""
    graph = protos.GraphDef(versions=steps.versions, library=steps.library)
    calls = {exports.call_name(number): module for number, module in enumerate(modules)}
    for node in steps.node:
        if (module := calls.get(node.name)) is None:
            graph.node.append(node)
            continue
        nodes = _Nodes(graph, node.name, [f"^{node.name}/start"])
        types = [_enum(dtype) for dtype, _ in module.inputs.values()]
        nodes.add("IdentityN", *node.input, name=f"{node.name}/start", T=types)
        found, waits = nodes.call(module, [f"{node.name}/start:{i}" for i in range(len(types))]), []
        if failed := found.get(exports.FAILED):
            passed = nodes.add("Equal", failed, nodes.constant(np.zeros((), np.int32)), T=_INT32).name
            text = f"In {node.name}, the check failed that has this number in {exports.MANIFEST}:"
            message = nodes.constant(np.array(text.encode(), object))
            waits = [
                "^" + nodes.add("Assert", passed, message, failed, T=[_enum(dtypes.string), _INT32]).name
            ]
        types = [_enum(module.results[name][0]) for name in module.outputs]
        nodes.add("IdentityN", *(found[name] for name in module.outputs), *waits, name=node.name, T=types)
    saved = _saved_model(graph, inputs, outputs, method)
    meta = saved.meta_graphs[0]
    meta.collection_def["saved_model_main_op"].node_list.value.append(exports.INITIALIZE)
    _add_saver(meta)
    return saved


def _add_saver(meta: Any) -> None:
    """TensorFlow restores only through a saver that can also save."""
    variables = {
        node.name: node.attr["dtype"].type for node in meta.graph_def.node if node.op == "VariableV2"
    }
    if not variables:
        return
    nodes, saver = _Nodes(meta.graph_def, "export"), meta.saver_def
    names, slices = (
        nodes.constant(np.array(x, object)) for x in ([*map(str.encode, variables)], [b""] * len(variables))
    )
    save = nodes.add("SaveV2", exports.PREFIX, names, slices, *variables, dtypes=list(variables.values()))
    saver.save_tensor_name = (
        nodes.add("Identity", exports.PREFIX, f"^{save.name}", T=_enum(dtypes.string)).name + ":0"
    )
    saver.filename_tensor_name, saver.restore_op_name = f"{exports.PREFIX}:0", exports.RESTORE
    saver.version = saver.V2
