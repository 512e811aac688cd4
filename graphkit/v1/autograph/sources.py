"""From a function to its syntax tree, and from a changed tree to code that keeps the file and the lines."""

from __future__ import annotations
import __future__

import ast
import copy
import dis
import inspect
import linecache
import sys
import tokenize
import warnings
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType

from graphkit.v1.platform.old_numpy import helpers, rewriting

Definition = ast.FunctionDef | ast.Lambda
OPERATORS = "ag__"
"""The free variable through which converted code reaches graphkit. The name is malt's."""

_LIBRARIES = sys.stdlib_module_names | {
    *("graphkit", "malt", "jax", "jaxlib", "numpy", "scipy", "absl", "six", "mock", "wrapt"),
    *("tensorflow", "tensorflow_probability"),
}
_OPERATIONS = {step for name, step in dis.opmap.items() if name.endswith(("_OP", "_FAST", "_CONST"))}
_TELLING = _OPERATIONS | {step for name, step in dis.opmap.items() if "_IF_" in name or "UNARY" in name}
_STANDARD_FOLDER = inspect.__file__.removesuffix("inspect.py")


def is_library(module: object) -> bool:
    """Whether a module of this name is never converted."""
    if not isinstance(module, str):
        return False
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names:  # A program's own `code.py` or `parser.py` may have taken the name.
        file = getattr(sys.modules.get(top), "__file__", None)
        return file is None or not file.endswith(".py") or file.startswith(_STANDARD_FOLDER)
    return top in _LIBRARIES or module.startswith("tensorflow_datasets.core")


def _parsed(lines: list[str], first: int) -> ast.AST:
    """Lines that begin at number `first`. An indented block is parsed in place, to keep its columns."""
    head = ["if 1:\n"] if lines[0][0] in " \t" else []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python gave these when it read the file.
        return ast.parse("\n" * (first - 1 - len(head)) + "".join(head + lines))


def _surroundings(lines: list[str], code: CodeType) -> Iterator[ast.AST]:
    """Trees that may hold the code: first a block, as a long file takes long to parse, and then the file."""
    first = code.co_firstlineno
    if code.co_name == "<lambda>":
        first = next((n for n in range(first, 0, -1) if lines[n - 1].lstrip().startswith("def ")), 0)
    for whole in (False, True) if first else (True,):
        try:
            yield _parsed(lines, 1) if whole else _parsed(inspect.getblock(lines[first - 1 :]), first)
        except (SyntaxError, tokenize.TokenError):
            continue


def _is_source(node: Definition, code: CodeType) -> bool:
    first = min(item.lineno for item in [node, *getattr(node, "decorator_list", ())])
    if (getattr(node, "name", "<lambda>"), first) != (code.co_name, code.co_firstlineno):
        return False
    given = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    if len(given) != len(names) or not all(name.endswith(arg.arg) for name, arg in zip(names, given)):
        return False
    if isinstance(node, ast.FunctionDef):
        return True
    # Several lambdas may share a line, so the columns decide.
    body = node.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [
        ((line, column), (last, last_column))
        for line, last, column, last_column in code.co_positions()
        if line and last and column is not None and last_column
    ]
    return any(start <= a and b <= end for a, b in spans) and not any(
        a < (node.lineno, node.col_offset) or b > (node.end_lineno or 0, node.end_col_offset or 0)
        for a, b in spans
    )


def definition(function: FunctionType) -> Definition | None:
    """A new tree of the function, or None if its source cannot be had or has changed."""
    code = function.__code__
    lines = linecache.getlines(code.co_filename, function.__globals__)
    for tree in _surroundings(lines, code) if len(lines) >= code.co_firstlineno else ():
        found = [node for node in ast.walk(tree) if isinstance(node, Definition) and _is_source(node, code)]
        if found:
            # The function has its decorators, defaults and annotations already.
            node = found[-1]
            node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
            for arg in ast.walk(node.args):
                if isinstance(arg, ast.arg):
                    arg.annotation = None
            if isinstance(node, ast.FunctionDef):
                node.decorator_list, node.returns = [], None
            return node if _is_current(node, code) else None
    return None


def _outline(code: CodeType) -> list[object]:
    """What an edit of the source would change, and the module around the function would not."""
    steps = zip(code.co_code[::2], code.co_code[1::2])
    constants = [
        _outline(item) if isinstance(item, CodeType) else item
        for item in code.co_consts
        if not (isinstance(item, str) and "<locals>" in item)
    ]
    kept = [(step, argument if step in _OPERATIONS else 0) for step, argument in steps if step in _TELLING]
    return [code.co_names, code.co_varnames, constants, kept]


def _is_current(node: Definition, code: CodeType) -> bool:
    """A file may be edited while its program runs. Code whose `assert` pytest changed is trusted."""
    outline = _outline(code)
    return "@pytest_ar" in str(outline) or outline == _outline(compiled(node, code))


def _inner(code: CodeType) -> CodeType:
    return [item for item in code.co_consts if isinstance(item, CodeType)][-1]


def _is_rewritten(code: CodeType) -> bool:
    inner = [item for item in code.co_consts if isinstance(item, CodeType)]
    return helpers.NAME in code.co_names or any(map(_is_rewritten, inner))


def compiled(node: Definition, original: CodeType) -> CodeType:
    """Code that has the original's free variables, and `OPERATORS`. It is rewritten if the original was."""
    if _is_rewritten(original):
        rewriting.rewrite(node := copy.deepcopy(node))
    path = original.co_qualname.split(".")
    classes = [a for a, b in zip(path, path[1:]) if b != "<locals>" and not a.startswith("<")]
    # Inside a class of the same name, private names are mangled as they were. None of this is ever run.
    owner = classes[-1] if classes else "_"
    free = [name for name in original.co_freevars if name != OPERATORS]
    scope = "pass" if owner in free else f"global {owner}"
    module = ast.parse(f"def _({', '.join([OPERATORS, *free])}):\n {scope}\n class {owner}: pass")
    holder = next(item for item in ast.walk(module) if isinstance(item, ast.ClassDef))
    holder.body = [ast.copy_location(ast.Expr(node), node) if isinstance(node, ast.Lambda) else node]
    flags = original.co_flags & __future__.annotations.compiler_flag
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    return _inner(_inner(_inner(code))).replace(co_qualname=original.co_qualname)


def with_code(function: FunctionType, code: CodeType, operators: object) -> FunctionType:
    """The function with other code, which shares its globals and its closure."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    cells[OPERATORS] = CellType(operators)
    closure = tuple(cells[name] if name in cells else CellType() for name in code.co_freevars)
    changed = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    changed.__kwdefaults__ = function.__kwdefaults__
    return changed
