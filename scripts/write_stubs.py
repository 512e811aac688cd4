"""Writes graphkit/_stubs, from which editors and type checkers learn the names that are made at run time.

    python scripts/write_stubs.py

A name with a `def` or a `class` of its own is imported, so an editor shows that source. One that a
factory made is spelt out from its signature and docstring. Names that graphkit lacks are left out.
"""

import ast
import functools
import inspect
import keyword
import shutil
import sys
import textwrap
from pathlib import Path

import graphkit
from graphkit.graph.dtypes import DType
from graphkit.porting import coverage
from graphkit.v1 import api, names, namespace

FOLDER = Path(__file__).resolve().parents[1] / "graphkit" / "_stubs"
HEADER = "# Written by scripts/write_stubs.py. Do not edit."
PRIVATE_IMPORTS = {
    "_Any": "from typing import Any as _Any",
    "_builtins": "import builtins as _builtins",
    "_DType": "from graphkit.graph.dtypes import DType as _DType",
    "_Tensor": "from graphkit.graph.tensor import Tensor as _Tensor",
}
ALSO_OFFERED = (  # Modules under another name, or deep in contrib, that users know.
    *("compat.v1", "flags", "app.flags", "contrib.framework.nest"),
    *("contrib.slim.losses", "contrib.slim.metrics", "contrib.slim.nets", "contrib.tensorboard.plugins"),
)
HIDDEN_PACKAGES = {"api", "ops", "python"}


@functools.cache
def additions():
    """Per module, the names that graphkit exports and TensorFlow 1.15 lacks."""
    namespace.load_all()
    found = {}
    for path in map(names.canonical, api.exports):
        while path and not (names.is_object(path) or names.is_module(path) or path.endswith("_ref")):
            path, _, name = path.rpartition(".")
            found.setdefault(path, set()).add(name)
    return found


def members(module):
    found = names.children(module) | additions().get(module, set())
    return sorted(name for name in found if not name.startswith("_") and not keyword.iskeyword(name))


def is_offered(path, target):
    """Whether the module at `path`, which is another name of `target` or the same, belongs in an editor."""
    if path.rpartition(".")[2] in HIDDEN_PACKAGES or namespace.is_own(path):
        return False
    if not names.is_public(f"{path}.name" if path == target else path):
        return False
    package = ".".join(path.split(".")[:2]) + "."
    if path.startswith("contrib.") and path.count(".") > 1:
        # These packages also show whatever they import for themselves.
        is_own = path.count(".") == 2 and target.startswith(package)
        is_own = is_own and any(map(coverage.is_implemented, coverage.distinct_names(target)))
        return is_own or path.startswith(ALSO_OFFERED)
    return path == target or path.startswith(ALSO_OFFERED)


@functools.cache
def definitions(module):
    tree = ast.parse(inspect.getsource(module))
    return {node.name for node in tree.body if isinstance(node, (ast.FunctionDef, ast.ClassDef))}


def source_of(value):
    """The module and the name under which a reader of source finds an object, or None."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str)) or hasattr(value, "DESCRIPTOR"):
        return None
    parts = module.split(".")
    homes = [module] if parts[0] == "graphkit" else [".".join(parts[: i + 1]) for i in range(len(parts))]
    for home in homes:  # Another package's shortest path is its public one.
        if vars(sys.modules.get(home, sys)).get(name) is value:
            return (home, name) if parts[0] != "graphkit" or name in definitions(sys.modules[home]) else None
    return None


def parameters(function):
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return "(*args, **kwargs)", False

    def plain(parameter):
        default = parameter.default
        if default is not parameter.empty and type(default) not in (bool, int, str, type(None)):
            default = default if type(default) is float and abs(default) < 1e300 else ...
        return parameter.replace(annotation=parameter.empty, default=default)

    bare = inspect.Signature(list(map(plain, signature.parameters.values())))
    return str(bare).replace("=Ellipsis", "=..."), signature.return_annotation == "Tensor"


def docstring(value):
    """Only graphkit's own words are copied."""
    text = vars(value).get("__doc__") if isinstance(value, (type, functools.partial)) else value.__doc__
    made_by = getattr(value, "func", value).__module__
    if not text or text.startswith(f"{getattr(value, '__name__', '')}("):  # A dataclass has made one up.
        return ""
    if not (made_by.startswith("graphkit") or "__signature__" in getattr(value, "__dict__", ())):
        return ""
    text = inspect.cleandoc(text).replace("\\", "\\\\").replace('"', '\\"')
    return textwrap.indent(f'\n"""{text}"""', "    ")


