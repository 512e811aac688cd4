"""The names and the tolerance that NumPy had in TensorFlow 1's day."""

from __future__ import annotations

import functools
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

from graphkit.porting.legacy.attributes import add, rename
from graphkit.porting.legacy.old_code import is_old_caller

_RENAMED = {
    "float_": "float64",
    "complex_": "complex128",
    "cfloat": "complex128",
    "singlecomplex": "complex64",
    "longfloat": "longdouble",
    "string_": "bytes_",
    "unicode_": "str_",
    "bool8": "bool_",
    "int0": "intp",
    "uint0": "uintp",
    **dict.fromkeys(("Inf", "Infinity", "infty", "PINF"), "inf"),
    **dict.fromkeys(("NaN", "NAN"), "nan"),
    "product": "prod",
    "cumproduct": "cumprod",
    "alltrue": "all",
    "sometrue": "any",
    "round_": "round",
    "rank": "ndim",
    "mat": "asmatrix",
    "row_stack": "vstack",
    "trapz": "trapezoid",
    "typeDict": "sctypeDict",
}


class _Casts:
    """`np.cast[dtype](value)`."""

    def __getitem__(self, dtype: Any) -> Callable[[Any], Any]:
        return lambda value: sys.modules["numpy"].asarray(value).astype(dtype)


def mend(np: Any) -> None:
    def asfarray(a: Any, dtype: Any = np.float64) -> Any:
        return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else np.float64)

    rename(np, _RENAMED)
    add(np, float=float, int=int, complex=complex, object=object, str=str, unicode=str)
    add(np, NINF=-math.inf, PZERO=0.0, NZERO=-0.0, math=math, warnings=warnings, asfarray=asfarray)
    add(
        np,
        asscalar=lambda a: a.item(),
        alen=lambda a: len(np.atleast_1d(a)),
        msort=lambda a: np.sort(a, axis=0),
        in1d=lambda ar1, ar2, *args, **kwargs: np.isin(ar1, ar2, *args, **kwargs).ravel(),
    )
    add(np, cast=_Casts(), issubsctype=lambda a, b: np.issubdtype(getattr(a, "dtype", a), b))
    moved = ("AxisError", "ComplexWarning", "RankWarning", "VisibleDeprecationWarning")
    add(np, **{name: getattr(np.exceptions, name) for name in moved})
    add(np.lib, pad=np.pad)
    _bytes(np)
    np.reshape = _taking_newshape(np.reshape)
    np.array, np.asarray = _allowing_ragged(np.array), _allowing_ragged(np.asarray)


def _bytes(np: Any) -> None:
    """`np.fromstring(data)`, the old way to read an array from a TFRecord."""
    parse_text = np.fromstring

    def fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "", **kwargs: Any) -> Any:
        if sep:
            return parse_text(string, dtype, count, sep=sep, **kwargs)
        return np.frombuffer(string.encode() if isinstance(string, str) else string, dtype, count).copy()

    np.fromstring = fromstring


def _taking_newshape(reshape: Callable[..., Any]) -> Callable[..., Any]:
    """`np.reshape(a, newshape=...)`. NumPy 2.1 renamed the keyword, and 2.4 dropped the old name."""

    @functools.wraps(reshape)
    def function(*args: Any, **kwargs: Any) -> Any:
        given = [kwargs.pop(name) for name in ("a", "newshape") if name in kwargs]
        return reshape(*args, *given, **kwargs)

    return function


def _allowing_ragged(make: Callable[..., Any]) -> Callable[..., Any]:
    """Ragged rows give an array of objects, and `copy=False` copies if it must. Newer code gets the error."""

    @functools.wraps(make)
    def make_array(*args: Any, **kwargs: Any) -> Any:
        try:
            return make(*args, **kwargs)
        except OverflowError:  # Python's integers wrapped around, as in `np.array([-1], np.uint8)`.
            if not is_old_caller(sys._getframe(1)) or not args or make(args[0]).dtype == object:
                raise
            return make(make(args[0]), *args[1:], **kwargs)
        except ValueError as error:
            if kwargs.get("copy") is False and "avoid copy" in str(error) and is_old_caller(sys._getframe(1)):
                return make(*args, **kwargs | {"copy": None})
            has_dtype = len(args) > 1 or kwargs.get("dtype") is not None
            if has_dtype or "inhomogeneous" not in str(error) or not is_old_caller(sys._getframe(1)):
                raise
        return make(*args, **kwargs | {"dtype": object, "copy": True})

    return make_array
