"""`tf.io.parse_sequence_example`, as a small pipeline over the parser of one record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from graphkit.graph import dtypes
from graphkit.graph.convert import convert_to_tensor
from graphkit.graph.graph import name_scope
from graphkit.graph.tensor import Tensor
from graphkit.v1.api import export
from graphkit.v1.data.dataset import Dataset
from graphkit.v1.data.experimental import get_single_element
from graphkit.v1.data.parsing import FixedLenSequenceFeature, parse_single_sequence_example
from graphkit.v1.tensors import arrays


@export("io.parse_sequence_example")
def parse_sequence_example(
    serialized: Any,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """The context, the feature lists, and the lengths of the dense lists, which are padded."""
    dense = [
        key for key, kind in (sequence_features or {}).items() if isinstance(kind, FixedLenSequenceFeature)
    ]

    def parse(record: Tensor) -> Any:
        context, lists = parse_single_sequence_example(record, context_features, sequence_features)
        padded = {key: lists.pop(key) for key in dense}
        return padded, (
            context,
            lists,
            {key: arrays.shape(padded[key], out_type=dtypes.int64)[0] for key in dense},
        )

    with name_scope(name, "ParseSequenceExample", [serialized]):
        records = convert_to_tensor(serialized, dtypes.string)
        parsed, count = (
            Dataset.from_tensor_slices(records).map(parse),
            arrays.size(records, out_type=dtypes.int64),
        )
        context, lists, lengths = get_single_element(parsed.map(lambda _, others: others).batch(count))
        if dense:
            steps = parsed.map(lambda padded, _: padded)
            lists |= get_single_element(steps.padded_batch(count, steps.output_shapes))
        return context, lists, lengths
