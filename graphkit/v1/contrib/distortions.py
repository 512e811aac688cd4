"""`tf.contrib.image`: hue, saturation and value, changed by one linear map in the YIQ colour space."""

from __future__ import annotations

from typing import Any

import numpy as np

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.image.colours import convert_image_dtype
from graphkit.v1.tensors import arrays, math, random
from graphkit.v1.tensors.reductions import reduce_sum

_MODULE = "contrib.image.python.ops.distort_image_ops"
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
# The map is a sum of three fixed ones: of brightness, of chroma as it is, and of chroma turned by 90 degrees.
_PARTS = np.array([np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, -1], [0, 1, 0]]])


@export(f"{_MODULE}.adjust_hsv_in_yiq")
def adjust_hsv_in_yiq(
    image: Any, delta_hue: Any = 0, scale_saturation: Any = 1, scale_value: Any = 1, name: str | None = None
) -> Tensor:
    with name_scope(name, "adjust_hsv_in_yiq", [image]):
        image = convert_to_tensor(image, name="image")
        image.shape.with_rank_at_least(3)[-1:].assert_is_compatible_with([3])
        angle, saturation, value = map(arrays.to_float, (delta_hue, scale_saturation, scale_value))
        grey, kept, turned = np.float32(np.linalg.inv(_TO_YIQ) @ _PARTS @ _TO_YIQ)
        matrix = value * (saturation * (math.cos(angle) * kept + math.sin(angle) * turned) + grey)
        colours = convert_image_dtype(image, dtypes.float32)
        return convert_image_dtype(reduce_sum(colours[..., None, :] * matrix, -1), image.dtype)


@export(f"{_MODULE}.random_hsv_in_yiq")
def random_hsv_in_yiq(
    image: Any,
    max_delta_hue: float = 0,
    lower_saturation: float = 1,
    upper_saturation: float = 1,
    lower_value: float = 1,
    upper_value: float = 1,
    seed: int | None = None,
) -> Tensor:
    ranges = (-max_delta_hue, max_delta_hue), (lower_saturation, upper_saturation), (lower_value, upper_value)
    if min(lower_saturation, lower_value) < 0 or any(low > high for low, high in ranges):
        raise ValueError(
            f"Hue, saturation and value need rising ranges, the last two from 0 up, not {ranges}"
        )
    hue, saturation, value = (
        low if low == high else random.random_uniform([], low, high, seed=seed) for low, high in ranges
    )
    return adjust_hsv_in_yiq(image, hue, saturation, value)
