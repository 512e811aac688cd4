# Written by scripts/write_stubs.py. Do not edit.
from . import (experimental as experimental, optimizer as optimizer, threading as threading)
from graphkit.v1.contrib.eager.running import (list_devices as experimental_list_devices)
from graphkit.v1.platform.devices import (get_soft_device_placement as get_soft_device_placement,
    set_soft_device_placement as set_soft_device_placement)
from graphkit.v1.tensors.modes import (run_functions_eagerly as experimental_run_functions_eagerly)
__all__ = ['experimental', 'experimental_list_devices', 'experimental_run_functions_eagerly',
    'get_soft_device_placement', 'optimizer', 'set_soft_device_placement', 'threading']
