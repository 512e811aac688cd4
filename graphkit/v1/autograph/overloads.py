"""Python's builtins, for converted code that gives them tensors or datasets."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.v1.autograph.staging import is_dataset, is_iterator, is_staged
from graphkit.v1.platform.old_numpy.helpers import converter
from graphkit.v1.tensors import arithmetic, arrays, host, strings
from graphkit.v1.tensors.tensor_array import TensorArray


@dataclass
class Enumerated:
    """`enumerate` of a tensor or an iterator, for a `for` statement to take apart."""

    items: Any
    start: Any

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        return enumerate(self.items, self.start)


def length(x: Any) -> Any:
    if isinstance(x, TensorArray):
        return x.size()
    if not is_staged(x):
        return len(x)
    shape = x.shape.plain
    if shape == ():
        raise ValueError(f"A scalar has no length, and no elements to loop over: {x} (at {user_line()})")
    return arrays.shape(x)[0] if shape is None or shape[0] is None else shape[0]


def _number(x: Any, dtype: dtypes.DType) -> Any:
    return strings.string_to_number(x, dtype) if x.dtype == dtypes.string else arrays.cast(x, dtype)


def _int(*args: Any, **kwargs: Any) -> Any:
    if not args or not is_staged(args[0]):
        return converter(int)(*args, **kwargs)
    if [*args[1:], *kwargs.values()] not in ([], [10]):
        raise NotImplementedError(f"int() of a tensor takes no other base than 10 (at {user_line()})")
    return _number(args[0], dtypes.int32)


def _float(x: Any = 0.0) -> Any:
    return _number(x, dtypes.float32) if is_staged(x) else converter(float)(x)


def _range(*bounds: Any) -> Any:
    if not any(map(is_staged, bounds)):
        return range(*bounds)
    if len(bounds) > 2:
        return arrays.range(*bounds)
    # Python's range is empty where `tf.range` fails.
    start, stop = (0, *bounds)[-2:]
    dtype = next(bound.dtype.base_dtype for bound in bounds if is_staged(bound))
    start, stop = (convert_to_tensor(bound, dtype) for bound in (start, stop))
    return arrays.range(start, arithmetic.maximum(start, stop))


def _enumerate(iterable: Any, start: Any = 0) -> Any:
    if is_dataset(iterable):
        return iterable.enumerate(start)
    is_built = is_staged(iterable) or is_iterator(iterable)
    return Enumerated(iterable, start) if is_built else enumerate(iterable, start)


def _zip(*iterables: Any, **kwargs: Any) -> Any:
    if iterables and not kwargs and all(map(is_dataset, iterables)):
        return iterables[0].zip(iterables)
    return zip(*iterables, **kwargs)


def _iter(*args: Any) -> Any:
    return args[0]._fresh_iterator() if len(args) == 1 and is_dataset(args[0]) else iter(*args)


def _next(*args: Any) -> Any:
    return args[0].get_next() if len(args) == 1 and is_iterator(args[0]) else next(*args)


def print_(*objects: Any, **kwargs: Any) -> None:
    """Prints the values of tensors, each time that the graph runs."""
    tensors = list(filter(is_staged, objects))
    if not tensors:
        return print(*objects, **kwargs)

    def show(*values: Any) -> np.ndarray:
        given = iter(values)
        found = [
            np.asarray(next(given), item.dtype.numpy)[()] if is_staged(item) else item for item in objects
        ]
        print(*[x.decode() if isinstance(x, bytes) else x for x in found], **{"flush": True, **kwargs})
        return np.array(True)

    host.py_func(show, tensors, dtypes.bool)


BUILTINS: dict[Callable[..., Any], Callable[..., Any]] = {
    len: length,
    int: _int,
    float: _float,
    range: _range,
    enumerate: _enumerate,
    zip: _zip,
    iter: _iter,
    next: _next,
}
"""`abs` needs no entry, as tensors have `__abs__`."""
