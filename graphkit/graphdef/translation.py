"""Adds one ordinary node: as graphkit's op of that type, by an import rule, or as a stand-in."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from graphkit.graph import dtypes, shapes
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import OpError, UnsupportedError
from graphkit.graph.graph import beside
from graphkit.graph.registry import OPS, OpDef, Runs, Spec
from graphkit.graph.tensor import Operation, Tensor, variable_written
from graphkit.graphdef import attributes, private_attributes
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.signatures import MOST_OUTPUTS, Signature, signature

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly

RENAMED: dict[str, str] = {}
"""Ops that are another op, with the same inputs."""
IMPORT_RULES: dict[str, Callable[..., Any]] = {}
"""For ops that graphkit composes: `rule(*inputs, **attrs)` gives the outputs, or an op to wait for.

It takes only the attributes that it names, and `node` and `assembly` if it names those. One that gives
NotImplemented leaves the node to graphkit's op of that type.
"""

# Attributes that change no result.
HINTS = frozenset(
    "use_locking use_cudnn_on_gpu container shared_name debug_name allowed_devices validate_indices is_async "
    "parallel_iterations output_shapes config config_proto executor_type a_is_sparse b_is_sparse grad_a "
    "grad_b grad_x grad_y clear_after_read identical_element_shapes tensor_array_name swap_memory "
    "use_node_name_sharing var_name num_sparse timeout_ms initial_num_buckets max_load_factor".split()
)
_STRUCTURAL = ("Cond", "While", "Parameter")
_CONTROL_FLOW = ("Enter", "Exit", "Switch", "Tape", "TripCount")
_HANDLES = (dtypes.resource, dtypes.variant)
# How a static rule or an import rule refuses its arguments. Any other exception is a fault of graphkit's.
_REFUSALS = (UnsupportedError, OpError, TypeError, ValueError)


def import_rule(*op_types: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(rule: Callable[..., Any]) -> Callable[..., Any]:
        IMPORT_RULES.update(dict.fromkeys(op_types, rule))
        return rule

    return register


def is_implemented(op_type: str) -> bool:
    kind = op_type.removeprefix("Ref")
    return kind in _CONTROL_FLOW or kind in IMPORT_RULES or kind in OPS or RENAMED.get(kind) in OPS


def add(assembly: Assembly, node: Node) -> None:
    graph, name = assembly.graph, assembly.name(node)
    start = len(graph._nodes)
    with contextlib.suppress(UnsupportedError):
        assembly.library.count_outputs(len(output_types(node)))
    inputs: list[Tensor] = []
    placed = (*graph.blocks.devices, node.proto.device) if assembly.library.keeps_devices else ()
    with graph.building(scope=name, devices=placed if node.proto.device else graph.blocks.devices):
        try:
            inputs = [assembly.input(node, edge) for edge in node.inputs]
            waits = assembly.waits(node) + _check_inputs(node, inputs)
        except UnsupportedError as error:
            return stand_in(assembly, node, inputs, error, name)
        try:
            with graph.control_dependencies(waits), at_variable(node.kind, node.signature, inputs):
                op, outputs = _build(assembly, node, inputs, name)
        except _REFUSALS as error:
            if isinstance(error, ValueError) and node in assembly.mapped:
                raise ValueError(f"The input_map does not fit {node}: {error}") from None
            return stand_in(assembly, node, inputs, error, name)
        except Exception as error:
            error.add_note(f"Raised while importing {node}.")
            raise
    _record(assembly, node, op, outputs, start, inputs)
    if node not in assembly.mapped:
        for tensor, own, dtype, shape in zip(op.outputs, outputs, output_types(node), node.recorded_shapes()):
            if tensor.dtype == dtype and shapes.compatible(tensor.spec.shape, shape):
                tensor.set_shape(shape)
                own.set_shape(shape)


def at_variable(
    kind: str, described: Signature | None, inputs: Sequence[Any]
) -> contextlib.AbstractContextManager[None]:
    """An op that updates a variable or gathers from it runs on its device, with all the nodes it becomes."""
    first = described.inputs[0] if described and described.inputs and inputs else None
    if first and (first.is_ref or (first.type is dtypes.resource and kind != "ReadVariableOp")):
        tensor = inputs[0]._as_graph_element() if hasattr(inputs[0], "_as_graph_element") else inputs[0]
        if (variable := variable_written(tensor)) is not None:
            return beside(variable)
    return contextlib.nullcontext()


def _record(
    assembly: Assembly, node: Node, op: Operation, outputs: list[Tensor], start: int, inputs: Sequence[Tensor]
) -> None:
    if node.has("_gradient_op_type"):
        op.gradient = node.proto.attr["_gradient_op_type"].s.decode(errors="replace")
    if node.kind in assembly.library.gradients:
        op.gradient = functools.partial(assembly.library.call_gradient, assembly, node.kind)
    op.gradient = assembly.overrides.get(node.proto.op, op.gradient)
    if op.gradient is not None:
        # The gradient must pass through this node, to each of its inputs.
        outputs, inputs = list(op.outputs), [assembly.graph.reach(tensor) for tensor in inputs]
    assembly.ops[node], assembly.values[node] = op, outputs
    if assembly.named.setdefault(node, op) is op:
        assembly.spans[node] = start, list(inputs)


def _check_inputs(node: Node, inputs: list[Tensor]) -> list[Operation]:
    """Check the dtypes, and put each variable in place of its handle. Gives what the handles waited for."""
    waits = []
    for i, (tensor, dtype) in enumerate(zip(inputs, node.input_types or ())):
        if dtype is dtypes.resource and (variable := variable_written(tensor)) is not None:
            while tensor is not variable:
                waits += tensor.op.control_inputs
                tensor = tensor.op.inputs[0]
            inputs[i] = variable
        elif tensor.dtype != dtype and dtype not in _HANDLES and tensor.dtype not in _HANDLES:
            raise ValueError(
                f"Input {i} of {node} was passed {tensor.dtype.name} from {tensor.name}, "
                f"incompatible with expected {dtype.name}."
            )
    return waits


def _build(assembly: Assembly, node: Node, inputs: list[Tensor], name: str) -> tuple[Operation, list[Tensor]]:
    graph = assembly.graph
    kind = node.kind if node.kind in OPS else RENAMED.get(node.kind, node.kind)
    found: Any = NotImplemented
    if node.original is not None:
        op = _from_original(assembly, node, node.original, inputs, name)
        return op, list(op.outputs)
    if node.kind in assembly.library.functions:
        found = assembly.library.call(assembly, node.kind, inputs)
    elif node.kind in IMPORT_RULES:
        rule = IMPORT_RULES[node.kind]
        keywords, takes_all = keywords_of(rule)
        given = _honoured(node, None if takes_all else keywords, reads_node="node" in keywords)
        given |= {key: value for key, value in (("node", node), ("assembly", assembly)) if key in keywords}
        found = rule(*inputs, **given)
    if found is not NotImplemented:
        return named(assembly, found, name)
    if kind not in OPS or kind in _STRUCTURAL or node.signature is None:
        raise UnsupportedError("")
    attrs = _honoured(node, OPS[kind].attrs)
    if (
        assembly.library.has_old_shapes
        and node.proto.op in ("Placeholder", "Variable")
        and not attrs["shape"]
    ):
        attrs["shape"] = None  # Before version 22, a scalar and an unknown shape were written alike.
    op = graph.add(kind, inputs, attrs, name + "/")
    for tensor, dtype in zip(op.outputs, output_types(node)):
        if tensor.dtype != dtype and dtype not in _HANDLES and tensor.dtype not in _HANDLES:
            raise UnsupportedError(f"It should give {dtype.name}, not {tensor.dtype.name}")
    return op, list(op.outputs)


@functools.cache
def keywords_of(rule: Callable[..., Any]) -> tuple[list[str], bool]:
    """The attributes that a rule names, and whether it takes all others too."""
    parameters = inspect.signature(rule).parameters.values()
    takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
    return [p.name for p in parameters if p.kind is p.KEYWORD_ONLY], takes_all


def _honoured(node: Node, accepted: Any, reads_node: bool = False) -> dict[str, Any]:
    """The attributes to pass on, where `accepted` is None for all. Any other must make no difference."""
    known = node.signature
    if known is None:
        return {}
    for name, value in node.proto.attr.items():
        if name not in known.kinds and name[:1] != "_" and name not in HINTS and not _is_neutral(name, value):
            raise UnsupportedError(f"Its attribute {name} is newer than TensorFlow 1.15")
    attrs = {}
    for name, value in node.attrs.items():
        is_spare = name in known.implied or name in HINTS or "type" in known.kinds[name]
        if not (name in known.implied or name in HINTS) if accepted is None else name in accepted:
            attrs[name] = value
        elif not (is_spare or reads_node or attributes.same(value, known.defaults.get(name))):
            raise UnsupportedError(f"Its attribute {name}={value!r:.100}")
    return attrs


def _is_neutral(name: str, value: Any) -> bool:
    """Whether an attribute from a later TensorFlow has the value that keeps the older behaviour."""
    if name == "exponential_avg_factor":
        return value.f == 1
    return name == "validate_shape" or not (value.s or value.i or value.f or value.b or value.list.ByteSize())


def named(assembly: Assembly, found: Any, name: str) -> tuple[Operation, list[Tensor]]:
    """Give an import rule's results the node's name."""
    graph = assembly.graph
    items = list(found) if isinstance(found, (list, tuple)) else [found]
    outputs = [item for item in items if isinstance(item, Tensor)]
    effects = [item for item in items if isinstance(item, Operation)]
    with graph.building(scope=name), graph.control_dependencies(effects):
        if len(outputs) < 2:
            op = graph.add("Identity" if outputs else "NoOp", outputs, {}, name + "/")
            return op, list(op.outputs)
        # Each output has a node of its own, so that a run computes only those that it needs.
        outputs = [graph.add("Identity", [tensor], {}, "output").outputs[0] for tensor in outputs]
        op = graph.add("IdentityN", outputs, {}, name + "/")
    for tensor, inner in zip(op.outputs, outputs):
        tensor.stands_for = inner
    return op, outputs


def _from_original(
    assembly: Assembly, node: Node, original: private_attributes.Original, inputs: list[Tensor], name: str
) -> Operation:
    if original.op not in OPS or original.op in _STRUCTURAL:
        raise UnsupportedError("")
    attrs, known = private_attributes.decode(original.attrs), signature(original.op)
    private_attributes.keep_objects(assembly.graph, original.attrs)
    counts = [attrs.get(argument.repeats, 0) for argument in known.outputs] if known else []
    if max(counts, default=0) > len(output_types(node)):
        raise ValueError("Its private attribute asks for more outputs than it has")
    for key, value in attrs.items():
        if isinstance(value, private_attributes.Function):
            attrs[key] = assembly.library.region(assembly, value, inputs[len(original.inputs) :])
    own = [
        inputs[i] if i < len(inputs) else assembly.tensor(node.controls[i - len(inputs)].inputs[0])
        for i in original.inputs
    ]
    return assembly.graph.add(original.op, own, attrs, name + "/")


def output_types(node: Node) -> list[DType]:
    if node.signature is not None:
        return node.signature.output_types(node.attrs)
    # An op from elsewhere: the nodes that take its outputs say what they are.
    expected = {
        reader.inputs[i].output: reader.input_types[i] if reader.input_types else None
        for reader, i in sorted(node.readers, key=lambda pair: pair[0].signature is not None)
    }
    declared = [node.proto.attr[key].type for key in ("dtype", "T") if node.has(key)]
    usual = next((dtype for dtype in dtypes.BASE_TYPES if dtype.as_datatype_enum in declared), dtypes.float32)
    count = min(max(len(node.recorded_shapes()), max(expected, default=0) + 1), MOST_OUTPUTS)
    return [expected.get(i) or usual for i in range(count)]


def _refuse_gradient(op: Operation, *gradients: Any) -> Any:
    raise UnsupportedError(f"graphkit has no gradient for {op.describe()}, an op that it does not implement")


def stand_in(
    assembly: Assembly, node: Node, inputs: Sequence[Tensor], cause: Exception, name: str | None = None
) -> None:
    """Add a node that has the right outputs, and fails a run that needs it."""
    graph, recorded = assembly.graph, node.recorded_shapes()
    specs = [
        Spec(dtype, recorded[i] if i < len(recorded) else None) for i, dtype in enumerate(output_types(node))
    ]
    definition = OpDef(
        node.original.op if node.original else node.proto.op,
        kernel=lambda xp, *inputs, **attrs: None,
        rule=lambda *inputs: specs,
        grad=_refuse_gradient,
        runs=Runs.HOST,
        stateful=True,
        missing=True,
    )
    if name is None or name in graph._nodes:
        name = assembly.name(node)
    reason = cause.args[0] if isinstance(cause, UnsupportedError) else f"{cause}"
    waits = [op for op in assembly.waits(node) if op.region in (None, graph.blocks.region)]
    attrs = {"node_def": node.proto, "reason": reason}
    if definition.name == "Const":
        attrs["value"] = None  # Constant folding goes by the type, and takes None for an unknown value.
    with graph.control_dependencies(waits):
        op = graph.add(definition, inputs, attrs, name + "/")
    _record(assembly, node, op, list(op.outputs), op._id - 1, inputs)
