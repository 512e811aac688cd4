"""`tf.summary.scalar` and the other summaries of tensors."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from graphkit.formats import protos
from graphkit.graph import dtypes
from graphkit.graph.build import raw
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.errors import user_line
from graphkit.graph.graph import executing_eagerly, get_default_graph, name_scope
from graphkit.graph.keys import GraphKeys
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export


@export("python.ops.summary_op_util.clean_tag")
def clean_tag(name: Any) -> Any:
    return name and re.sub(r"[^-/\w.]", "_", name).lstrip("/")


@export("python.ops.summary_op_util.summary_scope")
@contextlib.contextmanager
def summary_scope(
    name: Any, family: Any = None, default_name: Any = None, values: Any = None
) -> Iterator[tuple[str, str]]:
    """Gives a summary's tag, which is its node's name with the family in front, and that name."""
    name, prefix = clean_tag(name), f"{clean_tag(family)}/" if family else ""
    with name_scope(name and prefix + name, default_name, values) as scope:
        yield prefix + scope.rstrip("/"), scope


@export("python.ops.summary_op_util.collect")
def collect(val: Tensor, collections: Any, default_collections: Any) -> None:
    val.graph.add_to_collections(default_collections if collections is None else collections, val)


@export("python.distribute.summary_op_util.skip_summary")
def skip_summary() -> bool:
    """Only replicas after the first skip theirs, and a graph is built for one."""
    return False


def _summary(kind: str, name: Any, family: Any, collections: Any, *inputs: Any, **attrs: Any) -> Tensor:
    with summary_scope(name, family, kind, inputs) as (tag, scope):
        summary = getattr(raw, kind)(tag, *inputs, name=scope, **attrs)
    collect(summary, collections, [GraphKeys.SUMMARIES])
    return summary


@export("summary.scalar")
def scalar(name: str, tensor: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """An op that records one number for TensorBoard.

    Run it, or `merge_all()`, and give the result to a `FileWriter`.
    """
    return _summary("ScalarSummary", name, family, collections, tensor)


@export("summary.histogram")
def histogram(name: str, values: Any, collections: Any = None, family: str | None = None) -> Tensor:
    """An op that records the distribution of a tensor's values for TensorBoard.

    NaN and Inf make its run fail.
    """
    return _summary("HistogramSummary", name, family, collections, values)


@export("summary.image")
def image(
    name: str, tensor: Any, max_outputs: int = 3, collections: Any = None, family: str | None = None
) -> Tensor:
    """An op that records up to `max_outputs` images of a 4-D batch for TensorBoard.

    Floats are rescaled image by image.
    """
    return _summary("ImageSummary", name, family, collections, tensor, max_images=int(max_outputs))


@export("summary.audio")
def audio(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Any = None,
    family: str | None = None,
) -> Tensor:
    inputs = [convert_to_tensor(x, dtypes.float32) for x in (tensor, sample_rate)]
    return _summary("AudioSummaryV2", name, family, collections, *inputs, max_outputs=int(max_outputs))


@export("summary.tensor_summary")
def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Any = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> Tensor:
    metadata = protos.SummaryMetadata.FromString(
        summary_metadata.SerializeToString() if summary_metadata else b""
    )
    if summary_description is not None:
        metadata.summary_description = summary_description
    if display_name is not None:
        metadata.display_name = display_name
    return _summary("TensorSummaryV2", name, family, collections, tensor, metadata.SerializeToString())


@export("summary.text")
def text(name: str, tensor: Any, collections: Any = None) -> Tensor:
    if tensor.dtype != dtypes.string:
        raise ValueError(f"Expected tensor {tensor.name} to have dtype string, got {tensor.dtype.name}")
    metadata = protos.SummaryMetadata(plugin_data={"plugin_name": "text"})
    return tensor_summary(name, tensor, collections=collections, summary_metadata=metadata)


@export("summary.merge")
def merge(inputs: Sequence[Any], collections: Any = None, name: str | None = None) -> Tensor:
    """One op for a list of summary ops, whose tags must differ."""
    if not isinstance(inputs, (list, tuple)):
        raise TypeError(f"Expected a list of summaries, not {inputs!r}")
    if not inputs:
        raise ValueError("There are no summaries to merge.")
    with name_scope(clean_tag(name), "Merge", inputs):
        merged = raw.MergeSummary(*inputs, name=clean_tag(name))
    merged.graph.add_to_collections(collections or [], merged)
    return merged


@export("summary.merge_all")
def merge_all(key: str = GraphKeys.SUMMARIES, scope: str | None = None, name: str | None = None) -> Any:
    """One op for all the summaries made so far in a collection; None if there are none."""
    if executing_eagerly():
        raise RuntimeError(f"Eager execution collects no summaries; see contrib.summary (at {user_line()})")
    summaries = get_default_graph().get_collection(key, scope)
    return merge(summaries, name=name) if summaries else None
