"""Static shapes that a program overwrote through `Tensor._shape_val`, to feed other sizes.

Programs write straight into the tensor's `__dict__`, so it is noticed when the tensor is next used or fed.
"""

from __future__ import annotations

from graphkit.graph.folding import FOLDED
from graphkit.graph.tensor import Tensor


def notice(tensor: Tensor) -> None:
    """Gives all the graph's tensors their new shapes, and forgets the sizes that followed from the old."""
    if tensor._shape_val is tensor._shape_noticed:
        return
    graph, changed = tensor.graph, {}
    for old in (
        x for op in graph._nodes.values() for x in op.outputs if x._shape_val is not x._shape_noticed
    ):
        old._shape_noticed, new = old._shape_val, old.shape.plain
        if new != old.spec.shape:
            changed[old] = changed[old if old.stands_for is None else old.stands_for] = new
    keeps_ranks = all(new is not None and len(new) == old.spec.rank for old, new in changed.items())
    seen, pending = set(changed), list(changed)
    while pending:
        old = pending.pop()
        old._shape_val = old._shape_noticed = old.shape  # The program still sees what it saw.
        opened = (None,) * old.spec.rank if keeps_ranks and old.spec.rank is not None else None
        old.spec = old.spec.like(changed.get(old, opened))
        for op in old._consumers:  # With the hidden parts of imported nodes.
            later = {*op.outputs, *(param for region in op.regions for param in region.params)} - seen
            seen |= later
            pending += later
    FOLDED.set(graph, {})
    graph.edits += 1
