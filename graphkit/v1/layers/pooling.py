"""Pooling layers, over windows and over all of space."""

from __future__ import annotations

from typing import Any

from graphkit.v1.layers import spatial
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer
from graphkit.v1.nn import pooling as nn
from graphkit.v1.tensors import arrays, reductions


class _Pooling(Standard):
    rank: int
    averages: bool
    _is_traced = True

    def __init__(self, pool_size: Any, strides: Any, padding: Any, data_format: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(
            {},
            pool_size=spatial.normalize_tuple(pool_size, self.rank, "pool_size"),
            strides=spatial.normalize_tuple(pool_size if strides is None else strides, self.rank, "strides"),
            padding=spatial.normalize_padding(padding),
            data_format=spatial.normalize_data_format(data_format),
        )
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Any) -> Any:
        window, strides = self.pool_size, self.strides
        added = spatial.space_axes(self.data_format, 2)[1]
        if self.rank == 1:
            inputs, window, strides = arrays.expand_dims(inputs, added), (*window, 1), (*strides, 1)
        pools = (nn.max_pool3d, nn.avg_pool3d) if self.rank == 3 else (nn.max_pool, nn.avg_pool)
        outputs = pools[self.averages](
            inputs,
            spatial.in_layout(self.data_format, 1, window, 1),
            spatial.in_layout(self.data_format, 1, strides, 1),
            self.padding.upper(),
            spatial.convert_data_format(self.data_format, len(window) + 2),
        )
        return arrays.squeeze(outputs, [added]) if self.rank == 1 else outputs


class _GlobalPooling(Standard):
    rank: int
    averages: bool

    def __init__(self, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals(), data_format=spatial.normalize_data_format(data_format))
        self.input_spec = InputSpec(ndim=self.rank + 2)

    def call(self, inputs: Any) -> Any:
        reduce = reductions.reduce_mean if self.averages else reductions.reduce_max
        return reduce(inputs, spatial.space_axes(self.data_format, self.rank))


@keras_layer
class MaxPooling1D(_Pooling):
    rank, averages = 1, False

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str = "channels_last",
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, data_format, **kwargs)


@keras_layer
class MaxPooling2D(_Pooling):
    """The maximum of each window of an image. `strides` defaults to `pool_size`."""

    rank, averages = 2, False

    def __init__(
        self,
        pool_size: Any = (2, 2),
        strides: Any = None,
        padding: str = "valid",
        data_format: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, data_format, **kwargs)


@keras_layer
class MaxPooling3D(_Pooling):
    rank, averages = 3, False

    def __init__(
        self,
        pool_size: Any = (2, 2, 2),
        strides: Any = None,
        padding: str = "valid",
        data_format: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, data_format, **kwargs)


@keras_layer
class AveragePooling1D(_Pooling):
    rank, averages = 1, True

    def __init__(
        self,
        pool_size: Any = 2,
        strides: Any = None,
        padding: str = "valid",
        data_format: str = "channels_last",
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, data_format, **kwargs)


@keras_layer
class AveragePooling2D(_Pooling):
    rank, averages = 2, True

    def __init__(
        self,
        pool_size: Any = (2, 2),
        strides: Any = None,
        padding: str = "valid",
        data_format: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, data_format, **kwargs)


@keras_layer
class AveragePooling3D(_Pooling):
    rank, averages = 3, True

    def __init__(
        self,
        pool_size: Any = (2, 2, 2),
        strides: Any = None,
        padding: str = "valid",
        data_format: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, data_format, **kwargs)


@keras_layer
class GlobalMaxPooling2D(_GlobalPooling):
    rank, averages = 2, False


@keras_layer
class GlobalMaxPooling3D(_GlobalPooling):
    rank, averages = 3, False


@keras_layer
class GlobalAveragePooling2D(_GlobalPooling):
    """The mean of each channel over an image's height and width."""

    rank, averages = 2, True


@keras_layer
class GlobalAveragePooling3D(_GlobalPooling):
    rank, averages = 3, True


@keras_layer
class GlobalMaxPooling1D(_GlobalPooling):
    rank, averages = 1, False

    def __init__(self, data_format: str = "channels_last", **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)


@keras_layer
class GlobalAveragePooling1D(_GlobalPooling):
    """The mean over the time steps that are not masked."""

    rank, averages = 1, True

    def __init__(self, data_format: str = "channels_last", **kwargs: Any) -> None:
        super().__init__(data_format, **kwargs)
        self.supports_masking = True

    def call(self, inputs: Any, mask: Any = None) -> Any:
        if mask is None:
            return super().call(inputs)
        time = spatial.space_axes(self.data_format, 1)
        weights = arrays.expand_dims(arrays.cast(mask, inputs.dtype), spatial.channel_axis(self.data_format))
        return reductions.reduce_sum(inputs * weights, time) / reductions.reduce_sum(weights, time)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return None
