"""Under eager execution, an optimizer's update of all variables is traced once and is then one call."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from graphkit.eager.functions import Traced
from graphkit.eager.graph import EAGER
from graphkit.eager.recent import Recent
from graphkit.eager.templates import from_parts, parts_of
from graphkit.graph.composite import convert_to_tensor_or_composite
from graphkit.graph.tensor import Tensor

_MOST_UPDATES = 16  # For one optimizer.
_updates: weakref.WeakKeyDictionary[object, Recent[Hashable, Traced]] = weakref.WeakKeyDictionary()


def apply_traced(
    optimizer: object,
    pairs: Sequence[tuple[Any, Any]],
    settings: Sequence[Any],
    rest: Hashable,
    build: Callable[[list[tuple[Any, Any]], list[Tensor]], Any],
) -> None:
    """`build(pairs, settings)` gives the update's op. It may depend on nothing else that changes, but `rest`.

    The settings are tensors, such as the learning rate, and may have other values in each step.
    """
    parts = [
        parts_of(grad if type(grad) is Tensor else convert_to_tensor_or_composite(grad)) for grad, _ in pairs
    ]
    variables = [variable for _, variable in pairs]
    args = [*[part for held in parts for part in held], *settings]
    key = rest, EAGER.blocks.devices, *variables, *map(len, parts), *[x.signature for x in args]

    def built(params: list[Tensor]) -> Any:
        given = iter(params)
        grads = [from_parts([next(given) for _ in held]) for held in parts]
        update = build(list(zip(grads, variables)), list(given))
        return [], [getattr(update, "op", update)]

    known = _updates.get(optimizer) or _updates.setdefault(optimizer, Recent(_MOST_UPDATES))
    traced = known.get(key) or known.put(
        key, Traced("update", built, [x.spec for x in args], args, is_checked=False)
    )
    traced(args)
