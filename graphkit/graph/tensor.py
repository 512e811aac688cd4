"""Operations, the tensors that they give, and the regions that hold control flow."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from graphkit.graph import shapes, stacks, upward
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import Source, user_line
from graphkit.graph.registry import OpDef, Spec
from graphkit.graph.shapes import TensorShape

if TYPE_CHECKING:
    from graphkit.graph.graph import Graph

_BINARY_OPERATORS = "add sub mul div truediv floordiv mod and or xor pow matmul"


class OperatorNotAllowedInGraphError(TypeError):
    """A tensor was used where Python needs a value now."""


class Reference:
    """A key for a set or a dict that compares by the identity of what it holds."""

    def __init__(self, wrapped: Any) -> None:
        self._wrapped = wrapped

    def deref(self) -> Any:
        return self._wrapped

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._wrapped is other._wrapped

    def __hash__(self) -> int:
        return id(self._wrapped)


def _binary(operator: str, swap: bool = False) -> Callable[[Any, Any], Any]:
    return lambda x, y: upward.operators().binary(operator, x, y, swap)


def _unary(operator: str) -> Callable[[Any], Any]:
    return lambda x: upward.operators().UNARY[operator](x)


class Operand:
    """What takes part in tensor arithmetic."""

    __array_priority__ = 100
    is_eager = False

    def experimental_ref(self) -> Reference:
        return Reference(self)

    def __getitem__(self, key: Any) -> Any:
        return upward.operators().getitem(self, key)

    __add__, __radd__ = _binary("add"), _binary("add", swap=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", swap=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", swap=True)
    __div__, __rdiv__ = _binary("div"), _binary("div", swap=True)
    __truediv__, __rtruediv__ = _binary("truediv"), _binary("truediv", swap=True)
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _binary("floordiv", swap=True)
    __mod__, __rmod__ = _binary("mod"), _binary("mod", swap=True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", swap=True)
    __matmul__, __rmatmul__ = _binary("matmul"), _binary("matmul", swap=True)
    __and__, __rand__ = _binary("and"), _binary("and", swap=True)
    __or__, __ror__ = _binary("or"), _binary("or", swap=True)
    __xor__, __rxor__ = _binary("xor"), _binary("xor", swap=True)
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __neg__, __invert__, __abs__ = _unary("neg"), _unary("invert"), _unary("abs")


class Tensor(Operand):
    """One output of an operation."""

    # Libraries give these to classes of their own that act as tensors.
    OVERLOADABLE_OPERATORS: ClassVar[set[str]] = {
        *(f"__{side}{name}__" for name in _BINARY_OPERATORS.split() for side in ("", "r")),
        *(f"__{name}__" for name in "lt le gt ge eq ne getitem invert neg abs".split()),
    }
    _shape_val: Any = None  # A shape that a program put in place of the inferred one: `overwritten_shapes`.
    _shape_noticed: Any = None
    stands_for: Tensor | None = None  # The hidden tensor behind one of an imported node's several outputs.

    def __init__(self, op: Operation, value_index: int, spec: Spec) -> None:
        self.op = op
        self.value_index = value_index
        self.spec = spec
        self.dtype: DType = spec.dtype.base_dtype
        self._consumers: list[Operation] = []

    @property
    def name(self) -> str:
        return f"{self.op.name}:{self.value_index}"

    @property
    def graph(self) -> Graph:
        return self.op.graph

    @property
    def device(self) -> str:
        return self.op.device

    @property
    def shape(self) -> TensorShape:
        return TensorShape(self.spec.shape if self._shape_val is None else self._shape_val)

    _shape = property(lambda self: self.shape, lambda self, shape: setattr(self, "_shape_val", shape))

    def get_shape(self) -> TensorShape:
        """The shape as far as it is known while the graph is built.

        `tf.shape` gives it when the graph runs.
        """
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Adds to what is known of the static shape, and raises if the two disagree.

        It does not reshape the value.
        """
        try:
            self.spec = self.spec.like(shapes.merge(self.spec.shape, shapes.plain(shape)))
            if self._shape_val is not None:
                self._shape_val = None
        except ValueError as error:
            raise ValueError(f"{error}, in set_shape of '{self.name}' at {user_line()}") from None

    def consumers(self) -> list[Operation]:
        return [op for op in self._consumers if not op.hidden and (op.built is op or self in op.inputs)]

    def known(self) -> np.ndarray | None:
        """An eager tensor's value, unless that is data which has yet to be computed."""
        return None

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """Runs the graph for this tensor's NumPy value, in `session` or the default one.

        Each call is a run of its own, with new random numbers and inputs.
        """
        return stacks.session_for(self.graph, session).run(self, feed_dict)

    def _as_tf_output(self) -> Tensor:
        """What stands for the tensor in calls of TensorFlow's C API."""
        return self

    def _shape_tuple(self) -> shapes.Shape:
        return self.spec.shape

    def _shape_as_list(self) -> list[Any] | None:
        return None if self.spec.shape is None else list(self.spec.shape)

    def _rank(self) -> int | None:
        return self.spec.rank

    def _no_value(self, use: str, instead: str) -> OperatorNotAllowedInGraphError:
        return OperatorNotAllowedInGraphError(
            f"The tensor '{getattr(self, 'name', self)}' has no value until it is run, so {use} is not "
            f"allowed: use {instead} (at {user_line()})"
        )

    def __bool__(self) -> bool:
        # Libraries borrow this method for classes that have nothing else of a Tensor.
        raise Tensor._no_value(self, "using it as a Python bool", "`is not None` or tf.cond")

    __nonzero__ = __bool__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """NumPy may hold tensors as objects, so that `np.sum([a, b])` adds them."""
        if copy or (dtype is not None and np.dtype(dtype).kind != "O"):
            raise self._no_value("making a NumPy array of it", "Session.run")
        holder = np.empty((), object)
        holder[()] = self
        return holder

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.shape:
            return self.shape
        raise self._no_value(f"np.{function.__name__} of it", "Session.run or a TensorFlow function")

    def __iter__(self) -> Iterator[Tensor]:
        shape = self.spec.shape
        if not shape or shape[0] is None:
            raise self._no_value("iterating over an unknown first dimension", "tf.map_fn")
        return (self[i] for i in range(shape[0]))

    def __copy__(self) -> Tensor:
        return self

    def __deepcopy__(self, memo: Any) -> Tensor:
        return self

    def __str__(self) -> str:
        shape = "" if self.spec.shape is None else f", shape={self.shape}"
        device = f", device={self.device}" if self.device else ""
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name}{device})'

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"


