# Written by scripts/write_stubs.py. Do not edit.
from . import (projector_config_pb2 as projector_config_pb2)
from graphkit.v1.contrib.projector import (visualize_embeddings as visualize_embeddings)
from tensorboard.plugins.projector import (EmbeddingInfo as EmbeddingInfo, ProjectorConfig as ProjectorConfig,
    SpriteMetadata as SpriteMetadata)
__all__ = ['EmbeddingInfo', 'ProjectorConfig', 'SpriteMetadata', 'projector_config_pb2',
    'visualize_embeddings']
