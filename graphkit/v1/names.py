"""The modules and names that TensorFlow 1.15.5 has, and which of them are the same object.

`names.txt`, written by scripts/record_names.py, has one line per module: its path, a colon, and entries.

    name          an object that has no other name
    name=1f       a member of alias group 1f
    name>a.b      another name of the module a.b

Paths have no `tf.` prefix, so the root's is empty. The package `tensorflow_estimator` is filed
under its own name, and is no child of the root. A line is parsed when it is first needed.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cache

ESTIMATOR = "tensorflow_estimator"
PACKAGES = {"tensorflow": "", "tensorflow_core": "", ESTIMATOR: ESTIMATOR}
"""The top-level packages that TensorFlow installs, with the path of each."""

_INTERNAL = ("core", "examples", "compiler", "tools", ESTIMATOR)
_INTERNAL_PREFIXES = (
    "compat.v2.",
    "lite.toco.",
    *(f"lite.experimental.{name}." for name in ("examples", "microfrontend", "tensorboard")),
)


def join(module: str, name: str) -> str:
    return f"{module}.{name}" if module else name


@cache
def _lines() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "names.txt"), encoding="ascii") as file:
        return {module: rest for module, _, rest in (line.partition(":") for line in file)}


@cache
def _entries(module: str) -> dict[str, str]:
    """Each name in a module, with what follows it in the table."""
    entries = {}
    for word in _lines().get(module, "").split():
        name, mark, rest = word.partition(">" if ">" in word else "=")
        entries[name] = mark + rest
    return entries


@cache
def _submodules() -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for path in filter(None, _lines()):
        parent, _, name = path.rpartition(".")
        found.setdefault(parent, set()).add(name)
    found[""].remove(ESTIMATOR)
    return found


def _entry(path: str) -> str | None:
    module, _, name = path.rpartition(".")
    return _entries(module).get(name)


def canonical(path: str) -> str:
    """`path` with module aliases followed: `compat.v1.nn.relu` is `nn.relu`."""
    result = ""
    for name in path.split("."):
        entry = _entries(result).get(name, "")
        result = entry[1:] if entry.startswith(">") else join(result, name)
    return result


def is_module(path: str) -> bool:
    """Whether a canonical path can be imported. A function of the same name may hide the module."""
    return path in _lines()


def is_object(path: str) -> bool:
    """Whether a canonical path names a function, a class or a constant."""
    return _entry(path) is not None


def group(path: str) -> str:
    """A key that a canonical path shares with its aliases, and with no other path."""
    return _entry(path) or path


def children(module: str) -> set[str]:
    """The names and the submodules of a canonical module."""
    return _submodules().get(module, set()) | _entries(module).keys()


def objects(module: str, deep: bool = True) -> Iterator[str]:
    """The path of each function, class and constant in a canonical module and, if `deep`, below it."""
    yield from (join(module, name) for name, entry in _entries(module).items() if not entry.startswith(">"))
    for name in sorted(_submodules().get(module, ())) if deep else ():
        yield from objects(join(module, name))


def is_public(path: str) -> bool:
    """Whether a canonical path is in the documented TF1 API, `contrib` included."""
    parts = path.split(".")
    internal = parts[0] in _INTERNAL or "python" in parts[:-1] or path.startswith(_INTERNAL_PREFIXES)
    return not internal and not any(part.startswith("_") for part in parts)
