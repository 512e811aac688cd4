"""The one definition of each primitive op: static rule, kernel, compile-time inputs and gradient."""

from __future__ import annotations

import enum
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from graphkit.graph import errors, upward
from graphkit.graph.dtypes import DType
from graphkit.graph.reach import Reach
from graphkit.graph.shapes import Shape, show

Array = Any
"""What a kernel takes and gives: a NumPy array, or a JAX tracer."""


class Spec:
    """What a static rule knows of a tensor.

    For a compile-time input, `value` is its NumPy value where that is known, and `partial` is the
    same as nested lists, with None for each element that is not known.
    """

    __slots__ = ("dtype", "shape", "value", "partial")

    def __init__(
        self, dtype: DType, shape: Sequence[Any] | None, value: Any = None, partial: Any = None
    ) -> None:
        self.dtype = dtype
        self.shape: Shape = shape if shape is None or type(shape) is tuple else tuple(shape)
        self.value = value
        self.partial = value.tolist() if value is not None else partial

    @property
    def rank(self) -> Any:
        return None if self.shape is None else len(self.shape)

    def dims(self, rank: int, what: str = "The input") -> tuple[Any, ...]:
        """The sizes of a tensor that must have this rank."""
        if self.shape is None:
            return (None,) * rank
        if len(self.shape) != rank:
            raise ValueError(
                f"{what} must be rank {rank} but is rank {self.rank}, of shape {show(self.shape)}"
            )
        return self.shape

    def like(self, shape: Sequence[Any] | None) -> Spec:
        """The same dtype with another shape."""
        return Spec(self.dtype, shape)


class Unfit(ValueError):
    """A rule's complaint that TensorFlow makes only if the node runs. Until then it gives `outputs`."""

    def __init__(self, message: str, outputs: Sequence[Spec], error: type[errors.OpError]) -> None:
        super().__init__(message)
        self.outputs, self.error = list(outputs), error


class Bilinear(enum.Enum):
    PRODUCT = enum.auto()
    CONVOLUTION = enum.auto()
    DEPTHWISE = enum.auto()


class Runs(enum.Enum):
    """Where a kernel can run."""

    ANYWHERE = "anywhere"  # Written against `xp`: NumPy and XLA.
    XLA = "xla"
    HOST = "host"  # NumPy alone: strings, side effects, shapes that depend on data.


Kernel = Callable[..., Any]
Sizes = tuple[int, ...]
Cost = Callable[[Sequence[Sizes], Sequence[Sizes]], int]
"""A node's multiply-adds, from the shapes of its inputs and of its outputs."""
GENERIC: Any = object()
"""The default gradient: `jax.vjp` of the kernel."""
ALL = range(1 << 30)
"""Every input."""
REQUIRED: Any = object()


class Fails(NamedTuple):
    """How the values of an op's inputs can make it fail. Eager execution must raise that from the call."""

    on: Collection[int] = ALL  # Those inputs.
    # `check(xp, *inputs, **attrs)` fails as the kernel would, and gets only a Spec of any other input.
    # Without it, the op must run when it is called.
    check: Kernel | None = None
    kinds: str = ""  # Only if they have a dtype of one of these kinds.
    is_in_rule: bool = False  # The rule fails too, if they are constants.

    def among(self, dtypes: Sequence[DType]) -> list[int]:
        return [i for i in positions(self.on, len(dtypes)) if not self.kinds or dtypes[i].kind in self.kinds]


def _keywords(function: Any) -> dict[str, Any] | None:
    """A function's keyword-only parameters with their defaults; None if it takes `**attrs`."""
    code = function.__code__
    if code.co_flags & 0x08:
        return None
    names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return {name: (function.__kwdefaults__ or {}).get(name, REQUIRED) for name in names}


def _field_of_message(name: str) -> property:
    return property(lambda definition: getattr(upward.op_types().op_def(definition.name), name))


