"""`Normalization` and `Rescaling`, from later versions of Keras."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from graphkit.graph import dtypes, nest
from graphkit.graph.convert import constant, is_symbolic
from graphkit.graph.errors import OutOfRangeError
from graphkit.graph.graph import executing_eagerly, init_scope, name_scope
from graphkit.graph.shapes import TensorShape
from graphkit.v1.api import export
from graphkit.v1.layers import backend, config
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.normalization import positive_axes
from graphkit.v1.layers.standard import Standard, keras_layer, known_size, same_shape
from graphkit.v1.tensors import arithmetic, arrays, math

T = TypeVar("T", bound=type)


def _preprocessing_layer(kind: T) -> T:
    return export(f"keras.layers.experimental.preprocessing.{kind.__name__}")(keras_layer(kind))


@_preprocessing_layer
class Rescaling(Standard):
    compute_output_shape = same_shape

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(dtype=kwargs.pop("dtype", None) or config.floatx(), **kwargs)
        self._configure({"scale": np.asarray(scale).tolist(), "offset": np.asarray(offset).tolist()})
        self.supports_masking = True

    def call(self, inputs: Any) -> Any:
        return arrays.cast(inputs, self.dtype) * self.scale + self.offset


def _batches(data: Any, batch_size: int | None) -> Iterator[Any]:
    """The batches of an array, a tensor, a dataset or any other iterable of batches."""
    if hasattr(data, "make_initializable_iterator") and not executing_eagerly():
        iterator = data.make_initializable_iterator()
        batch, session = iterator.get_next(), backend.get_session()
        session.run(iterator.initializer)
        with contextlib.suppress(OutOfRangeError):
            while True:
                yield session.run(batch)
    elif is_symbolic(data) or isinstance(data, (list, tuple)) or hasattr(data, "__array__"):
        rows = np.atleast_1d(backend.get_value(data))
        step = batch_size or max(1, 2**20 // max(1, rows[:1].size))
        yield from (rows[start : start + step] for start in range(0, len(rows), step))
    elif hasattr(data, "on_epoch_end"):  # A keras.utils.Sequence, which may iterate for ever.
        yield from (data[index] for index in range(len(data)))
    else:
        yield from data


@_preprocessing_layer
class Normalization(Standard):
    """Centres and scales features by statistics that `adapt` finds, or by the given `mean` and `variance`.

    The adapted statistics are variables, which every kind of checkpoint holds.
    """

    compute_output_shape = same_shape

    def __init__(
        self, axis: Any = -1, mean: Any = None, variance: Any = None, invert: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(dtype=kwargs.pop("dtype", None) or config.floatx(), **kwargs)
        if (mean is None) != (variance is None):
            raise ValueError("Give Normalization both `mean` and `variance`, or neither.")
        self._configure({"axis": () if axis is None else tuple(nest.flatten(axis)), "invert": invert})
        self.input_mean, self.input_variance = (np.asarray(value).tolist() for value in (mean, variance))
        self.supports_masking = True

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "mean": self.input_mean, "variance": self.input_variance}

    def build(self, input_shape: Any) -> None:
        rank = TensorShape(input_shape).rank
        sizes = {
            axis: known_size(self, input_shape, axis) for axis in sorted(positive_axes(self.axis, rank, self))
        }
        self._kept = sizes
        self._rank = rank
        shape = list(sizes.values())
        self.input_spec = InputSpec(ndim=rank, axes=sizes) if sizes else None
        if self.input_mean is None:
            self.mean = self.add_weight("mean", shape, initializer="zeros", trainable=False)
            self.variance = self.add_weight("variance", shape, initializer="ones", trainable=False)
            self.count = self.add_weight("count", (), dtypes.int64, initializer="zeros", trainable=False)
        else:
            self.mean, self.variance = (
                np.broadcast_to(
                    np.squeeze(value) if np.size(value) == 1 else np.reshape(value, shape), shape
                ).astype(self.dtype)
                for value in (self.input_mean, self.input_variance)
            )
        self.built = True

    def call(self, inputs: Any) -> Any:
        x = arrays.cast(inputs, self.dtype)
        shape = [self._kept.get(axis, 1) for axis in range(self._rank)] if self._kept else []
        mean = arrays.reshape(self.mean, shape)
        stddev = arithmetic.maximum(math.sqrt(arrays.reshape(self.variance, shape)), config.epsilon())
        outputs = x * stddev + mean if self.invert else (x - mean) / stddev
        if self.input_mean is None and not outputs.is_eager:
            outputs.graph.before_first_run[outputs.op] = self._warn_unless_adapted
        return outputs

    def _warn_unless_adapted(self, session: Any) -> None:
        count, mean, variance = session.run([self.count, self.mean, self.variance])
        if not count and not np.any(mean) and np.all(variance == 1):
            warnings.warn(
                f"The Normalization layer {self.name} is used before it was adapted or restored, so it "
                "changes nothing. Call its adapt(data) first, or load its weights.",
                stacklevel=2,
            )

    def adapt(self, data: Any, batch_size: int | None = None, steps: int | None = None) -> None:
        """Set the statistics to those of `data`. They also become the variables' initial values."""
        if self.input_mean is not None:
            raise ValueError(f"Layer {self.name} was given its mean and variance, so it cannot be adapted.")
        count, mean, squares = 0, 0.0, 0.0
        for batch in itertools.islice(_batches(data, batch_size), steps):
            values = self._features(batch)
            if len(values):
                # Moments about each batch's own mean stay exact when the mean dwarfs the spread.
                centre, total = values.mean(0), count + len(values)
                squares += np.square(values - centre).sum(0) + np.square(centre - mean) * (
                    count * len(values) / total
                )
                mean, count = mean + (centre - mean) * (len(values) / total), total
        if not count:
            raise ValueError(f"Layer {self.name} cannot adapt to data that has no rows.")
        if not np.all(np.isfinite(squares)):
            raise ValueError(f"Layer {self.name} cannot adapt to data that holds NaN or infinity.")
        found = [(self.mean, mean), (self.variance, squares / count), (self.count, count)]
        with self.mean.graph.as_default(), init_scope():
            for variable, value in found:
                if variable.initializer is not None:
                    variable.initializer._update_input(1, constant(value, variable.dtype.base_dtype))
        backend.batch_set_value(found)

    def _features(self, batch: Any) -> np.ndarray:
        """A batch in float64, with one leading axis for all that is averaged over. Builds the layer."""
        values = np.asarray(batch[0] if isinstance(batch, tuple) else batch, np.float64)
        declared = getattr(self, "_batch_input_shape", None)
        rank = self._rank if self.built else len(declared or values.shape)
        if values.ndim == 1 and self.axis and (rank == 2 or not (self.built or declared)):
            values = values[:, None]  # A column of one feature.
        if not self.built:
            with name_scope(self.name):
                self.build(TensorShape([None, *values.shape[1:]]))
        if self._kept and (
            values.ndim != self._rank or any(values.shape[axis] != size for axis, size in self._kept.items())
        ):
            raise ValueError(
                f"Layer {self.name} needs batches of rank {self._rank} with sizes {self._kept} by axis, "
                f"but got one of shape {values.shape}."
            )
        values = np.moveaxis(values, list(self._kept), range(-len(self._kept), 0))
        return values.reshape(-1, *self._kept.values())