class Region:
    """The body of a branch, a loop or a function.

    Its nodes capture outer tensors by using them; the node that owns the region, as one of its
    attributes, lists those tensors after its own inputs.
    """

    def __init__(self, parent: Region | None, kind: str) -> None:
        self.parent = parent
        self.kind = kind  # "branch", "loop" or "function".
        self.params: list[Tensor] = []
        self.results: list[Tensor] = []
        self.ops: list[Operation] = []
        self.captures: dict[Tensor, None] = {}
        self.owner: Any = None
        # Inner tensors that the owner gives as extra outputs: a tape for a loop, the value for a branch.
        self.exposed: dict[Tensor, Tensor] = {}
        # A gradient's region mirrors a forward region, whose tensors it reaches through `recall`.
        self.mirror: Region | None = None
        self.recall: Callable[[Tensor], Tensor] = lambda tensor: tensor

    def lineage(self) -> Iterator[Region]:
        """This region and those around it, innermost first."""
        region: Region | None = self
        while region is not None:
            yield region
            region = region.parent

    def AddValue(self, value: Tensor) -> Tensor:
        """TensorFlow's way to bring a tensor into a branch or a loop, which using it does here."""
        return value

    def expose(self, tensor: Tensor, spec: Spec) -> Tensor:
        """The owner's output for an inner tensor, added on first use."""
        if tensor not in self.exposed:
            outputs = self.owner.outputs
            outputs.append(Tensor(self.owner, len(outputs), spec))
            self.exposed[tensor] = outputs[-1]
        return self.exposed[tensor]


class Unit(NamedTuple):
    """The tag on the nodes of one dropout, normalization, attention or update. `Graph.unit` makes them."""

    kind: str  # "dropout", "batch_norm", "layer_norm", "attention" or "update".
    number: int  # Unique in the graph, across kinds.


