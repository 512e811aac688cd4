"""Imports the packages that implement the API, no more of them than a look-up needs."""

from __future__ import annotations

import importlib
import importlib.util
import pkgutil
from collections.abc import Iterator

from graphkit.v1 import names

PACKAGES = (
    "tensors",
    "state",
    "platform",
    "nn",
    "image",
    "distributions",
    "summary",
    "autograph",
    "data",
    "layers",
    "linear_operators",
    "rnn",
    "train",
    "saving",
    "monitoring",
    "keras",
    "estimator",
    "tools",
    "contrib",
    "internals",
)
"""Bottom first. Every module in one is imported with it, and registers its own names."""

_HOMES = {
    **{package: package for package in PACKAGES},
    **dict.fromkeys(("app", "flags", "gfile", "logging", "compat", "test"), "platform"),
    **dict.fromkeys(("python", "core", "examples"), "internals"),
    "nn.rnn_cell": "rnn",
    "losses": "nn",
    "tensorflow_estimator": "estimator",
    "saved_model": "saving",
    "audio": "data",
    "profiler": "tools",
}
EXTENDED = ("keras.", "contrib.", "python.", "__git_version__")
"""Where a package that is not loaded yet may export a name that TensorFlow 1.15 lacks."""
_loaded: set[str] = set()


def load(package: str) -> None:
    if package not in _loaded:
        if importlib.util.find_spec(f"graphkit.v1.{package}"):
            _import_tree(f"graphkit.v1.{package}")
        _loaded.add(package)


def _import_tree(name: str) -> None:
    parent = importlib.import_module(name)
    for module in pkgutil.iter_modules(getattr(parent, "__path__", [])):
        _import_tree(f"{name}.{module.name}")


def search(path: str) -> Iterator[None]:
    """Loads ever more packages, the likeliest for `path` first, and yields for a look-up after each."""
    parts = path.split(".")
    home = _HOMES.get(".".join(parts[:2])) or _HOMES.get(parts[0])
    if home:
        load(home)
    remaining = [package for package in PACKAGES if package not in _loaded]
    yield
    if not (names.is_object(path) or names.is_module(path) or path.startswith(EXTENDED)):
        return  # Or a probe such as `hasattr(tf, "nope")` would import the whole API.
    for package in remaining:
        load(package)
        yield
