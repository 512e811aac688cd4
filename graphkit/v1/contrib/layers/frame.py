"""What surrounds every layer with variables: its scope, its collections and its last steps."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from graphkit.graph.convert import convert_to_tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.framework.argument_scopes import add_arg_scope
from graphkit.v1.contrib.framework.variables import collect_once, model_variable
from graphkit.v1.contrib.layers.utils import collect_named_outputs, get_variable_collections
from graphkit.v1.state.partitions import PartitionedVariable
from graphkit.v1.state.scopes import variable_scope

_FORMATS = {1: ("NWC", "NCW"), 2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}
_RENAMED = {
    "kernel": "weights",
    "bias": "biases",
    "depthwise_kernel": "depthwise_weights",
    "pointwise_kernel": "pointwise_weights",
}


def layer_function(*names: str) -> Callable[[Any], Any]:
    """Exports a function of `tf.contrib.layers` that takes defaults from `arg_scope`."""
    return lambda function: export(*(f"contrib.layers.{name}" for name in names))(add_arg_scope(function))


def channels_of(data_format: str | None, dimensions: int | None = 2) -> str:
    """The `tf.layers` word for a data format, which must suit the number of dimensions if that is given."""
    allowed = _FORMATS[dimensions] if dimensions else (None, *itertools.chain(*_FORMATS.values()))
    if data_format not in allowed:
        raise ValueError(f"data_format must be one of {allowed}, not {data_format!r}")
    return "channels_first" if data_format and data_format.startswith("NC") else "channels_last"


def _as_model_variable(renamed: Mapping[str, str], getter: Any, name: str, **options: Any) -> Any:
    start, slash, last = name.rpartition("/")
    direct = {key: options.pop(key) for key in ("reuse", "validate_shape", "constraint") if key in options}
    getter = partial(getter, **direct)
    return model_variable(start + slash + renamed.get(last, last), custom_getter=getter, **options)


class Frame:
    """One call of a layer function, made from the function's arguments. Entering it opens the scope.

    With `adopts`, every variable made in the scope is a model variable, as those of a normalizer are.
    """

    def __init__(
        self, default_name: str, arguments: Mapping[str, Any], adopts: bool = False, renames: bool = False
    ) -> None:
        self._arguments = dict(arguments)
        getter = partial(_as_model_variable, _RENAMED if renames else {}) if adopts else None
        self._block = variable_scope(
            self["scope"], default_name, [self["inputs"]], reuse=self["reuse"], custom_getter=getter
        )

    def __getitem__(self, name: str) -> Any:
        return self._arguments.get(name)

    def __enter__(self) -> Frame:
        self.scope = self._block.__enter__()
        self.inputs = convert_to_tensor(self["inputs"])
        return self

    def __exit__(self, *error: Any) -> None:
        self._block.__exit__(*error)

    def variable(
        self,
        name: str,
        shape: Any,
        initializer: Any,
        regularizer: Any = None,
        role: str | None = None,
        **options: Any,
    ) -> Any:
        """A model variable, in the collections that the caller asked for its role."""
        options = {"dtype": self.inputs.dtype.base_dtype, "trainable": self["trainable"], **options}
        keys = get_variable_collections(self["variables_collections"], role or name)
        return model_variable(
            name, shape=shape, initializer=initializer, regularizer=regularizer, collections=keys, **options
        )

    def layer(self, kind: Any, **options: Any) -> Any:
        """A `tf.layers` object that works in this scope."""
        return kind(
            trainable=self._arguments.get("trainable", True),
            name=self.scope.name,
            _scope=self.scope,
            _reuse=self["reuse"],
            **options,
        )

    def collect(self, role: str, variable: Any) -> None:
        """Puts a layer object's variable, if it has it, into the collections of a role."""
        parts = variable if isinstance(variable, PartitionedVariable) else [variable]
        for key in get_variable_collections(self["variables_collections"], role) or ():
            for part in () if variable is None else parts:
                collect_once(key, part)

    def finish(self, outputs: Any) -> Any:
        """Applies the normalizer and the activation, and collects the result."""
        if self["normalizer_fn"] is not None:
            outputs = self["normalizer_fn"](outputs, **(self["normalizer_params"] or {}))
        if self["activation_fn"] is not None:
            outputs = self["activation_fn"](outputs)
        return collect_named_outputs(self["outputs_collections"], self.scope.name, outputs)
