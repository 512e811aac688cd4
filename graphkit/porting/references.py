"""Works out which TensorFlow names a project's code refers to, without running it.

Names are followed through imports, assignments, star imports and the project's own modules. The order of
statements is ignored: a variable may mean anything that its scope binds to it.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphkit.porting.sources import ParsedFile, Place
from graphkit.v1 import names

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PROBES = ("hasattr", "getattr", "dir(", "version", "tf1", "tf2", "py2", "py3")


class Import(NamedTuple):
    """The dotted name that an import binds. A relative one keeps its leading dots."""

    name: str


@dataclass(eq=False)
class Scope:
    """What each variable is bound to: an import, an expression, or None for anything else."""

    file: str
    parent: Scope | None = None
    is_class: bool = False
    bindings: dict[str, list[Import | ast.expr | None]] = field(default_factory=dict)
    stars: list[str] = field(default_factory=list)

    def bind(self, name: str, value: Import | ast.expr | None = None) -> None:
        self.bindings.setdefault(name, []).append(value)

    def nested(self, is_class: bool = False) -> Scope:
        return Scope(self.file, self.parent if self.is_class else self, is_class)


class Use(NamedTuple):
    """An import, or the whole of a dotted expression. It is guarded inside a `try` or a version test."""

    target: Import | ast.expr
    scope: Scope
    place: Place
    guarded: bool


Meaning = str | Scope | None
"""A path below `tensorflow`, the top scope of one of the project's modules, or None for anything else."""


class Project:
    """The scopes of a set of files, and every use of a name in them."""

    def __init__(self, sources: Iterable[ParsedFile]) -> None:
        self.uses: list[Use] = []
        self._modules: dict[str, Scope] = {}
        self._by_name: dict[str, list[str]] = {}
        self._known: dict[tuple[Scope, str], set[Meaning]] = {}
        for source in sources:
            scope = Scope(source.file)
            if source.file.endswith(".py"):
                stem = os.path.abspath(source.file)[:-3].removesuffix(os.sep + "__init__")
                self._modules[stem] = scope
                self._by_name.setdefault(os.path.basename(stem), []).append(stem)
            for cell, tree in source.trees.items():
                self.uses += _scan(tree, scope, cell)

    def meanings(self, target: Import | ast.expr | None, scope: Scope) -> set[Meaning]:
        """All that an import or an expression may stand for."""
        match target:
            case Import(name):
                return self._imported(name, scope)
            case ast.Name(id=name):
                return self._variable(name, scope) or {None}
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(self.meanings(owner, scope), name)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name))]):
                return self._attribute(self.meanings(owner, scope), name)
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name))],
            ):
                return self._imported(name, scope)
            case ast.IfExp(body=body, orelse=orelse):
                return self.meanings(body, scope) | self.meanings(orelse, scope)
        return {None}

    def is_bound(self, name: str, scope: Scope) -> bool:
        return bool(self._variable(name, scope))

    def _attribute(self, owners: set[Meaning], name: str) -> set[Meaning]:
        found: set[Meaning] = set()
        for owner in owners:
            if isinstance(owner, Scope):
                found |= self._variable(name, owner) or self._imported(f".{name}", owner)
            else:
                found.add(None if owner is None else names.join(owner, name))
        return found

    def _variable(self, name: str, scope: Scope) -> set[Meaning]:
        """Empty if nothing in sight binds the name."""
        if (scope, name) not in self._known:
            self._known[scope, name] = set()  # What a cycle, as in `tf = tf.compat.v1`, sees of itself.
            self._known[scope, name] = self._look_up(name, scope)
        return self._known[scope, name]

    def _look_up(self, name: str, scope: Scope) -> set[Meaning]:
        found: set[Meaning] = set()
        for value in scope.bindings.get(name, ()):
            found |= self.meanings(value, scope)
            self._known[scope, name] = set(found)
        if found:
            return found
        for module in (module for star in scope.stars for module in self._imported(star, scope)):
            if isinstance(module, Scope):
                found |= self._variable(name, module)
            elif module is not None and name in names.children(names.canonical(module)):
                found.add(names.join(module, name))
        return found or (self._variable(name, scope.parent) if scope.parent else set())

    def _imported(self, name: str, scope: Scope) -> set[Meaning]:
        top, _, rest = name.partition(".")
        if top in ("tensorflow", "graphkit"):
            return {rest}
        parts = name.lstrip(".").split(".") if name.strip(".") else []
        level = len(name) - len(name.lstrip("."))
        for count in range(len(parts), -1 if level else 0, -1):
            module = self._module(parts[:count], level, scope)
            if module is not None:
                found: set[Meaning] = {module}
                for part in parts[count:]:
                    found = self._attribute(found, part) if module is not scope else {None}
                return found
        return {None}

    def _module(self, parts: list[str], level: int, scope: Scope) -> Scope | None:
        """The project's module of that name. Of several, the one nearest to the importing file."""
        here = os.path.abspath(scope.file)
        if level:
            return self._modules.get(os.path.normpath(os.path.join(here, *[os.pardir] * level, *parts)))
        ending = os.sep + os.path.join(*parts)
        stems = [stem for stem in self._by_name.get(parts[-1], ()) if stem.endswith(ending)]
        nearest = max(stems, key=lambda stem: len(os.path.commonpath([stem, here])), default=None)
        return None if nearest is None else self._modules[nearest]


