# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
from graphkit.graph.tensor import Tensor as _Tensor
from . import (experimental as experimental, queue_runner as queue_runner)
from graphkit.v1.data.coordinator import (Coordinator as Coordinator, LooperThread as LooperThread)
from graphkit.v1.data.decoding import (match_filenames_once as match_filenames_once)
from graphkit.v1.data.producers import (batch as batch, batch_join as batch_join,
    input_producer as input_producer, limit_epochs as limit_epochs, maybe_batch as maybe_batch,
    maybe_batch_join as maybe_batch_join, maybe_shuffle_batch as maybe_shuffle_batch,
    maybe_shuffle_batch_join as maybe_shuffle_batch_join, range_input_producer as range_input_producer,
    shuffle_batch as shuffle_batch, shuffle_batch_join as shuffle_batch_join,
    slice_input_producer as slice_input_producer, string_input_producer as string_input_producer)
from graphkit.v1.data.queue_runners import (QueueRunner as QueueRunner, add_queue_runner as add_queue_runner,
    start_queue_runners as start_queue_runners)
from graphkit.v1.monitoring.clusters import (ClusterSpec as ClusterSpec,
    replica_device_setter as replica_device_setter)
from graphkit.v1.monitoring.hooks import (CheckpointSaverHook as CheckpointSaverHook,
    CheckpointSaverListener as CheckpointSaverListener, FeedFnHook as FeedFnHook,
    FinalOpsHook as FinalOpsHook, GlobalStepWaiterHook as GlobalStepWaiterHook,
    LoggingTensorHook as LoggingTensorHook, NanLossDuringTrainingError as NanLossDuringTrainingError,
    NanTensorHook as NanTensorHook, ProfilerHook as ProfilerHook, StepCounterHook as StepCounterHook,
    StopAtStepHook as StopAtStepHook, SummarySaverHook as SummarySaverHook)
from graphkit.v1.monitoring.preparation import (ChiefSessionCreator as ChiefSessionCreator,
    Scaffold as Scaffold, SessionCreator as SessionCreator, SessionManager as SessionManager,
    WorkerSessionCreator as WorkerSessionCreator)
from graphkit.v1.monitoring.protocol import (SecondOrStepTimer as SecondOrStepTimer,
    SessionRunArgs as SessionRunArgs, SessionRunContext as SessionRunContext,
    SessionRunHook as SessionRunHook, SessionRunValues as SessionRunValues)
from graphkit.v1.monitoring.sessions import (MonitoredSession as MonitoredSession,
    MonitoredTrainingSession as MonitoredTrainingSession,
    SingularMonitoredSession as SingularMonitoredSession)
from graphkit.v1.monitoring.supervisor import (Supervisor as Supervisor, basic_train_loop as basic_train_loop)
from graphkit.v1.monitoring.sync_replicas import (SyncReplicasOptimizer as SyncReplicasOptimizer)
from graphkit.v1.saving.checkpoint import (Checkpoint as Checkpoint, CheckpointManager as CheckpointManager)
from graphkit.v1.saving.graphs import (write_graph as write_graph)
from graphkit.v1.saving.management import (checkpoint_exists as checkpoint_exists,
    checkpoints_iterator as checkpoints_iterator,
    generate_checkpoint_state_proto as generate_checkpoint_state_proto,
    get_checkpoint_mtimes as get_checkpoint_mtimes, get_checkpoint_state as get_checkpoint_state,
    latest_checkpoint as latest_checkpoint, remove_checkpoint as remove_checkpoint,
    update_checkpoint_state as update_checkpoint_state)
from graphkit.v1.saving.meta_graph import (export_meta_graph as export_meta_graph)
from graphkit.v1.saving.reading import (NewCheckpointReader as NewCheckpointReader,
    list_variables as list_variables, load_checkpoint as load_checkpoint, load_variable as load_variable)
from graphkit.v1.saving.saver import (Saver as Saver, import_meta_graph as import_meta_graph)
from graphkit.v1.saving.warm_start import (VocabInfo as VocabInfo,
    init_from_checkpoint as init_from_checkpoint, warm_start as warm_start)
from graphkit.v1.summary.writer import (summary_iterator as summary_iterator)
from graphkit.v1.train.global_step import (assert_global_step as assert_global_step,
    create_global_step as create_global_step, get_global_step as get_global_step,
    get_or_create_global_step as get_or_create_global_step, global_step as global_step)
from graphkit.v1.train.moving_averages import (ExponentialMovingAverage as ExponentialMovingAverage)
from graphkit.v1.train.optimizer import (Optimizer as Optimizer)
from graphkit.v1.train.optimizers import (AdadeltaOptimizer as AdadeltaOptimizer,
    AdagradDAOptimizer as AdagradDAOptimizer, AdagradOptimizer as AdagradOptimizer,
    AdamOptimizer as AdamOptimizer, FtrlOptimizer as FtrlOptimizer,
    GradientDescentOptimizer as GradientDescentOptimizer, MomentumOptimizer as MomentumOptimizer,
    ProximalAdagradOptimizer as ProximalAdagradOptimizer,
    ProximalGradientDescentOptimizer as ProximalGradientDescentOptimizer,
    RMSPropOptimizer as RMSPropOptimizer)
