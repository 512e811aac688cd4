"""Part of a graph exported with open sizes, beside the session that it must agree with."""

import jax
import numpy as np
import tensorflow as tf

from graphkit.interop.function import GraphFunction
from graphkit.runtime import settings


class Refused(Exception):
    """The export reported a failed check."""


def in_session(outputs, feed):
    """From a new session, whose variables and random streams are at their start. None if it refuses."""
    with settings.using(engine="numpy"), tf.Session() as session:
        session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        try:
            return session.run(outputs, feed)
        except (tf.errors.InvalidArgumentError, tf.errors.OutOfRangeError, tf.errors.UnimplementedError):
            return None


class Opened:
    """`shapes` has numbers and names of symbols for each input, and `fixed` has values for other inputs."""

    def __init__(self, shapes, outputs, fixed=None):
        self.inputs, self.checks = list(shapes), []
        function = GraphFunction([*shapes, *(fixed or {})], outputs)
        state = dict(
            zip(function.variables, in_session(function.variables, {}) if function.variables else ())
        )
        state |= {op: op.op_def.state(op.attrs) for op in function.random_nodes} | (fixed or {})

        def call(*arrays):
            result = function(state | dict(zip(self.inputs, arrays)))
            self.checks = result.checks
            return result.outputs, result.failed

        scope = jax.export.SymbolicScope()
        self._specs = [
            jax.ShapeDtypeStruct(
                jax.export.symbolic_shape(",".join(map(str, sizes)), scope=scope), x.dtype.numpy
            )
            for x, sizes in shapes.items()
        ]
        self._jitted, self._exported = jax.jit(call, keep_unused=True), None
        with jax.enable_x64(True):
            self.shapes = [y.shape for y in self._jitted.eval_shape(*self._specs)[0]]

    def __call__(self, feed):
        with jax.enable_x64(True):
            if self._exported is None:
                exported = jax.export.export(self._jitted, platforms=("cpu", "cuda"))(*self._specs)
                self._exported = jax.export.deserialize(exported.serialize())
            outputs, failed = jax.jit(self._exported.call)(*map(feed.get, self.inputs))
        if failed:
            raise Refused(self.checks[int(failed) - 1].message)
        return [np.asarray(y) for y in outputs]
