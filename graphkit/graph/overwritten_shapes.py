"""Static shapes that a program overwrote through `Tensor._shape_val`, to feed other sizes."""

from __future__ import annotations

from collections.abc import Sequence

from graphkit.graph import shapes
from graphkit.graph.tensor import Tensor


def honour(fed: Sequence[Tensor]) -> None:
    """Gives fed tensors their overwritten shapes, and forgets the sizes that followed from the old ones."""
    changed = {tensor: shapes.plain(tensor._shape_val) for tensor in fed if tensor._shape_val is not None}
    changed |= {old.stands_for: new for old, new in changed.items() if old.stands_for is not None}
    keeps_ranks = all(new is not None and len(new) == old.spec.rank for old, new in changed.items())
    seen, pending = set(changed), list(changed)
    while pending:
        tensor = pending.pop()
        tensor._shape_val, rank = tensor.shape, tensor.spec.rank
        opened = (None,) * rank if keeps_ranks and rank is not None else None
        tensor.spec = tensor.spec.like(changed.get(tensor, opened))
        for op in tensor._consumers:  # With the hidden parts of imported nodes.
            later = {*op.outputs, *(param for region in op.regions for param in region.params)} - seen
            seen |= later
            pending += later
