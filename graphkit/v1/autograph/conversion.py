"""`converted`, the way into AutoGraph, and the choice of what to convert at each call."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import sys
import weakref
from collections import ChainMap
from collections.abc import Callable, Mapping
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, SimpleNamespace
from typing import Any

from graphkit.graph import nest
from graphkit.graph.errors import warn
from graphkit.graph.graph import name_scope
from graphkit.v1.autograph import branches, loops, overloads, rewriting, sources, staging, status
from graphkit.v1.autograph.needs import Needs
from graphkit.v1.autograph.options import Feature, Features, Options
from graphkit.v1.platform.old_numpy.helpers import converter, is_converter

Function = Callable[..., Any]
_UNASKED = Options(is_requested=False)
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_NO_SOURCE = "its source cannot be read, or has changed since its import"
_OF_STATEMENTS = {Feature.ASSERT_STATEMENTS, Feature.EQUALITY_OPERATORS}


def converted(func: Function, options: Options | Features = None) -> Function:
    """`func`, with its control flow on tensors built into the graph. Nothing is converted before a call."""
    chosen = options if isinstance(options, Options) else Options.of(options)

    def call(*args: Any, **kwargs: Any) -> Any:
        with status.current.having(is_on=True):
            return _call(func, chosen, *args, **kwargs)

    return functools.update_wrapper(call, func, updated=())


def converted_by_default(func: Function) -> Function:
    """For a dataset's function or a layer's `call`, which only `do_not_convert` keeps as it is."""
    return func if status.current.is_on is False or _is_library(func) else converted(func, _UNASKED)


def _is_library(func: Any) -> bool:
    """Goes by the code, as a decorator copies the module's name from the function that it wraps."""
    func = func.__func__ if isinstance(func, MethodType) else func
    return isinstance(func, FunctionType) and sources.is_library(func.__globals__.get("__name__"))


def unbound(func: Any) -> tuple[FunctionType | None, tuple[Any, ...], dict[str, Any]]:
    """The Python function behind a method, a partial or an object, and the arguments that these add."""
    if isinstance(func, FunctionType):
        return func, (), {}
    if isinstance(func, MethodType):
        inner, args, kwargs = func.__func__, (func.__self__,), {}
    elif type(func) is functools.partial:
        inner, args, kwargs = func.func, func.args, func.keywords
    else:
        method = None if isinstance(func, type) else inspect.getattr_static(type(func), "__call__", None)
        return (method, (func,), {}) if isinstance(method, FunctionType) else (None, (), {})
    function, first, named = unbound(inner)
    return function, (*first, *args), {**named, **kwargs}


class Source:
    """What is known of one function's code, and its rewritten forms."""

    def __init__(self, function: FunctionType) -> None:
        code = function.__code__
        self.needs: Needs | None = None
        self._codes: dict[frozenset[Feature] | None, CodeType] = {}
        self.problem = _NO_SOURCE
        if code.co_flags & _SUSPENDS:
            self.problem = "it is a generator or a coroutine"
        elif (tree := sources.definition(function)) is None:
            pass
        elif _reads_its_frame(tree):
            self.problem = "it looks at its own variables, which a conversion would change"
        else:
            self.needs, self.problem = Needs(tree), ""
            self._codes[None] = sources.compiled(rewriting.calls(tree, code), code)
        if self.problem:
            status.log(1, lambda: f"AutoGraph leaves {function.__qualname__} as it is: {self.problem}")

    def code(self, function: FunctionType, options: Options | None) -> CodeType:
        """Without options, only the calls are rewritten."""
        key = None if options is None else options.features
        if options is not None and key not in self._codes:
            try:
                self._codes[key] = sources.compiled(rewritten(function, options), function.__code__)
            except Exception as error:  # malt raises any class. The function still works on Python values.
                self._codes[key] = self._codes[None]
                message = f"AutoGraph cannot convert the control flow of {function.__qualname__}: {error}"
                warn(message) if options.is_requested else status.log(1, lambda: message)
        return self._codes[key]


def _reads_its_frame(tree: ast.AST) -> bool:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("locals" | "vars" | "dir"), []) | ast.Call(ast.Name("eval" | "exec"), [_]):
                return True
    return False


def rewritten(function: FunctionType, options: Options) -> sources.Definition:
    tree = sources.definition(function)
    if tree is None:
        raise ValueError(_NO_SOURCE)
    if obstacle := rewriting.obstacle(tree):
        raise ValueError(f"it holds {obstacle}")
    found = rewriting.whole(tree, function.__code__, options)
    status.log(1, lambda: f"AutoGraph converted {function.__qualname__}")
    status.log(2, lambda: ast.unparse(found))
    return found


