"""The stages of a pipeline under eager execution, where a dataset's tensor holds one from the start."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from graphkit.backends.host.kernel import typed
from graphkit.compiler import kernels
from graphkit.compiler.ir import Origin
from graphkit.eager.graph import EAGER
from graphkit.eager.templates import Template
from graphkit.eager.tensors import EagerTensor, Handle
from graphkit.graph import errors, evaluation
from graphkit.graph.graph import get_default_graph
from graphkit.graph.tensor import Tensor
from graphkit.ops.data.pipeline import outlines
from graphkit.ops.data.pipeline.iterators import Cursor


def with_functions(build: Callable[[], Tensor]) -> Tensor:
    """The tensor of a `Dataset` node that has regions or calls Python.

    Under eager execution the node gets a graph, which only its stage refers to. So the variables, tables and
    Python functions that it uses live as long as the pipeline does, and no cache keeps its data.
    """
    if not get_default_graph().is_eager:
        return build()
    graph = EAGER.take_scratch()
    with graph.as_default():
        variant = build()
    EAGER.calls.settle([x for x in graph.captured if isinstance(x, Handle)])
    (stage,) = EAGER.runner.call_once(Template(graph, [], [variant]))
    stage.recipe.op = variant.op
    return EagerTensor.holding(stage, variant.dtype)


class Reading:
    """Takes elements from an iterator's resource. It runs pending calls only if they share variables."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor, self._handles, self._is_opaque = cursor, list[Handle](), False
        for stage in outlines.stages_of(cursor.stage) if cursor.stage else ():
            if (recipe := stage.recipe) is not None and recipe.op is not None:
                self._handles += [x for x in recipe.op.graph.captured if isinstance(x, Handle)]
            elif recipe is not None:  # A tf.function may have made it.
                self._is_opaque |= any(map(callable, recipe.attrs.values()))

    def next(self) -> Sequence[EagerTensor] | None:
        """The tensors that carry the next element, or None at the end."""
        if self._is_opaque:
            EAGER.calls.flush()
        elif self._handles:
            EAGER.calls.settle(self._handles)
        try:
            with evaluation.arithmetic():
                element: Any = self._cursor.next()
        except Exception as error:
            origin = Origin("IteratorGetNext", "IteratorGetNext", errors.user_line())
            raise kernels.blame(error, origin)  # noqa: B904 `blame` sets the cause.
        if element is None:
            return None
        return [EagerTensor.holding(typed(x, dtype), dtype) for x, dtype in zip(element, self._cursor.types)]
