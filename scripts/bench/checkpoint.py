"""Times `Saver` on 1 GB of variables, and measures peak extra memory, on Linux.

graphkit run scripts/bench/checkpoint.py [--variables 16]
"$(scripts/reference-env tf1)" scripts/bench/checkpoint.py
"""

import argparse
import ctypes
import re
import tempfile
import time

import numpy as np
import tensorflow as tf

BYTES = 1 << 30


def memory(field):
    with open("/proc/self/status") as file:
        return int(re.search(field + r":\s*(\d+)", file.read()).group(1)) * 1024


def measure(label, action):
    ctypes.CDLL(None).malloc_trim(0)  # Memory that the allocator keeps would hide what the action takes.
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")  # Resets the peak.
    before, start = memory("VmRSS"), time.perf_counter()
    action()
    seconds = time.perf_counter() - start
    print("%-8s %5.2f s, peak extra memory %.2f x" % (label, seconds, (memory("VmHWM") - before) / BYTES))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--variables", type=int, default=16)
    count = parser.parse_args().variables
    rng, size = np.random.default_rng(0), BYTES // 4 // count
    variables = [tf.Variable(tf.placeholder(tf.float32, [size])) for _ in range(count)]
    small = tf.Variable(0.0)
    saver = tf.train.Saver(variables)
    with tempfile.TemporaryDirectory() as folder, tf.Session() as sess:
        for variable in variables:
            sess.run(variable.initializer, {variable.initial_value: rng.random(size, np.float32)})
        sess.run([small.initializer])
        sess.run([variable.assign(variable * 0.5).op for variable in variables])  # As after a training step.
        tf.train.Saver([small]).save(sess, folder + "/warm")
        measure("save", lambda: saver.save(sess, folder + "/model"))
        measure("restore", lambda: saver.restore(sess, folder + "/model"))


if __name__ == "__main__":
    main()
