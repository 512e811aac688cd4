"""Which values make control flow a part of the graph, and the variables that pass through it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from graphkit.graph import dtypes, nest
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly
from graphkit.graph.tensor import Operand, Tensor
from graphkit.v1.autograph import status

Values = tuple[Any, ...]
Getter = Callable[[], Values]
Setter = Callable[[Sequence[Any]], None]


def is_staged(x: Any) -> bool:
    """Whether this is a tensor or variable without a value yet, so that `tf.cond` or a loop must be built."""
    return isinstance(x, Operand) and not (x.is_eager and executing_eagerly())


def is_dataset(x: Any) -> bool:
    """Datasets and iterators lie in a package above this one, so they are known by their methods."""
    return hasattr(type(x), "_fold_while") and not executing_eagerly()


def is_iterator(x: Any) -> bool:
    return hasattr(type(x), "_next_optional") and not executing_eagerly()


def is_condition(x: Any) -> bool:
    return is_staged(x) and x is not status.current.flag


def truth(x: Any) -> Tensor:
    """A condition as a boolean scalar."""
    tensor = convert_to_tensor(x)
    if tensor.spec.shape != ():
        if any(size not in (1, None) for size in tensor.spec.shape or ()):
            raise ValueError(
                f"A condition must have one element, not shape {tensor.shape} (at {user_line()})"
            )
        tensor = raw.Reshape(tensor, convert_to_tensor([], dtypes.int32))
    if tensor.dtype.is_bool:
        return tensor
    return raw.NotEqual(tensor, convert_to_tensor("" if tensor.dtype is dtypes.string else 0, tensor.dtype))


@dataclass(frozen=True)
class Undefined:
    """The value of a variable that has not been assigned."""

    name: str


class NoReturn:
    """The result of a function that has not reached a `return`."""


def defined(value: Any) -> Any:
    if type(value) is Undefined:
        raise UnboundLocalError(f"The variable '{value.name}' is used before it has a value")
    return value


def defined_or_not(read: Callable[[], Any], name: str) -> Any:
    """An attribute or an item, which a branch may be the first to set."""
    try:
        return read()
    except (AttributeError, KeyError, NameError):
        return Undefined(name)


def _dtype(leaf: Any) -> dtypes.DType | None:
    if isinstance(leaf, (bool, int, float, str)):
        return convert_to_tensor(leaf).dtype
    return leaf.dtype.base_dtype if isinstance(leaf, Operand) else None  # type: ignore[attr-defined]


def require_alike(names: Sequence[str], first: Values, second: Values, places: tuple[str, str]) -> None:
    """Each variable must have one structure and one dtype in both places."""
    for name, one, other in zip(names, first, second):
        label = "The returned value" if name.startswith("retval_") else f"'{name}'"
        differs = lambda a, b, label=label: TypeError(
            f"{label} is {a:.200} {places[0]}, but {b:.200} {places[1]} (at {user_line()})"
        )
        try:
            nest.assert_same_structure(one, other)
        except (TypeError, ValueError):
            raise differs(repr(one), repr(other)) from None
        for a, b in zip(map(_dtype, nest.flatten(one)), map(_dtype, nest.flatten(other))):
            if a is not None and b is not None and a != b:
                raise differs(a.name, b.name)
