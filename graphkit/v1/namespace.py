"""TensorFlow's tree of modules, built lazily from the table of its names and graphkit's exports."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType, ModuleType
from typing import Any

from graphkit.v1 import api, api_packages, missing, names

ABSENT: Any = object()
"""What `implementation` gives for a name that graphkit does not implement."""


class _Index:
    """The exports so far, by canonical path and by alias group."""

    def __init__(self) -> None:
        self.paths: dict[str, Any] = {}
        self.groups: dict[str, Any] = {}
        self.modules: set[str] = set()
        self._count = 0
        self._lock = threading.RLock()

    def refresh(self) -> _Index:
        with self._lock:
            if self._count < len(api.exports):
                for name, value in list(api.exports.items())[self._count :]:
                    self._add(names.canonical(name), value)
                    self._count += 1
        return self

    def _add(self, path: str, value: Any) -> None:
        self.paths.setdefault(path, value)
        self.groups.setdefault(names.group(path), value)
        while path := path.rpartition(".")[0]:
            self.modules.add(path)

    def get(self, path: str) -> Any:
        """The export of a path, or else of an alias, or else an attribute of an exported module."""
        value = self.paths.get(path, self.groups.get(names.group(path), ABSENT))
        module, _, name = path.rpartition(".")
        if value is ABSENT and module in self.paths:
            return getattr(_force(self.paths[module]), name, ABSENT)
        return value


_index = _Index()
_modules: dict[str, Namespace] = {}
_stand_ins: dict[str, missing.Missing] = {}
_own_names: dict[str, str] = {}
_dispatchers: dict[Any, Any] = {}


def _force(value: Any) -> Any:
    return value.value if isinstance(value, api.Lazy) else value


@cache
def own_packages() -> frozenset[str]:
    """The names of graphkit's real subpackages, which share the root with TensorFlow's names."""
    return frozenset(found.name for found in pkgutil.iter_modules(module("").__path__))


def is_own(name: str) -> bool:
    """Whether a name at the root is one of graphkit's additions or subpackages."""
    return name in _own_names or name in own_packages()


def load_all() -> None:
    """Imports every API package, so that `api.exports` is complete."""
    for package in api_packages.PACKAGES:
        api_packages.load(package)


@cache
def _wrappers() -> dict[str, Any]:
    return {names.group(names.canonical(name)): wrap for name, wrap in api.dispatch.wrappers.items()}


def _dispatching(group: str, function: Any) -> Any:
    """The function as users get it. Its module holds the same object, so that it can be pickled."""
    if not isinstance(function, FunctionType) or group not in _wrappers():
        return function
    if function not in _dispatchers:
        wrapped = _dispatchers[function] = _wrappers()[group](function)
        wrapped.__signature__ = inspect.signature(function)  # For `getfullargspec`.
        home, name = vars(sys.modules[function.__module__]), function.__name__
        if home.get(name) is function:
            home[name] = wrapped
    return _dispatchers[function]


def implementation(path: str) -> Any:
    """graphkit's object for a canonical path, or `ABSENT`."""
    for _ in api_packages.search(path):
        value = _index.refresh().get(path)
        if value is not ABSENT:
            return _dispatching(names.group(path), _force(value))
    return next((found for find in api.finders if (found := find(path)) is not None), ABSENT)


def is_module(path: str) -> bool:
    """Whether a canonical path is a module of TensorFlow's, or one that only exports have made."""
    return names.is_module(path) or any(path in _index.refresh().modules for _ in api_packages.search(path))


def module(path: str) -> ModuleType:
    """The one module object of a canonical path. `compiler` is both graphkit's and TensorFlow's."""
    if path not in _modules:
        if path in own_packages():
            return importlib.import_module(f"graphkit.{path}")
        made = Namespace(f"graphkit.{path}")
        vars(made).update(__path__=[], __spec__=ModuleSpec(made.__name__, None, is_package=True))
        _modules.setdefault(path, made)
    return _modules[path]


