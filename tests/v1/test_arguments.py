"""Every parameter of the API is read, or is listed as a hint in docs/differences.md.

A parameter is unread if its function only deletes it, hands it to a parameter that is unread, or stores it
in an attribute that graphkit never loads.
"""

import ast
import gc
import inspect
import re
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType

import pytest

import graphkit
from graphkit.v1 import api, namespace

PACKAGE = Path(graphkit.__file__).parent
PAGE = Path(__file__).parents[2] / "docs" / "differences.md"


@cache
def texts():
    return {str(file): file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py")}


@cache
def tree(file):
    return ast.parse(texts()[file])


@cache
def surely_loaded():
    """Attribute names on the right of an assignment or in a `return`: most of them, found without parsing."""
    sides = re.findall(r"(?: = |return )(.*)", "\n".join(texts().values()))
    return set(re.findall(r"\.(\w+)", " ".join(sides)))


@cache
def is_loaded(attribute):
    """Whether graphkit loads an attribute of this name, or has the name in a string as for `getattr`."""
    word = attribute.lstrip("_")
    nodes = (node for file, text in texts().items() if word in text for node in ast.walk(tree(file)))
    return attribute in surely_loaded() or any(
        node.attr == attribute and isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.Attribute)
        else isinstance(node, ast.Constant) and {word, attribute} & set(str(node.value).split())
        for node in nodes
    )


def first_line(node):
    return [*getattr(node, "decorator_list", ()), node][0].lineno


def functions_at(parent, line):
    """The functions and lambdas that start on a line."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt) and not first_line(node) <= line <= node.end_lineno:
            continue
        if isinstance(node, ast.FunctionDef | ast.Lambda) and first_line(node) == line:
            yield node
        yield from functions_at(node, line)


def parameters(node):
    given = node.args
    every = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
    return [parameter.arg for parameter in every if parameter]


@cache
def _definition(code, file):
    nodes = functions_at(tree(file), code.co_firstlineno) if file in texts() else ()
    return next((n for n in nodes if parameters(n) == list(code.co_varnames[: len(parameters(n))])), None)


def definition(function):
    """The syntax tree of one of graphkit's functions, or None."""
    if isinstance(function, FunctionType):
        return _definition(function.__code__, function.__code__.co_filename)
    return None


def plain(value):
    """The function under a method and its decorators."""
    value = getattr(value, "__func__", value)
    return inspect.unwrap(value) if isinstance(value, FunctionType) else value


def descendants(cls):
    return [found for child in type.__subclasses__(cls) for found in (child, *descendants(child))]


def lookup(node, function):
    """What a name, or an attribute of a module, means in a function."""
    if isinstance(node, ast.Name) and node.id not in function.__code__.co_varnames:
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        return cells[node.id].cell_contents if node.id in cells else function.__globals__.get(node.id)
    if isinstance(node, ast.Attribute) and isinstance(module := lookup(node.value, function), ModuleType):
        return vars(module).get(node.attr)
    return None


def callees(called, function, owner):
    """What an expression may call, as (function, its class), or nothing if that is not known."""
    receiver = ast.unparse(called.value) if owner and isinstance(called, ast.Attribute) else None
    if receiver == "super()":
        name, starts = called.attr, [owner.__mro__[1:]]
    elif receiver == "self":
        name, starts = called.attr, [cls.__mro__ for cls in (owner, *descendants(owner))]
    elif isinstance(found := lookup(called, function), type) and type(found).__call__ is type.__call__:
        name, starts = "__init__", [found.__mro__]
    else:
        return [(plain(found), None)]
    homes = {next((cls for cls in classes if name in vars(cls)), None) for classes in starts}
    return [(plain(vars(home)[name]), home) if home else (None, None) for home in homes]


def is_dropped(argument, call, callee, owner):
    """Whether the callee ignores one argument of a call."""
    node = definition(callee)
    if not is_implemented(callee, owner):
        return False
    if isinstance(argument, ast.keyword):
        named = argument.arg in parameters(node)
        return (argument.arg if named else node.args.kwarg and node.args.kwarg.arg) in unread(callee, owner)
    before = call.args[: call.args.index(argument)]
    positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
    rest = positional[len(before) + (positional[:1] in (["self"], ["cls"])) :]
    return not any(isinstance(a, ast.Starred) for a in before) and rest and rest[0] in unread(callee, owner)


_unread = {}


