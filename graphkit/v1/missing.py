"""Stand-ins for the TensorFlow names that graphkit lacks."""

from __future__ import annotations

from abc import ABCMeta
from typing import Any, NoReturn

from graphkit.graph.errors import UnsupportedError


class Missing(ABCMeta):
    """The type of a stand-in, which may be imported, subclassed and tested for, but not used."""

    _tf_name: str

    def _refuse(cls, *args: Any, **kwargs: Any) -> NoReturn:
        base = "" if "_tf_name" in vars(cls) else f", a base of {cls.__name__},"
        raise UnsupportedError(f"tf.{cls._tf_name}{base} is not implemented in graphkit")

    __call__ = __iter__ = __getitem__ = __contains__ = __index__ = __float__ = __enter__ = __exit__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __mod__ = __neg__ = _refuse

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or "_tf_name" not in vars(cls):
            raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")
        cls._refuse()

    def __bool__(cls) -> bool:
        if cls.__name__.isupper():  # A constant, whose truth is not known.
            cls._refuse()
        return True

    def __repr__(cls) -> str:
        return f"<unsupported tf.{cls._tf_name}>" if "_tf_name" in vars(cls) else super().__repr__()


def stand_in(path: str) -> Missing:
    """A new stand-in for `tf.<path>`."""
    module, _, name = f"graphkit.{path}".rpartition(".")
    bases = (Exception,) if name.endswith(("Error", "Exception")) else ()  # Valid in an `except` clause.
    return Missing(name, bases, {"_tf_name": path, "__module__": module})
