"""The functions of `tf.compat.v2` that are TF1's with other parameters."""

from __future__ import annotations

import ast
import functools
import inspect
from inspect import Parameter, Signature
from typing import Any

from graphkit.v1 import names, namespace
from graphkit.v1.api import export_family

_CHECK = "message summarize name"
_SAMPLING = (
    "weights biases labels inputs num_sampled num_classes | num_true sampled_values remove_accidental_hits"
)
_TRANSPOSED = "input:value filters:filter output_shape strides | padding data_format dilations name"
# Each function's parameters in order, with the optional ones after `|`. `new:old` is one that TF1 calls
# otherwise. Defaults are TF1's, unless `=` gives one.
_PARAMETERS = {
    **{
        f"debugging.assert_{name}": f"x y | {_CHECK}"
        for name in "equal greater greater_equal less less_equal".split()
    },
    **{
        f"debugging.assert_{name}": f"x | {_CHECK}"
        for name in "negative non_negative non_positive positive".split()
    },
    "debugging.assert_all_finite": "x message | name",
    "debugging.assert_integer": "x | message name",
    "debugging.assert_near": f"x y | rtol atol {_CHECK}",
    "debugging.assert_none_equal": "x y | summarize message name",
    "debugging.assert_rank": "x rank | message name",
    "debugging.assert_rank_at_least": "x rank | message name",
    "debugging.assert_rank_in": "x ranks | message name",
    "debugging.assert_scalar": "tensor | message name",
    "debugging.assert_type": "tensor tf_type | message name",
    "boolean_mask": "tensor mask | axis name",
    "cond": "pred | true_fn false_fn name",
    "convert_to_tensor": "value | dtype dtype_hint:preferred_dtype name",
    "expand_dims": "input axis | name",
    "gather": "params indices | validate_indices axis batch_dims name",
    "gather_nd": "params indices | batch_dims name",
    "gradients": "ys xs | grad_ys name gate_gradients aggregation_method stop_gradients "
    "unconnected_gradients",
    "hessians": "ys xs | gate_gradients aggregation_method name",
    "ones_like": "input:tensor | dtype name",
    "pad": "tensor paddings | mode constant_values name",
    "reverse_sequence": "input seq_lengths | seq_axis batch_axis name",
    "shape": "input | out_type name",
    "size": "input | out_type name",
    "squeeze": "input | axis name",
    "transpose": "a | perm conjugate name",
    "tuple": "tensors | control_inputs name",
    "while_loop": "cond body loop_vars | shape_invariants parallel_iterations back_prop swap_memory "
    "maximum_iterations name",
    "zeros_like": "input:tensor | dtype name",
    "feature_column.categorical_column_with_vocabulary_file": "key vocabulary_file | vocabulary_size dtype "
    "default_value num_oov_buckets",
    "image.crop_and_resize": "image boxes box_indices crop_size | method extrapolation_value name",
    "image.draw_bounding_boxes": "images boxes colors | name",
    "io.decode_csv": "records record_defaults | field_delim use_quote_delim na_value select_cols name",
    "io.parse_example": "serialized features | example_names name",
    "io.parse_single_example": "serialized features | example_names name",
    "io.serialize_many_sparse": "sp_input | out_type name",
    "io.serialize_sparse": "sp_input | out_type name",
    "math.confusion_matrix": "labels predictions | num_classes weights dtype name",
    "nn.avg_pool2d": "input:value ksize strides padding | data_format name",
    "nn.batch_norm_with_global_normalization": "input:t mean:m variance:v beta gamma variance_epsilon "
    "scale_after_normalization | name",
    "nn.conv1d": "input:value filters stride padding | data_format='NWC' dilations name",
    "nn.conv2d": "input filters:filter strides padding | data_format dilations=None name",
    "nn.conv2d_transpose": _TRANSPOSED,
    "nn.conv3d": "input filters:filter strides padding | data_format dilations=None name",
    "nn.conv3d_transpose": _TRANSPOSED,
    "nn.convolution": "input filters:filter | strides padding='VALID' data_format "
    "dilations:dilation_rate name",
    "nn.crelu": "features | axis name",
    "nn.ctc_beam_search_decoder": "inputs sequence_length | beam_width top_paths",
    "nn.depth_to_space": "input block_size | data_format name",
    "nn.depthwise_conv2d": "input filter strides padding | data_format dilations:rate name",
    "nn.dropout": "x rate | noise_shape seed name",
    "nn.embedding_lookup": "params ids | max_norm name",
    "nn.embedding_lookup_sparse": "params sp_ids sp_weights | combiner max_norm name",
    "nn.in_top_k": "targets predictions k | name",
    "nn.l2_normalize": "x | axis epsilon name",
    "nn.log_softmax": "logits | axis name",
    "nn.moments": "x axes | shift keepdims:keep_dims=False name",
    "nn.nce_loss": f"{_SAMPLING} name",
    "nn.pool": "input window_shape pooling_type | strides padding='VALID' data_format "
    "dilations:dilation_rate name",
    "nn.safe_embedding_lookup_sparse": "embedding_weights sparse_ids | sparse_weights combiner default_id "
    "max_norm name",
    "nn.sampled_softmax_loss": f"{_SAMPLING} seed name",
    "nn.separable_conv2d": "input depthwise_filter pointwise_filter strides padding | "
    "data_format dilations:rate name",
    "nn.sigmoid_cross_entropy_with_logits": "| labels logits name",
    "nn.softmax": "logits | axis name",
    "nn.softmax_cross_entropy_with_logits": "labels logits | axis=-1 name",
    "nn.space_to_depth": "input block_size | data_format name",
    "nn.sparse_softmax_cross_entropy_with_logits": "labels logits | name",
    "nn.sufficient_statistics": "x axes | shift keepdims:keep_dims=False name",
    "nn.weighted_cross_entropy_with_logits": "labels logits pos_weight | name",
    "nn.weighted_moments": "x axes frequency_weights | keepdims:keep_dims=False name",
    "random.poisson": "shape lam | dtype seed name",
    "sparse.add": "a b | threshold=0",
    "sparse.concat": "axis sp_inputs | expand_nonconcat_dims:expand_nonconcat_dim name",
    **{
        f"sparse.segment_{name}": "data indices segment_ids | num_segments name"
        for name in ("mean", "sqrt_n", "sum")
    },
    "sparse.split": "| sp_input num_split axis name",
    "strings.length": "input | unit name",
    "strings.reduce_join": "inputs | axis keepdims:keep_dims=False separator name",
    "strings.substr": "input pos len | unit name",
    "strings.to_hash_bucket": "input:string_tensor num_buckets | name",
    "strings.to_number": "input:string_tensor | out_type name",
    "test.assert_equal_graph_def": "expected actual",
}
# What TF2 settles that TF1 leaves to the caller.
_FIXED: dict[str, dict[str, Any]] = {
    "cond": {"strict": True},
    "while_loop": {"return_same_structure": True},
    "nn.ctc_beam_search_decoder": {"merge_repeated": False},
    **{
        f"nn.{name}": {"partition_strategy": "div"}
        for name in ("embedding_lookup", "embedding_lookup_sparse", "nce_loss", "sampled_softmax_loss")
    },
}
_SAME = {
    "batch_to_space": "batch_to_space_nd",
    "space_to_batch": "space_to_batch_nd",
    **{name: name for name in "DeviceSpec case scalar_mul debugging.assert_shapes".split()},
    **{
        f"data.experimental.{name}": f"data.experimental.{name}"
        for name in "Counter CsvDataset RandomDataset SqlDataset choose_from_datasets sample_from_datasets "
        "make_batched_features_dataset make_csv_dataset".split()
    },
}
# Functions that are another one of TF1 with other parameters.
_FROM = {
    "nn.avg_pool2d": "nn.avg_pool",
    "nn.softmax_cross_entropy_with_logits": "nn.softmax_cross_entropy_with_logits_v2",
}


