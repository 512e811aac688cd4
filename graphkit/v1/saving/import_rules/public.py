"""Import rules that call a public function, with the op's inputs and attributes as its arguments."""

from __future__ import annotations

import inspect
from typing import Any

from graphkit.graph.errors import UnsupportedError
from graphkit.graph.tensor import Tensor
from graphkit.graphdef import attributes
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.translation import import_rule
from graphkit.v1 import names, namespace

# An input goes to the parameter of its name, or else to that of its place. Each function is looked up when a
# file needs it, so it may be in any layer of the API.
_FUNCTIONS = {
    "AdjustContrastv2": "image.adjust_contrast",
    "AdjustHsvInYiq": "contrib.image.python.ops.distort_image_ops.adjust_hsv_in_yiq",
    "BatchMatrixSolveLs": "linalg.lstsq",
    "BytesLimit": "contrib.memory_stats.BytesLimit",
    "DrawBoundingBoxes": "image.draw_bounding_boxes",
    "FractionalAvgPool": "nn.fractional_avg_pool",
    "FractionalMaxPool": "nn.fractional_max_pool",
    "GatherTree": "contrib.seq2seq.gather_tree",
    "HistogramFixedWidth": "histogram_fixed_width",
    "ImageProjectiveTransform": "contrib.image.transform",
    "ImageProjectiveTransformV2": "contrib.image.transform",
    "MatrixSolveLs": "linalg.lstsq",
    "MaxBytesInUse": "contrib.memory_stats.MaxBytesInUse",
    "SparseSegmentMeanWithNumSegments": "sparse.segment_mean",
    "SparseSegmentSqrtNWithNumSegments": "sparse.segment_sqrt_n",
    "SparseSegmentSumWithNumSegments": "sparse.segment_sum",
    "UnravelIndex": "unravel_index",
}


def public(path: str) -> Any:
    """graphkit's `tf.<path>`."""
    return namespace.resolve(names.canonical(path))


def _define(op_type: str, path: str) -> None:
    @import_rule(op_type)
    def rule(*inputs: Tensor, **attrs: Any) -> Any:
        function, known = public(path), signature(op_type)
        assert known is not None
        parameters = list(inspect.signature(function).parameters)
        labels = [x.name if x.name in parameters else parameters[i] for i, x in enumerate(known.inputs)]
        for key in attrs.keys() - set(parameters):
            if "type" not in known.kinds[key] and not attributes.same(attrs[key], known.defaults.get(key)):
                raise UnsupportedError(f"Its attribute {key}={attrs[key]!r:.100}")
        return function(**dict(zip(labels, inputs)), **{k: v for k, v in attrs.items() if k in parameters})


for _item in _FUNCTIONS.items():
    _define(*_item)