def unread(function, owner):
    """The parameters that a function, which `owner` defines if it is a method, does nothing with."""
    if (function, owner) in _unread:
        return _unread[function, owner]
    _unread[function, owner] = set()  # For recursive functions.
    source = definition(function)
    left, idle, rest = set(parameters(source)) - {"self", "cls"}, set(), source.args.kwarg

    def is_parameter(node):
        return isinstance(node, ast.Name) and node.id in left

    body = source.body if isinstance(source.body, list) else [source.body]
    for node in (node for statement in body for node in ast.walk(statement)):
        if not left:
            break
        if isinstance(node, ast.Call):
            if rest and isinstance(node.func, ast.Attribute) and node.func.attr in ("get", "pop"):
                if isinstance(node.func.value, ast.Name) and node.func.value.id == rest.arg:
                    idle.add(node.func.value)  # Picking some keywords out still swallows the others.
            for argument in (*node.args, *node.keywords):
                value = argument.value if isinstance(argument, ast.keyword) else argument
                if is_parameter(value) and all(
                    is_dropped(argument, node, *callee) for callee in callees(node.func, function, owner)
                ):
                    idle.add(value)
        elif isinstance(node, ast.Assign) and len(node.targets) == 1:
            both = node.targets[0], node.value
            paired = all(isinstance(side, ast.Tuple) for side in both)
            for target, value in zip(*(side.elts for side in both), strict=False) if paired else [both]:
                if is_parameter(value) and isinstance(target, ast.Attribute) and not is_loaded(target.attr):
                    idle.add(value)
        elif isinstance(node, ast.AugAssign) and is_parameter(node.target):
            left.remove(node.target.id)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node not in idle:
            left = set() if node.id == "locals" else left - {node.id}
    _unread[function, owner] = left
    return left


@cache
def is_implemented(function, owner):
    """Whether it is graphkit's, and neither always raises nor is an empty method, left to subclasses."""
    node = definition(function)
    if not isinstance(node, ast.FunctionDef):
        return node is not None
    body = node.body[bool(ast.get_docstring(node)) :]
    if (
        body
        and isinstance(body[-1], ast.Raise)
        and not any(isinstance(n, ast.Return) for n in ast.walk(node))
    ):
        return False
    return not owner or any(isinstance(n, ast.Name) for statement in body for n in ast.walk(statement))


@cache
def interface(base, name):
    """The parameters that any version of a method reads, or that one declares for those that override it."""
    versions = [(plain(vars(cls)[name]), cls) for cls in (base, *descendants(base)) if name in vars(cls)]
    versions = [(function, cls) for function, cls in versions if definition(function)]
    given = definition(versions[0][0]).args if len(versions) > 1 else None
    open_ended = {rest.arg for rest in (given.vararg, given.kwarg) if rest} if given else set()
    return open_ended | {
        parameter
        for function, cls in versions
        for parameter in parameters(definition(function))
        if not is_implemented(function, cls) or parameter not in unread(function, cls)
    }


@cache
def ignored_by(function, owner=None, method=None):
    """What is unread, less the parameters that an overridable method has only to fit its interface."""
    if not is_implemented(function, owner if method else None):
        return set()
    if method is None:
        return unread(function, owner)
    base = next(cls for cls in reversed(owner.__mro__) if method in vars(cls))
    return unread(function, owner) and unread(function, owner) - interface(base, method)


def public_functions():
    """Each exported function, constructor and public method, as (path, function, class, method's name)."""
    namespace.load_all()
    for path, value in list(api.exports.items()):
        if isinstance(plain(value), FunctionType):
            yield path, plain(value), None, None
        elif isinstance(value, type):
            homes = {member: base for base in reversed(value.__mro__) for member in vars(base)}
            for name, cls in homes.items():
                if not isinstance(function := plain(vars(cls)[name]), FunctionType):
                    continue
                if name == "__init__":
                    yield path, function, cls, None
                elif not name.startswith("_"):
                    yield f"{path}.{name}", function, cls, name


@pytest.fixture(scope="module")
def ignored():
    """For each function and parameter that it ignores, the paths of the function."""
    found = {}
    gc.disable()  # Collections of the syntax trees would take longer than all the rest.
    try:
        for path, function, owner, method in public_functions():
            for parameter in ignored_by(function, owner, method):
                found.setdefault((function, parameter), []).append(path)
    finally:
        tree.cache_clear()
        _definition.cache_clear()
        gc.enable()
    return found


@pytest.fixture(scope="module")
def hints():
    """The table's second column, as (the end of a function's path or "" for any, parameter)."""
    section = PAGE.read_text(encoding="utf-8").split("## Hints that are accepted and change nothing")[1]
    cells = [row.split("|")[2] for row in section.split("\n## ")[0].splitlines() if row.startswith("|")]
    found = []
    for entry in re.findall(r"`(.*?)`", " ".join(cells)):
        where, _, listed = entry.rstrip(")").rpartition("(")
        found += [(where, parameter.lstrip("*")) for parameter in listed.split(", ")]
    return found


def covers(hint, paths, parameter):
    where, listed = hint
    return listed == parameter and (not where or any(f".{path}".endswith(f".{where}") for path in paths))


def test_an_unread_parameter_is_a_listed_hint(ignored, hints):
    unlisted = [
        f"{paths[0]}({parameter})"
        for (_, parameter), paths in ignored.items()
        if not any(covers(hint, paths, parameter) for hint in hints)
    ]
    assert not unlisted, "Honour these, refuse them, or list them in docs/differences.md"


def test_a_listed_hint_is_unread(ignored, hints):
    stale = [
        hint
        for hint in hints
        if not any(covers(hint, paths, parameter) for (_, parameter), paths in ignored.items())
    ]
    assert not stale
