import numpy as np
import onnx
import onnxruntime
import pytest

import graphkit as tf


class Exported:
    """Some tensors of the default graph as a checked ONNX file, beside their session."""

    def __init__(self, path, session, inputs, outputs, **options):
        self.session, self.inputs, self.outputs = session, inputs, tf.nest.flatten(outputs)
        names = lambda letter, tensors: {f"{letter}{i}": x for i, x in enumerate(tensors)}
        tf.export(session, names("x", inputs), names("y", self.outputs), path, format="onnx", **options)
        onnx.checker.check_model(path, full_check=True)
        self.graph = onnx.load(path, load_external_data=False).graph
        settings = onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        self._runtime = onnxruntime.InferenceSession(path, settings, ["CPUExecutionProvider"])

    def _typed(self, arrays):
        return [np.asarray(array, x.dtype.numpy) for x, array in zip(self.inputs, arrays, strict=True)]

    def __call__(self, *arrays):
        return self._runtime.run(None, {f"x{i}": array for i, array in enumerate(self._typed(arrays))})

    def agrees(self, *arrays):
        wanted = self.session.run(self.outputs, dict(zip(self.inputs, self._typed(arrays))))
        for want, got in zip(map(np.asarray, wanted), self(*arrays), strict=True):
            if want.dtype.kind == "f":
                scale = np.abs(want[np.isfinite(want)]).max(initial=0)
                np.testing.assert_allclose(got, want, 1e-3, 1e-4 * scale, strict=True)
            else:
                np.testing.assert_array_equal(got, want, strict=True)

    @property
    def kinds(self):
        return [node.op_type for node in self.graph.node]

    @property
    def shapes(self):
        dims = [output.type.tensor_type.shape.dim for output in self.graph.output]
        return [[size.dim_param or size.dim_value or None for size in sizes] for sizes in dims]


@pytest.fixture
def exported(tmp_path):
    """`exported(inputs, outputs)` initializes the variables, unless it is given a session."""
    tf.set_random_seed(1)
    np.random.seed(1)
    with tf.Session() as own:

        def export(inputs, outputs, session=None, **options):
            if session is None:
                own.run(tf.global_variables_initializer())
            return Exported(tmp_path / "m.onnx", session or own, inputs, outputs, **options)

        yield export
