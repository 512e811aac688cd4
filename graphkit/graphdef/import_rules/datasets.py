"""TensorFlow's common `tf.data` ops, as stages of graphkit's one Dataset op."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import as_dtype, int64
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.translation import RENAMED, import_rule

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly

# Each op's stage, and how many of its inputs that takes. The others only tune its speed.
_STAGES = {
    "TensorDataset": ("Tensors", None),
    "TensorSliceDataset": ("Slices", None),
    "RangeDataset": ("Range", None),
    "ZipDataset": ("Zip", None),
    "RepeatDataset": ("Repeat", None),
    "TakeDataset": ("Take", None),
    "SkipDataset": ("Skip", None),
    "PrefetchDataset": ("Prefetch", None),
    "BatchDatasetV2": ("Batch", None),
    "TextLineDataset": ("TextLines", 2),
    "TFRecordDataset": ("TFRecords", 2),
}
RENAMED.update(Iterator="IteratorV2", IteratorGetNextSync="IteratorGetNext")
RENAMED.update(IteratorFromStringHandle="IteratorFromStringHandleV2")


@import_rule(*_STAGES)
def _stage(*inputs: Tensor, node: Node) -> Tensor:
    stage, count = _STAGES[node.kind]
    return raw.Dataset(*inputs[:count], stage=stage)


@import_rule("OptimizeDataset", "ModelDataset")
def _tuned(source: Tensor, *settings: Tensor, node: Node) -> Tensor:
    return source


import_rule("BatchDataset")(lambda source, size: raw.Dataset(source, size, constant(False), stage="Batch"))


@import_rule("PaddedBatchDatasetV2")
def _padded_batch(source: Tensor, size: Tensor, *rest: Tensor, parallel_copy: bool) -> Tensor:
    return raw.Dataset(source, size, rest[-1], *rest[:-1], stage="PaddedBatch")


@import_rule("ShuffleDataset")
def _shuffle(*inputs: Tensor, reshuffle_each_iteration: bool) -> Tensor:
    return raw.Dataset(*inputs, stage="Shuffle", reshuffle=reshuffle_each_iteration)


def _function(assembly: Assembly, node: Node, function: Any, captured: Sequence[Tensor]) -> Region:
    """A function of an element. Its last arguments are the captured tensors."""
    graph, library = assembly.graph, assembly.library
    arguments = library.function(function.name).signature.input_arg
    shapes = dict(enumerate(node.inputs[0].node.attrs.get("output_shapes", ())))
    specs = [
        Spec(as_dtype(x.type), shapes.get(i))
        for i, x in enumerate(arguments[: len(arguments) - len(captured)])
    ]
    with graph.region("function", specs) as region:
        found = library.call(assembly, function.name, [*region.params, *captured])
        graph.finish([item for item in found if not isinstance(item, Operation)])
    return region


@import_rule("MapDataset", "ParallelMapDataset")
def _map(source: Tensor, *rest: Tensor, f: Any, node: Node, assembly: Assembly) -> Tensor:
    count = len(node.attrs["Targuments"])
    region = _function(assembly, node, f, rest[:count])
    return raw.Dataset(source, *rest[count:], stage="Map", f=region, waits=False)


@import_rule("FilterDataset")
def _filter(source: Tensor, *captured: Tensor, predicate: Any, node: Node, assembly: Assembly) -> Tensor:
    return raw.Dataset(source, stage="Filter", f=_function(assembly, node, predicate, captured))


@import_rule("FlatMapDataset", "InterleaveDataset", "ParallelInterleaveDatasetV2")
def _interleave(source: Tensor, *rest: Tensor, f: Any, node: Node, assembly: Assembly) -> Tensor:
    count = len(node.attrs["Targuments"])
    lengths = rest[count : count + 2] or [constant(1, int64)] * 2
    region = _function(assembly, node, f, rest[:count])
    return raw.Dataset(source, *lengths, stage="Interleave", f=region, ahead=False)


@import_rule("OneShotIterator")
def _one_shot(*, dataset_factory: Any, output_types: Any, assembly: Assembly) -> Tensor:
    iterator = raw.LazyIterator(output_types=output_types)
    dataset = assembly.library.result(assembly, dataset_factory.name, [])
    raw.Identity(dataset, name=f"{iterator.op.name}/dataset/")
    return iterator