class Operation:
    """A node of a graph. `Graph.add` makes them.

    An imported node shows the type and inputs of its file. Code that runs, copies or differentiates nodes
    takes those of `built`, which for any other node is the node itself.
    """

    hints: Mapping[str, Any] = MappingProxyType(
        {}
    )  # Attributes for TensorFlow's runtime, which change nothing.
    colocated: tuple[bytes, ...] = ()  # The groups of the `colocate_with` blocks around it.
    hidden = False  # Whether it only serves to compute an imported node.
    cell = ""  # Under which a session keeps its variable or its random stream, if not under its name.

    def __init__(
        self,
        graph: Graph,
        definition: OpDef,
        name: str,
        inputs: Sequence[Tensor],
        attrs: dict[str, Any],
        outputs: Sequence[Spec],
        source: Source,
    ) -> None:
        self.graph = graph
        self.op_def = definition
        self.type = definition.name
        self.name = name
        self.attrs = attrs
        self.source = source
        self.regions = [value for value in attrs.values() if isinstance(value, Region)]
        self.arity = len(inputs)  # The inputs after these are the regions' captures.
        self.inputs = list(inputs)
        self.outputs = [Tensor(self, i, spec) for i, spec in enumerate(outputs)]
        self.control_inputs: list[Operation] = []
        self.region: Region | None = None
        self.unit: Unit | None = None
        self.device = ""
        self.gradient: str | Callable[..., Any] | None = None  # Replaces the definition's gradient.
        self._id = 0
        self.built: Operation = self

    @property
    def node_def(self) -> Any:
        return upward.protos().node_def(self)

    def _set_attr(self, attr_name: str, attr_value: Any) -> None:
        upward.protos().set_attr(self, attr_name, attr_value)

    def as_one_node(self) -> Operation:
        """The node for a gradient function that replaces its own, and so those of its hidden parts."""
        return self

    @property
    def traceback(self) -> list[tuple[str, int, str, str]]:
        return [(*self.source, "", "")]

    @property
    def traceback_with_start_lines(self) -> list[tuple[str, int, str, str, int]]:
        return [(*frame, frame[1]) for frame in self.traceback]

    def values(self) -> tuple[Tensor, ...]:
        return tuple(self.outputs)

    def get_attr(self, name: str) -> Any:
        """An attribute as TensorFlow gives it: text as bytes, and a shape or a tensor as a message."""
        if name in self.hints:
            return self.hints[name]
        if name == "_class" and self.colocated:
            return list(self.colocated)
        value = self.attrs.get(name)
        if isinstance(value, (str, int, float, DType)):
            return value.encode() if isinstance(value, str) else value
        if (described := upward.protos().described_attr(self, name)) is not None:
            return described
        if name == "T" and (self.inputs or self.outputs):
            return (self.inputs or self.outputs)[0].dtype
        if name not in self.attrs:
            raise ValueError(f"Operation '{self.name}' has no attr named '{name}'.")
        return list(value) if isinstance(value, tuple) else value

    @property
    def _input_types(self) -> list[DType]:
        return [tensor.dtype for tensor in self.inputs]

    def colocation_groups(self) -> list[bytes]:
        return list(self.colocated) or [f"loc:@{self.name}".encode()]

    def run(self, feed_dict: Any = None, session: Any = None) -> None:
        """Runs this op and what it needs, in `session` or the default one."""
        stacks.session_for(self.graph, session).run(self, feed_dict)

    def describe(self) -> str:
        return f"[[node {self.name} ({self.type}), defined at {self.source}]]"

    def _add_control_inputs(self, ops: Sequence[Operation]) -> None:
        self.control_inputs += [op for op in ops if op not in self.control_inputs]
        self.graph.edits += 1

    def _add_control_input(self, op: Operation) -> None:
        self._add_control_inputs([op])

    def _update_input(self, index: int, tensor: Tensor) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"An input must be a Tensor, not {tensor!r} (at {user_line()})")
        if tensor.graph is not self.graph:
            raise ValueError(f"{tensor} must be from the same graph as '{self.name}' (at {user_line()})")
        self.inputs[index]._consumers.remove(self)
        self.inputs[index] = tensor
        tensor._consumers.append(self)
        self.graph.edits += 1

    def _set_device(self, device: Any) -> None:
        self.device = device if isinstance(device, str) else device.to_string()

    def _get_control_flow_context(self) -> Region | None:
        return self.region

    def __deepcopy__(self, memo: Any) -> Operation:
        return self

    def __str__(self) -> str:
        return str(self.node_def)

    def __repr__(self) -> str:
        return f"<tf.Operation '{self.name}' type={self.type}>"


class Built(Operation):
    """An imported node with the type and inputs that compute it, where those are not its file's."""

    def __init__(
        self, op: Operation, kind: str, inputs: list[Tensor], controls: list[Operation], arity: int = -1
    ) -> None:
        self._op, self.type, self.inputs, self.control_inputs = op, kind, inputs, controls
        self.arity = len(inputs) if arity < 0 else arity

    def __getattr__(self, name: str) -> Any:
        return getattr(self._op, name)


def variable_behind(tensor: Tensor) -> Tensor | None:
    """The variable that a tensor stands for: a node that uses it reads the variable when it runs."""
    op = tensor.op.built
    if op.type == "Identity" and op.name.endswith("/read") and not op.control_inputs:
        source = op.inputs[0]
        if source.op.built.type == "VariableV2" and op.name == source.op.name + "/read":
            return source
    return tensor if op.type == "VariableV2" else None


def variable_written(tensor: Tensor) -> Tensor | None:
    """The variable that an assignment to this tensor changes."""
    while (op := tensor.op.built).op_def.writes or (op.type == "Identity" and op.inputs):
        tensor = op.inputs[0]
    return tensor if op.type == "VariableV2" else None
