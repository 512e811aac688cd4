"""`TransformGraph`: reads a list of transforms with their options, and applies them."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from graphkit.graph import errors
from graphkit.v1.api import export
from graphkit.v1.platform import logging
from graphkit.v1.tools.transforms import constants, convolutions, structure  # noqa: F401
from graphkit.v1.tools.transforms.draft import TRANSFORMS, Draft, invalid

_STEP = re.compile(r'\s*(\w+)\s*(?:\(((?:[^)"]|"[^"]*")*)\))?\s*')
_OPTION = re.compile(r'[\s,]*(\w+)\s*=\s*(?:"([^"]*)"|([^\s,"]+))[\s,]*')
_MISSING = ("freeze_requantization_ranges", "insert_logging", "quantize_nodes", "sparsify_gather")
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "str": str,
    "int": int,
    "bool": lambda text: _TRUTHS[text.lower()],
}


def _scan(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position, text = 0, text.strip()
    while position < len(text):
        if (found := pattern.match(text, position)) is None:
            raise invalid(f"Cannot read the transforms at '{text[position:]}'")
        position = found.end()
        yield found


def _parsed(option: str, kind: str, values: list[str]) -> Any:
    if kind.startswith("Sequence"):
        return values
    try:
        (value,) = values
        return _PARSERS[kind](value)
    except (KeyError, ValueError):
        raise invalid(f"The option {option} takes one {kind}, not {values}") from None


def _apply(name: str, options: dict[str, list[str]], draft: Draft) -> None:
    _, *parameters = inspect.signature(TRANSFORMS[name]).parameters.values()
    if lacking := [p.name for p in parameters if p.default is p.empty and p.name not in options]:
        raise invalid(f"The transform {name} needs the options {lacking}")
    if unknown := options.keys() - {p.name for p in parameters}:
        logging.warning("The transform %s has no options %s", name, sorted(unknown))
    given = {p.name: _parsed(p.name, p.annotation, options[p.name]) for p in parameters if p.name in options}
    with errors.as_invalid_argument(f"In the transform {name}"):
        TRANSFORMS[name](draft, **given)
        draft.check_edges()


@export("tools.graph_transforms.TransformGraph")
def TransformGraph(
    input_graph_def: Any, inputs: Sequence[str], outputs: Sequence[str], transforms: Sequence[str]
) -> Any:
    """Each transform is written as `name` or `name(option=value, ...)`."""
    ends = [[name for name in ",".join(names).split(",") if name] for names in (inputs, outputs)]
    with errors.as_invalid_argument():
        graph_def = Draft(input_graph_def).graph_def()
    for name, text in [step.groups("") for step in _scan(_STEP, " ".join(transforms))]:
        if name in _MISSING:
            raise errors.UnsupportedError(f"graphkit does not have the graph transform {name}")
        if name not in TRANSFORMS:
            raise invalid(f"There is no transform '{name}'. There are {', '.join(sorted(TRANSFORMS))}")
        options: dict[str, list[str]] = {}
        for option in _scan(_OPTION, text):
            options.setdefault(option[1], []).append(option[3] or option[2])
        ignores = _parsed("ignore_errors", "bool", options.pop("ignore_errors", ["false"]))
        try:
            _apply(name, options, draft := Draft(graph_def, *ends))
            graph_def = draft.graph_def()
        except errors.OpError as error:
            if not ignores:
                raise
            logging.error("The transform %s was left out: %s", name, error.message)
    return graph_def
