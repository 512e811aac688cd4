"""The graph: its nodes, names and collections, and the blocks that shape what is built in it."""

from __future__ import annotations

import contextlib
import itertools
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphkit.graph import devices, folding, shapes, stacks
from graphkit.graph.described import Described
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.graph.per_graph import PerGraph
from graphkit.graph.registry import OPS, OpDef, Spec, Unfit, positions
from graphkit.graph.tensor import Operand, Operation, Region, Tensor, Unit, variable_written

_VALID_NAME = re.compile(r"[A-Za-z0-9.][A-Za-z0-9_.\-/]*$")
_VALID_INNER_SCOPE = re.compile(r"[A-Za-z0-9_.\-/]*$")


class _Blocks(threading.local):
    """The `with` blocks that are open in one thread."""

    def __init__(self) -> None:
        self.scope = ""
        self.controls: tuple[Operation, ...] = ()
        self.devices: tuple[Any, ...] = ()
        self.colocated: tuple[bytes, ...] = ()
        self.beside = ""  # The device of the outermost `colocate_with` block that has one.
        self.overrides: Mapping[str, str] = {}
        self.region: Region | None = None
        self.unit: Unit | None = None


class Graph(Described):
    """A set of ops and the tensors between them, which a session runs.

    Build in it under `with graph.as_default()`.
    """

    building_function = False
    is_eager = False  # Whether it runs its ops, and keeps none.
    eager: Any = None  # The graph that does, if this is that one or takes its tensors and variables.
    traced_into: Graph | None = None  # While `wrap_function` traces: where ops on this graph's tensors go.

    def __init__(self) -> None:
        self._nodes: dict[str, Operation] = {}
        self._names_in_use: dict[str, int] = {}
        self._collections: dict[Any, list[Any]] = {}
        self._unfeedable: set[Tensor] = set()
        self._unfetchable: set[Operation] = set()
        self._units = 0
        self._hidden = 0  # How many of the nodes are.
        self._lock = threading.RLock()
        self._graph_key = f"grap-key-{id(self)}/"
        self._container = ""
        self.blocks = _Blocks()
        self.per_graph: dict[PerGraph[Any], Any] = {}
        # Called with a session that is about to run the node for the first time, with some fetches.
        self.before_first_run: dict[Operation, Callable[[Any], None]] = {}
        self.edits = 0  # Counts changes to existing nodes, which outdate plans.
        self.seed: int | None = None
        self.finalized = False

    # Nodes

    def add(
        self, kind: str | OpDef, inputs: Sequence[Tensor], attrs: Mapping[str, Any], name: str | None = None
    ) -> Operation:
        """Check and add a node. A name that ends in a slash is used exactly."""
        self._check_not_finalized()
        definition = kind if isinstance(kind, OpDef) else OPS.get(kind)
        if definition is None:
            raise UnsupportedError(f"graphkit has no op {kind}")
        name = self.node_name(name or definition.name)
        inputs = [self.reach(tensor) for tensor in inputs]
        attrs = definition.complete(attrs)
        definition = definition.fitted(inputs, attrs)
        op = Operation(
            self, definition, name, inputs, attrs, _infer(definition, name, inputs, attrs), user_line()
        )
        for region in op.regions:
            region.owner = op
        captured = {tensor: None for region in op.regions for tensor in region.captures}
        op.inputs += [self.reach(tensor) for tensor in captured]
        blocks = self.blocks
        op.region = blocks.region
        op.unit = blocks.unit
        op.control_inputs = list(blocks.controls)
        op.gradient = blocks.overrides.get(op.type)
        if blocks.colocated:
            op.colocated = blocks.colocated
        self._place(op)
        with self._lock:
            if name in self._nodes:
                raise ValueError(f"Duplicate node name in graph: '{name}' (at {op.source})")
            self._nodes[name] = op
            self._names_in_use.setdefault(name.lower(), 1)
            op._id = len(self._nodes)
        for tensor in op.inputs:
            tensor._consumers.append(op)
        if op.region is not None:
            op.region.ops.append(op)
        return op

    def constant(self, array: np.ndarray, dtype: DType, name: str) -> Tensor:
        return self.add("Const", [], {"value": array, "dtype": dtype}, name).outputs[0]

    def node_name(self, name: str | bytes) -> str:
        if isinstance(name, bytes):
            name = name.decode()
        if _require_text(name).endswith("/"):
            return name[:-1]
        self._check_name(name)
        return self.unique_name(name)

    def _check_name(self, name: str) -> None:
        if not (_VALID_INNER_SCOPE if self.blocks.scope else _VALID_NAME).match(name):
            raise ValueError(f"'{name}' is not a valid scope name (at {user_line()})")

    def reach(self, tensor: Tensor) -> Tensor:
        """The tensor as the open region sees it, noted as a capture if it lies outside."""
        if tensor.op.graph is not self:
            if tensor.is_eager:
                raise RuntimeError(
                    f"A tf.Graph cannot use an eager tensor or variable: pass its numpy() (at {user_line()})"
                )
            raise ValueError(f"{tensor} must be from the same graph as the other inputs (at {user_line()})")
        here = self.blocks.region
        while tensor.op.region is not here:
            home = tensor.op.region
            around = list(here.lineage()) if here else []
            if here is not None and (home is None or home in around):
                here.captures[tensor] = None
                break
            mirror = next((region for region in around if region.mirror is home), None)
            tensor = mirror.recall(tensor) if mirror else self._leak(tensor)
        return tensor

    def _leak(self, tensor: Tensor) -> Tensor:
        """A tensor of a finished branch, for use outside it. A run fails if the branch was not taken."""
        home = tensor.op.region
        if home is None or home.kind != "branch" or home.owner is None:
            raise ValueError(
                f"Cannot use '{tensor.name}' here, because it is inside a while loop, a function or another "
                f"branch, at {tensor.op.source}. Return it from there instead (at {user_line()})"
            )
        cond = home.owner
        attrs = {"branch": home is cond.attrs["then_branch"]}
        with self.building(region=cond.region, controls=()):
            return self.add("FromBranch", [home.expose(tensor, tensor.spec), cond.inputs[0]], attrs).outputs[
                0
            ]

    def _place(self, op: Operation) -> None:
        """A node that needs a variable itself, and not its value, is beside it in any block."""
        needs_variable = op.op_def.writes or op.op_def.takes_uninitialized
        if needs_variable and (variable := variable_written(op.built.inputs[0])) is not None:
            op.device = variable.device
            op.colocated = tuple(sorted({*op.colocated, *variable.op.colocation_groups()}))
            return
        for device in reversed(self.blocks.devices):
            op.device = _merged_device(device, op, op.device)
        op.device = self.blocks.beside or op.device

    def _apply_device_functions(self, op: Any) -> None:
        """Place a stand-in for an operation, as libraries do to learn the current device."""
        placed = getattr(op, "device", "")
        for device in reversed(self.blocks.devices):
            placed = _merged_device(device, op, placed)
            (getattr(op, "_set_device_from_string", None) or op._set_device)(placed)

    def _get_control_flow_context(self) -> Region | None:
        return self.blocks.region

    @property
    def version(self) -> int:
        return len(self._nodes) - self._hidden

    _last_id = version

    def get_operations(self) -> list[Operation]:
        with self._lock:
            ops = self._nodes.values()
            return [op for op in ops if not op.hidden] if self._hidden else list(ops)

    def get_operation_by_name(self, name: str) -> Operation:
        """The op with a name such as "scope/op", which has no ":0"."""
        return self.as_graph_element(_require_text(name), allow_tensor=False)

    def get_tensor_by_name(self, name: str) -> Tensor:
        """The tensor with a name such as "scope/op:0", which includes the output's index."""
        return self.as_graph_element(_require_text(name), allow_operation=False)

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The tensor or operation that an object or a name stands for."""
        wanted = " or ".join(["Tensor"] * allow_tensor + ["Operation"] * allow_operation)
        if hasattr(obj, "_as_graph_element"):
            obj = obj._as_graph_element()
        if isinstance(obj, (str, bytes)):
            name = obj.decode() if isinstance(obj, bytes) else obj
            if not (allow_tensor if ":" in name else allow_operation):
                raise ValueError(f"'{name}' does not name a {wanted}. Tensor names look like 'op_name:0'.")
            return self._find(name)
        if not (
            (allow_tensor and isinstance(obj, Tensor)) or (allow_operation and isinstance(obj, Operation))
        ):
            raise TypeError(f"Can not convert a {type(obj).__name__} into a {wanted}.")
        if obj.graph is not self or (isinstance(obj, Tensor) and obj.is_eager and not self.is_eager):
            raise ValueError(f"{obj!r} is not an element of this graph.")
        return obj

    def _find(self, name: str) -> Any:
        node, colon, index = name.partition(":")
        if colon and not index.isdigit():
            raise ValueError(f"'{name}' is not a valid tensor name. Tensor names look like 'op_name:0'.")
        op = self._nodes.get(node)
        if op is None or (colon and int(index) >= len(op.outputs)):
            what = "a Tensor" if colon else "an Operation"
            raise KeyError(f"The name '{name}' refers to {what} which does not exist in the graph.")
        return op.outputs[int(index)] if colon else op

    def finalize(self) -> None:
        """Makes adding a node an error, which catches ops that are built inside a training loop."""
        self.finalized = True

    def _unsafe_unfinalize(self) -> None:
        self.finalized = False

    def _check_not_finalized(self) -> None:
        if self.finalized:
            raise RuntimeError(f"Graph is finalized and cannot be modified (at {user_line()})")

    def prevent_feeding(self, tensor: Tensor) -> None:
        self._unfeedable.add(tensor)

    def is_feedable(self, tensor: Tensor) -> bool:
        return tensor.op.region is None and tensor not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Any) -> bool:
        op = tensor_or_op.op if isinstance(tensor_or_op, Tensor) else tensor_or_op
        return op.region is None and op not in self._unfetchable

    # Names

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        if self.blocks.scope:
            name = f"{self.blocks.scope}/{name}"
        key, used = name.lower(), self._names_in_use
        count = used.get(key, 0)
        if mark_as_used:
            used[key] = count + 1
        if not count:
            return name
        while f"{key}_{count}" in used:
            count += 1
        if mark_as_used:
            used[f"{key}_{count}"] = 1
        return f"{name}_{count}"

    def get_name_scope(self) -> str:
        return self.blocks.scope

    @property
    def _name_stack(self) -> str:
        return self.blocks.scope

    # Blocks

    @contextlib.contextmanager
    def building(self, **settings: Any) -> Iterator[None]:
        """Change some of `blocks` for a while."""
        blocks = vars(self.blocks)
        before = {key: blocks[key] for key in settings}
        blocks.update(settings)
        try:
            yield
        finally:
            blocks.update(before)

    def as_default(self) -> contextlib.AbstractContextManager[Graph]:
        """A block in which this thread's new ops go into this graph."""
        return stacks.graphs.holding(self)

    def name_scope(self, name: str | None) -> contextlib.AbstractContextManager[str]:
        return self._name_scope(name)

    @contextlib.contextmanager
    def _name_scope(self, name: str | None) -> Iterator[str]:
        scope = self.node_name(name) if name else ""
        with self.building(scope=scope):
            yield scope + "/" if name else ""

    def control_dependencies(
        self, control_inputs: Iterable[Any] | None
    ) -> contextlib.AbstractContextManager[None]:
        """Nodes built in the block run after these.

        None clears the dependencies and leaves every region and unit, as a new variable must.
        """
        if control_inputs is None:
            return self.building(controls=(), region=None, unit=None)
        added = [self._control_op(item) for item in control_inputs]
        return self.building(controls=tuple(dict.fromkeys([*self.blocks.controls, *added])))

    def _control_op(self, item: Any) -> Operation:
        if not isinstance(item, (Tensor, Operation)) and hasattr(item, "op"):
            item = item.op
        element = self.as_graph_element(item)
        op = element.op if isinstance(element, Tensor) else element
        here = self.blocks.region
        if op.region is None or (here is not None and op.region in here.lineage()):
            return op
        if op.region.kind != "branch" or op.region.owner is None:
            raise ValueError(
                f"Cannot depend on '{op.name}' here, because it is inside a while loop or a function, "
                f"at {op.source} (at {user_line()})"
            )
        # An op in a finished branch: wait for its Cond, made to run it if the branch is taken.
        with self.building(region=op.region, controls=(op,)):
            marker = self.add("Marker", [], {}).outputs[0]
        with self.building(region=op.region.parent, controls=()):
            return self._control_op(self.add("Identity", [op.region.expose(marker, marker.spec)], {}))

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[None]:
        if device_name_or_function is None:
            return self.building(devices=())
        return self.building(devices=(*self.blocks.devices, device_name_or_function))

    def colocate_with(
        self, op: Any, ignore_existing: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        if op is None and not ignore_existing:
            raise ValueError("Trying to reset colocation (op is None) but ignore_existing is not True")
        groups, beside = (set(), "") if ignore_existing else (set(self.blocks.colocated), self.blocks.beside)
        if isinstance(node := getattr(op, "op", op), Operation):
            groups.update(node.colocation_groups())
        beside = beside or getattr(op, "device", "")
        return self.building(devices=(), colocated=tuple(sorted(groups)), beside=beside)

    @contextlib.contextmanager
    def colocate_with_coming(self, name: str) -> Iterator[list[Operation]]:
        """For a node that is yet to be built. Lists, on leaving, the nodes that wait for its device."""
        groups, before = self.blocks.colocated or (f"loc:@{name}".encode(),), len(self._nodes)
        waiting: list[Operation] = []
        with self.building(devices=(), colocated=groups):
            yield waiting
        with self._lock:
            added = itertools.islice(reversed(self._nodes.values()), len(self._nodes) - before)
            waiting += [op for op in added if not op.device and op.colocated == groups]

    @contextlib.contextmanager
    def container(self, container_name: str) -> Iterator[str]:
        """Each session owns its variables, so a container's name changes nothing."""
        yield container_name

    def switch_to_thread_local(self) -> None:
        """Each thread has blocks of its own from the start."""

    def gradient_override_map(
        self, op_type_map: Mapping[str, str]
    ) -> contextlib.AbstractContextManager[None]:
        if not isinstance(op_type_map, dict):
            raise TypeError("op_type_map must be a dictionary mapping strings to strings")
        return self.building(overrides={**self.blocks.overrides, **op_type_map})

    @contextlib.contextmanager
    def unit(self, kind: str) -> Iterator[Unit]:
        """Tag the nodes built in the block, so that a compiler pass can treat them as one.

        The outermost open unit wins: a layer normalization is built from a batch normalization's arithmetic.
        """
        unit = self.blocks.unit
        if unit is None:
            with self._lock:
                unit = Unit(kind, self._units)
                self._units += 1
        with self.building(unit=unit):
            yield unit

    @contextlib.contextmanager
    def region(self, kind: str, params: Sequence[Spec] = ()) -> Iterator[Region]:
        """Build a region. Call `finish` in the block, then give the region to a node as an attribute."""
        region = Region(self.blocks.region, kind)
        with self.as_default(), self.building(region=region, controls=()):
            for spec in params:
                attrs = {"dtype": spec.dtype.base_dtype, "shape": spec.shape}
                region.params.append(self.add("Parameter", [], attrs).outputs[0])
            yield region

    def finish(self, results: Iterable[Tensor]) -> None:
        """Set the results of the open region."""
        assert self.blocks.region is not None
        self.blocks.region.results = [self.reach(tensor) for tensor in results]

    # Collections

    @property
    def collections(self) -> list[Any]:
        return list(self._collections)

    def add_to_collection(self, name: Any, value: Any) -> None:
        self._check_not_finalized()
        self.get_collection_ref(name).append(value)

    def add_to_collections(self, names: Any, value: Any) -> None:
        for name in [names] if isinstance(names, str) else dict.fromkeys(names):
            self.add_to_collection(name, value)

    def get_collection_ref(self, name: Any) -> list[Any]:
        return self._collections.setdefault(name, [])

    def get_collection(self, name: Any, scope: str | None = None) -> list[Any]:
        items = self._collections.get(name, [])
        if scope is None:
            return list(items)
        pattern = re.compile(scope)
        return [item for item in items if hasattr(item, "name") and pattern.match(item.name)]

    def get_all_collection_keys(self) -> list[str]:
        return [key for key in self._collections if isinstance(key, str)]

    def clear_collection(self, name: Any) -> None:
        self._check_not_finalized()
        self._collections.pop(name, None)


def _merged_device(device: Any, op: Any, placed: str) -> str:
    """A name fills in what inner blocks left open. A function sees their choice, and has the last word."""
    chosen = device(op) if callable(device) else device
    name = chosen.to_string() if isinstance(chosen, devices.DeviceSpec) else chosen or ""
    return name if callable(device) and chosen is not None else devices.merged(name, placed)


def _require_text(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"Names are strings, not {type(name).__name__}.")
    return name


def _infer(definition: OpDef, name: str, inputs: list[Tensor], attrs: dict[str, Any]) -> list[Spec]:
    specs = [tensor.spec for tensor in inputs]
    for i in positions(definition.static, len(inputs)):
        specs[i] = folding.known_spec(inputs[i])
    try:
        shared = [inputs[i].dtype for i in positions(definition.same, len(inputs))]
        if any(dtype is not shared[0] for dtype in shared):
            raise TypeError(f"The inputs must have one dtype, but are {', '.join(t.name for t in shared)}")
        if definition.kinds and inputs[0].dtype.kind not in definition.kinds:
            raise TypeError(f"The dtype {inputs[0].dtype.name} is not among the allowed ones")
        return definition.infer(specs, attrs)
    except Unfit as unfit:
        return unfit.outputs
    except (ValueError, TypeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        given = ", ".join(shapes.show(spec.shape) for spec in specs)
        raise kind(
            f"{error}, for '{name}' (op: '{definition.name}') with input shapes: {given} (at {user_line()})"
        ) from None


_global_graph = _outermost = Graph()


def get_default_graph() -> Graph:
    """Where ops go."""
    stack = stacks.graphs.stack
    return stack[-1] if stack else _outermost


def get_users_graph() -> Graph:
    """The graph that new ops go into: the innermost under `as_default()`, or else the global one.

    It is an ordinary graph under eager execution too.
    """
    graph = get_default_graph()
    return _global_graph if graph.is_eager else graph


def executing_eagerly() -> bool:
    return get_default_graph().is_eager


def set_outermost(eager: Graph | None) -> None:
    """Where ops go outside all blocks, in place of the global graph."""
    global _outermost
    _outermost = eager or _global_graph


def reset_default_graph() -> None:
    """Replaces the global default graph by an empty one.

    Older tensors and sessions still belong to the old graph.
    """
    global _global_graph
    if stacks.graphs.stack and not any(getattr(s, "interactive", False) for s in stacks.sessions.stack):
        raise AssertionError(
            "Do not use tf.reset_default_graph() inside `with graph.as_default()` or `with tf.Session()`; "
            "leave the block first."
        )
    stacks.graphs.stack.clear()
    _global_graph = Graph()
    if _outermost.is_eager:
        _outermost.per_graph, _outermost._collections = {}, {}
    else:
        set_outermost(None)


def graph_of(values: Iterable[Any]) -> Graph:
    """The graph of the first value that belongs to one, or else the default graph."""
    for value in values:
        if isinstance(value, Operand) and value.is_eager:
            continue
        if isinstance(graph := getattr(value, "graph", None), Graph) and not graph.is_eager:
            return graph.traced_into or graph
    return get_default_graph()


def name_scope(
    name: str | None, default_name: str | None = None, values: Any = None
) -> contextlib.AbstractContextManager[str]:
    """Open a name scope in the graph of `values`. Passing what it yields as a node's name uses it exactly."""
    if name is None and default_name is None and values is not None:
        raise ValueError("At least one of name and default_name must be provided.")
    if default_name is not None and not isinstance(default_name, str):
        raise TypeError("`default_name` must be a string; pass tensors as `values=`.")
    graph = graph_of(values) if isinstance(values, (list, tuple)) else get_default_graph()
    name = default_name if name is None else name
    return graph.name_scope(name) if graph.is_eager else _scope_in(graph, name)


@contextlib.contextmanager
def _scope_in(graph: Graph, name: str | None) -> Iterator[str]:
    with graph.as_default(), graph.name_scope(name) as scope:
        yield scope


def unit(kind: str, values: Iterable[Any]) -> contextlib.AbstractContextManager[Unit]:
    """Open a unit in the graph of `values`."""
    return graph_of(values).unit(kind)


def beside(value: Any) -> contextlib.AbstractContextManager[None]:
    """Build on the device of a tensor or a variable. If it has none, neither have the new nodes."""
    return graph_of([value]).colocate_with(value)


def control_dependencies(control_inputs: Iterable[Any] | None) -> contextlib.AbstractContextManager[None]:
    """A block whose new nodes run only after `control_inputs`.

    A tensor made earlier is not affected, unless it goes through `tf.identity` in the block.
    """
    return get_default_graph().control_dependencies(control_inputs)


def init_scope() -> contextlib.AbstractContextManager[None]:
    """Build outside every region, unit and control dependency."""
    return control_dependencies(None)
