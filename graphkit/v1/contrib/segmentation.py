"""`tf.contrib.image`: matching, and connected regions."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.tensors import arrays


class BipartiteMatch(NamedTuple):
    row_to_col_match_indices: Tensor
    col_to_row_match_indices: Tensor


@export("contrib.image.bipartite_match")
def bipartite_match(
    distance_mat: Any, num_valid_rows: Any, top_k: int = -1, name: str = "bipartite_match"
) -> BipartiteMatch:
    with name_scope(name) as scope:
        inputs = arrays.to_float(distance_mat), arrays.to_float(num_valid_rows)
        return BipartiteMatch(*raw.BipartiteMatch(*inputs, top_k=int(top_k), name=scope))


@export("contrib.image.connected_components")
def connected_components(images: Any) -> Tensor:
    """Numbers the regions from 1, in the order of their first pixels, through the whole batch."""
    with name_scope("connected_components"):
        images = convert_to_tensor(images, name="images")
        if images.shape.ndims not in (2, 3):
            raise TypeError(f"Images must have a known rank of 2 or 3, but have shape {images.shape}")
        regions = raw.ImageConnectedComponents(images if images.shape.ndims == 3 else images[None])
        numbers = raw.Unique(arrays.concat([[0], arrays.reshape(regions, [-1])], 0))[1]
        return arrays.reshape(numbers[1:], arrays.shape(images))
