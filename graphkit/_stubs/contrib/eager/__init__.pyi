# Written by scripts/write_stubs.py. Do not edit.
from typing import Any as _Any
import builtins as _builtins
from . import (metrics as metrics)
from graphkit.graph.graph import (executing_eagerly as executing_eagerly, executing_eagerly as in_eager_mode)
from graphkit.v1.contrib.eager.derivatives import (gradients_function as gradients_function,
    implicit_gradients as implicit_gradients, implicit_value_and_gradients as implicit_value_and_gradients,
    value_and_gradients_function as value_and_gradients_function)
from graphkit.v1.contrib.eager.networks import (Network as Network, Sequential as Sequential)
from graphkit.v1.contrib.eager.running import (async_clear_error as async_clear_error,
    async_wait as async_wait, execution_mode as execution_mode, list_devices as list_devices, run as run,
    set_execution_mode as set_execution_mode)
from graphkit.v1.contrib.eager.saving import (Saver as Saver,
    get_optimizer_variables as get_optimizer_variables,
    restore_variables_on_create as restore_variables_on_create)
from graphkit.v1.data.iterators import (EagerIterator as Iterator)
from graphkit.v1.internals.functions import (defun as defun, function as function)
from graphkit.v1.internals.templates import (make_template_internal as make_template)
from graphkit.v1.saving.checkpoint import (Checkpoint as Checkpoint)
from graphkit.v1.saving.objects import (AutoTrackable as Checkpointable)
from graphkit.v1.state.store import (EagerVariableStore as EagerVariableStore)
from graphkit.v1.state.variables import (ResourceVariable as Variable)
from graphkit.v1.tensors.gradients import (custom_gradient as custom_gradient)
from graphkit.v1.tensors.modes import (enable_eager_execution as enable_eager_execution)
from graphkit.v1.tensors.py_functions import (py_function as py_func)
from graphkit.v1.tensors.specs import (TensorSpec as TensorSpec)
from graphkit.v1.train.gradient_tape import (GradientTape as GradientTape)
__all__ = ['ASYNC', 'Checkpoint', 'Checkpointable', 'DEVICE_PLACEMENT_EXPLICIT', 'DEVICE_PLACEMENT_SILENT',
    'DEVICE_PLACEMENT_WARN', 'EagerVariableStore', 'GradientTape', 'Iterator', 'Network', 'SYNC', 'Saver',
    'Sequential', 'TensorSpec', 'Variable', 'async_clear_error', 'async_wait', 'custom_gradient', 'defun',
    'enable_eager_execution', 'executing_eagerly', 'execution_mode', 'function', 'get_optimizer_variables',
    'gradients_function', 'implicit_gradients', 'implicit_value_and_gradients', 'in_eager_mode',
    'list_devices', 'make_template', 'metrics', 'num_gpus', 'py_func', 'restore_variables_on_create', 'run',
    'set_execution_mode', 'value_and_gradients_function']
ASYNC: _builtins.int
DEVICE_PLACEMENT_EXPLICIT: _builtins.int
DEVICE_PLACEMENT_SILENT: _builtins.int
DEVICE_PLACEMENT_WARN: _builtins.int
SYNC: _builtins.int
def num_gpus() -> _Any: ...
