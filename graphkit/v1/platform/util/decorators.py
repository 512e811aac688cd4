"""`tf_decorator` and its kin: decorators that `tf_inspect` can see through."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

from graphkit.v1.api import export
from graphkit.v1.platform import logging


@export("python.util.tf_decorator.TFDecorator")
class TFDecorator:
    def __init__(
        self, decorator_name: str, target: Any, decorator_doc: str = "", decorator_argspec: Any = None
    ) -> None:
        self._decorated_target = target
        self.decorator_name = decorator_name
        self.decorator_doc = decorator_doc
        self.decorator_argspec = decorator_argspec
        for name in ("__name__", "__qualname__"):
            if hasattr(target, name):
                setattr(self, name, getattr(target, name))
        self.__doc__ = decorator_doc or getattr(target, "__doc__", None) or ""

    @property
    def decorated_target(self) -> Any:
        return self._decorated_target

    @decorated_target.setter
    def decorated_target(self, target: Any) -> None:
        self._decorated_target = target

    def __get__(self, instance: Any, owner: type) -> Any:
        return self._decorated_target.__get__(instance, owner)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._decorated_target(*args, **kwargs)


@export("python.util.tf_decorator.make_decorator")
def make_decorator(
    target: Any,
    decorator_func: Any,
    decorator_name: str | None = None,
    decorator_doc: str = "",
    decorator_argspec: Any = None,
) -> Any:
    """Like `functools.wraps`, and leaves a record for `unwrap`."""
    name = decorator_name or sys._getframe(1).f_code.co_name
    record = TFDecorator(name, target, decorator_doc, decorator_argspec)
    own = dict(vars(decorator_func))
    functools.update_wrapper(decorator_func, target)
    vars(decorator_func).update(own, _tf_decorator=record, __wrapped__=target, __original_wrapped__=target)
    decorator_func.__doc__ = record.__doc__
    return decorator_func


@export("python.util.tf_decorator.unwrap")
def unwrap(maybe_tf_decorator: Any) -> tuple[list[TFDecorator], Any]:
    """The decorators, outermost first, and what they decorate."""
    records: list[TFDecorator] = []
    target = maybe_tf_decorator
    while True:
        record = target if isinstance(target, TFDecorator) else getattr(target, "_tf_decorator", None)
        if not isinstance(record, TFDecorator):
            return records, target
        records.append(record)
        target = record.decorated_target


@export("python.util.tf_decorator.rewrap")
def rewrap(decorator_func: Any, previous_target: Any, new_target: Any) -> Any:
    """Puts `new_target` in the place of `previous_target` under the decorators."""
    records, _ = unwrap(decorator_func)
    wrapper = decorator_func
    for record in records:
        if record.decorated_target is previous_target or record is records[-1]:
            record.decorated_target = getattr(wrapper, "__func__", wrapper).__wrapped__ = new_target
            return decorator_func
        wrapper = record.decorated_target
    return new_target


@export("python.util.tf_contextlib.contextmanager")
def contextmanager(target: Callable[..., Any]) -> Any:
    return make_decorator(target, contextlib.contextmanager(target), "contextmanager")


@export("python.util.keyword_args.keyword_args_only", "python.util.tf_export.kwarg_only")
def keyword_args_only(func: Callable[..., Any]) -> Any:
    def checked(*args: Any, **kwargs: Any) -> Any:
        if args:
            raise ValueError(f"Must use keyword args to call {func.__name__}.")
        return func(**kwargs)

    return make_decorator(func, checked)


@export(
    "python.util.dispatch.add_dispatch_support",
    "python.util.dispatch.add_dispatch_list",
    "python.util.tf_should_use.should_use_result",
)
def unchanged(target: Any) -> Any:
    """For decorators whose only effect is on TensorFlow's own dispatch tables and warnings."""
    return target


@export(*(f"python.util.tf_export.{kind}_export" for kind in ("api", "tf", "keras", "estimator")))
class api_export:
    """Marks a name for TensorFlow's API generator, which never runs on a library's code."""

    def __init__(self, *names: str, **options: Any) -> None:
        self.names = names

    def __call__(self, func: Any) -> Any:
        return func

    def export_constant(self, module_name: str, name: str) -> None:
        vars(sys.modules[module_name]).setdefault("_tf_api_constants", []).append((self.names, name))


@export("python.util.decorator_utils.classproperty")
class classproperty:
    def __init__(self, func: Callable[[Any], Any]) -> None:
        self._func = func

    def __get__(self, instance: Any, owner: type) -> Any:
        return self._func(owner)


@export("python.util.decorator_utils.get_qualified_name")
def get_qualified_name(function: Any) -> str:
    return getattr(function, "__qualname__", None) or function.__name__


@export("python.util.decorator_utils.validate_callable")
def validate_callable(func: Any, decorator_name: str) -> None:
    if not callable(func):
        raise ValueError(f"{func} is not a function. Put @property above @{decorator_name}, not below it.")


@export("python.util.lazy_loader.LazyLoader")
class LazyLoader(types.ModuleType):
    """A module that is imported, and put in its parent's globals, when it is first used."""

    def __init__(
        self, local_name: str, parent_module_globals: dict[str, Any], name: str, warning: str | None = None
    ) -> None:
        super().__init__(name)
        self._place = (parent_module_globals, local_name)
        self._warning = warning

    def _load(self) -> types.ModuleType:
        scope, local_name = self._place
        scope[local_name] = importlib.import_module(self.__name__)
        if self._warning:
            logging.warning(self._warning)
            self._warning = None
        return scope[local_name]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._load(), name)

    def __dir__(self) -> list[str]:
        return dir(self._load())


@export("python.util.all_util.make_all")
def make_all(module_name: str, doc_string_modules: list[types.ModuleType] | None = None) -> list[str]:
    """The names of a module that docstrings list as `@@name`."""
    module = sys.modules[module_name]
    lines = (
        line.strip() for each in doc_string_modules or [module] for line in (each.__doc__ or "").splitlines()
    )
    return [line[2:] for line in lines if line.startswith("@@") and hasattr(module, line[2:])]


_hidden: dict[str, tuple[types.ModuleType, Any]] = {}


@export("python.util.all_util.remove_undocumented")
def remove_undocumented(
    module_name: str,
    allowed_exception_list: list[str] | None = None,
    doc_string_modules: list[types.ModuleType] | None = None,
) -> None:
    module = sys.modules[module_name]
    kept = {*make_all(module_name, doc_string_modules), *(allowed_exception_list or ())}
    for name in [name for name in vars(module) if name not in kept and not name.startswith("_")]:
        _hidden[f"{module_name}.{name}"] = (module, vars(module).pop(name))


@export("python.util.all_util.reveal_undocumented")
def reveal_undocumented(symbol_name: str, target_module: types.ModuleType | None = None) -> None:
    if symbol_name not in _hidden:
        raise LookupError(f"Symbol {symbol_name} is not a hidden symbol")
    module, value = _hidden[symbol_name]
    setattr(target_module or module, symbol_name.rpartition(".")[2], value)
