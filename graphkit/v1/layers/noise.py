"""Layers that are random while training, and pass their input on otherwise."""

from __future__ import annotations

from typing import Any

from graphkit.graph.convert import is_symbolic
from graphkit.graph.graph import unit
from graphkit.graph.tensor import Tensor
from graphkit.v1.layers import backend, config, spatial
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer, same_shape
from graphkit.v1.nn.dropout import dropout
from graphkit.v1.tensors import arrays, random


class _Noise(Standard):
    compute_output_shape = same_shape

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_masking = True

    def _noisy(self, inputs: Any) -> Tensor:
        raise NotImplementedError

    def call(self, inputs: Any, training: Any = None) -> Any:
        return backend.in_train_phase(lambda: self._noisy(inputs), lambda: arrays.identity(inputs), training)


@keras_layer
class Dropout(_Noise):
    def __init__(self, rate: Any, noise_shape: Any = None, seed: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def _get_noise_shape(self, inputs: Any) -> Any:
        if self.noise_shape is None or is_symbolic(self.noise_shape):
            return self.noise_shape
        sizes = arrays.shape(inputs)
        return [sizes[axis] if size is None else size for axis, size in enumerate(self.noise_shape)]

    def _noisy(self, inputs: Any) -> Tensor:
        return dropout(inputs, noise_shape=self._get_noise_shape(inputs), seed=self.seed, rate=self.rate)


class _SpatialDropout(Dropout):
    """Drops whole channels."""

    def __init__(self, rank: int, rate: Any, data_format: Any, **kwargs: Any) -> None:
        super().__init__(rate, **kwargs)
        self.rank = rank
        self.data_format = spatial.normalize_data_format(data_format)
        self.input_spec = InputSpec(ndim=rank + 2)
        if self.data_format != config.image_data_format() and rank > 1:
            self._config_keys += ("data_format",)

    def _get_noise_shape(self, inputs: Any) -> Any:
        sizes = arrays.sizes_of(inputs)
        return spatial.in_layout(
            self.data_format, sizes[0], [1] * self.rank, sizes[spatial.channel_axis(self.data_format)]
        )


@keras_layer
class SpatialDropout1D(_SpatialDropout):
    def __init__(self, rate: Any, **kwargs: Any) -> None:
        super().__init__(1, rate, "channels_last", **kwargs)


@keras_layer
class SpatialDropout2D(_SpatialDropout):
    def __init__(self, rate: Any, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(2, rate, data_format, **kwargs)


@keras_layer
class SpatialDropout3D(_SpatialDropout):
    def __init__(self, rate: Any, data_format: Any = None, **kwargs: Any) -> None:
        super().__init__(3, rate, data_format, **kwargs)


@keras_layer
class GaussianNoise(_Noise):
    def __init__(self, stddev: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def _noisy(self, inputs: Any) -> Tensor:
        return inputs + random.random_normal(arrays.shape(inputs), 0.0, self.stddev, inputs.dtype)


@keras_layer
class GaussianDropout(_Noise):
    def __init__(self, rate: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())

    def _noisy(self, inputs: Any) -> Tensor:
        if not 0 < self.rate < 1:
            return arrays.identity(inputs)
        stddev = (self.rate / (1 - self.rate)) ** 0.5
        with unit("dropout", [inputs]):
            return inputs * random.random_normal(arrays.shape(inputs), 1.0, stddev, inputs.dtype)


@keras_layer
class AlphaDropout(_Noise):
    """Sets units to SELU's lower limit, and rescales so that mean and variance are kept."""

    _LIMIT = -1.7580993408473766

    def __init__(self, rate: Any, noise_shape: Any = None, seed: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure({"rate": rate})
        self.noise_shape = noise_shape
        self.seed = seed

    def _noisy(self, inputs: Any) -> Tensor:
        if not 0 < self.rate < 1:
            return arrays.identity(inputs)
        with unit("dropout", [inputs]):
            draws = random.random_uniform(self.noise_shape or arrays.shape(inputs), seed=self.seed)
            kept = arrays.cast(draws >= self.rate, inputs.dtype)
            scale = ((1 - self.rate) * (1 + self.rate * self._LIMIT**2)) ** -0.5
            return scale * (inputs * kept + self._LIMIT * (1 - kept)) - scale * self._LIMIT * self.rate
