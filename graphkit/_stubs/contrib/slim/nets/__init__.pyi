# Written by scripts/write_stubs.py. Do not edit.
from . import (alexnet as alexnet, inception as inception, overfeat as overfeat, resnet_utils as resnet_utils,
    resnet_v1 as resnet_v1, resnet_v2 as resnet_v2, vgg as vgg)
from graphkit.v1.platform.util.decorators import (make_all as make_all)
__all__ = ['alexnet', 'inception', 'make_all', 'overfeat', 'resnet_utils', 'resnet_v1', 'resnet_v2', 'vgg']
