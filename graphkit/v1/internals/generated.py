"""`tf.raw_ops` and the `gen_*_ops` modules: a function for each op, made from the op's signature."""

from __future__ import annotations

import collections
import functools
import keyword
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from inspect import Parameter, Signature
from typing import Any

from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.build import node, raw
from graphkit.graph.convert import convert_to_tensor, is_symbolic
from graphkit.graph.errors import UnsupportedError
from graphkit.graph.graph import graph_of, name_scope
from graphkit.graph.registry import OPS
from graphkit.graph.tensor import Tensor
from graphkit.graphdef import signatures
from graphkit.graphdef.translation import HINTS, IMPORT_RULES, RENAMED, at_variable, keywords_of
from graphkit.v1 import names
from graphkit.v1.api import export_family
from graphkit.v1.saving import import_rules  # noqa: F401

# Arguments that Python calls otherwise than the op does.
_ARGUMENTS = {"reduction_indices": "axis", "squeeze_dims": "axis"}
_ARGUMENTS_BY_OP = {
    "ExpandDims": {"dim": "axis"},
    "Split": {"split_dim": "axis"},
    "SplitV": {"split_dim": "axis"},
    "Select": {"t": "x", "e": "y"},
    "Where": {"input": "condition"},
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "type": lambda value: dtypes.as_dtype(value).base_dtype,
    "shape": shapes.plain,
    "string": lambda value: value.decode() if isinstance(value, bytes) else value,
    "int": operator.index,
    "float": float,
}
# These belong to constructs that graphkit builds whole: branches, loops, constants and variables.
_EXCLUDED = {"Const", "Merge", "LoopCond", "NextIteration", "Variable", "VariableV2", "FakeParam"}


def _attribute(kind: str, value: Any) -> Any:
    if kind.startswith("list("):
        return tuple(_attribute(kind[5:-1], item) for item in value)
    return _CONVERSIONS[kind](value) if kind in _CONVERSIONS else value


def _operands(described: signatures.Signature, given: Mapping[str, Any]) -> list[Any]:
    """The inputs in one list, with those that share a type converted alike."""
    pairs = [
        (argument, value)
        for argument in described.inputs
        for value in (given[argument.name] if argument.repeats is not None else [given[argument.name]])
    ]
    found = {
        argument.type: value.dtype.base_dtype
        for argument, value in pairs
        if argument.repeats != "" and is_symbolic(value)
    }

    def converted(argument: signatures.Argument, value: Any) -> Any:
        dtype = found.get(argument.type) if isinstance(argument.type, str) else argument.type
        if is_symbolic(value) and (argument.is_ref or dtype is dtypes.resource):
            return value
        usual = described.defaults.get(argument.type) if isinstance(argument.type, str) else None
        tensor = convert_to_tensor(value, None if is_symbolic(value) else dtype, argument.name, usual)
        if argument.repeats != "":
            found.setdefault(argument.type, tensor.dtype)
        return tensor

    return [converted(*pair) for pair in pairs]


def _accepted(kind: str, attrs: Mapping[str, Any], known: Iterable[str]) -> dict[str, Any]:
    """The attributes that are known. The rest must make no difference."""
    described, known = signatures.signature(kind), set(known)
    assert described is not None
    for key in attrs.keys() - known - HINTS - described.implied:
        if "type" not in described.kinds[key] and attrs[key] != described.defaults.get(key):
            raise UnsupportedError(f"graphkit's {kind} has no attribute {key}={attrs[key]!r}")
    return {key: value for key, value in attrs.items() if key in known}


def _build(
    kind: str, described: signatures.Signature, inputs: list[Any], attrs: Mapping[str, Any], name: str | None
) -> list[Any]:
    """The op's outputs, or if it has none the op."""
    given = attrs.keys() - described.implied
    if kind in OPS or kind not in IMPORT_RULES:
        target = kind if kind in OPS else RENAMED[kind]
        own = OPS[target].attrs
        op = node(target, inputs, name or kind, **_accepted(kind, attrs, given if own is None else own))
        return list(op.outputs) or [op]
    named, takes_all = keywords_of(IMPORT_RULES[kind])
    known = given - HINTS if takes_all else named
    with name_scope(name, kind, inputs) as scope:
        results = nest.flatten(IMPORT_RULES[kind](*inputs, **_accepted(kind, attrs, known)))
        return (
            [raw.Identity(results[0], name=scope)]
            if len(results) == 1 and isinstance(results[0], Tensor)
            else results
        )


