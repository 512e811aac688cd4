"""The devices that a session may use, and what TensorFlow's device names and `ConfigProto` mean for them."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from graphkit.compiler.ir import Function, Node
from graphkit.compiler.staging import stage
from graphkit.graph import errors
from graphkit.graph.devices import DeviceSpec
from graphkit.runtime import cluster, gpus, settings
from graphkit.runtime.settings import Settings

if TYPE_CHECKING:
    from jax import Device
    from jax.sharding import Mesh

_WORTH_SENDING = 1 << 14  # Bytes.


def split_cpu(count: int) -> None:
    """Ask for several CPU devices, which counts only before JAX has made its devices."""
    import jax

    with contextlib.suppress(RuntimeError):
        if count > max(jax.config.jax_num_cpu_devices, 1):
            jax.config.update("jax_num_cpu_devices", count)


def replica_names() -> list[str]:
    """The devices of a strategy that names none: the GPUs, or the CPU devices that were asked for."""
    if gpus.may_exist() and gpus.local():
        return [f"/device:GPU:{i}" for i in range(len(gpus.local()))]
    return [f"/device:CPU:{i}" for i in range(settings.current.devices or 1)]


def share_batches(specs: Sequence[DeviceSpec]) -> None:
    """Has later sessions share each batch among as many of these devices as there are."""
    if len(specs) < 2 or settings.current.devices != 1:
        return
    if all(spec.device_type == "CPU" for spec in specs):
        split_cpu(len(specs))
    elif not (gpus.may_exist() and gpus.local()):
        _warn_once(f"There is no GPU, so one device does the work of all {len(specs)} replicas.")
        return
    count = min(len(specs), len(Devices(settings.current, None).usable))
    if sorted(spec.device_index or 0 for spec in specs)[:count] != list(range(count)):
        raise errors.UnsupportedError(
            "Replicas take the first devices; choose others with CUDA_VISIBLE_DEVICES"
        )
    settings.change(devices=count)


class Devices:
    """One session's view of the machine. JAX is imported only when a device is first needed."""

    def __init__(self, settings: Settings, config: Any) -> None:
        self._settings = settings
        self._config = config
        self._counts = dict(config.device_count) if config is not None else {}
        self._resolved: dict[str, Device | None] = {}
        self.is_placed = False  # Whether any node runs on another device than JAX's default one.
        if config is not None:
            gpus.limit_memory(
                config.gpu_options.allow_growth, config.gpu_options.per_process_gpu_memory_fraction
            )

    @functools.cached_property
    def by_type(self) -> dict[str, list[Device]]:
        import jax

        split_cpu(self._counts.get("CPU", 1))
        visible = gpus.chosen(
            self._config.gpu_options.visible_device_list if self._config is not None else ""
        )
        found = {"CPU": jax.local_devices(backend="cpu"), "GPU": visible}
        return {kind: devices[: self._counts.get(kind)] for kind, devices in found.items()}

    @functools.cached_property
    def usable(self) -> list[Device]:
        """The GPUs, or with none the CPU devices. The first is the default."""
        import jax

        devices = self.by_type["GPU"] or self.by_type["CPU"]
        self.is_placed |= devices[0] != jax.local_devices()[0]
        return devices

    @functools.cached_property
    def is_cpu(self) -> bool:
        """Whether the default device is a CPU."""
        return not gpus.may_exist() or self.usable[0].platform == "cpu"

    @functools.cached_property
    def is_data_parallel(self) -> bool:
        wanted = self._settings.devices
        return cluster.size > 1 or (len(self.usable) if wanted is None else wanted) > 1

    def is_on_gpu(self, node: Node) -> bool:
        return (self.of(node) or self.usable[0]).platform == "gpu"

    @functools.cached_property
    def sharing(self) -> list[Device]:
        """The devices, of every process, that share each batch."""
        import jax

        wanted = self._settings.devices or len(self.usable)
        if wanted > len(self.usable):
            raise errors.InvalidArgumentError.of(
                f"{wanted} devices were asked for, but there are {len(self.usable)}"
            )
        if cluster.size == 1:
            return self.usable[:wanted]
        return [
            device
            for i in range(cluster.size)
            for device in jax.local_devices(i, self.usable[0].platform)[:wanted]
        ]

    @functools.cached_property
    def mesh(self) -> Mesh:
        from jax.sharding import Mesh

        return Mesh(np.array(self.sharing), ("batch",))

    @property
    def spans_processes(self) -> bool:
        return cluster.size > 1

    def own_rows(self, size: int) -> range:
        """Those of a batch that lie on this process's devices."""
        places = [i for i, device in enumerate(self.sharing) if device.process_index == cluster.index]
        each = -(-size // len(self.sharing))
        return range(min(places[0] * each, size), min((places[-1] + 1) * each, size))

    @property
    def takes_input_ahead(self) -> bool:
        """Whether prefetched batches should be copied to the device before the step asks for them."""
        return not self.is_cpu and not self.spans_processes

    def send(self, element: Sequence[Any]) -> list[Any]:
        """An element with its large numeric arrays on the devices. Sizes and labels stay at hand."""
        import jax

        def sent(array: np.ndarray) -> Any:
            if not self.is_data_parallel:
                return jax.device_put(array, self.usable[0])
            by_rows = jax.NamedSharding(self.mesh, jax.P("batch"))
            return array if len(array) % len(self.sharing) else jax.device_put(array, by_rows)

        def is_large(value: Any) -> bool:
            return isinstance(value, np.ndarray) and value.dtype != object and value.nbytes >= _WORTH_SENDING

        with jax.enable_x64(True):
            return [sent(x) if is_large(x) else x for x in element]

    def of(self, node: Node) -> Device | None:
        """The device that a node asks for; None for the default one."""
        if node.device and node.device not in self._resolved:
            self._resolved[node.device] = self._resolve(node)
        return self._resolved.get(node.device)

    def _resolve(self, node: Node) -> Device | None:
        spec = DeviceSpec.from_string(node.device)
        is_first_cpu = spec.device_type in (None, "", "CPU") and not spec.device_index
        if not gpus.may_exist() and spec.job in (None, "localhost"):
            is_soft = self._config is not None and self._config.allow_soft_placement
            if is_first_cpu or (spec.device_type == "GPU" and is_soft):
                return None
        candidates = self.by_type.get(spec.device_type, []) if spec.device_type else self.usable
        if spec.job in (None, "localhost") and (spec.device_index or 0) < len(candidates):
            device = candidates[spec.device_index or 0]
            if self.is_data_parallel or device == self.usable[0]:
                return None
            self.is_placed = True
            return device
        known = ", ".join(self.names())
        name, _, source = node.origin
        problem = f"'{name}' ({source}) is assigned to {node.device}, but the devices are {known}"
        if self._config is None or not self._config.allow_soft_placement:
            if not self._settings.soft_placement:
                raise errors.InvalidArgumentError.of(
                    f"Cannot assign a device for operation {problem}. Set allow_soft_placement to fall back.",
                    node.origin,
                )
            _warn_once(f"The node {problem}. Such nodes run on {self.name(None)}.")
        return None

    def names(self) -> dict[str, Device]:
        return {
            f"/device:{kind}:{i}": d for kind, devices in self.by_type.items() for i, d in enumerate(devices)
        }

    def name(self, device: Device | None) -> str:
        return next(name for name, known in self.names().items() if known == (device or self.usable[0]))

    def place(self, function: Function) -> None:
        """Refuse a device that is absent, even for a node that is folded away, and log the placement."""
        logs = self._config is not None and self._config.log_device_placement
        on_host = stage(function).host if logs else {}
        for node in function.nodes:
            device = self.of(node)
            if logs:
                name, kind, _ = node.origin
                where = "/device:CPU:0" if node in on_host else self.name(device)
                print(f"{name}: ({kind}): /job:localhost/replica:0/task:0{where}", file=sys.stderr)

    def attributes(self, prefix: str = "") -> list[Any]:
        """A DeviceAttributes message per device."""
        from graphkit.formats import protos

        return [
            protos.DeviceAttributes(
                name=prefix + name,
                device_type=name.split(":")[1],
                memory_limit=(device.memory_stats() or {}).get("bytes_limit", 1 << 28),
                physical_device_desc=""
                if device.platform == "cpu"
                else f"device: {device.id}, name: {device.device_kind}",
            )
            for name, device in self.names().items()
        ]


_warned: list[str] = []


def _warn_once(message: str) -> None:
    if not _warned:
        _warned.append(message)
        errors.warn(message)
