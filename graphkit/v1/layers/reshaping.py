"""Layers that move data: flatten, reshape, permute, repeat, pad, crop and upsample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphkit.graph.build import raw
from graphkit.graph.convert import is_symbolic
from graphkit.graph.errors import user_line
from graphkit.graph.tensor import Tensor
from graphkit.v1.layers import spatial
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer
from graphkit.v1.tensors import arrays


@keras_layer
class Flatten(Standard):
    """Joins all the axes after the batch's into one."""

    _is_traced = True

    def __init__(self, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals(), data_format=spatial.normalize_data_format(data_format))
        self.input_spec = InputSpec(min_ndim=1)

    def call(self, inputs: Any) -> Any:
        rank = inputs.shape.rank
        if self.data_format == "channels_first" and rank > 1:
            inputs = arrays.transpose(inputs, [0, *range(2, rank), 1])
        width = inputs.shape[1:].num_elements()
        outputs = arrays.reshape(inputs, [-1, width] if width else [arrays.shape(inputs)[0], -1])
        outputs.set_shape([inputs.shape[0], width])
        return outputs


@keras_layer
class Reshape(Standard):
    def __init__(self, target_shape: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(
            locals(), target_shape=tuple(size if is_symbolic(size) else int(size) for size in target_shape)
        )

    def call(self, inputs: Any) -> Any:
        target = list(self.target_shape)
        total = inputs.shape[1:].num_elements()
        if total is not None and not any(map(is_symbolic, target)):
            given = int(np.prod([size for size in target if size >= 0]))
            target = [total // max(given, 1) if size < 0 else size for size in target]
            if np.prod(target) != total or sum(size < 0 for size in self.target_shape) > 1:
                raise ValueError(
                    f"Layer {self.name} cannot reshape rows of shape {inputs.shape[1:]} to "
                    f"{self.target_shape}: the total size must be unchanged (at {user_line()})"
                )
        return arrays.reshape(inputs, [inputs.shape[0].value or arrays.shape(inputs)[0], *target])


@keras_layer
class Permute(Standard):
    def __init__(self, dims: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals(), dims=tuple(dims))
        if sorted(dims) != list(range(1, len(dims) + 1)):
            raise ValueError(f"`dims` must hold each of 1 to {len(dims)} once, got {dims}")
        self.input_spec = InputSpec(ndim=len(dims) + 1)

    def call(self, inputs: Any) -> Any:
        return arrays.transpose(inputs, [0, *self.dims])


@keras_layer
class RepeatVector(Standard):
    def __init__(self, n: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())
        self.input_spec = InputSpec(ndim=2)

    def call(self, inputs: Any) -> Any:
        return arrays.tile(arrays.expand_dims(inputs, 1), [1, self.n, 1])


class _Spatial(Standard):
    """A layer with one setting per spatial axis. In one dimension it has no data format."""

    def __init__(self, rank: int, data_format: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rank = rank
        self.data_format = "channels_last"
        self.input_spec = InputSpec(ndim=rank + 2)
        if rank > 1:
            self._configure({"data_format": spatial.normalize_data_format(data_format)})

    def _margins(self, value: Any, name: str) -> Any:
        """(before, after) for each axis; in one dimension, just that pair."""
        if self.rank == 1:
            return spatial.normalize_tuple(value, 2, name)
        per_axis = list(value) if np.iterable(value) else [value] * self.rank
        if len(per_axis) != self.rank:
            raise ValueError(f"`{name}` must be an integer or have {self.rank} entries, got {value!r}")
        return tuple(spatial.normalize_tuple(entry, 2, name) for entry in per_axis)

    def _per_axis(self, setting: Any, other: Any) -> list[Any]:
        return spatial.in_layout(self.data_format, other, [setting] if self.rank == 1 else setting, other)


class _ZeroPadding(_Spatial):
    def __init__(self, rank: int, padding: Any, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(rank, data_format, **kwargs)
        self._configure({"padding": self._margins(padding, "padding")})

    def call(self, inputs: Any) -> Any:
        return arrays.pad(inputs, self._per_axis(self.padding, (0, 0)))


@keras_layer
class ZeroPadding1D(_ZeroPadding):
    def __init__(self, padding: Any = 1, **kwargs: Any) -> None:
        super().__init__(1, padding, **kwargs)


@keras_layer
class ZeroPadding2D(_ZeroPadding):
    def __init__(self, padding: Any = (1, 1), data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(2, padding, data_format, **kwargs)


@keras_layer
class ZeroPadding3D(_ZeroPadding):
    def __init__(self, padding: Any = (1, 1, 1), data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(3, padding, data_format, **kwargs)


class _Cropping(_Spatial):
    def __init__(self, rank: int, cropping: Any, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(rank, data_format, **kwargs)
        self._configure({"cropping": self._margins(cropping, "cropping")})

    def call(self, inputs: Any) -> Any:
        return inputs[
            tuple(slice(start or None, -end or None) for start, end in self._per_axis(self.cropping, (0, 0)))
        ]


@keras_layer
class Cropping1D(_Cropping):
    def __init__(self, cropping: Any = (1, 1), **kwargs: Any) -> None:
        super().__init__(1, cropping, **kwargs)


@keras_layer
class Cropping2D(_Cropping):
    def __init__(self, cropping: Any = ((0, 0), (0, 0)), data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(2, cropping, data_format, **kwargs)


@keras_layer
class Cropping3D(_Cropping):
    def __init__(
        self, cropping: Any = ((1, 1), (1, 1), (1, 1)), data_format: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(3, cropping, data_format, **kwargs)


def repeat_along(x: Any, factors: Sequence[int]) -> Tensor:
    """Repeat every element `factors[axis]` times along each axis."""
    sizes = arrays.sizes_of(x)
    spread = arrays.reshape(x, [n for size in sizes for n in (size, 1)])
    tiled = arrays.tile(spread, [n for factor in factors for n in (1, factor)])
    y = arrays.reshape(tiled, [size * factor for size, factor in zip(sizes, factors)])
    y.set_shape([size * factor for size, factor in zip(x.shape, factors)])
    return y


class _UpSampling(_Spatial):
    def __init__(self, rank: int, size: Any, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(rank, data_format, **kwargs)
        self._configure({"size": int(size) if rank == 1 else spatial.normalize_tuple(size, rank, "size")})

    def call(self, inputs: Any) -> Any:
        return repeat_along(inputs, self._per_axis(self.size, 1))


@keras_layer
class UpSampling1D(_UpSampling):
    def __init__(self, size: Any = 2, **kwargs: Any) -> None:
        super().__init__(1, size, **kwargs)


@keras_layer
class UpSampling2D(_UpSampling):
    def __init__(
        self, size: Any = (2, 2), data_format: Any = None, interpolation: str = "nearest", **kwargs: Any
    ) -> None:
        super().__init__(2, size, data_format, **kwargs)
        if interpolation not in ("nearest", "bilinear"):
            raise ValueError(f"`interpolation` must be 'nearest' or 'bilinear', got {interpolation!r}")
        self._configure({"interpolation": interpolation})

    def call(self, inputs: Any) -> Any:
        if self.interpolation == "nearest":
            return super().call(inputs)
        first = self.data_format == "channels_first"
        x = arrays.transpose(inputs, [0, 2, 3, 1]) if first else inputs
        _, height, width, _ = arrays.sizes_of(x)
        y = raw.ResizeBilinear(x, [height * self.size[0], width * self.size[1]], half_pixel_centers=True)
        return arrays.transpose(y, [0, 3, 1, 2]) if first else y


@keras_layer
class UpSampling3D(_UpSampling):
    def __init__(self, size: Any = (2, 2, 2), data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(3, size, data_format, **kwargs)
