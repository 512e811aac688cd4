"""Where a segment runs, and how its arrays get there."""

from __future__ import annotations

import math
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from graphkit.runtime import cluster
from graphkit.runtime.devices import Devices


class Placement:
    """One device."""

    def __init__(self, devices: Devices, device: Any) -> None:
        self.devices = devices
        self.device = device or devices.usable[0]
        self.platform = "cuda" if self.device.platform == "gpu" else self.device.platform
        self.jit_options: dict[str, Any] = {}

    @property
    def moves(self) -> bool:
        """Whether arrays may be elsewhere, so that every call must `gather` and `deal` them."""
        return self.devices.is_placed or self.devices.is_spread

    def put(self, array: np.ndarray) -> Any:
        """A variable or a constant from the host."""
        return jax.device_put(array, self.device if self.moves else None)

    def gather(self, arrays: list[Any]) -> list[Any]:
        """Variables, from wherever they are."""
        return jax.device_put(jax.tree.map(_local, arrays), self.device)

    def deal(self, inputs: list[Any]) -> list[Any]:
        """The inputs as the compiled function takes them."""
        return self.gather(inputs)

    def receive(self, inputs: list[Any]) -> list[Any]:
        """The inverse of `deal`, inside the compiled function."""
        return inputs


def _local(array: Any) -> Any:
    return array.addressable_data(0) if isinstance(array, jax.Array) and len(array.devices()) > 1 else array


class Spread(Placement):
    """Several devices, each with every variable and a share of the batch.

    XLA partitions the one program, so the results are those of one device whichever inputs are split.
    """

    def __init__(self, devices: Devices, inputs: list[Any], streams: int) -> None:
        super().__init__(devices, None)
        mesh = Mesh(np.array(devices.spread), ("batch",))
        self._count = mesh.size
        self._whole = NamedSharding(mesh, PartitionSpec())
        self._split = NamedSharding(mesh, PartitionSpec("batch"))
        self.jit_options = {"out_shardings": self._whole}
        self._shapes = [
            getattr(value, "shape", None) if hasattr(value, "dtype") else None for value in inputs
        ]
        # The batch size is the first dimension of the largest input.
        largest = max(filter(None, self._shapes), key=math.prod, default=(0,))
        self._rows = largest[0] if largest[0] > 1 else None
        self._shapes += [None] * streams  # They follow the inputs, and are alike in every process.

    def _is_batch(self, shape: Any) -> bool:
        return bool(shape) and shape[0] == self._rows

    def put(self, array: np.ndarray) -> Any:
        return _assembled(cluster.from_leader(array), self._whole)

    def gather(self, arrays: list[Any]) -> list[Any]:
        return [x if x.sharding == self._whole else self.put(np.asarray(x)) for x in arrays]

    def deal(self, inputs: list[Any]) -> list[Any]:
        return [self._dealt(value, shape) for value, shape in zip(inputs, self._shapes)]

    def _dealt(self, value: Any, shape: Any) -> Any:
        if self._is_batch(shape):
            value = np.asarray(value)
            if spare := -len(value) % self._count:
                value = np.concatenate([value, np.zeros((spare, *shape[1:]), value.dtype)])
            return _assembled(value, self._split)
        if cluster.size > 1 and shape is not None:
            # One copy per device, of which the program takes the first: processes cannot drift apart.
            return _assembled(np.broadcast_to(np.asarray(value), (self._count, *shape)), self._split)
        return jax.tree.map(lambda x: _assembled(np.asarray(x), self._whole), value)

    def receive(self, inputs: list[Any]) -> list[Any]:
        return [self._received(value, shape) for value, shape in zip(inputs, self._shapes)]

    def _received(self, value: Any, shape: Any) -> Any:
        if self._is_batch(shape):
            return (
                value
                if len(value) == self._rows
                else jax.lax.with_sharding_constraint(value[: self._rows], self._split)
            )
        return value[0] if cluster.size > 1 and shape is not None else value


def _assembled(array: np.ndarray, sharding: NamedSharding) -> Any:
    """An array on every device of a mesh, to which this process gives the parts of its own devices."""
    return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)
