"""The outline of a pipeline: what a saved place needs of the stages that it is given back to."""

from __future__ import annotations

import functools
from typing import Any

from graphkit.graph import errors
from graphkit.ops.data.pipeline.stage import Place, Stage


def stages_of(root: Stage) -> list[Stage]:
    """A stage, and all that it reads or its functions capture."""
    found, seen = [root], {root}
    for stage in found:
        if stage.recipe is not None:
            functions = [x for x in stage.recipe.attrs.values() if callable(x)]
            for x in (*stage.recipe.inputs, *(x for f in functions for x in vars(f)["captured"].values())):
                if isinstance(x, Stage) and x not in seen:
                    found.append(x)
                    seen.add(x)
    return found


def _described(stage: Stage) -> str:
    return f"{type(stage).__name__}({', '.join(f'{key}={x}' for key, x in stage.layout().items())})"


def outline(root: Stage) -> list[Any]:
    return [[_described(stage), stage.chance] for stage in stages_of(root)]


def another_pipeline(cause: str) -> errors.OpError:
    return errors.NotFoundError.of(f"The iterator was saved from another pipeline: {cause}.")


def require_match(root: Stage, saved: list[Any]) -> None:
    theirs, ours = [text for text, _ in saved], list(map(_described, stages_of(root)))
    if theirs != ours:
        before, now = (" ".join(reversed(texts)) for texts in (theirs, ours))
        raise another_pipeline(f"that had the stages {before:.1000}, and this has {now:.1000}")


def adopt(root: Stage, saved: list[Any]) -> None:
    """Makes the stages draw as the saved ones would have."""
    require_match(root, saved)
    for stage, (_, chance) in zip(stages_of(root), saved):
        stage.chance = chance


def placed(stage: Stage, place: Place) -> Stage:
    """For a dataset that a function gave, and gives again after a restore. The place keeps its outline."""
    if "outline" in place:
        adopt(stage, place["outline"])
    place["outline"] = functools.partial(outline, stage)
    return stage
