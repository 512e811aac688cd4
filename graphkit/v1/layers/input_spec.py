"""What a layer requires of its inputs."""

from __future__ import annotations

import operator
from typing import Any

from graphkit.graph import dtypes, nest, shapes
from graphkit.graph.errors import user_line
from graphkit.v1.api import export


@export("layers.InputSpec")
class InputSpec:
    def __init__(
        self,
        dtype: Any = None,
        shape: Any = None,
        ndim: Any = None,
        max_ndim: Any = None,
        min_ndim: Any = None,
        axes: Any = None,
    ) -> None:
        self.dtype = None if dtype is None else dtypes.as_dtype(dtype).name
        self.shape = shape
        self.ndim = ndim if shape is None else len(shape)
        self.max_ndim = max_ndim
        self.min_ndim = min_ndim
        try:
            self.axes = {int(axis): size for axis, size in (axes or {}).items()}
        except (TypeError, ValueError):
            raise TypeError(f"`axes` must map whole numbers to sizes, got {axes!r}") from None
        rank = self.ndim or max_ndim
        if rank and max(self.axes, default=0) >= rank:
            raise ValueError(f"An input of rank {rank} has no axis {max(self.axes)}")

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: Any) -> InputSpec:
        return cls(**config)

    def __repr__(self) -> str:
        given = (f"{key}={value}" for key, value in vars(self).items() if value)
        return f"InputSpec({', '.join(given)})"


def _fault(spec: InputSpec, x: Any) -> str | None:
    if spec.dtype is not None and x.dtype.base_dtype.name != spec.dtype:
        return f"expected dtype={spec.dtype}, found dtype={x.dtype.name}"
    shape = shapes.plain(x.shape)
    if shape is None:
        needs_rank = (spec.ndim, spec.min_ndim, spec.max_ndim) != (None, None, None)
        return "its rank is undefined, but the layer requires a defined rank" if needs_rank else None
    for key, holds in (("ndim", operator.eq), ("min_ndim", operator.ge), ("max_ndim", operator.le)):
        bound = getattr(spec, key)
        if bound is not None and not holds(len(shape), bound):
            return f"expected {key}={bound}, found ndim={len(shape)}. Full shape received: {list(shape)}"
    for axis, size in spec.axes.items():
        if not shapes.compatible(shapes.plain([size]), (shape[axis],)):
            return f"expected axis {axis} to have size {size}, found shape={list(shape)}"
    if not shapes.compatible(shapes.plain(spec.shape), shape):
        return f"expected shape={spec.shape}, found shape={list(shape)}"
    return None


def check_inputs(input_spec: Any, inputs: Any, layer_name: str) -> None:
    if not input_spec:
        return
    specs, tensors = nest.flatten(input_spec), nest.flatten(inputs)
    if len(specs) != len(tensors):
        raise ValueError(
            f"Layer {layer_name} expects {len(specs)} inputs, but it received {len(tensors)}: {inputs!r:.300}"
        )
    for index, (spec, x) in enumerate(zip(specs, tensors)):
        if spec is not None and (fault := _fault(spec, x)):
            raise ValueError(
                f"Input {index} of layer {layer_name} is incompatible with the layer: {fault} (at "
                f"{user_line()})"
            )
