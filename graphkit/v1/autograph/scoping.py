"""Gives converted code Python's scopes back.

malt makes a function of each block, and lets out only the assignments that it sees read later. It does not
see the reads of a caller, of a lambda that is called later, or of an exception's handler.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from graphkit.v1.autograph.sources import Definition

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)


def _own(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, _SCOPES):
            yield from _own(child)


def _declared(function: ast.FunctionDef) -> set[str]:
    declarations = [node for node in _own(function) if isinstance(node, (ast.Global, ast.Nonlocal))]
    return {name for node in declarations for name in node.names}


def _scope(function: ast.FunctionDef) -> ast.With | None:
    """The block that malt opens in each of the user's functions, and in none of its own."""
    match function.body[-1]:
        case ast.With([ast.withitem(ast.Call(ast.Attribute(attr="FunctionScope")))]) as found:
            return found
    return None


def keep_outer_names(root: Definition) -> None:
    """Has each function end by mentioning its globals and nonlocals, so that branches and loops give them."""
    for node in ast.walk(root):
        if isinstance(node, ast.FunctionDef) and (names := _declared(node)) and (scope := _scope(node)):
            end = len(scope.body) - isinstance(scope.body[-1], ast.Return)
            scope.body[end:end] = ast.parse(f"lambda: ({', '.join(sorted(names))},)").body


def _share(function: ast.FunctionDef, names: set[str]) -> set[str]:
    """Declares nonlocal those of `names` that the function's blocks assign, and gives them."""
    shared = set()
    for block in list(_own(function)):
        if isinstance(block, ast.FunctionDef) and not _scope(block):
            stored = {x.id for x in _own(block) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)}
            parameters = {arg.arg for arg in block.args.args}
            if found := (stored & names) - _declared(block) - parameters:
                block.body.insert(0, ast.Nonlocal(sorted(found)))
            shared |= found | _share(block, names)
    return shared


def share_variables(root: Definition, names: set[str]) -> None:
    """Makes each of the user's variables one variable of its function, whichever block assigns it."""
    for node in list(ast.walk(root)):
        if isinstance(node, ast.FunctionDef) and (scope := _scope(node)):
            # An annotation makes a name local and leaves it without a value.
            shared = sorted(_share(node, names - _declared(node)))
            scope.body[:0] = ast.parse("\n".join(f"{name}: object" for name in shared)).body
