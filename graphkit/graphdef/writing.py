"""From a graph to a GraphDef. Branches and loops become TensorFlow 1's Switch and Merge nodes."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.formats import protos
from graphkit.graph import dtypes
from graphkit.graph.dtypes import DType
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation, Region, Tensor, variable_written
from graphkit.graphdef import attributes, op_defs, private_attributes, verbatim
from graphkit.graphdef.export_rules import EXPORT_RULES
from graphkit.graphdef.nodes import EXPOSED
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.stored import StoredOperation, imports


def to_graph_def(graph: Graph, add_shapes: bool = False) -> Any:
    with graph._lock:
        choice, ops = verbatim.Choice(graph), list(graph._nodes.values())
    writer = _Writer(graph, add_shapes)
    writer.graph_def.library.function.extend(choice.functions.values())
    writer.names.update(
        {x: _plain_name(shown) for x, shown in choice.shown_as.items() if x.op in choice.kept}
    )
    # An import's own nodes come in the file's order, which need not be the order of building.
    later = {max(origin.nodes, key=lambda op: op._id): origin for origin in imports(graph) if origin.nodes}
    for op in sorted(ops, key=lambda op: op._id):
        if op.region is None and op not in choice.kept:
            writer.write([op])
        for stored in later[op].nodes if op in later else ():
            if stored in choice.kept:
                writer.stored(stored)
    writer.graph_def.versions.CopyFrom(verbatim.versions(graph))
    return writer.graph_def


def to_node_def(op: Operation) -> Any:
    """One node under its own type, with its direct inputs."""
    inputs = [*map(_plain_name, op.inputs), *[f"^{control.name}" for control in op.control_inputs]]
    node = protos.NodeDef(name=op.name, op=op.type, input=inputs, device=op.device)
    _describe_natively(node, op)
    return node


def _plain_name(tensor: Tensor) -> str:
    return tensor.name.removesuffix(":0")


def _control(name: str) -> str:
    return "^" + name.partition(":")[0]


def _fill(node: Any, attrs: Mapping[str, Any]) -> None:
    known = signature(node.op)
    assert known is not None
    for name, value in attrs.items():
        attributes.write(node.attr[name], known.kinds[name], value, attrs.get("dtype"))


def _define_refusal(function: Any, has_inputs: bool) -> None:
    """Makes a function that TensorFlow imports, and fails to run."""
    odd = {"name": "unsupported", "type": "DT_QINT32"}
    if has_inputs:
        function.signature.input_arg.add(**odd)  # It fits no caller.
        return
    # A caller with too few inputs would stop the import. So the body needs a feed, which it cannot get.
    body = function.node_def.add(name="unsupported", op="Placeholder", attr={"dtype": {"type": odd["type"]}})
    function.signature.output_arg.add(**odd | {"name": "result"})
    function.ret["result"] = f"{body.name}:output:0"


def _describe_natively(node: Any, op: Operation) -> bool:
    """Give a node the attributes of TensorFlow's op of this type, if that op means the same."""
    if op.op_def.missing:
        node.op = op.attrs["node_def"].op
        for name, value in op.attrs["node_def"].attr.items():
            node.attr[name].CopyFrom(value)
        return True
    known, defaults = signature(op.type), op.op_def.attrs or {}
    if known is None or op.regions:
        return False
    attrs = {name: value for name, value in op.attrs.items() if name in known.kinds}
    if any(
        not attributes.same(op.attrs[name], defaults.get(name)) for name in op.attrs.keys() - attrs.keys()
    ):
        return False
    with contextlib.suppress(TypeError, ValueError):
        bound = known.bind(attrs, [x.dtype for x in op.inputs], [x.dtype for x in op.outputs])
        if bound is not None:
            _fill(node, {k: v for k, v in bound.items() if v is not None or known.kinds[k] == "shape"})
            return True
    node.ClearField("attr")
    return False


def _set_shapes(node: Any, shapes: Iterable[Any]) -> None:
    node.attr["_output_shapes"].Clear()
    attributes.write(node.attr["_output_shapes"], "list(shape)", shapes)


