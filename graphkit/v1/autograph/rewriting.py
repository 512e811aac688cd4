"""The two rewrites of a function's tree: of its calls alone, which is quick, and of its control flow too."""

from __future__ import annotations

import ast
from types import CodeType
from typing import Any

from graphkit.v1.autograph import scoping
from graphkit.v1.autograph.options import Options
from graphkit.v1.autograph.sources import OPERATORS, Definition

_POSITION = ("lineno", "col_offset", "end_lineno", "end_col_offset")
_LOOP_OPTIONS = ("parallel_iterations", "back_prop", "swap_memory", "maximum_iterations")
# malt moves blocks and operands into functions of their own, where these would mean something else.
_IMMOVABLE: dict[type[ast.AST], str] = {
    ast.Yield: "a generator",
    ast.YieldFrom: "a generator",
    ast.AsyncFunctionDef: "a coroutine",
    ast.NamedExpr: "`:=`",
    ast.Match: "`match`",
    ast.TryStar: "`except*`",
}


def _operator(name: str, argument: ast.expr | None, place: ast.AST) -> ast.expr:
    found: ast.expr = ast.Attribute(ast.Name(OPERATORS, ast.Load()), name, ast.Load())
    found = found if argument is None else ast.Call(found, [argument], [])
    return ast.fix_missing_locations(ast.copy_location(found, place))


class _Calls(ast.NodeTransformer):
    """Makes `f(x)` into `ag__.callee(f)(x)`. The call stays in the user's frame, on the user's line."""

    def __init__(self, root: Definition, code: CodeType, is_whole: bool) -> None:
        self._root, self._is_whole = root, is_whole
        self._self = code.co_varnames[0] if code.co_argcount and "__class__" in code.co_freevars else None

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "super":
            if self._self and not node.args:  # A block that becomes a function loses the implicit ones.
                node.args = [ast.Name(name, ast.Load()) for name in ("__class__", self._self)]
            return ast.fix_missing_locations(node)
        if isinstance(node.func, ast.Attribute) and node.func.end_lineno != node.lineno:
            # Python puts a call in a chain of methods on the method's line.
            node.lineno, node.col_offset = node.func.end_lineno or node.lineno, 0
        node.func = _operator("callee", node.func, node.func)
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if node is self._root or self._is_whole:
            return self.generic_visit(node)
        node.decorator_list.append(_operator("later", None, node))
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        is_entered = node is self._root or self._is_whole
        return self.generic_visit(node) if is_entered else _operator("later", node, node)

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        if self._is_whole and node.name:  # malt fails on `except ... as name`.
            caught = ast.Call(_operator("caught", None, node), [], [])
            binding = ast.Assign([ast.Name(node.name, ast.Store())], caught)
            node.body.insert(0, ast.fix_missing_locations(ast.copy_location(binding, node)))
            node.name = None
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer = self._self
        for member in node.body if self._is_whole else ():  # Otherwise methods are converted when called.
            first = member.args.args[:1] if isinstance(member, ast.FunctionDef) else []
            self._self = first[0].arg if first else None
            self.visit(member)
        self._self = outer
        return node


def calls(node: Definition, code: CodeType) -> Definition:
    """The function's callees and inner functions are converted when they are called."""
    return _Calls(node, code, is_whole=False).visit(node)


def obstacle(node: Definition) -> str | None:
    """What keeps the function's control flow from being converted."""
    return next((_IMMOVABLE[type(item)] for item in ast.walk(node) if type(item) in _IMMOVABLE), None)


def _loop_options(loop: ast.For | ast.While) -> dict[str, ast.expr]:
    match loop.body[0]:
        case ast.Expr(
            ast.Call(ast.Attribute(attr="set_loop_options") | ast.Name("set_loop_options")) as call
        ):
            return {**dict(zip(_LOOP_OPTIONS, call.args)), **{str(k.arg): k.value for k in call.keywords}}
    return {}


def _position(node: ast.AST) -> tuple[int, ...]:
    """A statement's is its start, or Python would put the call that replaces it on its last line."""
    return tuple(
        getattr(node, key) for key in (_POSITION[:2] * 2 if isinstance(node, ast.stmt) else _POSITION)
    )


class _MaltOptions:
    """Options as malt's passes ask for them. At run time they come with the operators."""

    def __init__(self, options: Options) -> None:
        self.options, self._names = self, {feature.name for feature in options.features}

    def uses(self, feature: Any) -> bool:
        return feature.name in self._names

    def call_options(self) -> _MaltOptions:
        return self

    def to_ast(self) -> ast.expr:
        return ast.Constant(None)


def whole(node: Definition, code: CodeType, options: Options) -> Definition:
    """Control flow becomes calls of the operators, and every new node gets the position of its statement."""
    # The import takes 50 ms, which most programs need not pay.
    from malt import converters as passes  # Importing malt loads them all.
    from malt.core.converter import Feature
    from malt.lang import directives
    from malt.pyct import anno, naming, transformer

    def place(item: ast.AST, position: tuple[int, ...]) -> None:
        position = anno.getanno(item, anno.Basic.ORIGIN, default=position)
        vars(item).update(zip(_POSITION, position))
        for child in ast.iter_child_nodes(item):
            place(child, position[:2] * 2)

    for item in ast.walk(node):
        if isinstance(item, (ast.For, ast.While)) and (given := _loop_options(item)):
            anno.setanno(item, anno.Basic.DIRECTIVES, {directives.set_loop_options: given})
    node = _Calls(node, code, is_whole=True).visit(node)
    names = [item for item in ast.walk(node) if isinstance(item, ast.Name)]
    assigned = {name.id for name in names if not isinstance(name.ctx, ast.Load)}
    for item in ast.walk(node):
        if hasattr(item, "lineno"):
            anno.setanno(item, anno.Basic.ORIGIN, _position(item))
        if isinstance(item, ast.Name) and item.id in assigned:  # Its reads are checked for `Undefined`.
            anno.setanno(item, anno.Static.ORIG_DEFINITIONS, ())
    taken = dict.fromkeys([*code.co_varnames, *(name.id for name in names)])
    asked = _MaltOptions(options)
    entity = transformer.EntityInfo(code.co_name, "", code.co_filename, (), taken)
    context = transformer.Context(entity, naming.Namer(taken), asked)
    asserts = [passes.asserts] if asked.uses(Feature.ASSERT_STATEMENTS) else []
    jumps = [passes.break_statements, passes.continue_statements, passes.return_statements]
    for step in (passes.functions, *asserts, *jumps):
        node = step.transform(node, context)
    scoping.keep_outer_names(node)
    for step in (passes.control_flow, passes.conditional_expressions, passes.logical_expressions):
        node = step.transform(node, context)
    node = passes.variables.transform(node, context)
    scoping.share_variables(node, assigned)
    place(node, (code.co_firstlineno, 0, code.co_firstlineno, 0))
    return node
