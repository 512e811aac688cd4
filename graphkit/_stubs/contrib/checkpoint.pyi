# Written by scripts/write_stubs.py. Do not edit.
from graphkit.v1.layers.containers import (List as List, Mapping as Mapping)
from graphkit.v1.saving.checkpoint import (CheckpointManager as CheckpointManager)
from graphkit.v1.saving.objects import (AutoTrackable as Checkpointable, list_objects as list_objects)
from graphkit.v1.state.trackable import (Trackable as CheckpointableBase, NoDependency as NoDependency,
    PythonState as PythonStateWrapper)
__all__ = ['CheckpointManager', 'Checkpointable', 'CheckpointableBase', 'List', 'Mapping', 'NoDependency',
    'PythonStateWrapper', 'list_objects']
