"""TensorFlow's `tf.data` ops, as stages of graphkit's one Dataset op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from graphkit.graph.build import node as build
from graphkit.graph.build import raw
from graphkit.graph.convert import constant
from graphkit.graph.dtypes import as_dtype, int64, string, variant
from graphkit.graph.graph import get_default_graph
from graphkit.graph.registry import Spec
from graphkit.graph.tensor import Operation, Region, Tensor
from graphkit.graphdef.nodes import Node
from graphkit.graphdef.signatures import signature
from graphkit.graphdef.translation import RENAMED, import_rule

if TYPE_CHECKING:
    from graphkit.graphdef.assembly import Assembly

# Each op's stage, and which of its inputs that takes. The others only tune its speed.
_STAGES: dict[str, tuple[str, Sequence[int] | None]] = {
    "TensorDataset": ("Tensors", None),
    "TensorSliceDataset": ("Slices", None),
    "RangeDataset": ("Range", None),
    "RandomDataset": ("Random", None),
    "ZipDataset": ("Zip", None),
    "ConcatenateDataset": ("Concatenate", None),
    "DirectedInterleaveDataset": ("Choose", None),
    "RepeatDataset": ("Repeat", None),
    "TakeDataset": ("Take", None),
    "SkipDataset": ("Skip", None),
    "ShardDataset": ("Shard", None),
    "PrefetchDataset": ("Prefetch", None),
    "BatchDatasetV2": ("Batch", None),
    "UnbatchDataset": ("Unbatch", None),
    "WindowDataset": ("Window", None),
    "UniqueDataset": ("Unique", None),
    "IgnoreErrorsDataset": ("IgnoreErrors", None),
    "TextLineDataset": ("TextLines", (0, 1)),
    "TFRecordDataset": ("TFRecords", (0, 1)),
    "FixedLengthRecordDatasetV2": ("FixedLengthRecords", (0, 5, 2, 1, 3)),
}
# These change how fast elements come, or watch them, and give those of their first input.
_PASSING = """
    Optimize Model MaxIntraOpParallelism PrivateThreadPool ThreadPool NonSerializable AssertNext Sleep
    ChooseFastest LatencyStats BytesProducedStats SetStatsAggregator
