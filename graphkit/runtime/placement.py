"""Where a compiled program runs, and how its arrays get there."""

from __future__ import annotations

import math
import mmap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from graphkit.backends.host.kernel import Datum
from graphkit.graph import errors
from graphkit.ops.data.pipeline.shares import Share
from graphkit.runtime import cluster
from graphkit.runtime.devices import Devices

_STEPS_SET_ASIDE, _MOST_SET_ASIDE = 6, 1 << 26  # A step with larger feeds outlasts its launch.
_QUICKER_TO_COPY = 1 << 17  # Bytes, than to wait for their transfer.
Shapes = tuple[tuple[int, ...] | None, ...]


@dataclass(frozen=True)
class OneDevice:
    """An `executable.Layout`. Programs are shared between those that are equal."""

    platform: str
    is_on_default_device: bool

    @property
    def jit_options(self) -> Mapping[str, object]:
        return {}

    def receive(self, inputs: Sequence[Datum]) -> Sequence[Datum]:
        return inputs


@dataclass(frozen=True)
class Sharded(OneDevice):
    """Every device has all variables and a share of the batch.

    XLA partitions the one program, so the results are those of one device whichever inputs are split.
    """

    mesh: Mesh
    shapes: Shapes  # Per input; None for a list. The streams follow, and are alike in every process.

    @property
    def whole(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec())

    @property
    def split(self) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec("batch"))

    @property
    def jit_options(self) -> Mapping[str, object]:
        return {"out_shardings": self.whole}

    def is_batch(self, shape: tuple[int, ...] | None) -> bool:
        """The batch size is the first dimension of the largest input."""
        largest = max(filter(None, self.shapes), key=math.prod, default=(0,))
        return largest[0] > 1 and shape is not None and shape[:1] == largest[:1]

    def receive(self, inputs: Sequence[Datum]) -> Sequence[Datum]:
        return [*map(self._received, inputs, self.shapes), *inputs[len(self.shapes) :]]

    def _received(self, x: Datum, shape: tuple[int, ...] | None) -> Datum:
        if shape and self.is_batch(shape):
            return x if len(x) == shape[0] else jax.lax.with_sharding_constraint(x[: shape[0]], self.split)
        return x[0] if cluster.size > 1 and shape is not None else x


class Placement:
    """On one device."""

    def __init__(self, devices: Devices, device: jax.Device | None, platform: str | None) -> None:
        self._devices = devices
        self._device = device or devices.usable[0]
        self.platform = platform or ("cuda" if self._device.platform == "gpu" else self._device.platform)
        self.layout = OneDevice(self.platform, not self.moves)

    @property
    def overlaps(self) -> bool:
        """Whether other segments may be on other devices, and so could run meanwhile."""
        return self._devices.is_placed

    @property
    def moves(self) -> bool:
        """Whether arrays may be on another device, so that every call must bring them here."""
        return self._devices.is_placed or self._devices.is_data_parallel

    def put(self, array: np.ndarray) -> jax.Array:
        """A variable or a constant from the host. It names its device, as a program's results do."""
        return jax.device_put(array, self._device)

    def gather(self, arrays: list[jax.Array]) -> list[jax.Array]:
        """Variables, from wherever they are."""
        return list(self.deal(arrays))

    def deal(self, inputs: Sequence[Datum]) -> Sequence[Datum]:
        """The inputs as the compiled function takes them."""
        if self.moves:
            return jax.device_put(jax.tree.map(_local, inputs), self._device)
        return inputs

    def detached(self, inputs: Sequence[Datum]) -> list[Datum]:
        """Inputs that, once they are ready, no longer need the caller's arrays."""

        def own(x: np.ndarray) -> Datum:
            # A CPU device's array may share its memory with NumPy's.
            if x.nbytes <= _QUICKER_TO_COPY or self._device.platform == "cpu":
                return x.copy()
            return x if isinstance(self.layout, Sharded) else self.put(x)  # There, `deal` sends it.

        return [own(x) if type(x) is np.ndarray else x for x in inputs]

    def set_aside(self, inputs: Sequence[Datum], fence: jax.Array | None) -> jax.Array | None:
        """Leaves a gap in the device's memory for a few steps' feeds, for as long as the result is held.

        XLA takes the smallest gap that fits. Without this one, feeds that are sent ahead would come out of
        the last step's scratch memory and shift it, and every node of a CUDA graph would be set anew.
        """
        size = _STEPS_SET_ASIDE * (sum(x.nbytes for x in inputs if type(x) is np.ndarray) + _QUICKER_TO_COPY)
        if self.moves or size > _MOST_SET_ASIDE or (fence is not None and fence.size >= size):
            return fence
        _, fence = jax.block_until_ready([self.put(np.zeros(size, np.uint8)) for _ in range(2)])
        return fence

    def has_room(self, size: int) -> bool:
        """Whether this many bytes could be had now."""
        if self._device.platform != "cpu":
            stats = self._device.memory_stats() or {}
            return size <= stats.get("bytes_limit", 0) - stats.get("bytes_in_use", 0)
        try:
            mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()  # No page is touched, so this is quick.
        except (OSError, OverflowError):
            return False
        return True


