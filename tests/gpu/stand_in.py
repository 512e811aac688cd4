"""Has JAX's first device stand in for a GPU: sessions make for it the programs that they would for one."""

from graphkit.backends.xla import traces
from graphkit.runtime import placement
from graphkit.runtime.devices import Devices


def pretend(patch=setattr):
    make = placement.Placement.__init__

    def made(self, devices, device, platform):
        make(self, devices, device, platform or ("cuda" if device is None else None))

    patch(Devices, "is_cpu", False)
    patch(Devices, "is_on_gpu", lambda self, node: self.of(node) is None)
    patch(placement.Placement, "__init__", made)
    patch(traces, "path_for", lambda key: None)  # A stored trace runs only on its own platform.