def _is_ref(tensor: Tensor) -> bool:
    return tensor.op.built.type == "VariableV2" or (tensor.op.op_def.writes and tensor.value_index == 0)


class _Writer:
    def __init__(self, graph: Graph, add_shapes: bool, root: Region | None = None) -> None:
        self.graph, self.add_shapes, self.root = graph, add_shapes, root
        self.graph_def = protos.GraphDef()
        self.names: dict[Tensor, str] = {}  # Where a tensor's exported name is not its own.
        self.entered: dict[tuple[Any, ...], str] = {}  # Outer tensors as a Cond or While sees them.
        self.pivots: dict[Region, str] = {}  # A node that runs whenever the region does.
        self.predicates: dict[Operation, str] = {}
        self.constants: set[str] = set()  # Loop inputs that are there in every iteration and after the last.
        self.counts: dict[str, int] = {}

    def write(self, ops: Sequence[Operation]) -> None:
        for op in (op.built for op in ops):
            if op.type == "Cond":
                self.cond(op)
            elif op.type == "While":
                self.loop(op)
            elif op.type != "Parameter":
                self.plain(op)

    # Nodes

    def fresh(self, stem: str) -> str:
        while True:
            count = self.counts[stem] = self.counts.get(stem, -1) + 1
            name = f"{stem}_{count}" if count else stem
            if name not in self.graph._nodes:
                return name

    def node(
        self, name: str, op_type: str, inputs: Sequence[str], region: Region | None, **attrs: Any
    ) -> Any:
        """Add a node. In a region, one that nothing there would set off waits for the pivot."""
        node = self.graph_def.node.add(name=name, op=op_type, input=inputs)
        if region in self.pivots and all(x[0] == "^" or x in self.constants for x in inputs):
            node.input.append(_control(self.pivots[region]))
        if attrs:
            _fill(node, attrs)
            op_defs.add_defaults(node)
        return node

    def helper(self, owner: Operation, op_type: str, inputs: Sequence[str], region: Any, **attrs: Any) -> Any:
        return self.node(self.fresh(f"{owner.name}/{op_type}"), op_type, inputs, region, **attrs)

    def keep_original(self, node: Any, op_type: str, inputs: Sequence[int], attrs: Mapping[str, Any]) -> None:
        node.attr[private_attributes.KEY].s = private_attributes.write(
            self.graph, op_type, inputs, attrs, self.function
        )

    def stand_in(self, node: Any, op_type: str, inputs: Sequence[DType], outputs: Sequence[DType]) -> None:
        node.op = private_attributes.STAND_IN
        _fill(node, {"Tin": inputs, "Tout": outputs})
        op_defs.add_defaults(node)
        name = node.attr["f"].func.name = f"only_in_graphkit_{op_type}{'' if inputs else '_source'}"
        functions = self.graph_def.library.function
        if all(function.signature.name != name for function in functions):
            _define_refusal(functions.add(signature={"name": name}), bool(inputs))

    def plain(self, op: Operation) -> None:
        sources, controls = list(op.inputs), self.controls(op.control_inputs, op.region)
        needs_ref = bool(sources) and (op.op_def.writes or op.type == "IsVariableInitialized")
        if needs_ref and not _is_ref(sources[0]) and (variable := variable_written(sources[0])):
            controls += self.controls([sources[0].op], op.region)
            sources[0] = variable
        inputs = [self.seen(x, op.region, needs_ref and not i) for i, x in enumerate(sources)]
        found = self.by_rule(op, inputs)
        if found is not None:
            node = found
            node.input.extend(name for name in controls if name not in node.input)
        else:
            node = self.node(op.name, op.type, [*inputs, *controls], op.region)
            if not _describe_natively(node, op):
                self.stand_in(node, op.type, [x.dtype for x in op.inputs], [x.dtype for x in op.outputs])
                self.keep_original(node, op.type, range(op.arity), op.attrs)
            if op.outputs and (self.add_shapes or node.op == private_attributes.STAND_IN):
                # TensorFlow refuses a shape that it would not infer, and infers odd ones for these.
                is_used = lambda x: (
                    not x.value_index or x._consumers or node.op == private_attributes.STAND_IN
                )
                _set_shapes(
                    node, [x.spec.shape if is_used(x) and op.type != "UniqueV2" else None for x in op.outputs]
                )
        node.device = op.device
        if op.gradient is not None:
            label = op.gradient if isinstance(op.gradient, str) else "CustomGradient"
            node.attr["_gradient_op_type"].s = label.encode()

    def stored(self, op: StoredOperation) -> None:
        node = verbatim.node_def(op, self.add_shapes)
        for i, tensor in enumerate(op.inputs):
            node.input[i] = self.names.get(tensor, node.input[i])
        self.graph_def.node.append(node)

    def by_rule(self, op: Operation, inputs: list[str]) -> Any:
        def add(op_type: str, *inputs: str, transparent: bool = False, **attrs: Any) -> str:
            node = self.helper(op, op_type, inputs, op.region, **attrs)
            if transparent:
                self.keep_original(node, "Identity", [0], {})
            stands_for[node.name] = inputs[0] if transparent else node.name
            return node.name

        stands_for: dict[str, str] = {}
        found = EXPORT_RULES[op.type](add, op, *inputs) if op.type in EXPORT_RULES else None
        if found is None:
            return None
        op_type, used, attrs = found
        meant = [stands_for.get(name, name) for name in used]
        spare = {i: add("Identity", x, T=op.inputs[i].dtype) for i, x in enumerate(inputs) if x not in meant}
        meant += [inputs[i] for i in spare]
        node = self.node(op.name, op_type, [*used, *map(_control, spare.values())], op.region, **attrs)
        self.keep_original(node, op.type, [meant.index(name) for name in inputs], op.attrs)
        if self.add_shapes and op_type != "IdentityN":
            _set_shapes(node, [x.spec.shape for x in op.outputs])
        return node

    # Reaching into regions

    def seen(self, tensor: Tensor, region: Region | None, as_ref: bool = False) -> str:
        """The name of a tensor for a node in this region."""
        if tensor.op.region is region or region is self.root or region is None:
            return self.names.get(tensor) or _plain_name(tensor)
        return self.enter(self.seen(tensor, region.parent, as_ref), tensor.dtype, region, as_ref)

    def enter(self, outer: str, dtype: DType, region: Region, as_ref: bool = False) -> str:
        owner, prefix = region.owner, "Ref" * as_ref
        key = owner, outer, as_ref
        if key not in self.entered:
            if owner.type == "Cond":
                node = self.helper(owner, prefix + "Switch", [outer, self.predicates[owner]], None, T=dtype)
            else:
                frame = {"frame_name": owner.name, "is_constant": True}
                node = self.helper(owner, prefix + "Enter", [outer], region.parent, T=dtype, **frame)
                self.constants.add(node.name)
            self.entered[key] = node.name
        return self.entered[key] + ":1" * (region is owner.attrs.get("then_branch"))

    def controls(self, ops: Iterable[Operation], region: Region | None) -> list[str]:
        """Control inputs. One from outside a loop has to enter it as a tensor."""
        names = []
        for op in ops:
            crossed = list(_until(region, op.region, self.root))
            name = op.name
            if any(step.kind == "loop" for step in crossed):
                value = {"value": np.array(True), "dtype": dtypes.bool}
                name = self.helper(op, "Const", [_control(name)], op.region, **value).name
                for step in reversed(crossed):
                    name = self.enter(name, dtypes.bool, step)
                name = self.helper(op, "Identity", [name], region, T=dtypes.bool).name
            names.append(_control(name))
        return names

    def name_output(self, tensor: Tensor, op_type: str) -> str:
        """The first output of a Cond or While takes the node's own name."""
        op = tensor.op
        self.names[tensor] = self.fresh(f"{op.name}/{op_type}") if tensor.value_index else op.name
        return self.names[tensor]

    # Regions

    def cond(self, op: Operation) -> None:
        inputs = [self.seen(op.inputs[0], op.region), *self.controls(op.control_inputs, op.region)]
        predicate = self.predicates[op] = self.fresh(posixpath.join(posixpath.dirname(op.name), "pred_id"))
        self.node(predicate, "Identity", inputs, op.region, T=dtypes.bool)
        branches = op.attrs["else_branch"], op.attrs["then_branch"]
        for branch in branches:
            taken = self.enter(predicate, dtypes.bool, branch)
            self.pivots[branch] = self.helper(op, "Identity", [taken], None, T=dtypes.bool).name
            self.write(branch.ops)
        for output, *results in zip(op.outputs, *[branch.results for branch in branches]):
            inputs = [self.seen(result, branch) for result, branch in zip(results, branches)]
            self.node(self.name_output(output, "Merge"), "Merge", inputs, None, T=output.dtype, N=2)
        for branch in branches:
            for inner, output in branch.exposed.items():
                name, inputs = self.name_output(output, "Merge"), [self.seen(inner, branch)]
                self.node(name, "Merge", inputs, None, T=output.dtype, N=1).attr[EXPOSED].b = True

    def loop(self, op: Operation) -> None:
        test, body = op.attrs["cond"], op.attrs["body"]
        controls = self.controls(op.control_inputs, op.region)
        following = [self.fresh(f"{op.name}/NextIteration") for _ in body.params]
        merges = []
        for initial, param, back in zip(op.inputs, test.params, following):
            inputs, dtype = [self.seen(initial, op.region), *controls], param.dtype
            entered = self.helper(op, "Enter", inputs, op.region, T=dtype, frame_name=op.name)
            merge = self.helper(op, "Merge", [entered.name, back], None, T=dtype, N=2)
            _set_shapes(merge, [param.spec.shape, ()])
            merges.append(merge.name)
        self.region(test, merges)
        going = self.helper(op, "LoopCond", [self.seen(test.results[0], test)], test).name
        switches = [
            self.helper(op, "Switch", [merge, going], None, T=param.dtype).name
            for merge, param in zip(merges, body.params)
        ]
        self.region(body, [f"{switch}:1" for switch in switches])
        for result, back, switch, output in zip(body.results, following, switches, op.outputs):
            self.node(back, "NextIteration", [self.seen(result, body)], body, T=output.dtype)
            self.node(self.name_output(output, "Exit"), "Exit", [switch], None, T=output.dtype)
        trips = op.outputs[op.arity]
        if trips._consumers or (op.region is not None and trips in op.region.exposed):
            self.leave(trips, "TripCount", body.params[0], body)
        for inner, output in body.exposed.items():
            self.leave(output, "Tape", inner, body)

    def region(self, region: Region, arguments: Sequence[str]) -> None:
        for param, argument in zip(region.params, arguments):
            self.node(param.op.name, "Identity", [argument], None, T=param.dtype)
        self.pivots[region] = region.params[0].op.name
        self.write(region.ops)

    def leave(self, output: Tensor, kind: str, inner: Tensor, body: Region) -> None:
        """An output of a loop that only gradients use, and that TensorFlow's loops do not have."""
        node = self.node(self.fresh(f"{output.op.name}/{kind}"), kind, [self.seen(inner, body)], body)
        self.stand_in(node, kind, [inner.dtype], [output.dtype])
        self.keep_original(node, kind, [0], {})
        self.node(self.name_output(output, "Exit"), "Exit", [node.name], None, T=output.dtype)

    def function(self, region: Region) -> private_attributes.Function:
        inner = _Writer(self.graph, self.add_shapes, region)
        captures = region.owner.inputs[region.owner.arity :]
        for tensor in [*region.params, *captures]:
            name = inner.names[tensor] = (
                tensor.op.name if tensor in region.params else inner.fresh("captured")
            )
            inner.node(name, "Placeholder", [], None, dtype=tensor.dtype, shape=tensor.spec.shape)
        inner.write(region.ops)
        groups = region.params, captures, region.results
        return private_attributes.Function(
            inner.graph_def, *[[inner.seen(x, region) for x in group] for group in groups]
        )


def _until(region: Region | None, *stops: Region | None) -> Iterator[Region]:
    """A region and those around it, up to but without the first stop."""
    while region is not None and region not in stops:
        yield region
        region = region.parent