def _parameters(text: str, old: Any) -> dict[str, Parameter]:
    """Each parameter, under its name in TF1."""
    known, found = inspect.signature(old).parameters, {}
    required, _, optional = text.partition("|")
    for word in (*required.split(), *optional.split()):
        spelling, _, literal = word.partition("=")
        new, key = spelling.partition(":")[0], spelling.rpartition(":")[2]
        default: Any = Parameter.empty
        if word in optional.split():
            default = ast.literal_eval(literal) if literal else known[key].default
        found[key] = Parameter(new, Parameter.POSITIONAL_OR_KEYWORD, default=default)
    return found


@functools.cache
def _function(name: str) -> Any:
    old = namespace.implementation(names.canonical(_SAME.get(name) or _FROM.get(name, name)))
    if old is namespace.ABSENT or name in _SAME:
        return None if old is namespace.ABSENT else old
    parameters = _parameters(_PARAMETERS[name], old)
    signature = Signature(list(parameters.values()))

    def function(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        given = {
            key: value
            for (key, parameter), value in zip(parameters.items(), bound.args)
            if value is not None or parameter.default is not None
        }
        return old(**given, **_FIXED.get(name, {}))

    vars(function)["__signature__"] = signature
    function.__name__ = function.__qualname__ = name.rpartition(".")[2]
    return function


_BY_GROUP = {names.group(names.canonical(f"compat.v2.{name}")): name for name in (*_PARAMETERS, *_SAME)}


@export_family
def _find(path: str) -> Any:
    name = _BY_GROUP.get(names.group(path))
    return None if name is None else _function(name)