def _grouped(kind: str, described: signatures.Signature, attrs: Mapping[str, Any], results: list[Any]) -> Any:
    """One output as it is, a list of them as a list, and several as a named tuple."""
    outputs = described.outputs
    if not outputs:
        return getattr(results[0], "op", results[0])
    if len(outputs) == 1:
        return results[0] if outputs[0].repeats is None else results
    lengths, rest = [output.length(attrs) or 0 for output in outputs], iter(results)
    if sum(lengths) != len(results):
        raise UnsupportedError(f"graphkit cannot give the outputs of {kind} as TensorFlow groups them")
    return collections.namedtuple(kind, [output.name for output in outputs])(
        *[
            next(rest) if x.repeats is None else [next(rest) for _ in range(n)]
            for x, n in zip(outputs, lengths)
        ]
    )


@functools.cache
def _function(kind: str) -> Callable[..., Any] | None:
    described = signatures.signature(kind)
    rule = IMPORT_RULES.get(kind)
    needs_file = rule is not None and kind not in OPS and {"node", "assembly"} & set(keywords_of(rule)[0])
    if described is None or needs_file or kind in _EXCLUDED or not (kind in OPS or kind in RENAMED or rule):
        return None
    if {"func", "list(func)"} & set(described.kinds.values()):
        return None
    attributes = sorted(
        (key for key in described.kinds if key not in described.implied), key=described.defaults.__contains__
    )
    keys = [argument.name for argument in described.inputs] + attributes
    spelled = _ARGUMENTS | _ARGUMENTS_BY_OP.get(kind, {})
    parameters = [
        Parameter(
            spelled.get(key, key) + "_" * keyword.iskeyword(key),
            Parameter.POSITIONAL_OR_KEYWORD,
            default=described.defaults.get(key, Parameter.empty),
        )
        for key in keys
    ]
    signature = Signature([*parameters, Parameter("name", Parameter.POSITIONAL_OR_KEYWORD, default=None)])

    def function(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        *values, name = bound.arguments.values()
        given = dict(zip(keys, values))
        attrs = {
            key: described.defaults.get(key)
            if given[key] is None
            else _attribute(described.kinds[key], given[key])
            for key in attributes
        }
        with graph_of(nest.flatten(values[: len(described.inputs)])).as_default():
            inputs = _operands(described, given)
            attrs |= {x.repeats: len(given[x.name]) for x in described.inputs if x.repeats}
            attrs = described.with_implied(attrs, [x.dtype.base_dtype for x in inputs])
            with at_variable(kind, described, inputs):
                return _grouped(kind, described, attrs, _build(kind, described, inputs, attrs, name))

    vars(function)["__signature__"] = signature
    function.__name__ = function.__qualname__ = kind
    return function


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


@functools.cache
def _op_types() -> dict[str, str]:
    """Each op type under its plain name, and under the alias groups of its generated functions."""
    kinds = {_plain(kind): kind for kind in names.children("raw_ops")}
    generated = [f"python.ops.{name}" for name in names.children("python.ops") if name.startswith("gen_")]
    for module in ("raw_ops", *generated):
        for path in names.objects(names.canonical(module), deep=False):
            if kind := kinds.get(_plain(path.rpartition(".")[2])):
                kinds[names.group(path)] = kind
    return kinds


@export_family
def _find(path: str) -> Callable[..., Any] | None:
    # A generated function has an underscore in front if it is named like a builtin, or in older releases.
    # Each is also there under the op's own name.
    if hidden := re.fullmatch(r"python\.ops\.gen_\w+\.(_\w+|[A-Z]\w*)", path):
        kind = _op_types().get(_plain(hidden[1]))
    else:
        kind = _op_types().get(names.group(path)) if names.is_object(path) else None
    return None if kind is None else _function(kind)
