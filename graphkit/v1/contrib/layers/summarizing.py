"""Summaries that are named after the tensors that they describe: those of `contrib.layers` and of slim."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export, export_as, export_value
from graphkit.v1.nn.activations import zero_fraction
from graphkit.v1.summary import values as summaries
from graphkit.v1.tensors.arrays import to_float
from graphkit.v1.tensors.graphs import add_to_collection, get_collection
from graphkit.v1.tensors.host import Print
from graphkit.v1.tensors.reductions import reduce_mean

_SLIM = "contrib.slim.summaries"


@export("contrib.layers.summarize_tensor")
def summarize_tensor(tensor: Any, tag: Any = None) -> Tensor | None:
    if tensor.dtype.base_dtype in (dtypes.string, dtypes.bool):
        return None
    summarize = summaries.scalar if tensor.shape.ndims == 0 else summaries.histogram
    return summarize(tag or f"{tensor.op.name}_summary", tensor)


@export("contrib.layers.summarize_activation")
def summarize_activation(op: Tensor) -> Tensor:
    """A histogram, and for a rectifier the shares of its inputs that it cuts off."""
    node = op.op
    if node.type in ("Relu", "Relu6", "Softplus"):
        summaries.scalar(f"{node.name}/zeros", reduce_mean(to_float(node.inputs[0] < 0)))
    if node.type == "Relu6":
        summaries.scalar(f"{node.name}/sixes", reduce_mean(to_float(node.inputs[0] > 6)))
    return summaries.histogram(f"{node.name}/activation", op)


@export("contrib.layers.summarize_tensors")
def summarize_tensors(tensors: Iterable[Any], summarizer: Any = summarize_tensor) -> list[Any]:
    return list(map(summarizer, tensors))


@export("contrib.layers.summarize_collection")
def summarize_collection(
    collection: Any, name_filter: Any = None, summarizer: Any = summarize_tensor
) -> list[Any]:
    return [
        summarizer(item) for item in get_collection(collection) if re.match(name_filter or "", item.op.name)
    ]


@export("contrib.layers.summarize_activations")
def summarize_activations(name_filter: Any = None, summarizer: Any = summarize_activation) -> list[Any]:
    return summarize_collection(GraphKeys.ACTIVATIONS, name_filter, summarizer)


export_value("contrib.slim.summarize_variables", partial(summarize_collection, GraphKeys.GLOBAL_VARIABLES))
export_value("contrib.slim.summarize_weights", partial(summarize_collection, GraphKeys.WEIGHTS))
export_value("contrib.slim.summarize_biases", partial(summarize_collection, GraphKeys.BIASES))


def _tag(tensor: Any, name: str | None, prefix: str | None) -> str:
    return "/".join(filter(None, [prefix, name or tensor.op.name]))


def _add(summarize: Any, tag: str, tensor: Any, printed: bool) -> Tensor:
    summary = summarize(tag, tensor, collections=[])
    summary = Print(summary, [tensor], tag) if printed else summary
    add_to_collection(GraphKeys.SUMMARIES, summary)
    return summary


@export(f"{_SLIM}.add_histogram_summary")
def add_histogram_summary(tensor: Any, name: str | None = None, prefix: Any = None) -> Tensor:
    return summaries.histogram(_tag(tensor, name, prefix), tensor)


@export(f"{_SLIM}.add_image_summary")
def add_image_summary(
    tensor: Any, name: str | None = None, prefix: Any = None, print_summary: bool = False
) -> Tensor:
    return _add(summaries.image, _tag(tensor, name, prefix), tensor, print_summary)


@export(f"{_SLIM}.add_scalar_summary")
def add_scalar_summary(
    tensor: Any, name: str | None = None, prefix: Any = None, print_summary: bool = False
) -> Tensor:
    return _add(summaries.scalar, _tag(tensor, name, prefix), tensor, print_summary)


@export(f"{_SLIM}.add_zero_fraction_summary")
def add_zero_fraction_summary(
    tensor: Any, name: str | None = None, prefix: Any = None, print_summary: bool = False
) -> Tensor:
    tag = f"{_tag(tensor, name, prefix)}/Fraction_of_Zero_Values"
    return _add(summaries.scalar, tag, zero_fraction(tensor), print_summary)


@export(f"{_SLIM}.add_scalar_summaries")
def add_scalar_summaries(
    tensors: Iterable[Any], prefix: Any = None, print_summary: bool = False
) -> list[Tensor]:
    return [add_scalar_summary(tensor, None, prefix, print_summary) for tensor in tensors]


def _for_each(add: Callable[..., Tensor]) -> Any:
    def add_all(tensors: Iterable[Any], prefix: Any = None) -> list[Tensor]:
        return [add(tensor, prefix=prefix) for tensor in tensors]

    export_as(f"{_SLIM}.{add.__name__.replace('_summary', '_summaries')}", add_all)


for _single in (add_histogram_summary, add_image_summary, add_zero_fraction_summary):
    _for_each(_single)
