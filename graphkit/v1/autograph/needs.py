"""Whether a call can do without the conversion of control flow, which costs tens of milliseconds.

`Needs` reads from a function's tree which arguments, globals and attributes its conditions and loops depend
on. If none of them is a tensor when the function is called, Python's own statements do.
"""

from __future__ import annotations

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from graphkit.graph import nest
from graphkit.v1.autograph.sources import Definition, is_library
from graphkit.v1.autograph.staging import is_condition, is_dataset, is_iterator

_FACTS = {"shape", "dtype", "ndims", "name", "trainable"}
"""Attributes that are no tensors, whatever has them."""
_ANSWERS = {"isinstance", "hasattr", "callable", "str", "bool", "type", "get_shape", "as_list", "keys"}
_ANSWERS |= {"startswith", "endswith", "executing_eagerly"}
"""Functions and methods that give no tensors, whatever they get."""
_RELAYS = {"range", "xrange", "int", "float", "abs", "min", "max", "sum", "any", "all", "enumerate", "zip"}
_CONTAINERS = {"list", "tuple", "dict", "set", "sorted", "reversed", "items", "values"}
"""These and `_RELAYS` give tensors only if they get some, and these give them inside a Python container."""
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_UNKNOWN = object()


class Path(NamedTuple):
    """A name and its attributes. With `is_deep`, what the value holds counts as well."""

    names: tuple[str, ...]
    is_deep: bool


_ANYTHING = Path(("",), False)


