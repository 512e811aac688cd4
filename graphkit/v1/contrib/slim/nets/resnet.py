"""Residual networks. Version 1 normalizes after each convolution, and version 2 before."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as
from graphkit.v1.contrib.framework.argument_scopes import add_arg_scope, arg_scope
from graphkit.v1.contrib.layers.initializing import variance_scaling_initializer
from graphkit.v1.contrib.layers.normalizing import batch_norm
from graphkit.v1.contrib.layers.plain import max_pool2d, softmax
from graphkit.v1.contrib.layers.regularizing import l2_regularizer
from graphkit.v1.contrib.layers.utils import collect_named_outputs, convert_collection_to_dict, last_dimension
from graphkit.v1.contrib.layers.weighted import conv2d
from graphkit.v1.nn.activations import relu
from graphkit.v1.state.scopes import variable_scope
from graphkit.v1.tensors.arrays import pad
from graphkit.v1.tensors.reductions import reduce_mean

_UTILS = "contrib.slim.nets.resnet_utils"
_UNITS = {50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3), 200: (3, 24, 36, 3)}
_BARE = {"activation_fn": None, "normalizer_fn": None}


@export(f"{_UTILS}.Block")
class Block(NamedTuple):
    """A run of units: `unit_fn` is called with each dict of `args` in turn."""

    scope: str
    unit_fn: Callable[..., Any]
    args: list[dict[str, Any]]


@export(f"{_UTILS}.subsample")
def subsample(inputs: Any, factor: int, scope: Any = None) -> Any:
    return inputs if factor == 1 else max_pool2d(inputs, 1, stride=factor, scope=scope)


@export(f"{_UTILS}.conv2d_same")
def conv2d_same(
    inputs: Any, num_outputs: int, kernel_size: int, stride: int, rate: int = 1, scope: Any = None
) -> Tensor:
    """A convolution whose padding does not depend on the size of the image."""
    if stride > 1:
        reach = (kernel_size - 1) * rate
        margins = [reach // 2, reach - reach // 2]
        inputs = pad(inputs, [[0, 0], margins, margins, [0, 0]])
    padding = "VALID" if stride > 1 else "SAME"
    return conv2d(inputs, num_outputs, kernel_size, stride=stride, rate=rate, padding=padding, scope=scope)


@export(f"{_UTILS}.stack_blocks_dense")
@add_arg_scope
def stack_blocks_dense(
    net: Any, blocks: Sequence[Block], output_stride: Any = None, outputs_collections: Any = None
) -> Any:
    """Runs the blocks. Once the map has shrunk by `output_stride`, strides turn into dilation."""
    shrunk = rate = 1
    for block in blocks:
        with variable_scope(block.scope, "block", [net]) as opened:
            for count, unit in enumerate(block.args, 1):
                dilates, stride = shrunk == output_stride, unit.get("stride", 1)
                with variable_scope(f"unit_{count}", values=[net]):
                    net = block.unit_fn(net, rate=rate, **({**unit, "stride": 1} if dilates else unit))
                shrunk, rate = (shrunk, rate * stride) if dilates else (shrunk * stride, rate)
            net = collect_named_outputs(outputs_collections, opened.name, net)
    if output_stride not in (None, shrunk):
        raise ValueError(f"The blocks' strides cannot reach an output_stride of {output_stride}")
    return net


@export(f"{_UTILS}.resnet_arg_scope")
def resnet_arg_scope(
    weight_decay: Any = 0.0001,
    batch_norm_decay: Any = 0.997,
    batch_norm_epsilon: Any = 1e-05,
    batch_norm_scale: bool = True,
) -> dict[str, Any]:
    normalizing = {
        "decay": batch_norm_decay,
        "epsilon": batch_norm_epsilon,
        "scale": batch_norm_scale,
        "updates_collections": GraphKeys.UPDATE_OPS,
    }
    with (
        arg_scope(
            [conv2d],
            weights_regularizer=l2_regularizer(weight_decay),
            weights_initializer=variance_scaling_initializer(),
            activation_fn=relu,
            normalizer_fn=batch_norm,
            normalizer_params=normalizing,
        ),
        arg_scope([batch_norm], **normalizing),
        arg_scope([max_pool2d], padding="SAME") as scope,
    ):
        return scope


def _define_unit(version: int) -> Callable[..., Any]:
    linear = _BARE if version == 2 else {"activation_fn": None}

    def bottleneck(
        inputs: Any,
        depth: int,
        depth_bottleneck: int,
        stride: int,
        rate: int = 1,
        outputs_collections: Any = None,
        scope: Any = None,
    ) -> Tensor:
        with variable_scope(scope, f"bottleneck_v{version}", [inputs]) as opened:
            x = batch_norm(inputs, activation_fn=relu, scope="preact") if version == 2 else inputs
            if depth == last_dimension(inputs.shape, 4):
                shortcut = subsample(inputs, stride, "shortcut")
            else:
                shortcut = conv2d(x, depth, 1, stride=stride, scope="shortcut", **linear)
            x = conv2d(x, depth_bottleneck, 1, stride=1, scope="conv1")
            x = conv2d_same(x, depth_bottleneck, 3, stride, rate, "conv2")
            x = shortcut + conv2d(x, depth, 1, stride=1, scope="conv3", **linear)
            return collect_named_outputs(outputs_collections, opened.name, x if version == 2 else relu(x))

    return export(f"contrib.slim.nets.resnet_v{version}.bottleneck")(add_arg_scope(bottleneck))


def _define_version(version: int) -> Any:
    name, bottleneck = f"resnet_v{version}", _define_unit(version)

    def block(scope: str, base_depth: int, num_units: int, stride: int) -> Block:
        strides = [1] * (num_units - 1) + [stride]
        return Block(
            scope,
            bottleneck,
            [{"depth": base_depth * 4, "depth_bottleneck": base_depth, "stride": step} for step in strides],
        )

    def network(
        inputs: Any,
        blocks: Sequence[Block],
        num_classes: Any = None,
        is_training: Any = True,
        global_pool: bool = True,
        output_stride: Any = None,
        include_root_block: bool = True,
        reuse: Any = None,
        scope: Any = None,
    ) -> tuple[Tensor, dict[str, Any]]:
        with variable_scope(scope, name, [inputs], reuse=reuse) as opened:
            net, key = inputs, f"{opened.original_name_scope}_end_points"
            with (
                arg_scope([conv2d, bottleneck, stack_blocks_dense], outputs_collections=key),
                arg_scope([batch_norm], is_training=is_training),
            ):
                if include_root_block:
                    with arg_scope([conv2d], **(_BARE if version == 2 else {})):
                        net = max_pool2d(
                            conv2d_same(net, 64, 7, 2, scope="conv1"), 3, stride=2, scope="pool1"
                        )
                    output_stride = output_stride and output_stride / 4
                net = stack_blocks_dense(net, blocks, output_stride)
                if version == 2:
                    net = batch_norm(net, activation_fn=relu, scope="postnorm")
                if global_pool:
                    net = reduce_mean(net, [1, 2], True, "pool5")
                if num_classes is None:
                    return net, convert_collection_to_dict(key)
                net = conv2d(net, num_classes, 1, scope="logits", **_BARE)
            end_points = convert_collection_to_dict(key)
            end_points["predictions"] = softmax(net, scope="predictions")
            return net, end_points

    def define_depth(depth: int) -> Any:
        def standard(
            inputs: Any,
            num_classes: Any = None,
            is_training: Any = True,
            global_pool: bool = True,
            output_stride: Any = None,
            reuse: Any = None,
            scope: Any = f"{name}_{depth}",
        ) -> tuple[Tensor, dict[str, Any]]:
            blocks = [
                block(f"block{at + 1}", 64 << at, units, 2 if at < 3 else 1)
                for at, units in enumerate(_UNITS[depth])
            ]
            return network(
                inputs, blocks, num_classes, is_training, global_pool, output_stride, True, reuse, scope
            )

        export_as(f"contrib.slim.nets.{name}.{name}_{depth}", standard)

    vars(network)["default_image_size"] = 224
    export_as(f"contrib.slim.nets.{name}.{name}", network)
    export_as(f"contrib.slim.nets.{name}.{name}_block", block)
    for depth in _UNITS:
        define_depth(depth)


_define_version(1)
_define_version(2)
