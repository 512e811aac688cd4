"""What programs ask about devices: `list_local_devices`, `is_gpu_available` and `tf.config`."""

from __future__ import annotations

from typing import Any, NamedTuple

from graphkit.graph.errors import UnsupportedError
from graphkit.runtime import devices, gpus, settings
from graphkit.v1.api import export


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


@export("python.client.device_lib.list_local_devices")
def list_local_devices(session_config: Any = None) -> list[Any]:
    return devices.Devices(settings.current, session_config).attributes()


@export("test.is_gpu_available")
def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    least = tuple(min_cuda_compute_capability or ())
    return any(
        not least or tuple(map(int, gpu.compute_capability.split("."))) >= least for gpu in gpus.local()
    )


@export("test.gpu_device_name")
def gpu_device_name() -> str:
    return "/device:GPU:0" if gpus.local() else ""


@export("test.is_built_with_cuda", "test.is_built_with_gpu_support")
def is_built_with_cuda() -> bool:
    return bool(gpus.local())


@export("config.experimental.list_physical_devices", "config.experimental.get_visible_devices")
def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    gpus.limit_memory(allow_growth=True)  # Programs list the devices in order to ask for this next.
    found = [PhysicalDevice(d.name.replace("/", "/physical_"), d.device_type) for d in list_local_devices()]
    return [device for device in found if device_type in (None, device.device_type)]


@export("config.experimental.list_logical_devices")
def list_logical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [d._replace(name=d.name.replace("physical_", "")) for d in list_physical_devices(device_type)]


@export("config.experimental.set_visible_devices")
def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Listing the devices has already started JAX, so only the environment can still hide one."""
    chosen = [devices] if isinstance(devices, PhysicalDevice) else devices
    if set(chosen) != set(list_physical_devices(device_type)):
        raise UnsupportedError("GPUs must be hidden before the devices are listed: set CUDA_VISIBLE_DEVICES")


@export("config.experimental.set_memory_growth")
def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Listing the devices has already started JAX, so only the environment can still choose this."""
    if enable != gpus.memory_grows():
        raise UnsupportedError(
            "GPU memory growth must be chosen before the devices are listed: "
            f"set XLA_PYTHON_CLIENT_PREALLOCATE={'false' if enable else 'true'}"
        )


@export("config.experimental.get_memory_growth")
def get_memory_growth(device: PhysicalDevice) -> bool:
    return gpus.memory_grows()


@export("config.set_soft_device_placement")
def set_soft_device_placement(enabled: bool) -> None:
    settings.change(soft_placement=enabled)


@export("config.get_soft_device_placement")
def get_soft_device_placement() -> bool:
    return settings.current.soft_placement
