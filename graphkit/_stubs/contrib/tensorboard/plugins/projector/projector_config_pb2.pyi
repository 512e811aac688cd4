# Written by scripts/write_stubs.py. Do not edit.
from tensorboard.plugins.projector import (EmbeddingInfo as EmbeddingInfo, ProjectorConfig as ProjectorConfig,
    SpriteMetadata as SpriteMetadata)
__all__ = ['EmbeddingInfo', 'ProjectorConfig', 'SpriteMetadata']
