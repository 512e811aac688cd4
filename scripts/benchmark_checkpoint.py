"""Times saving and restoring 1 GB, and measures peak extra memory, on Linux.

    python scripts/benchmark_checkpoint.py [--variables 16] [--tensorflow]

With --tensorflow, run under TensorFlow 1.15, it measures TensorFlow's Saver.
"""

import argparse
import re
import tempfile
import time

import numpy as np

BYTES = 1 << 30


def memory(field):
    with open("/proc/self/status") as file:
        return int(re.search(field + r":\s*(\d+)", file.read()).group(1)) * 1024


def measure(label, action):
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # Resets the peak.
    before, start = memory("VmRSS"), time.perf_counter()
    action()
    seconds = time.perf_counter() - start
    print("%-8s %5.2f s, peak extra memory %.2f x" % (label, seconds, (memory("VmHWM") - before) / BYTES))


def with_graphkit(prefix, arrays):
    from graphkit.formats.checkpoints import open_checkpoint, write_checkpoint

    write_checkpoint(prefix + "-warm", {"w": np.ones(1)})
    measure("save", lambda: write_checkpoint(prefix, arrays))
    measure("restore", lambda: open_checkpoint(prefix).read_many())


def with_tensorflow(prefix, arrays):
    import tensorflow as tf

    feeds = {tf.placeholder(tf.float32, array.shape): array for array in arrays.values()}
    saver = tf.train.Saver([tf.Variable(placeholder) for placeholder in feeds])
    with tf.Session() as session:
        session.run(tf.global_variables_initializer(), feeds)
        measure("save", lambda: saver.save(session, prefix))
        measure("restore", lambda: saver.restore(session, prefix))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=16)
    parser.add_argument("--tensorflow", action="store_true")
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    size = BYTES // 4 // options.variables
    arrays = {"w%d" % index: rng.random(size, np.float32) for index in range(options.variables)}
    with tempfile.TemporaryDirectory() as folder:
        (with_tensorflow if options.tensorflow else with_graphkit)(folder + "/model", arrays)


if __name__ == "__main__":
    main()
