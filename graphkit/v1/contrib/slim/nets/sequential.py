"""VGG, AlexNet and OverFeat: stages of convolutions and pooling, then three layers that see the whole map."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export_as
from graphkit.v1.contrib.framework.argument_scopes import arg_scope
from graphkit.v1.contrib.layers.initializing import ZEROS
from graphkit.v1.contrib.layers.plain import dropout, max_pool2d, repeat
from graphkit.v1.contrib.layers.regularizing import l2_regularizer
from graphkit.v1.contrib.layers.utils import convert_collection_to_dict
from graphkit.v1.contrib.layers.weighted import conv2d, fully_connected
from graphkit.v1.nn.activations import relu
from graphkit.v1.state import initializers
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors.arrays import squeeze

_NETS = "contrib.slim.nets"
_VGG_DEPTHS = {"vgg_a": (1, 1, 2, 2, 2), "vgg_16": (2, 2, 3, 3, 3), "vgg_19": (2, 2, 4, 4, 4)}


def _define_arg_scope(name: str, bias: float, valid_pooling: bool) -> Any:
    def defaults(weight_decay: float = 0.0005) -> dict[str, Any]:
        with (
            arg_scope(
                [conv2d, fully_connected],
                activation_fn=relu,
                weights_regularizer=l2_regularizer(weight_decay),
                biases_initializer=initializers.Constant(bias),
            ),
            arg_scope([conv2d], padding="SAME"),
            arg_scope([max_pool2d] if valid_pooling else [], padding="VALID") as scope,
        ):
            return scope

    export_as(f"{_NETS}.{name}_arg_scope", defaults)


def _define_net(
    module: str, name: str, features: Callable[[Any], Tensor], window: int, width: int = 4096
) -> Any:
    """`window` is the side of the last feature map, and `width` that of the first dense layer."""
    hidden: dict[str, Any] = {}
    last: dict[str, Any] = {"activation_fn": None, "normalizer_fn": None}
    if module != "vgg":
        hidden = {
            "weights_initializer": initializers.TruncatedNormal(0.0, 0.005),
            "biases_initializer": initializers.Constant(0.1),
        }
        last |= hidden | {"biases_initializer": ZEROS}

    def network(
        inputs: Any,
        num_classes: int = 1000,
        is_training: Any = True,
        dropout_keep_prob: Any = 0.5,
        spatial_squeeze: bool = True,
        scope: Any = name,
    ) -> tuple[Tensor, dict[str, Any]]:
        with variable_scope(scope, name, [inputs]) as opened:
            key = f"{opened.original_name_scope}_end_points"
            drop = partial(dropout, keep_prob=dropout_keep_prob, is_training=is_training)
            with arg_scope([conv2d, max_pool2d], outputs_collections=key):
                net = drop(
                    conv2d(features(inputs), width, window, padding="VALID", scope="fc6", **hidden),
                    scope="dropout6",
                )
                net = drop(conv2d(net, 4096, 1, scope="fc7", **hidden), scope="dropout7")
                net = conv2d(net, num_classes, 1, scope="fc8", **last)
            end_points = convert_collection_to_dict(key)
            if spatial_squeeze:
                net = end_points[f"{opened.name}/fc8"] = squeeze(net, [1, 2], "fc8/squeezed")
            return net, end_points

    vars(network)["default_image_size"] = 231 if module == "overfeat" else 224
    export_as(f"{_NETS}.{module}.{name}", network)


def _vgg(depths: Sequence[int], net: Any) -> Tensor:
    for stage, (depth, channels) in enumerate(zip(depths, (64, 128, 256, 512, 512)), 1):
        net = max_pool2d(
            repeat(net, depth, conv2d, channels, 3, scope=f"conv{stage}"), 2, scope=f"pool{stage}"
        )
    return net


def _five_stages(channels: Sequence[int], pool: int, second: Mapping[str, Any], net: Any) -> Tensor:
    net = max_pool2d(conv2d(net, 64, 11, 4, padding="VALID", scope="conv1"), pool, 2, scope="pool1")
    net = max_pool2d(conv2d(net, channels[0], 5, scope="conv2", **second), pool, 2, scope="pool2")
    for stage, count in enumerate(channels[1:], 3):
        net = conv2d(net, count, 3, scope=f"conv{stage}")
    return max_pool2d(net, pool, 2, scope="pool5")


for _name, _depths in _VGG_DEPTHS.items():
    _define_net("vgg", _name, partial(_vgg, _depths), 7)
_define_net("alexnet", "alexnet_v2", partial(_five_stages, (192, 384, 384, 256), 3, {}), 5)
_define_net(
    "overfeat", "overfeat", partial(_five_stages, (256, 512, 1024, 1024), 2, {"padding": "VALID"}), 6, 3072
)
_define_arg_scope("vgg.vgg", 0.0, valid_pooling=False)
_define_arg_scope("alexnet.alexnet_v2", 0.1, valid_pooling=True)
_define_arg_scope("overfeat.overfeat", 0.0, valid_pooling=True)
