"""Records the parameters of TensorFlow 1.15.5's public callables in tests/v1/signatures.txt.

    $(scripts/reference-env tf1) scripts/record_signatures.py

Each object is listed under one of its names. A line is one of:

    nn.relu(features, name=None)            a function
    layers.Dense(units) < layers.Layer      a class, which has its base's methods too
        call(inputs)                        a method of the class above

A default that is neither a literal nor a public name is written `...`.
"""

import ast
import inspect
import os

import record_names
from tensorflow.python.util import tf_inspect


def public_objects():
    """{path: object}, with one path for each object, outside contrib if it has one there."""
    found = {}
    for module, entries in record_names.record().items():
        parts = module.split(".")
        if "python" in parts or parts[0] in ("core", "examples", "raw_ops") or parts[:2] == ["compat", "v2"]:
            continue
        for name, entry in entries.items():
            if isinstance(entry, tuple) and not name.startswith("_"):
                found[(module + "." + name).lstrip(".")] = entry[1]
    chosen = {}
    for path in sorted(found, key=lambda path: (path.startswith("contrib."), len(path), path)):
        chosen.setdefault(id(found[path]), path)
    return {path: found[path] for path in sorted(chosen.values())}


def default_text(value, paths):
    if type(value).__module__ == "builtins":
        try:
            ast.literal_eval(repr(value))
            return repr(value)
        except (ValueError, SyntaxError):
            pass
    return "tf." + paths[id(value)] if id(value) in paths else "..."


def parameters(function, paths, bound):
    """The parameter list as Python source, or None for a function written in C."""
    if not inspect.isfunction(function) and not inspect.ismethod(function):
        return None
    spec = tf_inspect.getfullargspec(function)
    defaults = dict(zip(reversed(spec.args), reversed(spec.defaults or ())), **(spec.kwonlydefaults or {}))

    def text(name):
        return name + "=" + default_text(defaults[name], paths) if name in defaults else name

    words = [text(name) for name in spec.args[bound:]]
    if spec.varargs or spec.kwonlyargs:
        words.append("*" + (spec.varargs or ""))
    words += map(text, spec.kwonlyargs)
    if spec.varkw:
        words.append("**" + spec.varkw)
    return "(" + ", ".join(words) + ")"


def methods(cls, paths):
    found = {}
    for name in dir(cls):
        if not name.startswith("_"):
            static = isinstance(inspect.getattr_static(cls, name, None), staticmethod)
            found[name] = parameters(getattr(cls, name, None), paths, bound=not static)
    return {name: text for name, text in found.items() if text}


def class_lines(path, cls, paths):
    maker = next(
        vars(base)[name] for base in cls.__mro__ for name in ("__init__", "__new__") if name in vars(base)
    )
    constructor = parameters(getattr(maker, "__func__", maker), paths, bound=True)
    base = next((base for base in cls.__mro__[1:] if id(base) in paths), None)
    yield path + (constructor or "") + (" < " + paths[id(base)] if base else "")
    inherited = methods(base, paths) if base else {}
    for name, text in methods(cls, paths).items():
        if inherited.get(name) != text:
            yield "    " + name + text


def main():
    objects = public_objects()
    paths = {id(value): path for path, value in objects.items() if not isinstance(value, record_names.PLAIN)}
    with open(os.path.join(record_names.ROOT, "tests", "v1", "signatures.txt"), "w") as file:
        for path, value in objects.items():
            if inspect.isclass(value):
                file.writelines(line + "\n" for line in class_lines(path, value, paths))
            elif inspect.isfunction(value):
                file.write(path + parameters(value, paths, bound=False) + "\n")


if __name__ == "__main__":
    main()
