"""How to parse the examples of a ready-made estimator: its columns, its label and its weight."""

from __future__ import annotations

from typing import Any

from graphkit.graph import dtypes
from graphkit.v1.api import export
from graphkit.v1.data.parsing import FixedLenFeature
from graphkit.v1.layers.feature_columns.dense import NumericColumn, numeric_column
from graphkit.v1.layers.feature_columns.features import make_parse_example_spec


@export("estimator.regressor_parse_example_spec")
def regressor_parse_example_spec(
    feature_columns: Any,
    label_key: str,
    label_dtype: Any = dtypes.float32,
    label_default: Any = None,
    label_dimension: int = 1,
    weight_column: Any = None,
) -> dict[str, Any]:
    weight = numeric_column(weight_column) if isinstance(weight_column, str) else weight_column
    if not isinstance(weight, NumericColumn | None):
        raise ValueError(f"weight_column must be a feature's name or a numeric_column, not {weight!r}")
    spec = make_parse_example_spec(feature_columns)
    label = FixedLenFeature((label_dimension,), label_dtype, label_default)
    for key, feature in [(label_key, label), *(weight.parse_example_spec.items() if weight else ())]:
        if key in spec:
            raise ValueError(f"{key} is a label or a weight, so it cannot also be a feature")
        spec[key] = feature
    return spec


@export("estimator.classifier_parse_example_spec")
def classifier_parse_example_spec(
    feature_columns: Any,
    label_key: str,
    label_dtype: Any = dtypes.int64,
    label_default: Any = None,
    weight_column: Any = None,
) -> dict[str, Any]:
    return regressor_parse_example_spec(
        feature_columns, label_key, label_dtype, label_default, 1, weight_column
    )
