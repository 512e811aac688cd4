"""The stock image models. As in TensorFlow, the `keras_applications` package builds them of our layers."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

from graphkit.v1.api import export, export_as

_NETWORKS = {
    "densenet": ("DenseNet121", "DenseNet169", "DenseNet201"),
    "imagenet_utils": (),
    "inception_resnet_v2": ("InceptionResNetV2",),
    "inception_v3": ("InceptionV3",),
    "mobilenet": ("MobileNet",),
    "mobilenet_v2": ("MobileNetV2",),
    "nasnet": ("NASNetLarge", "NASNetMobile"),
    "resnet": ("ResNet50", "ResNet101", "ResNet152"),
    "resnet_v2": ("ResNet50V2", "ResNet101V2", "ResNet152V2"),
    "vgg16": ("VGG16",),
    "vgg19": ("VGG19",),
    "xception": ("Xception",),
}


@export("python.keras.applications.keras_modules_injection")
def with_keras_modules(base_fun: Callable[..., Any]) -> Callable[..., Any]:
    """Hands a function of `keras_applications` the modules to build with. The caller may choose `layers`."""

    @functools.wraps(base_fun)
    def injected(*args: Any, **kwargs: Any) -> Any:
        keras = importlib.import_module("graphkit.python.keras")
        fixed = {name: getattr(keras, name) for name in ("backend", "models", "utils")}
        return base_fun(*args, **{"layers": keras.layers, **kwargs, **fixed})

    return injected


def _export(module: str, name: str) -> None:
    def function(*args: Any, **kwargs: Any) -> Any:
        return getattr(importlib.import_module(f"keras_applications.{module}"), name)(*args, **kwargs)

    export_as(f"keras.applications.{module}.{name}", with_keras_modules(function))


for _module, _networks in _NETWORKS.items():
    for _name in (*_networks, "decode_predictions", "preprocess_input"):
        _export(_module, _name)
