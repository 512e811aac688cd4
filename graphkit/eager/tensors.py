"""Tensors that have a value, or will have one when their trace has run."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator
from typing import Any, Protocol

import numpy as np

from graphkit.backends.host.kernel import Datum, Untaken
from graphkit.eager.recent import Recent
from graphkit.graph import shapes
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import DType
from graphkit.graph.errors import user_line
from graphkit.graph.graph import Graph, get_default_graph
from graphkit.graph.registry import OPS, Spec
from graphkit.graph.tensor import Operation, Tensor

Signature = tuple[str, shapes.Shape]
"""A dtype and a shape, in a form that is quick to hash."""
_numbers = itertools.count()
_MOST_TEMPLATES = 512  # For one variable.
_SIZES = {
    (),
    *[(rank,) for rank in range(7)],
}  # The shapes of a scalar, and of a vector with a size per axis.


class Pending(Protocol):
    """A trace, as its tensors know it."""

    has_started: bool

    def run(self) -> None: ...


def signature_of(spec: Spec) -> Signature:
    return spec.dtype.name, spec.shape


class Numeric:
    """Python's and NumPy's protocols, for what has `numpy()`."""

    numpy: Any

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.numpy(), dtype)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return function(*_arrays(args), **{key: _arrays(value) for key, value in kwargs.items()})

    def _item(self) -> Any:
        array = np.asarray(self.numpy())
        if array.size != 1:
            raise TypeError(f"A tensor of shape {array.shape} is not one Python number (at {user_line()})")
        return array.item()

    def __bool__(self) -> bool:
        value = self.numpy()
        return bool(np.size(value) and value)

    __nonzero__ = __bool__

    def __int__(self) -> int:
        return int(self._item())

    def __float__(self) -> float:
        return float(self._item())

    def __complex__(self) -> complex:
        return complex(self._item())


def _arrays(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_arrays, value))
    return np.asarray(value) if isinstance(value, Numeric) else value


class EagerTensor(Numeric, Tensor):  # type: ignore[misc]
    """It does not refer to what it was computed from, so a loop leaves no chain of tensors behind."""

    is_eager = True
    value_index = 0
    datum: Datum = None
    trace: Pending | None = None  # Until that has run.
    slot = 0  # Its number among the trace's values.

    def __init__(self, spec: Spec, signature: Signature) -> None:
        self.spec, self.dtype, self.signature = spec, spec.dtype, signature

    @classmethod
    def holding(cls, datum: Datum, dtype: DType) -> EagerTensor:
        shape = () if dtype.kind == "O" else datum.shape
        tensor = cls(Spec(dtype, shape), (dtype.name, shape))
        tensor.datum = datum
        return tensor

    def settle(self, datum: Datum) -> None:
        if self.dtype.kind != "O" and self.spec.shape != datum.shape and not isinstance(datum, Untaken):
            self.spec = self.spec.like(tuple(datum.shape))
            self.signature = signature_of(self.spec)
        self.datum, self.trace = datum, None

    def computed(self) -> Datum:
        """The value, on whichever device it lies."""
        if (trace := self.trace) is not None:
            trace.run()
        return self.datum

    def known(self) -> np.ndarray | None:
        """Axes, sizes and flags are worth running the trace for: callers take None for "cannot be known"."""
        if self.trace is not None and self.dtype.kind in "biu" and self.spec.shape in _SIZES:
            self.computed()
        is_at_hand = self.datum is not None and self.dtype.kind != "O"
        return np.asarray(self.datum) if is_at_hand else None

    def _numpy(self) -> np.ndarray:
        if self.dtype.kind == "O":
            raise ValueError(f"A tensor of dtype {self.dtype.name} has no NumPy value (at {user_line()})")
        return np.asarray(self.computed())

    def numpy(self) -> Any:
        array = self._numpy()
        return array.copy() if array.ndim else array[()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._numpy(), dtype)

    @property
    def graph(self) -> Graph:
        """Whichever is being built, as that can capture the tensor."""
        return get_default_graph()

    @property
    def device(self) -> str:
        return self.op.graph.device_name(self.op.device)  # type: ignore[attr-defined]

    backing_device = device

    @property
    def ndim(self) -> int:
        return self.spec.rank

    def _copy(self, ctx: Any = None, device_name: str | None = None) -> Tensor:
        with self.graph.device(device_name):
            return self.graph.add("Identity", [self], {}).outputs[0]

    def cpu(self) -> Tensor:
        return self._copy(device_name="/device:CPU:0")

    def gpu(self, gpu_index: int = 0) -> Tensor:
        return self._copy(device_name=f"/device:GPU:{gpu_index}")

    def set_shape(self, shape: Any) -> None:
        if not shapes.compatible(self.spec.shape, shapes.plain(shape)):
            raise ValueError(f"The tensor has the shape {self.shape}, not {shape} (at {user_line()})")

    def consumers(self) -> list[Operation]:
        raise NotImplementedError(f"An eager tensor does not know its consumers (at {user_line()})")

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        raise NotImplementedError(f"An eager tensor needs no session: use numpy() (at {user_line()})")

    def __index__(self) -> int:
        if not self.dtype.is_integer or self.spec.shape != ():
            raise TypeError(f"Only an integer scalar is an index, not {self!r:.200} (at {user_line()})")
        return int(self)

    def __len__(self) -> int:
        if not self.spec.shape:
            raise TypeError(f"A scalar tensor has no length (at {user_line()})")
        return self.spec.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return constant, (self._numpy(), self.dtype)

    def __format__(self, format_spec: str) -> str:
        return str(self) if self.dtype.kind == "O" else format(self.numpy(), format_spec)

    def _text(self, show: Any) -> str:
        text = "<unprintable>" if self.dtype.kind == "O" else show(self.numpy())
        return "\n" + text if "\n" in text else text

    def __str__(self) -> str:
        return f"tf.Tensor({self._text(str)}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={self._text(shown)}>"


def shown(value: Any) -> str:
    """As NumPy 1 did, without the type's name around a scalar."""
    return str(value) if isinstance(value, np.generic) else repr(value)


class Handle(EagerTensor):
    """A variable, as the input of an op that reads or writes it. Its value is in the store, under `cell`."""

    user: Pending | None = None  # The last trace that used it, which a trace of another thread must follow.
    owner: Any = staticmethod(lambda: None)  # A weak reference to the Variable.

    def __init__(self, graph: Graph, name: str, spec: Spec, device: str) -> None:
        number = next(_numbers)
        self.cell = f"{name}#{number}"
        self.templates = Recent[Hashable, Any](_MOST_TEMPLATES)  # Of the ops on it, which go when it does.
        attrs = {"dtype": spec.dtype, "shape": spec.shape}
        self.op = Operation(graph, OPS["VariableV2"], name, [], attrs, [], user_line())
        self.op.cell, self.op.device, self.op._id = self.cell, device, number
        super().__init__(spec, (self.cell, spec.shape))

    def computed(self) -> Datum:
        return self.op.graph.read(self)  # type: ignore[attr-defined]