__all__ = ['AdadeltaOptimizer', 'AdagradDAOptimizer', 'AdagradOptimizer', 'AdamOptimizer', 'BytesList',
    'Checkpoint', 'CheckpointManager', 'CheckpointSaverHook', 'CheckpointSaverListener',
    'ChiefSessionCreator', 'ClusterDef', 'ClusterSpec', 'Coordinator', 'Example', 'ExponentialMovingAverage',
    'Feature', 'FeatureList', 'FeatureLists', 'Features', 'FeedFnHook', 'FinalOpsHook', 'FloatList',
    'FtrlOptimizer', 'GlobalStepWaiterHook', 'GradientDescentOptimizer', 'Int64List', 'JobDef',
    'LoggingTensorHook', 'LooperThread', 'MomentumOptimizer', 'MonitoredSession', 'MonitoredTrainingSession',
    'NanLossDuringTrainingError', 'NanTensorHook', 'NewCheckpointReader', 'Optimizer', 'ProfilerHook',
    'ProximalAdagradOptimizer', 'ProximalGradientDescentOptimizer', 'QueueRunner', 'RMSPropOptimizer',
    'Saver', 'SaverDef', 'Scaffold', 'SecondOrStepTimer', 'SequenceExample', 'ServerDef', 'SessionCreator',
    'SessionManager', 'SessionRunArgs', 'SessionRunContext', 'SessionRunHook', 'SessionRunValues',
    'SingularMonitoredSession', 'StepCounterHook', 'StopAtStepHook', 'SummarySaverHook', 'Supervisor',
    'SyncReplicasOptimizer', 'VocabInfo', 'WorkerSessionCreator', 'add_queue_runner', 'assert_global_step',
    'basic_train_loop', 'batch', 'batch_join', 'checkpoint_exists', 'checkpoints_iterator', 'cosine_decay',
    'cosine_decay_restarts', 'create_global_step', 'experimental', 'exponential_decay', 'export_meta_graph',
    'generate_checkpoint_state_proto', 'get_checkpoint_mtimes', 'get_checkpoint_state', 'get_global_step',
    'get_or_create_global_step', 'global_step', 'import_meta_graph', 'init_from_checkpoint', 'input_producer',
    'inverse_time_decay', 'latest_checkpoint', 'limit_epochs', 'linear_cosine_decay', 'list_variables',
    'load_checkpoint', 'load_variable', 'match_filenames_once', 'maybe_batch', 'maybe_batch_join',
    'maybe_shuffle_batch', 'maybe_shuffle_batch_join', 'natural_exp_decay', 'noisy_linear_cosine_decay',
    'piecewise_constant', 'piecewise_constant_decay', 'polynomial_decay', 'queue_runner',
    'range_input_producer', 'remove_checkpoint', 'replica_device_setter', 'shuffle_batch',
    'shuffle_batch_join', 'slice_input_producer', 'start_queue_runners', 'string_input_producer',
    'summary_iterator', 'update_checkpoint_state', 'warm_start', 'write_graph']
class BytesList(_Any):
    """Byte strings for a `Feature`: `BytesList(value=[b'cat'])`. Text must be encoded first."""
    def __init__(self, *, value=None) -> None: ...
class ClusterDef(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class Example(_Any):
    """One record of named features. `SerializeToString()` gives the bytes for a TFRecord file."""
    def __init__(self, *, features=None) -> None: ...
class Feature(_Any):
    """One feature of an `Example`: either a `bytes_list`, a `float_list` or an `int64_list`."""
    def __init__(self, *, bytes_list=None, float_list=None, int64_list=None) -> None: ...
class FeatureList(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class FeatureLists(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class Features(_Any):
    """The features of an `Example` by name: `Features(feature={'label': Feature(...)})`."""
    def __init__(self, *, feature=None) -> None: ...
class FloatList(_Any):
    """A flat list of numbers for a `Feature`, which are stored as float32."""
    def __init__(self, *, value=None) -> None: ...
class Int64List(_Any):
    """A flat list of integers for a `Feature`. Even a single one goes in a list."""
    def __init__(self, *, value=None) -> None: ...
class JobDef(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class SaverDef(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class SequenceExample(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
class ServerDef(_Any):
    def __init__(self, *args, **kwargs) -> None: ...
def cosine_decay(learning_rate, global_step, decay_steps, alpha=0.0, name=None) -> _Tensor:
    """A rate that falls along half a cosine over `decay_steps`, to the share `alpha` of its start."""
def cosine_decay_restarts(learning_rate, global_step, first_decay_steps, t_mul=2.0, m_mul=1.0, alpha=0.0, name=None) -> _Tensor: ...
def exponential_decay(learning_rate, global_step, decay_steps, decay_rate, staircase=False, name=None) -> _Tensor:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`, in whole steps with `staircase`.

    Give `global_step` to `minimize` too, or it never advances."""
def inverse_time_decay(learning_rate, global_step, decay_steps, decay_rate, staircase=False, name=None) -> _Tensor: ...
def linear_cosine_decay(learning_rate, global_step, decay_steps, num_periods=0.5, alpha=0.0, beta=0.001, name=None) -> _Tensor: ...
def natural_exp_decay(learning_rate, global_step, decay_steps, decay_rate, staircase=False, name=None) -> _Tensor: ...
def noisy_linear_cosine_decay(learning_rate, global_step, decay_steps, initial_variance=1.0, variance_decay=0.55, num_periods=0.5, alpha=0.0, beta=0.001, name=None) -> _Tensor: ...
def piecewise_constant(x, boundaries, values, name=None) -> _Tensor:
    """`values[i]` while `x` is at most `boundaries[i]`, and the last value after all of them."""
def piecewise_constant_decay(x, boundaries, values, name=None) -> _Tensor:
    """`values[i]` while `x` is at most `boundaries[i]`, and the last value after all of them."""
def polynomial_decay(learning_rate, global_step, decay_steps, end_learning_rate=0.0001, power=1.0, cycle=False, name=None) -> _Tensor:
    """A rate that falls to `end_learning_rate` over `decay_steps`, linearly by default.

    It then stays there, unless `cycle` is set."""
