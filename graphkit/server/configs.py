"""Reads and checks TensorFlow Serving's configuration files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf import text_format

from graphkit.formats import limits, text
from graphkit.graph.errors import InvalidArgumentError, UnsupportedError
from graphkit.server import protos
from graphkit.server.options import METRICS_PATH, Options

_MOST_BYTES = 16 * limits.MIB


def read(path: str, kind: Any) -> Any:
    """A message as text. With no path, it is empty."""
    try:
        data = limits.read_bytes(path, _MOST_BYTES) if path else b""
        return text_format.ParseLines(text.lines(data), kind())
    except (text_format.ParseError, ValueError) as error:
        raise InvalidArgumentError.of(
            f"Cannot read {path} as a {kind.DESCRIPTOR.name} in UTF-8 text: {error!s:.300}"
        ) from None


def models(config: Any) -> list[Any]:
    """The `ModelConfig`s of a `ModelServerConfig`."""
    if not config.HasField("model_config_list"):
        raise InvalidArgumentError.of("The configuration has no model_config_list.")
    names = set()
    for model in config.model_config_list.config:
        if not model.name or not model.base_path:
            raise InvalidArgumentError.of("Each model of a configuration needs a name and a base_path.")
        if model.name in names:
            raise InvalidArgumentError.of(f"The configuration lists the model {model.name} twice.")
        if model.model_platform not in ("", "tensorflow") or model.model_type > protos.ModelType.TENSORFLOW:
            raise UnsupportedError(f'The model_platform of {model.name} must be "tensorflow".')
        if model.HasField("logging_config"):
            raise UnsupportedError(
                f"graphkit logs no requests, so remove the logging_config of {model.name}."
            )
        policy = model.model_version_policy
        if policy.HasField("specific") and not policy.specific.versions:
            raise InvalidArgumentError.of(f"The version policy of {model.name} lists no versions.")
        names.add(model.name)
    return list(config.model_config_list.config)


def metrics_path(options: Options) -> str | None:
    if not options.monitoring_config_file:
        return METRICS_PATH
    config = read(options.monitoring_config_file, protos.MonitoringConfig).prometheus_config
    return (config.path or METRICS_PATH) if config.enable else None


@dataclass(frozen=True)
class Batching:
    is_on: bool = False
    max_batch_size: int = 1000
    batch_timeout_micros: int = 0
    max_enqueued_batches: int = 10
    num_batch_threads: int = max(os.cpu_count() or 1, 2)  # How many runs of a version may overlap.
    sizes: Sequence[int] = ()  # If any, a batch is cut into pieces of these sizes, and the last is padded.


def batching(options: Options) -> Batching:
    path = options.batching_parameters_file
    if path and not options.enable_batching:
        raise InvalidArgumentError.of("--batching_parameters_file needs --enable_batching.")
    given = read(path, protos.BatchingParameters)
    numbers = {f.name: x.value for f, x in given.ListFields() if isinstance(x, protos.Int64Value)}
    for name, number in numbers.items():
        if number < (least := int(name != "batch_timeout_micros")):
            raise InvalidArgumentError.of(f"{path}: {name} must be at least {least}, but is {number}.")
    piece, sizes = numbers.pop("max_execution_batch_size", None), list(given.allowed_batch_sizes)
    most = numbers.get("max_batch_size", Batching.max_batch_size)
    if not given.enable_large_batch_splitting.value:
        piece = None
    elif piece is None:
        raise InvalidArgumentError.of(f"{path}: enable_large_batch_splitting needs max_execution_batch_size.")
    if sizes and (sizes != sorted(set(sizes)) or sizes[0] < 1 or sizes[-1] != (piece or most)):
        limit = "max_execution_batch_size" if piece else "max_batch_size"
        raise InvalidArgumentError.of(
            f"{path}: allowed_batch_sizes must rise from 1 or more to {limit}, which is {piece or most}, "
            f"but they are {sizes}."
        )
    return Batching(options.enable_batching, sizes=sizes or range(1, (piece or 0) + 1), **numbers)
