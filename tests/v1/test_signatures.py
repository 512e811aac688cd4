"""Holds every exported function, constructor and method to TensorFlow 1.15.5's parameters.

signatures.txt is written by scripts/record_signatures.py. A call that works in TensorFlow must mean the same
here, so optional parameters may follow TensorFlow's, and one that it requires may have a default.
"""

import ast
import inspect
import re
from inspect import Parameter
from pathlib import Path
from typing import NamedTuple, Optional

import pytest

from graphkit.v1 import api, names, namespace

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
# Only the graph makes these. TensorFlow's constructors take its own internals, such as a C handle.
INTERNAL_CONSTRUCTORS = {"DType", "Operation", "Tensor"}


class Record(NamedTuple):
    parameters: Optional[str]
    base: Optional[str]
    methods: dict


def read_records():
    records = {}
    for line in Path(__file__).with_name("signatures.txt").read_text().splitlines():
        indent, name, parameters, base = re.fullmatch(r"( *)([\w.]+)(\(.*\))?(?: < (\S+))?", line).groups()
        if indent:
            next(reversed(records.values())).methods[name] = parameters
        else:
            records[names.group(name)] = Record(parameters, base, {})
    return records


RECORDS = read_records()


def recorded_methods(record):
    inherited = recorded_methods(RECORDS[names.group(record.base)]) if record.base else {}
    return {**inherited, **record.methods}


def same_default(ours, theirs):
    if ours is Parameter.empty:
        return False
    source = ast.unparse(theirs)
    if source.startswith("tf."):
        # A function or a class may stand behind None; a dtype or an enum may not.
        expected = namespace.implementation(source[3:])
        return expected is namespace.ABSENT or ours is expected or (ours is None and callable(expected))
    return source == "..." or ours == ast.literal_eval(theirs)


def difference(ours, recorded):
    """The first way in which a list of `Parameter`s departs from recorded source text, or None."""
    theirs = ast.parse(f"def f{recorded}: pass").body[0].args
    wanted = [argument.arg for argument in theirs.args]
    defaults = dict(zip(reversed(wanted), reversed(theirs.defaults)))
    kinds = {parameter.kind for parameter in ours}
    positional = [parameter for parameter in ours if parameter.kind in POSITIONAL]
    for index, name in enumerate(wanted):
        private = name.startswith(("_", "unused"))
        if index >= len(positional):
            if kinds >= {Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD} or (private and name in defaults):
                continue
            return f"lacks parameter {index + 1}, {name}"
        parameter = positional[index]
        if parameter.name != name and not private:
            return f"parameter {index + 1} is {parameter.name}, not {name}"
        if name in defaults and not same_default(parameter.default, defaults[name]):
            shown = "nothing" if parameter.default is Parameter.empty else repr(parameter.default)
            return f"{name} defaults to {shown}, not {ast.unparse(defaults[name])}"
    extra = [*positional[len(wanted) :], *(p for p in ours if p.kind is Parameter.KEYWORD_ONLY)]
    required = [parameter.name for parameter in extra if parameter.default is Parameter.empty]
    if required and not theirs.vararg:
        return f"requires {required[0]}"
    if theirs.vararg and theirs.kwarg and not wanted:  # A bare forwarder says nothing of what it accepts.
        return None
    if theirs.vararg and not extra and Parameter.VAR_POSITIONAL not in kinds:
        return f"lacks *{theirs.vararg.arg}"
    if theirs.kwarg and not extra and Parameter.VAR_KEYWORD not in kinds:
        return f"lacks **{theirs.kwarg.arg}"
    return None


def parameters_of(function, unbound=False):
    try:
        found = list(inspect.signature(function).parameters.values())
    except ValueError:  # Written in C.
        return list(inspect.signature(lambda *args, **kwargs: None).parameters.values())
    return found[1:] if unbound and found and found[0].kind in POSITIONAL else found


def comparisons(name, value, record):
    """(label, our parameters, TensorFlow's) for a function, or for a class and each method that it has."""
    is_class = inspect.isclass(value)
    if record.parameters and name not in INTERNAL_CONSTRUCTORS:
        has_init = is_class and inspect.isfunction(value.__init__)
        yield name, parameters_of(value.__init__ if has_init else value, has_init), record.parameters
    for method, recorded in recorded_methods(record).items() if is_class else ():
        found = inspect.getattr_static(value, method, None)
        if inspect.isfunction(found) or isinstance(found, (staticmethod, classmethod)):
            ours = parameters_of(getattr(value, method), unbound=inspect.isfunction(found))
            yield f"{name}.{method}", ours, recorded


def exported_names():
    namespace.load_all()
    return sorted(name for name in api.exports if names.group(names.canonical(name)) in RECORDS)


@pytest.mark.parametrize("name", exported_names())
def test_signature(name):
    path = names.canonical(name)
    value = namespace.implementation(path)
    assert callable(value)
    lines = [
        f"tf.{label}: {problem}; TensorFlow has {recorded}"
        for label, ours, recorded in comparisons(name, value, RECORDS[names.group(path)])
        if (problem := difference(ours, recorded))
    ]
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


@pytest.mark.parametrize(
    "function, expected",
    [
        (lambda x, axis=-1, name=None: 0, None),
        (lambda x, axis=-1, name=None, later=0: 0, None),
        (lambda x, *args, **kwargs: 0, None),
        (lambda x, name=None, axis=-1: 0, "parameter 2 is name, not axis"),
        (lambda x, axis=0, name=None: 0, "axis defaults to 0, not -1"),
        (lambda x, axis, name=None: 0, "axis defaults to nothing, not -1"),
        (lambda x, axis=-1, **kwargs: 0, "lacks parameter 3, name"),
        (lambda x, axis=-1, name=None, *, more: 0, "requires more"),
    ],
)
def test_the_comparison_finds_each_kind_of_difference(function, expected):
    assert difference(parameters_of(function), "(x, axis=-1, name=None)") == expected