"""
RENAMED.update(Iterator="IteratorV2", IteratorGetNextSync="IteratorGetNext")
RENAMED.update(IteratorFromStringHandle="IteratorFromStringHandleV2")
RENAMED.update(ExperimentalDatasetCardinality="DatasetCardinality")
RENAMED.update(ExperimentalDatasetToTFRecord="DatasetToTFRecord")
RENAMED.update(WrapDatasetVariant="Identity", UnwrapDatasetVariant="Identity")


def dataset_rule(*op_types: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """An import rule, also for the names that these ops had while they were experimental."""
    return import_rule(*op_types, *filter(signature, [f"Experimental{name}" for name in op_types]))


def _define(op_type: str, stage: str, taken: Sequence[int] | None) -> None:
    @dataset_rule(op_type)
    def rule(*inputs: Tensor, **hints: Any) -> Tensor:
        return raw.Dataset(*(inputs if taken is None else [inputs[i] for i in taken]), stage=stage)


for _op_type, _stage in _STAGES.items():
    _define(_op_type, *_stage)

dataset_rule(*[f"{name}Dataset" for name in _PASSING.split()])(lambda source, *settings, **hints: source)
dataset_rule("BatchDataset")(lambda source, size: raw.Dataset(source, size, constant(False), stage="Batch"))
dataset_rule("MatchingFilesDataset")(
    lambda patterns: raw.Dataset(raw.MatchingFiles(patterns), stage="Slices")
)
dataset_rule("SqlDataset")(
    lambda *inputs, output_types: raw.Dataset(*inputs, stage="Sql", types=output_types)
)
dataset_rule("CSVDataset")(lambda paths, kind, size, *rest: raw.Dataset(paths, kind, *rest, stage="Csv"))


@dataset_rule("FixedLengthRecordDataset")
def _fixed_length(paths: Tensor, header: Tensor, size: Tensor, footer: Tensor, buffer: Tensor) -> Tensor:
    return raw.Dataset(paths, constant(""), size, header, footer, stage="FixedLengthRecords")


@dataset_rule("CacheDataset")
def _cache(source: Tensor, filename: Tensor, *, output_types: Any) -> Tensor:
    return raw.Dataset(source, filename, stage="Cache", width=len(output_types))


@dataset_rule("PaddedBatchDatasetV2")
def _padded_batch(source: Tensor, size: Tensor, *rest: Tensor, parallel_copy: bool) -> Tensor:
    return raw.Dataset(source, size, rest[-1], *rest[:-1], stage="PaddedBatch")


@dataset_rule("PaddedBatchDataset")
def _padded_batch_with_remainder(source: Tensor, size: Tensor, *padding: Tensor) -> Tensor:
    return raw.Dataset(source, size, constant(False), *padding, stage="PaddedBatch")


@dataset_rule("ShuffleDataset")
def _shuffle(*inputs: Tensor, reshuffle_each_iteration: bool) -> Tensor:
    return raw.Dataset(*inputs, stage="Shuffle", reshuffle=reshuffle_each_iteration)


@dataset_rule("ShuffleAndRepeatDataset")
def _shuffle_and_repeat(*inputs: Tensor) -> Tensor:
    shuffled = raw.Dataset(*inputs[:4], stage="Shuffle", reshuffle=True)
    return raw.Dataset(shuffled, inputs[4], stage="Repeat", fused=True)


@dataset_rule("ParseExampleDataset")
def _parse(source: Tensor, threads: Tensor, *defaults: Tensor, **attrs: Any) -> Tensor:
    """An element has the features in the order of their keys, with each sparse one packed."""
    graph, count = get_default_graph(), len(attrs["sparse_keys"])
    keys = [*attrs["sparse_keys"], *attrs["dense_keys"]]
    with graph.region("function", [Spec(string, (None,))]) as region:
        layout = {key: attrs[key] for key in ("sparse_types", "dense_shapes")}
        parsed = build("ParseExample", [*region.params, constant([], string), *keys, *defaults], **layout)
        parts = parsed.outputs
        packed = [raw.SerializeSparse(*parts[i : 3 * count : count], out_type=variant) for i in range(count)]
        features = dict(zip(keys, [*packed, *parts[3 * count :]]))
        graph.finish(features[key] for key in sorted(keys))
    return raw.Dataset(source, stage="Map", f=region)


# Stages that call functions


def source_shapes(node: Node) -> tuple[Any, ...]:
    """The shapes of the elements that a stage takes, where its file tells them."""
    return node.inputs[0].node.attrs.get("output_shapes", ())


class _Functions:
    """The inputs of a stage by their names, and its functions as regions."""

    def __init__(self, node: Node, assembly: Assembly, inputs: Sequence[Tensor]) -> None:
        assert node.signature is not None
        self.node, self.assembly, rest = node, assembly, iter(inputs)
        self.inputs = {x.name: [next(rest) for _ in x.types(node.attrs)] for x in node.signature.inputs}

    def __call__(self, name: str, element_at: int | None = 0, captures: str = "") -> Region:
        """The function's last arguments are captured. Those from `element_at` on are an element."""
        graph, library, function = self.assembly.graph, self.assembly.library, self.node.attrs[name].name
        captured = self.inputs[captures or next(filter(self.inputs.__contains__, _capture_names(name)))]
        arguments = library.function(function).signature.input_arg
        shapes = {} if element_at is None else dict(enumerate(source_shapes(self.node), element_at))
        own = [as_dtype(x.type) for x in arguments[: len(arguments) - len(captured)]]
        specs = [Spec(dtype, None if dtype is variant else shapes.get(i)) for i, dtype in enumerate(own)]
        with graph.region("function", specs) as region:
            found = library.call(self.assembly, function, [*region.params, *captured])
            graph.finish([item for item in found if not isinstance(item, Operation)])
        return region

    def given(self, *names: str) -> list[Tensor]:
        return [tensor for name in names for tensor in self.inputs.get(name, ())]


