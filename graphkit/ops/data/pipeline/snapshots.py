"""Saves the place in a running pipeline, and reads it back for a pipeline with the same outline."""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from graphkit.formats import iterator_state
from graphkit.graph import errors, shapes
from graphkit.graph.dtypes import DType
from graphkit.graph.graph import Graph
from graphkit.graph.tensor import Operation
from graphkit.ops.data.pipeline import outlines
from graphkit.ops.data.pipeline.ahead import Workers
from graphkit.ops.data.pipeline.stage import Failure, Listed, Maybe, Place, Recipe, Stage
from graphkit.ops.data.ragged import Packed
from graphkit.ops.lists import HostList

_RECORDS: dict[str, tuple[type, tuple[str, ...]]] = {
    "failure": (Failure, ("error",)),
    "listed": (Listed, ("items",)),
    "optional": (Maybe, ("element",)),
    "ragged": (Packed, ("splits", "values")),
    "tensor array": (HostList, ("values",)),
}
_ERRORS = {kind.code: kind for kind in errors.OpError.__subclasses__() if kind.__module__ == errors.__name__}
_RUNS_PYTHON = frozenset({"Generator", "Calls"})
_KEEPS_NOTHING = frozenset(
    {
        "Parameter",
        "Assert",
        "Print",
        "PrintV2",
        "LookupTableFindV2",
        "LookupTableSizeV2",
        "DatasetFold",
        "DatasetToSingleElement",
    }
)


class Pipeline(NamedTuple):
    stage: Stage
    types: Sequence[DType]
    shapes: Sequence[shapes.Shape]


class State(NamedTuple):
    outline: list[Any]
    place: Place
    memory: dict[Hashable, Any]


def _walk(op: Operation) -> Iterator[Operation]:
    yield op
    for region in op.regions:
        for inner in region.ops:
            yield from _walk(inner)


def _require_no_outside_state(node: Operation) -> None:
    """Refuses, as TensorFlow does, a node whose elements depend on more than a saved iterator holds."""
    for op in _walk(node):
        # `tf.print` and the read of a resource variable are built of other ops, and named as TensorFlow's.
        kind, name = op.built.type, posixpath.basename(op.name)
        if kind == "Dataset" and op.attrs["stage"] in _RUNS_PYTHON:
            culprit = "The generator's PyFunc"
        elif op.op_def.stateful and kind not in _KEEPS_NOTHING and not name.startswith("PrintV2"):
            culprit = op.type
        elif kind == "Identity" and name.startswith("ReadVariableOp"):
            culprit = "ReadVariableOp"
        else:
            continue
        raise errors.FailedPreconditionError.of(
            f"{culprit} is stateful. An iterator that depends on it cannot be saved: {op.describe()}"
        )


def _pause(place: Place, pauses: contextlib.ExitStack) -> None:
    """From the outside in, as a thread needs those further in to finish its item."""
    if isinstance(workers := place.get("ahead"), Workers):
        pauses.enter_context(workers.paused())
    for value in place.values():
        for inner in value if type(value) is list else [value]:
            if type(inner) is dict:
                _pause(inner, pauses)


def _describer(stages: Sequence[Stage]) -> Callable[[Any], tuple[str, Any]]:
    numbers = {stage: number for number, stage in enumerate(stages)}

    def describe(value: Any) -> tuple[str, Any]:
        if isinstance(value, Stage) and value in numbers:
            return "known stage", [numbers[value]]
        if isinstance(value, Stage) and (recipe := value.recipe) is not None:
            kind = type(value).__name__
            if value.reach is not None or any(map(callable, recipe.attrs.values())):
                raise errors.UnsupportedError(
                    f"Saving an iterator that holds, as an element, a dataset with a {kind} stage. "
                    "Add that stage in the function of the flat_map or interleave that reads the dataset"
                )
            return "stage", [kind, recipe.node, list(recipe.inputs), dict(recipe.attrs), value.chance]
        if isinstance(value, errors.OpError):
            return "error", [value.code, str(value)]
        if isinstance(value, BaseException):
            return "error", [errors.UnknownError.code, repr(value)]
        for name, (record, fields) in _RECORDS.items():
            if type(value) is record:
                return name, [getattr(value, field) for field in fields]
        raise errors.UnsupportedError(f"Saving an iterator whose elements hold a {type(value).__name__}")

    return describe


def save(graph: Graph, pipeline: Pipeline, place: Place, memory: dict[Hashable, Any]) -> bytes:
    stages = outlines.stages_of(pipeline.stage)
    for recipe in filter(None, [stage.recipe for stage in stages]):
        if recipe.op is not None or graph.version:  # The session of eager execution has no nodes.
            _require_no_outside_state(recipe.op or graph.get_operation_by_name(recipe.node))
    elements = [dtype.name for dtype in pipeline.types], list(pipeline.shapes)
    with contextlib.ExitStack() as pauses:
        _pause(place, pauses)
        parts = [*elements, outlines.outline(pipeline.stage), place, memory]
        return iterator_state.dumps(parts, _describer(stages))


def _stage(kind: str, node: str, inputs: list[Any], attrs: dict[str, Any], chance: Any) -> Stage:
    if Stage.kinds[kind].reach is not None or kind in _RUNS_PYTHON:  # Only the graph may name files.
        raise iterator_state.damaged(f"it holds a {kind} stage")
    stage = Recipe(node, inputs, attrs).made(kind)
    stage.chance = chance
    return stage


def _taking_parts(make: Callable[..., Any]) -> Callable[[list[Any]], Any]:
    return lambda parts: make(*parts)


def load(data: bytes, pipeline: Pipeline) -> State:
    """Checks that the state suits the pipeline, and changes nothing."""
    makers = {name: _taking_parts(record) for name, (record, _) in _RECORDS.items()}
    known = dict(enumerate(outlines.stages_of(pipeline.stage)))
    makers["stage"], makers["error"] = _taking_parts(_stage), lambda parts: _ERRORS[parts[0]].of(parts[1])
    makers["known stage"] = _taking_parts(known.get)  # If it is missing, the outline is refused below.
    match iterator_state.loads(data, makers):
        case [list(types), list(sizes), list(outline), dict(place), dict(memory)]:
            if types != (wanted := [dtype.name for dtype in pipeline.types]):
                raise outlines.another_pipeline(f"its elements had the types {types}, not {wanted}")
            if not all(map(shapes.compatible, sizes, pipeline.shapes)):
                raise outlines.another_pipeline(
                    f"its elements had the shapes {sizes}, and these have {list(pipeline.shapes)}"
                )
            outlines.require_match(pipeline.stage, outline)
            return State(outline, place, memory)
    raise iterator_state.damaged("it holds something else")
