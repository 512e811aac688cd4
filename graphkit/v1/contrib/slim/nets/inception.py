"""Inception v1 and v3, as tables of stages. A stage is a step, or a list of branches that are joined."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.contrib.framework.argument_scopes import arg_scope
from graphkit.v1.contrib.layers.initializing import variance_scaling_initializer
from graphkit.v1.contrib.layers.normalizing import batch_norm
from graphkit.v1.contrib.layers.plain import avg_pool2d, dropout, max_pool2d, softmax
from graphkit.v1.contrib.layers.regularizing import l2_regularizer
from graphkit.v1.contrib.layers.weighted import conv2d, fully_connected
from graphkit.v1.nn.activations import relu
from graphkit.v1.state import initializers
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors.arrays import concat, squeeze

_MODULE = "contrib.slim.nets.inception"
_BARE = {"activation_fn": None, "normalizer_fn": None}


class _Step(NamedTuple):
    """A convolution, or without a depth a pooling. The name ends in the size of the window."""

    name: str
    depth: int = 0
    stride: int = 1
    padding: str = "SAME"
    window: int | None = None  # Where the name misleads.

    def __call__(self, net: Any, scaled: Callable[[int], int]) -> Tensor:
        window = self.window or [int(size) for size in self.name.rpartition("_")[2].split("x")]
        options = {"stride": self.stride, "padding": self.padding, "scope": self.name}
        if self.depth:
            return conv2d(net, scaled(self.depth), window, **options)
        return (max_pool2d if self.name.startswith("Max") else avg_pool2d)(net, window, **options)


def _conv(label: str, depth: int, *options: Any) -> _Step:
    return _Step(f"Conv2d_{label}", depth, *options)


def _chain(*steps: tuple[str, int]) -> list[Any]:
    """Convolutions, each a window and a depth, lettered in order."""
    return [_conv(f"0{letter}_{window}", depth) for letter, (window, depth) in zip("abcde", steps)]


def _mixed(net: Any, branches: Sequence[Any], scaled: Callable[[int], int]) -> Tensor:
    ends = []
    for count, branch in enumerate(branches):
        with variable_scope(f"Branch_{count}"):
            x = net
            for step in branch:
                x = (
                    step(x, scaled)
                    if isinstance(step, _Step)
                    else concat([side(x, scaled) for side in step], 3)
                )
            ends.append(x)
    return concat(ends, 3)


def _run(
    stages: Sequence[Any], net: Any, last: str, scaled: Callable[[int], int] = int
) -> tuple[Tensor, dict[str, Any]]:
    if last not in [stage[0] for stage in stages]:
        raise ValueError(f"Unknown final endpoint {last}; there are {[stage[0] for stage in stages]}")
    end_points: dict[str, Any] = {}
    for stage in itertools.takewhile(lambda _: last not in end_points, stages):
        if isinstance(stage, _Step):
            net = stage(net, scaled)
        else:
            with variable_scope(stage[0]):
                net = _mixed(net, stage[1], scaled)
        end_points[stage[0]] = net
    return net, end_points


def _v1_stage(name: str, *depths: int, odd_name: str = "0b_3x3") -> tuple[str, list[Any]]:
    return f"Mixed_{name}", [
        _chain(("1x1", depths[0])),
        _chain(("1x1", depths[1]), ("3x3", depths[2])),
        [_conv("0a_1x1", depths[3]), _conv(odd_name, depths[4])],
        [_Step("MaxPool_0a_3x3"), _conv("0b_1x1", depths[5])],
    ]


_V1 = [
    _conv("1a_7x7", 64, 2),
    _Step("MaxPool_2a_3x3", stride=2),
    _conv("2b_1x1", 64),
    _conv("2c_3x3", 192),
    _Step("MaxPool_3a_3x3", stride=2),
    _v1_stage("3b", 64, 96, 128, 16, 32, 32),
    _v1_stage("3c", 128, 128, 192, 32, 96, 64),
    _Step("MaxPool_4a_3x3", stride=2),
    _v1_stage("4b", 192, 96, 208, 16, 48, 64),
    _v1_stage("4c", 160, 112, 224, 24, 64, 64),
    _v1_stage("4d", 128, 128, 256, 24, 64, 64),
    _v1_stage("4e", 112, 144, 288, 32, 64, 64),
    _v1_stage("4f", 256, 160, 320, 32, 128, 128),
    _Step("MaxPool_5a_2x2", stride=2),
    _v1_stage("5b", 256, 160, 320, 32, 128, 128, odd_name="0a_3x3"),
    _v1_stage("5c", 384, 192, 384, 48, 128, 128),
]


def _pooled(depth: int) -> list[_Step]:
    return [_Step("AvgPool_0a_3x3"), _conv("0b_1x1", depth)]


def _v3_wide(name: str, pooled: int, second: Any = None) -> tuple[str, list[Any]]:
    second = second or _chain(("1x1", 48), ("5x5", 64))
    return name, [_chain(("1x1", 64)), second, _chain(("1x1", 64), ("3x3", 96), ("3x3", 96)), _pooled(pooled)]


def _v3_factored(name: str, depth: int) -> tuple[str, list[Any]]:
    short = _chain(("1x1", depth), ("1x7", depth), ("7x1", 192))
    long = _chain(("1x1", depth), ("7x1", depth), ("1x7", depth), ("7x1", depth), ("1x7", 192))
    return name, [_chain(("1x1", 192)), short, long, _pooled(192)]


def _v3_forked(name: str, odd_name: str) -> tuple[str, list[Any]]:
    short = [*_chain(("1x1", 384)), [_conv("0b_1x3", 384), _conv(odd_name, 384)]]
    long = [*_chain(("1x1", 448), ("3x3", 384)), [_conv("0c_1x3", 384), _conv("0d_3x1", 384)]]
    return name, [_chain(("1x1", 320)), short, long, _pooled(192)]


_HALVING = 2, "VALID", 3
_V3 = [
    _conv("1a_3x3", 32, *_HALVING),
    _conv("2a_3x3", 32, 1, "VALID"),
    _conv("2b_3x3", 64),
    _Step("MaxPool_3a_3x3", 0, *_HALVING),
    _conv("3b_1x1", 80),
    _conv("4a_3x3", 192, 1, "VALID"),
    _Step("MaxPool_5a_3x3", 0, *_HALVING),
    _v3_wide("Mixed_5b", 32),
    _v3_wide("Mixed_5c", 64, [_conv("0b_1x1", 48), _Step("Conv_1_0c_5x5", 64)]),
    _v3_wide("Mixed_5d", 64),
    (
        "Mixed_6a",
        [
            [_conv("1a_1x1", 384, *_HALVING)],
            [*_chain(("1x1", 64), ("3x3", 96)), _conv("1a_1x1", 96, *_HALVING)],
            [_Step("MaxPool_1a_3x3", 0, *_HALVING)],
        ],
    ),
    *map(_v3_factored, ["Mixed_6b", "Mixed_6c", "Mixed_6d", "Mixed_6e"], [128, 160, 160, 192]),
    (
        "Mixed_7a",
        [
            [*_chain(("1x1", 192)), _conv("1a_3x3", 320, *_HALVING)],
            [*_chain(("1x1", 192), ("1x7", 192), ("7x1", 192)), _conv("1a_3x3", 192, *_HALVING)],
            [_Step("MaxPool_1a_3x3", 0, *_HALVING)],
        ],
    ),
    _v3_forked("Mixed_7b", "0b_3x1"),
    _v3_forked("Mixed_7c", "0c_3x1"),
]


def _spread(deviation: float) -> dict[str, Any]:
    return {"weights_initializer": initializers.TruncatedNormal(0.0, deviation)}


def _logits(net: Any, num_classes: int, scope: str, squeezed: bool, **options: Any) -> Tensor:
    logits = conv2d(net, num_classes, 1, scope=scope, **_BARE, **options)
    return squeeze(logits, [1, 2], "SpatialSqueeze") if squeezed else logits


@export(f"{_MODULE}.inception_v1_base")
def inception_v1_base(
    inputs: Any, final_endpoint: str = "Mixed_5c", scope: Any = "InceptionV1"
) -> tuple[Tensor, dict[str, Any]]:
    with variable_scope(scope, "InceptionV1", [inputs]), arg_scope([conv2d], **_spread(0.01)):
        return _run(_V1, inputs, final_endpoint)


@export(f"{_MODULE}.inception_v1")
def inception_v1(
    inputs: Any,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    prediction_fn: Any = softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV1",
) -> tuple[Tensor, dict[str, Any]]:
    with (
        variable_scope(scope, "InceptionV1", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        net, end_points = inception_v1_base(inputs, scope=opened)
        with variable_scope("Logits"):
            net = dropout(
                avg_pool2d(net, 7, stride=1, scope="MaxPool_0a_7x7"), dropout_keep_prob, scope="Dropout_0b"
            )
            logits = _logits(net, num_classes, "Conv2d_0c_1x1", spatial_squeeze)
            return logits, end_points | {
                "Logits": logits,
                "Predictions": prediction_fn(logits, scope="Predictions"),
            }


def _scaling(min_depth: int, multiplier: float) -> Callable[[int], int]:
    if multiplier <= 0:
        raise ValueError(f"depth_multiplier must be positive, not {multiplier}")
    return lambda depth: max(int(depth * multiplier), min_depth)


@export(f"{_MODULE}.inception_v3_base")
def inception_v3_base(
    inputs: Any,
    final_endpoint: str = "Mixed_7c",
    min_depth: int = 16,
    depth_multiplier: Any = 1.0,
    scope: Any = None,
) -> tuple[Tensor, dict[str, Any]]:
    with variable_scope(scope, "InceptionV3", [inputs]):
        return _run(_V3, inputs, final_endpoint, _scaling(min_depth, depth_multiplier))


def _fitted_window(net: Tensor, side: int) -> tuple[list[int], str]:
    """A square window, cut down to a smaller map, and its size as a name has it."""
    sizes = net.shape.as_list()[1:3]
    window = [side, side] if None in sizes else [min(side, size) for size in sizes]
    return window, "x".join(map(str, window))


@export(f"{_MODULE}.inception_v3")
def inception_v3(
    inputs: Any,
    num_classes: int = 1000,
    is_training: Any = True,
    dropout_keep_prob: Any = 0.8,
    min_depth: int = 16,
    depth_multiplier: Any = 1.0,
    prediction_fn: Any = softmax,
    spatial_squeeze: bool = True,
    reuse: Any = None,
    scope: Any = "InceptionV3",
) -> tuple[Tensor, dict[str, Any]]:
    scaled = _scaling(min_depth, depth_multiplier)
    with (
        variable_scope(scope, "InceptionV3", [inputs], reuse=reuse) as opened,
        arg_scope([batch_norm, dropout], is_training=is_training),
    ):
        net, ends = inception_v3_base(inputs, "Mixed_7c", min_depth, depth_multiplier, opened)
        with variable_scope("AuxLogits"):
            x = _conv("1b_1x1", 128)(_Step("AvgPool_1a_5x5", 0, 3, "VALID")(ends["Mixed_6e"], scaled), scaled)
            window, size = _fitted_window(x, 5)
            x = conv2d(
                x, scaled(768), window, stride=1, padding="VALID", scope=f"Conv2d_2a_{size}", **_spread(0.01)
            )
            ends["AuxLogits"] = _logits(x, num_classes, "Conv2d_2b_1x1", spatial_squeeze, **_spread(0.001))
        with variable_scope("Logits"):
            window, size = _fitted_window(net, 8)
            net = avg_pool2d(net, window, padding="VALID", scope=f"AvgPool_1a_{size}")
            ends["PreLogits"] = dropout(net, dropout_keep_prob, scope="Dropout_1b")
            logits = _logits(ends["PreLogits"], num_classes, "Conv2d_1c_1x1", spatial_squeeze)
        return logits, ends | {"Logits": logits, "Predictions": prediction_fn(logits, scope="Predictions")}


vars(inception_v1)["default_image_size"] = 224
vars(inception_v3)["default_image_size"] = 299


@export(f"{_MODULE}.inception_v3_arg_scope")
def inception_v3_arg_scope(
    weight_decay: Any = 4e-05,
    batch_norm_var_collection: str = "moving_vars",
    batch_norm_decay: Any = 0.9997,
    batch_norm_epsilon: Any = 0.001,
    updates_collections: Any = GraphKeys.UPDATE_OPS,
    use_fused_batchnorm: bool = True,
) -> dict[str, Any]:
    normalizing = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "updates_collections": updates_collections,
        "fused": use_fused_batchnorm,
        "variables_collections": dict.fromkeys(
            ["moving_mean", "moving_variance"], [batch_norm_var_collection]
        ),
    }
    with (
        arg_scope([conv2d, fully_connected], weights_regularizer=l2_regularizer(weight_decay)),
        arg_scope(
            [conv2d],
            weights_initializer=variance_scaling_initializer(),
            activation_fn=relu,
            normalizer_fn=batch_norm,
            normalizer_params=normalizing,
        ) as scope,
    ):
        return scope


@export(f"{_MODULE}.inception_v1_arg_scope")
def inception_v1_arg_scope(
    weight_decay: Any = 4e-05, use_batch_norm: bool = True, batch_norm_var_collection: str = "moving_vars"
) -> dict[str, Any]:
    with (
        arg_scope(inception_v3_arg_scope(weight_decay, batch_norm_var_collection)),
        arg_scope([] if use_batch_norm else [conv2d], normalizer_fn=None) as scope,
    ):
        return scope
