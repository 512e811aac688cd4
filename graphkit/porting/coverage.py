"""Which of TensorFlow's names graphkit implements: the one source of `check` and of the coverage table."""

from __future__ import annotations

import enum
from functools import cache
from typing import NamedTuple

from graphkit.v1 import names, namespace

_REFUSED = ("enable_v2_behavior", "train.Server")
"""Names that graphkit may define, but only to refuse with advice."""


class Status(enum.Enum):
    IMPLEMENTED = "implemented"
    MISSING = "not implemented"
    UNKNOWN = "not in TensorFlow 1.15"


class Verdict(NamedTuple):
    """The status of a dotted path, and the part of the path that it is about."""

    path: str
    status: Status


def is_implemented(path: str) -> bool:
    """Whether graphkit has the function, class or constant at a canonical path."""
    refused = names.group(path) in map(names.group, _REFUSED)
    return not refused and namespace.implementation(path) is not namespace.ABSENT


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


def distinct_names(prefix: str, deep: bool = True) -> list[str]:
    """One name for each public object in the module `tf.<prefix>`, the shortest of its aliases there.

    Internal modules count only when `prefix` is one. `raw_ops` repeats the rest, and counts only by name.
    """
    prefix = names.canonical(prefix)
    any_name = not names.is_public(f"{prefix}.name") or prefix == "raw_ops"
    chosen: dict[str, str] = {}
    for path in sorted(names.objects(prefix, deep), key=lambda path: (len(path), path)):
        public = names.is_public(path) and not path.startswith("raw_ops.")
        if (public or (any_name and "._" not in path)) and not _is_incidental(path):
            chosen.setdefault(names.group(path), path)
    return sorted(chosen.values())