def declaration(name, value):
    if isinstance(value, type):
        given = parameters(value)[0].replace("(", "(self, ", 1).replace(", )", ")")
        return f"class {name}(_Any):{docstring(value)}\n    def __init__{given} -> None: ..."
    is_foreign = not getattr(value, "__module__", "graphkit").startswith("graphkit")
    if inspect.isroutine(value) and is_foreign:  # Its signature changes with another package's release.
        return f"def {name}(*args, **kwargs) -> _Any: ..."
    if inspect.isroutine(value) or isinstance(value, functools.partial):
        given, gives_tensor = parameters(value)
        return f"def {name}{given} -> {'_Tensor' if gives_tensor else '_Any'}:{docstring(value) or ' ...'}"
    if type(value) in (bool, int, float, str):
        return f"{name}: _builtins.{type(value).__name__}"
    return f"{name}: {'_DType' if isinstance(value, DType) else '_Any'}"


class Stub:
    """The stub of the canonical module `target`, which users know as `tf.<path>`."""

    def __init__(self, path, target):
        self.path, self.objects, self.children, self.aliases = path, {}, {}, {}
        for name in members(target):
            written, found = names.join(path, name), names.canonical(names.join(target, name))
            if names.is_object(found) or not namespace.is_module(found):
                if coverage.is_implemented(found):
                    self.objects[name] = namespace.implementation(found)
            elif path == target and is_offered(written, found):
                if found != written and (found == "" or is_offered(found, found) and is_plain(found)):
                    self.aliases[name] = found
                elif child := Stub(written, found):
                    self.children[name] = child

    def __bool__(self):
        return bool(self.objects or self.children or "" in self.aliases.values())

    def paths(self):
        return {self.path}.union(*(child.paths() for child in self.children.values()))

    def files(self, known):
        """Relative imports let setup.py install the same files as the package graphkit-stubs."""
        is_package = bool(self.children or self.aliases)
        imports, declarations = {}, []
        for name, value in self.objects.items():
            if source := source_of(value):
                imports.setdefault(source[0], []).append(f"{source[1]} as {name}")
            else:
                declarations.append(declaration(name, value))
        aliases = {name: target for name, target in self.aliases.items() if target in known}
        if inner := sorted([*self.children, *aliases]):
            imports["."] = [f"{name} as {name}" for name in inner]
        body = "\n".join(declarations)
        lines = [HEADER, *(line for used, line in PRIVATE_IMPORTS.items() if used in body)]
        lines += [wrapped(f"from {module} import (", imports[module], ")") for module in sorted(imports)]
        lines += [wrapped("__all__ = [", map(repr, sorted([*self.objects, *inner])), "]"), *declarations]
        folder = Path(*filter(None, self.path.split(".")))
        yield folder / "__init__.pyi" if is_package else folder.with_suffix(".pyi"), "\n".join(lines) + "\n"
        for name, target in aliases.items():
            yield folder / f"{name}.pyi", f"{HEADER}\nfrom {'.' * (len(folder.parts) + 1)}{target} import *\n"
        for child in self.children.values():
            yield from child.files(known)


def is_plain(path):
    return HIDDEN_PACKAGES.isdisjoint(path.split("."))


def wrapped(start, items, end):
    words = [item.replace(" ", "\0") for item in items]
    lines = textwrap.fill(start.replace(" ", "\0") + ", ".join(words) + end, 110, subsequent_indent="    ",
                          break_long_words=False)  # fmt: skip
    return lines.replace("\0", " ")


def stubs():
    """Each file's text, by its path within the folder."""
    root = Stub("", "")
    root.objects |= {name: getattr(graphkit, name) for name in ("__version__", *graphkit._OWN_NAMES)}
    return {Path("py.typed"): "partial\n", **dict(root.files(root.paths()))}


if __name__ == "__main__":
    written = stubs()
    shutil.rmtree(FOLDER, ignore_errors=True)
    for path, text in written.items():
        (FOLDER / path).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / path).write_text(text)