@dataclass(eq=False)
class OpDef:
    """A primitive op, under TensorFlow's type name. `op` describes the fields."""

    name: str
    kernel: Kernel
    rule: Callable[..., Any]
    grad: Any = GENERIC
    runs: Runs | Callable[..., Runs] = Runs.ANYWHERE
    static: Collection[int] = ()
    constant_if_known: Collection[int] = ()
    runtime_inputs: Callable[..., Collection[int]] | None = None
    same: Collection[int] = ()
    kinds: str = ""
    elementwise: bool = False
    per_pixel: bool = False
    exact: bool = False
    adds: bool = False
    bilinear: Bilinear | None = None
    rounds_factors: bool = False
    checks: bool = False
    fails: Fails | None = None
    lenient: Kernel | None = None
    is_lenient: bool = False
    moves_data: bool = False
    undoes_broadcast: bool = False
    reads_shape_only: bool = False
    accumulates: bool = False
    keeps_device_arrays: bool = False
    sparse_grad: bool = False
    cost: Cost | None = None
    stateful: bool = False
    writes: bool = False
    overwrites: bool = False
    writes_rows: bool = False
    takes_uninitialized: bool = False
    enqueues: bool = False
    dequeues: bool = False
    state: Callable[..., Any] | None = None
    reach: Reach | Callable[[Mapping[str, Any]], Reach | None] | None = None
    missing: bool = False
    attrs: dict[str, Any] | None = field(init=False)

    def __post_init__(self) -> None:
        self.attrs = _keywords(self.kernel)
        self._rule_attrs = _keywords(self.rule)
        self.writes = self.writes or self.overwrites or self.writes_rows
        self.stateful = self.stateful or self.writes or self.state is not None

    # The fields of TensorFlow's message, which libraries read from `op.op_def`.
    input_arg, output_arg, attr, is_stateful = map(
        _field_of_message, "input_arg output_arg attr is_stateful".split()
    )

    @functools.cached_property
    def input_names(self) -> tuple[str, ...]:
        code = self.kernel.__code__
        return code.co_varnames[2 if self.state else 1 : code.co_argcount]

    def complete(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """A node's attributes, checked and with defaults filled in."""
        if self.attrs is None:
            return dict(attrs)
        full = {**self.attrs, **attrs}
        if len(full) > len(self.attrs):
            raise TypeError(f"{self.name} has no attribute {sorted(set(full) - set(self.attrs))}")
        if missing := [name for name, value in full.items() if value is REQUIRED]:
            raise TypeError(f"{self.name} needs the attribute {missing}")
        return full

    def fitted(self, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> OpDef:
        """The definition for one node, whose `static` leaves out what that node can take at run time."""
        free = self.runtime_inputs(inputs, attrs) if self.runtime_inputs else ()
        if not free:
            return self
        static = [i for i in self.static if i not in free]
        return replace(self, static=static, constant_if_known=[*self.constant_if_known, *free])

    def infer(self, inputs: Sequence[Spec], attrs: Mapping[str, Any]) -> list[Spec]:
        if self._rule_attrs is not None:
            attrs = {name: attrs[name] for name in self._rule_attrs}
        found = self.rule(*inputs, **attrs)
        return [found] if isinstance(found, Spec) else list(found)

    def where(self, attrs: Mapping[str, Any]) -> Runs:
        return self.runs if isinstance(self.runs, Runs) else self.runs(attrs)

    def reach_of(self, attrs: Mapping[str, Any]) -> Reach | None:
        return self.reach(attrs) if callable(self.reach) else self.reach


def positions(chosen: Collection[int], count: int) -> list[int]:
    """The inputs, out of `count`, that a field of OpDef names. Negative positions count from the end."""
    if chosen is ALL:
        return list(range(count))
    return [i for i in range(count) if i in chosen or i - count in chosen] if chosen else []


OPS: dict[str, OpDef] = {}


def op(
    name: str, rule: Callable[..., Any], **fields: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Define a primitive op by its kernel, `kernel(xp, *inputs, **attrs)`.

    The kernel's keyword-only parameters are the op's attributes. It returns one array, or a tuple or
    list where the op has any other number of outputs; each is cast to the dtype that the rule gave.

    rule: `rule(*specs, **attrs)` gives a Spec per output, and takes only the attributes that it names.
        It raises ValueError or TypeError for bad arguments. It runs again on the real shapes before
        the kernel does, so a kernel checks only what depends on data, with `xp.check`. What it finds
        inside `rules.when_run` is an error only then.
    grad: GENERIC, None, or `grad(node, *cotangents)`, which builds a gradient (or None) per input;
        missing trailing ones are None. A cotangent is None where an output has none.
    runs: a `Runs`, or a function from the attributes to one.
    static: the inputs that must be known at compile time. The kernel gets them as NumPy arrays.
    constant_if_known: inputs that stay NumPy arrays where they happen to be constant.
    runtime_inputs: `runtime_inputs(inputs, attrs)` names the static inputs that one node can take at run
        time.
    same: inputs that share one dtype. Python values among them are converted to it.
    kinds: the dtype kinds that the first input may have, out of "biufcS"; empty for any.
    stateful: has a side effect, or gives different results from run to run.
    writes: the first input is a variable, and the first output becomes its value.
    overwrites: writes without reading, so the variable need not be initialised. The kernel may get None.
    writes_rows: writes through `xp.scatter_rows`, which costs by the rows and not by the variable.
    takes_uninitialized: the kernel gets None for a variable that has no value yet.
    enqueues: puts its inputs in a queue, so that a run of it alone is part of an input pipeline.
    dequeues: takes from a queue, and so may wait for another node to fill it.
    state: `state(attrs)` starts an array that each session keeps for the node. The kernel is then
        `kernel(xp, state, *inputs)` and returns `(new_state, *outputs)`.
    reach: for a host op that opens files or calls Python, a `Reach`, or a function from the attributes to
        one. Without it, a command would let someone's model run the op unchecked.
    fails: a `Fails`, for an op that XLA can run and whose kernel checks values.
    missing: stands for an imported op that graphkit lacks; a run that needs it is refused.

    Traits, from which the compiler learns all that it knows of an op. Each default is the safe answer.

    elementwise: an element of the output follows from the inputs' elements at its place, after broadcasting.
    per_pixel: elementwise but for the last axis, which holds three colours. Other inputs are scalars.
    exact: only chooses among its inputs' elements or changes their signs, and so never rounds.
    adds: its only arithmetic is to add or subtract its inputs' elements.
    bilinear: a sum of products of its float inputs, of this kind.
    rounds_factors: rounds those inputs to bfloat16 first. Only mixed precision makes such a definition.
    checks: an elementwise op that fails for some values.
    lenient: `lenient(xp, strict, *inputs, **attrs)` does what TensorFlow's GPU kernel does with an index out
        of range. `strict(*inputs)` is the op itself.
    is_lenient: its kernel is such a function. Only `tolerate_indices` makes such a definition.
    moves_data: only copies elements, so its kernel also works on arrays of symbols.
    undoes_broadcast: sums a gradient to an operand's shape, and so does nothing if it has that shape.
    reads_shape_only: the result follows from the first input's shape.
    accumulates: adds many elements, which the compiler has it do in float32 for 16-bit floats.
    keeps_device_arrays: a list op whose kernel takes a device's arrays as they are.
    sparse_grad: `grad` takes IndexedSlices as they are.
    cost: a `Cost`, for an op whose work grows faster than its data, as that of a product does.
    """

    def define(kernel: Callable[..., Any]) -> Callable[..., Any]:
        if name in OPS:
            raise ValueError(f"The op {name} is defined twice.")
        OPS[name] = OpDef(name, kernel, rule, **fields)
        return kernel

    return define