def resolve(path: str) -> Any:
    """What `tf.<path>` is: a module, an implementation, a stand-in, or `ABSENT` if TF never had it."""
    path = names.canonical(path)
    if names.is_module(path) and not names.is_object(path):
        return module(path)
    value = implementation(path)
    if value is not ABSENT:
        return value
    if names.is_object(path):
        return _stand_ins.setdefault(names.group(path), missing.stand_in(path))
    return module(path) if is_module(path) else ABSENT


class Namespace(ModuleType):
    """A TensorFlow module. Each attribute is looked up once, and from then on is an ordinary one."""

    @property
    def _path(self) -> str:
        return self.__name__.partition(".")[2]

    @property
    def __all__(self) -> list[str]:
        return [name for name in self._names() if not name.startswith("_")]

    def _names(self) -> list[str]:
        load_all()
        index = _index.refresh()
        exported = (path.rpartition(".") for path in (*index.paths, *index.modules))
        return sorted(names.children(self._path) | {name for at, _, name in exported if at == self._path})

    def __dir__(self) -> list[str]:
        return sorted({*self._names(), *vars(self)})

    def __getattr__(self, name: str) -> Any:
        # Tools probe every module for special names, which must not load every API package.
        special = name.startswith("__") and not name.endswith("version__")
        value = self._find(name) if name.isidentifier() and not special else ABSENT
        if value is ABSENT:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        if not isinstance(value, missing.Missing):
            vars(self)[name] = value
        return value

    def _find(self, name: str) -> Any:
        if not self._path and name in _own_names:
            return getattr(importlib.import_module(_own_names[name]), name)
        if not self._path and name in own_packages():
            return importlib.import_module(f"graphkit.{name}")
        return resolve(names.join(self._path, name))

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing a module binds it in its parent, where TensorFlow may have a function of that name.
        path = names.join(self._path, name)
        if not (isinstance(value, Namespace) and value._path == path and names.is_object(path)):
            super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return importlib.import_module, (self.__name__,)


class Finder:
    """Lets `import` statements reach the modules, under the package name `top`.

    "tensorflow" stands for all the packages that TensorFlow installs.
    """

    def __init__(self, top: str) -> None:
        self.packages = names.PACKAGES if top == "tensorflow" else {top: ""}

    def _path(self, name: str) -> str | None:
        top, *rest = name.split(".")
        start = self.packages.get(top)
        if start is None and rest and isinstance(renamed := sys.modules.get(top), Namespace):
            start = renamed._path or None  # After `sys.modules["keras"] = tf.keras`.
        return None if start is None else names.canonical(".".join(filter(None, [start, *rest])))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        found = self._path(name)
        if found is None:
            return None
        if found.partition(".")[0] in own_packages() and not names.is_module(found):
            if name.startswith("graphkit."):
                return None
            # The next finder would load a second copy of graphkit's own package under this name.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        tool, _, last = found.rpartition(".")
        if last == "__main__" and implementation(f"{tool}.run_main") is not ABSENT:
            return ModuleSpec(name, self, origin=tool)  # type: ignore[arg-type]
        if not is_module(found):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def get_code(self, name: str) -> CodeType:
        """What `python -m` runs for a tool."""
        return compile(f"from {name.rpartition('.')[0]} import run_main; run_main()", name, "exec")

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: ModuleType) -> None:
        sys.modules[blank.__name__] = module(self._path(blank.__name__) or "")


def adopt(own_names: Mapping[str, str]) -> None:
    """Makes `graphkit` the root of the tree. `own_names` maps more names to the modules that define them."""
    root: Any = sys.modules["graphkit"]
    root.__class__ = Namespace
    _modules[""] = root
    _own_names.update(own_names)
    sys.meta_path.append(Finder("graphkit"))
    api_packages.load("tensors")
    api_packages.load("state")
