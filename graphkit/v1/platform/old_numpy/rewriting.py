"""Rewrites old code for the two habits that NumPy's arrays have lost, as their type cannot be changed.

    a.tostring()    becomes   with_tostring(a).tostring()
    float(a)                  float(number(float, a))       also int, complex, math's functions and arange
    "%f" % a                  template("%f") % a
    rows[i] = a               rows[i] = item(rows, a)
    self.rows[i] = a          items(self.rows)[i] = a

Each rule wraps one operand in a function of `helpers`, which passes on all but arrays as they are.
So the order of evaluation, the errors and the line numbers stay those of the source.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from graphkit.v1.platform.old_numpy import helpers

_CONVERTERS = {"float", "int", "complex", "arange", "sleep"}
_MATH = {function.__name__ for function in helpers.MATH}
_OF_ARRAYS = {"np", "numpy", "tf", "K"}  # The usual names of modules whose `exp` is not that of `math`.
_NEVER_ARRAYS = (
    *(ast.Constant, ast.JoinedStr, ast.Lambda, ast.Starred),
    *(ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def rewrite(tree: ast.AST) -> ast.AST:
    """Changes the tree in place. A module that uses Numba is left alone, as that compiles its bytecode."""
    nodes = list(ast.walk(tree))
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    if any(module.partition(".")[0] == "numba" for node in imports for module in _modules(node)):
        return tree
    for node in nodes:
        match node:
            case ast.Attribute(attr="tostring", ctx=ast.Load()):
                node.value = _call("with_tostring", node.value)
            case ast.Call(ast.Name("map"), [function, values]) if _converts(function):
                if not isinstance(values, ast.Starred):
                    node.args[1] = _call("numbers", function, values)
            case ast.Call(function, args) if _converts(function):
                node.args = [_call("number", function, x) if _may_be_array(x) else x for x in args]
            case ast.BinOp(op=ast.Mod()) if not isinstance(node.right, ast.Constant):
                node.left = _call("template", node.left)
            case ast.AugAssign(op=ast.MatMult()):
                pass  # It needs the array's axes.
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) if _is_item_of_a_name(target):
                if _may_be_array(value):
                    node.value = _call("item", target.value, value)  # type: ignore[attr-defined]
            case ast.Assign(targets, value) if _may_be_array(value) or isinstance(value, ast.Tuple):
                _wrap_containers(targets)
            case ast.AugAssign(target, _, value) if _may_be_array(value):
                _wrap_containers([target])
    return tree


def _modules(node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    if isinstance(node, ast.ImportFrom):
        yield node.module or ""
    else:
        yield from (name.name for name in node.names)


def _call(helper: str, *args: ast.expr) -> ast.expr:
    """A call that has the place of its last argument."""
    owner = ast.copy_location(ast.Name(helpers.NAME, ast.Load()), args[-1])
    function = ast.copy_location(ast.Attribute(owner, helper, ast.Load()), args[-1])
    return ast.copy_location(ast.Call(function, list(args), []), args[-1])


def _converts(function: ast.expr) -> bool:
    """Whether a name may be that of a function of numbers. It is looked up twice, so it must be plain."""
    match function:
        case ast.Name(name):
            return name in _CONVERTERS or name in _MATH
        case ast.Attribute(ast.Name(module), name):
            return name in _CONVERTERS or (name in _MATH and module not in _OF_ARRAYS)
    return False


def _may_be_array(value: ast.expr) -> bool:
    """What plainly is none is spared the call, which matters in the loops that prepare data."""
    match value:
        case ast.Call(ast.Name("len" | "int" | "float" | "str" | "ord" | "list" | "dict" | "set")):
            return False
        case ast.BinOp(left, _, right):
            return _may_be_array(left) or _may_be_array(right)
    return not isinstance(value, _NEVER_ARRAYS)


def _is_item(target: ast.expr) -> bool:
    """A slice takes an array of one element as it is."""
    if not isinstance(target, ast.Subscript):
        return False
    indices = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
    return not any(isinstance(index, ast.Slice) for index in indices)


def _is_item_of_a_name(target: ast.expr) -> bool:
    """A name can be looked up twice, which is three times as quick as a stand-in for the container."""
    return isinstance(target, ast.Subscript) and isinstance(target.value, ast.Name) and _is_item(target)


def _wrap_containers(targets: list[ast.expr]) -> None:
    for target in targets:
        if isinstance(target, ast.Tuple | ast.List):
            _wrap_containers(target.elts)
        elif isinstance(target, ast.Subscript) and _is_item(target):
            target.value = _call("items", target.value)
