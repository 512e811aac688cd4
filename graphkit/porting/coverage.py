"""Which of TensorFlow's names graphkit implements: the one source of `check` and of the coverage table."""

from __future__ import annotations

import dis
import enum
import inspect
from collections import defaultdict
from functools import cache
from types import FunctionType
from typing import NamedTuple

from graphkit.graph.errors import UnsupportedError
from graphkit.v1 import names, namespace


class Status(enum.Enum):
    IMPLEMENTED = "implemented"
    MISSING = "not implemented"
    UNKNOWN = "not in TensorFlow 1.15"


class Verdict(NamedTuple):
    """The status of a dotted path, and the part of the path that it is about."""

    path: str
    status: Status


def _only_refuses(value: object) -> bool:
    """Whether a function, or a class that is no base of others, is there only to raise with advice."""
    if isinstance(value, type) and not type.__subclasses__(value):
        value = inspect.getattr_static(value, "__init__")
    if not isinstance(value, FunctionType):
        return False
    code = getattr(inspect.unwrap(value), "__code__", value.__code__)
    return UnsupportedError.__name__ in code.co_names and not any(
        instruction.opname.startswith("RETURN") for instruction in dis.get_instructions(code)
    )


def is_implemented(path: str) -> bool:
    """Whether graphkit has a function, class or constant at a canonical path that can be used."""
    value = namespace.implementation(path)
    return value is not namespace.ABSENT and not _only_refuses(value)


@cache
def judge(path: str) -> Verdict:
    """Follows `tf.<path>` to the first function, class or constant, and on to an attribute of a class."""
    parts = path.split(".") if path else []
    here = ""
    if parts and namespace.is_own(parts[0]):
        return Verdict(parts[0], Status.IMPLEMENTED)
    for count, part in enumerate(parts, 1):
        if part.startswith("__"):
            return Verdict(path, Status.IMPLEMENTED)
        here = names.canonical(names.join(here, part))
        written = ".".join(parts[:count])
        following = parts[count] if count < len(parts) else ""
        hidden = names.is_object(here) and following not in names.children(here)
        if names.is_module(here) and not hidden:
            continue
        if is_implemented(here):
            value = namespace.implementation(here)
            if following and isinstance(value, type) and not hasattr(value, following):
                return Verdict(f"{written}.{following}", Status.MISSING)
            return Verdict(written, Status.IMPLEMENTED)
        if names.is_object(here):
            return Verdict(written, Status.MISSING)
        if not namespace.is_module(here):
            return Verdict(written, Status.UNKNOWN)
    usable = not here or not names.is_module(here) or _offers_anything(here, {here})
    return Verdict(path, Status.IMPLEMENTED if usable else Status.MISSING)


@cache
def _utilities() -> frozenset[str]:
    return frozenset(map(names.group, names.objects("python.util")))


def _is_incidental(path: str) -> bool:
    """Whether a name is one of the helpers, such as `make_all`, that many modules import for themselves."""
    return names.group(path) in _utilities() and path.startswith("contrib.")


def _offers_anything(module: str, seen: set[str]) -> bool:
    """Whether graphkit implements an object of a module, or of a module in it."""
    own = [path for path in names.objects(module, deep=False) if not _is_incidental(path)]
    if any(map(is_implemented, own)):
        return True
    inner = {names.canonical(names.join(module, name)) for name in names.children(module)} - seen
    seen |= inner
    if own:  # The modules that it borrows are then no part of what it offers.
        inner = {path for path in inner if path.startswith(f"{module}.")}
    if own and names.is_public(f"{module}.name"):
        inner = {path for path in inner if names.is_public(f"{path}.name")}
    return any(_offers_anything(path, seen) for path in sorted(inner) if names.is_module(path))


def _section(path: str) -> str:
    """The module directly under `tf` or `tf.contrib` that holds an object. The root's own is empty."""
    modules = path.split(".")[:-1]
    return ".".join(modules[: 2 if modules[:1] == ["contrib"] else 1])


@cache
def _aliases() -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in names.objects(""):
        found[names.group(path)].append(path)
    return found


@cache
def _offered_modules(package: str) -> frozenset[str]:
    """The inner modules that a package of contrib offers whole, as slim does `learning`."""
    return frozenset(names.canonical(names.join(package, name)) for name in names.children(package))


def _is_listed(path: str) -> bool:
    module, _, name = path.rpartition(".")
    if path.startswith("contrib.") and module in _offered_modules(_section(path)):
        return not name.startswith("_")
    return names.is_public(path) and not path.startswith("raw_ops.")


@cache
def _home(group: str) -> str | None:
    """The one section in which an object counts. The others that have it only borrow it."""
    paths = _aliases()[group]
    # A package of contrib has what it defines in its inner modules too.
    definers = {_section(path) for path in paths if path.startswith("contrib.") and not names.is_public(path)}

    def rank(path: str) -> tuple[bool | str, ...]:
        is_contrib = path.startswith("contrib.")
        return (
            is_contrib,
            is_contrib and _section(path) not in definers,
            not names.is_public(path),
            not names.is_object(f"compat.v2.{path}"),  # TensorFlow 2 dropped the deprecated aliases.
            not is_contrib and path.count(".") > 1,  # `dtypes.float32` before `lite.constants.FLOAT`,
            "." not in path,  # and before `float32`.
            path,
        )

    best = min(filter(_is_listed, paths), key=rank)
    if not best.startswith("contrib."):
        return _section(best)
    # Star imports leak names that are not public where they come from, such as generated op functions.
    from_core = _is_incidental(best) or any(path.startswith("python.ops.gen_") for path in paths)
    return None if from_core or (definers and _section(best) not in definers) else _section(best)


def distinct_names(prefix: str, deep: bool = True) -> list[str]:
    """One name for each public object of the module `tf.<prefix>` that it does not borrow: its shortest.

    Internal modules count only when `prefix` is one. `raw_ops` repeats the rest, and counts only by name.
    """
    prefix = names.canonical(prefix)
    any_name = not names.is_public(f"{prefix}.name") or prefix == "raw_ops"
    chosen: dict[str, str] = {}
    for path in sorted(names.objects(prefix, deep), key=lambda path: (len(path), path)):
        if any_name:
            counts = "._" not in path and not _is_incidental(path)
        else:
            counts = _is_listed(path) and _home(names.group(path)) == _section(path)
        if counts:
            chosen.setdefault(names.group(path), path)
    return sorted(chosen.values())
