"""The process's GPUs, and what must be settled before JAX first touches one."""

from __future__ import annotations

import functools
import importlib.util
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from graphkit.graph import errors

if TYPE_CHECKING:
    from jax import Device

_DRIVERS = "/dev/nvidiactl", "/dev/dxg"  # The second is that of WSL2, for any make of GPU.
_WSL_LIBRARY = "/usr/lib/wsl/lib/libcuda.so.1"
_FRACTIONS = "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"  # JAX refuses the two together.
_MOST_MEMORY = 0.9  # TensorFlow takes nearly all, so batches were sized for more than XLA's 75%.


def has_driver() -> bool:
    return os.path.exists(_DRIVERS[0]) or (os.path.exists(_DRIVERS[1]) and os.path.exists(_WSL_LIBRARY))


@functools.cache
def may_exist() -> bool:
    """Without importing JAX, which takes longer than many scripts do."""
    return has_driver() or importlib.util.find_spec("jax_plugins") is not None


def are_hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or os.environ.get("JAX_PLATFORMS") == "cpu"


def limit_memory(allow_growth: bool = False, fraction: float = 0) -> None:
    """As in TensorFlow, this counts only before the process first uses a GPU."""
    if allow_growth:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if fraction and not any(name in os.environ for name in _FRACTIONS):
        os.environ[_FRACTIONS[0]] = str(fraction)


def memory_grows() -> bool:
    return os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE", "").lower() in ("false", "0")


def prepare(visible: Sequence[int] = ()) -> None:
    """For JAX's start, after which it changes nothing. JAX then leaves all but the `visible` GPUs alone."""
    import jax

    platforms = jax.config.values["jax_platforms"]
    if platforms and "cpu" not in platforms.split(","):  # Programs pin tables and input to the CPU.
        jax.config.update("jax_platforms", f"{platforms},cpu")
    if visible and jax.config.values["jax_cuda_visible_devices"] == "all":
        jax.config.update("jax_cuda_visible_devices", ",".join(map(str, sorted(visible))))
    if has_driver():
        limit_memory(fraction=_MOST_MEMORY)


@functools.cache
def local() -> list[Device]:
    """This process's GPUs. The first call names them, or says why JAX cannot use them."""
    import jax

    prepare()
    gpus = jax.local_devices() if jax.default_backend() == "gpu" else []
    if gpus:
        print(f"graphkit: found {len(gpus)} x {gpus[0].device_kind}", file=sys.stderr)
    elif has_driver() and not are_hidden():
        errors.warn(
            "This machine has an NVIDIA GPU, but JAX cannot use it, so graphkit runs on the CPU. Install "
            "graphkit's `cuda` or `cuda13` extra, for the version of CUDA that `nvidia-smi` shows."
        )
    return gpus


def chosen(visible_device_list: str) -> list[Device]:
    """The GPUs that a `ConfigProto` names, in its order."""
    if not visible_device_list or not may_exist():
        return local()
    words = visible_device_list.split(",")
    if not all(word.strip().isdecimal() for word in words):
        raise errors.InvalidArgumentError.of(
            f"visible_device_list must be numbers with commas between them, not '{visible_device_list}'"
        )
    numbers = list(map(int, words))
    prepare(numbers)
    known = {gpu.local_hardware_id: gpu for gpu in local()}
    if known and not all(number in known for number in numbers):
        raise errors.InvalidArgumentError.of(
            f"visible_device_list is '{visible_device_list}', but this process has the GPUs {sorted(known)}. "
            "The first session's list hides the others from later sessions."
        )
    return [known[number] for number in numbers] if known else []