def _scan(tree: ast.Module, top: Scope, cell: int | None) -> Iterator[Use]:
    """Fills in the scopes of a tree, and yields its uses. A loop, since generated code nests deeply."""
    stack: list[tuple[ast.AST, Scope, bool]] = [(tree, top, False)]
    while stack:
        node, scope, guarded = stack.pop()
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for target, line in _bind_imports(node, scope):
                yield Use(target, scope, Place(top.file, line, cell), guarded)
        elif isinstance(node, (ast.Name, ast.Attribute, ast.Call)):
            if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
                yield Use(node, scope, Place(top.file, node.lineno, cell), guarded)
        guarded = guarded or _is_guard(node)
        stack += ((child, inner, guarded) for child, inner in reversed(list(_enter(node, scope))))


def _is_guard(node: ast.AST) -> bool:
    if isinstance(node, (ast.If, ast.IfExp)):
        words = (getattr(part, "id", None) or getattr(part, "attr", "") for part in ast.walk(node.test))
        return any(probe in word.lower() + "(" for word in words for probe in _PROBES)
    return isinstance(node, ast.Try) and any(map(_catches_absence, node.handlers))


def _catches_absence(handler: ast.ExceptHandler) -> bool:
    caught = {getattr(part, "id", "") for part in ast.walk(handler.type)} if handler.type else {"Exception"}
    absent = {
        "AttributeError",
        "ImportError",
        "ModuleNotFoundError",
        "NameError",
        "Exception",
        "BaseException",
    }
    return bool(caught & absent)


def _bind_imports(node: ast.Import | ast.ImportFrom, scope: Scope) -> Iterator[tuple[Import, int]]:
    for alias in node.names:
        name = alias.name
        if isinstance(node, ast.Import):
            top = name.partition(".")[0]
            scope.bind(alias.asname or top, Import(name if alias.asname else top))
        elif name == "*":
            name = "." * node.level + (node.module or "")
            scope.stars.append(name)
        else:
            name = "." * node.level + names.join(node.module or "", name)
            scope.bind(alias.asname or alias.name, Import(name))
        yield Import(name), alias.lineno


def _enter(node: ast.AST, scope: Scope) -> Iterator[tuple[ast.AST, Scope]]:
    """Records what a node binds, and yields the nodes to visit below it, each with its scope."""
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Assign(targets=targets, value=value):
            for target in targets:
                yield from ((child, scope) for child in _bind_target(target, value, scope))
            children = [value]
        case ast.AnnAssign(target=target, annotation=annotation, value=ast.expr() as value):
            children = [*_bind_target(target, value, scope), annotation, value]
        case ast.Name(id=name, ctx=ast.Store()) | ast.ExceptHandler(name=str(name)):
            scope.bind(name)
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            scope.bind(name)
        case ast.Attribute(value=owner) | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant()]):
            while isinstance(owner, ast.Attribute):
                owner = owner.value
            children = [] if isinstance(owner, ast.Name) else [owner]
    inner = scope
    inside: Sequence[ast.AST] = ()
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        inner = scope.nested(is_class=isinstance(node, ast.ClassDef))
        inside = node.body if isinstance(node.body, list) else [node.body]
        for parameter in ast.iter_child_nodes(node.args) if isinstance(node, _FUNCTIONS) else ():
            if isinstance(parameter, ast.arg):
                inner.bind(parameter.arg)
    elif isinstance(node, _COMPREHENSIONS):
        inner, inside = scope.nested(), children
    within = set(inside)
    yield from ((child, inner if child in within else scope) for child in children)


def _bind_target(target: ast.expr, value: ast.expr, scope: Scope) -> Iterator[ast.expr]:
    """Binds the plain names in an assignment's target, and yields its other parts."""
    if isinstance(target, ast.Name):
        scope.bind(target.id, value)
    elif (
        isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts)
    ):
        for part, part_value in zip(target.elts, value.elts):
            yield from _bind_target(part, part_value, scope)
    else:
        yield target
