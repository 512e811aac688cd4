"""Counts the bytes that would cross the bus if JAX's devices were GPUs."""

import inspect

import jax
import numpy as np

from graphkit.backends.xla.executable import Executable


def _on_host(tree):
    return sum(x.nbytes for x in jax.tree.leaves(tree) if isinstance(x, (np.ndarray, np.generic)))


class Bus:
    """`sent` went to a device from the host or from another device, and `fetched` came back."""

    def __init__(self, patch):
        """`patch` has the signature of `setattr`."""
        self.sent = self.fetched = 0
        for name in ("array", "asarray", "asanyarray", "ascontiguousarray"):
            # Without NumPy 1's ways, which JAX's calls would get if they came from this file.
            patch(np, name, self._counting(inspect.unwrap(getattr(np, name)), self._fetch))
        patch(jax, "device_put", self._counting(jax.device_put, self._put))
        patch(jax, "make_array_from_callback", self._counting(jax.make_array_from_callback, self._assemble))
        make = Executable.__init__

        def made(executable, *args):
            make(executable, *args)
            executable.jitted = self._counting(executable.jitted, self._call)

        patch(Executable, "__init__", made)

    def _counting(self, function, count):
        def counted(*args, **options):
            found = function(*args, **options)
            count(found, *args)
            return found

        return counted

    def _fetch(self, found, given=None, *rest):
        self.fetched += given.nbytes if isinstance(given, jax.Array) else 0

    def _put(self, found, given, *rest):
        pairs = zip(jax.tree.leaves(given), jax.tree.leaves(found))
        self.sent += sum(
            y.nbytes for x, y in pairs if not isinstance(x, jax.Array) or x.devices() != y.devices()
        )

    def _assemble(self, found, *rest):
        self.sent += found.nbytes

    def _call(self, found, *arguments):
        self.sent += _on_host(arguments)

    def during(self, action):
        """The bytes sent and fetched."""
        self.sent = self.fetched = 0
        action()
        return self.sent, self.fetched
