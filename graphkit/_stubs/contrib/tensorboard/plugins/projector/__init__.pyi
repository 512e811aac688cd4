# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from . import (file_io as file_io, projector_config_pb2 as projector_config_pb2)
from graphkit.v1.contrib.projector import (visualize_embeddings as visualize_embeddings)
__all__ = ['EmbeddingInfo', 'ProjectorConfig', 'SpriteMetadata', 'file_io', 'projector_config_pb2',
    'visualize_embeddings']
class EmbeddingInfo(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class ProjectorConfig(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class SpriteMetadata(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
