"""Finds the code that an ordinary run does not reach: tests, and branches that a flag turns on."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphkit.porting.sources import ParsedFile, Place

TEST, FLAG = "test", "flag"
_SETTINGS = re.compile(
    r"_?(\w*flags|args|opts?|options|\w*config|conf|cfg|h?params|hps?|settings|environ)", re.I
)
_TEST_FILE = re.compile(r"(test_.*|.*_test|tests|conftest)\.py")
_TEST_FOLDERS = {"test", "tests"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_UNKNOWN: Any = object()


class _Span(NamedTuple):
    """Some lines, and either why they are out of the way or the name by which they are called."""

    first: int
    last: int
    condition: str | None = None
    name: str | None = None


class Conditions:
    """Code is out of the way where it stands, or because only such code names its function or class."""

    def __init__(self, files: Sequence[ParsedFile], roots: Sequence[str]) -> None:
        trees = [(source.file, cell, tree) for source in files for cell, tree in source.trees.items()]
        defaults = _flag_defaults([tree for _, _, tree in trees])
        self._spans = {(file, cell): list(_spans(file, tree, roots, defaults)) for file, cell, tree in trees}
        self._mentions: dict[str, list[Place]] = defaultdict(list)
        for file, cell, tree in trees:
            for node in ast.walk(tree):
                if isinstance(node, (ast.Name, ast.Attribute)):
                    self._mentions[_last_word(node)].append(Place(file, node.lineno, cell))
        self._by_name: dict[str, str | None] = {}

    def of(self, place: Place) -> str | None:
        """`TEST`, `FLAG`, or None for a place that any run may reach."""
        spans = [s for s in self._spans.get((place.file, place.cell), ()) if s.first <= place.line <= s.last]
        own = [span.condition for span in spans if span.condition]
        callers = (self._of_name(span.name) for span in spans if span.name)
        return own[0] if own else next(filter(None, callers), None)

    def _of_name(self, name: str) -> str | None:
        if name not in self._by_name:
            self._by_name[name] = None  # What a recursion sees.
            found = set()
            for place in self._mentions[name]:
                found.add(self.of(place))
                if None in found:
                    break
            if found and None not in found:
                self._by_name[name] = FLAG if FLAG in found else TEST
        return self._by_name[name]


def _last_word(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _literal(node: ast.AST | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else _UNKNOWN


def _flag_defaults(trees: Sequence[ast.Module]) -> dict[str, Any]:
    """The default of each flag of `tf.flags` or argparse. Two that disagree leave it unknown."""
    defaults: dict[Any, Any] = {}
    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        named = {keyword.arg: _literal(keyword.value) for keyword in call.keywords}
        given = [_literal(argument) for argument in call.args]
        if _last_word(call.func).startswith("DEFINE_"):
            name, default = (named.get(key, x) for key, x in zip(("name", "default"), [*given, None, None]))
        elif _last_word(call.func) == "add_argument" and given:
            name = named.get("dest") or max(map(str, given), key=len).lstrip("-").replace("-", "_")
            implied = {"store_true": False, "store_false": True}.get(named.get("action", ""))
            default = named.get("default", implied)
        else:
            continue
        defaults[name] = default if defaults.get(name, default) == default else _UNKNOWN
    return defaults


def _setting(node: ast.AST) -> str | None:
    """The name of the setting that an expression reads, as `FLAGS.x`, `params["x"]` or `cfg.get("x")` do."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[ast.Constant(value=str(name)), *_]):
            pass
        case ast.Attribute(value=owner, attr=name) | ast.Subscript(owner, ast.Constant(value=str(name))):
            pass
        case _:
            return None
    return name if _SETTINGS.fullmatch(_last_word(owner)) else None


def _by_default(test: ast.expr, defaults: dict[str, Any]) -> Any:
    """The value of a test when no flag is given, or `_UNKNOWN`."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            value = _by_default(operand, defaults)
            return value if value is _UNKNOWN else not value
        case ast.BoolOp(op=op, values=parts):
            values = [_by_default(part, defaults) for part in parts]
            decisive = isinstance(op, ast.Or)
            if any(value is not _UNKNOWN and bool(value) == decisive for value in values):
                return decisive
            return _UNKNOWN if _UNKNOWN in values else not decisive
        case ast.Compare(left, [ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as op], [right]):
            a, b = _by_default(left, defaults), _by_default(right, defaults)
            return _UNKNOWN if _UNKNOWN in (a, b) else (a == b) == isinstance(op, (ast.Eq, ast.Is))
        case ast.Compare(left, [ast.Gt()], [right]):
            a, b = _by_default(left, defaults), _by_default(right, defaults)
            return a > b if isinstance(a, (int, float)) and isinstance(b, (int, float)) else _UNKNOWN
    name = _setting(test)
    return _literal(test) if name is None else defaults.get(name, _UNKNOWN)


def _is_test_case(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) and any(
        _last_word(base).endswith("TestCase") for base in node.bases
    )


def _is_test_file(file: str, tree: ast.Module, roots: Sequence[str]) -> bool:
    """The name alone does not say: `test_model.py` is as often the script that evaluates a model."""
    below = min((os.path.relpath(file, root) for root in roots), key=len).split(os.sep)
    if not (_TEST_FILE.fullmatch(os.path.basename(file)) or _TEST_FOLDERS & set(below[:-1])):
        return False
    words = {_last_word(node) for node in ast.walk(tree)}
    tests = [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS) and node.name.startswith("test")]
    uncalled = any(test.name not in words for test in tests)
    return uncalled or "pytest" in words or "tests" in below[:-1]


def _spans(file: str, tree: ast.Module, roots: Sequence[str], defaults: dict[str, Any]) -> Iterator[_Span]:
    def span(nodes: Sequence[Any], **meaning: str) -> _Span:
        return _Span(nodes[0].lineno, nodes[-1].end_lineno, **meaning)

    if tree.body and _is_test_file(file, tree, roots):
        yield span(tree.body, condition=TEST)
    for top in tree.body:
        if isinstance(top, (*_FUNCTIONS, ast.ClassDef)) and not top.decorator_list and top.name != "main":
            yield span([top], name=top.name)
    for node in ast.walk(tree):
        if _is_test_case(node):
            yield span([node], condition=TEST)
        elif isinstance(node, ast.If) and any(map(_setting, ast.walk(node.test))):
            # Where the default is not known, the last `else` counts as the usual way.
            taken = _by_default(node.test, defaults)
            aside = node.body if taken is _UNKNOWN or not taken else node.orelse
            if aside:
                yield span(aside, condition=FLAG)
