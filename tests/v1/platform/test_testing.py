import subprocess
import sys
import textwrap

PROGRAM = """
    import numpy as np
    import tensorflow as tf

    class Checks(tf.test.TestCase):
        def test_sessions_and_passing_assertions(self):
            v = tf.Variable([1.0, 2.0])
            self.evaluate(v.initializer)
            with self.test_session():
                self.assertAllClose({"a": [v, [3]]}, {"a": [v.eval() + 1e-7, [3]]})
            self.assertAllInRange(v, 1, 2)
            self.assertAllCloseAccordingToType(np.float16([1]), [1.0005])
            with self.assertRaisesOpError("placeholder"):
                self.evaluate(tf.placeholder(tf.int32))

        def test_failing_assertions(self):
            self.assertEmpty(tf.global_variables())
            for check, *values in [
                (self.assertAllClose, [1.0], [1.001]),
                (self.assertAllEqual, [1, 1], 1),
                (self.assertAllEqual, {"a": 1}, {"b": 1}),
                (self.assertNotAllClose, [1.0], [1.0]),
                (self.assertAllLess, tf.constant([1, 2]), 2),
                (self.assertAllInSet, [1, 2], {1}),
                (self.assertNear, 1.0, 1.2, 0.1),
            ]:
                self.assertRaises(AssertionError, check, *values)

    tf.test.main()
"""


def test_a_test_file_runs_with_its_own_main(tmp_path):
    """In another process, because absl's test module defines flags."""
    script = tmp_path / "checks.py"
    script.write_text(textwrap.dedent(PROGRAM))
    done = subprocess.run([sys.executable, "-m", "graphkit", "run", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Ran 3 tests" in done.stderr and "OK (skipped=1)" in done.stderr
