"""`tf.bitwise`, `tf.bitcast` and simulated quantization."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.dtypes import as_dtype
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.tensors.arithmetic import binary

bitwise_and = binary("BitwiseAnd", "bitwise.bitwise_and", doc="The bits that are set in both integers.")
bitwise_or = binary("BitwiseOr", "bitwise.bitwise_or", doc="The bits that are set in either integer.")
bitwise_xor = binary("BitwiseXor", "bitwise.bitwise_xor", doc="The bits that are set in just one integer.")
left_shift = binary("LeftShift", "bitwise.left_shift", doc="`x << y` for each pair of integers.")
right_shift = binary("RightShift", "bitwise.right_shift", doc="`x >> y` for each pair of integers.")


@export("bitwise.invert")
def invert(x: Any, name: str | None = None) -> Tensor:
    return raw.Invert(x, name=name)


@export("bitcast")
def bitcast(input: Any, type: Any, name: str | None = None) -> Tensor:
    return raw.Bitcast(input, type=as_dtype(type), name=name)


@export("fake_quant_with_min_max_args")
def fake_quant_with_min_max_args(
    inputs: Any,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    attrs = dict(min=float(min), max=float(max), num_bits=num_bits, narrow_range=narrow_range)
    return raw.FakeQuantWithMinMaxArgs(inputs, name=name, **attrs)


@export("fake_quant_with_min_max_args_gradient")
def fake_quant_with_min_max_args_gradient(
    gradients: Any,
    inputs: Any,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    attrs = dict(min=float(min), max=float(max), num_bits=num_bits, narrow_range=narrow_range)
    return raw.FakeQuantWithMinMaxArgsGradient(gradients, inputs, name=name, **attrs)


def _with_tensor_range(kind: str, public: str) -> Callable[..., Tensor]:
    """Export a quantizer whose range is given by tensors, and its gradient."""

    def forward(
        inputs: Any,
        min: Any,
        max: Any,
        num_bits: int = 8,
        narrow_range: bool = False,
        name: str | None = None,
    ) -> Tensor:
        return getattr(raw, kind)(inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name)

    def backward(
        gradients: Any,
        inputs: Any,
        min: Any,
        max: Any,
        num_bits: int = 8,
        narrow_range: bool = False,
        name: str | None = None,
    ) -> tuple[Tensor, ...]:
        build = getattr(raw, f"{kind}Gradient")
        return tuple(
            build(gradients, inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name)
        )

    export_as(f"{public}_gradient", backward)
    return export_as(public, forward)


fake_quant_with_min_max_vars = _with_tensor_range("FakeQuantWithMinMaxVars", "fake_quant_with_min_max_vars")
fake_quant_with_min_max_vars_per_channel = _with_tensor_range(
    "FakeQuantWithMinMaxVarsPerChannel", "fake_quant_with_min_max_vars_per_channel"
)


@export("quantization.quantize_and_dequantize")
def quantize_and_dequantize(
    input: Any,
    input_min: Any,
    input_max: Any,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    round_mode: str = "HALF_TO_EVEN",
    name: str | None = None,
    narrow_range: bool = False,
) -> Tensor:
    flags = dict(signed_input=signed_input, range_given=range_given, narrow_range=narrow_range)
    return raw.QuantizeAndDequantizeV2(
        input, input_min, input_max, num_bits=num_bits, round_mode=round_mode, name=name, **flags
    )


@export("dequantize")
def dequantize(
    input: Any, min_range: Any, max_range: Any, mode: str = "MIN_COMBINED", name: str | None = None
) -> Tensor:
    with name_scope(name, "Dequantize", [input]) as scope:
        ends = [convert_to_tensor(end, dtypes.float32) for end in (min_range, max_range)]
        return raw.Dequantize(input, *ends, mode=mode, name=scope)


class QuantizeV2(NamedTuple):
    output: Tensor
    output_min: Tensor
    output_max: Tensor


@export("quantization.quantize")
def quantize(
    input: Any,
    min_range: Any,
    max_range: Any,
    T: Any,
    mode: str = "MIN_COMBINED",
    round_mode: str = "HALF_AWAY_FROM_ZERO",
    name: str | None = None,
) -> QuantizeV2:
    with name_scope(name, "QuantizeV2", [input]) as scope:
        inputs = [convert_to_tensor(x, dtypes.float32) for x in (input, min_range, max_range)]
        return QuantizeV2(
            *raw.QuantizeV2(*inputs, T=as_dtype(T), mode=mode, round_mode=round_mode, name=scope)
        )


@export("quantize_v2")
def quantize_v2(
    input: Any,
    min_range: Any,
    max_range: Any,
    T: Any,
    mode: str = "MIN_COMBINED",
    name: str | None = None,
    round_mode: str = "HALF_AWAY_FROM_ZERO",
) -> QuantizeV2:
    return quantize(input, min_range, max_range, T, mode, round_mode, name)
