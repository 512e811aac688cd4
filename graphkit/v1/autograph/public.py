"""`tf.autograph` and `tf.contrib.autograph`: conversion on request."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from graphkit.graph.errors import UnsupportedError, user_line
from graphkit.v1.api import export
from graphkit.v1.autograph import conversion
from graphkit.v1.autograph.conversion import Function
from graphkit.v1.autograph.options import Feature, Features, Options


@export("contrib.autograph.AutoGraphError")
class AutoGraphError(Exception):
    """The base of AutoGraph's own errors."""


@export("python.autograph.impl.api.ConversionError")
class ConversionError(AutoGraphError):
    """A function cannot be converted."""


def _options(features: Features, recursive: bool) -> Options:
    options = Options.of(features, recursive)
    if Feature.AUTO_CONTROL_DEPS in options.features:
        raise UnsupportedError("Feature.AUTO_CONTROL_DEPS works only in tf.function, which always has it")
    return options


def _function(entity: Any) -> FunctionType:
    if inspect.isclass(entity):
        raise UnsupportedError("AutoGraph cannot convert a whole class; convert its methods")
    function = entity.__func__ if inspect.ismethod(entity) else entity
    if not isinstance(function, FunctionType):
        raise ConversionError(
            f"Only a function or a method can be converted, not {entity!r} (at {user_line()})"
        )
    if problem := conversion.source_of(function).problem:
        raise ConversionError(f"{function.__qualname__} cannot be converted: {problem} (at {user_line()})")
    return function


@export("compat.v2.autograph.to_graph")
def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Features = None
) -> Function:
    """The result for a method takes the object as its first argument."""
    return conversion.converted(_function(entity), _options(experimental_optional_features, recursive))


@export("compat.v2.autograph.to_code")
def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Features = None) -> str:
    function, options = _function(entity), _options(experimental_optional_features, recursive)
    try:
        return ast.unparse(conversion.rewritten(function, options)) + "\n"
    except (ValueError, NotImplementedError) as error:
        raise ConversionError(f"{function.__qualname__} cannot be converted: {error}") from error


@export("autograph.to_graph")
def to_graph_v1(
    entity: Any,
    recursive: bool = True,
    arg_values: Any = None,
    arg_types: Any = None,
    experimental_optional_features: Features = None,
) -> Function:
    """`arg_values` and `arg_types` mean nothing in TensorFlow 1.15 either."""
    return to_graph(entity, recursive, experimental_optional_features)


@export("autograph.to_code")
def to_code_v1(
    entity: Any,
    recursive: bool = True,
    arg_values: Any = None,
    arg_types: Any = None,
    indentation: str = "  ",
    experimental_optional_features: Features = None,
) -> str:
    """`arg_values`, `arg_types` and `indentation` mean nothing in TensorFlow 1.15 either."""
    return to_code(entity, recursive, experimental_optional_features)


@export("contrib.autograph.convert")
def convert(
    recursive: bool = False, optional_features: Features = None, user_requested: bool = True
) -> Callable[[Function], Function]:
    """A decorator. Library code is never converted, which is all that `user_requested` decides."""
    options = _options(optional_features, recursive)
    return lambda func: conversion.converted(func, options)


@export("autograph.experimental.set_loop_options")
def set_loop_options(
    parallel_iterations: Any = ...,
    back_prop: Any = ...,
    swap_memory: Any = ...,
    maximum_iterations: Any = ...,
) -> None:
    """As a loop's first statement, gives arguments to its `tf.while_loop`. The conversion reads them."""


@export("autograph.trace")
def trace(*args: Any) -> None:
    """Prints while the graph is built."""
    print(*args)
