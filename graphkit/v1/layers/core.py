"""Dense, and the layers that only apply a function, a mask or a penalty."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.composite import SparseTensor
from graphkit.graph.errors import user_line
from graphkit.graph.shapes import TensorShape
from graphkit.graph.tensor import Tensor
from graphkit.v1.layers import config, regularizers
from graphkit.v1.layers.input_spec import InputSpec
from graphkit.v1.layers.standard import Standard, keras_layer, known_size, same_shape
from graphkit.v1.nn.activations import bias_add
from graphkit.v1.tensors import arithmetic, arrays, linalg, reductions
from graphkit.v1.tensors.sparse_math import sparse_tensor_dense_matmul


def dot(x: Any, kernel: Any) -> Tensor:
    """The product of the last axis of `x` with a matrix."""
    if isinstance(x, SparseTensor):
        return sparse_tensor_dense_matmul(x, kernel)
    rank = x.shape.rank
    if rank == 2:
        return linalg.matmul(x, kernel)
    y = linalg.tensordot(x, kernel, [[rank - 1], [0]])
    y.set_shape(x.shape[:-1].concatenate(kernel.get_shape()[-1:]))
    return y


@keras_layer
class Dense(Standard):
    """`activation(inputs @ kernel + bias)` on the last axis. The weights are made at the first call."""

    _is_traced = True

    def __init__(
        self,
        units: int,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        **kwargs: Any,
    ) -> None:
        if "input_dim" in kwargs:
            kwargs.setdefault("input_shape", (kwargs.pop("input_dim"),))
        super().__init__(**kwargs)
        self._configure(locals(), units=int(units))
        self.supports_masking = True
        self.input_spec = InputSpec(min_ndim=2)

    def build(self, input_shape: Any) -> None:
        dtype = dtypes.as_dtype(self.dtype or config.floatx())
        if not (dtype.is_floating or dtype.is_complex):
            raise TypeError(
                f"Layer {self.name} needs floating-point inputs, but got {dtype.name}; use tf.cast (at "
                f"{user_line()})"
            )
        width = known_size(self, input_shape, -1)
        self.input_spec = InputSpec(min_ndim=2, axes={-1: width})
        self.kernel = self._weight("kernel", [width, self.units])
        self.bias = self._weight("bias", [self.units]) if self.use_bias else None
        self.built = True

    def call(self, inputs: Any) -> Any:
        outputs = dot(arrays.cast(inputs, self.kernel.dtype.base_dtype), self.kernel)
        if self.use_bias:
            outputs = bias_add(outputs, self.bias)
        return outputs if self.activation is None else self.activation(outputs)

    def compute_output_shape(self, input_shape: Any) -> Any:
        shape = TensorShape(input_shape).with_rank_at_least(2)
        known_size(self, shape, -1)
        return shape[:-1].concatenate(self.units)


@keras_layer
class Activation(Standard):
    """Applies an activation function, given by name or as a callable."""

    compute_output_shape = same_shape

    def __init__(self, activation: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())
        self.supports_masking = True

    def call(self, inputs: Any) -> Any:
        return self.activation(inputs)


@keras_layer
class ActivityRegularization(Standard):
    compute_output_shape = same_shape

    def __init__(self, l1: float = 0.0, l2: float = 0.0, **kwargs: Any) -> None:
        super().__init__(activity_regularizer=regularizers.L1L2(l1, l2), **kwargs)
        self._configure(locals())
        self.supports_masking = True


@keras_layer
class Masking(Standard):
    """Masks the time steps whose features all equal `mask_value`."""

    compute_output_shape = same_shape

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configure(locals())
        self.supports_masking = True

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return reductions.reduce_any(arithmetic.not_equal(inputs, self.mask_value), -1)

    def call(self, inputs: Any) -> Any:
        return inputs * arrays.cast(arrays.expand_dims(self.compute_mask(inputs), -1), inputs.dtype)
