"""Small Functions for the tests of passes, built as graphs."""

import textwrap

import jax
import numpy as np

from graphkit.backends.xla.oracle import XlaOracle
from graphkit.compiler.from_graph import from_graph
from graphkit.compiler.ir import Constant, TensorType
from graphkit.compiler.passes.specialize import specialize
from graphkit.compiler.passes.thread_state import Interface, thread_state
from graphkit.compiler.printing import show
from graphkit.compiler.rewrite import verify


def function(feeds, fetches, targets=()):
    return from_graph(feeds, fetches, [getattr(target, "op", target) for target in targets])


def pure(*args):
    made = function(*args)
    return thread_state(made, Interface.of(made))


def specialized(made, *arguments):
    """Each argument is a shape, an array that is known, or None for the shape that is declared."""

    def argument(param, given):
        if isinstance(given, np.ndarray):
            return Constant(given, param.dtype)
        return param.type if given is None else TensorType(param.dtype, given)

    given = arguments or [None] * len(made.params)
    with jax.enable_x64(True):
        return specialize(made, list(map(argument, made.params, given)), XlaOracle("cpu"))


def ops(made):
    verify(made)
    return [node.op.name for node in made.walk()]


def assert_prints(made, text):
    verify(made)
    assert show(made) == textwrap.dedent(text).strip()