def _capture_names(function: str) -> tuple[str, ...]:
    return f"{function}_other_arguments", f"{function}_other_args", "other_arguments"


def _calling(*op_types: str) -> Callable[[Callable[..., Any]], None]:
    """A rule that takes the stage's `_Functions` and its first input."""

    def register(rule: Callable[..., Any]) -> None:
        @dataset_rule(*op_types)
        def with_functions(*inputs: Tensor, node: Node, assembly: Assembly) -> Any:
            return rule(_Functions(node, assembly, inputs), *inputs[:1])

    return register


@_calling("MapDataset", "ParallelMapDataset", "MapAndBatchDataset")
def _map(stage: _Functions, source: Tensor) -> Tensor:
    mapped = raw.Dataset(source, *stage.given("num_parallel_calls"), stage="Map", f=stage("f"))
    batching = stage.given("batch_size", "drop_remainder")
    return raw.Dataset(mapped, *batching, stage="Batch") if batching else mapped


@_calling("FlatMapDataset", "InterleaveDataset", "ParallelInterleaveDataset", "ParallelInterleaveDatasetV2")
def _interleave(stage: _Functions, source: Tensor) -> Tensor:
    lengths = stage.given("cycle_length", "block_length") or [constant(1, int64)] * 2
    return raw.Dataset(source, *lengths, stage="Interleave", f=stage("f"))


def _by_predicate(kind: str, stage: _Functions, source: Tensor) -> Tensor:
    return raw.Dataset(source, stage=kind, f=stage("predicate"))


for _kind in ("Filter", "TakeWhile"):
    _calling(f"{_kind}Dataset")(functools.partial(_by_predicate, _kind))


@_calling("ScanDataset")
def _scan(stage: _Functions, source: Tensor) -> Tensor:
    state = stage.given("initial_state")
    return raw.Dataset(source, *state, stage="Scan", f=stage("f", len(state)))


@_calling("ReduceDataset")
def _reduce(stage: _Functions, source: Tensor) -> Any:
    state = stage.given("initial_state")
    element = {key: stage.node.attrs[key] for key in ("output_types", "output_shapes")}
    return raw.DatasetFold(source, *state, f=stage("f", len(state)), **element)


@_calling("GroupByWindowDataset")
def _group_by_window(stage: _Functions, source: Tensor) -> Tensor:
    size, reduce = stage("window_size_func", None), stage("reduce_func", None)
    return raw.Dataset(source, stage="GroupByWindow", f=stage("key_func"), size=size, reduce=reduce)


@_calling("GroupByReducerDataset")
def _group_by_reducer(stage: _Functions, source: Tensor) -> Tensor:
    start, step, finish = (stage(f"{name}_func", None) for name in ("init", "reduce", "finalize"))
    return raw.Dataset(
        source, stage="GroupByReducer", f=stage("key_func"), start=start, step=step, finish=finish
    )


@_calling("GeneratorDataset")
def _generator(stage: _Functions, *first: Tensor) -> Tensor:
    """Its last function only frees what the first made, which the session does here."""
    return raw.Dataset(stage="Calls", start=stage("init_func", None), step=stage("next_func", None))


@import_rule("OneShotIterator")
def _one_shot(*, dataset_factory: Any, output_types: Any, assembly: Assembly) -> Tensor:
    iterator = raw.LazyIterator(output_types=output_types)
    dataset = assembly.library.result(assembly, dataset_factory.name, [])
    raw.Identity(dataset, name=f"{iterator.op.name}/dataset/")
    return iterator