def _own(node: ast.AST) -> Iterator[ast.AST]:
    """A function's nodes, without those of the functions inside it, which are judged when they are called."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (ast.FunctionDef, ast.Lambda, ast.ClassDef)):
            yield from _own(child)


def _deciders(node: ast.AST) -> list[ast.expr]:
    """The expressions for which a tensor would make this node a part of the graph."""
    match node:
        case ast.If(test) | ast.While(test) | ast.IfExp(test) | ast.UnaryOp(ast.Not(), test):
            return [test]
        case ast.For(iter=items):
            return [items]
        case ast.BoolOp(values=values):
            return values[:-1]
        case ast.Compare(ops=[_, _, *_]):
            return [node]
    return []


def _dotted(node: ast.expr) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute):
        return (*start, node.attr) if (start := _dotted(node.value)) else ()
    return (node.id,) if isinstance(node, ast.Name) else ()


class Needs:
    def __init__(self, function: Definition) -> None:
        nodes = list(_own(function))
        self._parameters = {arg.arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)}
        # For each local: what it is assigned, and whether it gets only a part of that. None is anything.
        self._values: dict[str, list[tuple[ast.expr, bool] | None]] = defaultdict(list)
        self._stored: set[str] = set()  # Attributes that the function sets.
        self._filled: set[str] = set()  # Names of containers that it may change.
        self._read_assignments(nodes)
        for node in ast.walk(function):
            for name in node.names if isinstance(node, ast.Nonlocal) else ():
                self._values[name].append(None)
        self._seen: set[tuple[str, bool]] = set()
        deciders = [test for node in nodes for test in _deciders(node)]
        self.has_control_flow = bool(deciders)
        self.paths = frozenset(self._all(deciders, False))
        del self._values  # They would keep the tree alive.

    def _read_assignments(self, nodes: list[ast.AST]) -> None:
        given: dict[ast.AST, tuple[ast.expr, bool]] = {}
        for node in nodes:  # Parents come first.
            match node:
                case ast.Assign(targets, value):
                    given.update({x: (value, x is not top) for top in targets for x in ast.walk(top)})
                case ast.AugAssign(target, _, value):
                    given[target] = value, False
                case ast.For(target, items) | ast.comprehension(target, items):
                    given.update(dict.fromkeys(ast.walk(target), (items, True)))
                case ast.Name(name, ast.Store()):
                    self._values[name].append(given.get(node))
                case ast.Attribute(_, name, ast.Store()):
                    self._stored.add(name)
                case ast.Subscript(held, _, ast.Store()):
                    self._filled.update(_dotted(part)[-1] for part in ast.walk(held) if _dotted(part))  # type: ignore[arg-type]
                case ast.Attribute(held, "append" | "extend" | "insert" | "update" | "setdefault" | "add"):
                    self._filled.update(_dotted(held)[-1:])

    def _all(self, nodes: Iterable[ast.AST], is_deep: bool) -> set[Path]:
        return {path for node in nodes if isinstance(node, ast.expr) for path in self._of(node, is_deep)}

    def _of(self, node: ast.expr, is_deep: bool) -> set[Path]:
        """What must be no tensor for the expression to be none, or with `is_deep` to hold none."""
        match node:
            case ast.Constant() | ast.JoinedStr():
                return set()
            case ast.Attribute(attr=name) if name in _FACTS:
                return set()
            case ast.Compare(ops=ops) if all(
                isinstance(op, (ast.Is, ast.IsNot, ast.In, ast.NotIn)) for op in ops
            ):
                return set()
            case ast.Name() | ast.Attribute():
                return self._of_path(_dotted(node), is_deep)
            case ast.Call():
                return self._of_call(node, is_deep)
            case ast.Subscript(held, index):
                return self._all([held, index], True)
            case ast.List() | ast.Tuple() | ast.Set() | ast.Dict():
                return self._all(ast.iter_child_nodes(node), True) if is_deep else set()
            case ast.BoolOp() | ast.BinOp() | ast.UnaryOp() | ast.IfExp() | ast.Compare() | ast.Slice():
                return self._all(ast.iter_child_nodes(node), is_deep)
        return set() if isinstance(node, _COMPREHENSIONS) and not is_deep else {_ANYTHING}

    def _of_call(self, node: ast.Call, is_deep: bool) -> set[Path]:
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        match node.func:
            case ast.Name(name) | ast.Attribute(attr=name) if name in _ANSWERS and not (
                isinstance(node.func, ast.Attribute) and name in ("bool", "type")
            ):
                return set()
            case ast.Name("len"):
                return self._all(given, False)
            case ast.Name(name) if name in _RELAYS:
                return self._all(given, is_deep or name not in ("enumerate", "zip"))
            case ast.Name(name) if name in _CONTAINERS:
                return self._all(given, True) if is_deep else set()
            case ast.Attribute(held, "items" | "values"):
                return self._all([held], True) if is_deep else set()
            case ast.Attribute(held, "get" | "lower" | "upper"):
                return self._all([held, *given], True)
        return {_ANYTHING}

    def _of_path(self, names: tuple[str, ...], is_deep: bool) -> set[Path]:
        if not names or self._stored.intersection(names[1:]) or (is_deep and names[-1] in self._filled):
            return {_ANYTHING}
        values = self._values.get(names[0], [])
        if values and (len(names) > 1 or None in values):
            return {_ANYTHING}
        found = {Path(names, is_deep)} if not values or names[0] in self._parameters else set()
        if values and (names[0], is_deep) not in self._seen:
            self._seen.add((names[0], is_deep))
            for value, is_part in filter(None, values):
                found |= self._of(value, is_deep or is_part)
        return found

    def may_be_staged(self, scope: Mapping[str, Any]) -> bool:
        """`scope` has the values of the arguments, the free variables and the globals."""
        for names, is_deep in self.paths:
            value = scope.get(names[0], _UNKNOWN)
            for name in names[1:]:
                value = _attribute(value, name)
            if any(map(_may_be_staged, nest.flatten(value) if is_deep else [value])):
                return True
        return False


def _may_be_staged(value: Any) -> bool:
    return value is _UNKNOWN or is_condition(value) or is_dataset(value) or is_iterator(value)


def _attribute(owner: Any, name: str) -> Any:
    """An attribute, if it can be read without running the user's code or building an op."""
    if owner is _UNKNOWN or owner is None:  # Code reads no attribute of None, so it has a test before.
        return owner
    found = inspect.getattr_static(owner, name, _UNKNOWN)
    if found is _UNKNOWN:
        getter = getattr(type(owner), "__getattr__", None)
        is_safe = inspect.ismodule(owner) or is_library(getattr(getter, "__module__", None))
    elif not hasattr(type(found), "__get__"):
        return found
    else:
        is_safe = isinstance(owner, tuple) or inspect.ismemberdescriptor(found)
    try:
        return getattr(owner, name) if is_safe else _UNKNOWN
    except Exception:  # The function may never read it, and raises by itself if it does.
        return _UNKNOWN