# Equal code objects may come from several files, so each has its sources by file.
_sources: weakref.WeakKeyDictionary[CodeType, dict[str, Source]] = weakref.WeakKeyDictionary()


def source_of(function: FunctionType) -> Source:
    known, file = _sources.setdefault(function.__code__, {}), function.__code__.co_filename
    return known.get(file) or known.setdefault(file, Source(function))


def _scope(function: FunctionType, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Mapping[str, Any]:
    """What the function's names mean as a call begins."""
    code, free = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # The cell is empty.
            free[name] = cell.cell_contents
    count, keywords = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    names = code.co_varnames[:count]
    given = {**dict(zip(names[::-1], (function.__defaults__ or ())[::-1])), **(function.__kwdefaults__ or {})}
    given.update({key: kwargs[key] for key in code.co_varnames[:keywords] if key in kwargs})
    given.update(zip(names, args))
    rests = [(inspect.CO_VARARGS, args[count:]), (inspect.CO_VARKEYWORDS, kwargs)]
    given.update(zip(code.co_varnames[keywords:], [rest for flag, rest in rests if code.co_flags & flag]))
    return ChainMap(given, free, function.__globals__, function.__builtins__)  # type: ignore[attr-defined]


def _call(func: Function, options: Options, /, *args: Any, **kwargs: Any) -> Any:
    function, first, named = unbound(func)
    if function is None or _is_library(function) or sources.OPERATORS in function.__code__.co_freevars:
        return func(*args, **kwargs)
    source = source_of(function)
    if source.needs is None:
        return func(*args, **kwargs)
    args, kwargs = (*first, *args), {**named, **kwargs}
    is_whole = bool(options.features & _OF_STATEMENTS) or (
        source.needs.has_control_flow
        and (options.is_requested or source.needs.may_be_staged(_scope(function, args, kwargs)))
    )
    code = source.code(function, options if is_whole else None)
    run = sources.with_code(function, code, _operators(options))
    if Feature.NAME_SCOPES not in options.features:
        return run(*args, **kwargs)
    with name_scope(code.co_name.strip("<>_") or "fn"):
        return run(*args, **kwargs)


def _if_building(func: Function, options: Options, /, *args: Any, **kwargs: Any) -> Any:
    """Converted code may outlive the call that made it, as a gradient's function or a `py_func`."""
    if status.current.is_on:
        return _call(func, options, *args, **kwargs)
    if status.current.is_on is None and any(map(staging.is_staged, nest.flatten((args, kwargs)))):
        return converted(func, options)(*args, **kwargs)
    return func(*args, **kwargs)


def _callee(options: Options, func: Any) -> Any:
    if type(func) in (type, BuiltinFunctionType):
        if func is print and Feature.BUILTIN_FUNCTIONS in options.features:
            return overloads.print_
        return overloads.BUILTINS.get(func) or (converter(func) if is_converter(func) else func)
    if not options.recursive or (function := unbound(func)[0]) is None or _is_library(function):
        return func
    return functools.partial(_if_building, func, options)


def _later(options: Options, function: FunctionType) -> Function:
    """An inner function, which library code such as `tf.map_fn` may be the one to call."""
    if function.__code__.co_flags & _SUSPENDS:
        return function
    call = functools.wraps(function)(lambda *args, **kwargs: _if_building(function, options, *args, **kwargs))
    vars(call)["__signature__"] = inspect.signature(function)
    return call


class _Scope(contextlib.nullcontext[Any]):
    """What malt opens around a function's body."""

    def __init__(self, *_: Any) -> None:
        super().__init__(self)

    def ret(self, value: Any, has_returned: Any) -> Any:
        return None if isinstance(value, staging.NoReturn) else value


@functools.cache
def _operators(options: Options) -> SimpleNamespace:
    """Everything that converted code calls, under malt's names but for the first three."""
    names = ("if_stmt", "if_exp", "and_", "or_", "not_", "eq", "not_eq", "assert_stmt")
    return SimpleNamespace(
        callee=functools.partial(_callee, options),
        later=functools.partial(_later, options),
        caught=sys.exception,
        **{name: getattr(branches, name) for name in names},
        while_stmt=loops.while_stmt,
        for_stmt=loops.for_stmt,
        ld=staging.defined,
        ldu=staging.defined_or_not,
        Undefined=staging.Undefined,
        UndefinedReturnValue=staging.NoReturn,
        FunctionScope=_Scope,
        with_function_scope=lambda body, *_: body(None),
        autograph_artifact=lambda function: function,
    )
