"""Tells TensorBoard's embedding projector what to show."""

from __future__ import annotations

import importlib
import os
from functools import partial
from typing import Any

from graphkit.formats import files
from graphkit.v1.api import export, export_lazy

_MODULE = "contrib.tensorboard.plugins.projector"


def _message(name: str) -> Any:
    return getattr(importlib.import_module("tensorboard.plugins.projector.projector_config_pb2"), name)


for _name in ("EmbeddingInfo", "ProjectorConfig", "SpriteMetadata"):
    export_lazy(f"{_MODULE}.{_name}", partial(_message, _name))


@export(f"{_MODULE}.visualize_embeddings")
def visualize_embeddings(summary_writer: Any, config: Any) -> None:
    from google.protobuf import text_format

    path = os.path.join(summary_writer.get_logdir(), "projector_config.pbtxt")
    files.write_atomically(path, text_format.MessageToString(config).encode())
