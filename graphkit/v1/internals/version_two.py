"""The functions of `tf.compat.v2` that are TF1's with other parameters."""

from __future__ import annotations

import functools
import inspect
from inspect import Parameter, Signature
from typing import Any

from graphkit.v1 import names, namespace
from graphkit.v1.api import export, export_family

_CHECK = "message summarize name"
_CONVOLUTION = "data_format dilations name"
_SAMPLING = (
    "weights biases labels inputs num_sampled num_classes num_true sampled_values remove_accidental_hits"
)
# Each function's parameters in order. `new:old` is one that TF1 calls otherwise. Defaults are TF1's.
_PARAMETERS = {
    **{
        f"debugging.assert_{name}": f"x y {_CHECK}"
        for name in "equal greater greater_equal less less_equal".split()
    },
    **{
        f"debugging.assert_{name}": f"x {_CHECK}"
        for name in "negative non_negative non_positive positive".split()
    },
    "debugging.assert_all_finite": "x message name",
    "debugging.assert_integer": "x message name",
    "debugging.assert_near": f"x y rtol atol {_CHECK}",
    "debugging.assert_none_equal": "x y summarize message name",
    "debugging.assert_rank": "x rank message name",
    "debugging.assert_rank_at_least": "x rank message name",
    "debugging.assert_rank_in": "x ranks message name",
    "debugging.assert_scalar": "tensor message name",
    "debugging.assert_type": "tensor tf_type message name",
    "boolean_mask": "tensor mask axis name",
    "case": "pred_fn_pairs default exclusive strict name",
    "cond": "pred true_fn false_fn name",
    "constant": "value dtype shape name",
    "convert_to_tensor": "value dtype dtype_hint:preferred_dtype name",
    "device": "device_name:device_name_or_function",
    "expand_dims": "input axis name",
    "gather": "params indices validate_indices axis batch_dims name",
    "gather_nd": "params indices batch_dims name",
    "gradients": "ys xs grad_ys name gate_gradients aggregation_method stop_gradients unconnected_gradients",
    "hessians": "ys xs gate_gradients aggregation_method name",
    "ones_like": "input:tensor dtype name",
    "pad": "tensor paddings mode constant_values name",
    "reverse_sequence": "input seq_lengths seq_axis batch_axis name",
    "scalar_mul": "scalar x name",
    "shape": "input out_type name",
    "size": "input out_type name",
    "squeeze": "input axis name",
    "transpose": "a perm conjugate name",
    "tuple": "tensors control_inputs name",
    "while_loop": "cond body loop_vars shape_invariants parallel_iterations back_prop swap_memory "
    "maximum_iterations name",
    "zeros_like": "input:tensor dtype name",
    "io.decode_csv": "records record_defaults field_delim use_quote_delim na_value select_cols name",
    "io.parse_example": "serialized features example_names name",
    "io.parse_single_example": "serialized features example_names name",
    "math.bincount": "arr weights minlength maxlength dtype",
    "math.confusion_matrix": "labels predictions num_classes weights dtype name",
    "nn.conv1d": f"input:value filters stride padding {_CONVOLUTION}",
    "nn.conv2d": f"input filters:filter strides padding {_CONVOLUTION}",
    "nn.conv2d_transpose": f"input:value filters:filter output_shape strides padding {_CONVOLUTION}",
    "nn.conv3d": f"input filters:filter strides padding {_CONVOLUTION}",
    "nn.crelu": "features axis name",
    "nn.depth_to_space": "input block_size data_format name",
    "nn.depthwise_conv2d": "input filter strides padding data_format dilations:rate name",
    "nn.dropout": "x rate noise_shape seed name",
    "nn.embedding_lookup": "params ids max_norm name",
    "nn.in_top_k": "targets predictions k name",
    "nn.l2_normalize": "x axis epsilon name",
    "nn.log_softmax": "logits axis name",
    "nn.moments": "x axes shift keepdims:keep_dims name",
    "nn.nce_loss": f"{_SAMPLING} name",
    "nn.sampled_softmax_loss": f"{_SAMPLING} seed name",
    "nn.separable_conv2d": "input depthwise_filter pointwise_filter strides padding "
    "data_format dilations:rate name",
    "nn.sigmoid_cross_entropy_with_logits": "labels logits name",
    "nn.softmax": "logits axis name",
    "nn.space_to_depth": "input block_size data_format name",
    "nn.sparse_softmax_cross_entropy_with_logits": "labels logits name",
    "nn.weighted_cross_entropy_with_logits": "labels logits pos_weight name",
    "nn.weighted_moments": "x axes frequency_weights keepdims:keep_dims name",
    "random.poisson": "shape lam dtype seed name",
    "strings.length": "input unit name",
    "strings.reduce_join": "inputs axis keepdims:keep_dims separator name",
    "strings.substr": "input pos len unit name",
    "strings.to_number": "input:string_tensor out_type name",
}
# What TF2 settles that TF1 leaves to the caller.
_FIXED: dict[str, dict[str, Any]] = {
    "while_loop": {"return_same_structure": True},
    **dict.fromkeys(
        ["nn.embedding_lookup", "nn.nce_loss", "nn.sampled_softmax_loss"], {"partition_strategy": "div"}
    ),
}
_SAME = {
    "batch_to_space": "batch_to_space_nd",
    "space_to_batch": "space_to_batch_nd",
    "nn.avg_pool2d": "nn.avg_pool_v2",
    "nn.softmax_cross_entropy_with_logits": "nn.softmax_cross_entropy_with_logits_v2",
    **{
        name: name
        for name in "DeviceSpec name_scope constant_initializer ones_initializer zeros_initializer".split()
    },
}


@export("compat.v2.image.ResizeMethod")
class ResizeMethod:
    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


@functools.cache
def _function(name: str) -> Any:
    old = namespace.implementation(_SAME.get(name, name))
    if old is namespace.ABSENT or name in _SAME:
        return None if old is namespace.ABSENT else old
    spelled = {word.partition(":")[0]: word.rpartition(":")[2] for word in _PARAMETERS[name].split()}
    known = inspect.signature(old).parameters
    signature = Signature(
        [
            Parameter(
                new, Parameter.POSITIONAL_OR_KEYWORD, default=known[key].default if key in known else None
            )
            for new, key in spelled.items()
        ],
        __validate_parameters__=False,
    )

    def function(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind_partial(*args, **kwargs).arguments
        return old(
            **{
                spelled[key]: value for key, value in given.items() if value is not None or key != "dilations"
            },
            **_FIXED.get(name, {}),
        )

    vars(function)["__signature__"] = signature
    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    return function


_BY_GROUP = {names.group(names.canonical(f"compat.v2.{name}")): name for name in (*_PARAMETERS, *_SAME)}


@export_family
def _find(path: str) -> Any:
    name = _BY_GROUP.get(names.group(path))
    return None if name is None else _function(name)
