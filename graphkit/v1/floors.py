"""Imports the packages that implement the API, no more of them than a look-up needs."""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterator

FLOORS = (
    "tensors",
    "state",
    "platform",
    "nn",
    "image",
    "distributions",
    "summary",
    "data",
    "layers",
    "rnn",
    "train",
    "saving",
    "monitoring",
    "keras",
    "estimator",
    "contrib",
    "internals",
)
"""Bottom first. Every module in a floor is imported with it, and registers its own names."""

_HOMES = {
    **{floor: floor for floor in FLOORS},
    **dict.fromkeys(("app", "flags", "gfile", "logging", "compat", "test"), "platform"),
    **dict.fromkeys(("python", "core", "examples"), "internals"),
    "nn.rnn_cell": "rnn",
    "losses": "nn",
    "saved_model": "saving",
}
_loaded: set[str] = set()


def load(floor: str) -> None:
    if floor not in _loaded:
        if importlib.util.find_spec(f"graphkit.v1.{floor}"):
            _import_tree(f"graphkit.v1.{floor}")
        _loaded.add(floor)


def _import_tree(name: str) -> None:
    package = importlib.import_module(name)
    for module in pkgutil.iter_modules(getattr(package, "__path__", [])):
        _import_tree(f"{name}.{module.name}")


def search(path: str) -> Iterator[None]:
    """Loads ever more floors, the likeliest for `path` first, and yields for a look-up after each."""
    parts = path.split(".")
    home = _HOMES.get(".".join(parts[:2])) or _HOMES.get(parts[0])
    if home:
        load(home)
    remaining = [floor for floor in FLOORS if floor not in _loaded]
    yield
    for floor in remaining:
        load(floor)
        yield
