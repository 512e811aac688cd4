"""What surrounds a kernel in every back end: the check of its arguments, and the blame for its errors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from graphkit.compiler.ir import Dim, Node, Origin, Type
from graphkit.graph import errors, evaluation, shapes
from graphkit.graph.backend import Backend
from graphkit.graph.registry import Spec, Unfit


class NeedsHost(Exception):
    """XLA cannot hold a node at these shapes, although the host can run it."""

    def __init__(self, reason: str, *origins: Origin) -> None:
        super().__init__(reason)
        self.reason = reason
        self.origins = origins  # A lowering leaves them to `blame`.


def spec_of(type: Type, value: np.ndarray | None = None) -> Spec:
    """A type as rules take it."""
    if type.shape is None:
        return Spec(type.dtype, None, value)
    return Spec(type.dtype, [None if isinstance(size, Dim) else size for size in type.shape], value)


def validate(node: Node, specs: Sequence[Spec]) -> list[Spec]:
    """Run a node's static rule on the real shapes, and give the outputs' specs."""
    try:
        return node.op.infer(specs, node.attrs)
    except (ValueError, TypeError) as error:
        shown = specs[1:] if node.op.state else specs
        given = ", ".join(shapes.show(spec.shape) for spec in shown)
        kind = error.error if isinstance(error, Unfit) else errors.InvalidArgumentError
        raise kind.of(f"{error}, with input shapes: {given}", node.origin) from None


def evaluate(node: Node, arrays: Sequence[np.ndarray], xp: Backend = evaluation.NUMPY) -> list[np.ndarray]:
    """The outputs of a pure node."""
    with evaluation.arithmetic():
        found = evaluation.run_kernel(node.op, arrays, node.attrs, len(node.outputs), xp)
        return [np.asarray(array, value.dtype.numpy) for array, value in zip(found, node.outputs)]


def blame(error: Exception, origin: Origin) -> Exception:
    """The error to raise for one that came out of a node.

    A kernel reports bad input as an OpError. Any other exception is a fault of graphkit's, and says so.
    """
    if isinstance(error, errors.OpError):
        error.op = error.op or origin
    elif isinstance(error, errors.UnsupportedError):
        error.source = origin.source
    elif isinstance(error, NeedsHost):
        error.origins = error.origins or (origin,)
    else:
        cause = error
        error = (
            errors.ResourceExhaustedError.of(f"Out of memory: {cause}", origin)
            if isinstance(cause, MemoryError)
            else errors.InternalError.of(f"A fault in graphkit: {type(cause).__name__}: {cause}", origin)
        )
        error.__cause__ = cause
    return error


def is_users(error: BaseException) -> bool:
    """Whether the program caused a failure, as with a failed check, and not the machine or graphkit."""
    return isinstance(error, errors.OpError) and not isinstance(
        error, (errors.InternalError, errors.ResourceExhaustedError)
    )