def _local(array: Datum) -> Datum:
    if type(array) is Share:
        return np.asarray(array)
    return array.addressable_data(0) if isinstance(array, jax.Array) and len(array.devices()) > 1 else array


class DataParallel(Placement):
    layout: Sharded

    def __init__(self, devices: Devices, inputs: Sequence[Datum], platform: str | None) -> None:
        super().__init__(devices, None, platform)
        shapes = tuple(x.shape if hasattr(x, "dtype") else None for x in inputs)
        self.layout = Sharded(self.platform, False, devices.mesh, shapes)
        self._whole, self._split, self._count = self.layout.whole, self.layout.split, self.layout.mesh.size
        self._batched = list(map(self.layout.is_batch, shapes))

    def put(self, array: np.ndarray) -> jax.Array:
        return _assembled(cluster.from_leader(array), self._whole)

    def gather(self, arrays: list[jax.Array]) -> list[jax.Array]:
        return [x if x.sharding == self._whole else self.put(np.asarray(x)) for x in arrays]

    def deal(self, inputs: Sequence[Datum]) -> Sequence[Datum]:
        shapes = self.layout.shapes
        if shares := [x for x in inputs if type(x) is Share]:
            _require_sound(shares)
        streams = [self._dealt(x, None, False) for x in inputs[len(shapes) :]]
        return [*map(self._dealt, inputs, shapes, self._batched), *streams]

    def _dealt(self, x: Datum, shape: tuple[int, ...] | None, is_batch: bool) -> Datum:
        if is_batch and type(x) is Share:
            return self._joined(x)
        xp = jnp if self._is_spread(x) else np
        if is_batch:
            x = xp.asarray(x)
            if spare := -len(x) % self._count:
                x = xp.pad(x, [(0, spare)] + [(0, 0)] * (x.ndim - 1))
            return self._laid_out(x, self._split)
        if cluster.size > 1 and shape is not None:
            # One copy per device, of which the program takes the first: processes cannot drift apart.
            return self._laid_out(xp.broadcast_to(xp.asarray(x), (self._count, *shape)), self._split)
        return jax.tree.map(lambda leaf: self._laid_out(leaf, self._whole), x)

    def _joined(self, share: Share) -> jax.Array:
        each = -(-share.shape[0] // self._count)
        spare = each * len(self._split.addressable_devices) - len(share.own)
        own = np.pad(share.own, [(0, spare)] + [(0, 0)] * (share.ndim - 1)) if spare else share.own
        return jax.make_array_from_process_local_data(
            self._split, own, (each * self._count, *share.shape[1:])
        )

    def _is_spread(self, x: Datum) -> bool:
        return isinstance(x, jax.Array) and x.sharding.device_set == self._whole.device_set

    def _laid_out(self, x: Datum, sharding: NamedSharding) -> jax.Array:
        """What is on the devices already, such as a stream, does not pass through the host."""
        if not self._is_spread(x):
            return _assembled(np.asarray(x), sharding)
        return x if x.sharding == sharding else jax.device_put(x, sharding)


def _require_sound(shares: Sequence[Share]) -> None:
    """An element that failed in one process fails the run in all, so that they stay in step."""
    if cluster.anyone(any(share.has_failed for share in shares)):
        for share in shares:
            np.asarray(share)  # Each process meets the error for itself.
        raise errors.AbortedError.of("Another process could not read its share of a batch: see its output.")


def placement_for(
    devices: Devices, device: jax.Device | None, sharded: Sequence[Datum] | None, platform: str | None
) -> Placement:
    """`sharded` are the inputs of a program that runs on all devices."""
    return (
        Placement(devices, device, platform) if sharded is None else DataParallel(devices, sharded, platform)
    )


def _assembled(array: np.ndarray, sharding: NamedSharding) -> jax.Array:
    """An array on every device of a mesh, to which this process gives the parts of its own devices."""
    return jax.make_array_from_callback(array.shape, sharding, lambda index: array[index or ...])
